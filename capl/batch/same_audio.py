"""Finds the recordings that several speakers handed in, also where one was re-encoded, trimmed or made louder.

The words' times, which are stored already, show which pairs may be one recording. Their waveforms then decide.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from capl.audio.decoding import load_audio
from capl.core.errors import CaplError
from capl.core.files import text_path
from capl.core.frames import RATE
from capl.core.result import Assessment

_MOST_APART = 0.04  # seconds, two frames: the median gap between two recordings' word edges, once they are lined up
_NEAREST = 3  # of those that fit so well, as many do in one word, only these are listened to
_EDGES = 400  # compared in a text
_SECONDS = 20  # compared of a waveform
_BAND = (150, 3400)  # Hz, which every codec keeps
_SAME = 0.4  # of `waveform_match`; docs/benchmarks.md has the gap that it lies in


class _Timed(NamedTuple):
    id: str
    speaker: str
    role: str | None  # a dialogue's recording holds several speakers
    audio: Path
    offset: float
    duration: float
    words: str  # those that have times, as one string since a large batch has many
    edges: np.ndarray  # [words, 2]

    def named_edges(self) -> Iterator[tuple[tuple[str, int, int], float]]:
        """Named so that they are found again in a transcript that differs a little."""
        seen: Counter[str] = Counter()
        for word, edges in zip(self.words.split("\n"), self.edges, strict=False):
            seen[word] += 1
            yield from (((word, seen[word], side), time) for side, time in enumerate(edges))


def same_audio(results: Iterable[Assessment]) -> list[dict[str, str]]:
    """The groups of recordings that are one, each as its ids with their speakers."""
    first_of_file: dict[object, _Timed] = {}
    by_text: dict[int, list[_Timed]] = defaultdict(list)
    pairs = []
    for result in results:
        if result.speaker and result.audio:
            own = _timed(result)
            first = first_of_file.setdefault((result.audio_digest, result.offset, result.role), own)
            if first is not own:
                pairs.append((first, own))
            else:
                by_text[hash(None if result.transcribed else result.text)].append(own)
    for readings in by_text.values():
        if len({own.speaker for own in readings}) > 1:
            pairs += [(one, other) for one, other, *span in _alike_in_time(readings) if _match(one, other, *span)]
    groups: dict[str, dict[str, str]] = {}
    for pair in pairs:
        group, other = (groups.setdefault(own.id, {own.id: own.speaker}) for own in pair)
        group.update(other)
        groups |= dict.fromkeys(other, group)
    distinct = {id(group): group for group in groups.values() if len(set(group.values())) > 1}
    return sorted((dict(sorted(group.items())) for group in distinct.values()), key=min)


def _timed(result: Assessment) -> _Timed:
    words = [word for word in result.words if word.start is not None and word.end is not None]
    edges = np.array([(word.start, word.end) for word in words], np.float32)
    spelled = "\n".join(word.text.lower() for word in words)
    place = text_path(result.audio or ""), result.offset, result.duration
    return _Timed(str(result.id), str(result.speaker), result.role, *place, spelled, edges)


def _alike_in_time(readings: Sequence[_Timed]) -> Iterator[tuple[_Timed, _Timed, float, float, float]]:
    """Each pair, with the start and the end of the first one's shared words, and how much later the other has them."""
    counts = Counter(name for own in readings for name, _ in own.named_edges())
    names = [name for name, count in counts.most_common(_EDGES) if count > 1]
    edges = (dict(own.named_edges()) for own in readings)
    times = np.array([[own.get(name, np.nan) for name in names] for own in edges], np.float32)
    known, durations = (~np.isnan(times)).sum(axis=1), np.array([own.duration for own in readings])
    for row, one in enumerate(readings if names else ()):
        gaps = times[:row] - times[row]
        shared = (~np.isnan(gaps)).sum(axis=1)
        shifts = _medians(gaps, shared)
        apart = _medians(np.abs(gaps - shifts[:, None]), shared)
        fitting = np.flatnonzero((apart <= _MOST_APART) & (2 * shared >= np.minimum(known[:row], known[row]))).tolist()
        cost = apart + np.abs(durations[:row] - one.duration).clip(max=_MOST_APART)
        others = [at for at in fitting if readings[at].speaker != one.speaker and readings[at].role == one.role]
        for at in sorted(others, key=lambda at: cost[at])[:_NEAREST]:
            both = times[row, ~np.isnan(gaps[at])]
            yield one, readings[at], float(both.min()), float(both.max()), float(shifts[at])


def _medians(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Of each row's `counts` values that are not NaN. NumPy's own is slow on many short rows."""
    return np.sort(values, axis=1)[np.arange(len(values)), counts // 2]


def _match(one: _Timed, other: _Timed, start: float, end: float, shift: float) -> bool:
    """Only the reading itself is compared, since two students may each have played the same model before it."""
    end = min(end, start + _SECONDS)
    try:
        first = load_audio(one.audio, one.offset + start, one.offset + end)
        second = load_audio(other.audio, other.offset + max(start + shift, 0), other.offset + end + shift)
    except CaplError:  # its drive may be away
        return False
    return waveform_match(first, second) >= _SAME


def waveform_match(one: np.ndarray, other: np.ndarray) -> float:
    """The peak of their cross-correlation with every frequency weighed alike (GCC-PHAT).

    It is 1 for the same samples at any volume and delay, and near 0 for two readings, even by one speaker.
    """
    size = 1 << (len(one) + len(other)).bit_length()
    cross = np.fft.rfft(one, size) * np.fft.rfft(other, size).conj()
    cross = cross[_BAND[0] * size // RATE : _BAND[1] * size // RATE]
    return float(np.abs(np.fft.ifft(cross / np.abs(cross).clip(min=1e-20), size)).max() * size / len(cross))
