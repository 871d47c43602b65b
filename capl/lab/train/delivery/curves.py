"""Fits a score whose every curve falls as its measure grows."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from capl.analysis.delivery import Curves, ScoreInputs

# Policy, in log odds for one unit: these count whatever the rated corpus happens to show.
LEAST_SLOPES = {"paused": 0.3, "phone length": 8.0, "extra speech": 0.5, "narrow pitch": 0.01}
STEADINESS = 2.0  # the weight of the difference between a reading's copies, beside that of its error

_KNOTS = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 0.97, 1)  # quantiles of each measure
_RIDGE = 0.3


class Marked(NamedTuple):
    copies: Sequence[ScoreInputs]  # one reading under one or more conditions
    mark: float  # 0 to 1


def fit_curves(readings: Sequence[Marked], least_slopes: Mapping[str, float], recognizer: str) -> Curves:
    """Least squares on the marks, and on how far each copy lies from the mean of its reading's."""
    rows, kept = zip(*(inputs for reading in readings for inputs in reading.copies), strict=True)
    owner = np.repeat(np.arange(len(readings)), [len(reading.copies) for reading in readings])
    marks, counts, shares = np.array([reading.mark for reading in readings])[owner], np.bincount(owner), np.array(kept)
    values = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    knots = {name: np.unique(np.quantile(own, _KNOTS)) for name, own in values.items()}
    # One column for each stretch between two knots, which runs from 0 to 1 across it.
    ramps = np.hstack([np.clip((values[name][:, None] - at[:-1]) / np.diff(at), 0, 1) for name, at in knots.items()])
    least = np.concatenate([np.diff(at) * least_slopes.get(name, 0) for name, at in knots.items()])
    centre = ramps.mean(axis=0)
    centred = ramps - centre

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        bias, drops = parameters[0], parameters[1:]
        fitted = expit(bias - centred @ drops)
        scores = fitted * shares
        error, apart = scores - marks, scores - (np.bincount(owner, scores) / counts)[owner]
        slope = 2 * (error + STEADINESS * apart) * scores * (1 - fitted)
        gradient = np.r_[slope.sum(), 2 * _RIDGE * drops - slope @ centred]
        return error @ error + STEADINESS * apart @ apart + _RIDGE * drops @ drops, gradient

    bounds = [(None, None), *((own, None) for own in least)]
    best = minimize(loss, np.r_[1, least], jac=True, bounds=bounds, method="L-BFGS-B").x
    drops = np.split(best[1:], np.cumsum([len(at) - 1 for at in knots.values()])[:-1])
    points = {
        name: (at.round(5).tolist(), (-np.r_[0, np.cumsum(own)]).round(4).tolist())
        for (name, at), own in zip(knots.items(), drops, strict=True)
        if own.any()
    }
    return Curves(round(float(best[0] + centre @ best[1:]), 4), points, recognizer)
