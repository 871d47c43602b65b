"""Takes hold of a batch folder, without touching any file that capl did not write.

Its results survive a kill, a full disk or a wrong command at any moment.
"""

import re
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from pathlib import Path

from capl.core import stored
from capl.core.errors import CaplError
from capl.core.files import append_durably, file_digest, replacing, safe_name
from capl.core.ledger import Ledger, claim
from capl.core.progress import say
from capl.core.result import Assessment
from capl.core.stored import Batch, Key, keep_sites, parse_result, raw_lines

_COPIES = "recordings"  # unpacked from a ZIP
_LONGEST_STEM = 40  # so that a copy's path stays within Windows's limit


class Journal:
    """Sorts the stored results by reading alone; `tidy` then moves them.

    `current` gives a result as it should stand now, or None if it is out of date.
    """

    def __init__(self, folder: Path, current: Callable[[Assessment], Assessment | None]) -> None:
        self._folder, self._current = folder, current
        self._results, self._replaced = folder / stored.RESULTS_FILE, folder / stored.REPLACED_FILE
        self._keys: set[Key] = set()
        self._outdated: set[int] = set()
        self._has_changes = False
        self.kept = self._sort(self._results, taken=())  # each id's line number
        self.restored = self._sort(self._replaced, taken=self.kept)

    def tidy(self) -> None:
        """Each step leaves every result in at least one of the two files."""
        self._results.touch()
        if self._outdated:
            append_durably(self._replaced, _lines_at(self._results, self._outdated))
            count, name = len(self._outdated), self._replaced.name
            say(f"{count} earlier results are cut short, out of date or not in this corpus; moved to {name}")
        if self._outdated or self.restored or self._has_changes:
            with replacing(self._results) as file:
                for path, chosen in ((self._results, self.kept), (self._replaced, self.restored)):
                    file.writelines(map(self._as_it_stands, _lines_at(path, set(chosen.values()))))
        if self.restored:
            restored = set(self.restored.values())
            with replacing(self._replaced) as file:
                file.writelines(line for number, line in enumerate(raw_lines(self._replaced)) if number not in restored)
        keep_sites(self._folder, self._keys)

    def _sort(self, path: Path, taken: Container[str]) -> dict[str, int]:
        chosen: dict[str, int] = {}
        for number, line in enumerate(raw_lines(path)):
            if result := _parse_whole(line):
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


def stored_results(path: Path) -> Iterator[Assessment]:
    return filter(None, map(_parse_whole, raw_lines(path)))


def _parse_whole(line: bytes) -> Assessment | None:
    try:
        return parse_result(line) if line.endswith(b"\n") else None
    except ValueError:
        return None


def _lines_at(path: Path, numbers: Container[int]) -> Iterator[bytes]:
    return (line for number, line in enumerate(raw_lines(path)) if number in numbers)


def output_name(recording_id: str, kind: str, suffix: str) -> str:
    return f"{kind}/{safe_name(recording_id)}{suffix}"


def textgrid_name(recording_id: str) -> str:
    return output_name(recording_id, "textgrids", ".TextGrid")


def copy_folder(speaker: str | None) -> str:
    return f"{_COPIES}/{safe_name(speaker or '')}/"


def copy_name(speaker: str | None, file: Path) -> str:
    """Its content is in its path, so that a second attempt never overwrites the first."""
    return f"{copy_folder(speaker)}{file_digest(file)[:8]}/{file.stem[-_LONGEST_STEM:]}{file.suffix}"


def copy_at(stored_path: str) -> str:
    """The name that a result's audio has if it is a copy, wherever the folder lay."""
    return "/".join(re.split(r"[/\\]", stored_path)[-4:])


def copies(ledger: Ledger) -> list[str]:
    return [name for name in ledger.names if name.startswith(f"{_COPIES}/")]


def is_batch_folder(folder: Path) -> bool:
    try:
        return Batch.read_state(folder).assessed is not None or _holds_batch_results(folder)
    except CaplError:
        if (folder / stored.RESULTS_FILE).exists():
            raise
        return False  # another program's batch.json


@contextmanager
def claimed(folder: Path) -> Iterator[Ledger]:
    """Refuses a folder that has the user's own files under a batch's names, before it changes anything."""
    has_state = Batch.read_state(folder).assessed is not None
    is_from_first_release = not has_state and _holds_batch_results(folder)
    if not has_state:
        every = [*stored.JOURNALS, *stored.SUMMARIES, stored.STATE_FILE]
        Ledger(folder, "batch").require_free([stored.SITES_FILE] if is_from_first_release else every)
    with claim(folder, "batch") as ledger:
        if is_from_first_release:
            adopt_first_release(ledger)
        yield ledger


def _holds_batch_results(folder: Path) -> bool:
    """Release 0.1.0 left no state, but only a batch gives results a fingerprint. If all failed, there are none."""
    path = folder / stored.RESULTS_FILE
    if path.is_file() and not path.stat().st_size:
        return (folder / stored.FAILURES_FILE).is_file() and (folder / ".lock").is_file()
    return path.is_file() and any(result.fingerprint for result in stored_results(path))


def adopt_first_release(ledger: Ledger) -> None:
    """Release 0.1.0 kept no ledger, so its files are known by their names, and its table by its header."""
    folder = ledger.folder
    names = [stored.SPEAKERS_FILE, stored.LEVEL_MODEL_FILE]
    for journal in (stored.RESULTS_FILE, stored.REPLACED_FILE):
        names += [textgrid_name(str(result.id)) for result in stored_results(folder / journal)]
    if (folder / stored.SPEAKERS_TABLE).is_file():
        header = (folder / stored.SPEAKERS_TABLE).read_text("utf-8-sig", "replace").partition("\n")[0]
        if header.startswith("speaker,recordings,score,level,") and header.endswith(",other sites"):
            names.append(stored.SPEAKERS_TABLE)
    for name in names:
        ledger.adopt(name)
