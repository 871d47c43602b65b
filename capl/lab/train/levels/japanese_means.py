"""Estimates the rates that capl would count for Japanese speakers, of whom there are transcriptions but no audio."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from capl.analysis.level.counts import Counts
from capl.analysis.level.fit import fit_untempered
from capl.analysis.level.model import LEVELS, LevelModel
from capl.core.result import Assessment
from capl.corpus.transcribed import Transcribed, TranscribedWord, label_words, rows_by_reading
from capl.packs.context import forms_in_context
from capl.packs.sites import Site, SiteFinder
from capl.pipeline import Pipeline
from capl.text.words import Word, read_words

Heard = tuple[Transcribed, Assessment, float]  # a speaker of another language, under this pack, and their level

_PRIOR_ERRORS = 5  # a type's recall leans on that of all types, with the weight of this many errors
_PRIOR_SITES = 30  # the weight of the other speakers' means


def with_japanese_means(
    model: LevelModel, heard: Sequence[Heard], table: Path, pipeline: Pipeline, all_errors: Sequence[float] = (1,) * 5
) -> LevelModel:
    """`model` is fitted on other speakers. Its means count for more where the passage has few sites of a type.

    `all_errors` is each level's rate of errors of any type.
    """
    if not heard or not table.exists():
        return model
    words = read_words(heard[0][0].recording.text, pipeline.dictionary)
    readings = {name: label_words(rows, words) for name, rows in rows_by_reading(table).items()}
    shapes = {error.type: error.level_shape for error in pipeline.pack.errors}
    types = tuple(shapes)
    totals = [sum(own for _, own in _by_word(reading, words, pipeline.finder, types)) for reading in readings.values()]
    made, sites = np.stack(totals, axis=1)
    counts = Counts(tuple(readings), types, made, sites, shapes=shapes)
    transcribed = fit_untempered(counts, _levels(list(readings.values()), heard))

    # A right sound gets more probability the weaker the speaker is.
    recall, false_alarms = _detection_rates(heard, words, pipeline.finder, types)
    growth = np.array(all_errors) / np.interp([level for _, _, level in heard], LEVELS, all_errors).mean()
    background = np.minimum(false_alarms[:, None] * growth, recall[:, None])
    estimated = np.maximum(background + transcribed.means * (recall[:, None] - background), transcribed.means.min())

    means, concentration, rows = model.means.copy(), model.concentration.copy(), list(map(model.types.index, types))
    trust = sites.sum(axis=0) / (sites.sum(axis=0) + _PRIOR_SITES)
    means[rows] += trust[:, None] * (estimated - means[rows])
    # The pack is the default, so it must allow for the spread of both groups.
    concentration[rows] = np.minimum(concentration[rows], transcribed.concentration)
    return replace(model, means=means, concentration=concentration)


def _by_word(
    reading: Mapping[int, TranscribedWord], words: Sequence[Word], finder: SiteFinder, types: Sequence[str]
) -> Iterator[tuple[int, np.ndarray]]:
    """Each word's index, and [2, types]: the errors that were transcribed, and their sites."""
    for index, word in reading.items():
        forms = forms_in_context(words, index, 0, finder)[0]
        sites = next((form.sites for form in forms if form.pronunciation.phones == word.phones), ())
        made, present = Counter(s.type for s in sites if _is_made(s, word)), Counter(site.type for site in sites)
        yield index, np.array([[made[name] for name in types], [present[name] for name in types]])


def _is_made(site: Site, word: TranscribedWord) -> bool:
    if site.start == site.end:
        return any(
            (label.said,) in site.outcomes for label in word.labels if not label.expected and label.at == site.end
        )
    here = [label for label in word.labels if label.expected and site.start <= label.at < site.end]
    return bool(here) and tuple(label.said for label in here if label.said) in site.outcomes


def _detection_rates(
    heard: Sequence[Heard], words: Sequence[Word], finder: SiteFinder, types: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """[types] twice: the mean probability that capl gives an error where it was transcribed, and where it was not."""
    hits, alarms, made, sites = np.zeros((4, len(types)))
    for item, result, _ in heard:
        for index, (own_made, own_sites) in _by_word(item.words, words, finder, types):
            found = [sum(s.probability for s in result.words[index].sites if s.type == name) for name in types]
            expected = np.minimum(found, own_sites)
            hits += np.minimum(expected, own_made)
            alarms += np.maximum(expected - own_made, 0)
            made += own_made
            sites += own_sites
    overall = hits.sum() / max(made.sum(), 1)
    return (hits + _PRIOR_ERRORS * overall) / (made + _PRIOR_ERRORS), alarms / np.maximum(sites - made, 1)


def _levels(readings: Sequence[Mapping[int, TranscribedWord]], heard: Sequence[Heard]) -> np.ndarray:
    """A reading takes the level that stands at the same rank among the others as its share of wrong phones does."""
    shares = np.sort([_wrong_share(item.words) for item, _, _ in heard])
    levels = np.sort([level for _, _, level in heard])[::-1]
    return np.interp([_wrong_share(reading) for reading in readings], shares, levels)


def _wrong_share(reading: Mapping[int, TranscribedWord]) -> float:
    return float(np.mean([label.verdict == "wrong" for word in reading.values() for label in word.labels]))
