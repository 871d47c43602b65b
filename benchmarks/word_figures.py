"""Compares the paper's four models with the shipped one, on machine-labelled sentences and on people's single words.

FOLDER is the work folder of `capl train all`. Every model learns from the machine listeners alone.
"""

from pathlib import Path

import numpy as np
import typer

from capl.analysis.words.fit import TREES, fit_model
from capl.analysis.words.model import LOGISTIC
from capl.analysis.words.reasons import MARKED
from capl.corpus.listeners import read_listeners
from capl.lab.bench.words import FEATURE_SETS, fifths, word_figures
from capl.lab.experiment.data import Data
from capl.lab.experiment.word_data import word_data
from capl.lab.train.words.labels import labelled
from capl.lab.train.words.stage import TEXT_ALONE, WITH_AUDIO
from capl.lab.train.work import Work

NATIVE_SENTENCES = 60
MODELS = [(name, wanted, tree) for name, wanted in FEATURE_SETS.items() for tree in TREES]
MODELS += [("ours", WITH_AUDIO, "ert"), ("ours", WITH_AUDIO, LOGISTIC), ("ours, text alone", TEXT_ALONE, LOGISTIC)]


def cells(rates: np.ndarray, predicted: np.ndarray) -> str:
    figures = word_figures(rates, predicted)
    return f"{figures['r']:.2f} | {figures['rather']['auc']:.2f}"


def main(data: Path, folder: Path) -> None:
    work = Work(Data(data), folder)
    cached, extractors = work.cached(), list(work.cached().pipeline.plugins.extractors)
    machines = word_data([heard for _, heard in labelled(work.folder / "listeners")], cached, extractors)
    people = word_data(read_listeners(Path(work.data.path("listeners") or "", "items.csv"), True), cached, extractors)
    # Every second talker served to choose the features. The others are reported.
    choosing = np.isin(people.speakers, np.unique(people.speakers)[::2])
    left_out = np.isin(machines.speakers, np.unique(machines.speakers)[::3])
    in_sentence = np.char.count(machines.texts, " ") > 0
    training, sentences = (machines.select(np.flatnonzero(rows)) for rows in (~left_out, left_out & in_sentence))
    tests = [sentences, *(people.select(np.flatnonzero(rows)) for rows in (choosing, ~choosing))]

    print("r and AUC on:", *(f"{len(t.rates)} words ({(~t.read).sum()} not read)" for t in tests))
    for name, wanted, algorithm in MODELS:
        model, is_deaf = fit_model(training, wanted, algorithm), wanted in (("text",), TEXT_ALONE)
        rows = (cells(test.rates, model.predict(test.features) * (test.read | is_deaf)) for test in tests)
        print(f"| {name} | {algorithm} |", " | ".join(rows), "|", flush=True)
    for test in tests:
        by_fifth = [f"{own['predicted']:.2f}/{own['listeners']:.2f}" for own in fifths(test.rates, test.shipped)]
        print("shipped:", cells(test.rates, test.shipped), *by_fifth, f"marked {np.mean(test.shipped < MARKED):.1%}")

    natives = work.data.natives_test[:: len(work.data.natives_test) // NATIVE_SENTENCES]
    shares = np.array([w.intelligibility for own in natives for w in cached.assess(own).words if w.intelligibility])
    print(f"natives: mean {shares.mean():.3f} over {len(shares)} words, marked {np.mean(shares < MARKED):.1%}")


if __name__ == "__main__":
    typer.run(main)
