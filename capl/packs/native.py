"""What an accent's natives may say for a word, beside the dictionary's form."""

from functools import lru_cache

from capl.core.errors import CaplError
from capl.packs.rules import Places, Rule, Variant, parse_rule
from capl.text.accents import Accent, us_accent
from capl.text.pronunciation import Pronunciation, Segment


@lru_cache(maxsize=32)
def _rules(texts: tuple[str, ...]) -> tuple[Rule, ...]:
    return tuple(map(parse_rule, texts))


def check_native_rules(accent: Accent) -> None:
    try:
        _rules(accent.native_rules)
        if any(rule.reads_neighbours for rule in _rules(accent.gradient_rules)):
            raise CaplError("a gradient rule cannot look past its word")
    except CaplError as error:
        raise CaplError(f"{accent.files[0] if accent.files else f'accent {accent.code!r}'}: {error}") from error


@lru_cache(maxsize=20_000)
def _changes(word: Pronunciation, accent: Accent) -> list[tuple[Rule, list[Variant]]]:
    """The rules that apply to a word between some neighbours, and what each changes."""
    places = Places(word)
    return [(rule, changes) for rule in _rules(accent.native_rules) if (changes := rule.changes(places))]


@lru_cache(maxsize=20_000)
def native_variants(
    word: Pronunciation, before: Segment | None, after: Segment | None, accent: Accent | None = None
) -> tuple[Variant, ...]:
    """`before` and `after` are the neighbouring words' nearest phones. No variant leaves nothing of the word."""
    fitting = _changes(word, accent or us_accent())
    by_rule = (change for rule, changes in fitting if rule.fits_between(before, after) for change in changes)
    variants = dict.fromkeys([*by_rule, *map(Variant._make, word.casual)])
    return tuple(variant for variant in variants if variant != (0, len(word.phones), ()))


@lru_cache(maxsize=20_000)
def gradient_variants(word: Pronunciation, accent: Accent) -> tuple[Variant, ...]:
    return tuple(change for rule in _rules(accent.gradient_rules) for change in rule.apply(word))
