"""What a plugin can add beside errors: a feature extractor, an analysis, a corpus layout and an output format."""

import itertools
import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import JsonValue

import capl
from capl.audio.contours import Contours, measure_contours
from capl.core.result import Assessment, Features, WordResult
from capl.packs.pack import blaming
from capl.packs.sites import Form
from capl.text.pronunciation import Pronunciation
from capl.text.words import Word


@dataclass(frozen=True)
class UtteranceWord:
    text: str
    sentence: int
    spoken: tuple[Pronunciation, ...]  # "26" is two spoken words
    result: WordResult | None = None  # None where there is only text
    ratios: tuple[np.ndarray, ...] = ()  # for each spoken word that was read, its Evidence.ratios
    forms: tuple[Form, ...] = ()  # for each spoken word, its native variants and the sites of the pack's errors

    @property
    def phones(self) -> tuple[str, ...]:
        return tuple(phone for word in self.spoken for phone in word.phones)


@dataclass(frozen=True)
class Utterance:
    words: tuple[UtteranceWord, ...]
    samples: np.ndarray | None = None  # 16 kHz mono; None where there is only text
    shared_contours: Callable[[], Contours] | None = None  # a reading's own, so that pitch is measured once
    wanted: Collection[str] | None = None  # the features of the running extractor that will be read; None for all

    @cached_property
    def contours(self) -> Contours | None:
        if self.shared_contours:
            return self.shared_contours()
        return None if self.samples is None else measure_contours(self.samples)

    @property
    def sentences(self) -> list[list[int]]:
        """The indices of each sentence's words."""
        groups = itertools.groupby(range(len(self.words)), lambda index: self.words[index].sentence)
        return [list(own) for _, own in groups]

    def wants(self, *features: str) -> bool:
        """Whether any of these will be read. An extractor may leave out a costly feature that will not."""
        return self.wanted is None or any(feature in self.wanted for feature in features)


@dataclass(frozen=True)
class FeatureExtractor:
    """`extract` returns one mapping of features for each word. None stands for a missing value."""

    name: str
    extract: Callable[[Utterance], Iterable[Mapping[str, float | str | None]]]
    needs_audio: bool = True
    in_results: bool = True  # whether each word of a result lists these features


def text_utterance(words: Sequence[Word], forms: Sequence[Sequence[Form]] | None = None) -> Utterance:
    """`forms` are those of each word's usual reading under a pack."""
    pairs = zip(words, forms or [()] * len(words), strict=True)
    own = (UtteranceWord(word.text, word.sentence, word.usual, forms=tuple(forms)) for word, forms in pairs)
    return Utterance(tuple(own))


def _value(value: object) -> float | str | None:
    if value is None or isinstance(value, str):
        return value
    if not isinstance(value, (float, int, np.bool_, Real)):  # the last is slow to test
        raise TypeError(f"{value!r} is neither a number nor text")
    return float(value) if math.isfinite(value) else None


def extract_features(
    utterance: Utterance, extractors: Iterable[FeatureExtractor], read: Collection[str] | None = None
) -> list[Features]:
    """For each word, its features under the names "<extractor>.<feature>".

    `read` names the features that a model reads. Others are then missing, unless results list them.
    """
    features: list[Features] = [{} for _ in utterance.words]
    for extractor in extractors:
        prefix, wanted = f"{extractor.name}.", None
        if read is not None and not extractor.in_results:
            wanted = {name.removeprefix(prefix) for name in read if name.startswith(prefix)}
        with blaming(extractor.extract, f"feature extractor {extractor.name}"):
            rows = list(extractor.extract(utterance if wanted is None else replace(utterance, wanted=wanted)))
            if len(rows) != len(features):
                raise ValueError(f"it returned {len(rows)} rows for {len(features)} words")
            for own, row in zip(features, rows, strict=True):
                own.update({f"{prefix}{name}": _value(row[name]) for name in row if wanted is None or name in wanted})
    return features


@dataclass(frozen=True)
class Analyser:
    """`analyse` returns the fields that a result then holds under `analyses[name]`."""

    name: str
    analyse: Callable[["capl.AlignedReading", Assessment], Mapping[str, object]]

    def fields(self, reading: "capl.AlignedReading", result: Assessment) -> dict[str, JsonValue]:
        with blaming(self.analyse, f"analysis {self.name}"):
            if not isinstance(fields := self.analyse(reading, result), Mapping):
                raise TypeError(f"it returned {type(fields).__name__}, not a mapping of fields")
            return _as_json(fields)


@dataclass(frozen=True)
class CorpusLayout:
    """`read` yields the recordings of a file or folder, and nothing if that has another layout."""

    name: str
    read: Callable[[Path], Iterable["capl.Recording"] | None]

    def recordings(self, path: Path) -> list["capl.Recording"]:
        with blaming(self.read, f"corpus layout {self.name}"):
            recordings = list(self.read(path) or ())
            for recording in recordings:
                if not isinstance(recording, capl.Recording):
                    raise TypeError(f"{recording!r} is not a capl.Recording")
            return recordings


@dataclass(frozen=True)
class OutputFormat:
    """`write` returns one result's file, whose name ends in `suffix`. Text is saved as UTF-8."""

    name: str
    suffix: str
    write: Callable[[Assessment], str | bytes]

    def render(self, result: Assessment) -> str | bytes:
        with blaming(self.write, f"output format {self.name}"):
            if not isinstance(content := self.write(result), str | bytes):
                raise TypeError(f"it returned {type(content).__name__}, not text or bytes")
            return content


def _as_json(value: object) -> Any:
    """As it reads back from a stored result. JSON has no NaN, so that is null."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(name): _as_json(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if value is None or isinstance(value, str | int | float):
        return value
    raise TypeError(f"JSON cannot hold a {type(value).__name__}")
