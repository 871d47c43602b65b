"""Shortens a recording's pauses and evens out its level, so that neither changes a result.

The encoder normalises over time: a long silence or a louder stretch would change what it hears in the rest. What is
hardly above the noise, or 35 dB under the rest, is cut before the first hearing. The judge then says which of the rest
is speech, and `capl.alignment.recording` brings back faint speech and takes out other sound.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import ndimage

from capl.audio.spectrum import log_mel
from capl.core.frames import FRAME, HOP, RATE, WINDOW, Seconds, frame_count

_STEP = 16  # pauses are found to the millisecond, so that frames start at the same place in the speech
_MARGIN = 250  # steps of silence kept on each side of speech
_WINDOW = 20
_SYLLABLE, _DIP = 25, 15.0  # frames, and dB
_PHRASE = 51  # frames of speech, which nearly always hold a stressed vowel
_UNEVEN = 12.0  # dB between such vowels, or from them to a bang; the recognizer takes less in its stride


@dataclass(frozen=True)
class Speech:
    samples: np.ndarray  # unit variance, with pauses shortened
    duration: Seconds  # of the original recording
    cuts: np.ndarray  # [pieces, 2]: where each kept piece starts, here and in the original, in seconds
    snr: float  # dB from the noise floor to the speech level

    def original_time(self, time: Seconds, is_end: bool = False) -> Seconds:
        piece = max(0, (bisect_left if is_end else bisect_right)(self._cut_times, time) - 1)
        here, there = self.cuts[piece].tolist()
        return round(float(min(max(there + time - here, 0), self.duration)), 3)

    def frame_times(self, frames: int) -> np.ndarray:
        """[frames]: the middle of each in the original. The margins of a closely cut recording lie outside it."""
        times = (np.arange(frames) + 0.5) * FRAME
        here, there = self.cuts[np.searchsorted(self.cuts[:, 0], times) - 1].T
        return there + times - here

    @cached_property
    def _cut_times(self) -> list[float]:
        return self.cuts[:, 0].tolist()

    def only(self, pieces: Sequence[slice]) -> Self:
        """These frames alone, end to end. Times still map to the original's."""
        parts, cuts, so_far = [], [], 0.0
        for piece in pieces:
            start, end = piece.start * FRAME, piece.stop * FRAME
            later = self.cuts[(self.cuts[:, 0] > start) & (self.cuts[:, 0] < end)]
            here, there = self.cuts[bisect_right(self._cut_times, start) - 1]
            cuts += [(so_far, there + start - here), *(later + (so_far - start, 0))]
            parts.append(self.samples[piece.start * HOP : piece.stop * HOP])
            so_far += end - start
        kept = np.pad(np.concatenate(parts), (0, WINDOW - HOP))
        return replace(self, samples=kept / (kept.std() + np.float32(1e-20)), cuts=np.array(cuts))

    @cached_property
    def spectrum(self) -> np.ndarray:
        return log_mel(self.samples)

    def loudness(self, frames: int) -> np.ndarray:
        """[frames]: dB relative to the speech level."""
        power = _power(self.samples, HOP)
        loudness = 10 * np.log10(power / speech_level(power) + 1e-7)
        return np.pad(loudness, (0, max(0, frames - len(loudness))), mode="edge")[:frames]

    def silent(self, frames: int) -> np.ndarray:
        return self.loudness(frames) < self.silence_level

    @property
    def frames(self) -> int:
        return frame_count(len(self.samples))

    @property
    def seconds(self) -> Seconds:
        return len(self.samples) / RATE

    @property
    def silence_level(self) -> float:
        return _silence_level(self.snr)


