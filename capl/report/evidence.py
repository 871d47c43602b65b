"""Whether the figures support a change."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal

from scipy.stats import false_discovery_control

from capl.core.inference import Difference
from capl.core.summary import Rate

Verdict = Literal["better", "worse", "unclear", "untested"]
RatePairs = Sequence[tuple[Rate, Rate]]  # before and after, for each student

_CHANCE = 0.05  # of calling any of the errors changed when none has
_CHANCE_FOR_A_MEAN = 0.01
_FEWEST_ERRORS = 5  # with fewer in both weeks together, no test can tell
_SMALLEST_STEP = {"level": 0.1, "pronunciation": 2.0, "fluency": 2.0, "prosody": 2.0}  # a smaller one means nothing
# What noise or echo alone may do to a figure, as a standard deviation. More reading does not average it away.
_POOR_ROOM = {"level": 0.25, "pronunciation": 5.0, "fluency": 5.0, "prosody": 5.0}
_POOR_ROOM_ERRORS = 0.25  # the same, as a share of the errors that are counted
# Between one learner's readings, a fluency or intonation score s over n words has this variance times s(100 - s) / n.
_DELIVERY_VARIANCE = 0.15


def rate_verdicts(rates: Mapping[str, RatePairs], poor: float = 0) -> dict[str, Verdict]:
    """A verdict for each error. Many errors are tested at once, so Benjamini and Hochberg's cut applies.

    Here and below, `poor` is the share of the compared speech that was recorded in poor conditions, in the worse week.
    """
    enough = [name for name, pairs in rates.items() if sum(a.errors + b.errors for a, b in pairs) >= _FEWEST_ERRORS]
    rises = {name: _mantel_haenszel(rates[name], poor) for name in enough}
    chances = false_discovery_control([1 if rise.p is None else rise.p for rise in rises.values()]) if rises else ()
    verdicts: dict[str, Verdict] = dict.fromkeys(rates, "untested")
    for (name, rise), chance in zip(rises.items(), chances, strict=True):
        verdicts[name] = _direction(-rise.estimate) if chance <= _CHANCE else "unclear"
    return verdicts


def _mantel_haenszel(pairs: RatePairs, poor: float) -> Difference:
    """The errors beyond those of an unchanged rate, with each student compared only with themselves."""
    excess = variance = exposed = 0.0
    for before, after in pairs:
        if before.sites and after.sites:
            sites = before.sites + after.sites
            pooled = min((before.errors + after.errors) / sites, 1)
            excess += after.errors - after.sites * pooled
            variance += before.sites * after.sites * pooled * (1 - pooled) / (sites - 1)
            exposed += max(before.errors * after.sites, after.errors * before.sites) / sites
    corrected = math.copysign(max(abs(excess) - 0.5, 0), excess)  # counts move in whole steps
    return Difference(corrected, math.sqrt(variance)).widened(poor * _POOR_ROOM_ERRORS * exposed)


def delivery_margin(score: float, words: int) -> float:
    """The standard error of a fluency or intonation score, which even a perfect one has."""
    lost = min(max(100 - score, 5), 95)
    return math.sqrt(_DELIVERY_VARIANCE * lost * (100 - lost) / words)


def figure_verdict(measure: str, change: Difference | None, poor: float = 0) -> Verdict:
    """`change` is None where there is too little to test."""
    if change is None:
        return "untested"
    chance = change.widened(poor * _POOR_ROOM[measure]).p or 0  # where nothing varies, no chance explains a change
    is_real = chance <= _CHANCE_FOR_A_MEAN and abs(change.estimate) >= _SMALLEST_STEP[measure]
    return _direction(change.estimate) if is_real else "unclear"


def _direction(gain: float) -> Verdict:
    return "better" if gain > 0 else "worse"
