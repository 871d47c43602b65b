"""What an accent's natives may say for a word, beside the dictionary's form."""

from functools import lru_cache

from capl.core.errors import CaplError
from capl.packs.rules import Rule, Rules, Variant, parse_rule
from capl.text.accents import Accent, us_accent
from capl.text.pronunciation import Pronunciation, Segment
from capl.text.user_files import located


@lru_cache(maxsize=32)
def _rules(texts: tuple[str, ...]) -> Rules:
    return Rules(map(parse_rule, texts))


def check_native_rules(accent: Accent) -> None:
    with located(accent.files[0] if accent.files else f"accent {accent.code!r}"):
        _rules(accent.native_rules)
        if any(rule.reads_neighbours for rule in _rules(accent.gradient_rules).rules):
            raise CaplError("a gradient rule cannot look past its word")


@lru_cache(maxsize=20_000)
def _native_changes(word: Pronunciation, accent: Accent) -> list[tuple[Rule, Variant]]:
    return _rules(accent.native_rules).changes(word)


def native_variants(
    word: Pronunciation, before: Segment | None, after: Segment | None, accent: Accent | None = None
) -> tuple[Variant, ...]:
    """`before` and `after` are the neighbouring words' nearest phones. No variant leaves nothing of the word."""
    changes = _native_changes(word, accent or us_accent())
    by_rule = (change for rule, change in changes if rule.fits_between(before, after))
    variants = dict.fromkeys([*by_rule, *map(Variant._make, word.casual)])
    return tuple(variant for variant in variants if variant != (0, len(word.phones), ()))


def gradient_variants(word: Pronunciation, accent: Accent) -> tuple[Variant, ...]:
    return tuple(change for _, change in _rules(accent.gradient_rules).changes(word))
