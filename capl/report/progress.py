"""A student's or the class's figures over the weeks, what changed, and whether the figures support that change.

Each student's first week is compared with their latest.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from statistics import fmean
from typing import Literal, NamedTuple

import numpy as np
from scipy.stats import false_discovery_control

from capl.core.inference import Difference, between, mean_change
from capl.core.result import Rate
from capl.core.stored import StoredFailure
from capl.packs.pack import OTHER
from capl.report.course import Homework, Name, Week
from capl.report.marks import errors_made

Verdict = Literal["better", "worse", "unclear", "untested"]
RatePairs = Sequence[tuple[Rate, Rate]]  # before and after, for each student

_CHANCE = 0.05  # of calling any of the errors changed when none has
_CHANCE_FOR_A_MEAN = 0.01
_FEWEST_ERRORS = 5  # with fewer in both weeks together, no test can tell
_SMALLEST_STEP = {"level": 0.1, "pronunciation": 2.0, "fluency": 2.0, "prosody": 2.0}  # a smaller one means nothing
# What noise or echo alone may do to a figure, as a standard deviation. More reading does not average it away.
_POOR_ROOM = {"level": 0.25, "pronunciation": 5.0, "fluency": 5.0, "prosody": 5.0}
_POOR_ROOM_ERRORS = 0.25  # the same, as a share of an error's rate
_RANGE_WIDTH = 3.29  # of a rate's 90% interval, in standard errors
# Between one learner's readings, a fluency or intonation score s over n words has this variance times s(100 - s) / n.
_DELIVERY_VARIANCE = 0.15

MEASURES = ("level", "pronunciation", "completeness", "fluency", "prosody")

Figure = Callable[[Homework], float | None]

_NO_SITES = Rate(0, 0)


def rate_verdicts(rates: Mapping[str, RatePairs], poor: float = 0) -> dict[str, Verdict]:
    """A verdict for each error. Many errors are tested at once, so Benjamini and Hochberg's cut applies.

    Here and below, `poor` is the share of the compared speech that was recorded in poor conditions, in the worse week.
    """
    enough = [name for name, pairs in rates.items() if sum(a.errors + b.errors for a, b in pairs) >= _FEWEST_ERRORS]
    rises = {name: _rise(rates[name], poor) for name in enough}
    chances = false_discovery_control([1 if rise.p is None else rise.p for rise in rises.values()]) if rises else ()
    verdicts: dict[str, Verdict] = dict.fromkeys(rates, "untested")
    for (name, rise), chance in zip(rises.items(), chances, strict=True):
        verdicts[name] = _direction(-rise.estimate) if chance <= _CHANCE else "unclear"
    return verdicts


def _rise(pairs: RatePairs, poor: float) -> Difference:
    """The mean of the students' own changes, as unsure as their rates' intervals say.

    The marks are no fair count to test: a habit raises its doubtful sites together, so they come in runs.
    """
    rates = np.array([[(own.rate, own.low, own.high, own.sites) for own in pair] for pair in pairs], float)
    estimate, low, high, sites = rates.T  # each is [before and after, students]
    change = np.diff(estimate, axis=0).mean()
    step = (1 / sites).mean() / len(pairs)  # errors come whole, so a change of one site's worth is none
    error = np.linalg.norm(high - low) / _RANGE_WIDTH / len(pairs)
    rise = Difference(change - change.clip(-step, step), float(error))
    return rise.widened(poor * _POOR_ROOM_ERRORS * estimate.max(axis=0).mean())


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


class Pair(NamedTuple):
    """Two weeks of one student that can be compared."""

    before: Homework
    after: Homework
    weeks: tuple[Week, Week]


@dataclass(frozen=True)
class Change:
    before: float
    after: float
    verdict: Verdict | None  # how much was read is a fact, and needs no test
    weeks: tuple[Week, Week] | None  # None where they differ among the students


@dataclass(frozen=True)
class Trend:
    values: list[float | None]  # one for each week
    change: Change | None
    counts: list[Rate] | None = None  # behind the values of an error's rate


@dataclass(frozen=True)
class Progress:
    figures: dict[str, Trend]  # by measure
    rates: dict[str, Trend]  # by error type, for the errors that were made
    compared: tuple[Week, Week] | None  # if they are the same for all the students
    students: int  # who have two weeks to compare
    texts_differ: bool
    poor: list[int]  # for each week, how many of the students recorded with noise or echo
    widened: bool  # whether that made the tests stricter
    failed: list[list[StoredFailure]]  # for each week that has no figures, why

    @property
    def has_untested(self) -> bool:
        return any(own.change and own.change.verdict == "untested" for own in (self.figures | self.rates).values())


def progress_of(weeks: Sequence[Week], students: Sequence[Name]) -> Progress:
    """Of one student, or of several together. Each is compared only with themselves."""
    handed_in = [[week.homework[name] for name in students if name in week.assessed] for week in weeks]
    choices = _comparable(weeks, students)
    figures = {}
    for measure in MEASURES:
        figure = partial(Homework.figure, measure=measure)
        values = [_mean(own, figure) for own in handed_in]
        if any(value is not None for value in values):
            pairs = _chosen(choices, figure, by_one_judge=measure == "level")
            figures[measure] = Trend(values, _change(pairs, figure, _verdict(pairs, measure, len(students) == 1)))
    pairs = _chosen(choices, lambda _: 0)
    texts_differ = any(_texts(pair.before) != _texts(pair.after) for pair in pairs)
    poor = [sum(bool(own.poor) for own in week) for week in handed_in]
    failed = [[] if own else _failures(week, students) for week, own in zip(weeks, handed_in, strict=True)]
    rates = _rate_trends(handed_in, choices, _poor(pairs))
    return Progress(figures, rates, _weeks(pairs), len(pairs), texts_differ, poor, _poor(pairs) > 0, failed)


def _comparable(weeks: Sequence[Week], students: Sequence[Name]) -> list[list[Pair]]:
    """Each student's pairs of weeks, on the latest scale that has any. The latest come first, and then the longest."""
    spans = [span for span in combinations(weeks, 2) if span[0].scale == span[1].scale]
    spans.sort(key=lambda span: -weeks.index(span[1]))
    choices = [[pair for span in spans if (pair := _pair(name, *span))] for name in students]
    latest = max((own[0].weeks[1] for own in choices if own), key=weeks.index, default=None)
    return [[pair for pair in own if latest and pair.weeks[1].scale == latest.scale] for own in choices]


