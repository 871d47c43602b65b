"""Parses and applies rewrite rules such as "W -> 0 / # _ UH|UW" and "AH0 -> EH spelled e".

docs/packs.md describes the language.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

from capl.core.errors import CaplError
from capl.packs.terms import Phones, all_outcomes, paired_outcomes, parse_term
from capl.text.pronunciation import Pronunciation, Segment
from capl.text.user_files import located

MAX_TERMS = 8
WORD_EDGE, SYLLABLE_EDGE = "#", "."
# A gap between phones holds "^" at the start of a word, "$" at its end, and "." between its syllables.
_EDGES_BEFORE = {WORD_EDGE: frozenset("^"), SYLLABLE_EDGE: frozenset("^.$")}
_EDGES_AFTER = _EDGES_BEFORE | {WORD_EDGE: frozenset("$")}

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
    spellings: tuple[str, ...]  # if there are any, the target's letters hold one of them
    # Where the outcome depends on the phones, as in "<voiced> -> <voiceless>": the outcomes for each target.
    paired: Mapping[Phones, tuple[Phones, ...]] | None = field(hash=False)

    @cached_property
    def neighbours(self) -> tuple[frozenset[Segment] | None, frozenset[Segment] | None]:
        """What the rule asks of the words before and after, where it looks that far."""
        before = self.left[0] if WORD_EDGE in self.left[1:] else None
        after = self.right[-1] if WORD_EDGE in self.right[:-1] else None
        return before if isinstance(before, frozenset) else None, after if isinstance(after, frozenset) else None

    @property
    def reads_neighbours(self) -> bool:
        return any(self.neighbours)

    @cached_property
    def conditions(self) -> dict[int, frozenset]:
        """What must stand at each position of the word, counted from the gap before the target."""
        before, after = self.neighbours
        leftward, rightward = self.left[bool(before) :][::-1], (*self.target, *self.right[: -1 if after else None])
        found: dict[int, frozenset] = {}
        for terms, step, edges in ((rightward, 1, _EDGES_AFTER), (leftward, -1, _EDGES_BEFORE)):
            gap = 0
            for term in terms:
                if isinstance(term, str):
                    found[gap] = edges[term] & found.get(gap, edges[term])
                else:
                    found[gap + step], gap = term, gap + 2 * step
        return found

    def fits_between(self, before: Segment | None, after: Segment | None) -> bool:
        """`before` and `after` are the neighbouring words' nearest phones."""
        needs_before, needs_after = self.neighbours
        return (not needs_before or before in needs_before) and (not needs_after or after in needs_after)

    def changes_at(self, word: Pronunciation, start: int) -> list[Variant]:
        """Where the conditions hold."""
        end = start + len(self.target)
        if self.spellings and not any(own in "".join(word.letters[start:end]) for own in self.spellings):
            return []
        expected = word.phones[start:end]
        outcomes = self.outcomes if self.paired is None else self.paired[expected]
        return [Variant(start, end, said) for said in outcomes if said != expected]

    def apply(self, word: Pronunciation, before: Segment | None = None, after: Segment | None = None) -> list[Variant]:
        if self.target and self.target[0].isdisjoint(word.segments):
            return []  # as for most words
        return [change for _, change in self._alone.changes(word)] if self.fits_between(before, after) else []

    @cached_property
    def _alone(self) -> "Rules":
        return Rules([self])


class Rules:
    """Tries many rules in one pass over a word. A set of them is a number, in which bit n stands for rule n."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self.rules = tuple(rules)
        self._asking: Counter[int] = Counter()  # for each position, the rules that have a condition on it
        self._met: dict[int, dict[object, int]] = defaultdict(Counter)  # and those that each phone or edge satisfies
        for number, rule in enumerate(self.rules):
            for position, term in rule.conditions.items():
                self._asking[position] |= 1 << number
                for own in term:
                    self._met[position][own] |= 1 << number

    def changes(self, word: Pronunciation) -> list[tuple[Rule, Variant]]:
        """Rule by rule, every change that one makes in the word if its neighbours fit."""
        standing, places = _positions(word), []
        for start in range(len(word.phones) + 1):
            fitting = (1 << len(self.rules)) - 1
            for position, asking in self._asking.items():
                fitting &= ~asking | self._met[position].get(standing.get(2 * start + position), 0)
            while fitting:
                places.append((number := fitting.bit_length() - 1, start))
                fitting ^= 1 << number
        found = [(self.rules[number], start) for number, start in sorted(places)]
        return [(rule, change) for rule, start in found for change in rule.changes_at(word, start)]


@lru_cache(maxsize=64)  # every rule is tried on one word before the next word
def _positions(word: Pronunciation) -> dict[int, Segment | str]:
    edges = dict.fromkeys(word.syllable_starts, ".") | {0: "^", len(word.phones): "$"}
    return {2 * at: edge for at, edge in edges.items()} | {2 * at + 1: own for at, own in enumerate(word.segments)}


def parse_rule(text: str) -> Rule:
    spelled = _SPELLED.fullmatch(text)
    plain = unicodedata.normalize("NFKC", spelled[1] if spelled else text)
    plain = re.sub("[→⟶⇒]|=>|-+>", "→", plain).replace("∅", "0")
    plain = re.sub(r"\{([^{}]*)\}", lambda braces: "|".join(braces[1].replace(",", " ").split()), plain)
    plain = re.sub(r"\s*\|\s*", "|", re.sub(r"(_+|[#.])", lambda mark: f" {mark[0][0]} ", plain))
    shape = re.fullmatch(r"([^→/_]+)→([^→/_]+)(?:/([^→/_]*)_([^→/_]*))?", plain)
    if not shape or not shape[1].strip() or not shape[2].strip():
        raise CaplError(f"malformed rule {text!r}; write it like 'F -> P' or 'W -> 0 / # _ UH'")
    target, outcome, left, right = ((part or "").split() for part in shape.groups())
    spellings = tuple(own.strip() for own in spelled[2].lower().split("|")) if spelled else ()
    with located(f"in rule {text!r}"):
        if max(map(len, (target, outcome, left, right))) > MAX_TERMS:
            raise CaplError(f"a part of it has more than {MAX_TERMS} phones")
        terms = () if target == ["0"] else tuple(map(parse_term, target))
        paired = paired_outcomes(target, outcome) if terms else None
        outcomes = all_outcomes(outcome) if paired is None else tuple(dict.fromkeys(sum(paired.values(), ())))
        if not terms and () in outcomes:
            raise CaplError("it changes nothing into nothing")
        if not all(map(str.isalpha, spellings)):
            raise CaplError("give letters after 'spelled', such as 'spelled o' or 'spelled a|e'")
        if spellings and not terms:
            raise CaplError("an added sound has no spelling")
        return Rule(text, terms, outcomes, _context(left[::-1])[::-1], _context(right), spellings, paired)


def _context(outward: list[str]) -> tuple[Term, ...]:
    if WORD_EDGE in outward:
        past_edge = outward[outward.index(WORD_EDGE) + 1 :]
        if len(past_edge) > 1 or set(past_edge) & {WORD_EDGE, SYLLABLE_EDGE}:
            raise CaplError("context may reach only one phone past a word edge")
    return tuple(item if item in (WORD_EDGE, SYLLABLE_EDGE) else parse_term(item) for item in outward)
