"""What must be done to a recording's own samples, before resampling blurs them: mixing, and finding clipping."""

import numpy as np

_OPPOSED = -0.5  # a correlation between two channels that only a reversed wire gives

_MAX_CLIPPED = 0.2
_PIECE_SECONDS = 0.5
_NEAR_PEAK = 0.98
_PAUSE = 0.1  # of the peak
_FAINTEST_PEAK = 0.01  # below it, flat tops are the steps of quantisation
_MOST_OVERSHOOT = 2  # a lossy codec's ripple around full scale


def mix(channels: np.ndarray) -> np.ndarray:
    """[channels, time] -> [time]. An inverted channel is turned back, since it would cancel the others."""
    if len(channels) == 1:
        return channels[0]
    centred = channels - channels.mean(axis=1, keepdims=True)
    products = (centred @ centred.T).astype(np.float64)
    amplitudes = np.sqrt(products.diagonal())
    reference = int(np.argmax(amplitudes >= amplitudes.max() / 2))
    is_inverted = products[reference] < _OPPOSED * amplitudes[reference] * amplitudes
    return np.where(is_inverted[:, None], -channels, channels).mean(axis=0)


class ClipMeter:
    """Finds the share of the speech's samples that sit at the recording's peak, given it a block at a time."""

    def __init__(self) -> None:
        self._pieces: list[tuple[float, float, float, int]] = []

    def add(self, channels: np.ndarray, rate: int) -> None:
        step = round(_PIECE_SECONDS * rate)
        for start in range(0, channels.shape[1], step):
            piece = np.abs(channels[:, start : start + step])
            peak = float(piece.max())
            at_peak, at_full_scale = (max(map(np.count_nonzero, piece > _NEAR_PEAK * top)) for top in (peak, 1))
            self._pieces.append((peak, at_peak, at_full_scale, piece.shape[1]))

    def share(self) -> float:
        peaks, at_peak, at_full_scale, lengths = np.array(self._pieces).T
        top = peaks.max()
        if not _FAINTEST_PEAK <= top < np.inf:
            return 0
        clipped = at_full_scale.sum() if 1 <= top < _MOST_OVERSHOOT else at_peak[peaks > _NEAR_PEAK * top].sum()
        return clipped / lengths[peaks > _PAUSE * top].sum()

    def is_too_clipped(self) -> bool:
        return bool(self._pieces) and self.share() > _MAX_CLIPPED