def _pair(name: Name, first: Week, last: Week) -> Pair | None:
    before, after = first.assessed.get(name), last.assessed.get(name)
    is_alike = before and after and before.diagnoser.pack.l1 == after.diagnoser.pack.l1
    return Pair(before, after, (first, last)) if before and after and is_alike else None


def _chosen(choices: Sequence[Sequence[Pair]], figure: Figure, by_one_judge: bool = False) -> list[Pair]:
    """One for each student. A week that lacks the figure, or is too short to judge, does not hide the others."""

    def is_fair(pair: Pair) -> bool:
        judges = {not own.teacher.level for own in pair[:2]}
        return not (pair.before.too_short or pair.after.too_short or (by_one_judge and len(judges) > 1))

    known = [[pair for pair in own if None not in map(figure, pair[:2])] for own in choices]
    return [next(filter(is_fair, own), own[0]) for own in known if own]


def _weeks(pairs: Sequence[Pair]) -> tuple[Week, Week] | None:
    return pairs[0].weeks if len({pair.weeks for pair in pairs}) == 1 else None


def _failures(week: Week, students: Sequence[Name]) -> list[StoredFailure]:
    return [failure for name in students if name in week.homework for failure in week.homework[name].failures]


def _poor(pairs: Sequence[Pair]) -> float:
    return fmean(max(pair.before.poor, pair.after.poor) for pair in pairs) if pairs else 0


