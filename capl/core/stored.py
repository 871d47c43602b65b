"""Reads what a batch has stored, by this release or an earlier one. docs/batch.md describes the folder."""

import dataclasses
import json
import ntpath
import os
import posixpath
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

from capl.core.errors import CaplError, Code
from capl.core.files import digest_if_readable, path_text, replacing, safe_name, text_path, write_atomically
from capl.core.result import SCHEMA, Assessment, SiteResult
from capl.core.students import Person, Student, identify, with_ids

T = TypeVar("T")

STATE_FILE = "batch.json"
RESULTS_FILE = "results.jsonl"
SITES_FILE = "sites.jsonl"  # every site, flagged or not; apart from the results, since few readers need them
REPLACED_FILE = "replaced.jsonl"
FAILURES_FILE = "failures.jsonl"
COLUMNS_FILE = "columns.jsonl"
STUDENTS_FILE = "students.jsonl"
LEVEL_MODEL_FILE = "level-model.json"
SPEAKERS_FILE, SPEAKERS_TABLE = "speakers.jsonl", "speakers.csv"
# Written whole by each run, through the ledger.
SUMMARIES = (SPEAKERS_FILE, SPEAKERS_TABLE, LEVEL_MODEL_FILE, COLUMNS_FILE, STUDENTS_FILE)
# Appended to during a run. They are capl's if the folder is a batch folder.
JOURNALS = (RESULTS_FILE, REPLACED_FILE, FAILURES_FILE, SITES_FILE)
SAME_AUDIO = "same_audio"  # a column, in which recordings that several speakers handed in share a number

_FORMAT, _VERSION = "capl-batch", 3
_SITE_FIELDS = [own.name for own in dataclasses.fields(SiteResult)]

Key = tuple[str | None, str | None]  # a result's id and fingerprint


@dataclass(frozen=True, kw_only=True)
class StoredFailure:
    """A line of failures.jsonl. Schema 1 has no code and no details."""

    schema: int = SCHEMA
    id: str
    speaker: str | None
    audio: str
    text: str
    reason: str
    code: Code | None = None
    details: dict[str, str | float] = field(default_factory=dict)

    def to_json(self) -> str:
        return json.dumps(asdict(self), ensure_ascii=False)


