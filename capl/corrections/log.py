"""The corrections file of a batch folder, and whom each line is about, now that names may have changed.

Lines are only ever added, so a kill loses at most the one being written.
"""

import itertools
import json
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from pathlib import Path

from filelock import FileLock
from pydantic import TypeAdapter

from capl.analysis.takes import counted_words
from capl.core.errors import CaplError
from capl.core.files import append_durably, digest_if_readable, write_atomically
from capl.core.names import name_key, name_words, tagged
from capl.core.progress import say
from capl.core.result import Assessment
from capl.core.stored import FAILURES_FILE, REPLACED_FILE, RESULTS_FILE, STUDENTS_FILE, Batch, read_owners, read_results
from capl.core.students import Student
from capl.corrections.entries import VERSION, Answer, Entry, Note, Transcript, Undo, reading_key

CORRECTIONS_FILE = "corrections.jsonl"


def owners_in(folder: Path) -> "Owners":
    return _owners(folder, *(digest_if_readable(folder / own) for own in (STUDENTS_FILE, RESULTS_FILE, FAILURES_FILE)))


@lru_cache(maxsize=4)
def _owners(folder: Path, *_contents: str | None) -> "Owners":
    return Owners(folder)


class Owners:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        everyone = sorted(Batch(folder).everyone(), key=lambda own: not own.left)  # so that the present ones win
        self.present: set[str | None] = {own.speaker for own in everyone if not own.left}
        self._by_name = {name_key(name): own for own in everyone for name in own.former}
        self._by_name |= {name_key(own.speaker): own for own in everyone}
        self._by_key = {key: own for own in everyone for key in self._keys(own)} | {own.key: own for own in everyone}

    def key_of(self, speaker: str | None) -> str | None:
        student = self._by_name.get(name_key(speaker or ""))
        return student.key if student and student.ids else None

    def name_of(self, student: Student) -> str:
        """One who left must not be taken for a namesake who came after them."""
        is_taken = student.left and student.speaker in self.present
        return tagged(student.speaker, student.key) if is_taken else student.speaker

    def speaker_of(self, entry: Entry) -> str | None:
        if entry.speaker is None:
            return None
        named = self._by_name.get(name_key(entry.speaker))
        if not entry.speaker_key:
            return self.name_of(named) if named else self._unrecorded_name(entry)
        student = named if named and named.key == entry.speaker_key else self._by_key.get(entry.speaker_key, named)
        if student and (not student.ids or entry.speaker_key in self._keys(student)):
            return self.name_of(student)
        return tagged(entry.speaker, entry.speaker_key)

    @staticmethod
    def _keys(student: Student) -> list[str]:
        return [*student.ids.values(), *student.former]

    def _unrecorded_name(self, entry: Entry) -> str | None:
        """Releases up to 0.3.0 noted no change of name, so a note follows its recordings if only one student has them.

        If its own student's results were set aside, or several have them, one is a copy. Then the name must fit too.
        """
        if not isinstance(entry, Note) or not entry.readings:
            return entry.speaker
        holders = [name for name, own in self._readings.items() if own.issuperset(entry.readings)]
        if len(holders) > 1 or entry.speaker in self._set_aside:
            old = set(name_words(entry.speaker or ""))
            holders = [name for name in holders if old <= (new := set(name_words(name or ""))) or new <= old]
        return holders[0] if len(holders) == 1 else entry.speaker

    @cached_property
    def _readings(self) -> dict[str | None, set[str]]:
        readings = defaultdict(set)
        for result in read_results(self._folder):
            readings[result.speaker].add(reading_key(result))
        return readings

    @cached_property
    def _set_aside(self) -> set[str | None]:
        """Without those whose recordings are still there under another name, as after a roster was first given."""
        current = {own.id for own in read_owners(self._folder / RESULTS_FILE)}
        return {own.speaker for own in read_owners(self._folder / REPLACED_FILE) if own.id not in current}


@cache
def _adapter() -> TypeAdapter[Entry]:
    return TypeAdapter(Entry)


def _lock(folder: Path) -> FileLock:
    return FileLock(folder / ".corrections.lock")


def append_entry(folder: Path, entry: Entry) -> None:
    """It is on the disk when this returns."""
    entry = replace(entry, speaker_key=entry.speaker_key or owners_in(folder).key_of(entry.speaker))
    with _lock(folder):
        append_durably(folder / CORRECTIONS_FILE, [_adapter().dump_json(entry)])


def read_entries(folder: Path) -> list[Entry]:
    """In the file's order, each once, so that two reviewers' copies of the file can be joined end to end.

    Each has its student's present name, and the first spelling of its reviewer's.
    """
    entries = list({entry.key: entry for entry, _ in _lines(folder / CORRECTIONS_FILE)}.values())
    reviewers = {name_key(entry.reviewer): entry.reviewer for entry in reversed(entries)}
    return [
        replace(entry, speaker=owners_in(folder).speaker_of(entry), reviewer=reviewers[name_key(entry.reviewer)])
        for entry in entries
    ]


