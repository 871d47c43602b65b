"""A study is one or more batches, read a speaker at a time so that any number of speakers fits in memory."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from capl.analysis.level.diagnosis import Diagnoser
from capl.analysis.level.model import LevelModel
from capl.analysis.takes import counted_results, in_natural_order
from capl.core.errors import CaplError
from capl.core.files import digest
from capl.core.names import listed, name_key, usual_spellings
from capl.core.progress import say
from capl.core.result import Assessment
from capl.core.stored import RESULTS_FILE, Batch, StoredSites, parse_result, people_of, raw_lines
from capl.core.students import KEY_COLUMN, Person
from capl.corpus.tables import column_name, read_table
from capl.corrections.apply import Corrector
from capl.packs.hooks import Plugins
from capl.packs.pack import neutral_pack
from capl.report.course import week_names

Columns = dict[str, str]  # the user's own cells, by their headers


class Condition(NamedTuple):
    """A batch and a group. They sort as the batches were given, and then by the group's name."""

    order: tuple[int, tuple[str, str]]
    batch: str
    group: str

    def name_among(self, others: Iterable["Condition"]) -> str:
        if self.group and len({other.batch for other in others}) > 1:
            return f"{self.group}, {self.batch}"
        return self.group or self.batch


class StudyBatch:
    """Holds only where each result starts in its file."""

    def __init__(self, position: int, name: str, folder: Path, plugins: Plugins) -> None:
        self.position, self.name, self.batch = position, name, Batch.open(folder)
        self.without_audio = 0
        self.corrector = Corrector.of(self.batch, plugins)
        self.diagnoser = cache(self._diagnoser)
        self.failures = {failure.id: failure for failure in self.batch.failures()}
        self.speaker_of = {name: failure.speaker for name, failure in self.failures.items()}  # by a recording's id
        self.offsets: dict[str, int] = {}
        self.examples: dict[tuple[object, ...], Assessment] = {}  # a result of each way in which some were made
        for offset, result in zip(self._line_offsets(), self.batch.results(), strict=True):
            recording = result.id or f"result {len(self.offsets) + 1}"
            self.offsets[recording], self.speaker_of[recording] = offset, result.speaker
            self.examples.setdefault((result.l1, result.accent, result.recognizer, result.transcribed), result)
        self.columns, self.students = self.batch.columns(), self.batch.students()

    def _line_offsets(self) -> Iterator[int]:
        offset = 0
        for line in raw_lines(self.batch.folder / RESULTS_FILE):
            if line.strip():
                yield offset
            offset += len(line)

    def _diagnoser(self, l1: str) -> Diagnoser:
        """Good for the level alone, which needs only the stored model, so the pack's plugin need not be at hand."""
        path = self.batch.level_model(l1)
        return Diagnoser(neutral_pack(), LevelModel.load(path) if path else None)

    @cached_property
    def sites(self) -> StoredSites:
        return StoredSites(self.batch.folder)

    def result(self, recording: str) -> Assessment:
        with (self.batch.folder / RESULTS_FILE).open("rb") as lines:
            lines.seek(self.offsets[recording])
            return parse_result(lines.readline())

    def with_sites(self, result: Assessment) -> Assessment:
        return result if any(word.sites for word in result.words) else self.sites.restore(result)

    def corrected(self, recording: str) -> Assessment:
        result = self.result(recording)
        is_answered = self.corrector and self.corrector.corrections.answers(result)
        return self.corrector(self.with_sites(result)).result if is_answered else result

    def audio(self, result: Assessment) -> Path | None:
        path = self.batch.audio_of(result)
        self.without_audio += not path
        return path

    def own_cells(self, recording: str) -> Columns:
        """Those of the roster and of the corpus."""
        cells: Columns = {}
        if student := self.students.get(self.speaker_of[recording] or ""):
            cells = {column: cell for column, cell in student.columns.items() if column not in ("speaker", KEY_COLUMN)}
            cells |= {"l1": student.l1} if student.l1 and student.on_roster else {}
        return cells | {column: cell for column, cell in self.columns.get(recording, {}).items() if cell}

    def instruments(self) -> Iterator[tuple[str, object]]:
        """Whatever must be the same wherever results are compared."""
        yield "fitted models", self.batch.models
        for result in self.examples.values():
            levels = self.diagnoser(result.l1).model
            yield "recognizers", result.recognizer
            yield "fitted models' files", result.models.get("folder")
            yield "reference accents", result.accent
            yield "tasks, reading aloud and free speech", result.transcribed
            yield f"errors in the pack {result.l1}", tuple(result.error_rates)
            yield f"level models for the pack {result.l1}", levels and digest(levels.describe())


@dataclass(eq=False)
class Sample:
    """One speaker's recordings in one batch and one group."""

    batch: StudyBatch
    person: Person | None
    group: str
    recordings: list[str] = field(default_factory=list)  # their ids, with those that failed

    @property
    def speaker(self) -> str | None:
        return self.person.name if self.person else None

    @property
    def condition(self) -> Condition:
        return Condition((self.batch.position, in_natural_order(self.group)), self.batch.name, self.group)

    @cached_property
    def results(self) -> dict[str, Assessment]:
        """By id, with a teacher's corrections."""
        return {name: self.batch.corrected(name) for name in self.recordings if name in self.batch.offsets}

    @cached_property
    def counted(self) -> list[Assessment]:
        """Of several takes of one text, each word counts once."""
        return list(counted_results(self.results.values, self.batch.with_sites))


