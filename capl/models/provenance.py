"""Which files each fitted file was fitted on, and so whether it is stale."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from capl.core.files import digest_if_readable, file_digest
from capl.models.storage import FITTED_ON, amend_description, read_description


class Status(NamedTuple):
    file: Path
    is_recorded: bool  # files of 0.2.0 and before name only their recognizer
    changed: tuple[str, ...]  # the files that it was fitted on, and that are now different or gone


def stamp(file: Path, sources: Iterable[Path]) -> None:
    amend_description(file, {FITTED_ON: {source.name: file_digest(source) for source in sorted(sources)}})


def restamp(folder: Path) -> None:
    """Declares every file fit for the folder as it now is, as after an adaptation that keeps its scales."""
    sources = {own.file: (read_description(own.file) or {})[FITTED_ON] for own in statuses(folder) if own.is_recorded}
    # A stamp changes its file, so each comes after the files that it rests on, which have fewer sources.
    for file in sorted(sources, key=lambda file: len(sources[file])):
        if sources[file]:
            stamp(file, [folder / name for name in sources[file]])


def statuses(folder: Path, others: Iterable[Path] = ()) -> list[Status]:
    """Of capl's files in a model folder, and of `others` that were fitted on it, such as a pack's level model."""
    files = sorted(file for file in folder.iterdir() if file.suffix in (".json", ".safetensors"))
    described = {file: description for file in (*files, *others) if (description := read_description(file))}
    wanted = {name for description in described.values() for name in description.get(FITTED_ON, ())}
    digests = {file.name: digest_if_readable(file) for file in folder.iterdir() if file.name in wanted}
    found = []
    for file, description in described.items():
        changed = tuple(name for name, own in description.get(FITTED_ON, {}).items() if digests.get(name) != own)
        found.append(Status(file, FITTED_ON in description, changed))
    return found


def stale_note(folder: Path) -> str | None:
    if not (stale := [status for status in statuses(folder) if status.changed]):
        return None
    files = ", ".join(status.file.name for status in stale)
    changed = ", ".join(sorted({name for status in stale for name in status.changed}))
    return f"The model is stale: {changed} changed after the fit of {files}. Run: capl train status"
