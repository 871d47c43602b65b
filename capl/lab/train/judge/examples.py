"""The judge's examples: real recordings, changed in ways that are harmless and in ways that are not."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from capl.alignment.edit_distance import heard_phones
from capl.alignment.timing import token_spans
from capl.audio import augment
from capl.audio.augment import Surroundings
from capl.audio.judged import Judged
from capl.audio.speech import Speech, find_speech
from capl.core.frames import FRAME, HOP, RATE

# What happens to an example, besides its edges, its level and its room.
KINDS = {"whole": 0.33, "dropout": 0.15, "gate": 0.11, "mild gate": 0.05, "talker": 0.12, "faint talker": 0.02}
KINDS |= {"turns": 0.04, "slowed": 0.04, "quickened": 0.04, "hurried": 0.03, "noise": 0.04, "whisper": 0.03}

_SHIFTS = {"slowed": (0.33, 0.68), "quickened": (1.45, 3.0)}
_AUDIBLE = -25.0  # dB against the speech; nothing fainter is missed


class Source(NamedTuple):
    """A recording as it is, with what the recognizer heard in each frame."""

    samples: np.ndarray
    speaking: np.ndarray
    audible: np.ndarray
    peaks: np.ndarray  # the frame of each phone
    is_fluent: bool  # so that twice its tempo is beyond any reader


class Example(NamedTuple):
    speech: Speech
    truth: np.ndarray  # [frames, 5], as in `Judged`
    kind: str
    is_cut: bool = False


def source_of(speech: Speech, log_probs: np.ndarray, is_fluent: bool) -> Source:
    """Speech is what sounds around a phone, so a breath or a click is none."""
    frames, (onsets, ends) = len(log_probs), heard_phones(log_probs).frames.T
    silent, in_phone = speech.silent(frames), np.zeros(frames, bool)
    for start, end in token_spans(onsets, ends, np.full(len(onsets), -1), silent).round().astype(int):
        in_phone[start:end] = True
    speaking = in_phone & ~silent
    audible = speaking & (speech.loudness(frames) > _AUDIBLE)
    return Source(speech.samples[: frames * HOP], speaking, audible, onsets, is_fluent)


def as_it_is(speech: Speech, source: Source) -> Example:
    return Example(speech, np.pad(1.0 * source.speaking[:, None], ((0, 0), (0, len(Judged._fields) - 1))), "whole")


@dataclass
class Changer:
    others: Sequence[Source]
    place: Surroundings
    rng: np.random.Generator

    def __call__(self, source: Source) -> Example:
        rng = self.rng
        kind = str(rng.choice(list(KINDS), p=list(KINDS.values())))
        if (kind == "hurried" and not source.is_fluent) or ("talker" in kind and len(source.peaks) < 8):
            kind = "whole"
        source, talker = self._with_other_sound(self._at_another_speed(source, kind), kind)
        samples = source.samples * self._level(len(source.samples))
        if rng.random() < 0.35:
            samples = self.place.augment(samples, rng) * self._level(len(samples))
        kept, taken, is_cut = self._losses(source, samples, kind)
        samples = samples * kept
        if rng.random() < 0.3:  # an app's comfort noise, or dither
            samples = augment.add_noise(samples, rng.uniform(40, 75), rng)
        if rng.random() < 0.15:
            samples = augment.through_codec(samples, *augment.CODECS[rng.integers(len(augment.CODECS))])

        is_open = kept.reshape(-1, HOP).mean(axis=1) > 0.5
        speaking, lost = source.speaking & is_open, source.audible & (taken.reshape(-1, HOP).mean(axis=1) > 0.4)
        speeds = (speaking * (kind == "slowed"), speaking * (kind in ("quickened", "hurried")))
        truth = np.pad(np.column_stack([speaking, lost, talker & is_open, *speeds]), ((1, 1), (0, 0)))
        speech = find_speech(samples.astype(np.float32))
        frames = (speech.frame_times(speech.frames) // FRAME).astype(int)
        return Example(speech, 1.0 * truth.take(frames + 1, axis=0, mode="clip"), kind, is_cut)

    def _at_another_speed(self, source: Source, kind: str) -> Source:
        rng, samples = self.rng, source.samples
        if kind in _SHIFTS or rng.random() < 0.25:
            samples = augment.shift_voice(samples, np.exp(rng.uniform(*np.log(_SHIFTS.get(kind, (0.86, 1.16))))))
        if kind == "hurried" or (kind not in _SHIFTS and rng.random() < 0.12):
            samples = augment.change_tempo(samples, rng.uniform(*(1.75, 2.3) if kind == "hurried" else (0.5, 1.2)))
        frames = len(samples) // HOP
        before = np.arange(frames) * len(source.speaking) // frames
        peaks = np.searchsorted(before, source.peaks).clip(max=frames - 1)
        return Source(samples[: frames * HOP], source.speaking[before], source.audible[before], peaks, False)

    def _with_other_sound(self, source: Source, kind: str) -> tuple[Source, np.ndarray]:
        """Also the frames in which a second voice is near enough to matter."""
        rng, samples, talker = self.rng, source.samples, np.zeros(len(source.speaking), bool)
        other = self.others[int(rng.integers(len(self.others)))]
        if kind == "turns":  # a partner or a model, which is no talker
            peaks = np.r_[source.peaks, other.peaks + len(talker)]
            joined = (np.r_[own, theirs] for own, theirs in zip(source[:3], other[:3], strict=True))
            return Source._make((*joined, peaks, False)), np.zeros(len(talker) + len(other.speaking), bool)
        if kind == "whisper":
            samples = augment.whisper(samples)
        if kind == "noise":
            is_real = self.place.noises and rng.random() < 0.5
            noise = self.place.noises[int(rng.integers(len(self.place.noises)))] if is_real else None
            noise = augment.noise_without_speech(rng) if noise is None else noise
            return Source(augment.looped(noise, len(samples), rng), talker, talker, source.peaks[:0], False), talker
        if "talker" in kind:
            frames = (rng.integers(len(other.speaking)) + np.arange(len(talker))) % len(other.speaking)
            down = rng.uniform(3, 14) if kind == "talker" else rng.uniform(22, 35)
            samples = augment.mix(samples, other.samples.reshape(-1, HOP)[frames].ravel(), down)
            talker = maximum_filter1d(other.speaking[frames], 21) & (kind == "talker")
        return source._replace(samples=samples), talker

    def _level(self, length: int) -> np.ndarray:
        """Now and then the reader turns away or comes nearer, or a phone's gain moves."""
        rng, gain = self.rng, np.ones(length, np.float32)
        if rng.random() < 0.25:
            start = rng.integers(length)
            end = start + rng.integers(RATE // 2, 2 * RATE) if rng.random() < 0.3 else length
            gain[start:end] = 10 ** (rng.uniform(6, 22) * rng.choice([-1, -1, 1]) / 20)
        return uniform_filter1d(gain, rng.choice([1, 400, 6000]))

    def _losses(self, source: Source, samples: np.ndarray, kind: str) -> tuple[np.ndarray, np.ndarray, bool]:
        """For each sample, how much is kept, and how much is taken that should not be. Also whether an edge is cut."""
        rng, whole, trimmed = self.rng, np.ones(len(samples), np.float32), np.ones(len(samples), np.float32)
        said, peaks, is_cut = np.flatnonzero(source.speaking), source.peaks, False
        if len(peaks) < 2 or not source.audible.any():
            return whole, 1 - whole, False
        for is_end, fate in enumerate(rng.choice(["left", "trimmed", "cut"], 2, p=[0.3, 0.45, 0.25])):
            inward = -1 if is_end else 1
            edge, peak = said[::inward][0] + is_end, peaks[::inward][0] + is_end
            if fate == "trimmed":  # as an aligner does it, which may shave the outermost phone but leaves its heart
                at = min(inward * edge + rng.uniform(-4, 2), inward * peak - 2 * is_end) * inward
                trimmed[slice(*(max(1, int(at * HOP)), None)[::-inward])] = 0
            elif fate == "cut" and len(inside := _inside(source.audible, inward, peak, rng)):
                whole[slice(*(int((rng.choice(inside) + rng.random()) * HOP), None)[::-inward])] = 0
                is_cut = True
        for _ in range(rng.integers(1, 3) if kind == "dropout" else 0):
            start = int((rng.choice(said) + rng.random()) * HOP)
            whole[start : start + int(RATE * np.exp(rng.uniform(*np.log([0.06, 0.7]))))] = 0
        if "gate" in kind:
            gain = augment.gate(samples, rng.uniform(-18, 2) if kind == "gate" else rng.uniform(-45, -24))
            whole *= np.maximum(gain, rng.choice([0, 0, 0.01]))
        kept = uniform_filter1d(whole * trimmed, rng.choice([1, 1, 80, 200]))
        if not (kept.reshape(-1, HOP).min(axis=1) > 0.5)[source.audible].any():
            return self._losses(source, samples, "whole")
        return kept, (1 - whole) * trimmed, is_cut


def _inside(audible: np.ndarray, inward: int, peak: int, rng: np.random.Generator) -> np.ndarray:
    """The frames at which a cut would take the outermost phone, and often no more than its word."""
    frames = np.flatnonzero(audible)[::inward]
    frames = frames[: max(1, len(frames) // 3)]
    return frames[(frames - peak) * inward > (1 if inward > 0 else -1)][: rng.choice([10, 100])]
