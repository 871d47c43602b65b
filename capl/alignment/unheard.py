"""Finds the words that the recording lost, so that the speaker is not blamed for them.

Such a word lies where the judge hears the sound break off, and something is missing from it at that very place.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from capl.alignment.align import Alignment, SpokenWord, is_short
from capl.alignment.evidence import Evidence
from capl.alignment.reading import AlignedReading
from capl.audio.judged import runs
from capl.core.frames import RATE, Seconds
from capl.core.phones import BLANK, CLASSES, PHONE_POSITIONS, position_count, positions
from capl.packs.sites import Site

_STOPS, _LONGEST_CLOSURE = CLASSES["stop"] | CLASSES["affricate"], 8  # frames
_NEAR = 4  # frames from a loss to a phone that it harms
# Policy, in log-likelihood ratios of both heads together. A change that is too faint to be marked is no reason to drop
# a word. A whole phone must be clearly gone where the judge is unsure, as it is beside a close trim, and in a text's
# only word, since to drop that refuses the recording.
_CHANGED, _CLEARLY_GONE = 5.0, 10.0
_SURELY_LOST = 0.85  # policy: at odds of about 6 to 1, the judge needs little support from the alignment
_MORE_THAN_A_SLIP = 3  # phones in a row; a learner may drop fewer, as from "asked"
_STRAYS = 3  # short words, that what is left of a long one may pass for
_FASTEST_PHONE: Seconds = 0.04
_BETWEEN_WORDS: Seconds = 1.0
# Policy: a recorder that starts late or stops early is excused for a moment, of about four words, and a microphone for
# the time that it takes to wake. More would let a reader earn a grade for what they never read.
_MOMENT_PHONES = 16
_LATEST_WAKING: Seconds = 3.0
_AWAKE = 1e-4  # of the peak; a codec leaves less in what a mute microphone gave


def without_unheard(reading: AlignedReading, limit: float) -> Alignment:
    """`limit` is on `Judged.lost`. The words beyond a cut are all unheard, or else all skipped."""
    words, parts, losses = reading.words, reading.parts, runs(reading.judged.lost > limit)
    if is_short(words):  # words alone are often cut out of other speech on purpose, and given silence on each side
        starts, ends = reading.speech.frame_times(len(reading.judged.lost))[(losses - (0, 1)).T]
        losses = losses[(starts < 0) | (ends > reading.speech.duration)]
    to_read = [index for index, word in enumerate(words) if index in parts or not word.optional]
    losses = losses[~_are_closures(reading, losses)]
    harmed = {index for index in parts if len(losses) and _is_harmed(reading, index, to_read, losses)}
    for loss, cut in _cut_edges(reading, to_read):
        losses, harmed = np.vstack([losses, loss]), harmed | (cut & parts.keys())
    whole, unheard = [index for index in parts if index not in harmed], set[int]()

    def is_excused(before: int, after: int) -> bool:
        lacking = [words[index] for index in to_read if before < index < after]
        phones = sum(len(spoken.phones) for word in lacking for spoken in word.usual)
        return phones <= _phones_lost(reading, before, after, losses)

    # What is left of the word in which a microphone woke may pass for the first ones, poorly said.
    for count, (before, after) in enumerate(itertools.pairwise(whole[: _STRAYS + 1]), 1):
        if to_read[to_read.index(before) + 1] not in parts:
            if max(_changes(parts[own]).max() for own in whole[:count]) > 0 and is_excused(-1, after):
                harmed, whole = harmed.union(whole[:count]), whole[count:]
            break
    for before, after in itertools.pairwise([-1, *whole, len(words)] if parts else []):
        if between := [index for index in range(before + 1, after) if index in harmed or not words[index].optional]:
            if is_excused(before, after):
                unheard.update(between)
            elif (before in parts) == (after in parts):
                unheard.update(harmed.intersection(between))
    spoken = tuple(part for part in reading.alignment.spoken if part.word not in harmed)
    return replace(reading.alignment, spoken=spoken, unheard=frozenset(unheard))


def _cut_edges(reading: AlignedReading, to_read: Sequence[int]) -> Iterator[tuple[tuple[int, int], set[int]]]:
    """Each with its words. A cut between two sounds is like a close trim, but that leaves the text's outer sounds."""
    if is_short(reading.words) or not len(said := np.flatnonzero(~reading.judged.silent)):
        return
    phones = [(index, is_gone) for index in to_read for is_gone in _are_gone(reading, index)]
    for edge, outermost, inward in zip(reading.speech.live_frames, said[[0, -1]], (1, -1), strict=True):
        gone = [index for index, _ in itertools.takewhile(lambda own: own[1], phones[::inward])]
        if (outermost - edge) * inward < _NEAR / 2 and _MORE_THAN_A_SLIP <= len(gone) <= _MOMENT_PHONES:
            yield (outermost, outermost), set(gone)


