"""Takes a student out of a batch folder's results, and out of all that is stored by a recording's id."""

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import BinaryIO

from capl.batch.folder import SPEAKERS_FILE, copies, copy_at, copy_folder
from capl.core.files import replacing, safe_name
from capl.core.ledger import Ledger
from capl.core.stored import (
    COLUMNS_FILE,
    FAILURES_FILE,
    REPLACED_FILE,
    RESULTS_FILE,
    STUDENTS_FILE,
    Batch,
    Owner,
    parse_owner,
    raw_lines,
    read_owners,
)
from capl.core.stored_sites import SITES_FILE
from capl.core.students import Student, with_ids
from capl.corpus.archives import is_archive
from capl.corrections.log import CORRECTIONS_FILE, forget_corrections, owners_in
from capl.forget.outcome import Outcome, mentions

_KINDS = {REPLACED_FILE: "replaced results", FAILURES_FILE: "failures", RESULTS_FILE: "results"}


def students_in(folder: Path) -> list[Student]:
    """Releases up to 0.3.0 did not list those who had left."""
    students = Batch(folder).everyone()
    known = {name for own in students for name in (own.speaker, *own.former)}
    stored = (line.speaker for name in (REPLACED_FILE, CORRECTIONS_FILE) for line in read_owners(folder / name))
    return students + [Student(name, left=True) for name in dict.fromkeys(stored) if name and name not in known]


def _current(folder: Path) -> set[Owner]:
    return {*read_owners(folder / RESULTS_FILE), *read_owners(folder / FAILURES_FILE)}


def _their_lines(folder: Path, students: Sequence[Student]) -> tuple[set[Owner], set[Owner]]:
    """Theirs and the rest, of the results, the replaced results and the failures."""
    current, replaced = _current(folder), set(read_owners(folder / REPLACED_FILE))
    others = {own.speaker for own in Batch(folder).everyone() if own not in students and not own.left}
    names = {name for own in students for name in (own.speaker, *own.former)}
    theirs = {line for line in current if line.speaker in names - others}
    signs = {sign for line in theirs for sign in (line.id, line.audio_digest) if sign}
    others_ids = {line.id for line in current - theirs}
    for line in replaced:
        if line.speaker in others:  # the name may have passed from them to a namesake
            theirs |= {line} if line.speaker in names and line.id not in others_ids else set()
        elif line.speaker in names or signs & {line.id, line.audio_digest}:  # 0.3.0 noted no former names
            theirs.add(line)
    return theirs, (current | replaced) - theirs


def forget_work(ledger: Ledger, students: Sequence[Student], outcome: Outcome) -> set[str]:
    """All but the lines that say what was theirs. Returns the ids of their recordings."""
    if not students:
        return set()
    folder = ledger.folder
    theirs, rest = _their_lines(folder, students)
    others_ids = {line.id for line in _current(folder) - theirs}
    ids = {line.id for line in theirs if line.id and line.id not in others_ids}
    _name_sources(ledger, students, theirs, outcome)
    own_copies = {copy_at(line.audio or "") for line in theirs}.intersection(copies(ledger))
    shared = own_copies & {copy_at(line.audio or "") for line in rest}
    _remove(ledger, own_copies - shared, "unpacked recordings", outcome)
    outcome.left |= {folder / name: "a recording that they share with another speaker" for name in shared}

    stems = set(map(safe_name, ids))
    files = [name for name in ledger.names if name.partition("/")[2].partition(".")[0] in stems]
    _remove(ledger, files, "TextGrids and other outputs", outcome)
    owners = owners_in(folder)
    speakers = set(map(owners.name_of, students))
    former = {line.speaker for line in theirs if line.speaker and line.speaker not in owners.present}
    outcome.count(folder, "corrections", forget_corrections(folder, speakers | former, ids))
    for name, kind, drops in (
        (COLUMNS_FILE, "rows of extra columns", lambda line: line.id in ids),
        (SPEAKERS_FILE, "summaries", lambda line: line.speaker in speakers),
    ):
        if ledger.owns(name):
            outcome.count(folder, kind, _drop(folder / name, drops, ledger.writing(name)))
    kept, sites = {(line.id, line.fingerprint) for line in rest}, folder / SITES_FILE
    dropped = _drop(sites, lambda line: (line.id, line.fingerprint) not in kept, replacing(sites))
    outcome.count(folder, "lists of sites", dropped)
    return ids


