"""Finds where natives may vary a word, and where a pack's errors can apply to it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from capl.core.errors import PluginError
from capl.core.phones import PHONES
from capl.packs.native import gradient_variants, native_variants
from capl.packs.pack import ErrorType
from capl.packs.rules import Places, Variant
from capl.packs.terms import Phones
from capl.text.accents import Accent, us_accent
from capl.text.pronunciation import Pronunciation, Segment


@dataclass(frozen=True)
class Site:
    """One place where an error can apply, and the ways it may sound there, the typical one first."""

    type: str
    start: int
    end: int
    outcomes: tuple[tuple[str, ...], ...]
    rate: float | None = None  # how often the pack's speakers err here, if it says

    def variant(self, outcome: int = 0) -> Variant:
        return Variant(self.start, self.end, self.outcomes[outcome])


@dataclass(frozen=True)
class Form:
    """A pronunciation in its place in a text, with everything that may be said for it."""

    pronunciation: Pronunciation
    native: tuple[Variant, ...]
    sites: tuple[Site, ...]
    gradient: tuple[Variant, ...] = ()  # natives make these part of the way, like the voiceless G of British "bag"


def apply_variants(phones: Sequence[str], variants: Iterable[Variant]) -> tuple[str, ...]:
    """The phones after changes that do not overlap."""
    changed = list(phones)
    for start, end, said in sorted(variants, reverse=True):
        changed[start:end] = said
    return tuple(changed)


class _NativeSayings:
    """Every combination of a word's one-phone native variants."""

    def __init__(self, word: Pronunciation, variants: Iterable[Variant]) -> None:
        choices: dict[tuple[int, int], list[Phones]] = {(at, at + 1): [(own,)] for at, own in enumerate(word.phones)}
        for start, end, said in variants:
            if end - start < 2:
                choices.setdefault((start, end), [()]).append(said)
        self._choices = [choices[place] for place in sorted(choices)]
        self.phones = {phone for own in self._choices for said in own for phone in said}

    def __contains__(self, phones: Phones) -> bool:
        ends = {0}
        for own in self._choices:
            if not (ends := {at + len(said) for at in ends for said in own if phones[at : at + len(said)] == said}):
                return False
        return len(phones) in ends


def _is_native(word: Pronunciation, change: Variant, accepted: Sequence[_NativeSayings]) -> bool:
    for sayings in accepted:
        # Most changes fail the first test, which is quick.
        if sayings.phones.issuperset(change.phones) and apply_variants(word.phones, [change]) in sayings:
            return True
    return False


def as_packs_know_it(word: Pronunciation) -> Pronunciation:
    """Packs are written in US phones, so the last vowel of British "paper" is still their ER."""
    weak = [at for at in word.silent_rs if word.symbols[at] == "AH0"]
    return (
        replace(word, phones=tuple("ER" if at in weak else own for at, own in enumerate(word.phones))) if weak else word
    )


def error_variants(
    error: ErrorType, word: Pronunciation, before: Segment | None = None, after: Segment | None = None
) -> list[Variant]:
    return _variants(error, Places(as_packs_know_it(word)), before, after)


def _variants(error: ErrorType, places: Places, before: Segment | None, after: Segment | None) -> list[Variant]:
    word = places.word
    variants = [variant for rule in error.rules if rule.fits_between(before, after) for variant in rule.changes(places)]
    if error.find:
        try:
            for start, end, phones in error.find(word):
                if not 0 <= start <= end <= len(word.phones) or not set(phones) <= set(PHONES):
                    raise ValueError(f"{Variant(start, end, phones)} does not fit {word.phones}")
                variants.append(Variant(start, end, tuple(phones)))
        except (Exception, SystemExit) as problem:
            plugin = getattr(error.find, "__module__", "")
            raise PluginError(
                f"plugin {plugin}: error type {error.type} failed on {word.spelling!r}: {problem!r}"
            ) from problem
    return variants


class SiteFinder:
    """Turns a word's pronunciations into forms. A change that the accent's natives might make is never a site."""

    def __init__(self, errors: Sequence[ErrorType], accent: Accent | None = None) -> None:
        self.errors, self.accent = tuple(errors), accent or us_accent()
        self._reads_neighbours = any(rule.reads_neighbours for error in errors for rule in error.rules)
        self._rates = {error.type: error.rate for error in errors}
        self.forms = lru_cache(maxsize=10_000)(self._forms)
        self._sites = lru_cache(maxsize=10_000)(self._find_sites)

    def native_variants(
        self, word: Pronunciation, before: Segment | None = None, after: Segment | None = None
    ) -> tuple[Variant, ...]:
        return native_variants(word, before, after, self.accent)

    def _forms(
        self, pronunciations: tuple[Pronunciation, ...], before: Segment | None = None, after: Segment | None = None
    ) -> tuple[Form, ...]:
        native = tuple(self.native_variants(word, before, after) for word in pronunciations)
        neighbours = (before, after) if self._reads_neighbours else (None, None)
        return self._sites(pronunciations, native, *neighbours)

    def _find_sites(
        self,
        pronunciations: tuple[Pronunciation, ...],
        native: tuple[tuple[Variant, ...], ...],
        before: Segment | None,
        after: Segment | None,
    ) -> tuple[Form, ...]:
        accepted = [_NativeSayings(word, variants) for word, variants in zip(pronunciations, native, strict=True)]
        forms = []
        for word, variants in zip(pronunciations, native, strict=True):
            where = Places(as_packs_know_it(word))
            taken = set(variants)
            places: dict[tuple[str, int, int], list[tuple[str, ...]]] = {}
            for error in self.errors:
                for variant in _variants(error, where, before, after):
                    if variant not in taken and not _is_native(word, variant, accepted):
                        taken.add(variant)
                        places.setdefault((error.type, variant.start, variant.end), []).append(variant.phones)
            sites = tuple(Site(*place, tuple(outcomes), self._rates[place[0]]) for place, outcomes in places.items())
            forms.append(Form(word, variants, sites, gradient_variants(word, self.accent)))
        return tuple(forms)
