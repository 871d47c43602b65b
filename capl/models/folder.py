"""Finds a recognizer by name or folder, with the models that were fitted for it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Protocol, Self, TypeVar

from capl.audio.judged import RecordingLimits
from capl.core.errors import CaplError
from capl.core.files import digest, digest_if_readable, file_digest, write_atomically
from capl.models.hub import snapshot, weight_files
from capl.models.manifest import CANONICAL_HEAD, FRONT_END, HEAD, Manifest, checkpoint_manifest, head_manifest
from capl.models.storage import read_json, read_weights

DEFAULT_FOLDER = Path(__file__).parent / "default"

MANIFEST = "manifest.json"
RECOGNIZER = "recognizer.safetensors"
GRAPH = "recognizer.onnx"
JUDGE = "judge.safetensors"  # a further head, its limits, and under "graph" the graph of the whole network
CALIBRATION = "calibration.json"
SCORER = "scorer.safetensors"
LEVELS = "levels.json"
WORDS = "words.safetensors"
SCRIPT = "script.safetensors"

_RECOGNIZER_FILES = (RECOGNIZER, FRONT_END, HEAD, CANONICAL_HEAD)
_OLD_POINTER = "checkpoint.json"  # named the checkpoint before manifests did


class _HasRecognizer(Protocol):
    @property
    def recognizer(self) -> str | None: ...


Fitted = TypeVar("Fitted", bound=_HasRecognizer)


def require_fit(fitted_for: str | None, recognizer: str, path: Path, refit: str = "fit it again") -> None:
    if fitted_for not in (None, recognizer):
        raise CaplError(
            f"{path} was fitted for another recognizer ({fitted_for}, not {recognizer}). "
            f"Give --model the folder that it was fitted for, or {refit}"
        )


@dataclass(frozen=True, eq=False)
class ModelFolder:
    source: str  # the name or folder of the recognizer
    path: Path
    manifest: Manifest
    weights: str  # identifies what the recognizer hears
    checkpoint: Path | None = None

    @classmethod
    def find(cls, name: str | Path | None = None) -> Self:
        path = DEFAULT_FOLDER if name in (None, "default") else Path(name or "")
        name = str(name or "default")
        manifest = _manifest(path, name)
        if not manifest.checkpoint:
            files = [path / file for file in _RECOGNIZER_FILES if (path / file).is_file()]
            return cls(name, path, manifest, digest(manifest.encoder, manifest.head, *map(digest_if_readable, files)))
        source = str(path) if manifest.checkpoint == "." else manifest.checkpoint
        is_hub_name = not Path(source).exists() and len(Path(source).parts) == 2 and source[0].isalnum()
        checkpoint = snapshot(source) if is_hub_name else Path(source)
        if not (checkpoint / "config.json").is_file():
            raise CaplError(f"{source} is neither a capl model folder (with {MANIFEST}) nor a Hugging Face checkpoint")
        files = sorted([*weight_files(checkpoint), *checkpoint.glob("vocab.json")])
        return cls(
            source, path if path.is_dir() else checkpoint, manifest, digest(*map(file_digest, files)), checkpoint
        )

    @property
    def recognizer(self) -> str:
        """Stamped on everything that is fitted for this folder, and on its results."""
        if self.checkpoint:
            return self.weights
        return self.manifest.recognizer or digest(self.weights, self.manifest.settings())

    @property
    def has_canonical_head(self) -> bool:
        return bool(self.file(RECOGNIZER) or self.file(CANONICAL_HEAD))

    @property
    def hears_room(self) -> bool:
        return bool(self.file(RECOGNIZER) or (self.manifest.head and self.manifest.head.hears_room))

    @cached_property
    def heard_by(self) -> str:
        """Identifies all of the recognizer's outputs. A new judge outdates no fitted model, so `weights` lacks it."""
        return digest(self.weights, file_digest(judge)) if (judge := self.file(JUDGE)) else self.weights

    def recording_limits(self) -> RecordingLimits:
        return RecordingLimits(**read_weights(judge, "judge")[1]["limits"] if (judge := self.file(JUDGE)) else {})

    def file(self, name: str) -> Path | None:
        return self.path / name if (self.path / name).is_file() else None

    def load(self, name: str, read: Callable[[Path], Fitted], instead: Path | None = None) -> Fitted | None:
        """The folder's own file of this name, or the user's, if it was fitted for this recognizer."""
        if not (path := instead or self.file(name)):
            return None
        fitted = read(path)
        require_fit(fitted.recognizer, self.recognizer, path)
        return fitted

    def copy_recognizer(self, folder: Path) -> None:
        """Make `folder` a model folder for the same recognizer."""
        manifest = self.manifest
        if not self.checkpoint:
            for file in filter(None, map(self.file, (*_RECOGNIZER_FILES, GRAPH, JUDGE, MANIFEST))):
                write_atomically(folder / file.name, file.read_bytes())
            if self.file(MANIFEST):
                return  # byte for byte, since later files record its hash
        elif folder.resolve() == self.checkpoint.resolve():
            manifest = replace(manifest, checkpoint=".")
        elif Path(self.source).exists():
            manifest = replace(manifest, checkpoint=str(self.checkpoint.resolve()))
        manifest.save(folder / MANIFEST)

    def fitted_files(self) -> list[Path]:
        """All but the recognizer's weights."""
        files = [*self.path.glob("*.json"), *self.path.glob("*.safetensors")]
        return sorted(file for file in files if not file.name.startswith(("model", *_RECOGNIZER_FILES)))

    def fingerprint(self) -> str:
        return digest(self.recognizer, *map(file_digest, self.fitted_files()))


def _manifest(path: Path, name: str) -> Manifest:
    if (path / MANIFEST).is_file():
        return Manifest.load(path / MANIFEST)
    if (path / HEAD).is_file() and (recognizer := read_weights(path / HEAD, "head")[1].get("recognizer")):
        return head_manifest(recognizer)
    if any((path / file).is_file() for file in _RECOGNIZER_FILES):
        raise CaplError(f"{path} has lost its {MANIFEST}; copy the whole model folder")
    if (path / _OLD_POINTER).is_file():
        return checkpoint_manifest(read_json(path / _OLD_POINTER, "checkpoint")["source"])
    return checkpoint_manifest(name) if (path / SCORER).is_file() else Manifest(checkpoint=name)
