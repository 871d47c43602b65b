"""Tunes the limits at which probabilities and measures become verdicts."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from capl.analysis.sounds.calibration import Calibration
from capl.analysis.sounds.replaced import START
from capl.lab.train.decisions.labelled import RIGHT, UNKNOWN, Labelled

# Policy: how often each verdict may fall on those who do not deserve it.
# Half of the natives are tuned on under the neutral pack, which marks more. Under the default, this gives about 1%.
NATIVES_MARKED = 0.0135  # of their right phones; more, and a good speaker stops trusting the marks
WORDS_REPLACED = 0.001  # of the words that were read, which then show none of their errors
REFUSAL_COST = 2  # of refusing a reading of the right text, against grading one of another text

_MARKS = np.arange(0.2, 0.6, 0.01).round(2)
_LEAST_CASES = 300  # for a limit to be fitted at all


class Outcomes(NamedTuple):
    """For each place whose truth is known."""

    probability: np.ndarray
    is_wrong: np.ndarray
    is_phone: np.ndarray

    @classmethod
    def of(cls, pairs: Sequence[tuple[Labelled, Calibration]]) -> Self:
        columns = [(np.zeros(0), np.zeros(0, bool), np.zeros(0, bool))]
        for item, calibration in pairs:
            changes, known = item.changes, item.truth != UNKNOWN
            doubt = changes.at_each_place(changes.probabilities(calibration.log_odds(changes, item.conditions)))
            columns.append((doubt[known], item.truth[known] != RIGHT, changes.is_phone[known]))
        return cls(*map(np.concatenate, zip(*columns, strict=True)))

    def f1(self, mark: float) -> float:
        marked = self.probability >= mark
        return 2 * (marked & self.is_wrong).sum() / max(marked.sum() + self.is_wrong.sum(), 1)

    def false_marks(self, mark: float) -> float:
        """The share of the right phones that are marked."""
        right = self.is_phone & ~self.is_wrong
        return (self.probability[right] >= mark).sum() / max(right.sum(), 1)


def tune_mark(learners: Sequence[Outcomes], natives: Outcomes, default: float) -> float:
    """The threshold with the best mean F1 over the corpora, among those that spare natives."""
    if sum(own.is_wrong.sum() for own in learners) < _LEAST_CASES:
        return default
    allowed = [mark for mark in _MARKS if natives.false_marks(mark) <= NATIVES_MARKED] or _MARKS[-1:]
    return float(max(allowed, key=lambda mark: np.mean([own.f1(mark) for own in learners])))


def fit_text_match(right: np.ndarray, wrong: np.ndarray) -> float | None:
    """From how well learners' readings match their own texts, and other texts."""
    if min(len(right), len(wrong)) < _LEAST_CASES:
        return None
    costs = {limit: REFUSAL_COST * np.mean(right < limit) + np.mean(wrong >= limit) for limit in wrong.tolist()}
    return round(min(costs, key=costs.__getitem__), 3)


def fit_replaced(read: Sequence[Mapping[str, float]], unrelated: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """A logistic regression on the words' measures, whose bias is then set by `WORDS_REPLACED`."""
    if len(read) < _LEAST_CASES or not unrelated:
        return {}
    names = list(read[0])
    rows = np.array([[measures[name] for name in names] for measures in (*read, *unrelated)])
    signs, start = np.repeat([-1, 1], [len(read), len(unrelated)]), np.array([START.get(name, 0) for name in names])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        margins, moved = signs * (rows @ weights), weights - start
        return moved @ moved / 8 - log_expit(margins).sum(), moved / 4 - (signs * expit(-margins)) @ rows

    # More of any evidence of change must never speak for the word.
    bounds = [(0, None) if START.get(name, 0) > 0 else (None, None) for name in names]
    weights = minimize(loss, start, jac=True, bounds=bounds).x
    weights[names.index("bias")] -= np.quantile(rows[: len(read)] @ weights, 1 - WORDS_REPLACED)
    return dict(zip(names, weights.round(3).tolist(), strict=True))
