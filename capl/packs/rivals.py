"""The other words that a listener may hear in a word's place: by a changed phone or two, or by a pack's error."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from capl.core.phones import LABEL_OF, PHONE_POSITIONS, PHONES, VOWELS, positions
from capl.packs.rules import Variant
from capl.packs.sites import Form, Site, with_stress
from capl.text.cmudict import cmudict
from capl.text.ngrams import ngram_score
from capl.text.pronunciation import Pronunciation
from capl.text.vocabulary import KNOWN, FarNeighbours, KnownWord, Neighbour, far_neighbours, known_words, neighbours

_TYPICAL_INSERTIONS = 2  # a pack lists these first, and then perhaps every other vowel
_ENDINGS = ("s", "es", "'s", "d", "ed")

_NO_STRESS = str.maketrans("", "", "012")


class Rival(NamedTuple):
    position: int  # of the change, as a row and a column of a word's likelihood ratios
    label: int
    word: KnownWord


class Trap(NamedTuple):
    type: str  # the pack's error that makes the word
    word: KnownWord


def familiarity(word: Pronunciation) -> float:
    """The log10 frequency of a word or of its commonest homophone, which a listener cannot tell from it."""
    return max([ngram_score(word.spelling), *(other.frequency for other in known_words(word.in_us_phones()))])


def _edits(phones: tuple[str, ...]) -> Iterator[Variant]:
    for at in range(len(phones) + 1):
        yield from (Variant(at, at, (phone,)) for phone in PHONES)
        if at < len(phones):
            yield Variant(at, at + 1, ())
            yield from (Variant(at, at + 1, (phone,)) for phone in PHONES if phone != phones[at])


def _neighbours(word: Pronunciation) -> Iterable[Neighbour]:
    """The vocabulary is in US phones, so another accent's word is looked up by those."""
    if not word.us_phones and not word.silent_rs:
        return neighbours(word.phones)
    return [Neighbour(*edit, words) for edit in _edits(word.phones) if (words := known_words(word.in_us_phones(edit)))]


@lru_cache(maxsize=20_000)
def rivals(form: Form) -> tuple[Rival, ...]:
    """For each change of one phone that natives do not make, the commonest other word that it gives."""
    word = form.pronunciation
    found = []
    for start, end, said, words in _neighbours(word):
        if (start, end, said) not in form.native and all(other.spelling != word.spelling for other in words):
            found.append(Rival(positions(start, end)[0], LABEL_OF["".join(said)], words[0]))
    return tuple(found)


@lru_cache(maxsize=20_000)
def traps(form: Form) -> tuple[Trap, ...]:
    """The everyday words that one of the pack's errors turns a word into. The pack's first errors come first."""
    word = form.pronunciation
    if word.guessed or not word.spelling.replace("'", "").isalpha():  # a letter's name is spelled "l."
        return ()
    found: dict[str, Trap] = {}
    for site in form.sites:
        for change in _likely_changes(site, word):
            if (rival := _everyday_word(_changed(word, change))) and _is_another_word(rival.spelling, word):
                found.setdefault(rival.spelling, Trap(site.type, rival))
    return tuple(found.values())


def _likely_changes(site: Site, word: Pronunciation) -> list[Variant]:
    changes = [site.variant(index) for index in range(len(site.outcomes))]
    if site.start == site.end:
        is_inside = 0 < site.start < len(word.phones)  # there any weak vowel sounds alike: "sport", "support"
        return [*changes[:_TYPICAL_INSERTIONS], *(c for c in changes if is_inside and c.phones == ("AH",))]
    if word.roles[site.start] == "coda":
        # An R colours the vowel before it, so swapping R and L does not turn "more" into "mall".
        return [c for c in changes if {word.phones[site.start], *c.phones} != {"R", "L"}]
    return changes


def _is_another_word(rival: str, word: Pronunciation) -> bool:
    """A lost ending is an error, but the listener still knows the word."""
    return rival != word.spelling and word.spelling.removeprefix(rival) not in _ENDINGS


def _changed(word: Pronunciation, change: Variant) -> list[str]:
    """US ARPAbet with stress digits. A new vowel takes the stress of the one it replaces, and an added one is weak."""
    stresses = (symbol[-1] for symbol in with_stress(word, [change]) if symbol[-1].isdigit())
    return [phone + next(stresses, "0") if phone in VOWELS else phone for phone in word.in_us_phones(change)]


def _everyday_word(symbols: Sequence[str]) -> KnownWord | None:
    """One with these phones and stresses: "lost" with a vowel added is never "lawsuit"."""
    written = " ".join(symbols)
    for said in (written, written.replace("AH0 R ", "ER0 ")):  # the dictionary has one phone for the "orr" of "correct"
        for word in known_words([symbol.rstrip("012") for symbol in said.split()]):
            if word.is_everyday and said in cmudict()[word.spelling]:
                return word
    return None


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


@lru_cache(maxsize=20_000)
def similar_words(phones: tuple[str, ...]) -> tuple[tuple[str, Variant | None], ...]:
    """Each CMUdict word at most one phone away, with the change that leads to it, or None for the same phones."""
    index = _index()
    found: dict[str, Variant | None] = dict.fromkeys(index.get(" ".join(phones), ()))
    for edit in _edits(phones):
        for word in index.get(" ".join(phones[: edit.start] + edit.phones + phones[edit.end :]), ()):
            found.setdefault(word, edit)
    return tuple(found.items())
