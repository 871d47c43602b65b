"""Measures a speaker's vowels and rhythm, at the times that their results give each phone, and charts the vowels.

A template draws the charts as SVG, since a plotting library would cost more than the measuring does.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from statistics import fmean, median

import numpy as np

from capl.audio.decoding import load_audio
from capl.audio.formants import formants, power_spectra
from capl.audio.pitch import STEP, track_pitch
from capl.core.files import safe_name
from capl.core.frames import RATE, Seconds
from capl.core.ledger import Ledger
from capl.core.phones import VOWELS, to_ipa
from capl.core.result import Assessment
from capl.export.rows import Cells, phone_rows
from capl.export.study import Condition, Sample
from capl.packs.pack import STRESS
from capl.report.pages import render

VOWEL_COLUMNS = ("f1", "f2", "f0", "duration", "f1_z", "f2_z", "ceiling", "charted")
RHYTHM_COLUMNS = ("percent_v", "npvi")

# For a median pitch up to each, in Hz, the ceiling of five formants: those of a man, a woman and a child.
_CEILINGS = {165: 5000, 250: 5500, np.inf: 6500}
_NARROW_BAND = 4000
_SHORTEST: Seconds = 0.05  # a shorter vowel is mostly its neighbours, and stays off the charts
_DIPHTHONGS = ("AY", "AW", "OY")  # their middle is no place on a chart
_FEWEST_VOWELS = 4  # different ones, to show where a speaker's vowel space lies
_PAUSE: Seconds = 0.1  # a longer gap ends a run of speech

Series = dict[str, list[np.ndarray]]  # each vowel's points

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#000000")  # Okabe and Ito's, for any eye
_MOST_SERIES = 4  # more cannot be told apart on one chart


@dataclass
class Vowel:
    sample: Sample
    recording: str
    cells: Cells  # of its row
    spectrum: np.ndarray | None = None  # at its middle
    band: float = RATE / 2
    f0: float | None = None
    is_steady: bool = False  # stressed, long enough and no diphthong
    point: np.ndarray | None = None  # F1 and F2, normalised, if it belongs on a chart


def measure_vowels(samples: Sequence[Sample], ceiling: int | None = None) -> list[Vowel]:
    """Of one speaker. They get one ceiling and one normalisation, so that neither can pass for a change."""
    vowels = [vowel for sample in samples for name in sample.results for vowel in _heard_vowels(sample, name)]
    pitch = median([vowel.f0 for vowel in vowels if vowel.f0] or [0])
    ceiling = ceiling or next(own for highest, own in _CEILINGS.items() if pitch <= highest)
    hertz = np.full((len(vowels), 2), np.nan)
    for band in {vowel.band for vowel in vowels if vowel.spectrum is not None}:
        spectra = {at: own.spectrum for at, own in enumerate(vowels) if own.band == band and own.spectrum is not None}
        hertz[list(spectra)] = formants(np.stack(list(spectra.values())), ceiling, band)
    normalised = _lobanov(vowels, hertz)
    for vowel, (f1, f2), point in zip(vowels, hertz.tolist(), normalised, strict=True):
        if np.isfinite(f2):
            vowel.cells |= {"f1": round(f1), "f2": round(f2), "ceiling": ceiling}
        if np.isfinite(point[1]):
            vowel.cells |= {"f1_z": round(float(point[0]), 3), "f2_z": round(float(point[1]), 3)}
            vowel.point = point if vowel.is_steady else None
        vowel.cells |= {"f0": vowel.f0, "charted": vowel.point is not None}
    return vowels


def _heard_vowels(sample: Sample, recording: str) -> list[Vowel]:
    """Every vowel of the text. One that was not said, or whose audio is gone, has no measurements."""
    result, path = sample.results[recording], sample.batch.audio(sample.results[recording])
    audio = load_audio(path, result.offset, result.offset + result.duration) if path else np.zeros(0)
    pitch = track_pitch(audio)
    band = _NARROW_BAND if result.conditions and result.conditions.narrow_band else RATE / 2
    vowels: list[Vowel] = []
    middles: dict[int, Seconds] = {}
    for index, word in enumerate(result.words):
        for phone, cells in zip(word.phones, phone_rows(word), strict=True):
            if phone.expected not in VOWELS:
                continue
            vowel = Vowel(sample, recording, cells | {"word_index": index, "word": word.text}, band=band)
            if word.status == "read" and phone.heard and phone.start is not None and phone.end:
                duration, middle = round(phone.end - phone.start, 3), (phone.start + phone.end) / 2
                own = pitch[round(phone.start / STEP) : round(phone.end / STEP)]
                vowel.f0 = round(median(voiced), 1) if (voiced := own[np.isfinite(own)].tolist()) else None
                vowel.is_steady = phone.stress == 1 and duration >= _SHORTEST and phone.expected not in _DIPHTHONGS
                vowel.cells["duration"] = duration
                middles |= {len(vowels): middle} if path and duration else {}
            vowels.append(vowel)
    for at, spectrum in zip(middles, power_spectra(audio, np.array(list(middles.values()))), strict=True):
        vowels[at].spectrum = spectrum
    return vowels


def _lobanov(vowels: Sequence[Vowel], hertz: np.ndarray) -> np.ndarray:
    """Z scores among the medians of the speaker's vowels, so that a text's commonest vowel weighs no more."""
    tokens = defaultdict(list)
    for vowel, own in zip(vowels, hertz, strict=True):
        if vowel.is_steady and np.isfinite(own[1]):
            tokens[vowel.cells["expected"]].append(own)
    if len(tokens) < _FEWEST_VOWELS:
        return np.full_like(hertz, np.nan)
    medians = np.array([np.median(own, axis=0) for own in tokens.values()])
    return (hertz - medians.mean(axis=0)) / medians.std(axis=0, ddof=1)


def rhythm(results: Iterable[Assessment]) -> Cells:
    """%V is the vowels' share of the speaking time, and nPVI how much one vocalic interval differs from the next."""
    vocalic, total, contrasts = 0.0, 0.0, []
    for run in (run for result in results for run in _runs(result)):
        intervals = [sum(length for _, length in own) for is_vowel, own in groupby(run, lambda own: own[0]) if is_vowel]
        vocalic, total = vocalic + sum(intervals), total + sum(length for _, length in run)
        contrasts += [abs(one - other) / ((one + other) / 2) for one, other in pairwise(intervals)]
    return {
        "percent_v": round(100 * vocalic / total, 1) if total else None,
        "npvi": round(100 * fmean(contrasts), 1) if contrasts else None,
    }


