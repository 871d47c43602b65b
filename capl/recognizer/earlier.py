"""Migrates the recognizers of 0.1.0 and 0.2.0, which were heads on wav2vec2's downloaded weights, to a `Network`."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn import functional as F

from capl.models.folder import CANONICAL_HEAD, FRONT_END, HEAD, EncoderSettings, ModelFolder
from capl.models.hub import fetched
from capl.recognizer.network import Network, read_tensors, spectral_inputs

Inputs = Callable[[Sequence[np.ndarray], Tensor], Tensor]

_BLOCK_LAYERS = {
    "merge": "attention.out_proj",
    "attention_norm": "layer_norm",
    "expand": "feed_forward.intermediate_dense",
    "contract": "feed_forward.output_dense",
    "norm": "final_layer_norm",
}
_STRIDES = (5, 2, 2, 2, 2, 2, 2)  # of wav2vec2's convolutions
_PARTS = ("weight", "bias")


def migrated_network(folder: ModelFolder, settings: EncoderSettings) -> tuple[Network, Inputs]:
    """The network, and what makes its inputs."""
    with fetched(settings.checkpoint, "model.safetensors", settings.revision) as path:
        stored = safe_open(path, "pt")
    with stored as file:

        def stock(name: str) -> Tensor:
            return file.get_tensor(f"wav2vec2.{name}")

        weights = _transformer(stock, max(settings.layers)) | _heads(folder)
        inputs: Inputs = spectral_inputs
        if settings.front_end == "distilled":
            front = read_tensors(folder.path / FRONT_END, "front-end")
        else:
            front, inputs = _layer("input", torch.eye(512)) | _layer("output", torch.eye(512)), _Convolutions(stock)
        return Network(weights | _front_end(front, stock), settings.layers), inputs


def _layer(name: str, weight: Tensor, bias: Tensor | None = None) -> dict[str, Tensor]:
    return {f"{name}.weight": weight, f"{name}.bias": torch.zeros(len(weight)) if bias is None else bias}


def _transformer(stock: Callable[[str], Tensor], depth: int) -> dict[str, Tensor]:
    direction, length, bias = (stock(f"encoder.pos_conv_embed.conv.{p}") for p in ("weight_v", "weight_g", "bias"))
    weights = _layer("position", (direction * length / direction.norm(dim=(0, 1), keepdim=True))[:, :, None], bias)
    weights |= {f"norm.{part}": stock(f"encoder.layer_norm.{part}") for part in _PARTS}
    for number in range(depth):
        weights |= {f"blocks.{number}.{name}": own for name, own in stock_block(stock, number).items()}
    return weights


def stock_block(stock: Callable[[str], Tensor], number: int) -> dict[str, Tensor]:
    """One of wav2vec2's transformer layers, as a `TransformerBlock` takes it."""
    weights, theirs = {}, f"encoder.layers.{number}"
    for part in _PARTS:
        weights[f"project.{part}"] = torch.cat([stock(f"{theirs}.attention.{own}_proj.{part}") for own in "qkv"])
        weights |= {f"{new}.{part}": stock(f"{theirs}.{old}.{part}") for new, old in _BLOCK_LAYERS.items()}
    return weights


def _front_end(old: dict[str, Tensor], stock: Callable[[str], Tensor]) -> dict[str, Tensor]:
    """Its last layer takes in wav2vec2's projection, and its blocks get filters that do nothing."""
    gain, shift = (stock(f"feature_projection.layer_norm.{part}") for part in _PARTS)
    weight, bias = (stock(f"feature_projection.projection.{part}") for part in _PARTS)
    weights = {f"blocks.{name}" if name[0].isdigit() else name: tensor for name, tensor in old.items()}
    weights |= _layer(
        "output", weight * gain @ old["output.weight"], weight @ (gain * old["output.bias"] + shift) + bias
    )
    for number in {name[0] for name in old if name[0].isdigit()}:
        weights |= _layer(f"blocks.{number}.taps", torch.zeros(len(old["input.bias"]), 1, 1, 1))
    return {f"front.{name}": tensor for name, tensor in weights.items()}


def _heads(folder: ModelFolder) -> dict[str, Tensor]:
    head = read_tensors(folder.path / HEAD, "head")
    canonical = read_tensors(path, "head") if (path := folder.file(CANONICAL_HEAD)) else head
    weights = {"mean": head["mean"], "scale": head["scale"]} | _layer("embedding", head["components"])
    weights |= _layer("room_hidden", head.get("room.weight", torch.zeros(1, len(head["mean"]))), head.get("room.bias"))
    # No row tells of a second talker.
    room, bias = head.get("room.out.weight", torch.zeros(2, 1)), head.get("room.out.bias", torch.zeros(2))
    weights |= _layer("room", F.pad(room, (0, 0, 0, 1)), F.pad(bias, (0, 1)))
    for prefix, own in (("spoken", head), ("canonical", canonical)):
        weights |= {f"{prefix}.{name}": tensor for name, tensor in own.items()}
    return weights


class _Convolutions:
    """wav2vec2's own front end. It normalises over time, so each recording runs alone."""

    def __init__(self, stock: Callable[[str], Tensor]) -> None:
        self._kernels = [stock(f"feature_extractor.conv_layers.{n}.conv.weight") for n in range(len(_STRIDES))]
        self._norm = [stock(f"feature_extractor.conv_layers.0.layer_norm.{part}") for part in _PARTS]

    def __call__(self, recordings: Sequence[np.ndarray], real: Tensor) -> Tensor:
        features = torch.zeros(*real.shape, len(self._kernels[-1]), device=real.device)
        for row, samples in zip(features, recordings, strict=True):
            rows = torch.from_numpy(samples).to(real.device)[None, None]
            for number, (kernel, stride) in enumerate(zip(self._kernels, _STRIDES, strict=True)):
                rows = F.conv1d(rows, kernel.to(real.device), stride=stride)
                if not number:
                    gain, shift = (part.to(real.device) for part in self._norm)
                    rows = F.group_norm(rows, len(kernel), gain, shift)
                rows = F.gelu(rows)
            row[: rows.shape[2]] = F.layer_norm(rows[0].T, row.shape[1:])
        return features
