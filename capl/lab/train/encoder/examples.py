"""Augmented examples: each is a clean clip for the teacher, and that clip in another voice, room and microphone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import Dataset

from capl.audio.augment import Surroundings, add_noise, looped, mix, shift_voice
from capl.audio.conditions import Conditions, talker_level
from capl.core.frames import HOP, WINDOW
from capl.core.phones import LABEL_OF
from capl.lab.train.encoder.clips import SHARES, Clip, Clips
from capl.recognizer.builtin import real_frames
from capl.recognizer.spectra import window_inputs

BATCH_FRAMES = 6000
POOL_FRAMES = 6 * BATCH_FRAMES  # are drawn together and sorted by length, so that little is padding

_CLEAN_SHARE, _SHIFTED_SHARE, _TALKER_SHARE, _ABRUPT_SHARE = 0.4, 0.3, 0.1, 0.3
_SLIGHT_SHIFTS = (0.9, 1.1)  # which the teacher hears too, so that the same clip never gives it the same frames
_ADULT_SHIFTS, _LEARNER_SHIFTS = (0.88, 1.25), (0.88, 1.08)  # half of the learners are children already
_SLOWNESS, _SLOWNESS_ALONE = (0.88, 1.25), (0.9, 1.7)
_MARGIN = 11 * HOP  # of silence, that `find_speech` leaves at least
_ALONE = ("excerpts", "words", "kana", "noise")  # the teacher hears these badly, so only their labels count


class Sound(NamedTuple):
    """Frames that lie closer than `HOP` slow the speech down, and leave its pitch alone."""

    samples: Tensor  # [batch, samples]
    hops: Tensor  # [batch]

    def inputs(self, real: Tensor) -> Tensor:
        windows = self.samples.unfold(1, WINDOW, 1)
        starts = (torch.arange(real.shape[1], device=real.device) * self.hops[:, None]).long()
        rows = torch.arange(len(real), device=real.device)[:, None]
        return window_inputs(windows[rows, starts.clamp(max=windows.shape[1] - 1)], real)


class Batch(NamedTuple):
    clean: Sound
    degraded: Sound
    real: Tensor  # [batch, frames]: False for the padding
    labels: Tensor  # [batch, phones]
    lengths: tuple[list[int], list[int]]  # of each row's frames, and of its labels
    is_labelled: Tensor  # [batch]
    is_canonical: Tensor  # [batch]: the labels are also the phones that were meant
    is_sentence: Tensor  # [batch]
    room: Tensor  # [batch, 3]

    def to(self, device: torch.device) -> "Batch":
        clean, degraded = (Sound(*(own.to(device, non_blocking=True) for own in sound)) for sound in self[:2])
        rest = (own.to(device, non_blocking=True) if isinstance(own, Tensor) else own for own in self[2:])
        return Batch._make((clean, degraded, *rest))


class _Example(NamedTuple):
    kind: str
    phones: tuple[str, ...] | None
    frames: int
    clean: tuple[np.ndarray, float]  # the samples, and the hop
    degraded: tuple[np.ndarray, float]
    room: tuple[float, float, float]


class Examples(Dataset):
    """Each item is a pool of batches. It is the same for the same number, so that training can resume."""

    def __init__(self, clips: Clips, surroundings: Surroundings) -> None:
        self._clips, self._surroundings = clips, surroundings

    def __getitem__(self, pool: int) -> list[Batch]:
        rng, drawn = np.random.default_rng(pool), []
        for kind in self._clips.kinds:
            wanted = POOL_FRAMES * SHARES[kind] / sum(map(SHARES.__getitem__, self._clips.kinds))
            while wanted > rng.random() * len((clip := self._clips.draw(kind, rng)).samples) / HOP:
                drawn.append(self._example(kind, clip, rng))
                wanted -= drawn[-1].frames
        groups: list[list[_Example]] = [[]]
        for example in sorted(drawn, key=lambda own: own.frames):
            if groups[-1] and len(groups[-1]) * example.frames > BATCH_FRAMES:
                groups.append([])
            groups[-1].append(example)
        return [_batch(groups[index]) for index in rng.permutation(len(groups)) if groups[index]]

    def _example(self, kind: str, clip: Clip, rng: np.random.Generator) -> _Example:
        clean = clip.samples[rng.integers(HOP) :]  # where a frame happens to start must not matter
        if rng.random() < 0.5:
            clean = shift_voice(clean, rng.uniform(*_SLIGHT_SHIFTS))
        clean = samples = add_noise(clean, rng.uniform(45, 90), rng)
        hop = HOP / (rng.uniform(*_SLOWNESS_ALONE if kind in _ALONE else _SLOWNESS) if rng.random() < 0.5 else 1)
        if rng.random() < _SHIFTED_SHARE:
            samples = shift_voice(samples, rng.uniform(*_LEARNER_SHIFTS if kind == "learners" else _ADULT_SHIFTS))
        conditions, talker = Conditions(0, 0), 0.0
        if kind != "noise" and rng.random() < _TALKER_SHARE:
            talkers, down = self._surroundings.talkers, rng.uniform(4, 22)
            samples = mix(samples, looped(talkers[int(rng.integers(len(talkers)))], len(samples), rng), down)
            talker = talker_level(down)
        if rng.random() > _CLEAN_SHARE:
            samples, conditions = self._surroundings.augment(samples, rng)
        samples = samples / (samples.std() + np.float32(1e-9))
        if rng.random() < _ABRUPT_SHARE:  # `find_speech` adds digital silence to a recording that is cut closely
            lead, tail = rng.integers(1, _MARGIN * len(samples) // len(clip.samples), 2)
            samples[:lead] = samples[-tail:] = 0
        sounds = (clean / clean.std(), hop), (samples, hop * len(samples) / len(clean))
        frames = int((len(clean) - WINDOW) / hop) + 1
        return _Example(kind, clip.phones, frames, *sounds, (conditions.noise, conditions.echo, talker))


def _sound(rows: Sequence[tuple[np.ndarray, float]]) -> Sound:
    samples = pad_sequence([torch.from_numpy(own).float() for own, _ in rows], batch_first=True)
    return Sound(samples, torch.tensor([hop for _, hop in rows], dtype=torch.float32))


def _batch(group: Sequence[_Example]) -> Batch:
    labels = [torch.tensor([LABEL_OF[phone] for phone in own.phones or ()], dtype=torch.long) for own in group]
    frames = [own.frames for own in group]
    return Batch(
        _sound([own.clean for own in group]),
        _sound([own.degraded for own in group]),
        real_frames(frames),
        pad_sequence([*labels, torch.zeros(1, dtype=torch.long)], batch_first=True)[:-1],  # CTC needs a column
        (frames, list(map(len, labels))),
        torch.tensor([own.phones is not None for own in group]),
        torch.tensor([own.kind in ("natives", "excerpts", "words", "noise") for own in group]),
        torch.tensor([own.kind not in _ALONE for own in group]),
        torch.tensor([own.room for own in group], dtype=torch.float32),
    )
