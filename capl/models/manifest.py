"""Everything that a model folder's weights depend on. One of 0.1.0 has no manifest, and gets the one it implies."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal, Self

from pydantic import TypeAdapter, ValidationError

from capl.core.costs import Costs
from capl.core.errors import CaplError
from capl.core.frames import HOP, RATE, WINDOW
from capl.core.phones import LABELS
from capl.models.storage import read_json, write_json

# Until 0.2.0, these stood in place of recognizer.safetensors.
FRONT_END, HEAD, CANONICAL_HEAD = "front-end.safetensors", "head.safetensors", "lenient-head.safetensors"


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


_COMMON = Manifest(costs=Costs(1.0, 3.5, 5.0, 6.0, 6.5, 4.8, 1.5, 2.0, 2.0, 14.0), scorer_inputs=1)


def head_manifest(recognizer: str) -> Manifest:
    encoder = EncoderSettings(front_end="convolutions", layers=(3, 6, 8))
    return replace(_COMMON, encoder=encoder, head=HeadSettings(blocks=4, hears_room=False), recognizer=recognizer)


def checkpoint_manifest(source: str) -> Manifest:
    return replace(_COMMON, checkpoint=source)
