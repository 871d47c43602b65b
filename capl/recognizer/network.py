"""The recognizer's network: a front end on each frame's spectrum, a wav2vec2 transformer, and the heads.

The transformer's low layers hear an accent, and its upper layers hear which word it is.
It takes its sizes from its weights. Training and every device run this one definition.
"""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from capl.core.frames import HOP, WINDOW
from capl.models.storage import read_weights

Weights = Mapping[str, Tensor]

_HEAD_SIZE = 64  # channels of one attention head

_SHORT_WINDOW, _SHORT_HOP = 64, 28  # 13 of them in a frame, to show bursts and pitch pulses
_WAVE_STEP = 8  # the waveform is kept below 1 kHz
_FLOOR = 1e-4  # of power, against the recording's mean


def read_tensors(path: Path, kind: str = "recognizer") -> dict[str, Tensor]:
    """A weights file as a `Network` takes it, with the layers in 8 bits multiplied out."""
    arrays = {name: own.astype(np.float32) for name, own in read_weights(path, kind)[0].items()}
    for layer in [name.removesuffix(".integers") for name in arrays if name.endswith(".integers")]:
        integers, steps, balance = (arrays.pop(f"{layer}.{part}") for part in ("integers", "steps", "balance"))
        arrays[f"{layer}.weight"] = np.ascontiguousarray((integers * steps * balance[:, None]).T)
    return {name: torch.from_numpy(own) for name, own in arrays.items()}


def under(weights: Weights, prefix: str) -> dict[str, Tensor]:
    return {name.removeprefix(f"{prefix}."): own for name, own in weights.items() if name.startswith(f"{prefix}.")}


def _numbered(kind: type[nn.Module], weights: Weights) -> nn.ModuleList:
    blocks = itertools.takewhile(bool, (under(weights, f"blocks.{number}") for number in itertools.count()))
    return nn.ModuleList(map(kind, blocks))


class _Layer(nn.Module):
    def __init__(self, weights: Weights, name: str) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(weights[f"{name}.weight"]), nn.Parameter(weights[f"{name}.bias"])


class Dense(_Layer):
    def __init__(self, weights: Weights, name: str, gelu: bool = False) -> None:
        super().__init__(weights, name)
        self.gelu = gelu

    def forward(self, rows: Tensor) -> Tensor:
        rows = F.linear(rows, self.weight, self.bias)
        return F.gelu(rows) if self.gelu else rows


class Norm(_Layer):
    def forward(self, rows: Tensor) -> Tensor:
        return F.layer_norm(rows, self.weight.shape, self.weight, self.bias)


