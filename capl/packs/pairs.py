"""Pairs of everyday words that differ in just the sound of one error."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import chain, zip_longest

from capl.core.phones import VOWELS
from capl.packs.pack import ErrorType
from capl.packs.rules import Rule, Variant
from capl.packs.sites import Site, SiteFinder, apply_variants, native_variants
from capl.packs.sound_change import SoundChange, with_change
from capl.text.accents import Accent, us_accent
from capl.text.dictionary import Dictionary
from capl.text.pronunciation import Pronunciation
from capl_lexicon import read_data

Pair = tuple[str, str]  # a word, and the word that the error turns it into
Phones = tuple[str, ...]

PAIRS = 4
_SEARCHED_BY_PYTHON = 300  # the commonest words, for an error that a function finds
_LITTLE_CHANGED_BY_R = ("EH", "IH")
_SAME_PLACE, _SAME_CONTEXT, _SAME_CHANGE = 1, 2, 3  # how well a pair fits a learner's change


def practice_lines(name: str) -> list[str]:
    """The lines of the lexicon's practice "words" or "sentences"."""
    return [line for line in read_data(f"practice_{name}.txt").splitlines() if not line.startswith(";")]


@cache
def practice_words() -> dict[str, int]:
    """Each word with its rank, commonest first."""
    words = dict.fromkeys(word for line in practice_lines("words") for word in line.split())
    return {word: rank for rank, word in enumerate(words)}


def minimal_pairs(
    error: ErrorType,
    own_words: Iterable[str] = (),
    count: int = PAIRS,
    changes: Sequence[SoundChange] = (),
    accent: Accent | None = None,
) -> list[Pair]:
    """Pairs with the learner's own words first, and no word twice. Some errors never make another word.

    With the learner's `changes`, each pair differs in one of those sounds, at the same place in the syllable.
    """
    search = _search(error, accent or us_accent())
    own = [word for word in map(str.lower, own_words) if word in practice_words()]
    wanted: Sequence[SoundChange | None] = changes or [None]
    own_pairs = (pair for change in wanted for pair in search.pairs(own, change, _SAME_CHANGE))
    in_turn = zip_longest(*(search.common_pairs(count, change) for change in wanted))
    return search.distinct(chain(own_pairs, filter(None, chain(*in_turn))), count)


class _Words:
    """The practice words as one accent says them, indexed by their sounds."""

    def __init__(self, accent: Accent) -> None:
        self.dictionary = Dictionary(accent=accent)
        self.usual = {word: _as_compared(self.dictionary.pronounce(word)[0]) for word in practice_words()}
        # Of words that sound the same, the commonest. Phones alone do not tell British "hot" from "heart".
        self.with_phones = {own.phones: word for word, own in reversed(self.usual.items())}
        self.with_ipa = {own.ipa: word for word, own in reversed(self.usual.items())}
        self._places: dict[str, list[tuple[str, Phones, int]]] = defaultdict(list)
        for word, own in self.usual.items():
            for at, phone in enumerate(own.phones):
                self._places[phone].append((word, own.phones, at))
        self._swaps = cache(self._find_swaps)

    def possible_pairs(self, rule: Rule) -> Iterator[Pair]:
        """A quick sieve that ignores the rule's context. Applying the rule to every word would slow each start."""
        for said in rule.outcomes:
            for first in sorted({phone for phone, _, _ in rule.target[0]}) if rule.target else ():
                for phones in _in_the_rival((first,), said):
                    yield from self._swaps(first, len(rule.target), phones)
            if not rule.target:
                yield from ((word, rival) for rival, word in self._swaps(said[0], len(said), ()))

    def _find_swaps(self, first: str, length: int, said: Phones) -> list[Pair]:
        """The words that become another when `length` phones, starting with `first`, are said as `said`."""
        changed = ((word, phones[:at] + said + phones[at + length :]) for word, phones, at in self._places[first])
        return [(word, self.with_phones[phones]) for word, phones in changed if phones in self.with_phones]


