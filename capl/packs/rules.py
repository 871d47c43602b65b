"""Parses and applies rewrite rules such as "W -> 0 / # _ UH|UW" and "AH0 -> EH spelled e".

docs/packs.md describes the language.
"""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

from capl.core.errors import CaplError
from capl.packs.terms import Phones, all_outcomes, paired_outcomes, parse_term
from capl.text.pronunciation import Pronunciation, Segment

MAX_TERMS = 8
WORD_EDGE, SYLLABLE_EDGE = "#", "."
_WORD_START, _WORD_END = "^", "$"

_SPELLED = re.compile(r"(.*)\bspel(?:led|t)\b(.*)", re.IGNORECASE | re.DOTALL)


class Variant(NamedTuple):
    """phones[start:end] of a pronunciation said as `phones`. An insertion has start == end."""

    start: int
    end: int
    phones: tuple[str, ...]

    @property
    def phone(self) -> int:
        """The phone that answers for the change: its first, or the one before an insertion."""
        return self.start if self.end > self.start else max(self.start - 1, 0)

    def overlaps(self, other: "Variant") -> bool:
        return self[:2] == other[:2] or (self.start < other.end and other.start < self.end)


Term = frozenset[Segment] | str  # the segments that match, or an edge


@dataclass(frozen=True)
class Rule:
    text: str
    target: tuple[frozenset[Segment], ...]
    outcomes: tuple[tuple[str, ...], ...]
    left: tuple[Term, ...]
    right: tuple[Term, ...]
    # Where the outcome depends on the phones, as in "<voiced> -> <voiceless>": the outcomes for each target.
    paired: Mapping[Phones, tuple[Phones, ...]] | None = field(default=None, hash=False, kw_only=True)

    @cached_property
    def neighbours(self) -> tuple[frozenset[Segment] | None, frozenset[Segment] | None]:
        """What the rule asks of the words before and after, where it looks that far."""
        before = self.left[0] if WORD_EDGE in self.left[1:] else None
        after = self.right[-1] if WORD_EDGE in self.right[:-1] else None
        return before if isinstance(before, frozenset) else None, after if isinstance(after, frozenset) else None

    @property
    def fitting_neighbours(self) -> tuple[Segment | None, ...]:
        """Phones of the words before and after that satisfy the rule."""
        return tuple(min(term) if term else None for term in self.neighbours)

    @property
    def reads_neighbours(self) -> bool:
        return any(self.neighbours)

    @cached_property
    def _conditions(self) -> tuple[tuple[int, Term], ...]:
        """Each term within the word, and how many phones after the target's start it must stand."""
        before, after = self.neighbours
        conditions: list[tuple[int, Term]] = list(enumerate(self.target))
        offset = 0
        for term in reversed(self.left[bool(before) :]):
            offset -= not isinstance(term, str)
            conditions.append((offset, _WORD_START if term == WORD_EDGE else term))
        offset = len(self.target)
        for term in self.right[: -1 if after else None]:
            conditions.append((offset, _WORD_END if term == WORD_EDGE else term))
            offset += not isinstance(term, str)
        return tuple(conditions)

    def fits_between(self, before: Segment | None, after: Segment | None) -> bool:
        """`before` and `after` are the neighbouring words' nearest phones."""
        needs_before, needs_after = self.neighbours
        return (not needs_before or before in needs_before) and (not needs_after or after in needs_after)

    def changes(self, places: "Places") -> list[Variant]:
        """Every change that the rule makes in a word whose neighbours fit."""
        starts = places.gaps
        for offset, term in self._conditions:
            starts &= places[term] >> offset if offset >= 0 else places[term] << -offset
            if not starts:
                return []
        phones = places.word.phones
        spans = [(start, start + len(self.target)) for start in range(len(phones) + 1) if starts >> start & 1]
        return [
            Variant(start, end, said)
            for start, end in spans
            for said in (self.outcomes if self.paired is None else self.paired[phones[start:end]])
            if said != phones[start:end]
        ]

    def apply(self, word: Pronunciation, before: Segment | None = None, after: Segment | None = None) -> list[Variant]:
        return self.changes(_places(word)) if self.fits_between(before, after) else []


