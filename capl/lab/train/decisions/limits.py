"""Tunes the limits at which probabilities and measures become verdicts."""

from collections.abc import Mapping, Sequence
from statistics import median_high
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from capl.analysis.sounds.calibration import Calibration
from capl.analysis.sounds.replaced import START
from capl.lab.train.decisions.labelled import RIGHT, UNKNOWN, Labelled


class Allowance(NamedTuple):
    marked: float  # the share of their right phones; more, and good speakers stop trusting the marks
    cost: float  # in F1 on learners, of each share beyond that


# Policy: how often each verdict may fall on those who do not deserve it.
NATIVES = Allowance(0.01, 30)  # the archive's, under the default pack
VOLUNTEERS = Allowance(0.015, 1)  # nobody has checked what they said, and hearing learners comes first
ALONE = Allowance(0.03, 0.5)  # words said alone, by volunteers of any accent
SWAPS_WORTH = 0.25  # of the share of swapped words that are found, against F1 on learners
RECALL_WORTH = 0.2  # the same for learners' errors: F1 is flat near its best, and hearing comes first
WORDS_REPLACED = 0.001  # of the words that were read, which then show none of their errors
REFUSAL_COST = 2  # of refusing a reading of the right text, against grading one of another text

_MARKS = np.arange(0.2, 0.6, 0.02).round(2).tolist()
_SHIFTS = np.arange(-3, 3, 0.25).tolist()
_AS_GOOD = 0.005  # policy: a gain in F1 that is too small to choose a mark by
_LEAST_CASES = 300  # for a limit to be fitted at all


class Outcomes(NamedTuple):
    """For each place whose truth is known."""

    accent: np.ndarray  # the odds of each way to go wrong
    slip: np.ndarray
    is_wrong: np.ndarray
    is_phone: np.ndarray

    @classmethod
    def of(cls, pairs: Sequence[tuple[Labelled, Calibration]]) -> Self:
        columns = [(np.zeros(0), np.zeros(0), np.zeros(0, bool), np.zeros(0, bool))]
        for item, calibration in pairs:
            changes, known = item.changes, item.truth != UNKNOWN
            accent, slip = map(
                changes.at_each_place, np.exp(calibration.ways(changes, item.conditions)[0].clip(max=60))
            )
            columns.append((accent[known], slip[known], item.truth[known] != RIGHT, changes.is_phone[known]))
        return cls(*map(np.concatenate, zip(*columns, strict=True)))

    @property
    def probability(self) -> np.ndarray:
        return 1 - 1 / (1 + self.accent + self.slip)

    def with_slips(self, shift: float) -> Self:
        return self._replace(slip=self.slip * np.exp(shift))

    def recall(self, mark: float) -> float:
        return (self.probability[self.is_wrong] >= mark).sum() / max(self.is_wrong.sum(), 1)

    def f1(self, mark: float) -> float:
        marked = self.probability >= mark
        return 2 * (marked & self.is_wrong).sum() / max(marked.sum() + self.is_wrong.sum(), 1)

    def false_marks(self, mark: float) -> float:
        """The share of the right phones that are marked."""
        right = self.is_phone & ~self.is_wrong
        return (self.probability[right] >= mark).sum() / max(right.sum(), 1)


def tune_mark(
    learners: Sequence[Outcomes],
    default: float,
    natives: Sequence[tuple[Outcomes, Allowance]] = (),
    swaps: Sequence[Outcomes] = (),
) -> tuple[float, float]:
    """The threshold, and a shift of the slips' log odds, that find most among those that spare natives.

    How common slips were in the fit was our own choice, so this is where their bias is set.
    """
    if sum(own.is_wrong.sum() for own in learners) < _LEAST_CASES:
        return default, 0

    def worth(mark: float, shift: float) -> float:
        excess = sum(max(own.with_slips(shift).false_marks(mark) - most, 0) * cost for own, (most, cost) in natives)
        found = np.mean([own.with_slips(shift).recall(mark) for own in swaps] or 0)
        shifted = [own.with_slips(shift) for own in learners]
        heard = np.mean([own.recall(mark) for own in shifted]) if natives else 0  # only natives can hold it in check
        return float(np.mean([own.f1(mark) for own in shifted]) + SWAPS_WORTH * found + RECALL_WORTH * heard - excess)

    best = {mark: max((worth(mark, shift), shift) for shift in (_SHIFTS if swaps else [0.0])) for mark in _MARKS}
    # A higher mark with likelier slips is worth about the same, so the very best pair is a matter of chance.
    mark = median_high(mark for mark, (own, _) in best.items() if own > max(best.values())[0] - _AS_GOOD)
    return mark, best[mark][1]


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
