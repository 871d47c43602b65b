"""How far a transcript can be trusted: the confidence of each word, and what its mistakes hide of a speaker."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from scipy.special import expit, logit

from capl.alignment.reading import AlignedReading
from capl.core.phones import LABEL_OF, PHONE_POSITIONS
from capl.models.storage import read_json, write_json

FREE_SPEECH_FILE = "free-speech.json"

_WEAK = 0.25  # of the points lost: the allowance may bend here, since a weak speaker's errors make other words


@dataclass(frozen=True)
class FreeSpeechModel:
    """The fit starts from the defaults, which also serve a model folder that has no fit."""

    recognizer: str | None = None
    word: tuple[float, ...] = (0.9, 0.8, -1.2)  # of `word_measures`, in log odds
    # What the score and the level lose for each of `reading_measures`.
    score: tuple[float, ...] = (25.0, 0.0, 0.0)
    level: tuple[float, ...] = (2.5, 0.0, 0.0)
    spread: float = 2.0  # the level's added standard deviation, over the share of words that are mistranscribed

    def confidences(self, measures: Mapping[int, np.ndarray]) -> dict[int, float]:
        """The probability that each word was the one meant."""
        return {index: float(expit(own @ self.word)) for index, own in measures.items()}

    def save(self, path: Path) -> None:
        write_json(path, "free-speech", vars(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = read_json(path, "free-speech")
        word, score, level = (tuple(stored[name]) for name in ("word", "score", "level"))
        return cls(stored["recognizer"], word, score, level, stored["spread"])


def word_measures(reading: AlignedReading, index: int, probability: float) -> np.ndarray:
    """A bias, the transcriber's log odds, and how much better other phones fit the sound."""
    misfits = []
    for part in reading.parts[index]:
        ratios = part.canonical.ratios[PHONE_POSITIONS].copy()
        ratios[range(len(ratios)), [LABEL_OF[phone] for phone in part.form.pronunciation.phones]] = 0
        misfits += [math.asinh(own / 3) for own in ratios.max(axis=1)]
    return np.array([1, logit(np.clip(probability, 1e-3, 0.999)), np.mean(misfits)])


def reading_measures(mistranscribed: float | np.ndarray, pronunciation: float | np.ndarray) -> np.ndarray:
    """All are near 0 for a native, whose transcript hides nothing."""
    lost = 1 - pronunciation / 100
    return np.array([mistranscribed, lost, np.maximum(lost - _WEAK, 0)])
