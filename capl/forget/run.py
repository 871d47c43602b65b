"""Finds capl's folders and the student in them, and has each kind of file rewritten."""

import difflib
import os
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from capl.batch.folder import adopt_first_release, is_batch_folder
from capl.core.errors import CaplError
from capl.core.files import PARTIAL_FILES, safe_name
from capl.core.ledger import LEDGER_FILE, LOCK_FILE, Ledger, claim, pages_without_a_ledger
from capl.core.names import listed, name_key, similar_names, tagged, untagged
from capl.core.stored import JOURNALS, STATE_FILE
from capl.core.students import Person, Student, identify
from capl.corrections.log import CORRECTIONS_FILE
from capl.forget import erasing
from capl.forget.erasing import Outcome, mentions

_SUBFOLDERS = ("speakers", "weeks", "textgrids", "charts")  # searched even where capl has no file left in them
_SEARCHED = {".html", ".htm", ".csv", ".tsv", ".txt", ".json", ".jsonl", ".textgrid", ".xlsx"}


class Place(NamedTuple):
    """What one command wrote in one folder."""

    folder: Path
    command: str


class Choice:
    """Whom a name or an id means in each folder. Nobody's results are erased on a guess."""

    def __init__(self, given: str, lists: Mapping[Place, Sequence[Student]]) -> None:
        self._given, self._lists = given, lists
        people = identify(list(lists.values()), by_name=False)
        chosen = _meant(given, people)
        self.is_found = bool(chosen)
        self._theirs: dict[Place, list[Student]] = defaultdict(list)
        for place, student in self._entries(chosen):
            self._theirs[place].append(student)
        self._names = {name for own in self._theirs.values() for name in _names_of(own)} or {given}
        keys = {name_key(untagged(name)) for name in self._names} | set(map(name_key, self._names))
        alike = [own for own in people if own not in chosen and keys & _spellings(own)]
        self._unsure = [own for own in alike if not any(own.ids.keys() & other.ids.keys() for other in chosen)]
        has_namesake = len(self._unsure) < len(alike)
        in_batches = [(place, own) for place, own in self._entries(self._unsure) if place.command == "batch"]
        has_namesake |= not all(own.left and place in self._theirs for place, own in in_batches)
        # With no namesake anywhere, a name will do for what can be made again, or what their own batch set aside.
        self._by_name = not has_namesake
        for place, student in self._entries(self._unsure) if self._by_name else ():
            self._theirs[place].append(student)

    def _entries(self, people: Sequence[Person]) -> Iterator[tuple[Place, Student]]:
        places = list(self._lists)
        return ((places[number], student) for person in people for number, student in person.entries)

    def students(self, place: Place) -> list[Student]:
        return self._theirs.get(place, [])

    def classmates(self, place: Place) -> set[str]:
        return {own.speaker for own in self._lists.get(place, ()) if own not in self.students(place)}

    def names(self, place: Place) -> set[str]:
        """What stands under these names there is theirs."""
        anywhere = self._names if self._by_name else set()
        present = {own.speaker for own in self.students(place) if not own.left}
        return present | ((_names_of(self.students(place)) | anywhere) - self.classmates(place))

    def advice(self) -> str:
        known = {own.speaker for students in self._lists.values() for own in students}
        nearest = difflib.get_close_matches(self._given, known, n=1, cutoff=0.5)
        return f"; the nearest name is {nearest[0]!r}" if nearest else ""

    def notes(self) -> Iterator[str]:
        unsure = [] if self._by_name else list(self._entries(self._unsure))
        for place, own in unsure:
            yield (
                f"{own.speaker!r} in {place.folder} was kept, since no id shows that it is the same student. "
                f'If it is, run: capl forget "{own.speaker}" "{place.folder}"'
            )
        others = {name for place in self._lists for name in self.classmates(place)} - {own.speaker for _, own in unsure}
        if alike := sorted(name for name in others if any(_is_alike(name, own) for own in self._names)):
            yield f"These names are alike, and were kept: {listed(alike)}."


def _meant(given: str, people: Sequence[Person]) -> list[Person]:
    """Those who may all be one student. If some are surely two, the user must say which."""
    key = name_key(given)
    found = [own for own in people if key in _spellings(own) or any(key in values for values in own.ids.values())]
    found = found or [own for own in people if key in {name_key(untagged(name)) for name in _spellings(own)}]
    found = found or [own for own in people if key == name_key(_told_apart(own))]
    if any(one.differs_from(other) for one, other in combinations(found, 2)):
        raise CaplError(
            f"{given!r} may be any of {listed(sorted(map(_told_apart, found)))}; give one of these names, "
            "an email address, or only that student's folders"
        )
    return found


def _told_apart(person: Person) -> str:
    return tagged(untagged(person.name), person.key) if person.ids else person.name


def _spellings(person: Person) -> set[str]:
    """A tag that tells namesakes on a roster apart is no part of a name."""
    names = _names_of([own for _, own in person.entries])
    return set(map(name_key, names | set(map(untagged, names)) if person.ids else names))


def _names_of(students: Sequence[Student]) -> set[str]:
    return {name for own in students for name in (own.speaker, *own.former)}


def _is_alike(one: str, other: str) -> bool:
    return untagged(one) == untagged(other) or bool(similar_names([one, other]))


