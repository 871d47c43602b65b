"""Fits the weights that tell which syllable of a word sounds stressed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from capl.analysis.stress import StressInputs

# Chosen by cross-validation over speakers, in which a hidden layer gained nothing.
RIDGES = {"measures": 0.04, "embedding": 0.1}


class Example(NamedTuple):
    inputs: StressInputs
    stressed: int  # the syllable that bore the stress
    weight: float = 1.0


def fit_prominence(examples: Sequence[Example]) -> dict[str, np.ndarray]:
    """The arrays of a StressModel, by maximum likelihood of a softmax over each word's syllables."""
    rows = np.concatenate([np.hstack([own.inputs.measures, own.inputs.embedding]) for own in examples])
    mean, scale = rows.mean(axis=0), 1 / (rows.std(axis=0) + 1e-3)
    rows = (rows - mean) * scale
    sizes = [len(own.inputs.measures) for own in examples]
    starts = np.r_[0, np.cumsum(sizes)[:-1]]
    weights = np.array([own.weight for own in examples]) / sum(own.weight for own in examples)
    stressed = weights @ rows[starts + [own.stressed for own in examples]]
    is_measure = np.arange(rows.shape[1]) < examples[0].inputs.measures.shape[1]
    ridge = np.where(is_measure, RIDGES["measures"], RIDGES["embedding"])

    def loss(direct: np.ndarray) -> tuple[float, np.ndarray]:
        prominence = rows @ direct.astype(rows.dtype)
        whole = np.logaddexp.reduceat(prominence, starts, dtype=float)
        shares = np.exp(prominence - np.repeat(whole, sizes)) * np.repeat(weights, sizes)
        gradient = shares.astype(rows.dtype) @ rows - stressed + 2 * ridge * direct
        return weights @ whole - stressed @ direct + ridge @ direct**2, gradient

    direct = minimize(loss, np.zeros(len(ridge)), jac=True, method="L-BFGS-B").x
    return {"mean": mean, "scale": scale, "direct": direct.astype(np.float32)}
