"""`capl bench all`: every headline figure beside the best of all releases, so that no loss goes unseen."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from capl.analysis.words.model import RATHER_UNINTELLIGIBLE
from capl.core.errors import CaplError, did_you_mean
from capl.core.files import digest
from capl.core.progress import say
from capl.core.result import Assessment, SpeakerSummary
from capl.corpus.listeners import Heard, read_listeners
from capl.corpus.readers import read_corpus
from capl.corpus.recording import Recording
from capl.corpus.transcribed import Transcribed
from capl.lab.bench.contrasts import measure_contrasts, shorter_sentences
from capl.lab.bench.detection import ADDED_VOWEL, errors_marked
from capl.lab.bench.habits import BEST, habit_figures
from capl.lab.bench.made_cases import KATAKANA_VOICE, katakana_errors, katakana_speech
from capl.lab.bench.metrics import auc, mean, pearson
from capl.lab.bench.running import Bench, Outcome
from capl.lab.bench.scores import bench_scores
from capl.lab.bench.stability import marked_share, spread, stability
from capl.lab.bench.tables import Table
from capl.lab.bench.transcribed import summary
from capl.lab.experiment.data import Data
from capl.packs.pack import NO_L1

Figures = Iterator[tuple[str, float, float]]  # a name, its value, and the best value that there could be

RELEASES = Path(__file__).with_name("releases")  # each release's all.json, from `capl bench all -o`
PARTS = {  # with the corpora that each needs
    "contrasts": ("librispeech", "listeners", "speech-commands"),
    "l2-arctic": ("l2-arctic",),
    "archive": ("accent-archive",),
    "errors": ("l2-arctic", "accent-archive"),
    "katakana": (),
    "natives": ("common-voice", "british"),
    "accents": ("accent-archive", "british"),
    "speechocean": ("speechocean762",),
    "words": ("listeners",),
    "stability": ("accent-archive", "rooms", "noise"),
}

_TOLERANCE = 0.01  # of a figure's distance from its best value
_SWAPS = 40  # of each kind of contrast
_CLEAR = 0.9  # a learner's word that this share of listeners got stands for a right one
_PAPERS_ERRORS = 10  # the first of the default pack
_HARD_CHANGES = ("R as DX", ADDED_VOWEL, "W as V")
_ACCENTS = ("us", "gb", "either")


class Headlines:
    """A method for each part. With a `work` folder of the recipe, the archive is cross-fitted."""

    def __init__(self, bench: Bench, data: Data, limit: int, work: Path | None, voice: str | None) -> None:
        self._bench, self._data, self._limit, self._work = bench, data, limit, work
        self._voice = voice or (work and f"kokoro:{work / KATAKANA_VOICE}")

    def measure(self, parts: Sequence[str]) -> Iterator[tuple[str, list[tuple[str, float, float]]]]:
        if unknown := [part for part in parts if part not in PARTS]:
            raise CaplError(f"there is no part {unknown[0]!r}; {did_you_mean(unknown[0], PARTS)}")
        self._data.require({part: PARTS[part] for part in parts})
        if self._work:
            self._bench.cross_fit(self._data.archive, self._work)
        elif any("accent-archive" in PARTS[part] for part in parts):
            say("the calibration learned from the archive's speakers, which flatters their figures; --work avoids that")
        for part in filter(parts.__contains__, PARTS):
            yield part, list(getattr(self, part.replace("-", "_"))())

    @cached_property
    def _listeners(self) -> list[Heard]:
        return read_listeners(Path(self._data.path("listeners") or "", "items.csv"), needs_audio=True)

    @cached_property
    def _under(self) -> dict[str, Bench]:
        return {accent: self._bench.under_accent(accent) for accent in _ACCENTS}

    @cached_property
    def _british(self) -> dict[str, list[Transcribed]]:
        uk = read_corpus(Path(self._data.root or "", "british/speakers.csv"))
        england = [own for own in uk if not any(land in own.columns["birthplace"] for land in ("scotland", "ireland"))]
        return {"England": list(map(Transcribed, england)), "UK": list(map(Transcribed, uk))}

    def _habits(self, outcomes: Sequence[Outcome]) -> Figures:
        for name, value in habit_figures(outcomes, self._bench.pipeline).items():
            yield name, value, BEST.get(name, 1)

    def contrasts(self) -> Figures:
        sources: dict[str, list[Recording]] = {
            "natives' sentences": shorter_sentences(self._data.natives_test),
            "learners' clear words": [own.recording for own in self._listeners if min(own.rates.values()) >= _CLEAR],
            "words of a trained vocabulary": self._data.words_alone("test"),
        }
        for name, recordings in sources.items():
            for kinds in measure_contrasts(self._bench, recordings, _SWAPS).values():
                yield f"{name}: swaps noticed, mean of the kinds", kinds["mean of the kinds"]["noticed"], 1
                yield f"{name}: swaps noticed, worst kind", kinds["worst"]["noticed"], 1
                yield f"{name}: right words marked", kinds["mean of the kinds"]["right_word_marked"], 0

    def l2_arctic(self) -> Figures:
        outcomes = self._bench.run(self._data.l2_arctic_test)
        yield from _detection(outcomes)
        yield from self._habits(outcomes)

    def archive(self) -> Figures:
        items = [item for item in self._data.archive if item.is_learner or item.is_us_native or item.rating]
        outcomes = self._bench.run(items)
        learners = [own for own in outcomes if own.item.is_learner]
        yield from _detection(learners)
        natives = summary([own for own in outcomes if own.item.is_us_native])
        yield "US natives' right phones marked", natives["right_flagged"], 0
        yield from self._habits(outcomes)

        ratings = [item.rating for item in items if item.rating]
        rated = [own.result for own in outcomes if own.item.rating]
        yield "r of the score with listeners", pearson(ratings, [(own and own.score) or 0 for own in rated]), 1
        yield "r of the level with listeners", pearson(ratings, [_level(own) for own in rated]), 1
        levels = np.array([_level(own.result) for own in learners])
        yield "learners within 0.1 of level 4", mean(np.abs(levels - 4) <= 0.1), 0

    def errors(self) -> Figures:
        """The learners of both transcribed corpora together, since most of these changes are rare."""
        pipeline, learners = self._bench.pipeline, [item for item in self._data.archive if item.is_learner]
        marked = errors_marked(self._bench.run([*self._data.l2_arctic_test, *learners]), pipeline)
        names = [*(error.type for error in pipeline.pack.errors[:_PAPERS_ERRORS]), *_HARD_CHANGES]
        yield from _recalls({name: marked.get(name, []) for name in names})

    def katakana(self) -> Figures:
        if not self._voice:
            say("katakana English needs a synthetic voice: give --work or --voice")
            return
        pipeline = self._bench.pipeline
        with TemporaryDirectory() as scratch:
            folder = Path(self._bench.cache or scratch, "katakana", digest(self._voice, pipeline.pack.passage))
            speech = katakana_speech(self._voice, pipeline, folder)
            results = self._bench.results(list(speech))
        yield from _recalls(katakana_errors(speech, results, pipeline.dictionary))
        yield "refused", mean([not result for result in results]), 0
        pooled = pipeline.pool([replace(result, speaker="the voice") for result in results if result])
        yield "level", mean(list(map(_level, pooled))), 1

    def natives(self) -> Figures:
        """With no labels, so every mark counts as false."""
        us = [own for own in self._data.volunteers("test") if own.columns["accents"] == "United States English"]
        yield from _spared("Common Voice's US speakers", self._bench.run(list(map(Transcribed, us))))
        yield from _spared("England under gb", self._under["gb"].run(self._british["England"]))

    def accents(self) -> Figures:
        """What each reference accent marks in natives, and what it and the neutral pack cost in learners' errors."""
        readers = self._british | {"US natives": [item for item in self._data.archive if item.is_us_native][::4]}
        for name, items in readers.items():
            for accent, bench in self._under.items():
                yield f"{name} under {accent}: phones marked", marked_share(_assessed(bench.run(items))), 0
        learners = [item for item in self._data.archive if item.is_learner][::4]
        runs = {accent: self._under[accent].run(learners) for accent in ("us", "either")}
        runs["no pack"] = self._bench.run([replace(item, l1=NO_L1) for item in learners])
        for name, outcomes in runs.items():
            figures = summary(outcomes)
            yield f"learners under {name}: F1", figures["f1"], 1
            yield f"learners under {name}: recall", figures["recall"], 1

    def speechocean(self) -> Figures:
        corpus = self._data.learners_test
        results = self._bench.results([rated.recording for rated in corpus])
        _, figures = bench_scores(corpus, results)
        for name in ("phone", "word total", "sentence total", "fluency", "prosody", "word stress"):
            yield f"r with experts: {name}", figures["agreement"][name]["r"], 1

        accuracies, named = defaultdict(list), []
        for rated, result in zip(corpus, results, strict=True):
            accuracies[rated.recording.speaker].append(rated.accuracy)
            named += [replace(result, speaker=rated.recording.speaker)] if result else []
        pooled = {own.speaker: own for own in self._bench.pipeline.pool(named)}
        levels = [_level(pooled.get(speaker)) for speaker in accuracies]
        yield "r with experts: a speaker's level", pearson(list(map(mean, accuracies.values())), levels), 1

    def words(self) -> Figures:
        """On every second talker, since the others served to choose the features. A word not found counts as 0."""
        talkers = sorted({str(heard.recording.speaker) for heard in self._listeners})[1::2]
        table = [heard for heard in self._listeners if heard.recording.speaker in talkers]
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
            return stability(self._bench, self._bench.run(spread(items, self._limit)), place, conditions)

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


