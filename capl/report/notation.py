"""Sounds as the reference accent's dictionaries write them, and figures rounded alike wherever they stand."""

from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Decimal

from capl.analysis.stored_words import accent_named, pronunciation_of
from capl.core.result import SiteResult, WordResult
from capl.text.accents import built_in_accents


def accent_name(code: str) -> str:
    return built_in_accents()[code].name if code in built_in_accents() else code


def symbols(phones: str | None, stress: int | None, accent: str) -> str:
    return "".join(accent_named(accent).symbol(phone, stress) for phone in (phones or "").split())


def change_symbols(error: SiteResult, word: WordResult, accent: str) -> tuple[str, str]:
    """What was expected and what was heard. An added vowel is a weak one."""
    expected = "".join(pronunciation_of(word, accent).ipa[slice(*word.span_of(error))])
    return expected, symbols(error.heard, word.phones[error.phone].stress if error.expected else 0, accent)


def _rounded(value: float, places: int) -> Decimal:
    """Halves go up, as a spreadsheet rounds the same figure in the gradebook."""
    return Decimal(f"{value:.8f}").quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP)


def percent(share: float) -> str:
    return f"{_rounded(100 * share, 0)}%"


def shown(value: float, measure: str = "score") -> str:
    if measure in ("rate", "completeness"):
        return percent(value)
    return str(_rounded(value, 1 if measure == "level" else 0))


def whole_level(score: float) -> int:
    """The level nearest to the one that is shown."""
    return int(_rounded(float(shown(score, "level")), 0))


def chances(posterior: Sequence[float]) -> list[int]:
    """Whole percentages, none of them certain. The chance of a range of levels is their sum."""
    return [min(int(_rounded(100 * chance, 0)), 99) for chance in posterior]
