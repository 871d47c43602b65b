"""A reference accent: its dictionary, what else its natives say, and how it is written and spoken.

Its own sound of a word carries over to the forms and compounds that its dictionary lacks. Its phones are paired with
the US ones, in which packs and the listeners' vocabulary are written.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from pathlib import Path

from capl.core.phones import VOWELS, from_symbol, to_ipa
from capl.text.pronunciation import Pronunciation
from capl.text.word_classes import word_class

_STRESS_MARKS = {"ˈ": "1", "ˌ": "2"}

_SUFFIXES = re.compile(r"'?s|s'|es|e?d|ings?|e?rs?|e?st|ly|ness|less|ful|fully|ments?|able|y")
_SHORTEST_STEM, _SHORTEST_SECOND_WORD = 3, 4


@dataclass(frozen=True, eq=False)
class Accent:
    """Every accent but the US one extends another, its `base`, and lists only what differs."""

    code: str
    name: str
    native_rules: tuple[str, ...]  # what its natives say beside the dictionary's form, in the rule language of packs
    words: Mapping[str, Sequence[str]] = field(default_factory=dict, repr=False)  # entries, as `parse` reads them
    gradient_rules: tuple[str, ...] = ()  # the changes that they make only part of the way
    base: "Accent | None" = None
    derive: Callable[[Pronunciation], Iterable[str]] | None = None  # entries for a word that only the base has
    sounds: Mapping[str, str] = field(default_factory=dict)  # an IPA symbol of its entries -> phones, as in "AA|AO"
    ipa: Mapping[str, str] = field(default_factory=dict)  # an IPA symbol of its base or its entries -> the one shown
    voice: str = "us"  # the model voice
    british_figures: bool = False  # "the first of May" and "a hundred and five" are its usual readings
    members: tuple["Accent", ...] = ()  # for one that accepts several accents, word by word; the first is shown
    files: tuple[Path, ...] = ()  # the plugin's files that it was read from

    def __contains__(self, word: object) -> bool:
        others = self.members or ([self.base] if self.base else [])
        return word in self.words or any(word in other for other in others)

    def entries(self, word: str, us_spelling: str) -> list[Pronunciation]:
        """The pronunciations of a word that a dictionary lists, the usual one first."""
        if self.members:
            return _merged(entry for member in self.members for entry in member.entries(word, us_spelling))
        if not self.base:
            return [Pronunciation.parse_choices(word, entry) for entry in self.words.get(us_spelling, ())]
        inherited = self.base.entries(word, us_spelling)
        listed = self.words.get(word) or self.words.get(us_spelling) or ()
        own = [self.parse(word, entry) for entry in listed] or self._from_stem(word, inherited)
        return [with_us_phones(entry, inherited) for entry in own or self._derived(inherited)]

    def adopt(self, word: Pronunciation) -> list[Pronunciation]:
        """How this accent says a word that is known only in US phones, such as a guess."""
        if self.members:
            return _merged(entry for member in self.members for entry in member.adopt(word))
        inherited = self.base.adopt(word) if self.base else []
        return [with_us_phones(entry, inherited) for entry in self._derived(inherited)] or [word]

    def parse(self, spelling: str, entry: str) -> Pronunciation:
        """Read an entry such as "ˈɒ f ə n" or "AA1 F T|0 AH0 N": IPA or ARPAbet, with `parse_choices`' choices."""
        places, symbols, stress = [], [], "0"
        for place in entry.split():
            first, *others = place.split("|")
            symbol, stress = first.lstrip("ˈˌ"), _STRESS_MARKS.get(first[:1], stress)
            phones = None if first.isupper() else self.sounds.get(symbol) or from_symbol(symbol)
            if phones:
                first, *accepted = phones.split("|")
                others = accepted + others
            is_ipa_vowel = bool(phones) and first in VOWELS
            others = [other for other in others if other != first.rstrip("012")]
            places.append("|".join([first + stress if is_ipa_vowel else first, *others]))
            symbols.append(symbol if is_ipa_vowel else None)
            stress = "0" if is_ipa_vowel else stress
        word = Pronunciation.parse_choices(spelling, " ".join(places))
        if len(word.syllable_starts) == 1 and set(symbols) - {None, "ə"}:  # IPA marks no stress on one syllable
            word = replace(word, stress=tuple(None if own is None else 1 for own in word.stress))
        shown = (
            self._renamed(symbol, stress) if symbol else self.symbol(phone, stress)
            for symbol, (phone, stress, _) in zip(symbols, word.segments, strict=True)
        )
        return replace(word, shown=tuple(shown))

    def symbol(self, phone: str, stress: int | None = None) -> str:
        """The IPA of one phone that belongs to no word."""
        if self.members:
            return self.members[0].symbol(phone, stress)
        return self._renamed(self.base.symbol(phone, stress) if self.base else to_ipa(phone, stress), stress)

    def written(self, word: Pronunciation) -> Pronunciation:
        """Phones that the user gave, unchanged, with this accent's IPA."""
        shown = tuple(self.symbol(phone, stress) for phone, stress, _ in word.segments)
        return word if shown == word.ipa else replace(word, shown=shown)

    def _renamed(self, symbol: str, stress: int | None) -> str:
        return (stress != 0 and self.ipa.get(f"ˈ{symbol}")) or self.ipa.get(symbol, symbol)

    def _derived(self, inherited: Sequence[Pronunciation]) -> list[Pronunciation]:
        if not self.derive:
            return [replace(word, shown=tuple(map(self._renamed, word.ipa, word.stress))) for word in inherited]
        return [self.parse(word.spelling, entry) for word in inherited for entry in self.derive(word)]

    def _from_stem(self, word: str, inherited: Sequence[Pronunciation]) -> list[Pronunciation]:
        """A listed word keeps its sound in its other forms: "garage" in "garaged"."""
        assert self.base
        for stem in stems(word) if inherited else ():
            if stem in self.words:
                own = [self.parse(stem, entry) for entry in self.words[stem]]
                if found := with_stem(self._derived(inherited), self._derived(self.base.entries(stem, stem)), own):
                    return found
        return []


