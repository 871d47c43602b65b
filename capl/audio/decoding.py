"""Decodes any recording to 16 kHz mono samples, and encodes samples again.

Channels are mixed, and clipping is found, in the recording's own samples, before resampling blurs them.
"""

import gc
import io
import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, groupby
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np

from capl.audio.container import SoundTrack, open_container, starts_as_recording
from capl.audio.speech import is_syllabic
from capl.core.errors import CaplError
from capl.core.frames import RATE, Seconds

MIN_RATE = 6_000
MAX_SECONDS = 2 * 3600
MAX_BYTES = 8 * 2**30

_BLOCK_SAMPLES = 2**20  # of each channel, held at once at the file's own rate
_MOST_TRACKS, _TRACK_SAMPLE = 8, 120  # and the seconds of each that are searched for speech
_SETTLING: Seconds = 1  # a lossy decoder needs a moment after a seek
_RESAMPLER_REACH: Seconds = 0.05

Block = tuple[np.ndarray, int]  # samples of shape [channels, time], and their rate

_OPPOSED = -0.5  # a correlation between two channels that only a reversed wire gives

_MAX_CLIPPED = 0.2
_PIECE_SECONDS = 0.5
_NEAR_PEAK = 0.98
_PAUSE = 0.1  # of the peak
_FAINTEST_PEAK = 0.01  # below it, flat tops are the steps of quantisation
_MOST_OVERSHOOT = 2  # a lossy codec's ripple around full scale


def load_audio(path: Path, start: Seconds = 0, end: Seconds | None = None) -> np.ndarray:
    try:
        with path.open("rb") as file:
            return decode(file, str(path), start=start, end=end)
    except OSError as error:
        raise CaplError(f"cannot read {path}: {error.strerror}", "file_missing") from error


def decode(
    file: BinaryIO, name: str, max_seconds: Seconds = MAX_SECONDS, start: Seconds = 0, end: Seconds | None = None
) -> np.ndarray:
    with _opened(file, name) as container:
        if not (numbers := [number for number, own in enumerate(container.streams.audio) if own.codec_context]):
            if not container.streams and starts_as_recording(file):
                raise _cut_short(name)
            raise CaplError(f"{name} has no sound track that can be decoded", "audio_undecodable")
        track = SoundTrack(container, file, _with_speech(file, name, numbers) if numbers[1:] else numbers[0])
        _check_rate(track.stream.codec_context.rate, name)
        if end is None and (container.duration or 0) / av.time_base > start + max_seconds:
            _check_length(max(track.stated_lengths()) - start, max_seconds, name)
        try:
            samples, is_clipped = _read(track, start, end, max_seconds)
        except av.FFmpegError as error:
            raise _cut_short(name) from error
        gc.collect(1)  # PyAV's resampler leaves megabytes in a cycle of so few objects that no collection falls due
        _check_length(len(samples) / RATE, max_seconds, name)
        if end is None and track.is_cut(start + len(samples) / RATE):
            raise _cut_short(name)
        if end is not None and start + len(samples) / RATE < end - 0.5:
            raise CaplError(f"{name} ends before the segment from {start} to {end} s does", "audio_truncated")
    return _checked(samples, is_clipped, name)


def from_array(samples: np.ndarray, rate: int) -> np.ndarray:
    """Samples of shape [time], [time, channels] or [channels, time], at any rate and scale."""
    samples = np.asarray(samples, dtype=np.float32)
    if samples.ndim not in (1, 2) or not samples.size:
        raise CaplError(f"the samples must be a non-empty array of one or two dimensions, not shape {samples.shape}")
    channels = np.atleast_2d(samples.T if samples.shape[0] > samples.shape[-1] else samples)
    _check_rate(rate, "the audio")
    _check_length(channels.shape[1] / rate, MAX_SECONDS, "the audio")
    return _checked(*_to_mono([(channels, rate)]), "the audio")


def resample(samples: np.ndarray, rate: int) -> np.ndarray:
    return samples if rate == RATE else _joined(_resampled([samples], rate))


def encode(samples: np.ndarray, container_format: str, codec: str, bit_rate: int | None = None) -> bytes:
    buffer = io.BytesIO()
    with av.open(buffer, "w", format=container_format) as container:
        stream = container.add_stream(codec, rate=RATE, layout="mono")
        assert isinstance(stream, av.AudioStream)
        if bit_rate:
            stream.codec_context.bit_rate = bit_rate
        container.mux([*stream.encode(audio_frame(0.9 * samples / np.abs(samples).max(), RATE)), *stream.encode(None)])
    return buffer.getvalue()


def audio_frame(samples: np.ndarray, rate: int, pts: int | None = 0) -> av.AudioFrame:
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples[None], np.float32), format="flt", layout="mono")
    frame.sample_rate, frame.pts = int(rate), pts
    return frame


