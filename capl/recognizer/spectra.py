"""What the front end reads of each frame: its spectrum, at two resolutions, and its low-pass waveform."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from capl.core.frames import HOP, WINDOW

_SHORT_WINDOW, _SHORT_HOP = 64, 28  # 13 of them in a frame, to show bursts and pitch pulses
_WAVE_STEP = 8  # the waveform is kept below 1 kHz
_FLOOR = 1e-4  # of power, against the recording's mean


def spectral_inputs(recordings: Sequence[np.ndarray], real: Tensor) -> Tensor:
    """[batch, frames, inputs], for the frames of `real`."""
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
