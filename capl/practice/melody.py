"""A reading's pitch, syllable by syllable, so that a learner's can be drawn over the model's whatever their pace."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from capl.audio.contours import Contours, measure_contours
from capl.core.result import Assessment, WordResult

_POINTS = 8  # for each syllable


@dataclass(frozen=True)
class Melody:
    """Of one written word."""

    text: str
    syllables: tuple[tuple[str, bool], ...]  # the letters or sounds of each, and whether it has the main stress
    pitch: tuple[float | None, ...]  # semitones above 1 Hz; None where there is no voice


def melodies(result: Assessment, samples: np.ndarray) -> list[Melody]:
    contours = measure_contours(samples)
    return [Melody(word.text, _syllables(word), _pitch(word, contours)) for word in result.words]


def _syllables(word: WordResult) -> tuple[tuple[str, bool], ...]:
    if len(word.syllables) < 2 or not all(syllable.text for syllable in word.syllables):
        return ((word.text, False),)
    return tuple((syllable.text, syllable.stress == 1) for syllable in word.syllables)


def _pitch(word: WordResult, contours: Contours) -> tuple[float | None, ...]:
    if word.status != "read" or word.start is None or word.end is None:
        return ()
    starts = [
        next((phone.start for phone in word.phones[syllable.phone :] if phone.start is not None), word.end)
        for syllable in word.syllables[1:]
    ]
    points = []
    for start, end in pairwise([word.start, *starts, word.end]):
        for part in pairwise(np.linspace(start, end, _POINTS + 1)):
            hertz = contours.pitch[contours.frames(*part)]
            voiced = hertz[~np.isnan(hertz)]
            points.append(round(12 * float(np.log2(np.median(voiced))), 1) if len(voiced) else None)
    return tuple(points)
