"""Aligned readings with the scores that they deserve. The scorer is fitted on them."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from capl.alignment.reading import AlignedReading
from capl.analysis.scores.inputs import ScorerInputs, scorer_inputs
from capl.analysis.scores.scorer import SENTENCE_WORDS, stretches
from capl.corpus.recording import Recording
from capl.corpus.speechocean import Rated
from capl.lab.train.perturbing import Perturbed

# What the experts typically give a wrong phone, a word that has one, and another word.
_WRONG_PHONE, _WRONG_WORD, _UNRELATED_WORD = 0.1, 0.5, 0.15


@dataclass(frozen=True)
class Example:
    """Targets run from 0 to 1, and are NaN where unknown."""

    speaker: str | None
    inputs: ScorerInputs
    phone_scores: np.ndarray
    word_scores: np.ndarray
    sentence: float
    is_rated: bool = False  # by experts; the others' targets follow from a rule

    def record(self) -> dict[str, Any]:
        return vars(self) | vars(self.inputs) | {"inputs": list(vars(self.inputs))}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        return cls(inputs=ScorerInputs(*map(record.pop, record.pop("inputs"))), **record)


def rated_examples(rated: Rated, reading: AlignedReading) -> Iterator[Example]:
    for indices, inputs in _stretches(reading):
        phones = np.concatenate([rated.words[index].phones for index in indices]) / 2
        words = np.array([rated.words[index].total for index in indices]) / 10
        sentence = rated.total / 10 if len(rated.words) <= SENTENCE_WORDS else np.nan
        yield Example(rated.recording.speaker, inputs, phones, words, sentence, is_rated=True)


def native_examples(native: Perturbed, reading: AlignedReading) -> Iterator[Example]:
    """Full marks but for the perturbed words, so that a native voice is no excuse for a wrong phone."""
    for indices, inputs in _stretches(reading):
        phones, words = np.ones(len(inputs.labels)), np.ones(len(indices))
        for at, index in enumerate(indices):
            if error := native.errors.get(index):
                phones[np.flatnonzero(inputs.words == at)[error.start : error.end]] = _WRONG_PHONE
                words[at] = _WRONG_WORD
        yield Example(native.recording.speaker, inputs, phones, words, max(0.2, 1 - 1.5 * (1 - words.mean())))


def unrelated_examples(recording: Recording, reading: AlignedReading, unrelated: Container[int]) -> Iterator[Example]:
    """A native under a text with some other words. A few of their phones match by chance, so those have no target."""
    for indices, inputs in _stretches(reading):
        words = np.array([_UNRELATED_WORD if index in unrelated else np.nan for index in indices])
        if not np.isnan(words).all():
            yield Example(recording.speaker, inputs, np.full(len(inputs.labels), np.nan), words, np.nan)


def _stretches(reading: AlignedReading) -> Iterator[tuple[Sequence[int], ScorerInputs]]:
    for indices in stretches(list(reading.parts)):
        yield indices, scorer_inputs(reading, [part for index in indices for part in reading.parts[index]])
