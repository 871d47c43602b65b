"""Fits the phone head to lessons, with the CTC loss."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from capl.core.phones import LABELS
from capl.core.progress import say, track
from capl.models.folder import HEAD, MANIFEST
from capl.models.manifest import EncoderSettings, HeadSettings, Manifest
from capl.recognizer.builtin import padded_frames
from capl.recognizer.head import Head
from capl.train.learnable import Descent, Learnable, new_block, new_dense, write_tensors
from capl.train.lessons import Lesson

_HIDDEN, _ROOM_HIDDEN, _TAPS = 256, 48, 5
_EMBEDDING = 192
_DROPOUT = 0.2  # of the encoder's channels, the same in every frame of a clip
_RATE = 1.5e-3
_BATCH_FRAMES = 704
_STATISTICS_ROWS = 30_000
_ROOM_WEIGHT = 0.5


def _components(standardised: Tensor) -> Tensor:
    """The first principal components, each scaled to variance 1."""
    variances, directions = torch.linalg.eigh(standardised.T.cov())
    return (directions[:, -_EMBEDDING:] / variances[-_EMBEDDING:].clamp(min=1e-3).sqrt()).T.flip(0)


def new_head(lessons: Sequence[Lesson]) -> dict[str, Tensor]:
    """An untrained head that standardises features like these."""
    torch.manual_seed(0)
    step = max(1, sum(len(lesson.features) for lesson in lessons) // _STATISTICS_ROWS)
    rows = torch.cat([lesson.features[::step] for lesson in lessons]).float()
    mean, scale, features = rows.mean(dim=0), 1 / rows.std(dim=0), rows.shape[1]
    weights = {"mean": mean, "scale": scale, "components": _components((rows - mean) * scale)}
    weights |= new_dense("project", features, _HIDDEN, 0.5) | new_dense("output", _HIDDEN, len(LABELS), 0.3)
    weights |= new_dense("room", features, _ROOM_HIDDEN, 0.3) | new_dense("room.out", _ROOM_HIDDEN, 2, 0.1)
    weights |= {"norm.weight": torch.ones(_HIDDEN), "norm.bias": torch.zeros(_HIDDEN)}
    for name in (f"blocks.{index}" for index in range(HeadSettings.blocks)):
        weights |= new_block(name, _HIDDEN, 2 * _HIDDEN)
        weights[f"{name}.taps.weight"] = torch.randn(_HIDDEN, 1, 1, _TAPS) * 0.25
        weights[f"{name}.taps.bias"] = torch.zeros(_HIDDEN)
    return weights


def _batches(lessons: Sequence[Lesson], rng: np.random.Generator) -> Iterator[list[Lesson]]:
    """One pass, in batches of lessons of about one length."""
    waiting: dict[int, list[Lesson]] = {}
    for lesson in (lessons[index] for index in rng.permutation(len(lessons))):
        frames = padded_frames(len(lesson.features))
        waiting.setdefault(frames, []).append(lesson)
        if len(waiting[frames]) * frames >= _BATCH_FRAMES - frames / 2:
            yield waiting.pop(frames)
    yield from waiting.values()


def _loss(head: Head, batch: Sequence[Lesson], device: torch.device) -> Tensor:
    features = pad_sequence([lesson.features for lesson in batch], batch_first=True).to(device)
    lengths = torch.tensor([len(lesson.features) for lesson in batch])
    real = (torch.arange(features.shape[1]) < lengths[:, None]).to(device)
    standardised = head.standardise(features.to(head.dtype))
    kept = F.dropout(torch.ones_like(standardised[:, :1]), _DROPOUT)
    phones = F.ctc_loss(
        head.log_probs(standardised * kept, real).transpose(0, 1),
        torch.tensor([label for lesson in batch for label in lesson.labels], dtype=torch.long, device=device),
        lengths,
        torch.tensor([len(lesson.labels) for lesson in batch]),
        reduction="sum",
        zero_infinity=True,
    )
    room = (head.room(standardised) * real[..., None]).sum(dim=1) / real.sum(dim=1, keepdim=True)
    conditions = torch.tensor(
        [(own.conditions.noise, own.conditions.echo) for own in batch], dtype=room.dtype, device=device
    )
    room_loss = F.smooth_l1_loss(room, conditions, beta=0.2)
    return phones / _BATCH_FRAMES * 5 + _ROOM_WEIGHT * room_loss  # a phone lasts about five frames


def fit_head(
    start: dict[str, Tensor], lessons: Sequence[Lesson], epochs: int, device: torch.device
) -> dict[str, Tensor]:
    """Trains the head whose weights are `start`."""
    torch.manual_seed(0)
    rng, layers = np.random.default_rng(0), Learnable(start.__getitem__, device)
    head, passes = Head(layers, HeadSettings()), [list(_batches(lessons, rng)) for _ in range(epochs)]
    descent = Descent(layers, _RATE, sum(map(len, passes)))
    for batches in passes:
        losses = []
        for batch in track(batches, "Training the head"):
            descent.step(loss := _loss(head, batch, device))
            losses.append(loss.item())
        say(f"Loss: {np.mean(losses):.3f}")
    return start | layers.parameters


def write_head(folder: Path, weights: dict[str, Tensor]) -> None:
    """Makes `folder`, which holds the front end, a model with this head."""
    write_tensors(folder / HEAD, "head", weights)
    Manifest(EncoderSettings(), HeadSettings()).save(folder / MANIFEST)
