"""The CMU Pronouncing Dictionary, searched in its sorted file so that no command waits for it to be parsed."""

from bisect import bisect_left
from collections.abc import ItemsView, Iterator, Mapping
from functools import cache

from capl_lexicon import VENDOR


class _SortedLines(Mapping[str, list[str]]):
    """A line is a word, a space, and the word's pronunciations between commas."""

    def __init__(self, lines: list[str]) -> None:
        self._lines = lines

    def __getitem__(self, word: str) -> list[str]:
        index = bisect_left(self._lines, f"{word} ")
        found, _, pronunciations = self._lines[min(index, len(self._lines) - 1)].partition(" ")
        if found != word:
            raise KeyError(word)
        return pronunciations.split(",")

    def __iter__(self) -> Iterator[str]:
        return (line.partition(" ")[0] for line in self._lines)

    def __len__(self) -> int:
        return len(self._lines)

    def items(self) -> ItemsView[str, list[str]]:
        """One pass, where the inherited method would search for each word."""
        entries = (line.partition(" ") for line in self._lines)
        return {word: pronunciations.split(",") for word, _, pronunciations in entries}.items()


@cache
def cmudict() -> Mapping[str, list[str]]:
    """Each lower-case word's pronunciations in ARPAbet, the usual one first."""
    return _SortedLines((VENDOR / "cmudict.txt").read_text("ascii").splitlines())
