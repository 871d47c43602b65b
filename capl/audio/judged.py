"""What is going on in each frame of a recording, as the recognizer's judge hears it, and the limits on that."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from capl.audio.spectrum import STEPS_A_FRAME
from capl.audio.speech import Speech
from capl.core.emissions import Emissions
from capl.core.frames import HOP

_ALL = slice(None)
_BENEFIT = 25  # frames of sound speech that every recording is credited with, since one odd vowel proves little
_BRIEF = 100  # frames of speech, below which the words said shape the mean spectrum more than the voice does
_ONE_WORD = 40  # frames; in an unusual voice, it can sound like another speed
_DROPOUTS = 2  # so many losses cost only their own words; more are a gate's
_DEAD, _CUT_OFF = -62.0, -12.0  # dB against the speech: far under any room's noise, and too loud for a fading voice
_MAYBE_LOST = 0.7  # with no judge: a synthetic voice falls as silent, and as suddenly


@dataclass(frozen=True)
class RecordingLimits:
    """Above each, a recording has that fault. The defaults serve a recognizer that has no judge."""

    lost: float = 0.5  # on `Judged.lost`
    audio_speed: float = 0.5  # these three on `Judged.faults`
    audio_gated: float = 0.02
    second_voice: float = 0.42
    other_voice: float = 0.25  # on `voice_distance`
    voice_axes: Sequence[Sequence[float]] = ()  # [bands, axes], along each of which one speaker varies by 1

    def voice_distance(self, first: np.ndarray, second: np.ndarray) -> float:
        """Between two results of `voice_of`. Brief speech shows its sounds more than its voice, so it counts less."""
        if not (frames := min(len(first), len(second))):
            return 0.0
        apart = first.mean(axis=0) - second.mean(axis=0)
        along = apart @ self.voice_axes if self.voice_axes else np.diff(apart)
        return float(np.sqrt(np.square(along).mean() * frames / (frames + _BRIEF)))


class Judged(NamedTuple):
    """Each is [frames] of probabilities."""

    speaking: np.ndarray  # the reader is, however faintly
    lost: np.ndarray  # the reader was, but a cut, a dropout or a gate took the sound
    talker: np.ndarray  # someone else is speaking at the same time
    slowed: np.ndarray  # by a wrong sample rate
    quickened: np.ndarray  # by that, or by a player

    @classmethod
    def of(cls, speech: Speech, emissions: Emissions) -> Self:
        if emissions.judged.size:
            return cls(*emissions.judged.T)
        # With no judge, loud frames are speech, and sound is lost where digital silence follows it within two frames.
        frames = len(emissions.log_probs)
        levels = 10 * np.log10(np.resize(speech.samples, (frames, HOP)).var(axis=1) + 1e-12)
        lost = (levels < _DEAD) & (np.convolve(levels > _CUT_OFF, np.ones(5))[2:-2] > 0)
        return cls(1.0 * ~speech.silent(frames), _MAYBE_LOST * lost, emissions.room[:, 2], *np.zeros((2, frames)))

    @property
    def silent(self) -> np.ndarray:
        return self.speaking < 0.5

    def share(self, of: np.ndarray) -> float:
        """Of the reader's speech."""
        return float(of @ self.speaking / (self.speaking.sum() + _BENEFIT))

    def faults(self) -> dict[str, float]:
        """How much of the speech has each fault, by the code of its refusal."""
        losses = np.sort(np.diff(runs(self.lost > 0.5))[:, 0])
        return {
            "audio_speed": max(map(self.share, (self.slowed, self.quickened))) * bool(self.speaking.sum() > _ONE_WORD),
            "audio_gated": float(losses[:-_DROPOUTS].sum() / (self.speaking.sum() + losses.sum() + _BENEFIT)),
            "second_voice": self.share(self.talker),
        }


def runs(flags: np.ndarray) -> np.ndarray:
    """[runs, 2]: where each run of True starts and ends."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def slices(flags: np.ndarray) -> list[slice]:
    return [slice(*own) for own in runs(flags).tolist()]


def voice_of(speech: Speech, silent: np.ndarray, frames: slice | np.ndarray = _ALL) -> np.ndarray:
    """[frames, bands]: the shape of the spectrum wherever someone is speaking in these frames."""
    spectra = speech.spectrum[::STEPS_A_FRAME][: len(silent)][frames][~silent[frames]]
    return spectra - spectra.mean(axis=1, keepdims=True)