def forget_records(ledger: Ledger, students: Sequence[Student], outcome: Outcome) -> None:
    if not students:
        return
    folder = ledger.folder
    theirs, _ = _their_lines(folder, students)
    for name, kind in _KINDS.items():
        with suppress(FileNotFoundError):
            status = (folder / name).stat()
            outcome.count(folder, kind, _drop(folder / name, theirs.__contains__, replacing(folder / name)))
            # For results of 0.1.0, this date is what shows that a recording was replaced since.
            os.utime(folder / name, ns=(status.st_atime_ns, status.st_mtime_ns))
    listed = with_ids(Batch(folder).listed())
    kept = [own for own in listed if own not in students]
    if len(kept) < len(listed) and ledger.owns(STUDENTS_FILE):
        ledger.write(STUDENTS_FILE, "".join(own.to_json() + "\n" for own in kept).encode(errors="backslashreplace"))
        outcome.count(folder, "roster entries", len(listed) - len(kept))


def forget_stray_copies(ledger: Ledger, speakers: Iterable[str], classmates: Iterable[str], outcome: Outcome) -> None:
    """Those that no result refers to, as a batch leaves them that did not finish."""

    def spelling(copy: str) -> str:
        return copy.split("/")[1].rpartition("-")[0].casefold()

    theirs, others = {spelling(copy_folder(name)) for name in speakers}, tuple(map(copy_folder, classmates))
    if stray := {name for name in copies(ledger) if spelling(name) in theirs and not name.startswith(others)}:
        stray -= {name for name in stray if ledger.folder / name in outcome.left}
        _remove(ledger, stray, "unpacked recordings", outcome)


def _remove(ledger: Ledger, names: Collection[str], kind: str, outcome: Outcome) -> None:
    outcome.count(ledger.folder, kind, len(names) - len(ledger.remove(names)))


def _name_sources(ledger: Ledger, students: Sequence[Student], theirs: Collection[Owner], outcome: Outcome) -> None:
    batch = Batch.read_state(ledger.folder)
    own_copies = {(batch.folder / name).resolve() for name in copies(ledger)}
    for audio in sorted({line.audio for line in theirs if line.audio}):
        if (path := _found(batch, audio)) and path.resolve() not in own_copies:
            outcome.left[path] = "their recording"
    if theirs and not batch.sources:
        outcome.note("If a corpus table lists them, take them out of it, or the next capl batch brings them back.")
    if (theirs or not batch.finished) and (corpus := _found(batch, batch.sources.get("corpus"))):
        if is_archive(corpus):
            outcome.left[corpus] = "the ZIP that holds their homework; capl batch would bring them back from it"
        elif mentions(corpus, [*(own.speaker for own in students), *(line.id for line in theirs if line.id)]):
            outcome.left[corpus] = "the corpus table, which still lists them; capl batch would bring them back from it"
    roster, listed = _found(batch, batch.sources.get("roster")), [own for own in students if own.on_roster]
    if roster and any(all(mentions(roster, [cell]) for cell in own.ids.values() or [own.speaker]) for own in listed):
        outcome.left[roster] = "the roster, which still lists them"


def _found(batch: Batch, stored_path: str | None) -> Path | None:
    return next(filter(os.path.isfile, batch.places(stored_path)), None) if stored_path else None


def _drop(path: Path, drops: Callable[[Owner], bool], writing: AbstractContextManager[BinaryIO]) -> int:
    """Returns how many. Lines that a kill cut short go too: they are of no use, and may be this speaker's."""
    parsed = [(line is None, line is not None and drops(line)) for line in map(parse_owner, raw_lines(path))]
    if any(map(any, parsed)):
        with writing as file:
            file.writelines(raw for raw, reasons in zip(raw_lines(path), parsed, strict=True) if not any(reasons))
    return sum(is_dropped for _, is_dropped in parsed)
