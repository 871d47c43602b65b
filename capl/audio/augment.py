"""Varies voice, room, microphone, noise and codec, so that a model learns phones and not recordings."""

import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import av
import av.filter
import numpy as np
from scipy import signal
from scipy.ndimage import uniform_filter1d

from capl.audio.decoding import audio_frame, decode, encode, resample
from capl.core.errors import CaplError
from capl.core.frames import RATE

CODECS = (("ogg", "libopus", 20_000), ("mp3", "libmp3lame", 24_000), ("mp4", "aac", 32_000))


def mix(samples: np.ndarray, noise: np.ndarray, snr: float) -> np.ndarray:
    return (samples + noise * samples.std() / (noise.std() + 1e-12) * 10 ** (-snr / 20)).astype(np.float32)


def steady_noise(length: int, rng: np.random.Generator) -> np.ndarray:
    """Of a random colour, from white to brown."""
    return signal.lfilter([1], [1, -rng.uniform(0, 0.97)], rng.standard_normal(length))


def add_noise(samples: np.ndarray, snr: float, rng: np.random.Generator) -> np.ndarray:
    return mix(samples, steady_noise(len(samples), rng), snr)


def looped(sound: np.ndarray, length: int, rng: np.random.Generator) -> np.ndarray:
    """From a random place on."""
    return sound.take(rng.integers(len(sound)) + np.arange(length), mode="wrap")


