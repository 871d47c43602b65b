"""Whom each line of a corrections file is about, now that names may have changed and students may have left."""

from collections import defaultdict
from functools import cached_property, lru_cache
from pathlib import Path

from capl.core.files import digest_if_readable
from capl.core.names import name_key, name_words, tagged
from capl.core.stored import FAILURES_FILE, REPLACED_FILE, RESULTS_FILE, STUDENTS_FILE, Batch, read_owners, read_results
from capl.core.students import Student
from capl.corrections.entries import Entry, Note, reading_key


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
