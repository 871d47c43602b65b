"""How often a speaker makes an error: a Beta prior over the true rate, with each site's sound as evidence about it.

A site whose sound has the likelihood ratio L multiplies the density of the rate r by r L + 1 - r. Sites are counted by
the whole logarithm of L, so any number of them, from any number of recordings, make one matrix product.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from capl.core.result import Rate, SiteResult
from capl.packs.pack import STRESS

CERTAIN = 9  # as evidence, for or against: a teacher's word, which no sound reaches
USUAL = 0.05  # the prior of a site that states none

# Policies about speakers, whichever recognizer hears them. docs/benchmarks.md gives what they lead to.
CONCENTRATION = 1.2  # a + b. It is low, since most speakers make an error either often or never
_USUAL_ERRORS = 1.0  # until a reading shows otherwise, its speaker is a typical learner
_LEANS = np.array([-0.45, 0, 0.45])  # a voice tilts the evidence of all its sites alike, however much is read

_STEP = 0.1
_LOG_ODDS = np.arange(-6, 6 + _STEP / 2, _STEP)
RATES = 1 / (1 + np.exp(-_LOG_ODDS))  # the rates that a posterior is computed at
_EVIDENCE = np.arange(-CERTAIN, CERTAIN + 1)
_EDGES = np.r_[0, (RATES[1:] + RATES[:-1]) / 2, 1]

_LIKELIHOODS = RATES * np.exp(_EVIDENCE[:, None] + _LEANS[:, None, None]) + 1 - RATES  # [leans, evidence, rates]
_LIKELIHOODS[:, 0], _LIKELIHOODS[:, -1] = 1 - RATES, RATES
_LOG_LIKELIHOODS = np.log(_LIKELIHOODS)


def log_odds_of(probability: np.ndarray | float) -> np.ndarray:
    return np.log(probability / (1 - np.asarray(probability)))


def normalised(log_joint: np.ndarray) -> np.ndarray:
    """Log weights over the last axis, as probabilities."""
    joint = np.exp(log_joint - log_joint.max(axis=-1, keepdims=True))
    return joint / joint.sum(axis=-1, keepdims=True)


def _log_prior(means: np.ndarray) -> np.ndarray:
    """[..., rates]. The first and the last rate also stand for all that lie beyond them."""
    a, b = CONCENTRATION * means, CONCENTRATION * (1 - means)
    prior = a[..., None] * np.log(RATES) + b[..., None] * np.log1p(-RATES)
    prior[..., 0] += np.log(0.5 + 1 / (a * _STEP))
    prior[..., -1] += np.log(0.5 + 1 / (b * _STEP))
    return prior


def posterior(sites: np.ndarray, means: np.ndarray) -> np.ndarray:
    """[..., rates], from the number of sites with each evidence, [..., evidence], and the priors' means, [...]."""
    joint = np.tensordot(sites, _LOG_LIKELIHOODS, (-1, 1)) + _log_prior(means)[..., None, :]
    return normalised(joint).mean(axis=-2)


def quantile(posteriors: np.ndarray, share: float) -> np.ndarray:
    below = posteriors.cumsum(axis=-1)
    at = (below < share).sum(axis=-1, keepdims=True)
    over = (np.take_along_axis(below, at, -1) - share) / np.take_along_axis(posteriors, at, -1)
    return (_EDGES[at + 1] - over * np.diff(_EDGES)[at])[..., 0]


def shift_by_others(keys: np.ndarray, log_odds: np.ndarray, priors: np.ndarray) -> np.ndarray:
    """For each site, how far the other sites with its key move its log odds: a habit raises it, a lone doubt fades.

    `log_odds` are from each site's own sound and its prior.
    """
    keys = np.unique(keys, return_inverse=True)[1]
    means = (np.bincount(keys, priors) / np.bincount(keys)).clip(RATES[0], 0.9)
    column = _whole(log_odds - log_odds_of(means)[keys]) + CERTAIN
    sites = np.bincount(keys * len(_EVIDENCE) + column, minlength=len(means) * len(_EVIDENCE)).reshape(len(means), -1)
    straight = len(_LEANS) // 2
    joint = normalised(sites @ _LOG_LIKELIHOODS[straight] + _log_prior(means))
    without = 1 / _LIKELIHOODS[straight].T  # takes one site's own evidence out again
    rates = (joint * RATES) @ without / (joint @ without)
    return log_odds_of(rates[keys, column]) - log_odds_of(normalised(_log_prior(means)) @ RATES)[keys]


def _whole(evidence: np.ndarray) -> np.ndarray:
    return np.rint(evidence).clip(1 - CERTAIN, CERTAIN - 1).astype(int)


def count_evidence(sites: Iterable[SiteResult], usual: Mapping[str, float]) -> Counter[tuple[str, int]]:
    """The sites by type and whole evidence, which is taken against the type's `usual` rate and not the site's own."""
    known = [site for site in sites if site.type in usual]
    columns = [(s.probability, s.prior or USUAL, s.evidence, usual[s.type]) for s in known]
    probability, prior, evidence, mean = np.array(columns, float).reshape(-1, 4).T
    alone = np.where(np.isnan(evidence), log_odds_of(probability.clip(1e-4, 1 - 1e-4)), evidence + log_odds_of(prior))
    whole = np.select([probability == 0, probability == 1], [-CERTAIN, CERTAIN], _whole(alone - log_odds_of(mean)))
    return Counter(zip((site.type for site in known), whole.tolist(), strict=True))


def rate_posteriors(rates: Mapping[str, Rate]) -> np.ndarray:
    """[types, rates] for one speaker. Counts that come with no evidence, as in old results, are taken at their word."""
    sites, made, usual = np.zeros((len(rates), len(_EVIDENCE))), np.zeros(len(rates)), np.zeros(len(rates))
    for row, rate in enumerate(rates.values()):
        made[row], usual[row] = rate.errors if rate.expected is None else rate.expected, rate.usual or USUAL
        for evidence, count in evidence_of(rate).items():
            sites[row, np.clip(evidence, -CERTAIN, CERTAIN) + CERTAIN] += max(count, 0)
    is_sound = np.array([name != STRESS for name in rates])
    accent = (made @ is_sound + _USUAL_ERRORS) / ((usual * sites.sum(axis=1)) @ is_sound + _USUAL_ERRORS)
    # A speaker who makes more errors in all than is usual is likelier to make each.
    return posterior(sites, (usual * accent).clip(RATES[0], 0.9))


def evidence_of(rate: Rate) -> Mapping[int, float]:
    if rate.evidence is not None:
        return rate.evidence
    errors = min(rate.errors if rate.expected is None else rate.expected, rate.sites)
    return {-CERTAIN: rate.sites - errors, CERTAIN: errors}


def estimated(rates: Mapping[str, Rate]) -> dict[str, Rate]:
    """One speaker's counts of all types, each with its rate and 90% interval. A type with no sites has none."""
    if not rates:
        return {}
    posteriors = rate_posteriors(rates)
    means = posteriors @ RATES
    # Where nearly all of a posterior lies at one end, its mean is outside the middle 90%.
    low, high = np.minimum(quantile(posteriors, 0.05), means), np.maximum(quantile(posteriors, 0.95), means)
    figures = np.column_stack([means, low, high]).round(3).tolist()
    shown = [own if rate.sites else [None] * 3 for rate, own in zip(rates.values(), figures, strict=True)]
    return {
        name: replace(rate, rate=mean, low=least, high=most)
        for (name, rate), (mean, least, most) in zip(rates.items(), shown, strict=True)
    }
