"""`capl bench free`: read speech, assessed with its text and again as free speech."""

import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from capl.audio.augment import looped, music, noise_without_speech
from capl.core.frames import RATE
from capl.core.options import Options
from capl.core.result import Assessment
from capl.corpus.transcribed import Transcribed
from capl.lab.bench.metrics import mean, pearson, ratio
from capl.lab.bench.stability import spread
from capl.lab.experiment.cached import CachedPipeline, unless_refused
from capl.lab.experiment.data import Data
from capl.lab.experiment.own_packs import OwnPacks
from capl.lab.experiment.parallel import forkable, in_processes
from capl.lab.experiment.talks import FOREIGN_CORPUS, Talk, counterparts, foreign_talks, talks_of
from capl.pipeline import Pipeline
from capl.text.tokens import split_words
from capl.transcription.transcript import clips_of

CORPORA = ("l2-arctic", "librispeech", "speechocean762", "noise", FOREIGN_CORPUS)

_SOUNDS, _FOREIGN_TALKS = 50, 8

Figures = Iterator[tuple[str, float | None, float]]  # a name, and its value with the text and without


Results = list[Assessment | None]  # None for a recording that was refused


class FreeSpeechBench:
    def __init__(self, options: Options, data: Data, cache: Path | None, limit: int, jobs: int) -> None:
        self._pipeline, self._data, self._limit, self._jobs = Pipeline(forkable(options, jobs)), data, limit, jobs
        self._packs = OwnPacks(self._pipeline, cache)
        _ = self._pipeline.transcriber  # before the fork, so that the workers share it

    def figures(self) -> Figures:
        for part in (self._errors, self._natives, self._grades, self._no_english, self._time):
            yield from part()

    def _both_ways(self, talks: Sequence[Talk]) -> tuple[Sequence[Talk], Results, Results]:
        """Those that were chosen, and their results with the text and without."""

        def both(talk: Talk) -> Results:
            cached = self._packs.cached(talk.items[0].l1)
            return [_assessed(cached, talk.items[0].recording.id, talk.samples, text) for text in (talk.text, None)]

        talks = spread(talks, self._limit)
        read, free = map(list, zip(*in_processes(both, talks, self._jobs, "Assessing"), strict=True))
        return talks, read, free

    def _errors(self) -> Figures:
        talks, read, free = self._both_ways(talks_of(self._data.l2_arctic_test))
        yield "L2-ARCTIC: F1 for words with an error", _word_f1(talks, read), _word_f1(talks, free)
        yield "L2-ARCTIC: words doubtful", None, mean([word.doubtful for own in free if own for word in own.words])

    def _natives(self) -> Figures:
        _, read, free = self._both_ways(talks_of(list(map(Transcribed, self._data.natives_test)), 1))
        yield "LibriSpeech: phones marked", _phones_marked(read), _phones_marked(free)

    def _grades(self) -> Figures:
        accuracy = {rated.recording.id: rated.accuracy for rated in self._data.learners_test}
        talks, read, free = self._both_ways(
            talks_of([Transcribed(own.recording) for own in self._data.learners_test], 1)
        )
        experts = [mean([accuracy[item.recording.id] for item in talk.items]) for talk in talks]
        yield "speechocean762: refused", mean([not own for own in read]), mean([not own for own in free])
        rated, *sides = zip(*(row for row in zip(experts, read, free, strict=True) if all(row[1:])), strict=True)
        levels = [[own.intelligibility.score if own.intelligibility else 1 for own in side] for side in sides]
        scores = [[own.score for own in side] for side in sides]
        yield "speechocean762: r of the level with experts", pearson(rated, levels[0]), pearson(rated, levels[1])
        yield "speechocean762: mean level", mean(levels[0]), mean(levels[1])
        yield "speechocean762: mean score", mean(scores[0]), mean(scores[1])

    def _no_english(self) -> Figures:
        rng, noises = np.random.default_rng(0), self._data.surroundings("test").noises
        makers = (
            lambda: looped(noises[int(rng.integers(len(noises)))], 8 * RATE, rng),
            lambda: music(8 * RATE, rng),
            lambda: noise_without_speech(rng),
            lambda: rng.standard_normal(3 * RATE) * 1e-4,
        )
        sounds = [makers[number % len(makers)]().astype(np.float32) for number in range(_SOUNDS)]
        foreign = foreign_talks(self._data, _FOREIGN_TALKS)
        is_graded = partial(_assessed, self._packs.cached(""), "no English", text=None)
        for name, own in (("silence, noise and music", sounds), ("another language", foreign)):
            yield f"{name}: graded, of {len(own)}", None, sum(map(bool, in_processes(is_graded, own, self._jobs, name)))

    def _time(self) -> Figures:
        talks = talks_of(self._data.l2_arctic_test[:40])
        minute = np.concatenate([talk.samples for talk in talks])[: 60 * RATE]
        self._pipeline(talks[0].items[0].recording.load(), free=True)  # compiles what it needs
        start = time.perf_counter()
        self._pipeline.transcriber(clips_of(self._pipeline.prepare(minute, None, free=True).speech))
        middle = time.perf_counter()
        self._pipeline(minute, free=True)
        yield "a minute: seconds for Whisper alone", None, middle - start
        yield "a minute: seconds in all", None, time.perf_counter() - middle


def _assessed(cached: CachedPipeline, name: str, samples: np.ndarray, text: str | None) -> Assessment | None:
    with unless_refused(name):
        return cached.assess_samples(samples, text)
    return None


def _word_f1(talks: Sequence[Talk], results: Results) -> float:
    """A transcript's word stands for the words of the text in its place. A refused talk misses all its errors."""
    wrong = marked = found = 0
    for talk, result in zip(talks, results, strict=True):
        words = [
            (word.text, item.words.get(at))
            for item in talk.items
            for at, word in enumerate(split_words(item.recording.text))
        ]
        is_wrong = [bool(own and any(label.verdict == "wrong" for label in own.labels)) for _, own in words]
        said = result.words if result else ()
        places = counterparts([word.text for word in said], [text for text, _ in words])
        marks = {
            place[0] if place else -1 - at
            for at, (word, place) in enumerate(zip(said, places, strict=True))
            if any(error.type != "stress" for error in word.errors)
        }
        wrong, marked, found = (
            wrong + sum(is_wrong),
            marked + len(marks),
            found + sum(is_wrong[at] for at in marks if at >= 0),
        )
    return float(ratio(2 * found, wrong + marked))


def _phones_marked(results: Results) -> float:
    words = [word for result in results if result for word in result.words if word.counts_toward_rates]
    marks = sum(error.type != "stress" for word in words for error in word.errors)
    return float(ratio(marks, sum(len(word.phones) for word in words)))
