"""The cells of a table's file: CSV or TSV, an Excel workbook as Excel shows it, or JSON with or without gzip.

CSV, TSV and JSON Lines are read a line at a time, so that a table of any length fits in memory.
"""

import csv
import gzip
import io
import json
import re
import warnings
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from capl.core.errors import CaplError
from capl.core.files import read_lines

Grid = Iterator[tuple[int, list[str]]]  # each row's number and cells

_MAX_CELL = 2**24  # characters

_MAX_UNPACKED_BYTES = 200 * 2**20
_OTHER_FORMATS = {".xls": "Excel's old", ".xlsb": "Excel's binary", ".ods": "OpenDocument's", ".numbers": "Numbers'"}
_OLE_START = b"\xd0\xcf\x11\xe0"  # of Excel's old format, which also wraps a workbook that has a password

MAX_BYTES = 2**30


class UnclosedQuote(CaplError):
    def __init__(self, path: Path, line: int) -> None:
        super().__init__(f"{path}, row {line}: a quotation mark is never closed, so later rows fall into its cell")


def grids(path: Path, encoding: str) -> Iterator[Grid]:
    """The file under each separator that it may have."""
    lines: Callable[[], Iterable[str]] = partial(read_lines, path, encoding)
    if not path.is_file():  # a pipe cannot be read twice
        lines = list(lines()).copy
    csv.field_size_limit(_MAX_CELL)
    for delimiter in ",;":
        yield _grid(path, lines(), delimiter)
    yield _grid(path, lines(), "\t", quotes_are_text=not _quotes_whole_cells(lines()))


def _quotes_whole_cells(lines: Iterable[str]) -> bool:
    """Excel does. In a plain tab-separated file, a quotation mark is only text."""
    try:
        return not any("\t" in "".join(cells) for cells in csv.reader(lines, delimiter="\t", strict=True))
    except csv.Error:
        return False


def _grid(path: Path, lines: Iterable[str], delimiter: str, quotes_are_text: bool = False) -> Grid:
    quoting = csv.QUOTE_NONE if quotes_are_text else csv.QUOTE_MINIMAL
    without_end_mark = (line.rstrip("\x1a") for line in lines)
    reader = csv.reader(without_end_mark, delimiter=delimiter, quoting=quoting, skipinitialspace=True)  # type: ignore[arg-type]
    swallowed_rows = re.compile(rf"\n[^\n]*\.\w{{3,4}}{delimiter}|{delimiter}[^\n]*\n\Z")
    line = 1
    try:
        for cells in reader:
            if reader.line_num > line and swallowed_rows.search("".join(cells)):
                raise UnclosedQuote(path, line)
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise UnclosedQuote(path, line) from error


class Sheet(NamedTuple):
    name: str
    is_visible: bool
    rows: list[tuple[int, list[str]]]  # each one's number and cells


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm", *_OTHER_FORMATS) or (path.is_file() and zipfile.is_zipfile(path))


def read_sheets(path: Path) -> list[Sheet]:
    import openpyxl

    if owner := _OTHER_FORMATS.get(path.suffix.lower()):
        raise CaplError(f"{path} is in {owner} format; save it as .xlsx or 'CSV UTF-8'")
    try:
        content = path.read_bytes()
    except OSError as error:
        raise CaplError(f"cannot read {path}: {error.strerror}", "file_missing") from error
    if content.startswith(_OLE_START):
        raise CaplError(f"{path} has a password, or is in Excel's old format; save it as .xlsx with no password")
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MAX_UNPACKED_BYTES:
                raise CaplError(f"{path} unpacks to more than {_MAX_UNPACKED_BYTES >> 20} MB; save it as 'CSV UTF-8'")
        with warnings.catch_warnings(action="ignore"):  # about styles and other parts that we do not read
            book = openpyxl.load_workbook(io.BytesIO(content), data_only=True)
    except CaplError:
        raise
    except Exception as error:  # the ZIP, XML and Excel readers each raise their own kinds
        raise CaplError(
            f"{path} is damaged, or is not an Excel workbook; download it again, or save it as .xlsx or 'CSV UTF-8'"
        ) from error
    return [Sheet(sheet.title, sheet.sheet_state == "visible", _rows(sheet)) for sheet in book.worksheets]


def _rows(sheet: Any) -> list[tuple[int, list[str]]]:
    texts: dict[int, dict[int, str]] = defaultdict(dict)
    # Its public iterators would make every empty cell up to the farthest one that has a colour.
    for (row, column), cell in sheet._cells.items():
        if cell.value is not None:
            texts[row][column] = _shown(cell)
    # A cell that is merged downwards speaks for each of its rows, as a name beside several recordings does.
    for merged in sheet.merged_cells.ranges:
        if text := texts.get(merged.min_row, {}).get(merged.min_col):
            for row in texts.keys() & range(merged.min_row, merged.max_row + 1):
                texts[row][merged.min_col] = text
    return [(row, [own.get(column, "") for column in range(1, max(own) + 1)]) for row, own in sorted(texts.items())]


def _shown(cell: Any) -> str:
    """The number 7 in the format 000 is "007". Excel stores a carriage return as _x000D_."""
    from openpyxl.utils.escape import unescape

    if isinstance(cell.value, int) and re.fullmatch("0+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    return re.sub(r"\r\n?", "\n", unescape(str(cell.value)))


def is_json(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith((".json", ".jsonl", ".ndjson"))


def read_objects(path: Path, encoding: str = "utf-8") -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with its row: its line, or its place in the list."""
    lines = _unpacked(path) if path.suffix.lower() == ".gz" else read_lines(path, encoding, MAX_BYTES)
    filled = ((row, line) for row, line in enumerate(lines, 1) if line.strip())
    if not (first := next(filled, None)):
        return
    filled_lines = chain([first], filled)
    values: Iterator[tuple[int, Any]]
    if first[1].lstrip().startswith("["):
        values = enumerate(_parsed("".join(line for _, line in filled_lines), f"{path} is not one JSON list"), 1)
    else:
        values = ((row, _parsed(line, f"{path}, row {row}: it is not one JSON object")) for row, line in filled_lines)
    for row, value in values:
        if not isinstance(value, dict):
            raise CaplError(f"{path}, row {row}: it is not one JSON object")
        yield row, value


def _parsed(text: str, complaint: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise CaplError(complaint) from error


def _unpacked(path: Path) -> Iterator[str]:
    left = MAX_BYTES
    try:
        with gzip.open(path, "rt", encoding="utf-8-sig") as file:
            while line := file.readline(left + 1):
                if (left := left - len(line)) < 0:
                    raise CaplError(f"{path} unpacks to more than the limit of {MAX_BYTES:,} bytes; split it")
                yield line
    except (OSError, EOFError, UnicodeError, zlib.error) as error:
        raise CaplError(f"{path} is not a whole gzip file of UTF-8 text; copy it again") from error
