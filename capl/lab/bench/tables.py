"""Lays the benchmarks' figures out as tables."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple


class Table(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: Iterable[Sequence[object]]


def table_of(title: str, rows: Mapping[str, dict], keys: Sequence[str], intervals: Sequence[str] = ()) -> Table:
    """A row for each entry of `rows`, and a column for each key that some row knows. `intervals` show theirs."""

    def cell(row: dict, key: str) -> object:
        interval = key in intervals and row["intervals"].get(key)
        return f"{row[key]:.3f} ({interval[0]:.3f} to {interval[1]:.3f})" if interval else row.get(key)

    keys = [key for key in keys if any(row.get(key) is not None and row[key] == row[key] for row in rows.values())]
    columns = ("", *(key.replace("_", " ") for key in keys))
    return Table(title, columns, [(name, *(cell(row, key) for key in keys)) for name, row in rows.items()])
