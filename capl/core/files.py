"""Reading users' text files, and writing outputs without losing anything."""

import codecs
import hashlib
import os
import re
import secrets
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from capl.core.errors import CaplError

DIGEST_LENGTH = 16
PARTIAL_FILES = ".capl-*.partial"  # what a killed writer leaves behind

# UTF-32's first, since one of them begins as UTF-16's does.
_BYTE_ORDER_MARKS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}


def read_text(path: Path, encoding: str = "utf-8", max_bytes: int | None = None) -> str:
    return "".join(read_lines(path, encoding, max_bytes))


def read_lines(path: Path, encoding: str = "utf-8", max_bytes: int | None = None) -> Iterator[str]:
    """One line in memory at a time, each with its line break.

    One `encoding` serves all of a command's inputs, such as a ZIP's names, so a file that is UTF-8 is read as that.
    """
    try:
        if max_bytes and path.stat().st_size > max_bytes:
            raise CaplError(f"{path} is larger than the limit of {max_bytes:,} bytes for this kind of file")
        with path.open(encoding="utf-8" if encoding != "utf-8" and _is_utf8(path) else encoding) as file:
            for number, line in enumerate(file):
                if "\0" in line:
                    raise UnicodeError
                yield line if number else line.removeprefix("\ufeff")
    except OSError as error:
        raise CaplError(f"cannot read {path}: {error.strerror}", "file_missing") from error
    except LookupError as error:
        raise CaplError(f"unknown encoding {encoding!r}; try utf-8, utf-16, cp932 or cp1252") from error
    except UnicodeError as error:
        raise CaplError(_encoding_advice(path, encoding)) from error


def _is_utf8(path: Path) -> bool:
    if not path.is_file():  # a pipe cannot be read twice
        return False
    with suppress(UnicodeError), path.open(encoding="utf-8") as file:
        return sum(not line.isascii() for line in file) > 0
    return False


def _encoding_advice(path: Path, tried: str) -> str:
    head = b""
    if path.is_file():  # a pipe cannot be read twice
        with path.open("rb") as file:
            head = file.read(4)
    for encoding, marks in _BYTE_ORDER_MARKS.items():
        if head.startswith(marks) and encoding != codecs.lookup(tried).name:
            return f"{path} is {encoding.upper()} text. Give --encoding {encoding}, or save it as UTF-8"
    return (
        f"{path} is not {tried.upper()} text. Save it as UTF-8 (in Excel: 'CSV UTF-8'), or name the "
        "encoding of a table or text: that of the Windows that saved it, such as --encoding cp932 or cp1252"
    )


def path_text(path: Path | str) -> str:
    """A path as text that JSON can hold. On Linux a name may have bytes that are not UTF-8; they become \\xNN."""
    return os.fsencode(path).decode(errors="backslashreplace")


def text_path(text: str) -> Path:
    """Undoes `path_text`."""
    escaped = re.compile(r"\\x([89a-f][0-9a-f])")
    return Path(text if os.name == "nt" else escaped.sub(lambda byte: chr(0xDC00 + int(byte[1], 16)), text))


def write_atomically(path: Path, content: str | bytes) -> None:
    """Readers see the old file or the whole new one, whenever the writer dies."""
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block has ended well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = partial_path(path.parent)
    try:
        with partial.open("w+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        with explaining_refusal(path):
            partial.replace(path)
    except OSError as error:
        if error.filename not in (None, str(partial)):
            raise
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error  # the name that the user knows
    finally:
        partial.unlink(missing_ok=True)


def append_durably(path: Path, lines: Iterable[bytes]) -> None:
    """They are on the disk when this returns, and start on a new line even if a kill cut the last one short."""
    with path.open("a+b") as file:
        file.seek(max(0, file.tell() - 1))
        if file.read() not in (b"", b"\n"):
            file.write(b"\n")
        file.writelines(line.rstrip(b"\n") + b"\n" for line in lines)
        file.flush()
        os.fsync(file.fileno())


def partial_path(folder: Path) -> Path:
    return folder / PARTIAL_FILES.replace("*", secrets.token_hex(8))


@contextmanager
def explaining_refusal(path: Path) -> Iterator[None]:
    """Windows lets no one replace or remove a file that Excel has open."""
    try:
        yield
    except PermissionError as error:
        raise CaplError(
            f"{path} is open in another program, such as Excel, or is read-only; close it and run the command again"
        ) from error


def refuse_overwrite(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    existing = [output for output in outputs if output and output.exists()]
    for source in inputs:
        for output in existing:
            if source and source.exists() and output.samefile(source):
                raise CaplError(f"{output} is an input, so it will not be overwritten; choose another output")


def digest(*parts: object) -> str:
    """A short stable name for content: bytes as they are, anything else by its repr."""
    state = hashlib.sha256()
    for part in parts:
        state.update(hashlib.sha256(part if isinstance(part, bytes) else repr(part).encode()).digest())
    return state.hexdigest()[:DIGEST_LENGTH]


def safe_name(name: str) -> str:
    """A file name that stays in its folder, and that no other name shares on any file system."""
    readable = re.sub(r"\W+", "-", unicodedata.normalize("NFKC", name)).strip("-")[:40]
    return f"{readable or 'unnamed'}-{digest(name)[:10]}"


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:DIGEST_LENGTH]


def digest_if_readable(path: Path) -> str | None:
    """None for a file that is missing or closed to us. A file's segments, which come in turn, share one reading."""
    try:
        status = path.stat()
        version = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        return _digest_of_version(path, version) if path.is_file() else None
    except (OSError, ValueError):
        return None


@lru_cache(maxsize=64)
def _digest_of_version(path: Path, version: tuple[int, ...]) -> str:
    return file_digest(path)