@dataclass(frozen=True)
class Batch:
    """A batch folder. Release 0.1.0 stored no state, so its folders have the defaults."""

    folder: Path
    finished: bool = True
    l1: str | None = None  # of the speakers who have none of their own
    models: str | None = None  # a hash of the fitted models alone: results compare only where it is the same
    assessed: date | None = None  # when a recording was last assessed into it
    written_at: str | None = None  # where the folder lay when its audio paths were written
    sources: dict[str, str] = field(default_factory=dict)  # the paths of the `corpus` and of any `roster`
    capl: str | None = None  # the version that ran last
    hashes: dict[str, str] = field(default_factory=dict)  # of each model
    options: dict[str, object] = field(default_factory=dict)  # those that shaped the results

    @classmethod
    def open(cls, folder: str | Path) -> Self:
        """Refuses an unfinished batch, whose results are only part of the corpus."""
        batch = cls.read_state(Path(folder))
        if not batch.finished:
            raise CaplError(f"the batch in {folder} is unfinished; run the same capl batch command again to finish it")
        _results_file(batch.folder)
        return batch

    @classmethod
    def read_state(cls, folder: Path) -> Self:
        path = folder / STATE_FILE
        if not path.exists():
            return cls(folder)
        try:
            state = json.loads(path.read_bytes())
            if state["format"] != _FORMAT:
                raise ValueError(state["format"])
            if state["version"] > _VERSION:
                raise CaplError(f"{path} has version {state['version']}, but this capl reads {_VERSION}; upgrade capl")
            del state["format"], state["version"]
            return cls(folder, **state | {"assessed": date.fromisoformat(state["assessed"])})
        except (ValueError, KeyError, TypeError) as error:
            raise CaplError(f"{path} was not written by capl batch; choose another folder") from error

    def write_state(self) -> None:
        state = {"format": _FORMAT, "version": _VERSION, **asdict(self)}
        del state["folder"]
        write_atomically(self.folder / STATE_FILE, json.dumps(state, indent=1, default=str) + "\n")

    def results(self) -> Iterator[Assessment]:
        return read_results(self.folder)

    def failures(self) -> list[StoredFailure]:
        return list(_read_lines(self.folder / FAILURES_FILE, lambda line: StoredFailure(**_fields(line))))

    def columns(self) -> dict[str, dict[str, str]]:
        """The corpus table's own extra cells, by a recording's id and then by the column's name."""
        return {row["id"]: row["columns"] for row in _read_lines(self.folder / COLUMNS_FILE, _fields)}

    def students(self) -> dict[str, Student]:
        """The roster in its own order, whether they handed anything in or not, then the others with an `l1`."""
        return {student.speaker: student for student in with_ids(self.listed()) if not student.left}

    def listed(self) -> list[Student]:
        """Every line of students.jsonl. Those of release 0.3.0 have no ids yet."""
        return list(_read_lines(self.folder / STUDENTS_FILE, _student))

    def everyone(self) -> list[Student]:
        """Those who are listed, also if they have left, and then the other speakers."""
        listed = self.listed()
        present = {own.speaker for own in listed if not own.left}
        speakers = (line.speaker for name in (RESULTS_FILE, FAILURES_FILE) for line in read_owners(self.folder / name))
        return with_ids([*listed, *(Student(name) for name in dict.fromkeys(speakers) if name and name not in present)])

    def level_model(self, l1: str) -> Path | None:
        """The level model that the results of this pack were given."""
        path = self.folder / level_model_name(l1, self.l1 or l1)
        return path if path.is_file() else None

    def audio_of(self, result: Assessment) -> Path | None:
        """Where the file that was assessed is now, or None if it is gone or its content has changed.

        A result of release 0.1.0 has no digest, so only a file's date can show that it was replaced.
        """
        if not result.audio:
            return None
        if not result.audio_digest:
            return Path(result.audio) if self._predates_results(Path(result.audio)) else None
        return next(
            (path for path in self.places(result.audio) if digest_if_readable(path) == result.audio_digest), None
        )

    def places(self, stored: str) -> list[Path]:
        """Where a file may be now, the likelier place first."""
        return list(dict.fromkeys((self._moved_along(stored), text_path(stored))))

    def _predates_results(self, audio: Path) -> bool:
        try:
            return audio.is_file() and audio.stat().st_mtime <= (self.folder / RESULTS_FILE).stat().st_mtime
        except OSError:
            return False

    def _moved_along(self, audio: str) -> Path:
        """Where a file is if it was moved together with this folder, perhaps to another operating system."""
        if not self.written_at:
            return text_path(audio)
        paths = ntpath if ntpath.splitdrive(self.written_at)[0] else posixpath
        try:
            steps = paths.relpath(audio, self.written_at).split(paths.sep)
        except ValueError:  # on another drive
            return text_path(audio)
        return absolute(self.folder.joinpath(*map(text_path, steps)))


def people_of(batches: Sequence[Batch]) -> list[dict[str, Person]]:
    """For each batch, who its speakers are. One student has one `name` and one `key` in all of them."""
    people: list[dict[str, Person]] = [{} for _ in batches]
    for person in identify([[own for own in batch.everyone() if not own.left] for batch in batches]):
        for number, student in person.entries:
            people[number][student.speaker] = person
    return people


class Owner(NamedTuple):
    """Whose a line of any of a batch's files is."""

    id: str | None
    speaker: str | None
    audio: str | None
    fingerprint: str | None
    audio_digest: str | None


def parse_owner(line: bytes) -> Owner | None:
    try:
        return Owner(*map(json.loads(line).get, Owner._fields))
    except (ValueError, AttributeError):
        return None


def read_owners(path: Path) -> Iterator[Owner]:
    """It passes over lines that a kill cut short, so it serves for an unfinished batch too."""
    return filter(None, map(parse_owner, raw_lines(path)))


def raw_lines(path: Path) -> Iterator[bytes]:
    with suppress(FileNotFoundError), path.open("rb") as lines:
        yield from lines


