"""Pure metric functions. A figure that the data cannot give is NaN, which JSON writes as null."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.stats import rankdata

_RESAMPLES = 1000
_BINS = 10


def ratio(part: np.ndarray | float, whole: np.ndarray | float) -> np.ndarray:
    return np.divide(part, whole, out=np.full(np.shape(part), np.nan), where=np.asarray(whole) > 0)


def mean(values: Sequence[float] | np.ndarray) -> float:
    return float(ratio(np.sum(values), len(values)))


def pearson(first: Sequence[float] | np.ndarray, second: Sequence[float] | np.ndarray) -> float:
    if len(first) < 2 or np.ptp(first) < 1e-12 or np.ptp(second) < 1e-12:
        return np.nan
    return float(np.corrcoef(first, second)[0, 1])


def auc(truth: np.ndarray, scores: np.ndarray) -> float:
    """The chance that a true item scores above a false one. Ties count half."""
    positives = truth.sum()
    return float(ratio(rankdata(scores)[truth].sum() - positives * (positives + 1) / 2, positives * (~truth).sum()))


def confusion(truth: np.ndarray, flagged: np.ndarray) -> np.ndarray:
    """[items, 4]: hit, miss, false alarm, correct acceptance. Sum over items before `detection_rates`."""
    return np.c_[truth & flagged, truth & ~flagged, ~truth & flagged, ~truth & ~flagged]


def detection_rates(counts: np.ndarray) -> dict[str, np.ndarray]:
    """False acceptance is the share of errors let through; false rejection is the share of correct sites flagged."""
    hits, misses, alarms, accepted = np.moveaxis(counts, -1, 0)[:4]
    return {
        "precision": ratio(hits, hits + alarms),
        "recall": ratio(hits, hits + misses),
        "f1": ratio(2 * hits, 2 * hits + misses + alarms),
        "false_acceptance": ratio(misses, hits + misses),
        "false_rejection": ratio(alarms, alarms + accepted),
    }


def rates_of(truth: np.ndarray, flagged: np.ndarray) -> dict[str, float]:
    return {name: float(rate) for name, rate in detection_rates(confusion(truth, flagged).sum(axis=0)).items()}


def reliability(truth: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """[bins, 3]: how many items fall in each tenth of probability, their mean probability, and the share true."""
    bins = np.minimum((probabilities * _BINS).astype(int), _BINS - 1)
    counts, predicted, observed = (np.bincount(bins, weights, _BINS) for weights in (None, probabilities, truth))
    return np.c_[counts, ratio(predicted, counts), ratio(observed, counts)]


def calibration_error(truth: np.ndarray, probabilities: np.ndarray) -> float:
    """The expected calibration error, over ten equal bins."""
    counts, predicted, observed = reliability(truth, probabilities).T
    return float(ratio(np.nansum(counts * np.abs(predicted - observed)), counts.sum()))


def sum_by_group(groups: Sequence[str] | np.ndarray, counts: np.ndarray) -> np.ndarray:
    """[items, columns] to [groups, columns]."""
    index = np.unique(groups, return_inverse=True)[1]
    return np.stack([np.bincount(index, column) for column in counts.T], axis=1)


def bootstrap(
    by_group: np.ndarray, figures: Callable[[np.ndarray], dict[str, np.ndarray]]
) -> dict[str, tuple[float, float] | None]:
    """95% intervals of figures of summed counts, resampling the groups. One group gives none."""
    if (groups := len(by_group)) < 2:
        return {}
    draws = np.random.default_rng(0).multinomial(groups, np.full(groups, 1 / groups), _RESAMPLES)
    return {
        name: tuple(np.nanpercentile(values, (2.5, 97.5)).tolist()) if np.isfinite(values).any() else None
        for name, values in figures(draws @ by_group).items()
    }
