"""The syllables that were read, with their times, loudness, pitch and doubts. Stress and delivery start from them."""

from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

import numpy as np

from capl.alignment.align import SpokenWord
from capl.alignment.reading import AlignedReading
from capl.analysis.setup import Analysis
from capl.core.phones import LABEL_OF, PHONE_POSITIONS
from capl.core.result import Assessment, WordResult

_LEAST_VOICED = 0.4  # of the vowels; a whisper has fewer, and what looks like its pitch is noise
_VOICED_FRAMES = 3
_CREAK = 9  # semitones below the voice's middle
_SQUEAK = 15  # semitones above it


class SpokenSyllable(NamedTuple):
    part: SpokenWord
    vowel: int  # an index into the part's phones
    stress: int
    start: float  # these four are in the recognizer's frames
    vowel_start: float
    vowel_end: float
    end: float
    steps: slice  # the vowel's stretch of the contours

    @property
    def vowel_length(self) -> float:
        """0 for a vowel that was left out."""
        return self.vowel_end - self.vowel_start


class Voice(NamedTuple):
    by_part: list[list[SpokenSyllable]]
    # The pitch contour in semitones from the voice's own middle, or None for a reading with no voice.
    # Creak and stray values are NaN, like the stretches without voice.
    melody: np.ndarray | None


def voice_of(reading: AlignedReading) -> Voice:
    """Stress and prosody both ask, so the reading keeps it beside its own cached properties."""
    if "voice" not in (kept := vars(reading)):
        by_part = [_syllables(reading, part) for part in reading.alignment.spoken]
        kept["voice"] = Voice(by_part, _melody(reading, [own for part in by_part for own in part if own.vowel_length]))
    return kept["voice"]


def _syllables(reading: AlignedReading, part: SpokenWord) -> list[SpokenSyllable]:
    word, spans = part.form.pronunciation, part.spans[PHONE_POSITIONS].tolist()
    edges = [part.start, *(spans[first][0] for first in word.syllable_starts[1:]), part.end]
    syllables = []
    for vowel, stress, start, end in zip(word.vowels, word.levels, edges, edges[1:], strict=False):
        vowel_start, vowel_end = spans[vowel]
        span = reading.span(vowel_start, vowel_end)
        steps = reading.contours.frames(span.start, span.end)
        syllables.append(SpokenSyllable(part, vowel, stress, start, vowel_start, vowel_end, end, steps))
    return syllables


def _melody(reading: AlignedReading, heard: list[SpokenSyllable]) -> np.ndarray | None:
    semitones = 12 * np.log2(reading.contours.pitch)
    vowels = (semitones[syllable.steps] for syllable in heard)
    voiced = [known for own in vowels if len(known := own[np.isfinite(own)]) >= _VOICED_FRAMES]
    if not voiced or len(voiced) < _LEAST_VOICED * len(heard):
        return None
    semitones = semitones - np.median(np.concatenate(voiced))
    return np.where((semitones > -_CREAK) & (semitones < _SQUEAK), semitones, np.nan)


class SyllableAnalysis(Analysis):
    def __call__(self, reading: AlignedReading, result: Assessment) -> Assessment:
        return with_syllable_figures(result)


def with_syllable_figures(result: Assessment) -> Assessment:
    """Gives each syllable its times and its score, from those of its phones."""
    return replace(result, words=tuple(map(_with_figures, result.words)))


def _with_figures(word: WordResult) -> WordResult:
    """A syllable lasts until the next begins, so it holds any sound that was added after it."""
    firsts = [syllable.phone for syllable in word.syllables]
    times = [word.start, *(word.phones[first].start for first in firsts[1:]), word.end]
    syllables = []
    for at, (syllable, end) in enumerate(zip(word.syllables, [*firsts[1:], len(word.phones)], strict=False)):
        scores = [phone.score for phone in word.phones[syllable.phone : end] if phone.score is not None]
        score = round(fmean(scores), 1) if scores and word.score is not None else None
        # An added sound or a wrong stress lowers no phone's score, and a mean would hide one wrong phone.
        if score and (word.status == "replaced" or any(syllable.phone <= own.phone < end for own in word.errors)):
            score = min(score, word.score or 0)
        syllables.append(replace(syllable, start=times[at], end=times[at + 1], score=score))
    return replace(word, syllables=tuple(syllables))


def phone_doubts(*parts: SpokenWord) -> np.ndarray:
    """[phones]: the squashed log-likelihood ratio of the likeliest other sound. Below 0, the expected one wins."""
    labels = [LABEL_OF[phone] for part in parts for phone in part.form.pronunciation.phones]
    ratios = np.concatenate([part.canonical.ratios[PHONE_POSITIONS] for part in parts])
    ratios[np.arange(len(labels)), labels] = -np.inf
    return np.arcsinh(ratios.max(axis=1) / 3)
