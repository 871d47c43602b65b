"""The one reader for users' tables (CSV, TSV, JSONL, XLSX), and the CSV writer."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from operator import eq
from pathlib import Path

from capl.core.errors import CaplError
from capl.core.ledger import write_output
from capl.core.names import name_key
from capl.core.progress import say
from capl.corpus.cells import Grid, UnclosedQuote, grids, is_json, is_workbook, read_objects, read_sheets

_TITLE_ROWS = 30
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "＝", "＋", "－", "＠")
_TOTAL = re.compile(
    r"((grand |sub-? ?|class )?(totals?|average)|[合小総总]?[計计]|平均|합계|총계|평균|promedio|gesamt|summe)"
    r"( ?[:：(（].*| \d.*)?|(sum|mean|count) ?:.*",
    re.IGNORECASE,
)
_LAST_TOTAL = re.compile("sum|mean|count", re.IGNORECASE)  # also people's names, so only in the last row
_FIGURE = re.compile(r"[-+]?[\d.,: ]*\d ?(%|[^\W\d]+)?|=.*|#.*[!?]|[-–]")

L1_COLUMNS = (
    *("l1", "first language", "native language", "mother tongue", "home language", "lengua materna"),
    *("母語", "母国語", "第一言語", "第1言語", "母语", "第一语言", "모국어", "모어"),
)

Choices = Sequence[Sequence[str]]  # a table must have all the columns of one of them


@dataclass(frozen=True, slots=True)
class Row:
    table: Path
    line: int
    cells: Mapping[str, str]
    headers: Mapping[str, str] = field(default_factory=dict)  # each column's name as the table writes it

    def __getitem__(self, column: str) -> str:
        """The cell's text, or "" where it is empty or the column is absent."""
        return self.cells.get(column, "")

    @property
    def l1(self) -> str:
        return next(filter(None, map(self.cells.get, L1_COLUMNS)), "")

    def error(self, problem: object) -> CaplError:
        return CaplError(f"{self.table}, row {self.line}: {problem}")

    def required(self, column: str) -> str:
        if not self[column]:
            raise self.error(f"the {column} is missing")
        return self[column]

    def number(self, column: str, low: float = 0, high: float = math.inf) -> float:
        text = unicodedata.normalize("NFKC", self.required(column))
        if high >= 1000 and re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
            raise self.error(f"the {column} {text!r} is ambiguous; write it with no comma")
        if not re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?( ?%)?", text):
            raise self.error(f"the {column} {text!r} is not a number")
        value = float(text.rstrip(" %").replace(",", ".")) / (100 if text.endswith("%") else 1)
        if not low <= value <= high or math.isinf(value):
            bounds = f"from {low:g} to {high:g}" if high < math.inf else f"at least {low:g}"
            raise self.error(f"the {column} is {text}, but must be {bounds}")
        return value

    def count(self, column: str, low: int = 0) -> int:
        value = self.number(column, low)
        if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", self[column]):
            raise self.error(f"the {column} {self[column]!r} is ambiguous; write it with no full stop")
        if not value.is_integer():
            raise self.error(f"the {column} is {self[column]}, but must be a whole number")
        return int(value)

    def cells_besides(self, used: Sequence[str]) -> dict[str, str]:
        """The other cells, under their headers as written."""
        return {self.headers.get(name, name): cell for name, cell in self.cells.items() if name and name not in used}

    def path(self, column: str) -> Path:
        return self.table.parent / self[column].replace("\\", "/")


@lru_cache(maxsize=1024)
def column_name(header: str) -> str:
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", header).replace("\ufeff", "")).strip().lower()


def read_table(
    path: Path, required: Sequence[str], encoding: str = "utf-8", sheet: str | None = None, distinct: bool = False
) -> list[Row]:
    """The rows under the first line that names every required column. Cells stay text.

    `sheet` chooses among a workbook's sheets. `distinct` is for tables in which a repeated row can only be a slip.
    """
    rows = stream_table(path, [required], encoding, sheet)
    return without_repeats(rows) if distinct else list(rows)


def stream_table(
    path: Path, choices: Choices, encoding: str, sheet: str | None = None, wanted: Callable[[str], object] = bool
) -> Iterator[Row]:
    """One row at a time. The names of columns that are not `wanted` may repeat."""
    if is_json(path):
        rows = _json_rows(path, choices, encoding)
    else:
        candidates = [_sheet(path, choices, sheet)] if is_workbook(path) else grids(path, encoding)
        rows = _without_totals(_rows(path, *_header(path, choices, candidates), wanted))
    if not (first := next(rows, None)):
        raise CaplError(f"{path} has no rows")
    yield first
    yield from rows


def without_repeats(rows: Iterable[Row]) -> list[Row]:
    kept: dict[tuple[str, ...], Row] = {}
    repeats = []
    for row in rows:
        key = tuple(name_key(cell) if name == "speaker" else cell for name, cell in row.cells.items())
        if (first := kept.setdefault((*row.cells, *key), row)) is not row:
            repeats.append(row.error(f"it repeats row {first.line}, and counts once"))
    if repeats:
        say(f"{repeats[0]}" + (f" ({len(repeats)} repeated rows in all)" if repeats[1:] else ""))
    return list(kept.values())


