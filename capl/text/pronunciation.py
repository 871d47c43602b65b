"""One way to say one spoken word: its phones, stress, syllables and letters."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Self

from capl.core.errors import CaplError, did_you_mean
from capl.core.phones import PHONES, TABLE, VOWELS, to_ipa

Segment = tuple[str, int | None, str]  # phone, stress, role in its syllable
Change = tuple[int, int, tuple[str, ...]]  # phones[start:end] said as other phones

_ONSET_CLUSTERS = {
    tuple(onset.split())
    for onset in (
        *(f"{first} R" for first in ("P", "B", "T", "D", "K", "G", "F", "TH", "SH", "S P", "S T", "S K")),
        *(f"{first} L" for first in ("P", "B", "K", "G", "F", "S", "S P")),
        *(f"{first} W" for first in ("T", "D", "K", "G", "S", "TH", "S K")),
        *(f"{first} Y" for first in ("P", "B", "K", "G", "F", "V", "M", "HH", "S P", "S K")),
        *(f"S {second}" for second in ("P", "T", "K", "M", "N")),
    )
}
_BRITISH_ONSETS = {(*first.split(), "Y") for first in ("T", "D", "N", "S", "Z", "TH", "S T")}  # "as-sume", "re-new"

_WEAK_VOWELS = {"AH0", "IH0"}

LetterSpan = tuple[int, int]  # start and end

_VOWEL_LETTERS = frozenset("aeiouy")
_LONGEST_SPELLING = 4
_SILENT_COST = 1.5
_UNSPELLED_COST = 2.0


@dataclass(frozen=True)
class Pronunciation:
    spelling: str
    phones: tuple[str, ...]
    stress: tuple[int | None, ...]  # 0, 1 or 2 on vowels, None on consonants
    guessed: bool = False  # it comes from the spelling alone
    casual: tuple[Change, ...] = ()  # what natives may also say in this word, such as "of" without its V
    misread: tuple[tuple[int, str], ...] = ()  # the vowels of a homograph's other sound, by the index of its own
    # The rest is set only outside the US accent. An ending that was added later is in neither tuple.
    shown: tuple[str, ...] = ()  # each phone's IPA, which tells the British vowels of "hot" and "heart" apart
    us_phones: tuple[tuple[str, ...], ...] = ()  # what the US word has in each phone's place

    def __hash__(self) -> int:
        """It is the key of many caches, and the other fields seldom tell two apart."""
        return hash((self.spelling, self.phones))

    @classmethod
    def parse(cls, spelling: str, symbols: str | Sequence[str]) -> Self:
        """Read ARPAbet such as "R OW1 D". A vowel with no digit counts as stressed."""
        phones, stress = [], []
        for symbol in symbols.split() if isinstance(symbols, str) else symbols:
            symbol = "AH0" if symbol.upper() == "AX" else symbol.upper()
            phone, digit = (symbol[:-1], symbol[-1]) if symbol[-1:] in ("0", "1", "2") else (symbol, "1")
            if phone not in PHONES:
                raise CaplError(f"unknown phone {symbol!r} for {spelling!r}; {did_you_mean(phone, PHONES)}")
            phones.append(phone)
            stress.append(int(digit) if phone in VOWELS else None)
        if not phones:
            raise CaplError(f"no phones are given for {spelling!r}")
        return cls(spelling, tuple(phones), tuple(stress))

    @classmethod
    def parse_choices(cls, spelling: str, choices: str) -> Self:
        """Read "AH0|AA V|0": the first choice in each place is shown, and the others are casual.

        A casual choice may be 0 for nothing, or several phones, as in "AA+IY".
        """
        places = [place.split("|") for place in choices.split()]
        shown = cls.parse(spelling, [place[0] for place in places])
        casual = [
            (index, index + 1, () if choice == "0" else cls.parse(spelling, choice.split("+")).phones)
            for index, place in enumerate(places)
            for choice in place[1:]
        ]
        return shown.allowing(*casual) if casual else shown

    def allowing(self, *changes: Change) -> Self:
        return replace(self, casual=tuple(dict.fromkeys((*self.casual, *changes))))

    @cached_property
    def symbols(self) -> tuple[str, ...]:
        return tuple(p if s is None else f"{p}{s}" for p, s in zip(self.phones, self.stress, strict=True))

    @cached_property
    def vowels(self) -> tuple[int, ...]:
        """The index of each."""
        return tuple(index for index, phone in enumerate(self.phones) if phone in VOWELS)

    @cached_property
    def levels(self) -> tuple[int, ...]:
        """The stress of each syllable."""
        return tuple(level for level in self.stress if level is not None)

    @property
    def stressed(self) -> int | None:
        """The first syllable with a main stress, counted from 0."""
        return self.levels.index(1) if 1 in self.levels else None

    @cached_property
    def ipa(self) -> tuple[str, ...]:
        """Each phone's symbol, as its accent writes it."""
        known = len(self.shown)
        return self.shown + tuple(map(to_ipa, self.phones[known:], self.stress[known:]))

    @cached_property
    def silent_rs(self) -> tuple[int, ...]:
        """The vowels that stand for a US vowel and its R, as in British "car", "bird" and "paper"."""
        us_phones = self.us_phones or tuple((phone,) for phone in self.phones[: len(self.shown)])
        return tuple(
            at
            for at, us in enumerate(us_phones)
            if self.phones[at] in VOWELS and us[-1:] in (("R",), ("ER",))
            if self.ipa[at] not in ("ɝ", "ɚ") and self.phones[at + 1 : at + 2] != ("R",)
        )

    def in_us_phones(self, change: Change | None = None) -> tuple[str, ...]:
        """The word, after any `change`, as the US dictionary would write it: British "card" is K AA R D."""
        places = [*self.us_phones, *((phone,) for phone in self.phones[len(self.us_phones) :])]
        if change:
            start, end, said = change
            keeps_r = end > start and start in self.silent_rs and said in (("AA",), ("AO",))
            places[start:end] = [(*said, "R") if keeps_r else said]
        return tuple(phone for place in places for phone in place)

    @cached_property
    def syllable_starts(self) -> tuple[int, ...]:
        """The index of each syllable's first phone. A syllable takes the longest onset that English allows."""
        starts = [0]
        for previous, vowel in pairwise(self.vowels):
            starts.append(next(at for at in range(previous + 1, vowel + 1) if self._is_onset(at, vowel)))
        return tuple(starts)

    @cached_property
    def roles(self) -> tuple[str, ...]:
        """Each phone's place in its syllable: "onset", "nucleus" or "coda"."""
        roles: list[str] = []
        for index, phone in enumerate(self.phones):
            opening = index in self.syllable_starts or roles[-1] == "onset"
            roles.append("nucleus" if phone in VOWELS else "onset" if opening else "coda")
        return tuple(roles)

    @cached_property
    def segments(self) -> tuple[Segment, ...]:
        return tuple(zip(self.phones, self.stress, self.roles, strict=True))

    @cached_property
    def letters(self) -> tuple[str, ...]:
        """The letters that spell each phone. Silent letters belong to none."""
        return tuple(self.spelling[start:end] for start, end in align_letters(self.spelling, self.phones))

    def _is_onset(self, start: int, vowel: int) -> bool:
        phones = self.phones[start:vowel]
        if self.shown and phones in _BRITISH_ONSETS:
            return self.phones[vowel] in ("UW", "UH")
        return phones in _ONSET_CLUSTERS or (len(phones) < 2 and phones != ("NG",))


