"""What the scorer learns from: rated learners, natives under true and altered texts, and copies of both."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from capl.alignment.reading import AlignedReading
from capl.analysis.scores.errors import Errors, errors_of
from capl.analysis.scores.scorer import SENTENCE_WORDS, ScorerInputs, scorer_inputs, stretches
from capl.analysis.sounds.analysis import SoundAnalysis
from capl.audio.augment import change_tempo
from capl.core.errors import CaplError
from capl.core.files import digest
from capl.core.frames import RATE
from capl.corpus.recording import Recording
from capl.corpus.speechocean import Rated
from capl.lab.experiment.cached import CachedPipeline, aligned
from capl.lab.train.perturbing import Perturbed, perturb_text, word_alone
from capl.lab.train.work import Work
from capl.pipeline import Pipeline

# Policy: the experts hardly give a word under a third of full marks, so that is where our scale starts.
WORD_STRETCH = 1.5

# What the experts typically give a wrong phone, and a word that has one.
_WRONG_PHONE, _WRONG_WORD = 0.1, 0.5

# The natives' recordings that are heard in a room or noise, or slowed, and the learners' that also give a word alone
# or an excerpt.
SHARES = {"degraded": 0.5, "slow": 0.25, "alone": 0.15, "excerpt": 0.5}
SLOW, FAST = (0.5, 0.8), (1.3, 2.0)  # tempi. Pace belongs to fluency, and a player's speed must earn nothing

_EXCERPT_WORDS = (2, 8)
_PERTURBED_SHARE = 0.2  # of a native's words
_UNRELATED_EVERY = 5  # words


class Example(NamedTuple):
    """Targets run from 0 to 1, and are NaN where unknown."""

    inputs: ScorerInputs
    errors: Errors
    phone_scores: np.ndarray
    word_scores: np.ndarray
    sentence: float
    speaker: str | None = None
    is_rated: bool = False  # by experts; the others' targets follow from a rule
    twins: tuple["Example", ...] = ()  # the same speech in a room or in noise, at another tempo, or cut out


def on_our_scale(word_scores: np.ndarray) -> np.ndarray:
    return np.maximum(0, 1 - WORD_STRETCH * (1 - word_scores))


def rated_examples(rated: Rated, reading: AlignedReading, pipeline: Pipeline) -> Iterator[Example]:
    for indices, inputs, errors in _stretches(reading, pipeline):
        phones = np.concatenate([rated.words[index].phones for index in indices]) / 2
        words = on_our_scale(np.array([rated.words[index].total for index in indices]) / 10)
        sentence = rated.total / 10 if len(rated.words) <= SENTENCE_WORDS else np.nan
        yield Example(inputs, errors, phones, words, sentence, rated.recording.speaker, is_rated=True)


def native_examples(native: Perturbed, reading: AlignedReading, pipeline: Pipeline) -> Iterator[Example]:
    """Full marks but for the perturbed words, so that a native voice is no excuse for a wrong phone."""
    for indices, inputs, errors in _stretches(reading, pipeline):
        phones, words = np.ones(len(inputs.labels)), np.ones(len(indices))
        for at, index in enumerate(indices):
            if error := native.errors.get(index):
                phones[np.flatnonzero(inputs.words == at)[error.start : error.end]] = _WRONG_PHONE
                words[at] = _WRONG_WORD
        words = on_our_scale(words)
        yield Example(inputs, errors, phones, words, max(0.2, 1 - 1.5 * (1 - words.mean())))


def unrelated_examples(unrelated: Container[int], reading: AlignedReading, pipeline: Pipeline) -> Iterator[Example]:
    """A native under a text with some other words. A few of their phones match by chance, so those have no target."""
    for indices, inputs, errors in _stretches(reading, pipeline):
        words = np.array([0 if index in unrelated else np.nan for index in indices])
        if not np.isnan(words).all():
            yield Example(inputs, errors, np.full(len(inputs.labels), np.nan), words, np.nan)


def unscored_examples(reading: AlignedReading, pipeline: Pipeline, only: Sequence[int] = ()) -> Iterator[Example]:
    for indices, inputs, errors in _stretches(reading, pipeline, only):
        yield Example(inputs, errors, np.full(len(inputs.labels), np.nan), np.full(len(indices), np.nan), np.nan)


def _stretches(
    reading: AlignedReading, pipeline: Pipeline, only: Sequence[int] = ()
) -> Iterator[tuple[Sequence[int], ScorerInputs, Errors]]:
    sounds = pipeline.analysis(SoundAnalysis)
    words, mark = sounds(reading, pipeline.blank_result(reading)).words, sounds.calibration.limits.mark
    for indices in stretches(list(only or reading.parts)):
        yield indices, scorer_inputs(reading, indices), errors_of([words[index] for index in indices], mark)


def _rng(recording: Recording) -> np.random.Generator:
    return np.random.default_rng(int(digest(recording.id, "scores"), 16))


def _with_twins(
    cached: CachedPipeline,
    recording: Recording,
    reading: AlignedReading,
    copies: Iterable[np.ndarray],
    examples: Callable[[AlignedReading, Pipeline], Iterator[Example]],
) -> Iterator[Example]:
    """A copy that loses a word is no twin, since its stretches hold other words."""
    others = filter(None, (aligned(cached, recording, own) for own in copies))
    readings = [reading, *(own for own in others if own.parts.keys() == reading.parts.keys())]
    for example, *twins in zip(*(examples(own, cached.pipeline) for own in readings), strict=True):
        yield example._replace(twins=tuple(twins))


def _excerpts(
    cached: CachedPipeline, recording: Recording, reading: AlignedReading, count: int = 1, sentence: float = np.nan
) -> Iterator[Example]:
    """A few words in their sentence, whose twin is the same words cut out of it.

    The recognizer's embedding shifts with a recording's length, and the rated learners' recordings are the short ones.
    """
    rng, said = np.random.default_rng(int(digest(recording.id), 16)), list(reading.parts)
    least, most = _EXCERPT_WORDS
    for _ in range(count if len(said) >= 2 * least else 0):
        size = int(rng.integers(least, min(most, len(said) - 1) + 1))
        words = said[int(rng.integers(len(said) - size + 1)) :][:size]
        text = " ".join(reading.words[index].text for index in words)
        start, end = reading.word_span(words[0]).start, reading.word_span(words[-1]).end
        with suppress(CaplError):  # so little may be too short to hear
            samples = reading.samples[int(start * RATE) : int(end * RATE)]
            if (cut := aligned(cached, replace(recording, text=text, phones=None), samples)) and len(cut.parts) == size:
                pair = (*unscored_examples(reading, cached.pipeline, words), *unscored_examples(cut, cached.pipeline))
                within, alone = (own._replace(sentence=sentence) for own in pair)
                yield within._replace(twins=(alone,))


def _learner(work: Work, cached: CachedPipeline, unheard: set[str], rated: Rated) -> Iterator[Example]:
    """Where the recognizer never heard the recording, a degraded, a slowed and a hurried copy have the same scores."""
    recording, rng, samples = rated.recording, _rng(rated.recording), rated.recording.load()
    if reading := aligned(cached, recording, samples):
        copies = []
        if recording.id in unheard:
            copies = [work.degraded(recording), *(change_tempo(samples, rng.uniform(*own)) for own in (SLOW, FAST))]
        yield from _with_twins(cached, recording, reading, copies, partial(rated_examples, rated))
        index = int(rng.choice(list(reading.parts)))
        if rng.random() < SHARES["alone"] and (cut := aligned(cached, *word_alone(recording, reading, index))):
            yield from rated_examples(replace(rated, words=(rated.words[index],)), cut, cached.pipeline)
        if copies and rng.random() < SHARES["excerpt"]:
            yield from _excerpts(cached, recording, reading)


def _volunteer(work: Work, cached: CachedPipeline, recording: Recording) -> Iterator[Example]:
    """Nobody rated them, but their many voices and microphones show what must not move a score."""
    if reading := aligned(cached, recording, samples := recording.load()):
        copies = [work.degraded(recording), change_tempo(samples, _rng(recording).uniform(*SLOW))]
        yield from _with_twins(cached, recording, reading, copies, unscored_examples)
        yield from _excerpts(cached, recording, reading)


def _clean_native(cached: CachedPipeline, recording: Recording) -> Iterator[Example]:
    """Twins draw all scores together, so natives hold the top. In a room, they would teach that a room earns marks."""
    if reading := aligned(cached, recording, samples := recording.load()):
        slowed = change_tempo(samples, _rng(recording).uniform(*SLOW))
        yield from _with_twins(cached, recording, reading, [slowed], partial(native_examples, Perturbed(recording, {})))
        yield from _excerpts(cached, recording, reading, count=2, sentence=1.0)


def _native(work: Work, cached: CachedPipeline, vocabulary: Sequence[str], recording: Recording) -> Iterator[Example]:
    """The sentence, and its longest word alone. Among the rated learners alone, slow would mean badly said."""
    rng = _rng(recording)
    samples = work.degraded(recording) if rng.random() < SHARES["degraded"] else recording.load()
    if rng.random() < SHARES["slow"]:
        samples = change_tempo(samples, rng.uniform(*SLOW))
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


def gather(work: Work) -> list[Example]:
    data, cached = work.data, work.cached()
    vocabulary = [word for own in data.natives for word in own.text.split() if word.isalpha() and len(word) > 3]
    learner = partial(_learner, work, cached, {rated.recording.id for rated in data.unheard_learners})
    native, volunteer = partial(_native, work, cached, vocabulary), partial(_volunteer, work, cached)
    found = [
        *work.map(lambda own: list(learner(own)), data.learners, "Aligning rated learners"),
        *work.map(lambda own: [*native(own), *_clean_native(cached, own)], data.unheard_natives, "Aligning natives"),
        *work.map(lambda own: list(volunteer(own)), data.volunteers("unheard"), "Aligning volunteers"),
    ]
    return [example for own in found for example in own]
