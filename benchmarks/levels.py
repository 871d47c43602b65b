"""What `capl bench all` does not say of the level: its range and margin, natives' levels, and the ten errors' part."""

from collections import defaultdict
from dataclasses import replace
from functools import reduce
from pathlib import Path

import numpy as np
import typer

from capl.analysis.level.tally import Tally
from capl.core.options import Options
from capl.core.result import Assessment
from capl.corpus.ratings import rubric_level
from capl.corpus.recording import Recording
from capl.lab.bench.running import Bench
from capl.lab.experiment.data import Data

CHANGE = 2.6  # margins, beyond which a report calls a change real


def by_speaker(bench: Bench, recordings: list[Recording]) -> dict[str | None, list[Assessment]]:
    """With the dictionary's phones, as users' texts have."""
    speakers = defaultdict[str | None, list](list)
    for own, result in zip(recordings, bench.results([replace(own, phones=None) for own in recordings]), strict=True):
        speakers[own.speaker] += [result] if result else []
    return speakers


def main(folder: Path, cache: Path | None = None) -> None:
    bench, data = Bench(Options(), cache), Data(folder)
    diagnoser = bench.pipeline.diagnoser

    def levels(readings: list[list[Assessment]]) -> list:
        return [diagnoser.level(reduce(Tally.add, results, Tally())) for results in readings]

    learners = by_speaker(bench, [rated.recording for rated in data.learners_test])
    accuracies = [np.mean([r.accuracy for r in data.learners_test if r.recording.speaker == s]) for s in learners]
    ranges = [range(level.low, level.high + 1) for level in levels(list(learners.values()))]
    covered = np.mean([rubric_level(float(accuracy)) in own for accuracy, own in zip(accuracies, ranges, strict=True)])
    print(f"{len(ranges)} learners: {covered:.0%} lie in their range, of {np.mean(list(map(len, ranges))):.1f} levels")
    halves = zip(*(levels([own[start::2] for own in learners.values()]) for start in (0, 1)), strict=True)
    changed = [abs(a.score - b.score) > CHANGE * np.hypot(a.margin, b.margin) for a, b in halves]
    print(f"  two halves of one speaker's sentences differ by more than chance for {np.mean(changed):.1%}")

    natives = [item.recording for item in data.archive if item.is_us_native]
    for name, recordings in (("US natives of the archive", natives), ("LibriSpeech natives", data.natives_test[::8])):
        scores = [level.score for level in levels(list(by_speaker(bench, recordings).values())) if level]
        print(f"{len(scores)} {name}: mean level {np.mean(scores):.2f}, lowest {min(scores):.2f}")

    model, ten = diagnoser.model, [error.type for error in bench.pipeline.pack.errors if error.level_shape]
    assert model
    weights = np.asarray(model.weights)
    print(f"the ten errors have {weights[np.isin(model.types, ten)].sum() / weights.sum():.0%} of the weight")


if __name__ == "__main__":
    typer.run(main)
