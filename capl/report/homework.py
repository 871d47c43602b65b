"""What each student handed in for one week: the takes that count, with the teacher's corrections in them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

from capl.analysis.level.diagnosis import NEARLY_COMPLETE, Diagnoser
from capl.analysis.level.stored import StoredDiagnosers
from capl.analysis.level.tally import ENOUGH_PHONES, Tally
from capl.analysis.takes import Words, counted_words, in_natural_order, part_of
from capl.core.progress import say
from capl.core.result import Assessment, WordResult
from capl.core.stored import SAME_AUDIO, Batch, StoredFailure
from capl.core.stored_sites import StoredSites
from capl.core.students import Person, Student
from capl.core.summary import Level, SpeakerSummary
from capl.corrections.apply import Corrector, Reviewed, TeachersView
from capl.corrections.entries import reading_key
from capl.packs.pack import OTHER
from capl.report.wording import NEUTRAL_L1

Name = str | None  # recordings with no speaker pool under None

_POOR_BEFORE_CONDITIONS = "Noise or echo hides"  # results of release 0.2.0 say so only in a note


@dataclass(frozen=True)
class Submission:
    """One recording."""

    reviewed: Reviewed
    words: Words | None = None  # those that count, where another take has the rest

    @property
    def counts(self) -> bool:
        return self.words is None or bool(self.words)

    def has(self, word: int) -> bool:
        return self.words is None or word in self.words

    def part(self, result: Assessment) -> Assessment:
        return result if self.words is None else part_of(result, self.words)


@dataclass(frozen=True)
class Homework:
    speaker: Name
    submissions: Sequence[Submission]
    failures: Sequence[StoredFailure]
    diagnoser: Diagnoser
    teacher: TeachersView
    language: str | None = None  # their first language, as the class list or the corpus writes it
    late: bool = False

    @cached_property
    def counted(self) -> list[Submission]:
        return [submission for submission in self.submissions if submission.counts]

    @property
    def uncounted(self) -> list[Submission]:
        return [submission for submission in self.submissions if not submission.counts]

    @cached_property
    def results(self) -> list[Assessment]:
        """What counts, as corrected."""
        return [own.part(own.reviewed.result) for own in self.counted]

    @cached_property
    def summary(self) -> SpeakerSummary | None:
        """None where every recording failed."""
        return self._summary(self.results, self.teacher.level)

    @cached_property
    def own_summary(self) -> SpeakerSummary | None:
        """capl's, without the corrections."""
        if not self.is_reviewed:
            return self.summary
        return self._summary([own.part(own.reviewed.original) for own in self.counted])

    def _summary(self, results: Sequence[Assessment], level: float | None = None) -> SpeakerSummary | None:
        tally = Tally()
        for result in results:
            tally.add(result)
        return self.diagnoser.summary(self.speaker, tally, level) if results else None

    @property
    def is_reviewed(self) -> bool:
        return self.teacher != TeachersView() or self.checked_words > 0

    @property
    def checked_words(self) -> int:
        return sum(own.has(index) for own in self.counted for index in own.reviewed.answers)

    @cached_property
    def changed_words(self) -> list[tuple[WordResult, WordResult]]:
        """Each as capl marked it, and as it was corrected."""
        return [
            (own.reviewed.original.words[index], own.reviewed.result.words[index])
            for own in self.counted
            for index in sorted(filter(own.has, own.reviewed.changed))
        ]

    @property
    def neutral_language(self) -> str:
        """The student's language, or else the pack's code, if they were assessed with the neutral pack."""
        return self.language or NEUTRAL_L1 if self.diagnoser.pack.l1 == NEUTRAL_L1 else ""

    @property
    def level(self) -> Level | None:
        """capl's estimate from the corrected marks. The teacher may have set another."""
        return self.summary.intelligibility if self.summary else None

    @property
    def too_short(self) -> bool:
        """A level with a wide range is not meant: the range itself shows that."""
        if not self.summary or self.teacher.level:
            return False
        phones, completeness = self.summary.error_rates[OTHER].sites, self.summary.completeness
        return phones < ENOUGH_PHONES or (completeness is not None and completeness < NEARLY_COMPLETE)

    @cached_property
    def poor(self) -> float:
        """The share of the speech that was recorded with enough noise or echo to hide errors."""
        seconds = sum(result.duration for result in self.results)
        return sum(result.duration for result in self.results if _is_poor(result)) / seconds if seconds else 0

    def figure(self, measure: str) -> float | None:
        """`level`, or one of the summary's scores."""
        return self.teacher.level if measure == "level" and self.teacher.level else _figure(self.summary, measure)

    def own_figure(self, measure: str) -> float | None:
        return _figure(self.own_summary, measure)