class Filter(_Layer):
    """A convolution over the frames of [batch, frames, channels]. Its weight is [channels, group size, 1, taps]."""

    def forward(self, rows: Tensor) -> Tensor:
        channels, group, _, taps = self.weight.shape
        if rows.is_cuda:  # cuDNN plans each new shape for far longer than it then computes
            windows = F.pad(rows, (0, 0, taps // 2, (taps - 1) // 2)).unfold(1, taps, 1)
            if group == 1:
                return (windows * self.weight[:, 0, 0]).sum(dim=3) + self.bias
            weight = self.weight[:, :, 0].unflatten(0, (-1, group))
            return torch.einsum("bfgit,goit->bfgo", windows.unflatten(2, (-1, group)), weight).flatten(2) + self.bias
        image = rows[:, None].permute(0, 3, 1, 2)  # as an image, the rows need no transposing in memory
        filtered = F.conv2d(image, self.weight, self.bias, padding=(0, taps // 2), groups=channels // group)
        return filtered.squeeze(2).mT[:, : rows.shape[1]]


class ConvolutionBlock(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.norm, self.taps = Norm(weights, "norm"), Filter(weights, "taps")
        self.expand, self.contract = Dense(weights, "expand", gelu=True), Dense(weights, "contract")

    def forward(self, hidden: Tensor, real: Tensor) -> Tensor:
        rows = self.norm(hidden) * real[..., None]
        return hidden + self.contract(self.expand(rows + self.taps(rows)))


class TransformerBlock(nn.Module):
    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.project, self.merge = Dense(weights, "project"), Dense(weights, "merge")
        self.expand, self.contract = Dense(weights, "expand", gelu=True), Dense(weights, "contract")
        self.attention_norm, self.norm = Norm(weights, "attention_norm"), Norm(weights, "norm")

    def forward(self, hidden: Tensor, real: Tensor) -> Tensor:
        query, key, value = self.project(hidden).unflatten(2, (3, -1, _HEAD_SIZE)).permute(2, 0, 3, 1, 4)
        attended = F.scaled_dot_product_attention(query, key, value, real[:, None, None])
        hidden = self.attention_norm(hidden + self.merge(attended.transpose(1, 2).flatten(2)))
        return self.norm(hidden + self.contract(self.expand(hidden)))


class FrontEnd(nn.Module):
    """Stands in for wav2vec2's convolutions, at a fraction of their cost."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.input, self.output = Dense(weights, "input"), Dense(weights, "output")
        self.blocks = _numbered(ConvolutionBlock, weights)

    def forward(self, inputs: Tensor, real: Tensor) -> Tensor:
        hidden = self.input(inputs)
        for block in self.blocks:
            hidden = block(hidden, real)
        return self.output(hidden)


class UpperLayers(nn.Module):
    """They read the low layers' features, and give those of their own middle and last block."""

    mean: Tensor
    scale: Tensor

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.input, self.blocks = Dense(weights, "input"), _numbered(TransformerBlock, weights)
        for name in ("mean", "scale"):
            self.register_buffer(name, weights[name])

    def forward(self, features: Tensor, real: Tensor) -> Tensor:
        hidden, outputs = self.input(features), []
        for block in self.blocks:
            outputs.append(hidden := block(hidden, real))
        return (torch.cat([outputs[len(outputs) // 2 - 1], hidden], dim=2) - self.mean) * self.scale


class PhoneHead(nn.Module):
    """It sees a third of a second, too little to learn words and so to correct errors."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.width = weights["project.weight"].shape[1]  # of the features that it reads
        self.project, self.blocks = Dense(weights, "project"), _numbered(ConvolutionBlock, weights)
        self.norm, self.output = Norm(weights, "norm"), Dense(weights, "output")

    def logits(self, features: Tensor, real: Tensor) -> Tensor:
        hidden = self.project(features)
        for block in self.blocks:
            hidden = block(hidden, real)
        return self.output(self.norm(hidden)).float()

    def forward(self, features: Tensor, real: Tensor) -> Tensor:
        return self.logits(features, real).log_softmax(dim=-1)


class Judge(PhoneHead):
    """Says what is going on in each frame: the probabilities of `capl.audio.judged.Judged`."""

    def forward(self, features: Tensor, real: Tensor) -> Tensor:
        return self.logits(features, real).sigmoid()


class Outputs(NamedTuple):
    """The fields of `Emissions`, each [batch, frames, size]."""

    log_probs: Tensor
    canonical: Tensor
    embedding: Tensor
    room: Tensor
    judged: Tensor


class Network(nn.Module):
    mean: Tensor
    scale: Tensor

    def __init__(self, weights: Weights, read_blocks: Sequence[int] = ()) -> None:
        """The heads read the outputs of `read_blocks`, counted from 1, or else of the middle and the last block."""
        super().__init__()
        self.front, self.position = FrontEnd(under(weights, "front")), Filter(weights, "position")
        self.norm, self.blocks = Norm(weights, "norm"), _numbered(TransformerBlock, weights)
        self.read_blocks = read_blocks or (len(self.blocks) // 2, len(self.blocks))
        for name in ("mean", "scale"):
            self.register_buffer(name, weights[name])
        self.upper = UpperLayers(upper) if (upper := under(weights, "upper")) else None
        self.spoken, self.canonical = PhoneHead(under(weights, "spoken")), PhoneHead(under(weights, "canonical"))
        self.embedding = Dense(weights, "embedding")
        self.room_hidden, self.room = Dense(weights, "room_hidden", gelu=True), Dense(weights, "room")
        self.judge = Judge(judge) if (judge := under(weights, "judge")) else None

    def encode(self, inputs: Tensor, real: Tensor) -> Tensor:
        """The low layers. `inputs` is [batch, frames, inputs], and `real` is [batch, frames], False for padding."""
        hidden = self.front(inputs, real) * real[..., None]
        hidden, outputs = self.norm(hidden + F.gelu(self.position(hidden))), []
        for block in self.blocks:
            outputs.append(hidden := block(hidden, real))
        return torch.cat([outputs[number - 1] for number in self.read_blocks], dim=2)

    def features(self, inputs: Tensor, real: Tensor) -> Tensor:
        return (self.encode(inputs, real) - self.mean) * self.scale

    def forward(self, inputs: Tensor, real: Tensor) -> Outputs:
        features = self.features(inputs, real)
        outputs = self.heads(features, real)
        return outputs._replace(judged=self.judge(self.cues(inputs, features), real)) if self.judge else outputs

    def cues(self, inputs: Tensor, features: Tensor) -> Tensor:
        """What the judge reads. The layers overlook loudness and abrupt edges, which the inputs still show."""
        return torch.cat([features, self.room_hidden(features), inputs], dim=2)

    def deepened(self, features: Tensor, real: Tensor) -> Tensor:
        """The low layers' features, and after them those of any upper layers."""
        return torch.cat([features, self.upper(features, real)], dim=2) if self.upper else features

    def phones(self, deep: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
        """The spoken head reads the lowest features, and the canonical head the highest."""
        spoken = self.spoken(deep[..., : self.spoken.width], real)
        return spoken, self.canonical(deep[..., -self.canonical.width :], real)

    def heads(self, features: Tensor, real: Tensor) -> Outputs:
        deep, room = self.deepened(features, real), self.room(self.room_hidden(features)).float()
        return Outputs(*self.phones(deep, real), self.embedding(deep), room, judged=room[..., :0])


def spectral_inputs(recordings: Sequence[np.ndarray], real: Tensor) -> Tensor:
    """[batch, frames, inputs]: for each frame of `real`, its spectrum at two resolutions and its low-pass waveform."""
    frames = real.shape[1]
    padded = np.zeros((len(recordings), frames * HOP + WINDOW), np.float32)
    for row, recording in zip(padded, recordings, strict=True):
        row[: len(recording)] = recording
    return window_inputs(torch.from_numpy(padded).to(real.device).unfold(1, WINDOW, HOP)[:, :frames], real)


def _power(windows: Tensor) -> Tensor:
    """The Fourier transform is a product with its waves: as quick at these sizes, and the same in every runtime."""
    size = int(windows.shape[-1])
    times = torch.arange(size, device=windows.device)[:, None]
    angles = times * times[: size // 2 + 1].T % size * (2 * torch.pi / size)
    taper = (times * (torch.pi / size)).sin().square() * (8 / 3 / size) ** 0.5  # Hann's, with a norm of 1
    with torch.autocast(windows.device.type, enabled=False):
        real, imaginary = windows @ (taper * angles.cos()), windows @ (taper * angles.sin())
    return real * real + imaginary * imaginary


def window_inputs(windows: Tensor, real: Tensor) -> Tensor:
    """From [batch, frames, samples]. As in wav2vec2's convolutions, each band is divided by the recording's mean."""
    starts = range(0, WINDOW - _SHORT_WINDOW + 1, _SHORT_HOP)
    short = _power(torch.stack([windows[:, :, start : start + _SHORT_WINDOW] for start in starts], dim=2))
    whole = _power(windows)
    totals = (short.mean(dim=2) * real[..., None]).cumsum(dim=1)[:, -1:]  # unlike sum, the same with any threads
    mean = totals / real.sum(dim=1)[:, None, None] + _FLOOR
    fine_mean = F.interpolate(mean.log(), WINDOW // 2 + 1, mode="linear", align_corners=True).exp()
    ratios = torch.cat([whole / fine_mean, (short / mean[:, :, None]).flatten(2)], dim=2)
    wave = windows.unflatten(2, (-1, _WAVE_STEP)).mean(dim=3)
    compressed = wave.sign() * (wave.abs() + (wave * wave + 1).sqrt()).log()  # asinh, which torch does not export
    colour = mean.log().expand(-1, windows.shape[1], -1)
    return torch.cat([ratios.add_(_FLOOR).log_().add_(3).div_(3), compressed, colour / 6], dim=2)
