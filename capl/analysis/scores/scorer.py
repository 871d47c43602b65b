"""Scores phones, words and the whole reading as speechocean762's experts would.

A few small networks run side by side, and their outputs are averaged. From the sound, each finds how good a phone or a
word is, and what each error would cost there. The errors' probabilities enter only through those costs, which are
positive. So no score can rise with them.

`forward` works on NumPy arrays for scoring and on torch tensors for training, so there is one definition.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from capl.alignment.reading import AlignedReading
from capl.analysis.scores.errors import Errors
from capl.core.emissions import span_means
from capl.core.frames import FRAME
from capl.core.phones import BLANK, GAPS, LABEL_OF, PHONE_POSITIONS
from capl.models.storage import read_weights, write_weights

BLOCKS = 2
SENTENCE_WORDS = 12  # longer readings are scored in stretches of the length that the scorer learned from
# In log odds, for each column of `Errors.probabilities`: two to a phone, and then four to a word. Training starts here.
USUAL_COSTS = np.array([0.2, 0.6] * 3, np.float32)

_EARLIER_SLOPE, _EARLIER_BIAS = 1.3, -1.1  # take a word's log odds from the experts' scale to ours

Array = Any  # a NumPy array or a torch tensor


@dataclass(frozen=True)
class ScorerInputs:
    measures: np.ndarray  # [phones, measures]
    embedding: np.ndarray  # [phones, dimensions]
    labels: np.ndarray  # [phones]
    words: np.ndarray  # [phones]: the written word of each, counted from 0


def _squash(ratios: np.ndarray) -> np.ndarray:
    return np.arcsinh(ratios / 3)


def _sound(reading: AlignedReading, spans: np.ndarray) -> np.ndarray:
    """Over each phone's frames: loudness, entropy and how little is blank."""
    first = min(int(spans.min()), len(reading.loudness) - 1)
    frames = slice(first, int(spans.max()) + 1)
    log_probs = reading.emissions.canonical[frames]
    probabilities = np.exp(log_probs)
    entropy = -(probabilities * log_probs).sum(axis=1)
    sound = [reading.loudness[frames] / 20, entropy * 2, (1 - probabilities[:, BLANK]) * 2]
    return span_means(np.column_stack(sound), spans - first)


def scorer_inputs(reading: AlignedReading, stretch: Sequence[int]) -> ScorerInputs:
    """For a stretch of the words that were said. New measures go last: an older scorer reads only the first."""
    spoken = [part for index in stretch for part in reading.parts[index]]
    sizes = np.array([len(word.form.pronunciation.phones) for word in spoken])
    labels = np.array([LABEL_OF[phone] for word in spoken for phone in word.form.pronunciation.phones])
    stress = np.array([(s == 0, s == 1) for word in spoken for s in word.form.pronunciation.stress])
    in_word, word_size = np.concatenate([np.arange(size) for size in sizes]), np.repeat(sizes, sizes)

    ratios = np.concatenate([word.canonical.ratios[PHONE_POSITIONS] for word in spoken])
    is_own = np.arange(ratios.shape[1]) == labels[:, None]
    rivals = np.sort(np.where(is_own, -30, ratios), axis=1)[:, [-1, -2, -5]]
    added = _before_and_after([word.canonical.ratios[GAPS, BLANK + 1 :].max(axis=1) for word in spoken])

    spans = np.concatenate([word.spans[PHONE_POSITIONS] for word in spoken])
    gap_lengths = _before_and_after([np.diff(word.spans[GAPS])[:, 0] for word in spoken])
    joints = np.array([0, *(after.start - before.end for before, after in zip(spoken, spoken[1:], strict=False)), 0])
    pauses = np.repeat(_before_and_after([joints.clip(min=0)]), sizes, axis=0)
    strict = np.concatenate([word.evidence.ratios[PHONE_POSITIONS] for word in spoken])
    strict_rivals = np.sort(np.where(is_own, -30, strict), axis=1)[:, [-1, -2]]
    strict_added = _before_and_after([word.evidence.ratios[GAPS, BLANK + 1 :].max(axis=1) for word in spoken])
    conditions = reading.conditions
    seconds = (spans[-1, 1] - spans[0, 0] + 1) * FRAME
    whole = [
        conditions.noise,
        conditions.echo,
        conditions.is_narrow,
        np.log(seconds / len(labels) / 0.12),
        len(labels) / 30,
    ]

    measures = [
        *map(_squash, (rivals, ratios[is_own], added)),
        np.log1p(np.diff(spans)) - 1.5,
        np.log1p(gap_lengths),
        np.log1p(pauses) / 2,
        stress,
        in_word == 0,
        in_word == word_size - 1,
        np.log(word_size) - 1,
        _sound(reading, spans),
        np.maximum(_squash(ratios), -2) / 2 + 0.5,
        np.full(len(labels), conditions.degradation),
        *map(_squash, (strict_rivals, strict[:, BLANK], strict_added)),
        np.tile(whole, (len(labels), 1)),
    ]
    embedding = span_means(reading.emissions.embedding, spans)
    words = np.unique(np.repeat([word.word for word in spoken], sizes), return_inverse=True)[1]
    return ScorerInputs(np.column_stack(measures).astype(np.float32), embedding, labels, words)


