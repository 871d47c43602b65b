"""A learner's recent readings. The browser keeps them, and sends them back to be pooled as a batch pools a speaker."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pydantic import TypeAdapter, ValidationError

from capl.analysis.level.tally import Tally
from capl.core.errors import CaplError
from capl.core.result import Assessment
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


def to_keep(result: Assessment) -> dict:
    """The result in its stored format, without the name and the bulky parts that pooling does not read."""
    words = tuple(replace(word, features={}, syllables=(), reasons=()) for word in result.words)
    slim = replace(result, speaker=None, words=words, priorities=(), notes=())
    return {"schema": result.schema, **_READINGS.dump_python([slim], mode="json", exclude_defaults=True)[0]}


def read_kept(content: bytes) -> list[Assessment]:
    try:
        return _READINGS.validate_json(content)
    except ValidationError as error:
        raise CaplError("the earlier readings cannot be read; erase the progress in this browser") from error


def needs(results: Sequence[Assessment], pipeline: Pipeline) -> list[Need]:
    """What to practise first, from all these readings together."""
    tally = Tally()
    for result in results:
        tally.add(result)
    priorities = pipeline.diagnoser.priorities(tally)
    return [Need(own.type, own.words, main_changes(tally.flags[own.type].changes)) for own in priorities]