class Places(dict[Term, int]):
    """Where each term stands in one word. Bit n is set for phone n, or for an edge just before it."""

    def __init__(self, word: Pronunciation) -> None:
        end = 1 << len(word.phones)
        syllable_edges = sum(1 << start for start in word.syllable_starts) | end
        super().__init__({_WORD_START: 1, _WORD_END: end, SYLLABLE_EDGE: syllable_edges})
        self.word, self.gaps = word, 2 * end - 1

    def __missing__(self, term: frozenset[Segment]) -> int:
        self[term] = sum(1 << at for at, segment in enumerate(self.word.segments) if segment in term)
        return self[term]


_places = lru_cache(maxsize=64)(Places)  # every rule is tried on one word before the next word


def _phone_rule(text: str) -> Rule:
    plain = re.sub("[→⟶⇒]|=>|-+>", "→", unicodedata.normalize("NFKC", text)).replace("∅", "0")
    plain = re.sub(r"\{([^{}]*)\}", lambda braces: "|".join(braces[1].replace(",", " ").split()), plain)
    plain = re.sub(r"\s*\|\s*", "|", re.sub(r"(_+|[#.])", lambda mark: f" {mark[0][0]} ", plain))
    shape = re.fullmatch(r"([^→/_]+)→([^→/_]+)(?:/([^→/_]*)_([^→/_]*))?", plain)
    if not shape or not shape[1].strip() or not shape[2].strip():
        raise CaplError(f"malformed rule {text!r}; write it like 'F -> P' or 'W -> 0 / # _ UH'")
    target, outcome, left, right = ((part or "").split() for part in shape.groups())
    try:
        if max(map(len, (target, outcome, left, right))) > MAX_TERMS:
            raise CaplError(f"a part of it has more than {MAX_TERMS} phones")
        terms = () if target == ["0"] else tuple(map(parse_term, target))
        paired = paired_outcomes(target, outcome) if terms else None
        outcomes = all_outcomes(outcome) if paired is None else tuple(dict.fromkeys(sum(paired.values(), ())))
        rule = Rule(text, terms, outcomes, _context(left[::-1])[::-1], _context(right), paired=paired)
        if not rule.target and () in rule.outcomes:
            raise CaplError("it changes nothing into nothing")
    except CaplError as error:
        raise CaplError(f"in rule {text!r}: {error}") from error
    return rule


def _context(outward: list[str]) -> tuple[Term, ...]:
    if WORD_EDGE in outward:
        past_edge = outward[outward.index(WORD_EDGE) + 1 :]
        if len(past_edge) > 1 or set(past_edge) & {WORD_EDGE, SYLLABLE_EDGE}:
            raise CaplError("context may reach only one phone past a word edge")
    return tuple(item if item in (WORD_EDGE, SYLLABLE_EDGE) else parse_term(item) for item in outward)


@dataclass(frozen=True)
class SpelledRule(Rule):
    spellings: tuple[str, ...]  # the target's letters hold one of these

    def changes(self, places: Places) -> list[Variant]:
        return [variant for variant in super().changes(places) if self._is_spelled(places.word, variant)]

    def _is_spelled(self, word: Pronunciation, variant: Variant) -> bool:
        letters = "".join(word.letters[variant.start : variant.end])
        return any(spelling in letters for spelling in self.spellings)


def parse_rule(text: str) -> Rule:
    """A rule, which may end in "spelled LETTERS"."""
    match = _SPELLED.fullmatch(text)
    if not match:
        return _phone_rule(text)
    rule = _phone_rule(match[1].strip())
    spellings = tuple(spelling.strip() for spelling in match[2].lower().split("|"))
    if not all(spelling.isalpha() for spelling in spellings):
        raise CaplError(f"in rule {text!r}: give letters after 'spelled', such as 'spelled o' or 'spelled a|e'")
    if not rule.target:
        raise CaplError(f"in rule {text!r}: an added sound has no spelling")
    return SpelledRule(text, rule.target, rule.outcomes, rule.left, rule.right, spellings, paired=rule.paired)
