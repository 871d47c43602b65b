"""Tests of whether figures differ, for `capl compare` and the class report. SciPy computes them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import stats

Values = Sequence[float] | np.ndarray

FEWEST_VALUES = 3  # policy: the spread of two says next to nothing
CONFIDENCE = 0.95

_ROUNDING = 1e-9  # a smaller spread is none


@dataclass(frozen=True)
class Difference:
    """The second mean less the first. Where nothing varies, there is no interval, effect size or p value."""

    estimate: float
    error: float  # its standard error
    freedom: float = math.inf
    spread: float = 0  # the standard deviation of the values, which is the unit of the effect size

    @property
    def p(self) -> float | None:
        """Two-sided, and not corrected for other tests."""
        return float(2 * stats.t.sf(abs(self.estimate) / self.error, self.freedom)) if self.error > _ROUNDING else None

    @property
    def interval(self) -> tuple[float, float] | None:
        if self.error <= _ROUNDING:
            return None
        low, high = stats.t.interval(CONFIDENCE, self.freedom, self.estimate, self.error)
        return float(low), float(high)

    def widened(self, deviation: float) -> Self:
        """With a further doubt that more values do not average away, such as what a noisy room may do."""
        return replace(self, error=math.hypot(self.error, deviation))


def mean_change(changes: Values) -> Difference | None:
    """A paired t test, on each speaker's own change. None for too few."""
    if len(changes) < FEWEST_VALUES:
        return None
    spread = float(np.std(changes, ddof=1))
    return Difference(float(np.mean(changes)), spread / math.sqrt(len(changes)), len(changes) - 1, spread)


def between(first: Values, second: Values) -> Difference | None:
    """A t test on two separate sets of values: Welch's or Student's, whichever doubts more. None for too few.

    Error rates are skewed, so a small group often lacks the few high ones, and looks both lower and less varied than
    it is. Welch's test alone takes that for a difference.
    """
    counts = np.array([len(first), len(second)])
    if counts.min() < FEWEST_VALUES:
        return None
    variances = np.array([np.var(first, ddof=1), np.var(second, ddof=1)])
    estimate, shares = float(np.mean(second) - np.mean(first)), variances / counts
    if (error := math.sqrt(shares.sum())) <= _ROUNDING:
        return Difference(estimate, 0, int(counts.min()) - 1)
    spread = math.sqrt(np.average(variances, weights=counts - 1))
    welch = Difference(estimate, error, float(error**4 / (shares**2 / (counts - 1)).sum()), spread)
    student = Difference(estimate, spread * math.sqrt((1 / counts).sum()), int(counts.sum()) - 2, spread)
    return max(welch, student, key=lambda test: test.p or 0)


def holm(p_values: Values) -> list[float]:
    """Corrected so that the chance of any false report among them all is at most the level that they are cut at."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return corrected.clip(max=1).tolist()
