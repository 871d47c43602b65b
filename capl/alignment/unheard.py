"""Finds the words that the recording lost, so that the speaker is not blamed for them.

Such a word lies where the judge hears the sound break off, and something is missing from it at that very place.
"""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from capl.alignment.align import Alignment, SpokenWord, is_short
from capl.alignment.reading import AlignedReading
from capl.audio.judged import runs
from capl.core.frames import RATE, Seconds
from capl.core.phones import BLANK, CLASSES, PHONE_POSITIONS, position_count, positions

_STOPS, _LONGEST_CLOSURE = CLASSES["stop"] | CLASSES["affricate"], 8  # frames
_NEAR = 4  # frames from a loss to a phone that it harms
# Policy, in log-likelihood ratios of both heads together. A change that is too faint to be marked is no reason to drop
# a word. To drop a text's only word refuses the recording, so that needs a whole phone to be clearly gone.
_CHANGED, _CLEARLY_GONE = 5.0, 10.0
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
    for before, after in itertools.pairwise([-1, *whole, len(words)] if parts else []):
        if between := [index for index in range(before + 1, after) if index in harmed or not words[index].optional]:
            phones = sum(len(spoken.phones) for index in between for spoken in words[index].usual)
            if phones <= _phones_lost(reading, before, after, losses):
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


def _changes(part: SpokenWord, only_drops: bool) -> np.ndarray:
    """[positions]: the evidence for the likeliest change. The canonical head may guess a phone, so it only adds."""
    if only_drops:
        return part.evidence.ratios[:, BLANK] + part.canonical.ratios[:, BLANK].clip(min=0)
    ratios = np.stack([part.evidence.strongest_unnamed, part.canonical.strongest_unnamed.clip(min=0)])
    for site, *outcomes in zip(part.form.sites, part.evidence.outcomes, part.canonical.outcomes, strict=True):
        first, last = positions(site.start, site.end)
        ratios[:, first : last + 1] = np.maximum(ratios[:, first : last + 1], np.max(outcomes, axis=1, keepdims=True))
    return ratios.sum(axis=0)


def _is_harmed(reading: AlignedReading, index: int, to_read: Sequence[int], losses: np.ndarray) -> bool:
    parts, is_brief = reading.parts[index], is_short(reading.words)
    if not (is_near := _touched(np.concatenate([part.spans for part in parts]), losses, _NEAR)).any():
        return False
    change = np.concatenate([_changes(part, only_drops=is_brief) for part in parts])[is_near].max()
    if is_brief:
        return bool(change > _CLEARLY_GONE)
    # What is left of a lost word may pass for another one nearby, whose neighbours then seem skipped.
    at = to_read.index(index)
    is_alone = sum(other in reading.parts for other in to_read[max(0, at - 1) : at + 2]) == 1
    return bool(change > _CHANGED or (is_alone and (change > 0 or len(is_near) <= position_count(2))))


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
