"""`capl report`: an overview, a page for each student and a gradebook, from the batch folders of one or more weeks."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from statistics import mode
from typing import Any
from urllib.parse import quote

import numpy as np

from capl.analysis.stored_words import pronunciation_score
from capl.audio.decoding import load_audio
from capl.core.errors import CaplError
from capl.core.files import safe_name
from capl.core.frames import RATE
from capl.core.ledger import claim
from capl.core.names import listed, similar_names, untagged
from capl.core.options import DEFAULT_ACCENT
from capl.core.progress import say as tell
from capl.core.progress import track
from capl.core.result import Assessment, Rate, WordResult
from capl.core.stored import Batch
from capl.corpus.tables import csv_text
from capl.packs.pack import Pack
from capl.report.course import Homework, Name, Submission, Week, differ, roster
from capl.report.gradebook import gradebook_rows, import_rows
from capl.report.marks import SHOWN_PRIORITIES, is_serious, whole_level
from capl.report.pages import Take, Voice, learner_page, make_take, render
from capl.report.progress import Progress, pooled_rates, progress_of
from capl.report.wording import ENGLISH, Wording

_HARDEST = 12

INDEX, GRADEBOOK, TO_IMPORT = "index.html", "gradebook.csv", "gradebook-import.csv"

_PLOTTED = 3  # recordings on a student's latest page, the lowest scored
_MOST_AUDIO = 2 * 3600  # seconds; with more, only each student's first and latest weeks carry theirs
_DECODERS = 4
_SAME_LENGTH = 0.05  # seconds


def hardest_words(results: Sequence[Assessment]) -> list[tuple[str, int, int, str]]:
    """Each with its wrong readings, all its readings, and its commonest error. A doubtful mark is not counted."""
    readings: dict[str, list[WordResult]] = defaultdict(list)
    for word in (word for result in results for word in result.words if word.counts_toward_rates):
        readings[word.text.lower()].append(word)
    ranked = []
    for words in readings.values():
        wrong = [errors for word in words if (errors := [error for error in word.errors if error.sure])]
        if len(wrong) > 1:
            # A serious error counts twice. Two more readings count as right, so that one slip does not head the list.
            weight = sum(1 + any(map(is_serious, errors)) for errors in wrong) / (len(words) + 2)
            ranked.append((weight, words[0].text, len(wrong), len(words), mode(own.type for own in chain(*wrong))))
    return [entry[1:] for entry in sorted(ranked, key=lambda entry: -entry[0])[:_HARDEST]]


def class_priorities(week: Week) -> list[tuple[str, list[str | None]]]:
    """The errors that most students have among their first priorities, each with those students.

    In a mixed class, several packs' errors of one title are one error.
    """
    students: dict[str, list[str | None]] = {}
    types: dict[str, str] = {}
    for rank in range(SHOWN_PRIORITIES):  # of two errors that as many have, the one ranked higher leads
        for name, homework in week.homework.items():
            for priority in homework.summary.priorities[rank : rank + 1] if homework.summary else ():
                students.setdefault(types.setdefault(priority.title, priority.type), []).append(name)
    return sorted(students.items(), key=lambda item: -len(item[1]))[:SHOWN_PRIORITIES]


def class_rates(week: Week) -> Iterator[tuple[Pack, list[Homework], dict[str, Rate]]]:
    """Each pack, the students who were assessed with it, and the errors that they made, the commonest first."""
    for pack in week.packs:
        students = [homework for homework in week.assessed.values() if homework.diagnoser.pack.l1 == pack.l1]
        if rates := pooled_rates(students):
            yield pack, students, rates


def level_counts(week: Week) -> list[int]:
    """How many students lie nearest each of the five levels, of those who read enough."""
    scores = [own.figure("level") for own in week.homework.values() if not own.too_short]
    levels = Counter(whole_level(score) for score in scores if score)
    return [levels[level] for level in range(1, 6)]


@dataclass(frozen=True)
class Course:
    """Which pages a report has, and what stands on each."""

    title: str
    weeks: Sequence[Week]
    language: str
    voice: Voice | None = None
    out_of: float | None = None  # the full mark in the course system

    @cached_property
    def weeks_of(self) -> dict[Name, list[Week]]:
        return {name: [week for week in self.weeks if name in week.homework] for name in roster(self.weeks)}

    @cached_property
    def progress(self) -> dict[Name, Progress]:
        return {name: progress_of(self.weeks, [name]) for name in self.weeks_of} if len(self.weeks) > 1 else {}

    @cached_property
    def _seconds(self) -> float:
        return sum(result.duration for week in self.weeks for result in week.results)

    def overview_file(self, week: Week) -> str:
        return INDEX if week is self.weeks[-1] else f"weeks/{safe_name(week.name)}/{INDEX}"

    def student_file(self, name: Name, week: Week | None = None) -> str:
        """A student's latest page keeps its address from week to week."""
        folder = "speakers" if week is None or week is self.weeks_of[name][-1] else f"weeks/{safe_name(week.name)}"
        return f"{folder}/{safe_name(name or '')}.html"

    def wording(self, week: Week) -> Wording:
        packs = [pack for own in (week, *self.weeks) for pack in own.packs] + list(week.lenders)
        return Wording(packs[0], self.language, week.accent or DEFAULT_ACCENT, packs[1:])

    @property
    def gradebooks(self) -> dict[str, bool]:
        """Each file, and whether its headings are in the pages' language."""
        return {GRADEBOOK: False} | ({} if self.language == ENGLISH else {f"gradebook-{self.language}.csv": True})

    def overview_page(self, week: Week) -> str:
        def link(target: str) -> str:
            return quote(posixpath.relpath(f"/{target}", posixpath.dirname(f"/{self.overview_file(week)}")))

        whole = week is self.weeks[-1]
        students = list(self.weeks_of)
        return render(
            "class.html",
            self.wording(week),
            **self._shared(week),
            link=link,
            students=students,
            alike=similar_names(students),
            progress=progress_of(self.weeks, students) if whole and self.progress else None,
            levels=level_counts(week),
            priorities=class_priorities(week),
            rates=list(class_rates(week)),
            hardest=hardest_words(week.results),
        )

    def student_page(self, name: Name, week: Week, pool: ThreadPoolExecutor) -> str:
        """It links to no other file, since it is sent to the student by itself."""
        homework, own_weeks = week.homework[name], self.weeks_of[name]
        latest = week is own_weeks[-1]
        values = self._shared(week) | {"homework": homework, "progress": self.progress.get(name) if latest else None}
        if not homework.results:
            return render("student.html", self.wording(week), **values)
        with_audio = latest or week is own_weeks[0] or self._seconds <= _MOST_AUDIO
        by_score = sorted(homework.results, key=lambda result: pronunciation_score(result) or 0)
        lowest = by_score[:_PLOTTED] if latest else []

        def take(submission: Submission, result: Assessment) -> Take:
            samples = _assessed_samples(week.batch, result) if with_audio else None
            made = make_take(result, samples, any(result is low for low in lowest))
            return replace(made, shown=submission.words, reviewed=submission.reviewed)

        takes, voice = list(pool.map(take, homework.counted, homework.results)), self.voice if latest else None
        uncounted = [take(own, own.reviewed.result) for own in homework.uncounted]
        values |= {"audio_left_out": not with_audio, "uncounted": uncounted}
        return learner_page(takes, homework.diagnoser, self.wording(week), "student.html", voice, **values)

    def _shared(self, week: Week) -> dict[str, Any]:
        unlike = {"scales_differ": differ(self.weeks, "scale"), "accents_differ": differ(self.weeks, "accent")}
        return {"course": self, "week": week, "tasks_differ": differ(self.weeks, "is_free"), **unlike}