def level_model_name(l1: str, default_l1: str) -> str:
    return LEVEL_MODEL_FILE if l1 == default_l1 else f"level-models/{safe_name(l1)}.json"


def absolute(path: Path) -> Path:
    """A link keeps the name that the user gave it."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def stored_path(path: Path) -> str:
    return path_text(absolute(path))


def parse_result(line: str | bytes) -> Assessment:
    """Schema 1 lacks some fields, which are then null or empty."""
    return Assessment.from_dict(_fields(line))


def read_results(folder: str | Path) -> Iterator[Assessment]:
    """The results in a batch folder, one at a time. Those of an unfinished batch are read too."""
    yield from _read_lines(_results_file(Path(folder)), parse_result)


def _results_file(folder: Path) -> Path:
    if not (folder / RESULTS_FILE).is_file():
        raise CaplError(f"{folder} is not a batch folder: it has no {RESULTS_FILE}")
    return folder / RESULTS_FILE


def _fields(line: str | bytes) -> dict:
    fields = json.loads(line)
    if not isinstance(fields, dict):
        raise ValueError("not a JSON object")
    if fields.get("schema", SCHEMA) not in range(1, SCHEMA + 1):
        raise CaplError(f"a result has schema {fields['schema']}, but this capl reads {SCHEMA}; upgrade capl")
    return fields


def _student(line: bytes) -> Student:
    fields = _fields(line)
    fields.pop("key", None)
    fields["former"] = tuple(fields.get("former", ()))
    return Student(**fields)


def _read_lines(path: Path, parse: Callable[[bytes], T]) -> Iterator[T]:
    for number, line in enumerate(raw_lines(path), 1):
        try:
            if line.strip():
                yield parse(line)
        except (ValueError, TypeError) as error:
            raise CaplError(f"{path}, line {number} is not a whole result; run the batch again to mend it") from error


def sites_line(result: Assessment) -> str:
    """Each of its `words` is a list of sites, and each site a list of the values of the named `fields`."""
    words = [[[getattr(site, name) for name in _SITE_FIELDS] for site in word.sites] for word in result.words]
    line = {"id": result.id, "fingerprint": result.fingerprint, "fields": _SITE_FIELDS, "words": words}
    return json.dumps(line, separators=(",", ":"))


def keep_sites(folder: Path, wanted: Container[Key]) -> None:
    """Drops the lines of other results and those cut short."""
    kept: set[Key] = set()
    with replacing(folder / SITES_FILE) as file:
        for key, _, line in _whole_lines(folder / SITES_FILE):
            if key in wanted and key not in kept:
                kept.add(key)
                file.write(line)


class StoredSites:
    """Holds only where each line starts, so that a large batch fits in memory."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / SITES_FILE

    @cached_property
    def _offsets(self) -> dict[Key, int]:
        """Found when first needed, since most results need no sites."""
        return {key: offset for key, offset, _ in _whole_lines(self._path)}

    def has(self, result: Assessment) -> bool:
        return (result.id, result.fingerprint) in self._offsets

    def restore(self, result: Assessment) -> Assessment:
        """The result with its words' `sites`. Where none were stored, as by release 0.1.0, those are its errors."""
        if not self.has(result):
            return replace(result, words=tuple(replace(word, sites=word.errors) for word in result.words))
        with self._path.open("rb") as file:
            file.seek(self._offsets[result.id, result.fingerprint])
            stored = json.loads(file.readline())
        words = (
            replace(word, sites=tuple(SiteResult(**dict(zip(stored["fields"], site, strict=True))) for site in sites))
            for word, sites in zip(result.words, stored["words"], strict=True)
        )
        return replace(result, words=tuple(words))


def results_with_sites(folder: Path) -> Iterator[Assessment]:
    """A finished batch's results, one at a time."""
    return map(StoredSites(folder).restore, Batch.open(folder).results())


def _whole_lines(path: Path) -> Iterator[tuple[Key, int, bytes]]:
    """Each line with its key and its offset. One that a kill or a full disk cut short is passed over."""
    offset = 0
    for line in raw_lines(path):
        if line.endswith(b"\n") and (owner := parse_owner(line)):
            yield (owner.id, owner.fingerprint), offset, line
        offset += len(line)
