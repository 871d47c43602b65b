"""The posterior over intelligibility levels: the paper's equations 1 to 5, with a weight on each rate."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from capl.analysis.habits import normalised
from capl.core.errors import CaplError
from capl.models.storage import read_json, write_json

LEVELS = np.arange(1, 6)

# Rates that mean the same under every pack.
ALL_ERRORS = "all"  # every wrong sound, over the phones read
WEAK_PHONES = "weak phones"  # the phones that score under a cut
POINTS_LOST = "points lost"  # what the words' scores lack of full marks
OVERALL_LOST = "overall points lost"  # the same for the whole reading's, which also hears its pace and its voice
SCORE_RATES = (WEAK_PHONES, POINTS_LOST, OVERALL_LOST)
POOLED_RATES = (ALL_ERRORS, *SCORE_RATES)

_RATE_MARGIN = 0.005  # keeps the density of a rate of 0 or 1 finite
_MOST_GIVEN = 0.25  # more would flatten a peak into a dip
_MANY_SPEAKERS = 100  # from here on, SciPy's speed is worth the time that it takes to import


@dataclass(frozen=True)
class LevelModel:
    name: str
    l1: str | None  # None for a general model
    recognizer: str | None  # None where the counts came from a plain table
    types: tuple[str, ...]  # error types and pooled rates
    prior: np.ndarray  # [levels]
    means: np.ndarray  # [types, levels]
    concentration: np.ndarray  # [types]: a + b, shared by the levels so that one more error never raises the score
    uncertain: bool = True  # equation 5, or else equation 3
    weights: np.ndarray | float = 1.0  # [types]: the power of each likelihood. Under 1, since rates are correlated
    source: str = ""  # whose means these are, in one sentence
    expected: bool = False  # it reads each site's probability, and not only whether the site was flagged
    # How far one speaker's score varies. The defaults are about the shipped model's, for a fit with one reading each.
    sampling_variance: float = 8.0  # between readings of one phone; it falls with their length
    condition_variance: float = 0.15  # between a clean recording and one with a degradation of 1

    @property
    def tells_levels_apart(self) -> bool:
        return bool((np.ptp(self.means, axis=1) > 1e-4).any())

    def posterior(self, errors: np.ndarray, sites: np.ndarray) -> np.ndarray:
        """Counts of shape [speakers, types] to probabilities [speakers, levels]."""
        return normalised(np.log(self.prior) + self.evidence(errors, sites))

    def evidence(self, errors: np.ndarray, sites: np.ndarray) -> np.ndarray:
        """[speakers, levels]: the weighted log likelihood, without the terms that all levels share."""
        a, b = self.concentration[:, None] * self.means, self.concentration[:, None] * (1 - self.means)
        weights = self._weights(sites)
        if self.uncertain:  # B(a + k, b + n - k) / B(a, b)
            return _log_rising(a, errors, weights) + _log_rising(b, sites - errors, weights)
        rates, weights = point_rates(errors, sites), weights * (sites > 0)
        constants = _log_gamma(a) + _log_gamma(b)
        return (np.log(rates) * weights) @ (a - 1) + (np.log1p(-rates) * weights) @ (b - 1) - weights @ constants

    def _weights(self, sites: np.ndarray) -> np.ndarray:
        """[speakers, types]. Where there are no scores, the rate of all errors speaks for them too."""
        weights = np.full(sites.shape, self.weights)
        if ALL_ERRORS in self.types:
            absent = np.isin(self.types, SCORE_RATES) & (sites == 0)
            weights[:, self.types.index(ALL_ERRORS)] += absent @ np.full(len(self.types), self.weights)
        return weights

    def score(self, errors: np.ndarray, sites: np.ndarray) -> np.ndarray:
        """The expected level, equation 4."""
        return self.posterior(errors, sites) @ LEVELS

    def margin(self, phones: int, degradation: float) -> float:
        """The standard error of a score, without the part that every reading by one speaker shares."""
        return math.sqrt(self.sampling_variance / max(phones, 1) + self.condition_variance * degradation)

    def widened(self, posterior: np.ndarray, degradation: float) -> np.ndarray:
        """Each inner level gives the same share to both of its neighbours, so the doubt grows and the mean stays."""
        given = min(self.condition_variance * degradation / 2, _MOST_GIVEN) * posterior[1:-1]
        return posterior + np.convolve(given, (1, -2, 1))

    def expected_rates(self, posterior: np.ndarray) -> np.ndarray:
        return posterior @ self.means.T

    def save(self, path: Path) -> None:
        write_json(path, "levels", self.describe())

    def describe(self) -> dict:
        weights = np.full(len(self.types), self.weights)
        errors = {
            name: {
                "means": self.means[row].round(6).tolist(),
                "concentration": round(float(self.concentration[row]), 3),
                "weight": round(float(weights[row]), 6),
            }
            for row, name in enumerate(self.types)
        }
        about: dict = {"name": self.name, "l1": self.l1, "recognizer": self.recognizer, "source": self.source}
        about |= {"uncertain": self.uncertain, "expected": self.expected}
        about |= {name: round(getattr(self, name), 4) for name in ("sampling_variance", "condition_variance")}
        return about | {"prior": self.prior.round(6).tolist(), "errors": errors}

    @classmethod
    def load(cls, path: Path) -> Self:
        """Version 1 has no weights, and counts each rate in full. Versions 1 and 2 count flags."""
        stored = read_json(path, "levels")
        try:
            errors = stored.pop("errors")
            means = np.array([error["means"] for error in errors.values()], float).reshape(len(errors), len(LEVELS))
            concentration = np.array([error["concentration"] for error in errors.values()], float)
            weights = np.array([error.get("weight", 1) for error in errors.values()], float)
            prior = np.array(stored.pop("prior"), float).reshape(len(LEVELS))
            variances = np.array([stored[key] + 1e-9 for key in stored if key.endswith("_variance")], float)
            positive = (prior, means, 1 - means, concentration, weights, variances)
            if not all(((values > 0) & np.isfinite(values)).all() for values in positive):
                raise ValueError("a value is out of range")
            return cls(
                types=tuple(errors), prior=prior, means=means, concentration=concentration, weights=weights, **stored
            )
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise CaplError(f"{path} is a damaged level model: {error}") from error


def point_rates(errors: np.ndarray, sites: np.ndarray) -> np.ndarray:
    return np.clip(errors / np.maximum(sites, 1), _RATE_MARGIN, 1 - _RATE_MARGIN)


_log_gamma = np.vectorize(math.lgamma, otypes=[float])


def _log_rising(start: np.ndarray, counts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """[speakers, levels]: the weighted sum over types of log Gamma(start + count) - log Gamma(start)."""
    if len(counts) < _MANY_SPEAKERS:
        return np.einsum("st,stl->sl", weights, _log_gamma(start + counts[..., None]) - _log_gamma(start))

    from scipy import sparse, special

    # Counts repeat, so each term is computed once, and a sparse product picks and sums each speaker's.
    if counts.dtype.kind == "i" and counts.max(initial=0) < counts.size:
        values, picks = np.arange(counts.max() + 1), counts
    else:
        values, picks = np.unique(counts, return_inverse=True)
    terms = special.gammaln(start[:, None] + values[:, None]) - special.gammaln(start[:, None])
    speakers, types = counts.shape
    columns = np.add(picks, np.arange(types) * len(values), dtype=np.int32).ravel()
    rows = np.arange(0, counts.size + 1, types, dtype=np.int32)
    picker = sparse.csr_array((weights.ravel(), columns, rows), shape=(speakers, types * len(values)))
    return picker @ terms.reshape(-1, len(LEVELS))
