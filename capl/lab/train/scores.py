"""Fits the scores of phones, words and readings on rated learners, and on natives under true and altered texts."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from capl.alignment.reading import AlignedReading
from capl.analysis.scores.errors import Errors, errors_of
from capl.analysis.scores.scorer import (
    BLOCKS,
    SENTENCE_WORDS,
    USUAL_COSTS,
    Batch,
    Scorer,
    ScorerInputs,
    forward,
    make_batch,
    scorer_inputs,
    stretches,
)
from capl.analysis.sounds.analysis import SoundAnalysis
from capl.audio.augment import change_tempo
from capl.core.files import digest
from capl.core.phones import LABELS
from capl.core.progress import track
from capl.corpus.recording import Recording
from capl.corpus.speechocean import Rated
from capl.lab.experiment.cached import CachedPipeline, aligned
from capl.lab.train.graph import Stage
from capl.lab.train.perturbing import Perturbed, perturb_text, word_alone
from capl.lab.train.work import Work
from capl.models.folder import SCORER
from capl.pipeline import Pipeline

# Policy: the experts hardly give a word under a third of full marks, so that is where our scale starts.
WORD_STRETCH = 1.5

# What the experts typically give a wrong phone, and a word that has one.
_WRONG_PHONE, _WRONG_WORD = 0.1, 0.5

MEMBERS, EPOCHS = 6, 13

_HIDDEN = 48
_SENTENCES = 24  # in a batch
_RATE = 5e-3
_DECAY = 0.1
_DROPOUT = 0.1
_EMBEDDING_DROPOUT = 0.6
_UNRATED_WEIGHT = 0.5
_STEADINESS = 8.0  # of the squared gap between twins' sentence scores

# The natives' recordings that are heard in a room or noise, or slowed, and the learners' that also give a word alone.
SHARES = {"degraded": 0.5, "slow": 0.25, "alone": 0.15}
_SLOW_TEMPI = (0.5, 0.8)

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
    twin: "Example | None" = None  # the same speech in a room or in noise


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


def _stretches(reading: AlignedReading, pipeline: Pipeline) -> Iterator[tuple[Sequence[int], ScorerInputs, Errors]]:
    sounds = pipeline.analysis(SoundAnalysis)
    words, mark = sounds(reading, pipeline.blank_result(reading)).words, sounds.calibration.limits.mark
    for indices in stretches(list(reading.parts)):
        yield indices, scorer_inputs(reading, indices), errors_of([words[index] for index in indices], mark)


def _initial_weights(measures: int, dimensions: int) -> dict[str, torch.Tensor]:
    square = [
        f"{block}.{part}"
        for block in range(BLOCKS)
        for part in ("self", "previous", "following", "word", "sentence", "out")
    ]
    outputs = ("phone", "word", "sentence")
    shapes = {"measures": (measures, _HIDDEN), "sound": (dimensions, _HIDDEN)}
    shapes |= dict.fromkeys((*square, *outputs, "sound.out"), (_HIDDEN, _HIDDEN))
    shapes |= {f"{name}.out": (_HIDDEN, 1) for name in outputs}
    weights = {name: torch.randn(MEMBERS, *shape) * 0.5 / max(shape[0], 1) ** 0.5 for name, shape in shapes.items()}
    weights |= {name: torch.randn(MEMBERS, len(LABELS), _HIDDEN) * 0.1 for name in ("identity", "gate")}
    weights |= {f"{name}.bias": torch.zeros(MEMBERS, 1, _HIDDEN) for name in (*range(BLOCKS), *outputs, "sound")}
    weights |= {f"{name}.out.bias": torch.full((MEMBERS, 1, 1), 2.0) for name in outputs}
    costs = torch.from_numpy(np.log(USUAL_COSTS)).repeat(MEMBERS, 1, 1)
    weights |= {"costs": torch.zeros(MEMBERS, _HIDDEN, len(USUAL_COSTS)), "costs.bias": costs}
    return {name: tensor.requires_grad_() for name, tensor in weights.items()}


def _drop(rows: torch.Tensor, share: float = _DROPOUT) -> torch.Tensor:
    return rows * (torch.rand(rows.shape[-2:]) > share) / (1 - share)


def left_out_by(speaker: str | None) -> int:
    """Each member of the ensemble leaves out some speakers, so that it gives honest predictions for them."""
    return int(digest(speaker), 16) % MEMBERS


def _loss(weights: dict[str, torch.Tensor], examples: Sequence[Example], is_large: bool) -> torch.Tensor:
    paired = [at for at, own in enumerate(examples) if own.twin]
    twins, examples = slice(len(examples), None), [*examples, *(own.twin for own in examples if own.twin)]
    batch = Batch(
        *map(torch.from_numpy, make_batch([own.inputs for own in examples], [own.errors for own in examples]))
    )
    outputs = forward(weights, batch._replace(embedding=_drop(batch.embedding, _EMBEDDING_DROPOUT)), torch.exp, _drop)
    sentences = [[own.sentence if len(own.word_scores) > 1 else np.nan] for own in examples]  # one word is no sentence
    by_level: tuple[list, ...] = (
        [own.phone_scores for own in examples],
        [own.word_scores for own in examples],
        sentences,
    )
    left_out = np.array([left_out_by(own.speaker) if own.is_rated and is_large else -1 for own in examples])
    shares = np.array([1 if own.is_rated else _UNRATED_WEIGHT for own in examples]) * (left_out != np.c_[:MEMBERS])
    gaps = outputs[-1][:, paired].sigmoid() - outputs[-1][:, twins].sigmoid()
    loss = _STEADINESS * gaps.square().sum() / max(len(paired), 1)
    for own, logits in zip(by_level, outputs, strict=True):
        targets = torch.from_numpy(np.hstack(own)).float()
        counts = torch.from_numpy(np.repeat(shares, list(map(len, own)), axis=1)).float() * ~targets.isnan()
        wanted = targets.nan_to_num().expand(MEMBERS, -1)
        total = torch.nn.functional.binary_cross_entropy_with_logits(logits, wanted, counts, reduction="sum")
        loss = loss + total / counts.mean(dim=0).sum().clamp(min=1)
    return loss


def fit_scorer(examples: Sequence[Example], recognizer: str) -> Scorer:
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    weights = _initial_weights(examples[0].inputs.measures.shape[1], examples[0].inputs.embedding.shape[1])
    rated, unrated = ([own for own in examples if own.is_rated == wanted] for wanted in (True, False))
    batches = []
    for _ in range(EPOCHS):
        drawn = [*rated, *(unrated[index] for index in rng.permutation(len(unrated))[: len(rated) // 3 + _SENTENCES])]
        parts = np.array_split(rng.permutation(len(drawn)), -(-len(drawn) // _SENTENCES))
        batches += [[drawn[index] for index in part] for part in parts]
    is_large = len({own.speaker for own in rated}) >= 3 * MEMBERS
    optimiser = torch.optim.AdamW(weights.values(), _RATE, weight_decay=_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, total_steps=len(batches), pct_start=0.15)
    for batch in track(batches, "Training the scorer"):
        optimiser.zero_grad()
        _loss(weights, batch, is_large).backward()
        optimiser.step()
        schedule.step()
    return Scorer({name: tensor.detach().numpy() for name, tensor in weights.items()}, recognizer)


def member(scorer: Scorer, number: int) -> Scorer:
    return replace(scorer, weights={name: own[number : number + 1] for name, own in scorer.weights.items()})


def _rng(recording: Recording) -> np.random.Generator:
    return np.random.default_rng(int(digest(recording.id, "scores"), 16))


def _learner(work: Work, cached: CachedPipeline, unheard: set[str], rated: Rated) -> Iterator[Example]:
    """Where the recognizer never heard the recording, a degraded copy has the same scores."""
    recording, rng = rated.recording, _rng(rated.recording)
    if reading := aligned(cached, recording):
        degraded = aligned(cached, recording, work.degraded(recording)) if recording.id in unheard else None
        twins = rated_examples(rated, degraded, cached.pipeline) if degraded else iter(())
        yield from (own._replace(twin=next(twins, None)) for own in rated_examples(rated, reading, cached.pipeline))
        index = int(rng.choice(list(reading.parts)))
        if rng.random() < SHARES["alone"] and (cut := aligned(cached, *word_alone(recording, reading, index))):
            yield from rated_examples(replace(rated, words=(rated.words[index],)), cut, cached.pipeline)


def _native(work: Work, cached: CachedPipeline, vocabulary: Sequence[str], recording: Recording) -> Iterator[Example]:
    """The sentence, and its longest word alone. Among the rated learners alone, slow would mean badly said."""
    rng = _rng(recording)
    samples = work.degraded(recording) if rng.random() < SHARES["degraded"] else recording.load()
    if rng.random() < SHARES["slow"]:
        samples = change_tempo(samples, rng.uniform(*_SLOW_TEMPI))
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
    {"shares": SHARES, "networks": (MEMBERS, EPOCHS, _RATE, _STEADINESS), "scale": WORD_STRETCH},
)
