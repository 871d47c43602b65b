"""What forgetting did, and what it leaves to the user: their own and edited files, which capl may not change."""

import html
import re
import zipfile
from collections import Counter
from collections.abc import Collection, Container, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from capl.core.files import safe_name
from capl.core.names import name_key

_SEARCHED = {".html", ".htm", ".csv", ".tsv", ".txt", ".json", ".jsonl", ".textgrid", ".xlsx"}
_SAVED_AS = ("utf-8", "utf-16", "cp932", "cp1252")  # by Excel and Praat
_MAX_BYTES = 2**28
_EMBEDDED = re.compile(rb"[A-Za-z0-9+/]{200,}")  # a page's audio


@dataclass
class Outcome:
    removed: dict[Path, Counter[str]] = field(default_factory=dict)  # in each folder, how many of each kind
    left: dict[Path, str] = field(default_factory=dict)  # each file that capl may not touch, with what it is
    notes: list[str] = field(default_factory=list)

    def count(self, folder: Path, kind: str, number: int) -> None:
        if number:
            self.removed.setdefault(folder, Counter())[kind] += number

    def note(self, message: str) -> None:
        if message not in self.notes:
            self.notes.append(message)


def find_traces(
    folder: Path, subfolders: Iterable[str], capls: Container[str], speakers: Collection[str], ids: Collection[str]
) -> dict[Path, str]:
    """Among the files of the folder and of those subfolders, but for capl's own."""
    found = {}
    keys = [*map(safe_name, speakers), *map(safe_name, ids)]
    for path in sorted([*folder.iterdir(), *(path for name in subfolders for path in (folder / name).rglob("*"))]):
        name = path.relative_to(folder).as_posix()
        if path.is_file() and name not in capls:
            if any(key in name for key in keys):
                voice = ", and it holds their voice" if path.suffix == ".html" else ""
                found[path] = f"theirs, but edited since capl wrote it{voice}"
            elif path.suffix.lower() in _SEARCHED and mentions(path, speakers):
                found[path] = "it names them, and was made or edited by you"
    return found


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