def _lacking(choices: Choices, names: Iterable[str]) -> list[str]:
    """What the names lack of the choice that they come nearest to. Nothing, if they satisfy one."""
    present = set(names)
    lacks = [[name for name in choice if name not in present] for choice in choices]
    return min(lacks, key=len)


def _header(path: Path, choices: Choices, candidates: Iterable[Grid]) -> tuple[list[str], Grid]:
    """The first header that fits, and the rows under it."""
    lacking = list(choices[0])
    for grid in candidates:
        with suppress(UnclosedQuote):  # under the wrong separator, quotation marks may seem never to close
            for _, cells in islice(grid, _TITLE_ROWS + 1):
                missing = _lacking(choices, map(column_name, cells))
                if not missing:
                    return cells, grid
                lacking = min(lacking, missing, key=len)
    raise CaplError(f"{path} needs a header with the columns {', '.join(choices[0])}; it lacks {', '.join(lacking)}")


def _sheet(path: Path, choices: Choices, chosen: str | None) -> Grid:
    """The chosen sheet, or else the one visible sheet that has the columns."""
    sheets = read_sheets(path)
    if named := [sheet for sheet in sheets if chosen and name_key(sheet.name) == name_key(chosen)]:
        return iter(named[0].rows)
    fitting = []
    for sheet in sheets:
        with suppress(CaplError):
            if any(_header(path, choices, [iter(sheet.rows)])[1]):
                fitting.append(sheet)
    visible = [sheet for sheet in fitting if sheet.is_visible]
    if not fitting:
        _header(path, choices, [iter(sheet.rows) for sheet in sheets])  # says what is lacking, if a column is
        raise CaplError(f"{path} has no rows")
    if len(visible) != 1:
        names = ", ".join(repr(sheet.name) for sheet in visible or fitting)
        found = f"no sheet {chosen!r}, but " if chosen else ""
        found += f"several sheets that fit ({names})" if visible else f"the columns only in a hidden sheet ({names})"
        raise CaplError(f"{path} has {found}; choose with --sheet NAME")
    if chosen:
        say(f"{path} has no sheet {chosen!r}; reading {visible[0].name!r}, the only one that fits")
    return iter(visible[0].rows)


def _rows(path: Path, header: list[str], grid: Grid, wanted: Callable[[str], object]) -> Iterator[Row]:
    names = list(map(column_name, header))
    headers = dict(zip(names, map(cell_text, header), strict=True))
    while not names[-1]:
        names.pop()
    if repeated := [name for name in names if wanted(name) and names.count(name) > 1]:
        raise CaplError(f"{path} has two columns named {repeated[0]!r}")
    padding, titles = [""] * len(names), [headers[name].lower() or None for name in names]
    for line, written in grid:
        cells = list(map(cell_text, written))
        row = Row(path, line, dict(zip(names, cells + padding, strict=False)), headers)
        if any(cells[len(names) :]):
            raise row.error("it has more cells than the header; put quotes around text that holds the separator")
        # The header may come again, as on each printed page, or be merged over two rows.
        filled = len(cells) - cells.count("")
        if sum(map(eq, map(str.lower, cells), titles)) < min(2, filled):
            yield row


def cell_text(cell: str) -> str:
    """Without the space around it, or the apostrophe that kept it from being a formula."""
    cell = cell.strip().strip("\u200b\ufeff")
    return cell[1:] if cell[:1] == "'" and cell[1:].startswith(_FORMULA_STARTS) else cell


def _without_totals(rows: Iterator[Row]) -> Iterator[Row]:
    """A total's row is a label such as "Total", and then only figures."""
    row = next(rows, None)
    while row:
        following = next(rows, None)
        label, *others = filter(None, row.cells.values()) if any(row.cells.values()) else [""]
        is_total = _TOTAL.fullmatch(label) or (not following and _LAST_TOTAL.fullmatch(label))
        if is_total and all(_FIGURE.fullmatch(cell) or _TOTAL.fullmatch(cell) for cell in others):
            say(str(row.error(f"{label!r} is a total, and is left out")))
        else:
            yield row
        row = following


def _json_rows(path: Path, choices: Choices, encoding: str) -> Iterator[Row]:
    for line, fields in read_objects(path, encoding):
        headers = {column_name(key): key for key in fields}
        row = Row(path, line, {name: _json_text(fields[key]) for name, key in headers.items()}, headers)
        if missing := _lacking(choices, row.cells):
            raise row.error(f"it lacks {', '.join(missing)}")
        yield row


def _json_text(value: object, separator: str = " | ") -> str:
    if isinstance(value, list):
        return separator.join(_json_text(item, " ") for item in value)
    return "" if value is None else str(value).strip()


def safe_cells(row: Iterable[object]) -> list[object]:
    """An apostrophe before each text that a spreadsheet would run as a formula."""
    return [f"'{c}" if isinstance(c, str) and c.lstrip(" ").startswith(_FORMULA_STARTS) else c for c in row]


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    """With a byte-order mark, which Excel needs to read UTF-8."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows(map(safe_cells, rows))
    return "\ufeff" + buffer.getvalue()


def write_csv(path: Path, rows: Iterable[Sequence[object]]) -> None:
    write_output(path, csv_text(rows))
