"""A batch folder as the review page needs it: the readings that count, their audio, and the order of the questions."""

import math
import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import zip_longest
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np

from capl.analysis.takes import in_natural_order
from capl.audio.decoding import encode, load_audio
from capl.core.errors import CaplError
from capl.core.files import digest
from capl.core.frames import RATE
from capl.core.progress import say
from capl.core.result import Assessment, SiteResult
from capl.core.stored import Batch, StoredSites
from capl.corrections.entries import reading_key
from capl.packs.hooks import Plugins
from capl.packs.pack import STRESS, Pack
from capl.report.course import Name, read_week

Priorities = Mapping[Name, Sequence[str]]  # each student's error types, in order

_DECIDING = 4  # a student's first three priorities, and the one that would take a place from them
_PRIORITY_WEIGHT = 3
_LEAST_DOUBT = 0.02  # so that the surest marks and the surest right sounds still have their turn
_MARKS_IN_A_ROW = 2  # and then an unmarked sound, which is the only way to learn what capl misses

_DECODED = 48  # recordings kept in memory, since the questions move among a whole class
_CHANGED = "the batch has changed since this page was opened; reload the page"


class Question(NamedTuple):
    result: int  # an index into the results
    word: int
    site: SiteResult
    offer: Literal["mark", "random"]


def review_order(results: Sequence[Assessment], priorities: Priorities) -> list[Question]:
    """Every mark, most useful first, with an unmarked sound after every second one. Results must have their sites."""
    places = list(_places(results))
    marks = _marks_in_order([place for place in places if place.offer == "mark"], results, priorities)
    unmarked = _drawn([place for place in places if place.offer == "random"], random.Random(0))
    runs = [marks[start : start + _MARKS_IN_A_ROW] for start in range(0, len(marks), _MARKS_IN_A_ROW)]
    # A class with hardly a mark is still checked, by one sound for each recording.
    asked = unmarked[: max(len(runs), len(results))]
    return [question for run, sound in zip_longest(runs, asked) for question in (*(run or ()), sound) if question]


def _places(results: Sequence[Assessment]) -> Iterator[Question]:
    """Each mark, and each phone or gap without one, by its likeliest change."""
    for number, result in enumerate(results):
        for index, word in enumerate(result.words):
            if not word.counts_toward_rates:
                continue
            yield from (Question(number, index, error, "mark") for error in word.errors)
            taken = {error.phone for error in word.errors}
            for site in sorted(word.sites, key=lambda site: -site.probability):
                if site.type != STRESS and site.phone not in taken:
                    taken.add(site.phone)
                    yield Question(number, index, site, "random")


def _marks_in_order(marks: Sequence[Question], results: Sequence[Assessment], priorities: Priorities) -> list[Question]:
    def worth(mark: Question) -> float:
        chance, types = mark.site.probability, priorities[results[mark.result].speaker]
        return (chance * (1 - chance) + _LEAST_DOUBT) * (_PRIORITY_WEIGHT if mark.site.type in types[:_DECIDING] else 1)

    # Each further mark of one student's error, or of one change, tells less. So a short review is spread over both.
    of_student: Counter[tuple[str | None, str]] = Counter()
    of_change: Counter[tuple[str | None, str | None]] = Counter()
    ranked = []
    for mark in sorted(marks, key=worth, reverse=True):
        student, change = (results[mark.result].speaker, mark.site.type), (mark.site.expected, mark.site.heard)
        of_student[student] += 1
        of_change[change] += 1
        ranked.append((worth(mark) / math.sqrt(of_student[student] * math.sqrt(of_change[change])), mark))
    return [mark for _, mark in sorted(ranked, key=lambda entry: -entry[0])]


def _drawn(sounds: Sequence[Question], chance: random.Random) -> list[Question]:
    """A random order without replacement, in which a sound's weight is its probability of being wrong.

    The choice rests on nothing but capl's own probability, so a fit that knows that probability is not biased by it.
    """
    return sorted(sounds, key=lambda sound: chance.expovariate(sound.site.probability + _LEAST_DOUBT / 4))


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
        week, sites = read_week(folder.name, Batch.open(folder), {}, plugins, None), StoredSites(folder)
        if not all(result.audio_digest for result in week.handed_in):
            raise CaplError(f"{folder} was written by an early release; run capl batch into it again to review it")
        names = sorted({*week.homework, *week.on_roster}, key=in_natural_order)
        students: dict[Name, list[Reading]] = {name: [] for name in names}
        for name, homework in week.homework.items():
            for own in homework.counted:
                result = sites.restore(own.reviewed.original)
                students[name].append(Reading(own.part(result), week.batch.audio_of(result), homework.diagnoser.pack))
        readings = [reading for own in students.values() for reading in own]
        if not (playable := [reading for reading in readings if reading.audio]):
            raise CaplError(f"{folder} has no assessed recording that can still be played; run capl batch again")
        if gone := [reading.result.id for reading in readings if not reading.audio]:
            say(f"{len(gone)} recordings are gone or have changed, such as {gone[0]}; they are not asked about")
        summaries = {name: own.own_summary for name, own in week.homework.items() if own.own_summary}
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
