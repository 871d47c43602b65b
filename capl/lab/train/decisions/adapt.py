"""Adapts a model's decision layer to a user's own labels. It needs none of capl's training data."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from capl.analysis.sounds.analysis import SoundAnalysis
from capl.analysis.sounds.calibration import Calibration
from capl.core.errors import CaplError
from capl.core.files import write_atomically
from capl.core.options import Options
from capl.core.progress import track
from capl.corpus.transcribed import Transcribed, TranscribedWord
from capl.corrections.labels import reviewed_readings
from capl.lab.experiment.cached import CachedPipeline, aligned
from capl.lab.experiment.own_packs import OwnPacks
from capl.lab.train.decisions.fit import Spreads, fit_sounds
from capl.lab.train.decisions.labelled import Labelled, Source, from_transcription
from capl.lab.train.decisions.limits import Outcomes, tune_mark
from capl.models.folder import CALIBRATION, ModelFolder
from capl.models.storage import restamp
from capl.pipeline import Pipeline

_FOLDS = 4
_SPREADS = Spreads(weights=0.05, offsets=0.4, by_context=(0.35, 0.1, 0), by_frames=0.04, dimensions=192)
# The review page offers sounds by capl's own probability, which the regression conditions on, so that is no bias.
# Sounds that a reviewer picked were picked for being wrong. They get a bias of their own, which is then left out.
_PICKED = "picked"
_SOURCES = {_PICKED: Source(strictness=40)}


class Labels(NamedTuple):
    item: Transcribed
    accent: str | None = None
    source: str = ""


class Figures(NamedTuple):
    """On the labelled sounds. After adapting, each sound is judged by a fit that had not seen its label."""

    f1: float
    log_loss: float


class Adapted(NamedTuple):
    calibration: Calibration
    before: Figures
    after: Figures
    sounds: int
    errors: int

    @property
    def gains(self) -> bool:
        return self.after.log_loss < self.before.log_loss and self.after.f1 >= self.before.f1


def from_corrections(batches: Sequence[Path]) -> Iterator[Labels]:
    for reading in (reading for batch in batches for reading in reviewed_readings(batch)):
        for source in ("", _PICKED):
            words: dict[int, TranscribedWord] = {}
            for index, word in reading.item.words.items():
                own = [label for label in word.labels if (reading.offers[index, label] == "own") == bool(source)]
                words |= {index: replace(word, labels=tuple(own))} if own else {}
            if words:
                yield Labels(replace(reading.item, words=words), reading.accent, source)


def label_readings(labels: Sequence[Labels], options: Options, cache: Path | None) -> list[Labelled]:
    accents = {own.accent or options.accent for own in labels}
    packs = {accent: OwnPacks(Pipeline(replace(options, accent=accent)), cache) for accent in accents}
    found = []
    for item, accent, source in track(labels, "Aligning"):
        cached: CachedPipeline = packs[accent or options.accent].cached(item.l1)
        if reading := aligned(cached, item.recording):
            found.append(replace(from_transcription(item, reading), source=source))
    return found


def _figures(outcomes: Outcomes, mark: float) -> Figures:
    right = np.where(outcomes.is_wrong, outcomes.probability, 1 - outcomes.probability)
    return Figures(outcomes.f1(mark), float(-np.log(right.clip(min=1e-3)).mean()))


def adapt(items: Sequence[Labelled], start: Calibration, spreads: Spreads = _SPREADS) -> Adapted:
    """Folds are of speakers, or of recordings where there are few speakers."""
    speakers = sorted({str(item.speaker) for item in items})
    groups = [speakers.index(str(own.speaker)) if len(speakers) >= _FOLDS else n for n, own in enumerate(items)]
    if len(set(groups)) < 2:
        raise CaplError("labels from at least two recordings are needed, to check that adapting helps")
    folds = np.unique(np.array(groups) % _FOLDS, return_inverse=True)[1]
    whole, *partial = fit_sounds(items, [start] * (folds.max() + 2), folds, spreads, _SOURCES, with_habits=True)
    pairs = [(item, partial[fold]) for item, fold in zip(items, folds, strict=True)]
    pairs = [pair for pair in pairs if pair[0].source != _PICKED] or pairs
    before, after = Outcomes.of([(item, start) for item, _ in pairs]), Outcomes.of(pairs)
    if not len(after.is_wrong):
        raise CaplError("no label is of a sound that capl found in its recording")
    # A sample of doubtful sounds says nothing about how many right ones a threshold would mark.
    is_census = after.is_wrong.mean() < 0.15
    mark = tune_mark([after], start.limits.mark)[0] if is_census else start.limits.mark
    whole = replace(whole, limits=replace(start.limits, mark=mark))
    counts = len(after.is_wrong), int(after.is_wrong.sum())
    return Adapted(whole, _figures(before, start.limits.mark), _figures(after, mark), *counts)


def adapt_model(labels: Sequence[Labels], options: Options, cache: Path | None, output: Path) -> Adapted:
    """Where nothing is gained, `output` gets the starting model as it is."""
    folder, start = ModelFolder.find(options.model), Pipeline(options).analysis(SoundAnalysis).calibration
    if type(start) is not Calibration:
        raise CaplError(f"{folder.source} has no calibration of this release to start from. Run: capl train scorer")
    adapted = adapt(label_readings(labels, options, cache), start)
    for file in folder.fitted_files():
        write_atomically(output / file.name, file.read_bytes())
    folder.copy_recognizer(output)
    if adapted.gains:
        adapted.calibration.save(output / CALIBRATION)
        restamp(output)
    return adapted
