"""Formants by linear prediction, with the settings that phoneticians know from Praat."""

import numpy as np

from capl.core.frames import RATE

_LENGTH, _SIZE = RATE // 20, 1024  # a Gaussian window of 50 ms resolves like a Hamming window of 25
_WINDOW = np.exp(-48 * np.linspace(-0.5, 0.5, _LENGTH) ** 2) - np.exp(-12)
_HERTZ = np.fft.rfftfreq(_SIZE, 1 / RATE)
_FORMANTS = 5  # below the ceiling
_EDGE = 50  # Hz: pre-emphasis starts here, and a pole this near either end of the band is only the spectrum's slope


def power_spectra(samples: np.ndarray, times: np.ndarray) -> np.ndarray:
    """[times, bins], each centred on its time."""
    centres = np.round(np.asarray(times) * RATE).astype(int).clip(0, len(samples))
    frames = np.pad(samples, _LENGTH // 2)[centres[:, None] + np.arange(_LENGTH)]
    frames = (frames - frames.mean(axis=1, keepdims=True)) * _WINDOW
    return (np.abs(np.fft.rfft(frames, _SIZE)) ** 2).astype(np.float32)


def formants(spectra: np.ndarray, ceiling: float, band: float = RATE / 2) -> np.ndarray:
    """[spectra, 2]: F1 and F2 in Hz, or NaN. The voice has five formants below `ceiling`; the audio ends at `band`."""
    hertz = _HERTZ[: np.searchsorted(_HERTZ, min(ceiling, band), "right")]
    top, order = hertz[-1], 2 * round(_FORMANTS * min(band / ceiling, 1))
    # Leaving out the bins above the top is resampling to twice that frequency.
    emphasis = np.abs(1 - np.exp(-np.pi * (_EDGE + 1j * hertz) / top)) ** 2
    power = spectra[:, : len(hertz)] * emphasis
    correlation = np.fft.irfft(power + 1e-10 * power.max(axis=1, keepdims=True) + 1e-30)[:, : order + 1]
    lags = np.abs(np.subtract.outer(np.arange(order), np.arange(order)))
    companion = np.tile(np.eye(order, k=-1), (len(power), 1, 1))
    companion[:, 0] = np.linalg.solve(correlation[:, lags], correlation[:, 1:, None])[..., 0]
    poles = np.angle(np.linalg.eigvals(companion)) * top / np.pi
    found = np.sort(np.where((poles > _EDGE) & (poles < top - _EDGE), poles, np.nan))[:, :2]
    return np.where(power.any(axis=1, keepdims=True), found, np.nan)