def _before_and_after(gaps: Sequence[np.ndarray]) -> np.ndarray:
    """From each word's values at its gaps, to [phones, 2]."""
    return np.concatenate([np.column_stack([own[:-1], own[1:]]) for own in gaps])


class Batch(NamedTuple):
    measures: Array  # [phones, measures]
    embedding: Array  # [phones, dimensions]
    labels: Array  # [phones]
    previous: Array  # [phones]: each phone's neighbour, or itself at the sentence's edge
    following: Array
    word: Array  # [phones]
    sentence: Array  # [phones]
    word_mean: Array  # [words, phones]
    sentence_mean: Array  # [sentences, phones]
    probabilities: Array  # [phones, 4]: of the errors


def make_batch(sentences: Sequence[ScorerInputs], errors: Sequence[Errors]) -> Batch:
    sentence = np.repeat(np.arange(len(sentences)), [len(inputs.labels) for inputs in sentences])
    first_words = np.cumsum([0, *(inputs.words[-1] + 1 for inputs in sentences)])
    word = np.concatenate([inputs.words for inputs in sentences]) + first_words[sentence]
    index, same = np.arange(len(word)), np.diff(sentence) == 0
    means = [(groups == np.arange(groups[-1] + 1)[:, None]).astype(np.float32) for groups in (word, sentence)]
    columns = [np.concatenate([getattr(s, name) for s in sentences]) for name in ("measures", "embedding", "labels")]
    neighbours = [index - np.r_[0, same], index + np.r_[same, 0]]
    means = [own / own.sum(axis=1, keepdims=True) for own in means]
    probabilities = np.concatenate([own.probabilities for own in errors])
    return Batch._make([*columns, *neighbours, word, sentence, *means, probabilities])


def forward(
    weights: Mapping[str, Array], batch: Batch, exp: Callable = np.exp, drop: Callable = lambda rows: rows
) -> list[Array]:
    """Logits [members, count] for the phones, the words and the sentences."""

    def dense(name: str, rows: Array) -> Array:
        return rows @ weights[name]

    def activate(name: str, rows: Array) -> Array:
        return drop((rows + weights[f"{name}.bias"]).clip(min=0))

    identity = weights["identity"][:, batch.labels]
    sound = activate("sound", dense("sound", batch.embedding)) * (1 + weights["gate"][:, batch.labels])
    hidden = dense("measures", batch.measures[:, : weights["measures"].shape[1]]) + dense("sound.out", sound) + identity
    for block in map(str, range(BLOCKS)):
        mixed = (
            dense(f"{block}.self", hidden)
            + dense(f"{block}.previous", hidden[:, batch.previous])
            + dense(f"{block}.following", hidden[:, batch.following])
            + dense(f"{block}.word", batch.word_mean @ hidden)[:, batch.word]
            + dense(f"{block}.sentence", batch.sentence_mean @ hidden)[:, batch.sentence]
        )
        hidden = hidden + dense(f"{block}.out", activate(block, mixed))
    pooled = {"phone": hidden, "word": batch.word_mean @ hidden, "sentence": batch.sentence_mean @ hidden}
    phones, words, sentences = (
        (dense(f"{name}.out", activate(name, dense(name, rows))) + weights[f"{name}.out.bias"])[..., 0]
        for name, rows in pooled.items()
    )
    costs = exp((dense("costs", hidden) + weights["costs.bias"]).clip(max=3))
    phone_losses = (costs[..., :2] * batch.probabilities[:, :2]).sum(-1)
    word_losses = (costs[..., 2:] * batch.probabilities).sum(-1) @ (1.0 * (batch.word_mean.T > 0))
    return [phones - phone_losses, words - word_losses, sentences]


def stretches(words: list[int]) -> list[list[int]]:
    return [own.tolist() for own in np.array_split(words, -(-len(words) // SENTENCE_WORDS))]


@dataclass(frozen=True)
class Scorer:
    weights: Mapping[str, np.ndarray]
    recognizer: str

    def __call__(self, inputs: ScorerInputs, errors: Errors) -> list[np.ndarray]:
        """From 0 to 100: a stretch's phones, its words, and the stretch itself."""
        logits = forward(self.weights, make_batch([inputs], [errors]))
        return errors.bounded(*((0.5 + 0.5 * np.tanh(own / 2)).mean(axis=0, dtype=float) for own in logits))

    def save(self, path: Path) -> None:
        halves = {name: array.astype(np.float16) for name, array in self.weights.items()}
        write_weights(path, "scorer", halves, {"recognizer": self.recognizer})

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays, about = read_weights(path, "scorer")
        weights = {name: array.astype(np.float32) for name, array in arrays.items()}
        return cls(weights if "costs" in weights else _with_usual_costs(weights), about["recognizer"])


def _with_usual_costs(weights: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Up to 0.3.0, the networks read no errors, and scored words on the experts' own scale."""
    members, hidden, _ = weights["word.out"].shape
    return weights | {
        "costs": np.zeros((members, hidden, len(USUAL_COSTS)), np.float32),
        "costs.bias": np.tile(np.log(USUAL_COSTS), (members, 1, 1)),
        "word.out": _EARLIER_SLOPE * weights["word.out"],
        "word.out.bias": _EARLIER_SLOPE * weights["word.out.bias"] + _EARLIER_BIAS,
    }