def _merged(entries: Iterable[Pronunciation]) -> list[Pronunciation]:
    """Where two accents use the same phones, the first one's entry also takes the other's variants."""
    merged: dict[tuple[str, ...], Pronunciation] = {}
    for entry in entries:
        merged[entry.symbols] = merged.get(entry.symbols, entry).allowing(*entry.casual)
    return list(merged.values())


def stems(word: str) -> Iterator[str]:
    """The words that this one may be built on, the longest first: "dance" for "dancing"."""
    for cut in range(len(word) - 1, _SHORTEST_STEM - 1, -1):
        stem, rest = word[:cut], word[cut:]
        if _SUFFIXES.fullmatch(rest):
            yield from (stem + "e", stem) if rest[0] in "aeiy" else (stem,)
            if stem.endswith("i"):
                yield stem[:-1] + "y"
        elif len(rest) >= _SHORTEST_SECOND_WORD and word_class(rest):
            yield stem


def with_stem(
    words: Sequence[Pronunciation], derived: Sequence[Pronunciation], listed: Sequence[Pronunciation]
) -> list[Pronunciation]:
    """`words`, with each `listed` sound of their stem in place of the `derived` one that they start with."""
    found = []
    for word in words:
        opening = [stem for stem in derived if word.symbols[: len(stem.phones)] == stem.symbols]
        if stem := max(opening, key=lambda stem: len(stem.phones), default=None):
            # Of a homograph's sounds, such as those of "use" and "record", only one fits this word.
            fitting = [own for own in listed if own.phones[-1] == stem.phones[-1]]
            fitting = [own for own in fitting if own.stressed == stem.stressed] or fitting
            found += [_joined(own, word, len(stem.phones)) for own in fitting]
    return found


def _joined(stem: Pronunciation, word: Pronunciation, cut: int) -> Pronunciation:
    shift = len(stem.phones) - cut
    casual = [(start + shift, end + shift, said) for start, end, said in word.casual if start >= cut]
    return replace(
        word,
        phones=stem.phones + word.phones[cut:],
        stress=stem.stress + word.stress[cut:],
        shown=stem.ipa + word.ipa[cut:],
        casual=(*stem.casual, *casual),
        us_phones=(),
    )


def with_us_phones(word: Pronunciation, inherited: Sequence[Pronunciation]) -> Pronunciation:
    """`inherited` are the word's pronunciations in the accent's base. The nearest one gives the US phones."""
    candidates = [entry.in_us_phones() for entry in inherited]
    if word.us_phones or not candidates or word.phones in candidates:
        return word
    us = max(candidates, key=lambda phones: SequenceMatcher(None, word.phones, phones).ratio())
    paired: list[tuple[str, ...]] = [()] * len(word.phones)
    for _, start, end, us_start, us_end in SequenceMatcher(None, _outline(word.phones), _outline(us)).get_opcodes():
        shared = min(end - start, us_end - us_start)
        paired[start : start + shared] = [(phone,) for phone in us[us_start : us_start + shared]]
        # A phone that only the US word has, such as the R of "car", goes with the one before it.
        paired[max(start + shared - 1, 0)] += us[us_start + shared : us_end]
    return replace(word, us_phones=tuple(paired))


def _outline(phones: Sequence[str]) -> list[str]:
    return ["vowel" if phone in VOWELS else phone for phone in phones]
