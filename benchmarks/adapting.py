"""What adapting gains on L2-ARCTIC's test speakers, from all of its train split, from 30 sentences and from 300 sounds.

FOLDER is the recipe's folder. Each row starts from its calibration, and from one that is fitted without L2-ARCTIC.
"""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np
import typer

from capl.analysis.sounds.analysis import SoundAnalysis
from capl.analysis.sounds.calibration import Calibration
from capl.core.positions import positions
from capl.core.result import Assessment
from capl.corpus.transcribed import Transcribed
from capl.corrections.order import review_order
from capl.lab.bench.running import Outcome
from capl.lab.bench.transcribed import summary
from capl.lab.bench.trials import phone_trials
from capl.lab.experiment.cached import aligned
from capl.lab.experiment.data import Data
from capl.lab.train.decisions import stage
from capl.lab.train.decisions.adapt import adapt
from capl.lab.train.decisions.labelled import UNKNOWN, Labelled, from_transcription
from capl.lab.train.evidence import L2_ARCTIC, read_evidence
from capl.lab.train.work import Work

_SENTENCES, _SOUNDS = 30, 300


class Split:
    def __init__(self, work: Work, items: Sequence[Transcribed]) -> None:
        self._packs = work.own_packs()
        readings = ((item, aligned(self._packs.cached(item.l1), item.recording)) for item in items)
        self._readings = [(item, reading) for item, reading in readings if reading]
        self.labelled = [from_transcription(*own) for own in self._readings]

    def results(self, calibration: Calibration) -> list[Assessment]:
        """With their sounds' verdicts alone."""
        found = []
        for item, reading in self._readings:
            pipeline = self._packs.cached(item.l1).pipeline
            (sounds := pipeline.analysis(SoundAnalysis)).calibration = calibration
            found.append(replace(sounds(reading, pipeline.blank_result(reading)), speaker=item.speaker))
        return found

    def f1(self, calibration: Calibration) -> float:
        pairs = zip(self._readings, self.results(calibration), strict=True)
        return summary(
            [Outcome(item, own, list(phone_trials(item, (reading, own)))) for (item, reading), own in pairs]
        )["f1"]

    def only(self, places: Sequence[tuple[int, int]]) -> list[Labelled]:
        """The labels at the first places that have one, each given as a reading's index and a place in it."""
        known = [(index, place) for index, place in places if self.labelled[index].truth[place] != UNKNOWN][:_SOUNDS]
        truths = {index: np.full_like(self.labelled[index].truth, UNKNOWN) for index, _ in known}
        for index, place in known:
            truths[index][place] = self.labelled[index].truth[place]
        return [replace(self.labelled[index], truth=truth) for index, truth in truths.items()]

    def asked(self, results: Sequence[Assessment], seed: int) -> list[Labelled]:
        places = []
        for index, word, site, _ in review_order(results, seed=seed):
            first = int(np.searchsorted(self.labelled[index].changes.word, word))
            places.append((index, first + positions(*results[index].words[word].span_of(site))[0]))
        return self.only(places)

    def random(self, rng: np.random.Generator) -> list[Labelled]:
        places = [
            (index, place)
            for index, own in enumerate(self.labelled)
            for place in np.flatnonzero(own.changes.is_phone).tolist()
        ]
        return self.only([places[at] for at in rng.permutation(len(places))])


def main(data: Path, folder: Path, draws: int = 10, jobs: int = 1) -> None:
    work = Work(Data(data), folder, jobs=jobs)
    train, test = Split(work, work.data.l2_arctic), Split(work, work.data.l2_arctic_test)

    shipped = cast(Calibration, work.cached().pipeline.analysis(SoundAnalysis).calibration)
    others = [own for own in map(Labelled.from_record, read_evidence(work, "labelled")) if own.source != L2_ARCTIC]
    without = replace(stage.fit(others, str(shipped.recognizer)), limits=shipped.limits)
    for name, start in (("shipped", shipped), ("fitted without L2-ARCTIC", without)):
        before, results = test.f1(start), train.results(start)
        rngs = [np.random.default_rng(seed) for seed in range(draws)]
        rows = {
            "all of train": [train.labelled],
            f"{_SENTENCES} sentences": [
                [train.labelled[at] for at in rng.permutation(len(train.labelled))[:_SENTENCES]] for rng in rngs
            ],
            f"{_SOUNDS} sounds of the review page": [train.asked(results, seed) for seed in range(len(rngs) // 2)],
            f"{_SOUNDS} random phones": [train.random(rng) for rng in rngs[::2]],
        }

        def after(labels: list[Labelled], start: Calibration = start, before: float = before) -> float:
            adapted = adapt(labels, start)
            return test.f1(adapted.calibration) if adapted.gains else before

        print(f"{name}: F1 {before:.3f}")
        for row, drawn in rows.items():
            began, found = time.perf_counter(), list(work.map(after, drawn, row))
            print(f"  {row}: mean {np.mean(found):.3f}, least {min(found):.3f}, in {time.perf_counter() - began:.0f} s")


if __name__ == "__main__":
    typer.run(main)