def _power(samples: np.ndarray, step: int) -> np.ndarray:
    blocks = samples[: len(samples) // step * step].reshape(-1, step)
    return np.einsum("ij,ij->i", blocks, blocks).astype(np.float64) / step


def speech_level(power: np.ndarray) -> float:
    """The median of the power weighted by amplitude, which neither silence nor a click moves much."""
    ordered = np.sort(power)
    weights = np.cumsum(np.sqrt(ordered))
    return float(ordered[np.searchsorted(weights, weights[-1] / 2)]) + 1e-20


def _silence_level(snr: float) -> float:
    return float(np.clip(7 - snr, -35, -15))


def _levels(samples: np.ndarray) -> np.ndarray:
    return 10 * np.log10(np.nan_to_num(np.r_[_power(samples, HOP), 0]) + 1e-8)


def is_syllabic(samples: np.ndarray) -> np.ndarray:
    """[frames]: those with a deep dip on each side, as vowels have at any level. Noise and most music have few."""
    return ndimage.white_tophat(_levels(samples), _SYLLABLE) > _DIP


def _vowel_levels(levels: np.ndarray, frames: int) -> np.ndarray:
    """A closing fills the dips between vowels, and leaves a step where it is."""
    return ndimage.median_filter(ndimage.grey_closing(levels, frames), frames)


def _lowered(recording: np.ndarray, times: np.ndarray, decibels: np.ndarray) -> np.ndarray:
    gains = 10 ** (np.interp(np.arange(0, len(recording), _STEP) / RATE, times, -decibels) / 20)
    return recording * gains.astype(np.float32).repeat(_STEP)[: len(recording)]


def evened(recording: np.ndarray, speech: Speech, silent: np.ndarray) -> np.ndarray | None:
    """The recording at one level, if the reader turned away or a gain moved. `silent` is the judge's, for `speech`."""
    if (~silent).sum() < _PHRASE:
        return None
    levels = _vowel_levels(speech.loudness(len(silent))[~silent], _PHRASE)
    if np.ptp(levels) < _UNEVEN:
        return None
    return _lowered(recording, speech.frame_times(len(silent))[~silent], levels - levels.min())


def with_faint_raised(recording: np.ndarray, speech: Speech, silent: np.ndarray) -> np.ndarray | None:
    """The same for all that might be speech, even if it was cut as a pause, or lay beside a bang."""
    samples = (recording - recording.mean()) / recording.std()
    levels, is_speech = _levels(samples), is_syllabic(samples)
    is_speech[(speech.frame_times(len(silent))[~silent] / FRAME).astype(int).clip(0, len(levels) - 1)] = True
    if not (frames := min(_PHRASE, int(is_speech.sum()) // 3)):
        return None
    times = (np.arange(len(levels)) + 0.5) * FRAME
    vowels = np.interp(times, times[is_speech], _vowel_levels(levels[is_speech], frames))
    if max(np.ptp(vowels), (levels - vowels).max()) < _UNEVEN:
        return None
    bangs = ndimage.maximum_filter1d(levels, 3) - _UNEVEN / 2
    return _lowered(samples, times, np.maximum(vowels, bangs) - vowels.min())


def find_speech(recording: np.ndarray) -> Speech:
    audible = np.flatnonzero(np.abs(recording) > 1e-5 * np.abs(recording).max())[[0, -1]]
    body = recording[audible[0] : audible[1] + 1]
    margin = _MARGIN * _STEP
    samples = np.pad(body - np.float32(body.mean(dtype=np.float64)), margin)
    power = np.convolve(_power(samples, _STEP), np.full(_WINDOW, 1 / _WINDOW), "same")
    level = speech_level(power)
    inner = power[_MARGIN : len(power) - _MARGIN + 1]
    floor = np.percentile(inner[inner >= min(level * 1e-8, inner.max())], 8)
    snr = float(10 * np.log10(level / (floor + 1e-30)))

    loud = np.flatnonzero(power >= min(level * 10 ** (_silence_level(snr) / 10), power.max()))
    pauses = np.flatnonzero(np.diff(loud) > 2 * _MARGIN)
    starts = np.maximum(np.r_[loud[0], loud[pauses + 1]] - _MARGIN, 0) * _STEP
    ends = np.minimum((np.r_[loud[pauses], loud[-1]] + _MARGIN) * _STEP, len(samples))
    kept = np.concatenate([samples[start:end] for start, end in zip(starts, ends, strict=True)])
    cuts = np.stack([np.r_[0, np.cumsum(ends - starts)[:-1]], starts - margin + audible[0]], axis=1) / RATE
    return Speech(kept / (kept.std() + np.float32(1e-20)), len(recording) / RATE, cuts, snr)
