"""Pairs each word that listeners heard with its features, for training and benchmarks."""

from collections.abc import Callable, Sequence

import numpy as np

from capl.analysis.words.analysis import spoken_utterance
from capl.analysis.words.model import LOGISTIC, WordModel, extractors_of
from capl.core.result import Features
from capl.corpus.listeners import Heard
from capl.corpus.recording import Recording
from capl.lab.experiment.cached import CachedPipeline, assess_or_none
from capl.lab.experiment.parallel import in_processes
from capl.lab.experiment.word_models import WordData, fit_model
from capl.packs.extensions import extract_features, text_utterance
from capl.packs.sites import usual_forms
from capl.pipeline import Pipeline
from capl.text.words import read_words

Row = tuple[Features, bool, float]  # a word's features, whether it was read, and the loaded model's prediction


def needs_audio(wanted: Sequence[str], pipeline: Pipeline) -> bool:
    return any(extractor.needs_audio for extractor in pipeline.plugins.extractors_named(extractors_of(wanted)))


def word_data(
    table: Sequence[Heard],
    cached: CachedPipeline,
    wanted: Sequence[str],
    jobs: int = 1,
    load: Callable[[Recording], np.ndarray] = Recording.load,
) -> WordData:
    """`wanted` names extractors or single features. If none of them needs audio, no recording is loaded."""
    pipeline = cached.pipeline
    extractors = pipeline.plugins.extractors_named(extractors_of(wanted))
    read = wanted if all("." in name for name in wanted) else None
    listens = needs_audio(wanted, pipeline)

    def from_audio(recording: Recording) -> list[Row]:
        reading = cached.align(recording, load(recording))
        result = pipeline.analyse(reading)
        indices, utterance = spoken_utterance(reading, result)
        features = dict(zip(indices, extract_features(utterance, extractors, read), strict=True))
        return [(features.get(i, {}), w.status == "read", w.intelligibility or 0) for i, w in enumerate(result.words)]

    def from_text(recording: Recording) -> list[Row]:
        written = read_words(recording.text, pipeline.dictionary)
        words = [word for word in written if not word.optional]
        utterance = text_utterance(words, usual_forms(words, pipeline.finder))
        rows = iter(extract_features(utterance, [own for own in extractors if not own.needs_audio], read))
        return [({} if word.optional else next(rows), not listens, 0) for word in written]

    def labelled(heard: Heard) -> list[tuple]:
        recording = heard.recording
        rows = (assess_or_none(from_audio, recording) if listens else None) or from_text(recording)
        groups = recording.speaker or recording.id, recording.text.lower()
        return [(rows[index][0], rate, *rows[index][1:], *groups) for index, rate in heard.rates.items()]

    rows = [row for own in in_processes(labelled, table, jobs, "Extracting features") for row in own]
    features, *columns = map(list, zip(*rows, strict=True))
    return WordData(features, *map(np.array, columns))


def train_words(data: WordData, pipeline: Pipeline, wanted: Sequence[str], algorithm: str = LOGISTIC) -> WordModel:
    """`wanted` names extractors or single features. A model of text alone is tied to no recognizer."""
    return fit_model(data, wanted, algorithm, pipeline.folder.recognizer if needs_audio(wanted, pipeline) else None)
