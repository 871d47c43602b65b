"""Changes one thing in real speech: a pause, the pitch, the tempo or the voicing."""

from collections.abc import Callable

import numpy as np
from scipy import signal

from capl.audio.pitch import STEP, track_pitch
from capl.core.frames import RATE, Seconds

_UNVOICED_PERIOD = 80  # samples


def splice_silence(samples: np.ndarray, at: Seconds, length: Seconds = 0.5) -> np.ndarray:
    """The silence is noise at the level of the recording's quietest moments."""
    blocks = samples[: len(samples) // 320 * 320].reshape(-1, 320)
    noise = np.random.default_rng(0).normal(0, np.percentile(blocks.std(axis=1), 3), round(length * RATE))
    return np.insert(samples, round(at * RATE), noise)


def flatten(samples: np.ndarray) -> np.ndarray:
    middle = float(np.nanmedian(track_pitch(samples)))
    return resynthesise(samples, lambda time, hertz: middle)


def transpose(samples: np.ndarray, semitones: float) -> np.ndarray:
    return resynthesise(samples, lambda time, hertz: hertz * 2 ** (semitones / 12))


def resynthesise(samples: np.ndarray, retune: Callable[[Seconds, float], float], slowness: float = 1) -> np.ndarray:
    """Overlaps and adds single periods. `retune` gives the new pitch from the original time and pitch."""
    pitch = track_pitch(samples)
    marks, periods = _pitch_marks(samples, pitch)
    margin = RATE // 20
    source, output = np.pad(samples, margin), np.zeros(round(len(samples) * slowness) + 2 * margin, np.float32)
    position = 0.0
    while position < len(samples) * slowness - 1:
        nearest = int(np.abs(marks - position / slowness).argmin())
        mark, period = marks[nearest], periods[nearest]
        half = round(period) or _UNVOICED_PERIOD
        grain = source[margin + mark - half : margin + mark + half + 1] * np.hanning(2 * half + 1)
        output[margin + round(position) - half : margin + round(position) + half + 1] += grain
        position += RATE / retune(mark / RATE, RATE / period) if period else _UNVOICED_PERIOD
    return output[margin:-margin]


def _pitch_marks(samples: np.ndarray, pitch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A mark at the peak of each period, and that period in samples. It is 0 where there is no voice."""
    low = signal.sosfiltfilt(signal.butter(2, 700, fs=RATE, output="sos"), samples)
    marks, periods, at = [], [], 0
    while (step := int(at / RATE / STEP)) < len(pitch):
        period = float(np.nan_to_num(RATE / pitch[step]))
        marks.append(at)
        periods.append(period)
        nearby = low[at + round(0.8 * period) : at + round(1.2 * period)]
        at += round(0.8 * period) + int(nearby.argmax()) if len(nearby) else _UNVOICED_PERIOD
    return np.array(marks), np.array(periods)
