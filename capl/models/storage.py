"""Versioned files of fitted models: safetensors with a JSON description, or plain JSON.

Each records which files it was fitted on, and so whether it is stale.
"""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from capl.core.errors import CaplError
from capl.core.files import digest_if_readable, file_digest, read_text, write_atomically

# The version that this release writes, for each kind of file. Earlier versions are read too.
VERSIONS = {
    "manifest": 1,
    "front-end": 1,
    "head": 1,
    "checkpoint": 1,
    "scorer": 4,
    "calibration": 4,
    "recognizer": 2,
    "judge": 1,
    "stage": 1,
    "arrays": 1,
    "stress": 2,
    "fluency": 1,
    "prosody": 1,
    "levels": 3,
    "words": 2,
    "free-speech": 1,
    "word-choice": 1,  # in folders of 0.3.0; nothing reads it
    "unfit-words": 1,
}
FITTED_ON = "fitted_on"  # in any description: the hash of each file that this one was fitted on, by name


def _stamped(kind: str, description: Mapping[str, Any]) -> dict[str, Any]:
    return {"format": f"capl-{kind}", "version": VERSIONS[kind], **description}


def _checked(text: str, kind: str, path: Path) -> dict[str, Any]:
    try:
        description = json.loads(text)
    except ValueError:
        description = None
    if not isinstance(description, dict) or description.pop("format", None) != f"capl-{kind}":
        raise CaplError(f"{path} is not a capl {kind} file")
    if (version := description.pop("version", None)) not in range(1, VERSIONS[kind] + 1):
        raise CaplError(f"{path} has format version {version}, but this capl reads {VERSIONS[kind]}; upgrade capl")
    description.pop(FITTED_ON, None)
    return description


def write_weights(path: Path, kind: str, arrays: Mapping[str, np.ndarray], description: Mapping[str, Any]) -> None:
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    write_atomically(path, save(contiguous, {"capl": json.dumps(_stamped(kind, description))}))


def read_weights(path: Path, kind: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    try:
        with safe_open(path, "np") as file:
            description = _checked((file.metadata() or {}).get("capl", ""), kind, path)
            return {name: file.get_tensor(name) for name in file.keys()}, description  # noqa: SIM118
    except (OSError, SafetensorError) as error:
        raise CaplError(f"cannot read {path} as a capl {kind} file: {error}") from error


def write_json(path: Path, kind: str, description: Mapping[str, Any]) -> None:
    write_atomically(path, json.dumps(_stamped(kind, description), indent=1, ensure_ascii=False) + "\n")


def read_json(path: Path, kind: str) -> dict[str, Any]:
    return _checked(read_text(path), kind, path)


def read_description(path: Path) -> dict[str, Any] | None:
    """As it is stored, for any kind of file. None for one that is not capl's."""
    try:
        if path.suffix == ".json":
            description = json.loads(path.read_bytes())
        else:
            with safe_open(path, "np") as file:
                description = json.loads((file.metadata() or {}).get("capl", ""))
    except (OSError, ValueError, SafetensorError):
        return None
    return description if isinstance(description, dict) and str(description.get("format")).startswith("capl-") else None


class Status(NamedTuple):
    file: Path
    is_recorded: bool  # files of 0.2.0 and before name only their recognizer
    changed: tuple[str, ...]  # the files that it was fitted on, and that are now different or gone


def stamp(file: Path, sources: Iterable[Path]) -> None:
    description = read_description(file) or {}
    description[FITTED_ON] = {source.name: file_digest(source) for source in sorted(sources)}
    kind = description["format"].removeprefix("capl-")
    if file.suffix == ".json":
        write_json(file, kind, description)
    else:
        write_weights(file, kind, read_weights(file, kind)[0], description)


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