class Study:
    """`table` has further columns for each `speaker`, and `by` names the column that holds the groups."""

    def __init__(
        self,
        folders: Sequence[Path],
        plugins: Iterable[Path] = (),
        by: str | None = None,
        table: Path | None = None,
        encoding: str = "utf-8",
    ) -> None:
        self.plugins, self.by = Plugins(plugins), by
        names = week_names(folders)
        self.batches = [StudyBatch(at, name, folders[at], self.plugins) for at, name in enumerate(names)]
        self._people = people_of([own.batch for own in self.batches])
        self._listed = self._read_table(table, encoding) if table else {}
        self.headers = list(dict.fromkeys(column for cells in self._all_cells() for column in cells))
        if by and column_name(by) not in map(column_name, self.headers):
            known = f"the columns are {listed(self.headers)}" if self.headers else "the batches have no extra columns"
            raise CaplError(f"no column is named {by!r}: {known}. --speakers TABLE adds columns for each speaker")

    def person(self, batch: StudyBatch, recording: str) -> Person | None:
        """They have one name and one key in all the batches."""
        return self._people[batch.position].get(batch.speaker_of[recording] or "")

    def cells(self, batch: StudyBatch, recording: str) -> Columns:
        return batch.own_cells(recording) | self._listed.get(self.person(batch, recording), {})

    def shared_cells(self, sample: Sample) -> Columns:
        """Those that all its recordings have alike."""
        first, *others = (self.cells(sample.batch, recording) for recording in sample.recordings)
        shared = {column: cell for column, cell in first.items() if all(own.get(column) == cell for own in others)}
        return shared | dict.fromkeys(filter(self._is_group_column, self.headers), sample.group)

    def speakers(self) -> Iterator[list[Sample]]:
        """Each speaker's samples, in the order of the batches."""
        recordings: dict[Person | None, list[tuple[StudyBatch, str]]] = defaultdict(list)
        for batch in self.batches:
            for name in sorted(batch.speaker_of, key=in_natural_order):
                recordings[self.person(batch, name)].append((batch, name))
        spellings = usual_spellings(self._group(*own) for listing in recordings.values() for own in listing)
        for speaker in sorted(recordings, key=lambda person: in_natural_order(person.name if person else "")):
            groups = [spellings.get(self._group(*own), "") for own in recordings[speaker]]
            named = set(filter(None, groups))
            only = named.pop() if speaker and len(named) == 1 else ""  # one batch may be alone in naming their group
            samples: dict[tuple[str, str], Sample] = {}
            for (batch, name), group in zip(recordings[speaker], groups, strict=True):
                sample = Sample(batch, speaker, group or only)
                samples.setdefault((batch.name, sample.group), sample).recordings.append(name)
            yield list(samples.values())

    def mismatch(self) -> str | None:
        """Why the batches' figures are not on one scale, if they are not."""
        seen: dict[str, tuple[object, StudyBatch]] = {}
        for batch in self.batches:
            for kind, own in batch.instruments():
                value, other = seen.setdefault(kind, (own, batch))
                if value != own:
                    where = " and ".join(dict.fromkeys((other.name, batch.name)))
                    return f"the results in {where} come from different models or settings: they differ in their {kind}"
        return None

    def _all_cells(self) -> Iterator[Columns]:
        for batch in self.batches:
            yield from batch.columns.values()  # with the columns that are empty throughout
            yield from (self.cells(batch, recording) for recording in batch.speaker_of)

    def _is_group_column(self, header: str) -> bool:
        return self.by is not None and column_name(header) == column_name(self.by)

    def _group(self, batch: StudyBatch, recording: str) -> str:
        cells = self.cells(batch, recording) if self.by else {}
        return next((cells[column] for column in reversed(cells) if self._is_group_column(column)), "")

    def _read_table(self, table: Path, encoding: str) -> dict[Person | None, Columns]:
        """A speaker is named as in any of the batches, or by their key."""
        rows: dict[str, Columns] = {}
        for row in read_table(table, ("speaker",), encoding, distinct=True):
            if (key := name_key(row.required("speaker"))) in rows:
                raise row.error(f"{row['speaker']!r} is listed twice")
            rows[key] = {column: cell for column, cell in row.cells_besides(("speaker",)).items() if cell}
        everyone = [entry for people in self._people for entry in people.items()]
        names = ((person, name_key(own)) for name, person in everyone for own in (name, person.name, person.key))
        found: dict[Person | None, Columns] = {person: rows[name] for person, name in names if name in rows}
        if absent := sorted({person.name for _, person in everyone if person not in found}):
            say(f"{table} has no row for {listed(absent)}")
        return found


def whose(person: Person | None, batch: str) -> dict[str, object]:
    """The cells by which tables are joined, and by which `capl forget` finds a speaker's rows."""
    return {"batch": batch} | ({"speaker": person.name, KEY_COLUMN: person.key} if person else {})
