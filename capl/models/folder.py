"""Finds a recognizer by name or folder, with the models that were fitted for it.

Its manifest has everything that its weights depend on. A folder of 0.1.0 has none, and gets the one that it implies.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, Protocol, Self, TypeVar

from pydantic import TypeAdapter, ValidationError

from capl.audio.judged import RecordingLimits
from capl.core.costs import Costs
from capl.core.errors import CaplError
from capl.core.files import digest, digest_if_readable, file_digest, write_atomically
from capl.core.frames import HOP, RATE, WINDOW
from capl.core.phones import LABELS
from capl.models.hub import snapshot, weight_files
from capl.models.storage import read_json, read_weights, write_json

# Until 0.2.0, these stood in place of recognizer.safetensors.
FRONT_END, HEAD, CANONICAL_HEAD = "front-end.safetensors", "head.safetensors", "lenient-head.safetensors"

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


@dataclass(frozen=True)
class EncoderSettings:
    checkpoint: str = "facebook/wav2vec2-base-960h"
    revision: str = "22aad52d435eb6dbaf354bdad9b0da84ce7d6156"
    front_end: Literal["distilled", "convolutions"] = "distilled"
    layers: tuple[int, ...] = (3, 6)  # those that the head reads


@dataclass(frozen=True)
class HeadSettings:
    blocks: int = 4
    hears_room: bool = True


@dataclass(frozen=True)
class Manifest:
    encoder: EncoderSettings | None = None  # with `head`, for a recognizer of 0.1.0 or 0.2.0
    head: HeadSettings | None = None
    checkpoint: str | None = None  # a CTC phoneme checkpoint, by name or folder, in place of capl's own network
    labels: tuple[str, ...] = LABELS
    frames: tuple[int, int, int] = (RATE, HOP, WINDOW)
    costs: Costs = Costs()
    scorer_inputs: int = 2  # unused now, but part of the identity of earlier recognizers
    recognizer: str | None = None  # a fixed identity, for a folder whose files were stamped before manifests

    def settings(self) -> dict:
        """What the later models are fitted on. The place of a checkpoint is not part of it."""
        settings = asdict(replace(self, checkpoint=None))
        if not self.costs.blank:
            del settings["costs"]["blank"]  # so that earlier recognizers keep their identity
        return settings

    def save(self, path: Path) -> None:
        write_json(path, "manifest", asdict(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            manifest = TypeAdapter(cls).validate_python(read_json(path, "manifest"))
        except ValidationError as error:
            raise CaplError(f"{path} is a damaged manifest: {error.errors()[0]['msg']}") from error
        if (manifest.labels, manifest.frames) != (cls.labels, cls.frames):
            raise CaplError(f"{path} is for other phones or frames than this capl's; train the recognizer again")
        return manifest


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


_IMPLIED = Manifest(costs=Costs(1.0, 3.5, 5.0, 6.0, 6.5, 4.8, 1.5, 2.0, 2.0, 14.0), scorer_inputs=1)


def _manifest(path: Path, name: str) -> Manifest:
    if (path / MANIFEST).is_file():
        return Manifest.load(path / MANIFEST)
    if (path / HEAD).is_file() and (recognizer := read_weights(path / HEAD, "head")[1].get("recognizer")):
        encoder = EncoderSettings(front_end="convolutions", layers=(3, 6, 8))
        return replace(_IMPLIED, encoder=encoder, head=HeadSettings(blocks=4, hears_room=False), recognizer=recognizer)
    if any((path / file).is_file() for file in _RECOGNIZER_FILES):
        raise CaplError(f"{path} has lost its {MANIFEST}; copy the whole model folder")
    if (path / _OLD_POINTER).is_file():
        return replace(_IMPLIED, checkpoint=read_json(path / _OLD_POINTER, "checkpoint")["source"])
    return replace(_IMPLIED, checkpoint=name) if (path / SCORER).is_file() else Manifest(checkpoint=name)
