"""The phone inventory, its classes, conversions to and from IPA, and the positions in a word."""

import unicodedata
from collections.abc import Iterable

from capl_lexicon import PHONE_TABLE

VOWELS: dict[str, dict] = PHONE_TABLE["vowels"]
CONSONANTS: dict[str, dict] = PHONE_TABLE["consonants"]
TABLE = VOWELS | CONSONANTS
PHONES = tuple(TABLE)

BLANK = 0
LABELS = ("", *PHONES)  # a recognizer's output columns
LABEL_OF = {phone: label for label, phone in enumerate(LABELS)}


def _having(table: dict[str, dict], feature: str, *values: object) -> frozenset[str]:
    return frozenset(phone for phone, features in table.items() if features.get(feature) in values)


CLASSES: dict[str, frozenset[str]] = {
    "vowel": frozenset(VOWELS),
    "consonant": frozenset(CONSONANTS),
    "voiced": _having(CONSONANTS, "voiced", True),
    "voiceless": _having(CONSONANTS, "voiced", None),
    **{row[key]: _having(CONSONANTS, key, row[key]) for row in CONSONANTS.values() for key in ("place", "manner")},
    "liquid": frozenset({"L", "R"}),
    "sibilant": frozenset({"S", "Z", "SH", "ZH", "CH", "JH"}),
    "obstruent": _having(CONSONANTS, "manner", "stop", "fricative", "affricate"),
    "sonorant": _having(CONSONANTS, "manner", "nasal", "lateral", "rhotic", "glide", "flap"),
    "front": _having(VOWELS, "back", 0),
    "central": _having(VOWELS, "back", 1),
    "back": _having(VOWELS, "back", 2),
    "high": _having(VOWELS, "height", 2.5, 3),
    "low": _having(VOWELS, "height", 0),
    "round": _having(VOWELS, "round", True),
    "tense": _having(VOWELS, "tense", True),
    "lax": _having(VOWELS, "tense", None),
    "diphthong": _having(VOWELS, "glide", "front", "back"),
}

_BY_SYMBOL = {symbol: phone for phone, row in TABLE.items() for symbol in (phone, row["ipa"], *row.get("aliases", ()))}
_UNSTRESSED_IPA = {"AH": "ə", "ER": "ɚ"}
_IGNORED_MARKS = str.maketrans("", "", "ˈˌːʰ\u0361\u0329")


def from_symbol(symbol: str) -> str | None:
    """Our phone for an ARPAbet or IPA symbol, ignoring stress and length marks."""
    symbol = unicodedata.normalize("NFC", symbol.strip())
    return _BY_SYMBOL.get(symbol) or _BY_SYMBOL.get(symbol.rstrip("012").translate(_IGNORED_MARKS))


def to_ipa(phones: str | Iterable[str] | None, stress: int | None = None) -> str:
    sequence = phones.split() if isinstance(phones, str) else phones or ()
    weak = _UNSTRESSED_IPA if stress == 0 else {}
    return "".join(weak.get(phone, TABLE[phone]["ipa"]) for phone in sequence)


# Positions number a word's phones and the gaps around them together: gap, phone, gap, ..., phone, gap.
GAPS = slice(0, None, 2)
PHONE_POSITIONS = slice(1, None, 2)


def gap_before(phone: int) -> int:
    return 2 * phone


def position_of(phone: int) -> int:
    return 2 * phone + 1


def position_count(phones: int) -> int:
    return 2 * phones + 1


def positions(start: int, end: int) -> tuple[int, int]:
    """The first and last position of phones[start:end]. An empty slice is a gap."""
    if start == end:
        return gap_before(start), gap_before(start)
    return position_of(start), position_of(end - 1)


def phones_between(first: int, last: int) -> tuple[int, int]:
    """The inverse of `positions`."""
    return first // 2, (last + 1) // 2
