"""The batch folder's results, which survive a kill, a full disk or a wrong command at any moment."""

import os
from collections.abc import Callable, Container, Iterator
from pathlib import Path

from capl.core.files import replacing
from capl.core.progress import say
from capl.core.result import Assessment
from capl.core.stored import REPLACED_FILE, RESULTS_FILE, parse_result, raw_lines
from capl.core.stored_sites import Key, keep_sites


class Journal:
    """Sorts the stored results by reading alone; `tidy` then moves them.

    `current` gives a result as it should stand now, or None if it is out of date.
    """

    def __init__(self, folder: Path, current: Callable[[Assessment], Assessment | None]) -> None:
        self._folder, self._current = folder, current
        self._results, self._replaced = folder / RESULTS_FILE, folder / REPLACED_FILE
        self._keys: set[Key] = set()
        self._outdated: set[int] = set()
        self._has_changes = False
        self.kept = self._sort(self._results, taken=())  # each id's line number
        self.restored = self._sort(self._replaced, taken=self.kept)

    def tidy(self) -> None:
        """Each step leaves every result in at least one of the two files."""
        self._results.touch()
        if self._outdated:
            self._set_aside()
        if self._outdated or self.restored or self._has_changes:
            with replacing(self._results) as file:
                for path, chosen in ((self._results, self.kept), (self._replaced, self.restored)):
                    file.writelines(map(self._as_it_stands, _lines_at(path, set(chosen.values()))))
        if self.restored:
            restored = set(self.restored.values())
            with replacing(self._replaced) as file:
                file.writelines(line for number, line in _numbered(self._replaced) if number not in restored)
        keep_sites(self._folder, self._keys)

    def _sort(self, path: Path, taken: Container[str]) -> dict[str, int]:
        chosen: dict[str, int] = {}
        for number, line in _numbered(path):
            if result := parse_whole(line):
                self._keys.add((result.id, result.fingerprint))
            name = str(result and result.id)
            if result and name not in taken and name not in chosen and (current := self._current(result)):
                chosen[name] = number
                self._has_changes |= current != result
            elif path == self._results:
                self._outdated.add(number)
        return chosen

    def _as_it_stands(self, line: bytes) -> bytes:
        result = parse_result(line)
        current = self._current(result) or result
        return line if current == result else current.to_json().encode() + b"\n"

    def _set_aside(self) -> None:
        with self._replaced.open("a+b") as file:
            file.seek(max(0, file.tell() - 1))
            if file.read() not in (b"", b"\n"):
                file.write(b"\n")
            file.writelines(line.rstrip(b"\n") + b"\n" for line in _lines_at(self._results, self._outdated))
            file.flush()
            os.fsync(file.fileno())
        count = len(self._outdated)
        say(f"{count} earlier results are cut short, out of date or not in this corpus; moved to {REPLACED_FILE}")


def stored_results(path: Path) -> Iterator[Assessment]:
    return filter(None, (parse_whole(line) for _, line in _numbered(path)))


def parse_whole(line: bytes) -> Assessment | None:
    try:
        return parse_result(line) if line.endswith(b"\n") else None
    except ValueError:
        return None


def _numbered(path: Path) -> Iterator[tuple[int, bytes]]:
    return enumerate(raw_lines(path))


def _lines_at(path: Path, numbers: Container[int]) -> Iterator[bytes]:
    return (line for number, line in _numbered(path) if number in numbers)