def _runs(result: Assessment) -> list[list[tuple[bool, Seconds]]]:
    """From pause to pause, whether each sound that was said is a vowel, and its length. Added sounds count."""
    sounds = []
    for word in (word for word in result.words if word.status == "read"):
        added = [error for error in word.errors if not error.expected and error.type != STRESS]
        timed = [(own.start or 0, own.end or 0, own.heard) for own in word.phones]
        timed += [(own.start, own.end, own.heard) for own in added]
        sounds += [(start, end, heard.split()[0] in VOWELS) for start, end, heard in timed if heard and end > start]
    runs: list[list[tuple[bool, Seconds]]] = []
    last_end = -np.inf
    for start, end, is_vowel in sorted(sounds):
        if start - last_end > _PAUSE:
            runs.append([])
        runs[-1].append((is_vowel, end - start))
        last_end = end
    return runs


class VowelCharts:
    """A speaker's chart shows their tokens. A group's shows its speakers' medians, so that each weighs alike."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._medians: dict[Condition, Series] = defaultdict(lambda: defaultdict(list))
        self.written: list[str] = []

    def add_speaker(self, speaker: str | None, vowels: Iterable[Vowel]) -> None:
        tokens: dict[Condition, Series] = defaultdict(lambda: defaultdict(list))
        for vowel in vowels:
            if vowel.point is not None:
                tokens[vowel.sample.condition][str(vowel.cells["expected"])].append(vowel.point)
        for condition, series in tokens.items():
            for phone, points in series.items():
                self._medians[condition][phone].append(np.median(points, axis=0))
        self._write(f"charts/{safe_name(speaker or '')}.svg", speaker or "No speaker", tokens, "tokens")

    def finish(self) -> None:
        if len(self._medians) <= _MOST_SERIES:
            self._write("vowel_chart.svg", "All speakers", self._medians, "speakers")
        for group in filter(None, {condition.group for condition in self._medians}):
            own = {condition: series for condition, series in self._medians.items() if condition.group == group}
            self._write(f"charts/groups/{safe_name(group)}.svg", group, own, "speakers")

    def _write(self, name: str, title: str, drawn: Mapping[Condition, Series], unit: str) -> None:
        if drawn:
            series = [(condition.name_among(drawn), _marks(drawn[condition])) for condition in sorted(drawn)]
            self._ledger.write(name, render("vowels.svg", title=title, series=series, unit=unit, colours=COLOURS))
            self.written.append(name)


def _marks(series: Series) -> Sequence[tuple[str, list[float], list[float]]]:
    """Each vowel's symbol, its median, and half of its interquartile range."""
    quartiles = {phone: np.percentile(points, (25, 50, 75), axis=0) for phone, points in series.items()}
    return [(to_ipa(phone), own[1].tolist(), ((own[2] - own[0]) / 2).tolist()) for phone, own in quartiles.items()]
