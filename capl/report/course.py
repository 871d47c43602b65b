"""A course as the reports see it: weeks of homework, with the takes that count and a teacher's corrections in them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, reduce
from pathlib import Path
from typing import Literal, TypeVar

from capl.analysis.level.diagnosis import NEARLY_COMPLETE, Diagnoser
from capl.analysis.level.stored import StoredDiagnosers
from capl.analysis.level.tally import ENOUGH_PHONES, Tally
from capl.analysis.takes import Words, counted_words, in_natural_order, part_of
from capl.core.errors import CaplError
from capl.core.files import digest
from capl.core.progress import say
from capl.core.result import Assessment, Level, SpeakerSummary, WordResult
from capl.core.stored import SAME_AUDIO, Batch, StoredFailure, StoredSites, absolute, people_of
from capl.core.students import Person, Student
from capl.corrections.apply import Corrector, Reviewed, TeachersView
from capl.corrections.entries import reading_key
from capl.packs.hooks import Plugins
from capl.packs.pack import OTHER, Pack
from capl.report.wording import NEUTRAL_L1

Name = str | None  # recordings with no speaker pool under None
Recording = TypeVar("Recording", Assessment, StoredFailure)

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
        tally = reduce(Tally.add, results, Tally())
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
        return sum(result.duration for result in self.results if is_poor(result)) / seconds if seconds else 0

    def figure(self, measure: str) -> float | None:
        """`level`, or one of the summary's scores."""
        return self.teacher.level if measure == "level" and self.teacher.level else _figure(self.summary, measure)

    def own_figure(self, measure: str) -> float | None:
        return _figure(self.own_summary, measure)


def _figure(summary: SpeakerSummary | None, measure: str) -> float | None:
    if summary and measure == "level":
        return summary.intelligibility.score if summary.intelligibility else None
    return getattr(summary, measure) if summary else None


def is_poor(result: Assessment) -> bool:
    if result.conditions:
        return result.conditions.poor
    return any(note.startswith(_POOR_BEFORE_CONDITIONS) for note in result.notes)


@dataclass(eq=False)
class Week:
    name: str
    batch: Batch
    homework: dict[Name, Homework]
    students: dict[str, Student]  # the class list, with those who handed nothing in
    lenders: Sequence[Pack]  # every pack that is loaded, since any may have the pages' language
    scale: str | None = None  # a letter that weeks share if they can be compared; None where nothing was assessed

    @cached_property
    def handed_in(self) -> list[Assessment]:
        """Every result, as capl gave it."""
        return [own.reviewed.original for homework in self.homework.values() for own in homework.submissions]

    @cached_property
    def results(self) -> list[Assessment]:
        """Those that count."""
        return [result for homework in self.homework.values() for result in homework.results]

    @cached_property
    def failures(self) -> list[StoredFailure]:
        return [failure for homework in self.homework.values() for failure in homework.failures]

    @cached_property
    def assessed(self) -> dict[Name, Homework]:
        return {name: homework for name, homework in self.homework.items() if homework.results}

    @cached_property
    def packs(self) -> list[Pack]:
        """Those that students were assessed with, the commonest first."""
        used = [homework.diagnoser.pack for homework in (self.assessed or self.homework).values()]
        codes = [pack.l1 for pack in used]
        return sorted({pack.l1: pack for pack in used}.values(), key=lambda pack: -codes.count(pack.l1))

    @property
    def accent(self) -> str | None:
        return self.results[0].accent if self.results else None

    @property
    def is_free(self) -> bool:
        return any(result.transcribed for result in self.results)

    @property
    def task(self) -> tuple[str | None, bool]:
        return self.accent, self.is_free

    @cached_property
    def on_roster(self) -> set[Name]:
        return {name for name, student in self.students.items() if student.on_roster}

    def lists(self, name: Name) -> bool:
        """Whether the student was in the class that week, as far as is known."""
        return not self.on_roster or name in self.on_roster or name in self.homework

    def is_unlisted(self, name: Name) -> bool:
        """Whether homework matched nobody on the week's class list, if it had one."""
        return bool(self.on_roster) and name in self.homework and name not in self.on_roster

    @property
    def is_reviewed(self) -> bool:
        return any(homework.is_reviewed for homework in self.homework.values())

    @cached_property
    def same_audio(self) -> list[list[str]]:
        """The groups of students who handed in one recording. Of a batch of 0.3.0, only identical files are known."""
        numbers = {name: cells.get(SAME_AUDIO) for name, cells in self.batch.columns().items()}
        groups: dict[object, set[str]] = defaultdict(set)
        for own in self.handed_in:
            if own.speaker and own.audio_digest:
                groups[numbers.get(str(own.id)) or (own.audio_digest, own.offset, own.role)].add(own.speaker)
        return list(map(list, sorted({tuple(sorted(names)) for names in groups.values() if len(names) > 1})))


def read_weeks(folders: Sequence[Path], plugins: Plugins, levels: Path | None) -> list[Week]:
    """A student has one name in all weeks, their latest, and no other student has it."""
    names, batches = week_names(folders), list(map(Batch.open, folders))
    weeks = [read_week(*week, plugins, levels) for week in zip(names, batches, people_of(batches), strict=True)]
    for week in weeks:
        _require_one_scale(week)
    _letter_scales(weeks)
    return weeks


