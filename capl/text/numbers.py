"""The ways to read a number, year, ordinal, time, fraction or sum of money aloud."""

import re
from functools import cache
from typing import Any

from capl_lexicon import READINGS

_DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_CURRENCIES = "$£€¥"
_AMOUNT = r"(\d{1,3}(?:,\d{3})+|\d*)(?:\.(\d+))?"
_MAX_DIGITS = 15


@cache
def _inflect() -> Any:
    import inflect  # takes a second or more, so only texts with numbers pay for it

    return inflect.engine()


def _words(number: int | str, andword: str = "") -> str:
    return " ".join(re.findall("[a-z]+", _inflect().number_to_words(number, andword=andword)))


def _one_by_one(digits: str) -> list[str]:
    spoken = " ".join(_DIGITS[int(digit)] for digit in digits)
    return [spoken, spoken.replace("zero", "oh")]


def _two_digits(digits: str) -> str:
    return f"oh {_DIGITS[int(digits)]}" if digits[0] == "0" else _words(int(digits))


def _cardinal(written: str) -> list[str]:
    digits = written.replace(",", "")
    if len(digits) > _MAX_DIGITS or (len(digits) > 1 and digits[0] == "0"):
        return [*_one_by_one(digits), *(["double oh " + _DIGITS[int(digits)]] if digits[:-1] == "00" else [])]
    readings = [_words(int(digits)), _words(int(digits), "and")]
    readings += [f"a {reading[4:]}" for reading in readings if reading.startswith("one ")]
    if len(digits) in (3, 4) and digits[-3:] != "000":
        head, tail = _words(int(digits[:-2])), digits[-2:]
        in_pairs = f"{head} hundred" if tail == "00" else f"{head} {_two_digits(tail)}"
        is_year = len(written) == 4 and 1100 <= int(digits) < 2100 and digits[1:3] != "00"
        readings.insert(0 if is_year else len(readings), in_pairs)
    if written == digits and (len(digits) > 2 or digits == "0"):
        readings += _one_by_one(digits)
    return readings


def _decimal(whole: str, fraction: str | None) -> list[str]:
    if not fraction:
        return _cardinal(whole)
    heads = _cardinal(whole)[:2] if whole.strip("0") else ["zero", "", "oh"]
    tails = _one_by_one(fraction) + ([_words(int(fraction))] if len(fraction) == 2 else [])
    return [f"{head} point {tail}" for head in heads for tail in tails]


def _money(currency: str, whole: str, fraction: str | None) -> list[str]:
    names = READINGS["symbols"][currency]
    units = names[::-1] if whole == "1" else names
    if not fraction or len(fraction) != 2 or currency not in READINGS["subunits"]:
        return [f"{amount} {unit}" for amount in _decimal(whole, fraction) for unit in units]
    if fraction == "00":
        return _money(currency, whole or "0", None)
    cents = f"{_words(int(fraction))} {READINGS['subunits'][currency][-(fraction == '01')]}"
    if not whole.strip("0"):
        return [cents]
    joints = (f"{units[0]} and {cents}", f"{units[0]} {cents}", f"{units[0]} {_words(int(fraction))}")
    endings = (*joints, _two_digits(fraction), f"point {_one_by_one(fraction)[0]} {names[0]}")
    return [f"{amount} {ending}" for amount in _cardinal(whole)[:3] for ending in endings]


def _ordinal(digits: str) -> list[str]:
    return [_inflect().ordinal(_words(int(digits), andword)) for andword in ("", "and")]


def _time(hour: str, minute: str) -> list[str]:
    hours = [_words(int(hour)), _words(int(hour) % 12 or 12)]
    endings = ["o'clock", "", "hundred"] if minute == "00" else [_two_digits(minute)]
    half = [f"half past {hours[1]}"] if minute == "30" else []
    return [f"{spoken} {ending}" for spoken in hours for ending in endings] + half


def _fraction(top: str, bottom: str) -> list[str]:
    parts = {"2": ["half"], "4": ["quarter", "fourth"]}.get(bottom, _ordinal(bottom)[:1])
    counts = ["one", "a", "and a"] if top == "1" else [_words(int(top))]
    named = [f"{count} {part if top == '1' else _inflect().plural(part)}" for count in counts for part in parts]
    return named + [f"{_words(int(top))} {joint} {_words(int(bottom))}" for joint in ("", "over", "out of")]


def read_number(written: str) -> list[str] | None:
    """None where the word is not one number, such as "MP3"."""
    if match := re.fullmatch(rf"([{_CURRENCIES}])(?=\.?\d){_AMOUNT}", written):
        return _money(*match.groups())
    if match := re.fullmatch(rf"(?=\.?\d){_AMOUNT}", written):
        return _decimal(*match.groups())
    if match := re.fullmatch(r"(\d[\d,]{0,14})(?:st|nd|rd|th)", written):
        return _ordinal(match[1].replace(",", ""))
    if match := re.fullmatch(r"(\d{1,3}0)'?s", written):
        return [re.sub("y$", "ie", reading) + "s" for reading in _cardinal(match[1])[:2]]
    if match := re.fullmatch(r"([012]?\d):([0-5]\d)", written):
        return _time(*match.groups())
    if match := re.fullmatch(r"(\d{1,3})/(\d{1,3})", written):
        return _fraction(*match.groups())
    return None
