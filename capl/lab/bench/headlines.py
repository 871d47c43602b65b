"""`capl bench all`: every headline figure beside the last release's, so that no loss goes unseen."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from capl.analysis.words.model import RATHER_UNINTELLIGIBLE
from capl.core.errors import CaplError, did_you_mean
from capl.core.progress import say
from capl.core.result import Assessment
from capl.core.summary import SpeakerSummary
from capl.corpus.listeners import read_listeners
from capl.corpus.transcribed import Transcribed
from capl.lab.bench.metrics import auc, mean, pearson
from capl.lab.bench.running import Bench, Outcome
from capl.lab.bench.scores import bench_scores
from capl.lab.bench.stability import spread, stability
from capl.lab.bench.tables import Table
from capl.lab.bench.transcribed import summary
from capl.lab.experiment.data import Data

Figures = Iterator[tuple[str, float, float]]  # a name, its value, and the best value that there could be

LAST_RELEASE = Path(__file__).with_name("last_release.json")  # the all.json of `capl bench all -o`
PARTS = {  # with the corpora that each needs
    "l2-arctic": ("l2-arctic",),
    "archive": ("accent-archive",),
    "speechocean": ("speechocean762",),
    "words": ("listeners",),
    "stability": ("accent-archive", "rooms", "noise"),
}

_TOLERANCE = 0.01  # of a figure's distance from its best value


class Headlines:
    """A method for each part. With a `work` folder of the recipe, the archive is cross-fitted."""

    def __init__(self, bench: Bench, data: Data, limit: int, work: Path | None) -> None:
        self._bench, self._data, self._limit, self._work = bench, data, limit, work
        self._assessed: dict[str, Outcome] = {}

    def measure(self, parts: Sequence[str]) -> Iterator[tuple[str, list[tuple[str, float, float]]]]:
        if unknown := [part for part in parts if part not in PARTS]:
            raise CaplError(f"there is no part {unknown[0]!r}; {did_you_mean(unknown[0], PARTS)}")
        self._data.require({part: PARTS[part] for part in parts})
        if self._work:
            self._bench.cross_fit(self._data.archive, self._work)
        elif {"archive", "stability"} & set(parts):
            say("the calibration learned from the archive's speakers, which flatters their figures; --work avoids that")
        for part in filter(parts.__contains__, PARTS):
            yield part, list(getattr(self, part.replace("-", "_"))())

    def l2_arctic(self) -> Figures:
        yield from _detection(self._bench.run(self._data.l2_arctic_test))

    def archive(self) -> Figures:
        items = [item for item in self._data.archive if item.is_learner or item.is_us_native or item.rating]
        outcomes = self._bench.run(items)
        self._assessed = {outcome.item.recording.id: outcome for outcome in outcomes}
        learners = [own for own in outcomes if own.item.is_learner]
        yield from _detection(learners)
        natives = summary([own for own in outcomes if own.item.is_us_native])
        yield "US natives' right phones marked", natives["right_flagged"], 0

        ratings = [item.rating for item in items if item.rating]
        rated = [own.result for own in outcomes if own.item.rating]
        yield "r of the score with listeners", pearson(ratings, [(own and own.score) or 0 for own in rated]), 1
        yield "r of the level with listeners", pearson(ratings, [_level(own) for own in rated]), 1
        levels = np.array([_level(own.result) for own in learners])
        yield "learners within 0.1 of level 4", mean(np.abs(levels - 4) <= 0.1), 0

    def speechocean(self) -> Figures:
        corpus = self._data.learners_test
        results = self._bench.results([rated.recording for rated in corpus])
        agreement = bench_scores(corpus, results)["agreement"]
        for name in ("phone", "word total", "sentence total", "fluency", "prosody", "word stress"):
            yield f"r with experts: {name}", agreement[name]["r"], 1

        accuracies, named = defaultdict(list), []
        for rated, result in zip(corpus, results, strict=True):
            accuracies[rated.recording.speaker].append(rated.accuracy)
            named += [replace(result, speaker=rated.recording.speaker)] if result else []
        pooled = {own.speaker: own for own in self._bench.pipeline.pool(named)}
        levels = [_level(pooled.get(speaker)) for speaker in accuracies]
        yield "r with experts: a speaker's level", pearson(list(map(mean, accuracies.values())), levels), 1

    def words(self) -> Figures:
        """On every second talker, since the others served to choose the features. A word not found counts as 0."""
        table = read_listeners(Path(self._data.path("listeners") or "", "items.csv"), needs_audio=True)
        talkers = sorted({str(heard.recording.speaker) for heard in table})[1::2]
        table = [heard for heard in table if heard.recording.speaker in talkers]
        pairs = [
            (rate, (result and result.words[index].intelligibility) or 0)
            for heard, result in zip(table, self._bench.results([own.recording for own in table]), strict=True)
            for index, rate in heard.rates.items()
        ]
        rates, predicted = np.array(pairs).reshape(-1, 2).T
        yield "r with listeners", pearson(rates, predicted), 1
        yield "AUC for the words that most miss", auc(rates <= RATHER_UNINTELLIGIBLE, -predicted), 1

    def stability(self) -> Figures:
        place = self._data.surroundings("test")

        def degraded(items: Sequence[Transcribed], *conditions: str) -> dict:
            items = spread(items, self._limit)
            clean = [self._assessed[own.recording.id] for own in items] if self._assessed else self._bench.run(items)
            return stability(self._bench, clean, place, conditions)

        archive = self._data.archive
        learners = degraded([own for own in archive if own.is_learner], "room+noise", "room", "noise", "aac", "speed")
        natives = degraded([own for own in archive if own.is_us_native], "room+noise")["room+noise"]
        both = learners["room+noise"]
        yield "room+noise: F1 kept", both["f1_kept"], 1
        yield "room+noise: recall kept", both["recall_kept"], 1
        yield "room+noise: US natives' right phones marked", natives["right_flagged"], 0
        yield "room+noise: learners refused", both["refused"], 0
        yield "room+noise: US natives refused", natives["refused"], 0
        for name in ("room+noise", "room", "noise"):
            yield f"{name}: mean shift of the score", learners[name]["score_shift"], 0
            yield f"{name}: mean shift of the level", learners[name]["level_shift"], 0
            yield f"{name}: nine in ten scores move less than", learners[name]["score_90%"], 0
        for name in ("aac", "speed"):
            yield f"{name}: overlap of the marks", learners[name]["overlap"], 1
            yield f"{name}: words that move 15 points", learners[name]["words_moved"], 0
            yield f"{name}: stress marks kept", learners[name]["stress_kept"], 1


def _level(graded: Assessment | SpeakerSummary | None) -> float:
    """A speaker who gets no level counts as level 1."""
    return graded.intelligibility.score if graded and graded.intelligibility else 1


def _detection(learners: Sequence[Outcome]) -> Figures:
    figures = summary(learners)
    yield "precision", figures["precision"], 1
    yield "recall", figures["recall"], 1
    yield "F1", figures["f1"], 1
    yield "gap between a mark's probability and how often it is right", figures["calibration_error"], 0


def beside_last_release(part: str, figures: Sequence[tuple[str, float, float]]) -> Table:
    stored = json.loads(LAST_RELEASE.read_text("utf-8"))
    rows = []
    for name, value, best in figures:
        was = stored["figures"].get(part, {}).get(name)
        is_worse = was is not None and abs(value - best) > (1 + _TOLERANCE) * abs(was - best)
        rows.append((name, was, value, "worse" if is_worse else "not measured" if np.isnan(value) else ""))
    return Table(part, ("", stored["version"], "now", ""), rows)
