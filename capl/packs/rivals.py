"""The words that sound like a word, and that a listener may hear in its place."""

from collections.abc import Iterator
from functools import cache, cached_property, lru_cache

import numpy as np

from capl.core.phones import PHONE_POSITIONS, PHONES
from capl.packs.rules import Variant
from capl.packs.sites import Form
from capl.packs.traps import familiarity, rivals
from capl.text.cmudict import cmudict
from capl.text.vocabulary import KNOWN, FarNeighbours, far_neighbours

_NO_STRESS = str.maketrans("", "", "012")


class RivalWords:
    """The words one change away, and then those two substitutions away. Frequencies are log10."""

    def __init__(self, form: Form) -> None:
        self._form = form
        # That of the word or its commonest homophone, and never under that of the rarest known word.
        self.own_frequency = max(familiarity(form.pronunciation), KNOWN)

    @cached_property
    def frequencies(self) -> np.ndarray:
        return np.concatenate([[rival.word.frequency for rival in rivals(self._form)], self._far.frequencies])

    def log_ratios(self, ratios: np.ndarray) -> np.ndarray:
        """[rivals]: how much better each fits the sound than the word does, from one of `UtteranceWord.ratios`."""
        far = ratios[PHONE_POSITIONS][self._far.places, self._far.labels].sum(axis=1)
        return np.concatenate([ratios[self._near[:, 0], self._near[:, 1]], far])

    @cached_property
    def _near(self) -> np.ndarray:
        return np.array([(rival.position, rival.label) for rival in rivals(self._form)], int).reshape(-1, 2)

    @cached_property
    def _far(self) -> FarNeighbours:
        return far_neighbours(self._form.pronunciation.spelling, self._form.pronunciation.phones)


@lru_cache(maxsize=20_000)
def rival_words(form: Form) -> RivalWords:
    return RivalWords(form)


@cache
def _index() -> dict[str, list[str]]:
    index: dict[str, list[str]] = {}
    for word, entries in cmudict().items():
        for symbols in entries:
            index.setdefault(symbols.translate(_NO_STRESS), []).append(word)
    return index


def _edits(phones: tuple[str, ...]) -> Iterator[Variant]:
    for at in range(len(phones) + 1):
        yield from (Variant(at, at, (phone,)) for phone in PHONES)
        if at < len(phones):
            yield Variant(at, at + 1, ())
            yield from (Variant(at, at + 1, (phone,)) for phone in PHONES if phone != phones[at])


@lru_cache(maxsize=20_000)
def similar_words(phones: tuple[str, ...]) -> tuple[tuple[str, Variant | None], ...]:
    """Each CMUdict word at most one phone away, with the change that leads to it, or None for the same phones."""
    index = _index()
    found: dict[str, Variant | None] = dict.fromkeys(index.get(" ".join(phones), ()))
    for edit in _edits(phones):
        for word in index.get(" ".join(phones[: edit.start] + edit.phones + phones[edit.end :]), ()):
            found.setdefault(word, edit)
    return tuple(found.items())