def _assessed_samples(batch: Batch, result: Assessment) -> np.ndarray | None:
    path = batch.audio_of(result)
    try:
        samples = load_audio(path, result.offset, result.offset + result.duration) if path else None
    except CaplError:
        samples = None
    if samples is None or abs(len(samples) / RATE - result.duration) > _SAME_LENGTH:
        tell(f"{result.id} is shown without its audio: {result.audio} is gone, or has changed since it was assessed")
        return None
    return samples


def write_report(course: Course, output: Path) -> Path:
    """Afterwards the folder holds this report and the user's own files, and nothing of an earlier report."""
    say = course.wording(course.weeks[-1])  # an unknown language is refused before anything is written
    overviews = {course.overview_file(week): week for week in course.weeks}
    students = {course.student_file(name, week): (name, week) for week in course.weeks for name in week.homework}
    imports = course.out_of is not None or any(week.on_roster for week in course.weeks)
    files = [*overviews, *students, *course.gradebooks, *[TO_IMPORT] * imports]
    with claim(output, "report") as ledger, ThreadPoolExecutor(_DECODERS) as pool:

        def write(file: str, text: str) -> None:
            ledger.write(file, text.encode(errors="replace"))  # a file's name, and so a student's, need not be Unicode

        ledger.require_free(files)
        _tell_of_students(course)
        for file, translated in course.gradebooks.items():  # first, since it fails at once if it is open in Excel
            write(file, csv_text(gradebook_rows(course.weeks, say, translated)))
        if imports:
            write(TO_IMPORT, csv_text(import_rows(course.weeks, out_of := course.out_of or 100)))
            tell(f"{output / TO_IMPORT} is for the course system to import, with marks out of {out_of:g}")
        for file, (name, week) in track(students.items(), "Writing pages"):
            write(file, course.student_page(name, week, pool))
        for file, week in overviews.items():
            write(file, course.overview_page(week))
        ledger.keep_only(files)
    return output / INDEX


def _tell_of_students(course: Course) -> None:
    for names in similar_names(course.weeks_of):
        tell(f"{' and '.join(map(repr, names))} are reported as different students; rename one if they are the same")
    for name, count in Counter(untagged(name or "") for name in course.weeks_of).items():
        if count > 1:
            tell(f"{count} students are named {name!r}, and are kept apart")
    for week in course.weeks:
        for group in week.same_audio:
            tell(f"{week.name}: {listed(group)} handed in the same audio")
