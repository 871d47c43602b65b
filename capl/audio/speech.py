"""Shortens a recording's pauses and evens out its level, so that neither changes a result.

The encoder normalises over time: a long silence or a louder stretch would change what it hears in the rest. Only
silence and steady noise are cut before the first hearing, since speech never holds still. The judge hears all else,
however faint or loud, and says which of it is speech.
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
_MUTE = 1e-5  # of the peak: under the least step of 16-bit audio
_HUM, _SMOOTH, _AROUND = 5, 40, 1500  # steps: slower waves are ignored, power is averaged, and a sound is compared
_LOW_BAND = 4  # samples are averaged by so many, which keeps the vowels and sheds most of a hiss
# A sound must rise out of that around it by a share of the greatest rise nearby, within these dB. Steady noise does not
# reach the first, nor a quiet room's own stirrings the second.
_STIR_SHARE, _STIR = 0.2, (3.5, 10.0)
_SYLLABLE, _DIP = 25, 15.0  # frames, and dB
PHRASE = 51  # frames of speech, which nearly always hold a stressed vowel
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
        """By loudness alone: for a clean recording in training, and for a recognizer that has no judge."""
        return self.loudness(frames) < np.clip(7 - self.snr, -35, -15)

    @property
    def frames(self) -> int:
        return frame_count(len(self.samples))

    @property
    def live_frames(self) -> np.ndarray:
        """The first and the last that are not digital silence, as the margins of a closely cut recording are."""
        return np.flatnonzero(self.samples)[[0, -1]] // HOP

    @property
    def seconds(self) -> Seconds:
        return len(self.samples) / RATE


def _power(samples: np.ndarray, step: int) -> np.ndarray:
    blocks = samples[: len(samples) // step * step].reshape(-1, step)
    return np.einsum("ij,ij->i", blocks, blocks).astype(np.float64) / step


def speech_level(power: np.ndarray) -> float:
    """The median of the power weighted by amplitude, which neither silence nor a click moves much."""
    ordered = np.sort(power)
    weights = np.cumsum(np.sqrt(ordered))
    return float(ordered[np.searchsorted(weights, weights[-1] / 2)]) + 1e-20


def is_syllabic(samples: np.ndarray) -> np.ndarray:
    """[frames]: those with a deep dip on each side, as vowels have at any level. Noise and most music have few."""
    levels = 10 * np.log10(np.nan_to_num(np.r_[_power(samples, HOP), 0]) + 1e-8)
    return ndimage.white_tophat(levels, _SYLLABLE) > _DIP


def excess_level(speech: Speech, is_said: np.ndarray, phrase: int = PHRASE) -> np.ndarray | None:
    """[frames]: the dB to take off, if the reader turned away, a gain moved or something banged."""
    if not 0 < phrase <= is_said.sum():
        return None
    levels = speech.loudness(len(is_said))
    # A closing fills the dips between vowels, and leaves a step where it is.
    vowels = ndimage.median_filter(ndimage.grey_closing(levels[is_said], phrase), phrase)
    vowels = np.interp(np.arange(len(levels)), np.flatnonzero(is_said), vowels)
    if max(np.ptp(vowels), (levels - vowels).max()) < _UNEVEN:
        return None
    return np.maximum(vowels, ndimage.maximum_filter1d(levels, 3) - _UNEVEN / 2) - vowels.min()


def lowered(samples: np.ndarray, times: np.ndarray, decibels: np.ndarray) -> np.ndarray:
    gains = 10 ** (np.interp(np.arange(0, len(samples), _STEP) / RATE, times, -decibels) / 20)
    return samples * gains.astype(np.float32).repeat(_STEP)[: len(samples)]


def _is_stirring(samples: np.ndarray) -> np.ndarray:
    """[steps]: where the sound rises out of that on both sides. Where none does, all that is not digital silence."""
    steps = np.pad(samples, (0, -len(samples) % _STEP)).reshape(-1, _STEP)
    is_live = np.abs(steps).max(axis=1) > _MUTE
    low = steps[is_live].reshape(-1, _STEP // _LOW_BAND, _LOW_BAND).mean(axis=2)
    power = _power((low - ndimage.uniform_filter1d(low.mean(axis=1), _HUM)[:, None]).ravel(), low.shape[1])
    levels = 10 * np.log10(np.abs(ndimage.uniform_filter1d(power, _SMOOTH)) + _MUTE**2)
    rises = ndimage.white_tophat(levels, _AROUND)
    if (stirs := rises > np.clip(_STIR_SHARE * ndimage.maximum_filter1d(rises, 2 * _AROUND), *_STIR)).any():
        is_live[is_live] = stirs
    return is_live


def _snr(body: np.ndarray) -> float:
    power = np.convolve(_power(np.pad(body, (0, _STEP)), _STEP), np.full(20, 1 / 20), "same")
    level = speech_level(power)
    return float(10 * np.log10(level / (np.percentile(power[power >= min(level * 1e-8, power.max())], 8) + 1e-30)))


def find_speech(recording: np.ndarray) -> Speech:
    """All that may be speech, with a margin on each side."""
    scaled = recording / np.abs(recording).max()
    first, last = np.flatnonzero(np.abs(scaled) > _MUTE)[[0, -1]]
    body, margin = scaled[first : last + 1], _MARGIN * _STEP
    sounds = np.flatnonzero(_is_stirring(body))
    pauses = np.flatnonzero(np.diff(sounds) > 2 * _MARGIN)
    body = body - np.float32(body.mean(dtype=np.float64))
    samples = np.pad(body, margin)
    starts = np.r_[sounds[0], sounds[pauses + 1]] * _STEP
    ends = np.minimum(np.r_[sounds[pauses], sounds[-1]] * _STEP + 2 * margin, len(samples))
    kept = np.concatenate([samples[start:end] for start, end in zip(starts, ends, strict=True)])
    cuts = np.stack([np.r_[0, np.cumsum(ends - starts)[:-1]], starts - margin + first], axis=1) / RATE
    return Speech(kept / (kept.std() + np.float32(1e-20)), len(recording) / RATE, cuts, _snr(body))
