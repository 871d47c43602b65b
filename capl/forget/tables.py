"""Takes a student's rows out of the CSV files that capl wrote."""

import codecs
import csv
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from capl.core.ledger import Ledger
from capl.core.students import EMAIL_HEADER, ID_HEADER, KEY_COLUMN, Student, with_ids
from capl.corpus.tables import cell_text, column_name
from capl.forget.outcome import Outcome

_Row = tuple[Student, list[str]]  # whose it is, and its cells as they are written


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