def week_names(folders: Sequence[Path]) -> list[str]:
    """Each folder's name. Where those are alike, as in week1/results and week2/results, the part that differs."""
    paths = [absolute(folder).parts for folder in folders]
    if repeated := [folder for folder, path in zip(folders, paths, strict=True) if paths.count(path) > 1]:
        raise CaplError(f"{repeated[0]} is given twice; give each week's folder once, in order")
    while len(paths) > 1 and len({path[-1:] for path in paths}) == 1:
        paths = [path[:-1] for path in paths]
    depth = 1
    while len({path[-depth:] for path in paths}) < len(paths):
        depth += 1
    return ["/".join(path[-depth:]) for path in paths]


def read_week(name: str, batch: Batch, people: Mapping[str, Person], plugins: Plugins, levels: Path | None) -> Week:
    """`people` gives the batch's speakers the names that they have here."""
    names: dict[Name, str] = {speaker: person.name for speaker, person in people.items()}
    students = {names.get(speaker, speaker): student for speaker, student in batch.students().items()}
    results, failures = _renamed(batch.results(), names), _renamed(batch.failures(), names)
    diagnosers = StoredDiagnosers(batch, plugins, levels)
    corrector, counted = Corrector(batch, diagnosers), counted_words(results)
    sites = cache(lambda: StoredSites(batch.folder))  # most results need none
    submissions: dict[Name, list[Submission]] = defaultdict(list)
    for position, result in enumerate(results):
        if counted.get(position) or corrector.corrections.answers(result):
            result = sites().restore(result)
        submissions[result.speaker].append(Submission(corrector(result), counted.get(position)))
    if corrector:
        _tell_of_lapsed(corrector, results, batch)
    views = {names.get(speaker, speaker): corrector.about(speaker) for speaker in corrector.notes}
    late = {recording for recording, cells in batch.columns().items() if cells.get("late") == "TRUE"}

    def homework_of(speaker: Name) -> Homework:
        own, failed = submissions[speaker], [failure for failure in failures if failure.speaker == speaker]
        diagnoser = diagnosers.of(own[0].reviewed.original) if own else diagnosers.without_results()
        student, teacher = students.get(speaker or ""), views.get(speaker, TeachersView())
        is_late = any(submission.counts and submission.reviewed.result.id in late for submission in own)
        return Homework(speaker, own, failed, diagnoser, teacher, student.l1 if student else None, is_late)

    with_a_note = views.keys() & students.keys()  # though they may have handed in nothing
    speakers = sorted({*submissions, *(own.speaker for own in failures), *with_a_note}, key=in_natural_order)
    return Week(name, batch, {own: homework_of(own) for own in speakers}, students, list(plugins.packs.values()))


def _renamed(recordings: Iterable[Recording], names: Mapping[Name, str]) -> list[Recording]:
    """In the order of their ids."""
    renamed = (replace(own, speaker=names.get(own.speaker, own.speaker)) for own in recordings)
    return sorted(renamed, key=lambda own: in_natural_order(own.id))


def _tell_of_lapsed(corrector: Corrector, results: Sequence[Assessment], batch: Batch) -> None:
    gone = set(corrector.corrections.readings) - set(map(reading_key, results))
    notes = len(corrector.corrections.notes) - sum(map(len, corrector.notes.values()))
    if gone or notes:
        say(
            f"{batch.folder}: the corrections of {len(gone)} recordings, and {notes} levels, grades or comments, are "
            "not used, since their audio, text or take has changed; they are kept in case it comes back"
        )


def _require_one_scale(week: Week) -> None:
    folder = week.batch.folder
    if not week.homework and not week.students:
        raise CaplError(f"{folder} holds no results; run capl batch into it again")
    if len({(result.recognizer, result.accent) for result in week.handed_in}) > 1:
        raise CaplError(f"{folder} mixes the results of different packs or models; run capl batch into it again")
    for name, homework in week.homework.items():
        if len({own.reviewed.original.l1 for own in homework.submissions}) > 1:
            raise CaplError(f"{name!r} has several first languages in {folder}; give each student one l1")


def _letter_scales(weeks: Sequence[Week]) -> None:
    """Weeks share a scale if they share a pack, and every pack that both have was used with the same models.

    Free speech and reading aloud are different tasks, and never share one.
    """
    scales: list[dict[str, str]] = []
    for week in weeks:
        if own := _models_by_pack(week):
            index = next((index for index, scale in enumerate(scales) if _agree(scale, own)), len(scales))
            scales[index : index + 1] = [own | (scales[index] if index < len(scales) else {})]
            week.scale = chr(ord("A") + index)


def _models_by_pack(week: Week) -> dict[str, str]:
    models = {}
    for homework in {own.results[0].l1: own for own in week.assessed.values()}.values():
        result, levels = homework.results[0], homework.diagnoser.model
        fitted = (result.recognizer, week.batch.models, levels and levels.describe())
        models[result.l1] = digest(result.schema, week.task, sorted(result.error_rates), *fitted)
    return models


def _agree(one: Mapping[str, str], other: Mapping[str, str]) -> bool:
    shared = one.keys() & other.keys()
    return bool(shared) and all(one[pack] == other[pack] for pack in shared)


def differ(weeks: Sequence[Week], what: Literal["scale", "accent", "is_free"]) -> bool:
    return len({getattr(week, what) for week in weeks if week.results}) > 1


def roster(weeks: Sequence[Week]) -> list[Name]:
    return sorted({name for week in weeks for name in (*week.homework, *week.students)}, key=in_natural_order)