def _figure(summary: SpeakerSummary | None, measure: str) -> float | None:
    if summary and measure == "level":
        return summary.intelligibility.score if summary.intelligibility else None
    return getattr(summary, measure) if summary else None


def _is_poor(result: Assessment) -> bool:
    if result.conditions:
        return result.conditions.poor
    return any(note.startswith(_POOR_BEFORE_CONDITIONS) for note in result.notes)


@dataclass(frozen=True)
class Contents:
    """What a batch folder holds, in the order of the recordings' ids."""

    batch: Batch
    results: list[Assessment]
    failures: list[StoredFailure]
    students: dict[str, Student]
    names: Mapping[Name, str]  # each of the batch's own names for a student, with the one that they have here

    @classmethod
    def read(cls, batch: Batch, people: Mapping[str, Person] | None = None) -> Self:
        names: dict[Name, str] = {speaker: person.name for speaker, person in (people or {}).items()}
        results = [replace(own, speaker=names.get(own.speaker, own.speaker)) for own in batch.results()]
        failures = [replace(own, speaker=names.get(own.speaker, own.speaker)) for own in batch.failures()]
        results.sort(key=lambda own: in_natural_order(own.id))
        failures.sort(key=lambda own: in_natural_order(own.id))
        students = {names.get(speaker, speaker): student for speaker, student in batch.students().items()}
        return cls(batch, results, failures, students, names)

    @property
    def speakers(self) -> list[Name]:
        named = [own.speaker for own in self.results] + [own.speaker for own in self.failures]
        return list(dict.fromkeys([*self.students, *named]))

    def same_audio(self) -> list[list[str]]:
        """The groups of students who handed in one recording. Of a batch of 0.3.0, only identical files are known."""
        numbers = {name: cells.get(SAME_AUDIO) for name, cells in self.batch.columns().items()}
        groups: dict[object, set[str]] = defaultdict(set)
        for own in self.results:
            if own.speaker and own.audio_digest:
                groups[numbers.get(str(own.id)) or (own.audio_digest, own.offset, own.role)].add(own.speaker)
        return list(map(list, sorted({tuple(sorted(names)) for names in groups.values() if len(names) > 1})))


def read_homework(contents: Contents, diagnosers: StoredDiagnosers) -> dict[Name, Homework]:
    batch, results = contents.batch, contents.results
    corrector, counted = Corrector(batch, diagnosers), counted_words(results)
    sites = cache(lambda: StoredSites(batch.folder))  # most results need none
    submissions: dict[Name, list[Submission]] = defaultdict(list)
    for position, result in enumerate(results):
        if counted.get(position) or corrector.corrections.answers(result):
            result = sites().restore(result)
        submissions[result.speaker].append(Submission(corrector(result), counted.get(position)))
    failed: dict[Name, list[StoredFailure]] = defaultdict(list)
    for failure in contents.failures:
        failed[failure.speaker].append(failure)
    _tell_of_lapsed(corrector, results, batch)
    views = {contents.names.get(name, name): corrector.about(name) for name in corrector.notes}
    late = {name for name, cells in batch.columns().items() if cells.get("late") == "TRUE"}

    def homework(name: Name) -> Homework:
        own = submissions[name]
        diagnoser = diagnosers.of(own[0].reviewed.original) if own else diagnosers.without_results()
        student, teacher = contents.students.get(name or ""), views.get(name, TeachersView())
        is_late = any(submission.counts and submission.reviewed.result.id in late for submission in own)
        return Homework(name, own, failed[name], diagnoser, teacher, student.l1 if student else None, is_late)

    with_a_note = views.keys() & contents.students.keys()  # though they may have handed in nothing
    return {name: homework(name) for name in sorted({*submissions, *failed, *with_a_note}, key=in_natural_order)}


def _tell_of_lapsed(corrector: Corrector, results: Sequence[Assessment], batch: Batch) -> None:
    if not corrector:
        return
    gone = set(corrector.corrections.readings) - set(map(reading_key, results))
    notes = len(corrector.corrections.notes) - sum(map(len, corrector.notes.values()))
    if gone or notes:
        say(
            f"{batch.folder}: the corrections of {len(gone)} recordings, and {notes} levels, grades or comments, are "
            "not used, since their audio, text or take has changed; they are kept in case it comes back"
        )
