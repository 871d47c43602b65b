"""The words that a listener would think of, found by their sound.

They come from a small table, so that no assessment waits for an index of the whole dictionary. A line of it has
phones, and then each word that sounds so, commonest first, with its frequency and whether it is fit to show.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from capl.core.phones import LABEL_OF, PHONES
from capl_lexicon import read_data

KNOWN = -6.0  # log10 frequency of the table's rarest words
EVERYDAY = -5.7  # and of the rarest that are shown to a learner


class KnownWord(NamedTuple):
    spelling: str
    frequency: float  # log10
    is_everyday: bool  # fit to show a learner: common, polite, and no name


class Neighbour(NamedTuple):
    """What is heard when phones[start:end] of a word are said as `said`."""

    start: int
    end: int
    said: tuple[str, ...]
    words: tuple[KnownWord, ...]


@cache
def _table() -> dict[str, str]:
    return dict(line.split("\t", 1) for line in read_data("vocabulary.txt").splitlines())


def _parsed(entry: str) -> tuple[KnownWord, ...]:
    fields = map(str.split, entry.split("\t"))
    return tuple(KnownWord(spelling, float(frequency), shown == "1") for spelling, frequency, shown in fields)


def known_words(phones: Sequence[str]) -> tuple[KnownWord, ...]:
    """Those with exactly these phones, commonest first."""
    entry = _table().get(" ".join(phones))
    return _parsed(entry) if entry else ()


def everyday_word(phones: Sequence[str], unlike: str = "") -> str | None:
    """The commonest with exactly these phones."""
    return next((word.spelling for word in known_words(phones) if word.is_everyday and word.spelling != unlike), None)


@cache
def everyday_words() -> list[str]:
    """Commonest first."""
    words = {word for entry in _table().values() for word in _parsed(entry) if word.is_everyday}
    return [word.spelling for word in sorted(words, key=lambda word: (-word.frequency, word.spelling))]


def _changes(phones: tuple[str, ...], start: int, end: int) -> Iterator[Neighbour]:
    table = _table()
    before, after = " ".join([*phones[:start], ""]), " ".join(["", *phones[end:]])
    for phone in [phone for phone in PHONES if before + phone + after in table]:
        if (phone,) != phones[start:end]:
            yield Neighbour(start, end, (phone,), _parsed(table[before + phone + after]))
    if end > start and (shorter := known_words(phones[:start] + phones[end:])):
        yield Neighbour(start, end, (), shorter)


@lru_cache(maxsize=20_000)
def neighbours(phones: tuple[str, ...]) -> tuple[Neighbour, ...]:
    """Each way in which one changed, dropped or added phone makes a known word."""
    gaps = [(at, at) for at in range(len(phones) + 1)]
    places = [(at, at + 1) for at in range(len(phones))]
    return tuple(neighbour for start, end in sorted(gaps + places) for neighbour in _changes(phones, start, end))


class FarNeighbours(NamedTuple):
    """The known words that two changed phones make of a word. There are hundreds for a short one."""

    places: np.ndarray  # [words, 2]: which phones differ
    labels: np.ndarray  # [words, 2]: what each word has there
    frequencies: np.ndarray  # [words]: log10


@cache
def _sounds_by_length() -> dict[int, list[str]]:
    sounds = defaultdict(list)
    for sound in _table():
        sounds[sound.count(" ") + 1].append(sound)
    return sounds


@cache
def _of_length(length: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each sound's labels, as [length, sounds], and the spelling and frequency of its commonest word."""
    sounds = _sounds_by_length()[length]
    labels = np.array([LABEL_OF[phone] for phone in " ".join(sounds).split()], np.uint8).reshape(-1, length)
    commonest = [_table()[sound].split(None, 2) for sound in sounds]
    spellings = np.array([own[0] for own in commonest], object)
    return labels.T.copy(), spellings, np.array([float(own[1]) for own in commonest])


@lru_cache(maxsize=20_000)
def far_neighbours(spelling: str, phones: tuple[str, ...]) -> FarNeighbours:
    labels, spellings, frequencies = _of_length(len(phones))
    differs = labels != np.array([LABEL_OF[phone] for phone in phones], np.uint8)[:, None]
    sounds = np.flatnonzero(differs.sum(axis=0, dtype=np.uint8) == 2)
    sounds = sounds[spellings[sounds] != spelling]
    places = np.nonzero(differs[:, sounds].T)[1].reshape(-1, 2)
    return FarNeighbours(places, labels[places, sounds[:, None]], frequencies[sounds])
