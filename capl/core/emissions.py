"""What a recognizer returns. It imports no torch, so the later steps need none."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Protocol, Self

import numpy as np


@dataclass(frozen=True)
class Emissions:
    log_probs: np.ndarray  # [frames, labels], a frame every 20 ms
    canonical: np.ndarray  # the same from a head that forgives an accent; a recognizer with none repeats `log_probs`
    embedding: np.ndarray  # [frames, dimensions], for the scorer; it may have no dimensions
    room: np.ndarray  # [frames, 3]: the noise and echo of `Conditions`, and a second talker's level; 0 where unknown
    judged: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))  # [frames, 5] for `Judged`, or else empty

    @classmethod
    def joined(cls, pieces: Sequence[tuple[Self, slice]]) -> Self:
        """The chosen frames of each piece, end to end."""
        return cls(*(np.concatenate([getattr(own, f.name)[kept] for own, kept in pieces]) for f in fields(cls)))


def span_means(frames: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """[spans, size]: the mean of [frames, size] over each start and end. An empty span has the frame that it is in."""
    starts = np.minimum(spans[:, 0].astype(int), len(frames) - 1)
    ends, first = np.clip(np.ceil(spans[:, 1]).astype(int), starts + 1, len(frames)), starts.min()
    sums = np.pad(frames[first : ends.max()].astype(np.float32).cumsum(axis=0), ((1, 0), (0, 0)))
    return (sums[ends - first] - sums[starts - first]) / (ends - starts)[:, None].astype(np.float32)


class Recognizer(Protocol):
    def __call__(self, recordings: Sequence[np.ndarray]) -> list[Emissions]: ...