def _recalls(found: dict[str, list[bool]]) -> Figures:
    say("errors to find: " + ", ".join(f"{len(own)} of {name}" for name, own in found.items()))
    for name, own in found.items():
        yield f"found: {name}", mean(own), 1


def _assessed(outcomes: Sequence[Outcome]) -> list[Assessment]:
    return [own.result for own in outcomes if own.result]


def _spared(name: str, natives: Sequence[Outcome]) -> Figures:
    results = _assessed(natives)
    yield f"{name}: phones marked", marked_share(results), 0
    yield f"{name}: refused", mean([not own.result for own in natives]), 0
    yield f"{name}: score", mean([own.score for own in results if own.score is not None]), 100
    yield f"{name}: recordings that get a priority", mean([bool(own.priorities) for own in results]), 0


def beside_best_release(part: str, figures: Sequence[tuple[str, float, float]]) -> Table:
    releases = [json.loads(file.read_text("utf-8")) for file in sorted(RELEASES.glob("*.json"))]
    rows = []
    for name, value, best in figures:
        earlier = [(own["version"], own["figures"].get(part, {}).get(name)) for own in releases]
        gaps = [(abs(was - best), version, was) for version, was in earlier if was is not None]
        gap, version, was = min(gaps, default=(np.inf, None, None))
        is_worse = abs(value - best) > (1 + _TOLERANCE) * gap
        rows.append((name, version, was, value, "worse" if is_worse else "not measured" if np.isnan(value) else ""))
    return Table(part, ("", "best release", "then", "now", ""), rows)
