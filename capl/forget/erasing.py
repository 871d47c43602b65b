"""Takes a student out of each kind of file that capl wrote: a batch's lines and copies, pages and tables."""

import codecs
import csv
import html
import os
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from capl.batch.folder import copies, copy_at, copy_folder
from capl.core import stored
from capl.core.files import replacing, safe_name
from capl.core.ledger import Ledger
from capl.core.names import name_key
from capl.core.stored import Batch, Owner, parse_owner, raw_lines, read_owners
from capl.core.students import EMAIL_HEADER, ID_HEADER, KEY_COLUMN, Student, with_ids
from capl.corpus.archives import is_archive
from capl.corpus.tables import cell_text, column_name
from capl.corrections.log import CORRECTIONS_FILE, forget_corrections, owners_in

_SAVED_AS = ("utf-8", "utf-16", "cp932", "cp1252")  # by Excel and Praat
_MAX_BYTES = 2**28
_EMBEDDED = re.compile(rb"[A-Za-z0-9+/]{200,}")  # a page's audio

_KINDS = {stored.REPLACED_FILE: "replaced results", stored.FAILURES_FILE: "failures", stored.RESULTS_FILE: "results"}

_MARKED = re.compile(r'<(\w+)[^<>]*\sdata-student="([^"]*)"')

_Row = tuple[Student, list[str]]  # whose it is, and its cells as they are written


@dataclass
class Outcome:
    """What forgetting did, and what it leaves to the user: their own and edited files, which capl may not change."""

    removed: dict[Path, Counter[str]] = field(default_factory=dict)  # in each folder, how many of each kind
    left: dict[Path, str] = field(default_factory=dict)  # each file that capl may not touch, with what it is
    notes: list[str] = field(default_factory=list)

    def count(self, folder: Path, kind: str, number: int) -> None:
        if number:
            self.removed.setdefault(folder, Counter())[kind] += number

    def note(self, message: str) -> None:
        if message not in self.notes:
            self.notes.append(message)


def mentions(path: Path, names: Iterable[str]) -> bool:
    """A file that cannot be searched may."""
    words = re.compile("|".join(rf"(?<![^\W_]){re.escape(name_key(name))}(?![^\W_])" for name in names))
    try:
        if path.stat().st_size > _MAX_BYTES:
            return True
        content = _EMBEDDED.sub(b"", _content(path))
    except (OSError, zipfile.BadZipFile):
        return True
    for encoding in _SAVED_AS:
        with suppress(UnicodeError):
            if words.search(name_key(html.unescape(content.decode(encoding)))):
                return True
    return False


def _content(path: Path) -> bytes:
    if path.suffix.lower() != ".xlsx":
        return path.read_bytes()
    with zipfile.ZipFile(path) as book:
        parts = [own for own in book.infolist() if re.match(r"xl/(sharedStrings|worksheets/sheet)", own.filename)]
        if sum(part.file_size for part in parts) > _MAX_BYTES:
            raise OSError
        return b"".join(map(book.read, parts))


def students_in_batch(folder: Path) -> list[Student]:
    """Releases up to 0.3.0 did not list those who had left."""
    students = Batch(folder).everyone()
    known = {name for own in students for name in (own.speaker, *own.former)}
    earlier = (line.speaker for name in (stored.REPLACED_FILE, CORRECTIONS_FILE) for line in read_owners(folder / name))
    return students + [Student(name, left=True) for name in dict.fromkeys(earlier) if name and name not in known]


def _current(folder: Path) -> set[Owner]:
    return {*read_owners(folder / stored.RESULTS_FILE), *read_owners(folder / stored.FAILURES_FILE)}


def _their_lines(folder: Path, students: Sequence[Student]) -> tuple[set[Owner], set[Owner]]:
    """Theirs and the rest, of the results, the replaced results and the failures."""
    current, replaced = _current(folder), set(read_owners(folder / stored.REPLACED_FILE))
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
        (stored.COLUMNS_FILE, "rows of extra columns", lambda line: line.id in ids),
        (stored.SPEAKERS_FILE, "summaries", lambda line: line.speaker in speakers),
    ):
        if ledger.owns(name):
            outcome.count(folder, kind, _drop(folder / name, drops, ledger.writing(name)))
    kept, sites = {(line.id, line.fingerprint) for line in rest}, folder / stored.SITES_FILE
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
    if len(kept) < len(listed) and ledger.owns(stored.STUDENTS_FILE):
        lines = "".join(own.to_json() + "\n" for own in kept)
        ledger.write(stored.STUDENTS_FILE, lines.encode(errors="backslashreplace"))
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


