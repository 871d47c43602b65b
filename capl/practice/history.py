"""A learner's recent readings. The browser keeps them, and sends them back to be pooled as a batch pools a speaker."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce

from pydantic import TypeAdapter, ValidationError

from capl.analysis.level.tally import Tally
from capl.core.errors import CaplError
from capl.core.result import Assessment, Level
from capl.packs.sound_change import SoundChange, main_changes
from capl.pipeline import Pipeline

MAX_BYTES = 4 * 2**20  # several times what the page keeps

_READINGS = TypeAdapter(list[Assessment])


@dataclass(frozen=True)
class Need:
    """A priority, with what its drill is made from."""

    type: str
    words: tuple[str, ...]
    changes: tuple[SoundChange, ...]


@dataclass(frozen=True)
class Standing:
    """What the readings of one day say together."""

    level: Level | None
    change: str | None  # of the level since an earlier day: "better", "worse" or "unclear"
    rates: Mapping[str, tuple[float | None, ...]]  # each error's estimated rate, and its interval


def to_keep(result: Assessment) -> dict:
    """The result in its stored format, without the name and the bulky parts that no report shows."""
    words = tuple(
        replace(word, features={}, phones=tuple(replace(phone, alternatives=()) for phone in word.phones))
        for word in result.words
    )
    slim = replace(result, speaker=None, words=words, priorities=())
    return {"schema": result.schema, **_READINGS.dump_python([slim], mode="json", exclude_defaults=True)[0]}


def read_kept(content: bytes) -> list[Assessment]:
    try:
        return _READINGS.validate_json(content)
    except ValidationError as error:
        raise CaplError("the earlier readings cannot be read; erase the progress in this browser") from error


def needs(results: Sequence[Assessment], pipeline: Pipeline) -> list[Need]:
    """What to practise first, from all these readings together."""
    tally = reduce(Tally.add, results, Tally())
    priorities = pipeline.diagnoser.priorities(tally)
    return [Need(own.type, own.words, main_changes(tally.flags[own.type].changes)) for own in priorities]


def standing(results: Sequence[Assessment], earlier: Level | None, pipeline: Pipeline) -> Standing:
    summary = pipeline.diagnoser.summary(None, reduce(Tally.add, results, Tally()))
    level, rates = summary.intelligibility, summary.error_rates
    estimates = {name: (own.rate, own.low, own.high) for name, own in rates.items() if own.rate is not None}
    return Standing(level, _change(earlier, level) if earlier and level else None, estimates)


def _change(before: Level, after: Level) -> str | None:
    """By the test that a class's report uses, which is slow to import."""
    from capl.core.inference import Difference
    from capl.report.progress import figure_verdict

    if not (before.margin and after.margin) or before.needs_more_reading or after.needs_more_reading:
        return None
    return figure_verdict("level", Difference(after.score - before.score, math.hypot(before.margin, after.margin)))
