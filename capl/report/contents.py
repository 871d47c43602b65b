"""Reads a batch folder, and sorts what it holds by student."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

from capl.analysis.level.stored import StoredDiagnosers
from capl.analysis.takes import counted_words, in_natural_order
from capl.core.progress import say
from capl.core.result import Assessment
from capl.core.stored import SAME_AUDIO, Batch, StoredFailure
from capl.core.stored_sites import StoredSites
from capl.core.students import Person, Student
from capl.corrections.apply import Corrector, TeachersView
from capl.corrections.entries import reading_key
from capl.report.homework import Homework, Name, Submission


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