def _are_gone(reading: AlignedReading, index: int) -> list[bool]:
    """For each phone of a word."""
    if index not in reading.parts:
        return [True for spoken in reading.words[index].usual for _ in spoken.phones]
    ratios = np.concatenate([part.evidence.ratios[PHONE_POSITIONS] for part in reading.parts[index]])
    return ((ratios.argmax(axis=1) == BLANK) & (ratios[:, BLANK] > 0)).tolist()


def _are_closures(reading: AlignedReading, losses: np.ndarray) -> np.ndarray:
    """[losses]: in a clean recording, the silence before a stop is released sounds like a hole. It takes nothing."""
    if not len(losses):
        return np.zeros(0, bool)
    stops = [
        span
        for part in reading.alignment.spoken
        for phone, span, dropped in zip(
            part.form.pronunciation.phones,
            part.spans[PHONE_POSITIONS],
            part.evidence.ratios[PHONE_POSITIONS, BLANK],
            strict=True,
        )
        if phone in _STOPS and dropped < 0
    ]
    starts, ends = np.reshape(stops, (-1, 2)).T
    is_inside = (losses[:, :1] >= starts - _NEAR) & (losses[:, 1:] <= ends + 1)
    return is_inside.any(axis=1) & (np.diff(losses)[:, 0] <= _LONGEST_CLOSURE)


def _touched(spans: np.ndarray, losses: np.ndarray, reach: int) -> np.ndarray:
    return ((losses[:, 0] <= spans[:, 1:] + reach) & (losses[:, 1] >= spans[:, :1] - reach)).any(axis=1)


def _changes(parts: Sequence[SpokenWord], only_drops: bool = False) -> np.ndarray:
    """[positions]: the evidence for the likeliest change. The canonical head may guess a phone, so it only adds."""

    def likeliest(evidence: Evidence, sites: Sequence[Site]) -> np.ndarray:
        if only_drops:
            return evidence.ratios[:, BLANK]
        ratios = evidence.strongest_unnamed.copy()
        for site, outcomes in zip(sites, evidence.outcomes, strict=True):
            first, last = positions(site.start, site.end)
            ratios[first : last + 1] = np.maximum(ratios[first : last + 1], outcomes.max())
        return ratios

    return np.concatenate(
        [likeliest(own.evidence, own.form.sites) + likeliest(own.canonical, own.form.sites).clip(0) for own in parts]
    )


def _is_harmed(reading: AlignedReading, index: int, to_read: Sequence[int], losses: np.ndarray) -> bool:
    parts, is_brief = reading.parts[index], is_short(reading.words)
    spans = np.concatenate([part.spans for part in parts])
    if not (is_near := _touched(spans, losses, _NEAR)).any():
        return False
    change = _changes(parts, only_drops=is_brief)[is_near].max()
    is_sure = _touched(spans, runs(reading.judged.lost > _SURELY_LOST), _NEAR).any()
    if is_brief:  # another word lacks this one's phones too, but what it has is unlike them
        return bool(change > _CLEARLY_GONE and (is_sure or reading.alignment.match.log_odds > 0))
    # What is left of a lost word may pass for another one nearby, whose neighbours then seem skipped.
    at = to_read.index(index)
    is_alone = sum(other in reading.parts for other in to_read[max(0, at - 1) : at + 2]) == 1
    least = _CHANGED if is_sure else _CLEARLY_GONE
    return bool(change > least or (is_alone and (change > 0 or len(is_near) <= position_count(2))))


def _phones_lost(reading: AlignedReading, before: int, after: int, losses: np.ndarray) -> float:
    """The most that the recording can have lost between these two words, either of which may lie beyond the text."""
    parts = reading.parts
    start = parts[before][-1].end if before in parts else 0
    end = parts[after][0].start if after in parts else len(reading.judged.lost)
    is_lost, gap = bool(_touched(np.array([[start, end]]), losses, _NEAR)), reading.span(start, end)
    if after not in parts:
        return _MOMENT_PHONES * is_lost
    if before in parts:
        return is_lost * ((gap.end - gap.start) / _FASTEST_PHONE + _NEAR)
    # A microphone that wakes between two words breaks nothing off, but the next word comes soon.
    levels = np.abs(reading.samples)
    waking = int(np.argmax(levels > _AWAKE * levels.max())) / RATE
    is_late = is_lost or gap.end - waking < _BETWEEN_WORDS
    return _MOMENT_PHONES * is_lost + is_late * min(waking, _LATEST_WAKING) / _FASTEST_PHONE
