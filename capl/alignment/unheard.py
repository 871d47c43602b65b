"""Finds the words that the recording lost, so that the speaker is not blamed for them.

Such a word lies where the judge hears the sound break off, and something is missing from it at that very place.
"""

import itertools
from collections.abc import Sequence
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
_FASTEST_PHONE: Seconds = 0.04
_BETWEEN_WORDS: Seconds = 1.0
# Policy: a recorder that starts late or stops early is excused for a moment, of about four words, and a microphone for
# the time that it takes to wake. More would let a reader earn a grade for what they never read.
_MOMENT_PHONES = 16
_LATEST_WAKING: Seconds = 3.0
_MUTE = 1e-4  # of the peak


def without_unheard(reading: AlignedReading, limit: float) -> Alignment:
    """`limit` is on `Judged.lost`. The words beyond a cut are all unheard, or else all skipped."""
    words, parts, losses = reading.words, reading.parts, runs(reading.judged.lost > limit)
    if is_short(words):  # words alone are often cut out of other speech on purpose, and given silence on each side
        starts, ends = reading.speech.frame_times(len(reading.judged.lost))[(losses - (0, 1)).T]
        losses = losses[(starts < 0) | (ends > reading.speech.duration)]
    losses = losses[~_are_closures(reading, losses)]
    to_read = [index for index, word in enumerate(words) if index in parts or not word.optional]
    harmed = {index for index in parts if len(losses) and _is_harmed(reading, index, to_read, losses)}
    whole, unheard = [index for index in parts if index not in harmed], set[int]()

    def is_excused(before: int, after: int) -> bool:
        lacking = [words[index] for index in to_read if before < index < after]
        phones = sum(len(spoken.phones) for word in lacking for spoken in word.usual)
        return phones <= _phones_lost(reading, before, after, losses)

    # What is left of the word in which a microphone woke may pass for the first one, poorly said.
    is_stray = len(whole) > 1 and to_read[to_read.index(whole[0]) + 1] not in parts
    if is_stray and _changes(parts[whole[0]]).max() > 0 and is_excused(-1, whole[1]):
        harmed.add(whole.pop(0))
    for before, after in itertools.pairwise([-1, *whole, len(words)] if parts else []):
        if between := [index for index in range(before + 1, after) if index in harmed or not words[index].optional]:
            if is_excused(before, after):
                unheard.update(between)
            elif (before in parts) == (after in parts):
                unheard.update(harmed.intersection(between))
    spoken = tuple(part for part in reading.alignment.spoken if part.word not in harmed)
    return replace(reading.alignment, spoken=spoken, unheard=frozenset(unheard))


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
    waking = int(np.argmax(levels > _MUTE * levels.max())) / RATE
    is_late = is_lost or gap.end - waking < _BETWEEN_WORDS
    return _MOMENT_PHONES * is_lost + is_late * min(waking, _LATEST_WAKING) / _FASTEST_PHONE
