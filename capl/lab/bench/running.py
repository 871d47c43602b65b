"""Assesses a benchmark's recordings, as they are or degraded."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from capl.alignment.reading import AlignedReading
from capl.analysis.sounds.analysis import SoundAnalysis
from capl.analysis.sounds.stored import load_calibration
from capl.core.options import Options
from capl.core.result import Assessment
from capl.corpus.recording import Recording
from capl.corpus.transcribed import Transcribed
from capl.lab.bench.transcribed import Outcome, PhoneTrial, phone_trials
from capl.lab.experiment.cached import assess_or_none
from capl.lab.experiment.data import FOLDS
from capl.lab.experiment.own_packs import OwnPacks
from capl.lab.experiment.parallel import forkable, in_processes
from capl.models.folder import CALIBRATION
from capl.pipeline import Pipeline

Degrade = Callable[[Transcribed], np.ndarray]  # gives the samples that stand in for the item's file


class Bench:
    """It remembers outcomes, so that a recording which serves several figures is assessed once."""

    def __init__(self, options: Options, cache: Path | None = None, jobs: int = 1) -> None:
        self.pipeline, self.cache, self.jobs = Pipeline(forkable(options, jobs)), cache, jobs
        self._packs = OwnPacks(self.pipeline, cache)
        self._calibration = self.pipeline.analysis(SoundAnalysis).calibration
        self._cross_fitted: dict = {}
        self._outcomes: dict[tuple, Outcome] = {}

    def under_accent(self, accent: str) -> "Bench":
        if accent == self.pipeline.options.accent:
            return self
        other = Bench(replace(self.pipeline.options, accent=accent), self.cache, self.jobs)
        other._cross_fitted = self._cross_fitted
        return other

    def cross_fit(self, archive: Sequence[Transcribed], work: Path) -> None:
        """Each speaker will be assessed with the calibration that the recipe fitted without them."""
        self._outcomes.clear()
        for fold in range(FOLDS):
            file = work / "cross-fitted" / f"{fold}.json"
            calibration = self.pipeline.folder.load(CALIBRATION, load_calibration, instead=file)
            self._cross_fitted |= {item.recording: calibration for item in archive[fold::FOLDS]}

    def results(self, recordings: Sequence[Recording]) -> list[Assessment | None]:
        return [outcome.result for outcome in self.run(list(map(Transcribed, recordings)))]

    def run(self, items: Sequence[Transcribed]) -> list[Outcome]:
        keys = [(item.recording, item.l1, *item.words.items()) for item in items]
        new = {key: item for key, item in zip(keys, items, strict=True) if key not in self._outcomes}
        self._outcomes.update(zip(new, self.run_under(list(new.values()), [None])[0], strict=True))
        return [self._outcomes[key]._replace(item=item) for key, item in zip(keys, items, strict=True)]

    def run_under(self, items: Sequence[Transcribed], conditions: Sequence[Degrade | None]) -> list[list[Outcome]]:
        """For each condition, an outcome for each item."""
        for item in items:
            self._packs.cached(item.l1)  # loaded before the fork, once for all workers
        tasks = list(itertools.product(items, conditions))
        done = in_processes(lambda task: self._measure(*task), tasks, self.jobs, "Assessing")
        outcomes = [Outcome(item, *found) for (item, _), found in zip(tasks, done, strict=True)]
        return [outcomes[index :: len(conditions)] for index in range(len(conditions))]

    def assess(self, item: Transcribed, samples: np.ndarray | None) -> tuple[AlignedReading, Assessment]:
        cached = self._packs.cached(item.l1)
        cached.pipeline.analysis(SoundAnalysis).calibration = self._cross_fitted.get(item.recording, self._calibration)
        reading = cached.align(item.recording, samples)
        return reading, cached.pipeline.analyse(reading)

    def _measure(self, item: Transcribed, degrade: Degrade | None) -> tuple[Assessment | None, list[PhoneTrial]]:
        assessed = assess_or_none(lambda _: self.assess(item, degrade(item) if degrade else None), item.recording)
        return assessed[1] if assessed else None, list(phone_trials(item, assessed))
