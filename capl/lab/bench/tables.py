"""Lays the benchmarks' figures out as tables and plots."""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from capl.core.ledger import write_output


class Table(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: Iterable[Sequence[object]]


Report = tuple[list[Table], dict]  # what a benchmark prints, and the figures that it writes as JSON


def table_of(title: str, rows: Mapping[str, dict], keys: Sequence[str], intervals: Sequence[str] = ()) -> Table:
    """A row for each entry of `rows`, and a column for each key that some row knows. `intervals` show theirs."""

    def cell(row: dict, key: str) -> object:
        interval = key in intervals and row["intervals"].get(key)
        return f"{row[key]:.3f} ({interval[0]:.3f} to {interval[1]:.3f})" if interval else row.get(key)

    keys = [key for key in keys if any(row.get(key) is not None and row[key] == row[key] for row in rows.values())]
    columns = ("", *(key.replace("_", " ") for key in keys))
    return Table(title, columns, [(name, *(cell(row, key) for key in keys)) for name, row in rows.items()])


@contextmanager
def plot(path: Path, title: str, x: str, y: str) -> Iterator[Any]:
    """Gives the axes to draw on."""
    import matplotlib.figure

    with matplotlib.rc_context({"text.parse_math": False}):
        figure = matplotlib.figure.Figure(figsize=(8, 4.8), layout="constrained")
        axes = figure.add_subplot(title=title, xlabel=x, ylabel=y)
        yield axes
        axes.legend(fontsize="small")
        figure.savefig(buffer := io.BytesIO(), format="png", dpi=110)
    write_output(path, buffer.getvalue())


def draw_bars(axes: Any, labels: Sequence[str], series: Mapping[str, Sequence[float] | np.ndarray]) -> None:
    width = 0.8 / len(series)
    for index, (name, values) in enumerate(series.items()):
        axes.bar(np.arange(len(labels)) - 0.4 + (index + 0.5) * width, values, width, label=name)
    axes.set_xticks(range(len(labels)), labels, rotation=40, ha="right")
