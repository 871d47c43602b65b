"""Fits the scorer on rated learners, and on natives under true and altered texts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from capl.alignment.reading import AlignedReading
from capl.core.files import digest
from capl.corpus.recording import Recording
from capl.corpus.speechocean import Rated
from capl.lab.experiment.cached import CachedPipeline, aligned
from capl.lab.train.graph import Stage
from capl.lab.train.perturbing import Perturbed, perturb_text, word_alone
from capl.lab.train.scores.examples import WORD_STRETCH, Example, native_examples, rated_examples, unrelated_examples
from capl.lab.train.scores.networks import EPOCHS, MEMBERS, fit_scorer
from capl.lab.train.work import Work
from capl.models.folder import SCORER

# Of the recordings: those also heard in a room or in noise, under the same scores, and those that give a word alone.
SHARES = {"degraded": 0.5, "alone": 0.15}

_PERTURBED_SHARE = 0.2  # of a native's words
_UNRELATED_EVERY = 5  # words


def _rng(recording: Recording) -> np.random.Generator:
    return np.random.default_rng(int(digest(recording.id, "scores"), 16))


def _learner(work: Work, cached: CachedPipeline, unheard: set[str], rated: Rated) -> Iterator[Example]:
    recording, rng = rated.recording, _rng(rated.recording)
    if reading := aligned(cached, recording):
        yield from rated_examples(rated, reading, cached.pipeline)
        index = int(rng.choice(list(reading.parts)))
        if rng.random() < SHARES["alone"] and (cut := aligned(cached, *word_alone(recording, reading, index))):
            yield from rated_examples(replace(rated, words=(rated.words[index],)), cut, cached.pipeline)
    is_degraded = recording.id in unheard and rng.random() < SHARES["degraded"]
    if is_degraded and (degraded := aligned(cached, recording, work.degraded(recording))):
        yield from rated_examples(rated, degraded, cached.pipeline)


def _native(work: Work, cached: CachedPipeline, vocabulary: Sequence[str], recording: Recording) -> Iterator[Example]:
    """The sentence, and its longest word alone."""
    samples = work.degraded(recording) if _rng(recording).random() < SHARES["degraded"] else None
    if reading := aligned(cached, recording, samples):
        yield from _under_three_texts(cached, vocabulary, recording, reading)
        alone, samples = word_alone(recording, reading, max(reading.parts, key=lambda at: len(reading.words[at].text)))
        if cut := aligned(cached, alone, samples):
            yield from _under_three_texts(cached, vocabulary, alone, cut)


def _under_three_texts(
    cached: CachedPipeline, vocabulary: Sequence[str], recording: Recording, reading: AlignedReading
) -> Iterator[Example]:
    """Its own, one with wrong phones, and one with unrelated words."""
    rng, words = _rng(recording), [word.text for word in reading.words]
    yield from native_examples(Perturbed(recording, {}), reading, cached.pipeline)

    perturbed = perturb_text(recording, reading, _PERTURBED_SHARE if len(words) > 1 else 1, rng)
    if perturbed and (wrong := aligned(cached, perturbed.recording, reading.samples)):
        yield from native_examples(perturbed, wrong, cached.pipeline)

    places = range(rng.integers(min(_UNRELATED_EVERY, len(words))), len(words), _UNRELATED_EVERY)
    others = {at: vocabulary[int(rng.integers(len(vocabulary)))] for at in places}
    others = {at: word for at, word in others.items() if word[:2] != words[at][:2]}
    text = " ".join(others.get(at, word) for at, word in enumerate(words))
    if others and (unrelated := aligned(cached, replace(recording, text=text, phones=None), reading.samples)):
        yield from unrelated_examples(others, unrelated, cached.pipeline)


def run(work: Work) -> None:
    data, cached = work.data, work.cached()
    vocabulary = [word for own in data.natives for word in own.text.split() if word.isalpha() and len(word) > 3]
    learner = partial(_learner, work, cached, {rated.recording.id for rated in data.unheard_learners})
    native = partial(_native, work, cached, vocabulary)
    found = [
        *work.map(lambda rated: list(learner(rated)), data.learners, "Aligning rated learners"),
        *work.map(lambda recording: list(native(recording)), data.unheard_natives, "Aligning natives"),
    ]
    fit_scorer([example for own in found for example in own], cached.pipeline.folder.recognizer).save(
        work.model / SCORER
    )


STAGE = Stage(
    "scores",
    run,
    (f"model/{SCORER}",),
    ("speechocean762", "librispeech", "rooms", "noise"),
    ("decisions",),
    {"shares": SHARES, "networks": (MEMBERS, EPOCHS), "scale": WORD_STRETCH},
)