def babble(length: int, talkers: int, speech: Sequence[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    voices = [speech[index] for index in rng.integers(len(speech), size=talkers)]
    return np.sum([looped(voice, length, rng) / voice.std() for voice in voices], axis=0)


def music(length: int, rng: np.random.Generator) -> np.ndarray:
    """Synthetic: chords of fading harmonic notes, and sometimes a drum on each beat."""
    time = np.arange(rng.integers(RATE // 6, RATE), dtype=np.float32) / RATE
    harmonics, brightness = np.arange(1, 7, dtype=np.float32)[:, None], rng.uniform(0.5, 2)
    envelope, drum = np.exp(-time * rng.uniform(0.5, 8)), np.exp(-time * 40) * rng.choice([0, 3])
    chords = []
    for _ in range(4):
        pitches = (110 * 2 ** (rng.integers(0, 36, (3, 1, 1)) / 12)).astype(np.float32)
        notes = np.sin(2 * np.pi * pitches * harmonics * time) / harmonics**brightness
        chords.append(notes.sum(axis=(0, 1)) * envelope + drum * rng.standard_normal(len(time)))
    return np.resize(np.concatenate(chords), length)


def noise_without_speech(rng: np.random.Generator) -> np.ndarray:
    """Bursts of hiss, hum or music, with quiet between them."""
    pieces = [np.zeros(RATE // 4)]
    for _ in range(rng.integers(1, 4)):
        time = np.arange(rng.integers(RATE // 10, RATE)) / RATE
        hum = np.sin(2 * np.pi * rng.uniform(50, 2000) * time)
        sound = (steady_noise(len(time), rng), music(len(time), rng), hum)[rng.choice(3, p=[0.7, 0.2, 0.1])]
        envelopes = (np.ones(len(time)), np.hanning(len(time)), np.exp(-time * rng.uniform(5, 40)))
        pieces += [sound / sound.std() * envelopes[rng.integers(3)], np.zeros(RATE // 4)]
    return add_noise(np.concatenate(pieces), 50, rng)


def room_response(seconds: float, direct_db: float, rng: np.random.Generator) -> np.ndarray:
    """The echo takes `seconds` to fall by 60 dB, and the direct sound stands `direct_db` above all of it."""
    time = np.arange(round(seconds * RATE)) / RATE
    tail = steady_noise(len(time), rng) if rng.random() < 0.5 else rng.standard_normal(len(time))
    tail *= 10 ** (-3 * time / seconds)
    response = tail / np.linalg.norm(tail) * 10 ** (-direct_db / 20)
    response[0] = 1
    return response.astype(np.float32)


def from_direct_sound(response: np.ndarray) -> np.ndarray:
    """A measured response without its lead-in, so that the room does not delay the speech."""
    return response[max(0, int(np.argmax(np.abs(response) > 0.3 * np.abs(response).max())) - 8) :]


def reverberate(samples: np.ndarray, response: np.ndarray) -> np.ndarray:
    return signal.fftconvolve(samples, response)[: len(samples)].astype(np.float32)


def narrow_band(samples: np.ndarray) -> np.ndarray:
    """As if recorded at 8 kHz."""
    return resample(resample(samples, 2 * RATE), RATE // 2)


def cut_to_8_khz(samples: np.ndarray) -> np.ndarray:
    """The same through another filter."""
    return signal.resample_poly(signal.resample_poly(samples, 1, 2), 2, 1).astype(np.float32)


def shift_voice(samples: np.ndarray, factor: float) -> np.ndarray:
    """Moves pitch, formants and tempo together. At 1.25 a woman sounds like a child."""
    return resample(samples, round(RATE * factor / 200) * 200)


def change_tempo(samples: np.ndarray, factor: float) -> np.ndarray:
    """Faster or slower in the same voice, as a video player does it. `factor` is 0.5 or more."""
    graph = av.filter.Graph()
    source = graph.add_abuffer(sample_rate=RATE, format="flt", layout="mono")
    graph.link_nodes(source, graph.add("atempo", str(factor)), graph.add("abuffersink")).configure()
    graph.push(audio_frame(samples, RATE))
    graph.push(None)
    pieces = []
    with suppress(av.EOFError):
        while True:
            pieces.append(graph.pull().to_ndarray()[0])
    return np.concatenate(pieces)


def whisper(samples: np.ndarray) -> np.ndarray:
    """Noise with the speech's smoothed spectrum."""
    spectrum = signal.stft(samples, nperseg=512, noverlap=384)[2]
    cepstrum = np.fft.irfft(np.log(np.abs(spectrum) + 1e-7), axis=0)
    cepstrum[24:-23] = 0
    envelope = np.exp(np.fft.rfft(cepstrum, axis=0).real)
    envelope *= np.minimum(np.arange(len(envelope)) / 20, 1)[:, None]  # a whisper is weak below 600 Hz
    noise = signal.stft(np.random.default_rng(0).standard_normal(len(samples)), nperseg=512, noverlap=384)[2]
    breath = signal.istft(noise * envelope, nperseg=512, noverlap=384)[1][: len(samples)]
    return (breath * samples.std() / breath.std()).astype(np.float32)


def gate(samples: np.ndarray, level: float) -> np.ndarray:
    """The gain of a noise gate that opens at `level` dB against the recording's mean."""
    is_open = uniform_filter1d(np.square(samples, dtype=float), RATE // 50) > samples.var() * 10 ** (level / 10)
    return uniform_filter1d(is_open.astype(np.float32), RATE // 200)


@dataclass(frozen=True)
class Surroundings:
    """What a recording can be degraded with. Simulated rooms and synthetic noises join the measured ones."""

    talkers: Sequence[np.ndarray]  # the voices of the babble
    rooms: Sequence[np.ndarray] = ()  # impulse responses
    noises: Sequence[np.ndarray] = ()

    def augment(self, samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For the recognizer: anything from clean to barely usable."""
        if rng.random() < 0.5:
            samples = self._in_a_room(samples, rng.uniform(0.1, 1.2), rng.uniform(-9, 14), rng)
        if rng.random() < 0.75:
            snr = rng.uniform(3, 25) if rng.random() < 0.65 else rng.uniform(25, 50)
            samples = mix(samples, self._noise(len(samples), rng), snr)
        return _through_a_microphone(samples, rng)

    def degrade(self, samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For the later models: a room, noise or both, as homework has them."""
        kind = rng.random()
        if kind < 0.75:
            samples = self._in_a_room(samples, rng.uniform(0.3, 1.0), rng.uniform(-6, 8), rng)
        if kind > 0.25:
            samples = mix(samples, self._noise(len(samples), rng), rng.uniform(10, 22))
        return _through_a_microphone(samples, rng)

    def _in_a_room(self, samples: np.ndarray, seconds: float, direct_db: float, rng: np.random.Generator) -> np.ndarray:
        if self.rooms and rng.random() < 0.45:
            # Stretched a little, so that a few measured rooms stand for many.
            response = from_direct_sound(
                shift_voice(self.rooms[int(rng.integers(len(self.rooms)))], rng.uniform(0.8, 1.2))
            )
        else:
            response = room_response(seconds, direct_db, rng)
        return reverberate(samples, response)

    def _noise(self, length: int, rng: np.random.Generator) -> np.ndarray:
        kind = rng.random()
        if kind < 0.45 and self.noises:
            return _equalised(looped(self.noises[int(rng.integers(len(self.noises)))], length, rng), 12, rng)
        if kind < 0.67 and self.talkers:
            return babble(length, int(rng.integers(3, 8)), self.talkers, rng)
        return music(length, rng) if kind > 0.94 else _equalised(steady_noise(length, rng), 12, rng)


def _equalised(samples: np.ndarray, most_db: float, rng: np.random.Generator) -> np.ndarray:
    gains = 10 ** (rng.uniform(-most_db, most_db, 7) / 20)
    return signal.oaconvolve(samples, signal.firwin2(65, [0, 0.04, 0.1, 0.2, 0.4, 0.7, 1], gains), "same")


def _through_a_microphone(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if rng.random() < 0.5:
        samples = _equalised(samples, 8, rng)
    if rng.random() < 0.17:
        samples = (narrow_band if rng.random() < 0.5 else cut_to_8_khz)(samples.astype(np.float32))
    if rng.random() < 0.12:
        samples = through_codec(samples, *CODECS[rng.integers(len(CODECS))])
    return samples.astype(np.float32)


def through_codec(samples: np.ndarray, container_format: str, codec: str, bit_rate: int) -> np.ndarray:
    """As long as `samples`, whatever padding the codec adds."""
    with suppress(CaplError):  # a steady tone can pass for clipping
        decoded = decode(io.BytesIO(encode(samples, container_format, codec, bit_rate)), "augmented audio")
        return np.pad(decoded, (0, len(samples)))[: len(samples)]
    return samples
