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

from capl.analysis.scores.errors import Errors
from capl.analysis.scores.inputs import ScorerInputs
from capl.models.storage import read_weights, write_weights

BLOCKS = 2
SENTENCE_WORDS = 12  # longer readings are scored in stretches of the length that the scorer learned from
# In log odds, for each column of `Errors.probabilities`: two to a phone, and then four to a word. Training starts here.
USUAL_COSTS = np.array([0.2, 0.6] * 3, np.float32)

_EARLIER_SLOPE, _EARLIER_BIAS = 1.3, -1.1  # take a word's log odds from the experts' scale to ours

Array = Any  # a NumPy array or a torch tensor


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
