"""Remembers which command wrote what in an output folder, so that each replaces and removes only its own files."""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from capl.core.errors import CaplError
from capl.core.files import (
    PARTIAL_FILES,
    digest_if_readable,
    explaining_refusal,
    file_digest,
    partial_path,
    replacing,
    write_atomically,
)
from capl.core.progress import say

LEDGER_FILE = "written-by-capl.txt"

_LOOSE_FILE = f".{LEDGER_FILE}"  # for single files, which lie among the user's own
LOCK_FILE = ".capl.lock"
_HEADER, _VERSION = "# capl-ledger ", 2
_BEGUN = "-"  # stands for the digest of a file that is still being written


@dataclass
class _Entry:
    command: str
    digests: set[str] = field(default_factory=set)


class Ledger:
    """One command's view of a folder's list. A name is a path within the folder, with forward slashes.

    A file is capl's only while its content is what capl wrote. Once edited, it is the user's.
    To write, get the ledger from `claim`.
    """

    def __init__(self, folder: Path, command: str, file: str = LEDGER_FILE) -> None:
        self.folder, self.command = folder, command
        self._path = folder / file
        self._entries: dict[str, _Entry] = {}
        lines = self._path.read_text("utf-8", "surrogateescape").split("\n") if self._path.exists() else [""]
        self._is_version_1 = any(lines) and not lines[0].startswith(_HEADER)
        if lines[0].startswith(_HEADER) and lines[0] != f"{_HEADER}{_VERSION}":
            raise CaplError(f"{self._path} was written by a later release; upgrade capl")
        for line in lines:
            fields = _from_version_1(line) if self._is_version_1 else line.split("\t", 2)
            if len(fields) == 3 and fields[2]:
                self._add(*fields)

    @property
    def names(self) -> list[str]:
        """What this command has written here, edited since or not."""
        return [name for name, entry in self._entries.items() if entry.command == self.command]

    @property
    def commands(self) -> set[str]:
        return {entry.command for entry in self._entries.values()}

    def owns(self, name: str) -> bool:
        entry, path = self._entries.get(name), self.folder / name
        if not entry or entry.command != self.command or not path.is_file():
            return False
        with explaining_refusal(path):
            return file_digest(path) in entry.digests

    def require_free(self, names: Iterable[str]) -> None:
        """Call it before any work, with every name that may be written."""
        for name in names:
            if os.path.lexists(self.folder / name) and not self.owns(name):
                writer = self._entries[name].command if name in self._entries else self.command
                whose = "not written by capl, or was edited since"
                if writer != self.command:
                    whose = f"written by capl {writer}"
                raise CaplError(
                    f"{self.folder / name} was {whose}, so it will not be overwritten; "
                    "move or rename it, or choose another output"
                )

    def write(self, name: str, content: str | bytes) -> None:
        with self.writing(name) as file:
            file.write(content.encode() if isinstance(content, str) else content)

    @contextmanager
    def writing(self, name: str) -> Iterator[BinaryIO]:
        """The file is listed before it takes its place, so that no kill or full disk leaves one of ours unlisted."""
        self.require_free([name])
        self._note(name, _BEGUN)
        with replacing(self.folder / name) as file:
            yield file
            file.flush()
            self._note(name, file_digest(Path(file.name)))

    def take(self, source: Path, name: str) -> None:
        """Move a file of the same drive into place."""
        self.require_free([name])
        self._note(name, file_digest(source))
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        with explaining_refusal(self.folder / name):
            source.replace(self.folder / name)

    def adopt(self, name: str) -> None:
        """Take over a file of a release that kept no ledger."""
        if digest := digest_if_readable(self.folder / name):
            self._note(name, digest)

    def keep_only(self, names: Iterable[str]) -> None:
        """Remove this command's other files."""
        for name in self.remove(set(self.names).difference(names)):
            say(f"{self.folder / name} is out of date, but is left in place because it was edited")
        self._save()

    def remove(self, names: Iterable[str]) -> list[str]:
        """Also the subfolders that this empties. Returns those that stay, because the user has edited them."""
        edited, listed = [], sorted(set(names).intersection(self.names))
        for name in listed:
            path = self.folder / name
            if self.owns(name):
                with explaining_refusal(path):
                    path.unlink()
                self._remove_empty_folders(path.parent)
            elif os.path.lexists(path):
                edited.append(name)
            del self._entries[name]
        if listed:
            self._save()
        return edited

    def remove_leftovers(self) -> None:
        """What a killed writer left may hold a student's voice."""
        subfolders = {name.partition("/")[0] for name in self._entries if "/" in name}
        leftovers = list(self.folder.glob(PARTIAL_FILES))
        leftovers += (path for subfolder in subfolders for path in (self.folder / subfolder).rglob(PARTIAL_FILES))
        for path in leftovers:
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    def _remove_empty_folders(self, folder: Path) -> None:
        while folder != self.folder and not folder.is_symlink() and not any(folder.iterdir()):
            folder.rmdir()
            folder = folder.parent

    def _save(self) -> None:
        lines = [
            f"{digest}\t{entry.command}\t{name}"
            for name, entry in sorted(self._entries.items())
            for digest in sorted(entry.digests - {_BEGUN}) or [_BEGUN]
        ]
        write_atomically(self._path, "\n".join([f"{_HEADER}{_VERSION}", *lines, ""]).encode(errors="surrogateescape"))
        self._is_version_1 = False

    def _note(self, name: str, digest: str) -> None:
        if self._is_version_1:
            self._save()
        self._add(digest, self.command, name)
        self.folder.mkdir(parents=True, exist_ok=True)
        with self._path.open("a", encoding="utf-8", errors="surrogateescape") as file:
            header = "" if file.tell() else f"{_HEADER}{_VERSION}"
            file.write(f"{header}\n{digest}\t{self.command}\t{name}")  # a new line, in case a full disk cut the last

    def _add(self, digest: str, command: str, name: str) -> None:
        if name not in self._entries or self._entries[name].command != command:
            self._entries[name] = _Entry(command)
        self._entries[name].digests.add(digest)


