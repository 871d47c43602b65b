"""Whole numbers, ordinals, digits and Roman numerals as phrases.

A phrase is one way to read something aloud: lower-case words, in which "zero|oh" is a choice for one word.
"""

import re
from collections.abc import Iterable
from itertools import pairwise

MAX_DIGITS = 15  # a longer number is read digit by digit

_SMALL = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"),
)
_TENS = ("", "", "twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_DIGITS = ("zero|oh", *_SMALL[1:10])
_SCALES = {"trillion": 10**12, "billion": 10**9, "million": 10**6, "thousand": 1000, "hundred": 100}
_IRREGULAR_ORDINALS = {"one": "first", "two": "second", "three": "third", "five": "fifth"}
_IRREGULAR_ORDINALS |= {"eight": "eighth", "nine": "ninth", "twelve": "twelfth"}

_ROMAN = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100, "D": 500, "M": 1000}
_NUMERAL = re.compile(r"(?=.)M{0,3}(?:C[MD]|D?C{0,3})(?:X[CL]|L?X{0,3})(?:I[XV]|V?I{0,3})")

Phrases = list[str]  # the usual one first

# Every phrase becomes a path in the alignment network, so one written word may have only so many.
_MAX_PHRASES = 32
_MAX_SPOKEN_WORDS = 240


def in_words(number: int, with_and: bool = False) -> str:
    """`with_and` gives "one hundred and five"."""
    if number < 20:
        return _SMALL[number]
    if number < 100:
        tens, ones = divmod(number, 10)
        return f"{_TENS[tens]} {_SMALL[ones]}" if ones else _TENS[tens]
    name, scale = next(entry for entry in _SCALES.items() if number >= entry[1])
    count, rest = divmod(number, scale)
    head = f"{in_words(count, with_and)} {name}"
    joint = " and " if with_and and rest < 100 else " "
    return head + joint + in_words(rest, with_and) if rest else head


def ordinal(number: int, with_and: bool = False) -> str:
    *first, last = in_words(number, with_and).split()
    return " ".join([*first, _IRREGULAR_ORDINALS.get(last) or re.sub("y$", "ie", last) + "th"])


def two_digits(digits: str) -> str:
    """As in a year or a time: "05" is "oh five"."""
    return f"oh {_SMALL[int(digits)]}" if digits[0] == "0" else in_words(int(digits))


def one_by_one(digits: str) -> Phrases:
    plain = " ".join(_DIGITS[int(digit)] for digit in digits)
    tripled = re.sub(r"(?<!\S)(\S+) \1 \1(?!\S)", r"triple \1", plain)
    doubled = re.sub(r"(?<!\S)(\S+) \1(?!\S)", r"double \1", tripled)
    return list(dict.fromkeys([plain, doubled]))


def in_pairs(digits: str) -> str:
    """Three or four digits, as in "nineteen oh five" and "two fifty"."""
    head, tail = digits[:-2], digits[-2:]
    start = two_digits(head).replace("oh ", "oh|zero ") if len(head) == 2 else _DIGITS[int(head)]
    return f"{start} hundred" if tail == "00" else f"{start} {two_digits(tail)}"


def amount(number: int) -> Phrases:
    """A quantity, which nobody reads digit by digit."""
    both = dict.fromkeys([in_words(number), in_words(number, with_and=True)])
    return [re.sub("^one ", "one|a ", phrase) for phrase in both]


def year(digits: str) -> Phrases:
    if len(digits) == 2:
        return [two_digits(digits), *year(f"20{digits}")[:1], *year(f"19{digits}")[:1]]
    whole = amount(int(digits)) if int(digits) >= 2000 else []
    return [*whole, in_pairs(digits)] if digits[1:3] == "00" else [in_pairs(digits), *whole]


def cardinal(written: str) -> Phrases:
    """A whole number out of context, which may be a quantity, a year or a code."""
    digits = written.replace(",", "")
    pairs = [in_pairs(digits)] if len(digits) in (3, 4) and digits[-3:] != "000" else []
    if len(digits) > MAX_DIGITS:
        return one_by_one(digits)[:1]
    if len(digits) > 1 and digits[0] == "0":
        return [*one_by_one(digits), *pairs, in_words(int(digits))]
    is_year = len(written) == 4 and 1100 <= int(digits) < 2100 and digits[1:3] != "00"
    phrases = pairs + amount(int(digits)) if is_year else amount(int(digits)) + pairs
    if pairs and len(digits) == 4 and digits[1] != "0" and digits[2:] != "00":
        phrases.append(f"{in_words(int(digits[:2]))} hundred and {in_words(int(digits[2:]))}")
    if written == digits and (len(digits) > 2 or digits == "0"):
        phrases += one_by_one(digits)
    return phrases


def roman_value(written: str) -> int | None:
    """In lower case only small numbers count, since "mix" is a word."""
    numeral = written.upper() if re.fullmatch("[ivx]+", written) else written
    if not _NUMERAL.fullmatch(numeral):
        return None
    values = [_ROMAN[letter] for letter in numeral]
    return sum(-value if value < following else value for value, following in pairwise([*values, 0]))


def in_turn(*parts: Iterable[str]) -> Phrases:
    """The ways to read one part after another. Where there are too many, the least usual are left out."""
    ranked = [(0, "")]
    for part in parts:
        choices = list(enumerate(dict.fromkeys(part)))
        longer = [(rank + own, f"{start} {choice}".strip()) for rank, start in ranked for own, choice in choices]
        ranked = sorted(longer, key=lambda entry: entry[0])[:_MAX_PHRASES]
    return [phrase for _, phrase in ranked]


def bounded(phrases: Phrases) -> Phrases:
    """The most usual of the different phrases, within the limits."""
    kept: Phrases = []
    size = 0
    for phrase in list(dict.fromkeys(filter(None, phrases)))[:_MAX_PHRASES]:
        size += len(phrase.split())
        if kept and size > _MAX_SPOKEN_WORDS:
            break
        kept.append(phrase)
    return kept


def spelled_out(letters: str) -> str:
    """The dictionary writes a letter's name with a full stop."""
    return " ".join(f"{letter}." for letter in letters.lower() if "a" <= letter <= "z")