def _opened(file: BinaryIO, name: str) -> av.container.InputContainer:
    size = file.seek(0, io.SEEK_END)
    if not size:
        raise CaplError(f"{name} is empty", "audio_empty")
    if size > MAX_BYTES:
        limit = f"{MAX_BYTES // 2**30} GB"
        raise CaplError(f"{name} is larger than the limit of {limit}", "audio_too_long", minutes=MAX_SECONDS // 60)
    try:
        return open_container(file)
    except (av.FFmpegError, OSError, ValueError) as error:
        if starts_as_recording(file):
            raise _cut_short(name) from error
        raise CaplError(f"{name} is not an audio or video file that can be decoded", "audio_undecodable") from error


def _with_speech(file: BinaryIO, name: str, numbers: list[int]) -> int:
    """A screen recorder keeps the microphone on a track of its own. The first is taken, unless another has far more."""
    position, amounts = file.tell(), []
    for number in numbers[:_MOST_TRACKS]:
        with _opened(file, name) as container, suppress(av.FFmpegError):
            amounts.append(0)
            amounts[-1] = is_syllabic(_read(SoundTrack(container, file, number), 0, None, _TRACK_SAMPLE)[0]).sum()
    file.seek(position)  # where the caller's container left it
    return next(number for number, own in zip(numbers, amounts, strict=False) if 2 * own >= max(amounts))


def _cut_short(name: str) -> CaplError:
    return CaplError(
        f"{name} is truncated or damaged: it ends before its recording does. Copy or save it again", "audio_truncated"
    )


def _read(track: SoundTrack, start: Seconds, end: Seconds | None, limit: Seconds) -> tuple[np.ndarray, bool]:
    """The samples, and whether they were too badly clipped. Reading stops just past the limit."""
    seeks = start > 2 * _SETTLING
    frames = track.frames(start - _SETTLING if seeks else 0)
    if (first_frame := next(frames, None)) is None:
        return _joined([]), False
    lead_in = start - ((first_frame.time or 0) - track.origin if seeks else 0)
    length = math.inf if end is None else end - start
    wanted = _first_seconds(chain([first_frame], frames), lead_in + min(length, limit) + _RESAMPLER_REACH)
    samples, is_clipped = _to_mono(_blocks(wanted))
    skipped = round((start - lead_in) * RATE)
    first, last = max(0, round(start * RATE) - skipped), None if end is None else max(0, round(end * RATE) - skipped)
    return samples[first:last], is_clipped


def _first_seconds(frames: Iterable[av.AudioFrame], seconds: Seconds) -> Iterator[av.AudioFrame]:
    for frame in frames:
        yield frame
        seconds -= frame.samples / frame.rate
        if seconds <= 0:
            return


def _blocks(frames: Iterable[av.AudioFrame]) -> Iterator[Block]:
    """Gathers frames, whose format may change midway, as in recordings that were joined."""
    for (rate, *_), alike in groupby(frames, lambda frame: (frame.rate, frame.format.name, frame.layout.nb_channels)):
        gathered, to_floats = av.AudioFifo(), av.AudioResampler("fltp")
        for frame in chain(alike, [None]):
            if frame:
                frame.pts = None
                gathered.write(frame)
            if gathered.samples >= (_BLOCK_SAMPLES if frame else 1):
                for block in to_floats.resample(gathered.read()):
                    yield block.to_ndarray(), rate


def _to_mono(blocks: Iterable[Block]) -> tuple[np.ndarray, bool]:
    meter = ClipMeter()

    def measured_and_mixed(block: Block) -> np.ndarray:
        meter.add(*block)
        return mix(block[0])

    runs = groupby(blocks, lambda block: block[1])
    with np.errstate(invalid="ignore", over="ignore"):  # samples that are not numbers are refused afterwards
        samples = _joined(piece for rate, run in runs for piece in _resampled(map(measured_and_mixed, run), rate))
        return samples, meter.is_too_clipped()


def _resampled(pieces: Iterable[np.ndarray], rate: int) -> Iterator[np.ndarray]:
    resampler = av.AudioResampler("flt", "mono", RATE)
    for frame in chain((audio_frame(piece, rate, pts=None) for piece in pieces), [None]):
        yield from (resampled.to_ndarray()[0] for resampled in resampler.resample(frame))


def _joined(pieces: Iterable[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.zeros(0, np.float32), *pieces])


def _check_rate(rate: int, name: str) -> None:
    if rate < MIN_RATE:
        raise CaplError(
            f"{name} is sampled at {rate} Hz, too low to tell sounds apart; record at 16,000 Hz or more",
            "audio_low_rate",
        )


def _check_length(seconds: Seconds, limit: Seconds, name: str) -> None:
    if seconds > limit:
        advice = f"{name} is longer than the limit of {limit / 60:g} minutes; split it into parts"
        raise CaplError(advice, "audio_too_long", minutes=round(limit / 60))


def _checked(samples: np.ndarray, is_clipped: bool, name: str) -> np.ndarray:
    if len(samples) < RATE // 10:
        raise CaplError(f"{name} holds less than 0.1 s of sound", "audio_too_short")
    if not np.isfinite(samples).all():
        raise CaplError(f"{name} holds samples that are not numbers", "audio_undecodable")
    if np.ptp(samples) < 1e-7:
        raise CaplError(f"{name} is silent; check the microphone and record again", "audio_silent")
    if is_clipped:
        raise CaplError(
            f"{name} is too badly clipped to judge; lower the recording level or move back a little", "audio_clipped"
        )
    return samples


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
            at_peak, at_full_scale = (int(max(map(np.count_nonzero, piece > _NEAR_PEAK * top))) for top in (peak, 1))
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
