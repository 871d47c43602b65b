"""A course as the reports see it: weeks of homework."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from capl.analysis.level.stored import StoredDiagnosers
from capl.analysis.takes import in_natural_order
from capl.core.errors import CaplError
from capl.core.files import digest
from capl.core.result import Assessment
from capl.core.stored import Batch, StoredFailure, absolute, people_of
from capl.core.students import Student
from capl.packs.hooks import Plugins
from capl.packs.pack import Pack
from capl.report.homework import Contents, Homework, Name, read_homework


@dataclass(frozen=True, eq=False)
class Week:
    name: str
    batch: Batch
    homework: dict[Name, Homework]
    students: dict[str, Student]  # the class list, with those who handed nothing in
    lenders: Sequence[Pack]  # every pack that is loaded, since any may have the pages' language
    same_audio: Sequence[Sequence[str]] = ()  # the groups of students who handed in one recording
    scale: str | None = None  # a letter that weeks share if they can be compared; None where nothing was assessed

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


def read_weeks(folders: Sequence[Path], plugins: Plugins, levels: Path | None) -> list[Week]:
    """A student has one name in all weeks, their latest, and no other student has it."""
    names, batches = week_names(folders), list(map(Batch.open, folders))
    contents = map(Contents.read, batches, people_of(batches))
    return _with_scales([_read_week(name, own, plugins, levels) for name, own in zip(names, contents, strict=True)])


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


def _read_week(name: str, contents: Contents, plugins: Plugins, levels: Path | None) -> Week:
    batch, results = contents.batch, contents.results
    if not contents.speakers:
        raise CaplError(f"{batch.folder} holds no results; run capl batch into it again")
    packs: dict[Name, set[str]] = defaultdict(set)
    for result in results:
        packs[result.speaker].add(result.l1)
    if len({(result.recognizer, result.accent) for result in results}) > 1:
        raise CaplError(f"{batch.folder} mixes the results of different packs or models; run capl batch into it again")
    if mixed := [speaker for speaker, own in packs.items() if len(own) > 1]:
        raise CaplError(f"{mixed[0]!r} has several first languages in {batch.folder}; give each student one l1")
    homework = read_homework(contents, StoredDiagnosers(batch, plugins, levels))
    return Week(name, batch, homework, contents.students, list(plugins.packs.values()), contents.same_audio())


def _with_scales(weeks: Sequence[Week]) -> list[Week]:
    """Weeks share a scale if they share a pack, and every pack that both have was used with the same models.

    Free speech and reading aloud are different tasks, and never share one.
    """
    scales: list[dict[str, str]] = []
    lettered = []
    for week in weeks:
        if own := _models_by_pack(week):
            index = next((index for index, scale in enumerate(scales) if _agree(scale, own)), len(scales))
            scales[index : index + 1] = [own | (scales[index] if index < len(scales) else {})]
            week = replace(week, scale=chr(ord("A") + index))
        lettered.append(week)
    return lettered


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
