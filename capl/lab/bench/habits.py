"""Measures rates and priorities against what phoneticians heard each speaker do."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from capl.core.phones import CLASSES
from capl.core.result import SpeakerSummary
from capl.lab.bench.metrics import mean, ratio
from capl.lab.bench.running import Outcome
from capl.lab.experiment.made_errors import made_errors
from capl.packs.pack import STRESS
from capl.pipeline import Pipeline
from capl.text.words import read_words

BEST = {"true rates inside their interval": 0.9, "US natives who get a priority": 0, "marks of an implausible sound": 0}

_HABIT = 3  # times that one change was heard; also the fewest sites at which a true rate is taken
_COMMON = 5  # speakers who err at half of a type's sites
_TOP = 3
_R_AND_L = (".r-l", ".tapped-r")


class _Speaker(NamedTuple):
    outcomes: Sequence[Outcome]
    summary: SpeakerSummary
    minutes: list[set[str]]  # the first priorities from each separate minute
    made: Counter[str]
    sites: Counter[str]


def _top(summary: SpeakerSummary) -> set[str]:
    return {own.type for own in summary.priorities[:_TOP]}


def _speakers(outcomes: Sequence[Outcome], default: Pipeline) -> Iterator[_Speaker]:
    by_speaker = defaultdict(list)
    for outcome in outcomes:
        if outcome.result:
            by_speaker[outcome.item.speaker].append(outcome)
    for own in by_speaker.values():
        results = [outcome.result for outcome in own if outcome.result]
        pipeline, made, sites = default.for_pack(results[0].l1), Counter[str](), Counter[str]()
        for item, _, _ in own:
            words = read_words(item.recording.text, pipeline.dictionary, item.recording.phones)
            for total, counts in zip((made, sites), made_errors(item.words, words, pipeline.finder), strict=True):
                total.update(counts)
        starts = accumulate((result.duration for result in results), initial=0.0)
        parts = [[result for _, result in part] for _, part in groupby(zip(starts, results), lambda at: at[0] // 60)]  # noqa: B905
        minutes = [_top(pipeline.pool(part)[0]) for part in parts[:-1]]
        yield _Speaker(own, pipeline.pool(results)[0], minutes, made, sites)


def _habits_marked(speaker: _Speaker) -> list[bool]:
    marks = defaultdict(list)
    for trial in (trial for outcome in speaker.outcomes for trial in outcome.trials if trial.wrong):
        marks[trial.label.expected, trial.label.said].append(trial.marked)
    return [mean(own) >= 0.5 for own in marks.values() if len(own) >= _HABIT]


def habit_figures(outcomes: Sequence[Outcome], pipeline: Pipeline) -> dict[str, float]:
    """Each speaker is pooled over their recordings. Figures that the corpus cannot give are left out."""
    speakers = list(_speakers(outcomes, pipeline))
    learners = [own for own in speakers if own.outcomes[0].item.is_learner]
    natives = [own for own in speakers if own.outcomes[0].item.is_us_native]
    inside, frequent = [], defaultdict[str, list[tuple[float, float]]](list)
    for own in learners:
        for name, rate in own.summary.error_rates.items():
            if own.sites[name] >= _HABIT and rate.rate is not None:
                true = own.made[name] / own.sites[name]
                inside.append((rate.low or 0) - 0.005 <= true <= (rate.high or 0) + 0.005)  # as pages round them
                frequent[name] += [(rate.rate, true)] * (true >= 0.5)
    ratios = {name: sum(a for a, _ in own) / sum(b for _, b in own) for name, own in frequent.items() if own}
    pairs = [pair for own in learners for pair in pairwise(own.minutes) if any(pair)]
    marks = [t for own in learners for outcome in own.outcomes for t in outcome.trials if t.marked]
    changes = [{trial.label.expected, trial.heard} for trial in marks]
    far = [own for own in changes if own & CLASSES["vowel"] and own & (CLASSES["obstruent"] | CLASSES["nasal"])]
    figures = {
        "marks of an implausible sound": float(ratio(len(far), len(marks))),
        "habits of which half is marked": mean([marked for own in learners for marked in _habits_marked(own)]),
        "rate over the true one, R and L": mean([own for name, own in ratios.items() if name.endswith(_R_AND_L)]),
        "rate over the true one, common types": mean([ratios[n] for n in ratios if len(frequent[n]) >= _COMMON]),
        "true rates inside their interval": mean(inside),
        "first priorities heard twice": mean(
            [own.made[n] > 1 for own in learners for n in _top(own.summary) - {STRESS}]
        ),
        "first priorities shared by two minutes": mean([len(a & b) / max(len(a), len(b)) for a, b in pairs]),
        "learners who get a priority": mean([bool(own.summary.priorities) for own in learners]),
        "US natives who get a priority": mean([bool(own.summary.priorities) for own in natives]),
    }
    return {name: value for name, value in figures.items() if not math.isnan(value)}
