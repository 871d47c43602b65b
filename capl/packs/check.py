"""Tries a pack's rules on dictionary words, to show what they do and to find mistakes in them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from typing import NamedTuple

from capl.packs.pack import ErrorType, Pack
from capl.packs.rules import Rule, Variant
from capl.packs.sites import SiteFinder, apply_variants, as_packs_know_it, error_variants
from capl.text.accents import Accent
from capl.text.cmudict import cmudict
from capl.text.dictionary import Dictionary
from capl.text.pronunciation import Pronunciation
from capl.text.vocabulary import everyday_words

_SAMPLE = 2000
_EXAMPLES = 3
_NATIVE = "describes what natives say, which is never flagged"


@dataclass(frozen=True)
class RuleCheck:
    type: str
    rule: str
    examples: list[tuple[str, str, str]]  # word, before, after
    warnings: list[str]


class _Trial(NamedTuple):
    """A rule or a Python finder, ready to be tried on words."""

    text: str
    apply: Callable[[Pronunciation], Iterable[Variant]]
    stands_alone: bool = True  # it applies to a word whatever its neighbours are
    needs: tuple[frozenset[str], ...] = ()  # a word that it fits has a phone of each
    warnings: tuple[str, ...] = ()  # from its form alone


def check_pack(pack: Pack, accent: Accent | None = None) -> list[RuleCheck]:
    dictionary, finder = Dictionary(accent=accent), SiteFinder(pack.errors, accent)

    @cache
    def owners(spelling: str) -> dict[Variant, str]:
        sites = finder.forms(dictionary.pronounce(spelling))[0].sites
        return {site.variant(index): site.type for site in sites for index in range(len(site.outcomes))}

    return [_check(error, trial, dictionary, owners) for error in pack.errors for trial in _trials(error)]


def _trials(error: ErrorType) -> Iterator[_Trial]:
    for rule in error.rules:
        needs = tuple(frozenset(own[0] for own in term) for position, term in rule.conditions.items() if position % 2)
        yield _Trial(rule.text, partial(_in_fitting_context, rule), not rule.reads_neighbours, needs, _crossed(rule))
    if error.find:
        yield _Trial("(Python)", partial(error_variants, error))


def _crossed(rule: Rule) -> tuple[str, ...]:
    """A phonologist reads "B|D -> P|T" as two pairs, but either target may become either outcome."""
    targets = {phone for term in rule.target for phone, _, _ in term}
    said = {phone for outcome in rule.outcomes for phone in outcome}
    if rule.paired is None and len(rule.target) == 1 and 1 < len(targets) == len(said) and targets.isdisjoint(said):
        return ("lets each phone become any of the outcomes; to pair them, write a rule for each, or a <class>",)
    return ()


def _in_fitting_context(rule: Rule, word: Pronunciation) -> list[Variant]:
    return rule.apply(as_packs_know_it(word), *(min(term) if term else None for term in rule.neighbours))


def _check(
    error: ErrorType, trial: _Trial, dictionary: Dictionary, owners: Callable[[str], Mapping[Variant, str]]
) -> RuleCheck:
    def changes_in(spellings: Iterable[str]) -> Iterator[tuple[str, Pronunciation, Variant]]:
        for spelling in spellings:
            word = dictionary.pronounce(spelling)[0]
            yield from ((spelling, word, variant) for variant in trial.apply(word))

    sample = dict.fromkeys([*map(str.lower, error.examples), *everyday_words()[:_SAMPLE]])
    changes = list(changes_in(sample)) or list(islice(changes_in(_words_with(trial.needs)), 1))
    examples: dict[str, tuple[str, str, str]] = {}
    lost: dict[str | None, list[str]] = defaultdict(list)  # the error that has the change, or None for natives
    for spelling, word, variant in changes:
        said = " ".join(apply_variants(word.phones, [variant]))
        examples.setdefault(spelling, (spelling, " ".join(word.phones), said))
        if trial.stands_alone and (owner := owners(spelling).get(variant)) != error.type:
            lost[owner].append(f"{spelling} as {said}")
    warnings = [*trial.warnings, *([] if changes else ["never fires on any dictionary word"])]
    for owner, cases in lost.items():
        problem = f"overlaps {owner}, which comes first" if owner else _NATIVE
        warnings.append(f"{problem}, in {len(cases)} of {len(changes)} cases, such as {cases[0]}")
    return RuleCheck(error.type, trial.text, list(examples.values())[:_EXAMPLES], warnings)


def _words_with(needs: Iterable[frozenset[str]]) -> Iterator[str]:
    """A quick sieve of the whole dictionary, for a rule that fits no common word."""
    for spelling, entries in cmudict().items():
        phones = {symbol.rstrip("012") for symbol in " ".join(entries).split()}
        if not any(need.isdisjoint(phones) for need in needs):
            yield spelling
