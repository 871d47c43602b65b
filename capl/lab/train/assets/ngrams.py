"""Prunes pocketsphinx's US English trigram model to the table that capl ships.

pocketsphinx crashes when it writes this model as ARPA text, so its binary trie is read here. The trie goes backwards:
from a word to the word before it, and then to the one before that.
"""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pocketsphinx
from safetensors.numpy import save_file

from capl.text.ngrams import STEP
from capl_lexicon import VENDOR

BIGRAMS, TRIGRAMS = 740_000, 730_000  # what fits in 10 MB

_MAGIC = b"Trie Language Model"
_TO_LOG10 = np.log10(1.0001)
_BIN_BITS = 16  # a stored value is an index into a table of floats


@dataclass(frozen=True)
class Level:
    """The n-grams of one length, sorted by `parent` and then by `word`."""

    parent: np.ndarray  # the index of the n-gram that remains without the first word
    word: np.ndarray  # the first word
    score: np.ndarray
    backoff: np.ndarray


def _bit_fields(file: io.BytesIO, count: int, widths: list[int]) -> list[np.ndarray]:
    """The columns of `count` packed records and of one more, which closes the last range."""
    packed = file.read(((count + 1) * sum(widths) + 7) // 8 + 8)
    at_each_byte = np.ndarray(len(packed) - 7, "<u8", packed, strides=1)
    columns = []
    for offset, width in zip(np.cumsum([0, *widths]), widths, strict=False):
        bits = np.arange(count + 1) * sum(widths) + offset
        columns.append((at_each_byte[bits // 8] >> (bits % 8).astype(np.uint64) & (1 << width) - 1).astype(int))
    return columns


def _parents(first_children: np.ndarray) -> np.ndarray:
    return np.repeat(np.arange(len(first_children) - 1), np.diff(first_children))


def read_trie(path: Path) -> tuple[list[str], Level, Level, Level]:
    file = io.BytesIO(path.read_bytes())
    assert file.read(len(_MAGIC) + 1) == _MAGIC + bytes([3])
    words, bigrams, trigrams, _ = np.frombuffer(file.read(16), "<u4").tolist()
    bins = np.frombuffer(file.read(3 * 4 << _BIN_BITS), "<f4").reshape(3, -1) * _TO_LOG10
    unigrams = np.frombuffer(file.read(12 * (words + 1)), [("score", "<f4"), ("backoff", "<f4"), ("next", "<u4")])
    first = Level(np.zeros(words, int), np.arange(words), *(unigrams[f][:-1] * _TO_LOG10 for f in ("score", "backoff")))

    widths = [words.bit_length(), _BIN_BITS, _BIN_BITS, trigrams.bit_length()]
    word, backoff, score, children = _bit_fields(file, bigrams, widths)
    parent = _parents(unigrams["next"].astype(int))
    used = len(parent)
    second = Level(parent, word[:used], bins[0, score[:used]], bins[1, backoff[:used]])

    word, score = _bit_fields(file, trigrams, widths[:2])
    parent = _parents(children[: used + 1])
    third = Level(parent, word[: len(parent)], bins[2, score[: len(parent)]], np.zeros(len(parent)))
    return file.read()[4:].decode().split("\0")[:words], first, second, third


def _likeliest(chance: np.ndarray, count: int) -> np.ndarray:
    return np.argsort(-chance, kind="stable")[:count]


def _steps(values: np.ndarray) -> np.ndarray:
    return np.round(values.clip(min=-16) / STEP).astype(np.int16)


def build(source: Path) -> dict[str, np.ndarray]:
    """The arrays that capl/text/ngrams.py describes. It keeps the n-grams that are likeliest as whole phrases."""
    words, first, second, third = read_trie(source)
    word_chance = first.score.copy()
    word_chance[words.index("<s>")] = first.score[words.index("</s>")]  # it is never predicted, yet is as common
    by_chance = _likeliest(word_chance, len(words))
    number = np.argsort(by_chance)
    too_rare = number >= 2**16  # for a 16-bit number

    keys = second.parent * len(words) + second.word
    by_key = np.argsort(keys)
    wanted = second.word[third.parent] * len(words) + third.word
    history = by_key[np.searchsorted(keys[by_key], wanted).clip(max=len(keys) - 1)]  # each trigram's first two words
    last_word = second.parent[third.parent]

    bigram_chance = np.where(too_rare[second.parent], -np.inf, word_chance[second.word] + second.score)
    is_usable = (keys[history] == wanted) & ~too_rare[last_word]
    trigrams = _likeliest(np.where(is_usable, bigram_chance[history] + third.score, -np.inf), TRIGRAMS)
    bigram_chance[history[trigrams]] = 0
    bigrams = _likeliest(bigram_chance, BIGRAMS)

    bigrams = bigrams[np.lexsort((number[second.parent[bigrams]], number[second.word[bigrams]]))]
    bigram_number = np.zeros(len(keys), int)
    bigram_number[bigrams] = np.arange(len(bigrams))
    trigrams = trigrams[np.lexsort((number[last_word[trigrams]], bigram_number[history[trigrams]]))]
    return {
        "words": np.frombuffer(" ".join(words[index] for index in by_chance).encode(), np.uint8),
        "1.score": _steps(first.score[by_chance]),
        "1.backoff": _steps(first.backoff[by_chance]),
        "1.children": np.bincount(number[second.word[bigrams]], minlength=len(words)).astype(np.uint16),
        "2.word": number[second.parent[bigrams]].astype(np.uint16),
        "2.score": _steps(second.score[bigrams]),
        "2.backoff": _steps(second.backoff[bigrams]),
        "2.children": np.bincount(bigram_number[history[trigrams]], minlength=len(bigrams)).astype(np.uint16),
        "3.word": number[last_word[trigrams]].astype(np.uint16),
        "3.score": _steps(third.score[trigrams]),
    }


def write_ngrams() -> Path:
    save_file(build(Path(pocketsphinx.get_model_path("en-us/en-us.lm.bin"))), path := VENDOR / "ngrams.safetensors")
    return path