def _lines(path: Path) -> Iterator[tuple[Entry, bytes]]:
    for number, line in enumerate(path.read_bytes().splitlines() if path.exists() else (), 1):
        try:
            fields = json.loads(line)
        except ValueError:
            if line.strip():
                say(f"{path}, line {number} was cut short, and is passed over")
            continue
        try:
            if fields["version"] > VERSION:
                raise CaplError(f"{path} has version {fields['version']}, but this capl reads {VERSION}; upgrade capl")
            yield _adapter().validate_python(fields), line
        except (ValueError, KeyError, TypeError) as error:
            raise CaplError(f"{path}, line {number} is not a correction; mend or delete that line") from error


def forget_corrections(folder: Path, speakers: Container[str], recording_ids: Container[str] = ()) -> int:
    """Removes all lines about these speakers, also under their former names. Returns how many."""
    path = folder / CORRECTIONS_FILE
    if not path.exists():
        return 0
    with _lock(folder):
        owners = owners_in(folder)
        lines = [(owners.speaker_of(entry), entry, line) for entry, line in _lines(path)]
        # Releases up to 0.3.0 noted no former names. An id may have passed to another student, though.
        former = {name for name, own, _ in lines if isinstance(own, Answer | Transcript) and own.id in recording_ids}
        former |= {own.speaker for name, own, _ in lines if name in speakers and not own.speaker_key}
        former -= owners.present
        kept = [line for name, _, line in lines if name not in speakers and name not in former]
        write_atomically(path, b"".join(line + b"\n" for line in kept))
    return len(lines) - len(kept)


class Corrections:
    """The entries that stand: those that were not undone, nor replaced by a later one of the same reviewer."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        entries = list(entries)
        undone = {entry.undoes for entry in entries if isinstance(entry, Undo)}
        self.history = [entry for entry in entries if not isinstance(entry, Undo) and entry.key not in undone]
        self._by_reading: dict[str, dict[int, list[Answer]]] = defaultdict(dict)
        notes: dict[tuple[str, str | None, str], Note] = {}
        self.transcripts: dict[str, str] = {}  # by reading
        for entry in self.history:
            if isinstance(entry, Answer):
                words = self._by_reading[entry.reading]
                earlier = words.get(entry.text_start, [])
                kept = [own for own in earlier if own.reviewer != entry.reviewer or not own.overlaps(entry)]
                words[entry.text_start] = [*kept, entry]
            elif isinstance(entry, Transcript):
                self.transcripts[entry.reading] = entry.text
            else:
                notes.pop((entry.reviewer, entry.speaker, entry.kind), None)
                notes[entry.reviewer, entry.speaker, entry.kind] = entry
        self.notes = [note for note in notes.values() if note.value is not None]

    @classmethod
    def read(cls, folder: Path, reviewer: str | None = None) -> "Corrections":
        """Everyone's, or one reviewer's."""
        return cls(own for own in read_entries(folder) if not reviewer or name_key(own.reviewer) == name_key(reviewer))

    def __bool__(self) -> bool:
        return bool(self._by_reading or self.notes)

    @property
    def readings(self) -> Collection[str]:
        return self._by_reading.keys()

    def answers(self, result: Assessment) -> dict[int, list[Answer]]:
        """Each word's, by its index, oldest first. A dialogue partner's lines have none."""
        by_start = self._by_reading.get(reading_key(result), {})
        every = sorted(itertools.chain(*by_start.values()), key=self.history.index) if result.transcribed else []
        found = {
            index: [answer for answer in every or by_start.get(word.text_start or 0, []) if answer.is_of(word)]
            for index, word in enumerate(result.words if by_start else ())
            if word.status in ("read", "replaced", "skipped") and not word.doubtful
        }
        return {index: answers for index, answers in found.items() if answers}

    def notes_by_speaker(self, results: Iterable[Assessment]) -> dict[str | None, list[Note]]:
        """The notes whose recordings all still count. One for missing homework holds until some comes."""
        counting = _counting_readings(results) if self.notes else {}
        found: dict[str | None, list[Note]] = defaultdict(list)
        for note in self.notes:
            own = counting.get(note.speaker, set())
            if own.issuperset(note.readings) and bool(own) == bool(note.readings):
                found[note.speaker].append(note)
        return dict(found)


def _counting_readings(results: Iterable[Assessment]) -> dict[str | None, set[str]]:
    readings = []

    def noting(result: Assessment) -> Assessment:
        readings.append((result.speaker, reading_key(result)))
        return result

    counted = counted_words(map(noting, results))
    counting: dict[str | None, set[str]] = defaultdict(set)
    for position, (speaker, reading) in enumerate(readings):
        if counted.get(position, True):
            counting[speaker].add(reading)
    return counting