def _from_version_1(line: str) -> list[str]:
    """Its lines are a digest and a name. The name shows the command."""
    digest, _, name = line.partition(" ")
    if name.endswith(".html") or name == "gradebook.csv":
        return [digest, "report", name]
    return [digest, "export" if name.endswith(".csv") and name != "speakers.csv" else "batch", name]


def pages_without_a_ledger(folder: Path) -> list[str]:
    """Release 0.1.0 kept no ledger, so its report's pages are known by their names and their titles."""
    if (folder / LEDGER_FILE).exists():
        return []
    named = [path for path in folder.glob("speakers/*.html") if re.fullmatch(r".+-[0-9a-f]{10}", path.stem)]
    pages = [path for path in (folder / "index.html", *named) if path.is_file()]
    ours = [path for path in pages if " · capl</title>\n<style>:root".encode() in path.read_bytes()]
    return [path.relative_to(folder).as_posix() for path in ours]


@contextmanager
def claim(folder: Path, command: str) -> Iterator[Ledger]:
    """Keeps every other command from writing to the folder. The system holds the lock, so it ends with the process."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK_FILE)
    try:
        lock.acquire(timeout=0)
    except Timeout as error:
        raise CaplError(
            f"another capl batch or other command is writing to {folder}; wait for it or choose another folder", "busy"
        ) from error
    try:
        for page in pages_without_a_ledger(folder):
            Ledger(folder, "report").adopt(page)
        ledger = Ledger(folder, command)
        ledger.remove_leftovers()
        yield ledger
    finally:
        lock.release()


@contextmanager
def staged(folder: Path, command: str, expected: Iterable[str] = (), replaces: bool = False) -> Iterator[Path]:
    """An empty folder to fill, whose files then move to `folder`. It `replaces` the user's own only if they chose so.

    The `expected` names are checked first, so that no long work is lost.
    """
    with claim(folder, command) as ledger:
        ledger.require_free(() if replaces else expected)
        (scratch := partial_path(folder)).mkdir()
        try:
            yield scratch
            files = {path.relative_to(scratch).as_posix(): path for path in scratch.rglob("*") if path.is_file()}
            for name in files if replaces else ():
                ledger.adopt(name)
            ledger.require_free(files)
            for name, path in sorted(files.items()):
                ledger.take(path, name)
        finally:
            shutil.rmtree(scratch)


def require_writable(path: Path) -> Ledger:
    """For a single file. It takes no lock, so that many commands can write to one folder at once."""
    ledger = Ledger(path.parent, "train")  # one file of a fitted model may be fitted again
    if not ledger.owns(path.name):
        ledger = Ledger(path.parent, "file", _LOOSE_FILE)
    if path.is_file() and not path.stat().st_size:  # as a script's temporary file is
        ledger.adopt(path.name)
    ledger.require_free([path.name])
    return ledger


def write_output(path: Path, content: str | bytes) -> None:
    """Replaces a file only if capl wrote it, and it was not edited since."""
    data = content.encode() if isinstance(content, str) else content
    if path.is_char_device() or path.is_fifo():
        path.write_bytes(data)
    elif not (path.is_file() and path.read_bytes() == data):
        target = path.resolve() if path.is_symlink() else path
        require_writable(target).write(target.name, data)


def saved(save: Callable[[Path], object]) -> bytes:
    """The file that a model's `save` writes."""
    with TemporaryDirectory() as scratch:
        save(Path(scratch, "model"))
        return Path(scratch, "model").read_bytes()