def _texts(homework: Homework) -> set[str]:
    return {" ".join(result.text.split()) for result in homework.results if not result.transcribed}


def _mean(homework: Sequence[Homework], figure: Figure) -> float | None:
    values = [value for own in homework if (value := figure(own)) is not None]
    return fmean(values) if values else None


def _change(pairs: Sequence[Pair], figure: Figure, verdict: Verdict | None) -> Change | None:
    before, after = _mean([pair.before for pair in pairs], figure), _mean([pair.after for pair in pairs], figure)
    return None if before is None or after is None else Change(before, after, verdict, _weeks(pairs))


def _verdict(pairs: Sequence[Pair], measure: str, alone: bool) -> Verdict | None:
    if measure == "completeness" or not pairs:
        return None
    gains = [(pair.after.figure(measure) or 0) - (pair.before.figure(measure) or 0) for pair in pairs]
    before, after, _ = pairs[0]
    if not alone:
        change = mean_change(gains)
    elif measure == "level" and before.teacher.level and after.teacher.level:  # their judgement needs no test
        return figure_verdict(measure, Difference(gains[0], 0))
    elif measure == "pronunciation":
        change = between(_word_scores(before), _word_scores(after))
        if change and change.estimate * gains[0] <= 0:  # the figure is not just its words' mean, and went the other way
            return "unclear"
    else:
        first, last = _margin(before, measure), _margin(after, measure)
        change = Difference(gains[0], math.hypot(first, last)) if first and last else None
    return figure_verdict(measure, change, _poor(pairs))


def _word_scores(homework: Homework) -> list[float]:
    return [word.score for result in homework.results for word in result.words if word.score is not None]


def _margin(homework: Homework, measure: str) -> float | None:
    """A figure's standard error. A level's posterior is wider, but most of that is the same in every week."""
    if measure == "level":
        return None if not homework.level or homework.too_short or homework.teacher.level else homework.level.margin
    words = sum(result.fluency.words for result in homework.results if result.fluency and getattr(result, measure))
    return delivery_margin(homework.figure(measure) or 0, words) if words else None


def _rate(homework: Homework, name: str) -> Rate:
    return homework.summary.error_rates.get(name, _NO_SITES) if homework.summary else _NO_SITES


def _estimate(name: str) -> Figure:
    return lambda homework: _rate(homework, name).rate


def _pooled(homework: Sequence[Homework], name: str) -> Rate:
    """All the students' counts, and the mean of their rates."""
    rates = [_rate(own, name) for own in homework]
    errors, sites = sum(rate.errors for rate in rates), sum(rate.sites for rate in rates)
    return Rate(errors, sites, rate=_mean(homework, _estimate(name)))


def pooled_rates(homework: Sequence[Homework]) -> dict[str, Rate]:
    """Of the errors that any of them made, the commonest first, and the sounds that no pattern names last."""
    made = dict.fromkeys(name for own in homework if own.summary for name in errors_made(own.summary.error_rates))
    rates = {name: _pooled(homework, name) for name in made}
    return dict(sorted(rates.items(), key=lambda item: (item[0] == OTHER, -(item[1].rate or 0))))


def _rate_trends(
    handed_in: Sequence[Sequence[Homework]], choices: Sequence[Sequence[Pair]], poor: float
) -> dict[str, Trend]:
    made = pooled_rates([own for week in handed_in for own in week])
    pairs = {name: _chosen(choices, _estimate(name)) for name in made}
    counts = {name: [(_rate(old, name), _rate(new, name)) for old, new, _ in pairs[name]] for name in made}
    trends = {}
    for name, verdict in rate_verdicts(counts, poor).items():
        weekly = [_pooled(week, name) for week in handed_in]
        trends[name] = Trend([own.rate for own in weekly], _change(pairs[name], _estimate(name), verdict), weekly)
    return trends
