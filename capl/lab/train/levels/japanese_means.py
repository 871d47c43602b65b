"""The level means of Japanese speakers, of whom there are transcriptions but no audio."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from capl.analysis.level.counts import Counts
from capl.analysis.level.fit import fit_untempered
from capl.analysis.level.model import LevelModel
from capl.corpus.transcribed import Transcribed, TranscribedWord, label_words, rows_by_reading
from capl.lab.experiment.made_errors import made_errors
from capl.pipeline import Pipeline
from capl.text.words import read_words

Heard = tuple[Transcribed, float]  # a speaker of another language, under this pack, and their level

_PRIOR_SITES = 30  # the weight of the other speakers' means


def with_japanese_means(model: LevelModel, heard: Sequence[Heard], table: Path, pipeline: Pipeline) -> LevelModel:
    """`model` is fitted on other speakers. Its means count for more where the passage has few sites of a type.

    capl's rates estimate the true ones, so the transcribed rates serve as they are.
    """
    if not heard or not table.exists():
        return model
    words = read_words(heard[0][0].recording.text, pipeline.dictionary)
    readings = {name: label_words(rows, words) for name, rows in rows_by_reading(table).items()}
    shapes = {error.type: error.level_shape for error in pipeline.pack.errors}
    counted = [made_errors(reading, words, pipeline.finder, with_unclear=True) for reading in readings.values()]
    made, sites = np.array([[[own[name] for name in shapes] for own in pair] for pair in counted]).swapaxes(0, 1)
    counts = Counts(tuple(readings), tuple(shapes), made, sites, shapes=shapes)
    transcribed = fit_untempered(counts, _levels(list(readings.values()), heard))

    means, concentration, rows = model.means.copy(), model.concentration.copy(), list(map(model.types.index, shapes))
    trust = sites.sum(axis=0) / (sites.sum(axis=0) + _PRIOR_SITES)
    # A rate is never estimated at 0, so no level may expect less than the best speakers of other languages get.
    means[rows] += trust[:, None] * (np.maximum(transcribed.means, means[rows, -1:]) - means[rows])
    # The pack is the default, so it must allow for the spread of both groups.
    concentration[rows] = np.minimum(concentration[rows], transcribed.concentration)
    return replace(model, means=means, concentration=concentration)


def _levels(readings: Sequence[Mapping[int, TranscribedWord]], heard: Sequence[Heard]) -> np.ndarray:
    """A reading takes the level that stands at the same rank among the others as its share of wrong phones does."""
    shares = np.sort([_wrong_share(item.words) for item, _ in heard])
    levels = np.sort([level for _, level in heard])[::-1]
    return np.interp([_wrong_share(reading) for reading in readings], shares, levels)


def _wrong_share(reading: Mapping[int, TranscribedWord]) -> float:
    return float(np.mean([label.verdict == "wrong" for word in reading.values() for label in word.labels]))