def forget_in_pages(ledger: Ledger, speakers: Collection[str], outcome: Outcome) -> None:
    """A student's own pages have `safe_name(student)` in their names.

    On a page about the class, each element that shows them has it in its `data-student`.
    """
    folder, keys = ledger.folder, set(map(safe_name, speakers))
    own = [name for name in ledger.names if any(key in name for key in keys)]
    _remove(ledger, own, "pages of their own", outcome)
    hashes = [key.rpartition("-")[2] for key in keys]  # the part that a link's escapes leave as it is
    for name in ledger.names:
        if not name.endswith("index.html") or not ledger.owns(name):
            continue
        page = (folder / name).read_bytes().decode()
        if not any(own in page for own in hashes):
            continue
        page = _without(page, keys)
        if any(own in page for own in hashes):  # release 0.2.0 marked nothing
            ledger.remove([name])
            outcome.count(folder, "overviews", 1)
            outcome.note(f"Run capl report again to give {folder} a new overview.")
        else:
            ledger.write(name, page)
            outcome.count(folder, "overviews' entries for them", 1)
            outcome.note(f"The class's totals in {folder} still count them, until you run capl report again.")


def _without(page: str, keys: set[str]) -> str:
    kept, position = [], 0
    for marked in _MARKED.finditer(page):
        if marked.start() >= position and keys.intersection(marked[2].split()):
            kept.append(page[position : marked.start()])
            position = _element_end(page, marked[1], marked.start())
    return "".join(kept) + page[position:]


def _element_end(page: str, tag: str, start: int) -> int:
    depth = 0
    for found in re.compile(rf"<(/?){tag}\b[^<>]*>").finditer(page, start):
        depth += -1 if found[1] else 1
        if not depth:
            return found.end()
    return start


def students_in_tables(ledger: Ledger) -> list[Student]:
    """A table that the user has edited still says who is who."""
    columns: dict[str, dict[str, str]] = {}
    for name in _tables(ledger):
        with suppress(OSError, csv.Error):
            for own, _ in _rows(ledger, ledger.folder / name):
                columns.setdefault(own.speaker, {}).update(own.columns)
    return with_ids(Student(speaker, columns=cells) for speaker, cells in columns.items() if speaker)


def forget_in_tables(ledger: Ledger, speakers: Collection[str], students: Sequence[Student], outcome: Outcome) -> None:
    def is_theirs(row: Student) -> bool:
        """The file for a course system's import has ids in place of a speaker."""
        by_ids = row.columns and any(row.columns.items() <= own.columns.items() for own in students)
        return row.speaker in speakers if row.speaker else bool(by_ids)

    for name in filter(ledger.owns, _tables(ledger)):
        path = ledger.folder / name
        if count := sum(is_theirs(own) for own, _ in _rows(ledger, path)):
            with ledger.writing(name) as file:
                writer = csv.writer(codecs.getwriter("utf-8-sig")(file))
                writer.writerows(row for own, row in _rows(ledger, path) if not is_theirs(own))
            outcome.count(ledger.folder, f"rows of {name}", count)
            if ledger.command == "compare" or any(own.endswith(".svg") for own in ledger.names):
                outcome.note(
                    f"The totals in {ledger.folder} still count them, until you run capl {ledger.command} again."
                )


def _tables(ledger: Ledger) -> list[str]:
    """gradebook.csv, which says whose the other gradebooks' rows are, comes after them."""
    return sorted(name for name in ledger.names if name.endswith(".csv"))


def _rows(ledger: Ledger, path: Path) -> Iterator[_Row]:
    """The header is nobody's."""
    csv.field_size_limit(2**24)
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        rows = csv.reader(file)
        header = next(rows, [])
        yield Student(""), header
        # Beside its own `id`, of a recording, an export has a roster's as `corpus_id`.
        own_columns = ("speaker",) if ledger.command == "report" else ("speaker", "id")
        names = {at: name.removeprefix("corpus_") for at, name in enumerate(header) if name not in own_columns}
        ids = {at: name for at, name in names.items() if _is_id(name)}
        column = header.index("speaker") if "speaker" in header else None
        for row in rows:
            speaker = cell_text(row[column]) if column is not None and row[column:] else ""
            cells = {name: cell_text(row[at]) for at, name in ids.items() if row[at:] and row[at]}
            if cells.get(KEY_COLUMN) == speaker:
                del cells[KEY_COLUMN]
            yield Student(speaker, columns=cells), row


def _is_id(header: str) -> bool:
    return bool(EMAIL_HEADER.fullmatch(column_name(header)) or ID_HEADER.fullmatch(column_name(header)))
