"""Fits a level model to rated speakers, in each of the paper's four variants."""

from dataclasses import replace

import numpy as np
from scipy.special import betaln, expit

from capl.analysis.habits import normalised
from capl.analysis.level.counts import Counts
from capl.analysis.level.model import LEVELS, POOLED_RATES, LevelModel, point_rates

VARIANTS = {  # name: (uncertain rates, means on a sigmoid)
    "point": (False, False),
    "uncertain": (True, False),
    "sigmoid": (False, True),
    "both": (True, True),
}

_DEFAULT_SHAPE = (5.0, 4.0, 3.0, 2.0, 1.0)
_SHAPE_SPEAKERS = 1.0  # the weight of an error's prior shape at each level
_NEARNESS = 0.2 ** np.abs(LEVELS[:, None] - LEVELS).clip(min=1)  # how much each level says about another's scale
_MEAN_MARGIN = 0.002
# Beside the pooled rates, which hold its errors too, a type weighs this much of one of them. A level shape says that a
# study has tied the error to intelligibility, and the paper's ten then carry over half of the weight.
_SHAPED_SHARE, _TYPE_SHARE = 0.6, 0.06
_FOLDS = 4
_CONCENTRATIONS = np.geomspace(1.5, 400, 50)
_TYPICAL_CONCENTRATION = 15
_SIGMOIDS = np.array(
    [expit(slope * (middle - LEVELS)) for slope in np.geomspace(0.3, 8, 20) for middle in np.linspace(0, 6, 61)]
)


def membership(ratings: np.ndarray) -> np.ndarray:
    """[speakers, levels]. A rating of 3.5 belongs half to level 3 and half to level 4."""
    return np.maximum(0, 1 - np.abs(ratings[:, None] - LEVELS))


def fit_levels(counts: Counts, ratings: np.ndarray, variant: str = "both", name: str = "") -> LevelModel:
    model = fit_untempered(counts, ratings, variant, name)
    return replace(model, weights=model.weights * _fit_temper(model, counts, ratings, variant))


def fit_untempered(counts: Counts, ratings: np.ndarray, variant: str = "both", name: str = "") -> LevelModel:
    uncertain, on_sigmoid = VARIANTS[variant]
    members = membership(ratings)
    means, weights = _level_means(counts, members)
    if on_sigmoid:
        means = np.array([_fit_sigmoid(*error) for error in zip(means, weights, strict=True)])
    concentration = _fit_concentration(counts, members, means, uncertain)
    model = LevelModel(name, counts.l1, counts.recognizer, counts.types, level_prior(ratings), means, concentration)
    return replace(model, uncertain=uncertain, weights=relative_weights(counts), expected=counts.expected)


def level_prior(ratings: np.ndarray) -> np.ndarray:
    """Each level counts one speaker more than it has."""
    return (membership(ratings).sum(axis=0) + 1) / (len(ratings) + len(LEVELS))


def relative_weights(counts: Counts) -> np.ndarray:
    is_pooled = np.isin(counts.types, POOLED_RATES)
    shares = [_SHAPED_SHARE if counts.shapes.get(name) else _TYPE_SHARE for name in counts.types]
    return np.where(is_pooled | ~is_pooled.any(), 1, shares)


def _fit_temper(model: LevelModel, counts: Counts, ratings: np.ndarray, variant: str) -> float:
    """The power of the likelihood that best predicts the ratings of speakers who were left out of the fit.

    It lies between 1, for independent rates, and what counts them all as one.
    """
    powers = np.geomspace(1, 1 / np.sum(model.weights), 25)
    folds = ratings.argsort(kind="stable").argsort() % _FOLDS
    fits = np.zeros(len(powers))
    for left_out in (folds == fold for fold in np.unique(folds)):
        rest = fit_untempered(counts.select(~left_out), ratings[~left_out], variant)
        evidence = rest.evidence(counts.errors[left_out], counts.sites[left_out])
        posteriors = normalised(np.log(rest.prior) + powers[:, None, None] * evidence)
        fits += (membership(ratings[left_out]) * np.log(posteriors + 1e-12)).sum(axis=(1, 2))
    return float(powers[fits.argmax()])


def _level_means(counts: Counts, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mean rates [errors, levels] and their weights. A level with few speakers leans on the error's prior shape."""
    trust = counts.sites / (counts.sites + 5)
    weights = trust.T @ members
    totals = (trust * np.nan_to_num(counts.rates)).T @ members
    shapes = np.array([counts.shapes.get(name) or _DEFAULT_SHAPE for name in counts.types])
    # A shape gives proportions only: its scale comes from this detector's counts, most of all at the nearest levels.
    scales = totals @ _NEARNESS / np.maximum((weights * shapes) @ _NEARNESS, 1e-9)
    means = (totals + _SHAPE_SPEAKERS * np.minimum(scales * shapes, 1)) / (weights + _SHAPE_SPEAKERS)
    return np.clip(means, _MEAN_MARGIN, 1 - _MEAN_MARGIN), weights + _SHAPE_SPEAKERS


def _fit_sigmoid(means: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Least squares: a grid over slope and midpoint, with the floor and the height solved exactly for each."""
    share = weights / weights.sum()
    centred = _SIGMOIDS - (_SIGMOIDS @ share)[:, None]
    heights = np.clip(centred @ (share * means) / (centred**2 @ share), 0, 1)
    # Never far below the lowest observed mean: near zero, a single error would rule a level out.
    curves = np.clip(means @ share + heights[:, None] * centred, max(_MEAN_MARGIN, means.min() / 2), 1 - _MEAN_MARGIN)
    return curves[np.argmin((curves - means) ** 2 @ share)]


def _fit_concentration(counts: Counts, members: np.ndarray, means: np.ndarray, uncertain: bool) -> np.ndarray:
    """The most probable value on a grid, under a wide prior that keeps a small class from extremes."""
    speakers, levels = np.nonzero(members)
    errors, sites = counts.errors[speakers], counts.sites[speakers]
    a = _CONCENTRATIONS[:, None, None] * means.T[levels]
    b = _CONCENTRATIONS[:, None, None] - a
    if uncertain:
        likelihood = betaln(a + errors, b + sites - errors) - betaln(a, b)
    else:
        rates = point_rates(errors, sites)
        likelihood = ((a - 1) * np.log(rates) + (b - 1) * np.log1p(-rates) - betaln(a, b)) * (sites > 0)
    prior = -0.5 * np.log(_CONCENTRATIONS / _TYPICAL_CONCENTRATION) ** 2
    return _CONCENTRATIONS[np.argmax(members[speakers, levels] @ likelihood + prior[:, None], axis=0)]
