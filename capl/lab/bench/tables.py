"""Lays the benchmarks' figures out as tables, and saves them."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic_core import to_json

from capl.core.ledger import write_output


class Table(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: Iterable[Sequence[object]]


def save_figures(figures: dict, folder: Path | None, name: str) -> None:
    if folder:
        write_output(folder / f"{name}.json", to_json({"schema": 1} | figures, indent=1, inf_nan_mode="null"))


def table_of(title: str, rows: Mapping[str, dict], keys: Sequence[str], intervals: Sequence[str] = ()) -> Table:
    """A row for each entry of `rows`, and a column for each key that some row knows. `intervals` show theirs."""

    def cell(row: dict, key: str) -> object:
        interval = key in intervals and row["intervals"].get(key)
        return f"{row[key]:.3f} ({interval[0]:.3f} to {interval[1]:.3f})" if interval else row.get(key)

    keys = [key for key in keys if any(row.get(key) is not None and row[key] == row[key] for row in rows.values())]
    columns = ("", *(key.replace("_", " ") for key in keys))
    return Table(title, columns, [(name, *(cell(row, key) for key in keys)) for name, row in rows.items()])


def level_tables(figures: dict) -> list[Table]:
    rows = [(rater, name, *row.values()) for rater, own in figures["correlations"].items() for name, row in own.items()]
    tables = [
        Table(
            f"Correlation over {figures['speakers']} speakers", ("rater", "variant", "closed", "leave one out"), rows
        ),
        Table("Between raters", ("raters", "r"), list(figures["inter_rater"].items())),
    ]
    return [table for table in tables if table.rows]
