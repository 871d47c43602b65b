"""The CMU Pronouncing Dictionary, searched in its sorted file so that no command waits for it to be parsed."""

from collections.abc import ItemsView, Iterator, Mapping
from functools import cache, lru_cache
from pathlib import Path

from capl_lexicon import VENDOR


class SortedFile(Mapping[str, list[str]]):
    """A line is a word, a space, and the word's entries between commas."""

    def __init__(self, path: Path) -> None:
        self._lines = path.read_bytes().replace(b"\r", b"").rstrip() + b"\n"
        self._entries = lru_cache(maxsize=20_000)(self._search_by_halves)

    def __getitem__(self, word: str) -> list[str]:
        if not (entries := self._entries(word)):
            raise KeyError(word)
        return entries.split(",")

    def __iter__(self) -> Iterator[str]:
        return (line.partition(" ")[0] for line in self._lines.decode().splitlines())

    def __len__(self) -> int:
        return self._lines.count(b"\n")

    def items(self) -> ItemsView[str, list[str]]:
        """One pass, where the inherited method would search for each word."""
        entries = (line.partition(" ") for line in self._lines.decode().splitlines())
        return {word: own.split(",") for word, _, own in entries}.items()

    def _search_by_halves(self, word: str) -> str | None:
        low, high = 0, len(self._lines)
        while low < high:
            start = self._lines.rfind(b"\n", 0, (low + high) // 2) + 1
            end = self._lines.index(b"\n", start)
            found, _, entries = self._lines[start:end].decode().partition(" ")
            if found == word:
                return entries
            low, high = (end + 1, high) if found < word else (low, start)
        return None


@cache
def cmudict() -> Mapping[str, list[str]]:
    """Each lower-case word's pronunciations in ARPAbet, the usual one first."""
    return SortedFile(VENDOR / "cmudict.txt")