class _Search:
    """Finds one error's pairs in one accent."""

    def __init__(self, error: ErrorType, accent: Accent) -> None:
        self._accent, self._words, self._finder = accent, _words(accent), SiteFinder([error], accent)
        # The pack's examples come first. Both words must be common, so any other pair ranks as its rarer word does.
        rank = practice_words()
        sieved = [pair for rule in error.rules for pair in self._words.possible_pairs(rule)]
        words = [word for word, _ in sorted(sieved, key=lambda pair: max(rank[pair[0]], rank[pair[1]]))]
        examples = [word for word in error.examples if word in rank]
        unsieved = list(rank)[:_SEARCHED_BY_PYTHON] if error.find else []
        self._candidates = list(dict.fromkeys([*examples, *words, *unsieved]))
        self.common_pairs = lru_cache(maxsize=200)(self._common_pairs)

    def _common_pairs(self, count: int, wanted: SoundChange | None) -> list[Pair]:
        """Where no word has just what the learner said, as with a flap for L, another outcome of that sound serves."""
        fits = (_SAME_CHANGE, _SAME_CONTEXT, _SAME_PLACE) if wanted else (_SAME_CHANGE,)
        return next(filter(None, (self.distinct(self.pairs(self._candidates, wanted, fit), count) for fit in fits)), [])

    def pairs(self, words: Iterable[str], wanted: SoundChange | None, least_fit: int) -> Iterator[Pair]:
        for spelling in words:
            word, others = self._words.usual[spelling], self._words.dictionary.pronounce(spelling)[1:]
            for site in self._finder.forms((word, *others))[0].sites:
                for variant in _fitting(word, site, wanted, least_fit):
                    for rival in self._rivals(word, variant):
                        if _differ_only_by(variant, word, rival, bool(wanted)) and self._are_told_apart(word, rival):
                            yield spelling, rival.spelling

    def _rivals(self, word: Pronunciation, variant: Variant) -> Iterator[Pronunciation]:
        for said in _in_the_rival(word.phones[variant.start : variant.end], variant.phones):
            if rival := self._words.with_ipa.get(with_change(word, variant._replace(phones=said), self._accent).ipa):
                yield self._words.usual[rival]

    def _are_told_apart(self, word: Pronunciation, rival: Pronunciation) -> bool:
        """Natives may say "caught" as "cot", so those are no pair."""
        for one, other in ((word, rival), (rival, word)):
            for entry in (one, *self._words.dictionary.pronounce(one.spelling)):
                changes = native_variants(entry, None, None, self._accent)
                if other.phones in (entry.phones, *(apply_variants(entry.phones, [own]) for own in changes)):
                    return False
        return True

    def distinct(self, pairs: Iterable[Pair], count: int) -> list[Pair]:
        chosen: list[Pair] = []
        heard: set[Phones] = set()
        for pair in pairs:
            sounds = {self._words.usual[word].ipa for word in pair}
            if heard.isdisjoint(sounds):
                chosen.append(pair)
                heard |= sounds
            if len(chosen) == count:
                break
        return chosen


_words, _search = lru_cache(maxsize=16)(_Words), lru_cache(maxsize=1024)(_Search)


def _as_compared(word: Pronunciation) -> Pronunciation:
    """The US dictionary writes one vowel in two ways, in "ear" and "year"."""
    if word.shown or "IY1 R" not in " ".join(word.symbols):
        return word
    return replace(word, phones=tuple(" ".join(word.phones).replace("IY R", "IH R").split()))


def _in_the_rival(expected: Phones, said: Phones) -> list[Phones]:
    """How the other word may spell what was said. Whoever says ER as a plain A says "heard" like "hard"."""
    if expected == ("ER",) and said[:1] == ("EY",):  # as in "hair", which the dictionary writes with EH
        return [("EH", "R")]
    return [(*said, "R"), said] if expected == ("ER",) and len(said) == 1 and said[0] in VOWELS else [said]


def _fitting(word: Pronunciation, site: Site, wanted: SoundChange | None, least_fit: int) -> list[Variant]:
    """The outcomes of a site that fit the learner's change well enough, with just their own first."""
    variants = [site.variant(index) for index in range(len(site.outcomes))]
    if not wanted:
        return variants
    fitting = []
    for variant in variants:
        change = SoundChange.in_word(word, variant)
        # Which vowel was said is the least certain part of a mark, so the pack's typical one fits too.
        is_the_usual_vowel = variant == variants[0] and {change.heard, wanted.heard} <= VOWELS.keys()
        fit = _SAME_PLACE if change.has_the_place_of(wanted) else 0
        if change.has_the_context_of(wanted):
            fit = _SAME_CHANGE if change.heard == wanted.heard or is_the_usual_vowel else _SAME_CONTEXT
        if fit >= least_fit:
            fitting.append(variant)
    return sorted(fitting, key=lambda variant: " ".join(variant.phones) != wanted.heard)


def _differ_only_by(change: Variant, word: Pronunciation, rival: Pronunciation, is_asked_for: bool) -> bool:
    at, adds = change.start, change.start == change.end
    # An R changes the vowel before it, so "more" and "mall" differ in more than R and L. "Bear" and "bell" are close
    # enough for a learner who errs at just that place.
    swaps_an_r = change.phones and not adds and ("R", None, "coda") in (word.segments[at], rival.segments[at])
    if swaps_an_r and not (is_asked_for and word.phones[at - 1] in _LITTLE_CHANGED_BY_R):
        return False
    rival_stress = list(rival.stress)
    # An added vowel is weak and plain: "lost" does not become "lawsuit", nor "let" "letter".
    if adds and change.phones[0] in VOWELS and (rival_stress.pop(at) or change.phones[0] == "ER"):
        return False
    return word.levels == tuple(own for own in rival_stress if own is not None)
