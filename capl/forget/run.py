"""Finds capl's folders and the student in them, and has each kind of file rewritten."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from capl.batch.folder import JOURNALS, adopt_first_release, is_batch_folder
from capl.core.errors import CaplError
from capl.core.files import PARTIAL_FILES
from capl.core.ledger import LEDGER_FILE, LOCK_FILE, Ledger, claim, pages_without_a_ledger
from capl.core.names import listed
from capl.core.stored import STATE_FILE
from capl.core.students import Student
from capl.corrections.log import CORRECTIONS_FILE
from capl.forget import batches, outputs
from capl.forget.choice import Choice, Place
from capl.forget.outcome import Outcome, find_traces

_SUBFOLDERS = ("speakers", "weeks", "textgrids", "charts")  # searched even where capl has no file left in them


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
            batches.forget_records(Ledger(*place), choice.students(place), outcome)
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
    return batches.students_in(place.folder) if place.command == "batch" else outputs.students_in(Ledger(*place))


def _forget_in(folder: Path, choice: Choice, outcome: Outcome) -> None:
    is_batch, of_batch = is_batch_folder(folder), Place(folder, "batch")
    speakers = choice.names(of_batch)
    ids = batches.forget_work(Ledger(*of_batch), choice.students(of_batch), outcome) if is_batch else set()
    batches.forget_stray_copies(Ledger(*of_batch), speakers, choice.classmates(of_batch), outcome)
    untouched = {LEDGER_FILE, *((*JOURNALS, STATE_FILE, CORRECTIONS_FILE) if is_batch else ())}
    subfolders = set(_SUBFOLDERS)
    for ledger in _ledgers(folder):
        place = Place(folder, ledger.command)
        speakers |= choice.names(place)
        subfolders.update(name.partition("/")[0] for name in ledger.names if "/" in name)
        if ledger.command != "batch":
            outputs.forget_in_pages(ledger, choice.names(place), outcome)
        outputs.forget_in_tables(ledger, choice.names(place), choice.students(place), outcome)
        untouched.update(filter(ledger.owns, ledger.names))
    named = {path.resolve() for path in outcome.left}
    traces = find_traces(folder, subfolders, untouched, speakers, ids) if speakers else {}
    outcome.left |= {path: what for path, what in traces.items() if path.resolve() not in named}
