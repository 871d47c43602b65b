"""Takes a student out of the pages and the CSV files that capl wrote.

A student's own pages have `safe_name(student)` in their names. On a page about the class, each element that shows them
has it in its `data-student`.
"""

import codecs
import csv
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from capl.core.files import safe_name
from capl.core.ledger import Ledger
from capl.core.students import EMAIL_HEADER, ID_HEADER, KEY_COLUMN, Student, with_ids
from capl.corpus.tables import cell_text, column_name
from capl.forget.outcome import Outcome

_MARKED = re.compile(r'<(\w+)[^<>]*\sdata-student="([^"]*)"')

_Row = tuple[Student, list[str]]  # whose it is, and its cells as they are written


def forget_in_pages(ledger: Ledger, speakers: Collection[str], outcome: Outcome) -> None:
    folder, keys = ledger.folder, set(map(safe_name, speakers))
    own = [name for name in ledger.names if any(key in name for key in keys)]
    outcome.count(folder, "pages of their own", len(own) - len(ledger.remove(own)))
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


def students_in(ledger: Ledger) -> list[Student]:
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
