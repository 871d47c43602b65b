"""Augmented examples: each is a clip in another voice, tempo, room and microphone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import Dataset

from capl.audio.augment import Surroundings, add_noise, shift_voice
from capl.core.frames import HOP, WINDOW
from capl.core.phones import LABEL_OF
from capl.lab.train.encoder.clips import KINDS, Clip, Clips, Kind
from capl.recognizer.builtin import real_frames
from capl.recognizer.spectra import window_inputs

BATCH_FRAMES = 2000
POOL_FRAMES = 18 * BATCH_FRAMES  # are drawn together and sorted by length, so that little is padding

_CLEAN_SHARE, _SHIFTED_SHARE, _ABRUPT_SHARE, _UNEVEN_SHARE = 0.5, 0.5, 0.3, 0.12
_ADULT_SHIFTS, _LEARNER_SHIFTS = (0.88, 1.2), (0.88, 1.08)  # half of the learners are children already
_SLOWNESS = ((1, 1), (0.8, 1.25), (1.25, 1.9))
_SLOWNESS_SHARES, _SLOWNESS_SHARES_ALONE = (0.45, 0.45, 0.1), (0.5, 0.25, 0.25)
_MOST_FALL = 15  # dB, as when a reader turns away
_MARGIN = 11 * HOP  # of silence, that `find_speech` leaves at least


class Batch(NamedTuple):
    inputs: Tensor  # [batch, frames, inputs]
    real: Tensor  # [batch, frames]: False for the padding
    labels: Tensor  # [batch, phones]
    is_said: Tensor  # [batch]: see `Kind`
    is_meant: Tensor
    lengths: tuple[list[int], list[int]]  # of each row's frames, and of its labels

    def to(self, device: torch.device) -> "Batch":
        return Batch._make(own.to(device, non_blocking=True) if isinstance(own, Tensor) else own for own in self)


class _Example(NamedTuple):
    kind: Kind
    phones: tuple[str, ...]
    windows: np.ndarray  # [frames, samples]


class Examples(Dataset):
    """Each item is a pool of batches. It is the same for the same number, so that training can resume."""

    def __init__(self, clips: Clips, surroundings: Surroundings) -> None:
        self._clips, self._surroundings = clips, surroundings

    def __getitem__(self, pool: int) -> list[Batch]:
        rng, drawn = np.random.default_rng(pool), []
        for name in self._clips.kinds:
            wanted = POOL_FRAMES * KINDS[name].share / sum(KINDS[own].share for own in self._clips.kinds)
            while wanted > rng.random() * len((clip := self._clips.draw(name, rng)).samples) / HOP:
                drawn.append(self._example(name, clip, rng))
                wanted -= len(drawn[-1].windows)
        groups: list[list[_Example]] = [[]]
        for example in sorted(drawn, key=lambda own: len(own.windows)):
            if groups[-1] and len(groups[-1]) * len(example.windows) > BATCH_FRAMES:
                groups.append([])
            groups[-1].append(example)
        return [_batch(groups[index]) for index in rng.permutation(len(groups)) if groups[index]]

    def _example(self, name: str, clip: Clip, rng: np.random.Generator) -> _Example:
        kind, samples = KINDS[name], clip.samples[rng.integers(HOP) :]  # where a frame starts must not matter
        if rng.random() < _SHIFTED_SHARE:
            samples = shift_voice(samples, rng.uniform(*_LEARNER_SHIFTS if name == "learners" else _ADULT_SHIFTS))
        if not kind.is_alone and rng.random() < _UNEVEN_SHARE:
            fall = np.interp(np.arange(len(samples)), np.sort(rng.uniform(0, len(samples), 2)), rng.permutation(2))
            samples = samples * 10 ** (fall * rng.uniform(0, _MOST_FALL) / 20)
        samples = add_noise(samples, rng.uniform(45, 90), rng)
        if rng.random() > _CLEAN_SHARE:
            samples = self._surroundings.augment(samples, rng)
        samples = samples / (samples.std() + np.float32(1e-9))
        if rng.random() < _ABRUPT_SHARE:  # `find_speech` adds digital silence to a recording that is cut closely
            lead, tail = rng.integers(1, _MARGIN * len(samples) // len(clip.samples), 2)
            samples[:lead] = samples[-tail:] = 0
        # Frames that lie closer than `HOP` slow the speech down, and leave its pitch alone.
        shares = _SLOWNESS_SHARES_ALONE if kind.is_alone else _SLOWNESS_SHARES
        hop = HOP * len(samples) / len(clip.samples) / rng.uniform(*_SLOWNESS[rng.choice(len(shares), p=shares)])
        starts = np.arange(0, len(samples) - WINDOW, hop).astype(int)
        return _Example(kind, clip.phones, samples[starts[:, None] + np.arange(WINDOW)])


def _batch(group: Sequence[_Example]) -> Batch:
    labels = [torch.tensor([LABEL_OF[phone] for phone in own.phones], dtype=torch.long) for own in group]
    real = real_frames(frames := [len(own.windows) for own in group])
    windows = torch.zeros(*real.shape, WINDOW)
    windows[real] = torch.from_numpy(np.concatenate([own.windows for own in group]))
    return Batch(
        window_inputs(windows, real),
        real,
        pad_sequence([*labels, torch.zeros(1, dtype=torch.long)], batch_first=True)[:-1],  # CTC needs a column
        torch.tensor([own.kind.is_said for own in group]),
        torch.tensor([own.kind.is_meant for own in group]),
        (frames, list(map(len, labels))),
    )
