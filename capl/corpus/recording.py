"""One item of a corpus."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from capl.audio.decoding import load_audio
from capl.core.errors import CaplError
from capl.core.frames import Seconds
from capl.core.names import usual_spellings
from capl.core.progress import say
from capl.corpus.tables import Row

_SHOWN = 10


class Submission(NamedTuple):
    """What Moodle, Canvas or Teams says of a file in its name."""

    system: str
    name: str
    number: str  # Canvas's id of the user, or Moodle's of the participant in this one assignment
    prefix: str  # what the system put before the file's own name
    assignment: str = ""  # its folder, or a quiz's question
    is_late: bool = False
    version: int = 0  # Teams keeps each time that it was handed in


@dataclass(frozen=True, slots=True)
class Recording:
    id: str
    audio: Path
    text: str
    speaker: str | None = None
    start: Seconds = 0
    end: Seconds | None = None
    phones: tuple[str | None, ...] | None = None  # reference phones for each written word
    problem: CaplError | None = None  # why it cannot be assessed, where its reader already knows
    columns: Mapping[str, str] = field(default_factory=dict, compare=False)  # the corpus's extra ones, such as a group
    l1: str | None = None  # the speaker's first language as the corpus writes it; a batch puts a pack's code here
    role: str | None = None  # the speaker label of a dialogue whose lines this speaker reads
    submission: Submission | None = None
    row: Row | None = field(default=None, compare=False, repr=False)  # of a table, for readers of its further cells

    def load(self) -> np.ndarray:
        return load_audio(self.audio, self.start, self.end)


def with_usual_spellings(recordings: Sequence[Recording]) -> list[Recording]:
    """People type names, so one speaker's may differ in capitals, character width or the kind of space."""
    usual = usual_spellings(recording.speaker for recording in recordings)
    if others := [f"{name!r} as {own!r}" for name, own in usual.items() if name != own]:
        more = f", and {len(others) - _SHOWN} more" if others[_SHOWN:] else ""
        say(f"spellings of one name count as one speaker: {', '.join(others[:_SHOWN])}{more}")
    return [replace(own, speaker=usual.get(own.speaker or "")) for own in recordings]


def load_some(recordings: Sequence[Recording], count: int) -> list[np.ndarray]:
    """The samples of about `count` recordings, spread evenly."""
    return [recording.load() for recording in recordings[:: max(1, len(recordings) // count)]]
