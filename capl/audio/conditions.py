"""How much a recording's noise, echo and bandwidth stand in the way of judging it."""

import math
from typing import NamedTuple, Self

import numpy as np

from capl.core.frames import RATE

_HARMLESS = 0.4
_BLOCK = 256
_NARROW_DROP = 1e-4  # of the power, from below 4 kHz to above it


class Conditions(NamedTuple):
    """Noise and echo are 0 at a signal-to-noise ratio of 35 dB and a clarity of 22 dB, and grow evenly from there."""

    noise: float  # 1 where the speech stands 10 dB above the noise
    echo: float  # 1 where the first 50 ms of a sound stand 2 dB above its later echo
    is_narrow: bool = False  # recorded at 8 kHz, which cuts off the hiss that tells many consonants apart

    @classmethod
    def heard(cls, room: np.ndarray) -> Self:
        """From the recognizer's `Emissions.room`."""
        return cls(*room[:, :2].mean(axis=0).clip(min=0).tolist())

    @property
    def degradation(self) -> float:
        """Both together, beyond what an ordinary room and microphone have."""
        return math.hypot(max(0, self.noise - _HARMLESS), max(0, self.echo - _HARMLESS))


def is_narrow(samples: np.ndarray) -> bool:
    blocks = samples[: len(samples) // _BLOCK * _BLOCK].reshape(-1, _BLOCK)
    power = np.square(np.abs(np.fft.rfft(blocks * np.hanning(_BLOCK).astype(np.float32)))).sum(axis=0)
    hertz = np.fft.rfftfreq(_BLOCK, 1 / RATE)
    return bool(power[hertz > 5000].mean() < _NARROW_DROP * power[(hertz > 2000) & (hertz < 3400)].mean())
