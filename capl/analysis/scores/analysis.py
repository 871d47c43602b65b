"""Scores the phones, the words and the whole reading."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from capl.alignment.reading import AlignedReading
from capl.analysis.scores.errors import Errors, errors_of
from capl.analysis.scores.scorer import Scorer, scorer_inputs, stretches
from capl.analysis.setup import Analysis, Setup
from capl.analysis.sounds.calibration import Limits
from capl.analysis.sounds.stored import load_calibration
from capl.analysis.stored_words import scored_share
from capl.core.result import Assessment
from capl.models.folder import CALIBRATION, SCORER, ModelFolder

# In log odds, where there is no audio to go by: a clear phone or word, and what a slight and a serious error cost it.
_CLEAR, _COSTS = 4.0, np.array([2.0, 4.5])

Judge = Callable[[list[int], Errors], Sequence[np.ndarray]]  # from a stretch's words, to what a `Scorer` gives


class ScoreAnalysis(Analysis):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.scorer, self.mark = setup.folder.load(SCORER, Scorer.load), mark_of(setup.folder)
        if not self.scorer:
            self.notes = ("No scorer is fitted for this recognizer, so scores are null. Run: capl train scorer",)

    def __call__(self, reading: AlignedReading, result: Assessment) -> Assessment:
        if not (scorer := self.scorer):
            return result

        def judge(stretch: list[int], errors: Errors) -> list[np.ndarray]:
            return scorer(scorer_inputs(reading, stretch), errors)

        return _scored(result, list(reading.parts), judge, self.mark)


def mark_of(folder: ModelFolder) -> float:
    calibration = folder.load(CALIBRATION, load_calibration)
    return (calibration.limits if calibration else Limits()).mark


def rescored(result: Assessment, mark: float) -> Assessment:
    """Scores a stored result from its sites alone. Two such scores differ by what a teacher's correction is worth."""

    def judge(stretch: list[int], errors: Errors) -> list[np.ndarray]:
        starts = np.cumsum([0, *(len(result.words[index].phones) for index in stretch[:-1])])
        changed, added = (errors.probabilities.reshape(-1, 2, 2) @ _COSTS).T
        words = expit(_CLEAR - np.add.reduceat(changed + added, starts))
        return errors.bounded(expit(_CLEAR - changed), words, np.ones(1))

    result = replace(result, words=tuple(replace(word, score=None) for word in result.words))
    said = [index for index, word in enumerate(result.words) if word.status in ("read", "replaced")]
    return _scored(result, said, judge, mark) if said else replace(result, pronunciation=None, score=0.0)


def _scored(result: Assessment, said: list[int], judge: Judge, mark: float) -> Assessment:
    words, overall = list(result.words), 0.0
    for stretch in stretches(said):
        by_phone, by_word, (whole,) = judge(stretch, errors_of([words[index] for index in stretch], mark))
        phone_scores = iter(by_phone.round(1).tolist())
        for index, score in zip(stretch, by_word.round(1).tolist(), strict=True):
            phones = tuple(replace(phone, score=next(phone_scores)) for phone in words[index].phones)
            words[index] = replace(words[index], score=score, phones=phones)
        overall += (whole if len(said) > 1 else by_word[0]) * len(stretch) / len(said)  # one word is no sentence
    overall = round(float(overall), 1)
    return replace(result, words=tuple(words), pronunciation=overall, score=round(overall * scored_share(words), 1))
