"""N-gram scores from CMU Sphinx's US English trigram model, pruned by `capl train asset ngrams`.

The table is a tree. A word's number is its place among the 1-grams. The n-grams that continue one shorter n-gram are
its children: they lie together, sorted by the number of their last word.
"""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cache

import numpy as np
from safetensors.numpy import load_file

from capl_lexicon import VENDOR

UNKNOWN = -9.0  # below the model's rarest word
STEP = 0.0005  # the table's unit of log10 probability


class _Table:
    def __init__(self) -> None:
        arrays = load_file(VENDOR / "ngrams.safetensors")
        words = arrays["words"].tobytes().decode().split(" ")
        self.numbers = dict(zip(words, range(len(words)), strict=True))
        # Each is indexed by an n-gram's length. A memoryview gives up single items much faster than an array does.
        self._last_words = {n: arrays[f"{n}.word"].data for n in (2, 3)}
        self._scores = {n: arrays[f"{n}.score"].data for n in (1, 2, 3)}
        self._backoffs = {n: arrays[f"{n}.backoff"].data for n in (1, 2)}
        self._children_ends = {n: arrays[f"{n}.children"].cumsum(dtype=np.int32).data for n in (1, 2)}

    def score(self, ngram: Sequence[int]) -> int:
        """An n-gram that is not listed gets its history's backoff weight and the score without its first word."""
        if (index := self._find(ngram)) is not None:
            return self._scores[len(ngram)][index]
        history = self._find(ngram[:-1])
        return (0 if history is None else self._backoffs[len(ngram) - 1][history]) + self.score(ngram[1:])

    def _find(self, ngram: Sequence[int]) -> int | None:
        index = ngram[0]
        for length, word in enumerate(ngram[1:], 2):
            ends, last_words = self._children_ends[length - 1], self._last_words[length]
            start, end = ends[index - 1] if index else 0, ends[index]
            index = bisect_left(last_words, word, start, end)
            if index == end or last_words[index] != word:
                return None
        return index


_table = cache(_Table)


def ngram_score(word: str, history: Sequence[str] = ()) -> float:
    """log10 P(word | the last two words of history), in lower case. "<s>" starts a sentence."""
    table = _table()
    ngram: list[int] = []
    for known in (*history[-2:], word):
        ngram = [*ngram, table.numbers[known]] if known in table.numbers else []
    return max(UNKNOWN, STEP * table.score(ngram)) if ngram else UNKNOWN