def forget(name: str, places: Sequence[Path]) -> Outcome:
    """`places` are capl's output folders, or folders that hold some."""
    folders = list({folder.resolve(): folder for place in places for folder in _output_folders(place)}.values())
    outcome = Outcome()
    with ExitStack() as held:
        for folder in folders:
            _hold(folder, held, outcome)
        of_batches = [Place(folder, "batch") for folder in folders if is_batch_folder(folder)]
        others = [Place(own.folder, own.command) for own in _ledgers(*folders) if own.command != "batch"]
        choice = Choice(name, {place: _students_in(place) for place in (*of_batches, *others)})
        for folder in folders:
            _forget_in(folder, choice, outcome)
        # What says who they are goes last, so that the same command finishes a run that was stopped.
        for place in of_batches:
            erasing.forget_records(Ledger(*place), choice.students(place), outcome)
    if not choice.is_found and not outcome.removed and not outcome.left:
        raise CaplError(f"no speaker is named {name!r} in {', '.join(map(str, places))}{choice.advice()}")
    if untouched := [str(folder) for folder in folders if folder not in outcome.removed]:
        outcome.note(f"Nothing was removed from {listed(untouched)}. Check whether they have another name there.")
    for note in choice.notes():
        outcome.note(note)
    return outcome


def _output_folders(place: Path) -> list[Path]:
    if not place.is_dir():
        raise CaplError(f"no such folder: {place}", "file_missing")
    if not (found := list(filter(_is_output, _folders_under(place)))):
        raise CaplError(f"{place} is not a batch, report or export folder, and holds none")
    return found


def _folders_under(place: Path) -> Iterator[Path]:
    for folder, subfolders, _ in os.walk(place):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        yield Path(folder)


def _is_output(folder: Path) -> bool:
    if (
        any((folder / name).is_file() for name in (LEDGER_FILE, LOCK_FILE))
        or is_batch_folder(folder)
        or _unpacked(folder)
    ):
        return True
    return (folder / "speakers").is_dir() and bool(pages_without_a_ledger(folder))


def _unpacked(folder: Path) -> int:
    return sum(path.is_dir() for path in folder.glob(PARTIAL_FILES))


def _hold(folder: Path, held: ExitStack, outcome: Outcome) -> None:
    outcome.count(folder, "ZIPs that a killed batch had unpacked", _unpacked(folder))  # a claim removes them
    ledger = held.enter_context(claim(folder, "batch"))
    if is_batch_folder(folder) and not (folder / STATE_FILE).exists() and not ledger.names:
        adopt_first_release(ledger)


def _ledgers(*folders: Path) -> Iterator[Ledger]:
    """Each is read when the one before is done with, since a folder's share a file."""
    return (Ledger(folder, command) for folder in folders for command in sorted(Ledger(folder, "forget").commands))


def _students_in(place: Place) -> list[Student]:
    is_batch = place.command == "batch"
    return erasing.students_in_batch(place.folder) if is_batch else erasing.students_in_tables(Ledger(*place))


def _forget_in(folder: Path, choice: Choice, outcome: Outcome) -> None:
    is_batch, of_batch = is_batch_folder(folder), Place(folder, "batch")
    speakers = choice.names(of_batch)
    ids = erasing.forget_work(Ledger(*of_batch), choice.students(of_batch), outcome) if is_batch else set()
    erasing.forget_stray_copies(Ledger(*of_batch), speakers, choice.classmates(of_batch), outcome)
    untouched = {LEDGER_FILE, *((*JOURNALS, STATE_FILE, CORRECTIONS_FILE) if is_batch else ())}
    subfolders = set(_SUBFOLDERS)
    for ledger in _ledgers(folder):
        place = Place(folder, ledger.command)
        speakers |= choice.names(place)
        subfolders.update(name.partition("/")[0] for name in ledger.names if "/" in name)
        if ledger.command != "batch":
            erasing.forget_in_pages(ledger, choice.names(place), outcome)
        erasing.forget_in_tables(ledger, choice.names(place), choice.students(place), outcome)
        untouched.update(filter(ledger.owns, ledger.names))
    named = {path.resolve() for path in outcome.left}
    traces = _find_traces(folder, subfolders, untouched, speakers, ids) if speakers else {}
    outcome.left |= {path: what for path, what in traces.items() if path.resolve() not in named}


def _find_traces(
    folder: Path, subfolders: Iterable[str], capls: Container[str], speakers: Collection[str], ids: Collection[str]
) -> dict[Path, str]:
    """Among the files of the folder and of those subfolders, but for capl's own."""
    found = {}
    keys = [*map(safe_name, speakers), *map(safe_name, ids)]
    for path in sorted([*folder.iterdir(), *(path for name in subfolders for path in (folder / name).rglob("*"))]):
        name = path.relative_to(folder).as_posix()
        if path.is_file() and name not in capls:
            if any(key in name for key in keys):
                voice = ", and it holds their voice" if path.suffix == ".html" else ""
                found[path] = f"theirs, but edited since capl wrote it{voice}"
            elif path.suffix.lower() in _SEARCHED and mentions(path, speakers):
                found[path] = "it names them, and was made or edited by you"
    return found