def fold_variants(entries: Iterable[Pronunciation]) -> tuple[Pronunciation, ...]:
    """The entry of "twenty" without its T is still accepted, but a learner is never shown it."""
    kept: list[Pronunciation] = []
    for entry in entries:
        for index, full in enumerate(kept):
            changes = _casual_changes(full, entry)
            if changes is not None:
                kept[index] = full.allowing(*changes)
                break
        else:
            kept.append(entry)
    return tuple(kept)


def _casual_changes(full: Pronunciation, other: Pronunciation) -> list[Change] | None:
    """None where `other` is a pronunciation in its own right."""
    if full.guessed != other.guessed or bool(full.shown) != bool(other.shown):  # "car" of two accents stays two
        return None
    if full.symbols == other.symbols or (full.phones == other.phones and len(full.syllable_starts) == 1):
        return list(other.casual)
    if other.casual:
        return None
    if full.phones[0] == "W" and other.symbols == ("HH", *full.symbols):
        return [(0, 0, ("HH",))]
    if len(full.phones) == len(other.phones):
        pairs = list(zip(full.symbols, other.symbols, strict=True))
        if all(own == theirs or {own, theirs} == _WEAK_VOWELS for own, theirs in pairs):
            return [(at, at + 1, other.phones[at : at + 1]) for at, (own, theirs) in enumerate(pairs) if own != theirs]
    for at, phone in enumerate(full.phones):
        if phone not in VOWELS and full.symbols[:at] + full.symbols[at + 1 :] == other.symbols:
            return [(at, at + 1, ())]
    return None


def _cost(letters: str, phone: str) -> float:
    if not letters:
        return _UNSPELLED_COST
    if letters in TABLE[phone]["letters"]:
        return 0.0
    same_kind = _VOWEL_LETTERS.issuperset(letters) if phone in VOWELS else _VOWEL_LETTERS.isdisjoint(letters)
    return (1.0 if same_kind else 4.0) + len(letters)


@lru_cache(maxsize=20_000)
def align_letters(spelling: str, phones: tuple[str, ...]) -> tuple[LetterSpan, ...]:
    """The letters of each phone, by the cheapest match against common spellings.

    A silent letter belongs to none, and a phone that none spells has an empty span.
    """
    # best[n] is the cheapest way to spell the phones so far with the first n letters.
    best: list[tuple[float, tuple[LetterSpan, ...]]] = [(_SILENT_COST * n, ()) for n in range(len(spelling) + 1)]
    for phone in phones:
        row: list[tuple[float, tuple[LetterSpan, ...]]] = []
        for end in range(len(spelling) + 1):
            cheapest = (row[-1][0] + _SILENT_COST, row[-1][1]) if row else (math.inf, ())
            for start in range(max(0, end - _LONGEST_SPELLING), end + 1):
                cost, spans = best[start]
                if cost <= cheapest[0] and (cost := cost + _cost(spelling[start:end], phone)) <= cheapest[0]:
                    cheapest = min(cheapest, (cost, (*spans, (start, end))))
            row.append(cheapest)
        best = row
    return best[-1][1]
