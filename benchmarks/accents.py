"""What each reference accent marks in natives, and what it and the neutral pack cost in finding learners' errors.

DATA holds `british` and `accent-archive`. `--every 3` takes a third of the archive's US natives and learners.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import typer

from capl.core.options import DEFAULT_L1, Options
from capl.core.result import Assessment
from capl.corpus.readers import read_corpus
from capl.lab.bench.running import Bench
from capl.lab.bench.stability import marked_share
from capl.lab.bench.transcribed import summary
from capl.lab.experiment.data import Data
from capl.packs.languages import NO_L1

ACCENTS = ("us", "gb", "either")


def describe(results: Sequence[Assessment | None]) -> str:
    done = [result for result in results if result]
    score = np.mean([result.score for result in done if result.score is not None])
    level = np.mean([result.intelligibility.score for result in done if result.intelligibility])
    words = np.mean([word.intelligibility for r in done for word in r.words if word.intelligibility is not None])
    figures = f"{marked_share(done):.2%} marked, score {score:.1f}, level {level:.2f}, words understood {words:.3f}"
    return f"{len(done)} of {len(results)} assessed, {figures}, {sum(bool(r.priorities) for r in done)} get priorities"


def main(data: Path, model: str | None = None, cache: Path | None = None, every: int = 1) -> None:
    british = read_corpus(data / "british/speakers.csv")
    in_england = [not any(land in r.columns["birthplace"] for land in ("scotland", "ireland")) for r in british]
    archive = Data(data).archive
    us_natives = [item.recording for item in archive if item.is_us_native][::every]
    learners = [item for item in archive if item.is_learner][::every]
    benches = {accent: Bench(Options(model=model, accent=accent), cache) for accent in ACCENTS}
    for accent, bench in benches.items():
        results = bench.results(british)
        print(f"{accent}, England: {describe([r for r, own in zip(results, in_england, strict=True) if own])}")
        print(f"{accent}, UK: {describe(results)}")
        print(f"{accent}, US natives: {describe(bench.results(us_natives))}")
    unnamed = [replace(item, l1="") for item in learners]  # so that each is assessed under the bench's own pack
    for name, bench in {
        DEFAULT_L1: benches["us"],
        "either": benches["either"],
        NO_L1: Bench(Options(NO_L1, model=model), cache),
    }.items():
        outcomes = bench.run(unnamed)
        found = summary(outcomes)
        figures = ", ".join(f"{key} {found[key]:.3f}" for key in ("precision", "recall", "f1"))
        print(f"{name}, learners: {figures}; {describe([outcome.result for outcome in outcomes])}")


if __name__ == "__main__":
    typer.run(main)
