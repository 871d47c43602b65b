"""A batch folder as the review page needs it: the readings that count, their audio, and the order of the questions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Self

import numpy as np

from capl.analysis.level.stored import StoredDiagnosers
from capl.analysis.takes import in_natural_order
from capl.audio.decoding import encode, load_audio
from capl.core.errors import CaplError
from capl.core.files import digest
from capl.core.frames import RATE
from capl.core.progress import say
from capl.core.result import Assessment
from capl.core.stored import Batch
from capl.core.stored_sites import StoredSites
from capl.corrections.entries import reading_key
from capl.corrections.order import Question, review_order
from capl.packs.hooks import Plugins
from capl.packs.pack import Pack
from capl.report.homework import Contents, Name, read_homework

_DECODED = 48  # recordings kept in memory, since the questions move among a whole class
_CHANGED = "the batch has changed since this page was opened; reload the page"


@dataclass(frozen=True)
class Reading:
    result: Assessment  # capl's own, with its sites
    audio: Path | None
    pack: Pack

    @property
    def key(self) -> str:
        """Its address on the page. It changes with the audio, so an old page cannot answer for a new recording."""
        return digest(reading_key(self.result), self.result.id)

    def clip(self, start: float, end: float | None) -> bytes:
        """As a WAV file. It is cut here, since browsers seek inaccurately."""
        if not self.audio:
            raise CaplError("the recording is gone, or has changed since it was assessed", "file_missing")
        samples = _samples(self.audio, self.result.audio_digest, self.result.offset, self.result.duration)
        cut = samples[round(max(start, 0) * RATE) : None if end is None else round(max(end, 0) * RATE)]
        if not len(cut):
            raise CaplError("that part lies outside the recording")
        return encode(cut.astype(np.float32), "wav", "pcm_s16le")


@lru_cache(maxsize=_DECODED)
def _samples(audio: Path, _digest: str | None, offset: float, duration: float) -> np.ndarray:
    return load_audio(audio, offset, offset + duration).astype(np.float16)


@dataclass(frozen=True)
class Readings:
    all: Sequence[Reading]
    students: dict[Name, list[Reading]]  # one who handed nothing in, or whose recordings all failed, has none
    questions: Sequence[Question]  # the same for every reviewer, so that their answers can be compared

    @classmethod
    def load(cls, folder: Path, plugins: Plugins) -> Self:
        contents = Contents.read(batch := Batch.open(folder))
        if not all(result.audio_digest for result in contents.results):
            raise CaplError(f"{folder} was written by an early release; run capl batch into it again to review it")
        homework, sites = read_homework(contents, StoredDiagnosers(batch, plugins)), StoredSites(folder)
        students = {
            name: [
                Reading(own.part(result), batch.audio_of(result), handed_in.diagnoser.pack)
                for own in handed_in.counted
                for result in [sites.restore(own.reviewed.original)]
            ]
            for name, handed_in in homework.items()
        }
        listed = [name for name, student in contents.students.items() if student.on_roster]
        students = {name: students.get(name, []) for name in sorted({*students, *listed}, key=in_natural_order)}
        readings = [reading for own in students.values() for reading in own]
        if not (playable := [reading for reading in readings if reading.audio]):
            raise CaplError(f"{folder} has no assessed recording that can still be played; run capl batch again")
        if gone := [reading.result.id for reading in readings if not reading.audio]:
            say(f"{len(gone)} recordings are gone or have changed, such as {gone[0]}; they are not asked about")
        summaries = {name: own.own_summary for name, own in homework.items() if own.own_summary}
        priorities = {name: [priority.type for priority in own.priorities] for name, own in summaries.items()}
        return cls(playable, students, review_order([reading.result for reading in playable], priorities))

    def find(self, key: str) -> Reading:
        for reading in self.all:
            if reading.key == key:
                return reading
        raise CaplError(_CHANGED)

    def of(self, student: Name) -> list[Reading]:
        if student not in self.students:
            raise CaplError(_CHANGED)
        return self.students[student]
