"""Aligned readings with the scores that they deserve. The scorer is fitted on them."""

from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from capl.alignment.reading import AlignedReading
from capl.analysis.scores.errors import Errors, errors_of
from capl.analysis.scores.scorer import SENTENCE_WORDS, ScorerInputs, scorer_inputs, stretches
from capl.analysis.sounds.analysis import SoundAnalysis
from capl.corpus.speechocean import Rated
from capl.lab.train.perturbing import Perturbed
from capl.pipeline import Pipeline

# Policy: the experts hardly give a word under a third of full marks, so that is where our scale starts.
WORD_STRETCH = 1.5

# What the experts typically give a wrong phone, and a word that has one.
_WRONG_PHONE, _WRONG_WORD = 0.1, 0.5


class Example(NamedTuple):
    """Targets run from 0 to 1, and are NaN where unknown."""

    inputs: ScorerInputs
    errors: Errors
    phone_scores: np.ndarray
    word_scores: np.ndarray
    sentence: float
    speaker: str | None = None
    is_rated: bool = False  # by experts; the others' targets follow from a rule


def on_our_scale(word_scores: np.ndarray) -> np.ndarray:
    return np.maximum(0, 1 - WORD_STRETCH * (1 - word_scores))


def rated_examples(rated: Rated, reading: AlignedReading, pipeline: Pipeline) -> Iterator[Example]:
    for indices, inputs, errors in _stretches(reading, pipeline):
        phones = np.concatenate([rated.words[index].phones for index in indices]) / 2
        words = on_our_scale(np.array([rated.words[index].total for index in indices]) / 10)
        sentence = rated.total / 10 if len(rated.words) <= SENTENCE_WORDS else np.nan
        yield Example(inputs, errors, phones, words, sentence, rated.recording.speaker, is_rated=True)


def native_examples(native: Perturbed, reading: AlignedReading, pipeline: Pipeline) -> Iterator[Example]:
    """Full marks but for the perturbed words, so that a native voice is no excuse for a wrong phone."""
    for indices, inputs, errors in _stretches(reading, pipeline):
        phones, words = np.ones(len(inputs.labels)), np.ones(len(indices))
        for at, index in enumerate(indices):
            if error := native.errors.get(index):
                phones[np.flatnonzero(inputs.words == at)[error.start : error.end]] = _WRONG_PHONE
                words[at] = _WRONG_WORD
        words = on_our_scale(words)
        yield Example(inputs, errors, phones, words, max(0.2, 1 - 1.5 * (1 - words.mean())))


def unrelated_examples(unrelated: Container[int], reading: AlignedReading, pipeline: Pipeline) -> Iterator[Example]:
    """A native under a text with some other words. A few of their phones match by chance, so those have no target."""
    for indices, inputs, errors in _stretches(reading, pipeline):
        words = np.array([0 if index in unrelated else np.nan for index in indices])
        if not np.isnan(words).all():
            yield Example(inputs, errors, np.full(len(inputs.labels), np.nan), words, np.nan)


def _stretches(reading: AlignedReading, pipeline: Pipeline) -> Iterator[tuple[Sequence[int], ScorerInputs, Errors]]:
    sounds = pipeline.analysis(SoundAnalysis)
    words, mark = sounds(reading, pipeline.blank_result(reading)).words, sounds.calibration.limits.mark
    for indices in stretches(list(reading.parts)):
        yield indices, scorer_inputs(reading, indices), errors_of([words[index] for index in indices], mark)
