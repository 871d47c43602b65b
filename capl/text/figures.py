"""The ways to read one figure aloud: a decimal, sum of money, time, fraction, phone number, unit and the like."""

import re
from collections.abc import Callable

from capl.text.numbers import Phrases, amount, cardinal, in_pairs, in_turn, in_words, one_by_one, ordinal, two_digits
from capl_lexicon import READINGS

CURRENCIES = "".join(READINGS["currencies"])

_AMOUNT = r"(?=\.?\d)(\d{1,3}(?:,\d{3})+|\d*)(?:\.(\d+))?"
_SCALES = {"k": "thousand", "m": "million", "mn": "million", "b": "billion", "bn": "billion"}

_UNITS: dict[str, list[str]] = READINGS["units"]
_POWERS = {"2": ("square", "squared"), "3": ("cubic", "cubed")}


def currency_name(sign: str, singular: bool = False) -> str:
    """Both numbers are accepted, since "a $5 bill" has the singular."""
    names = READINGS["currencies"][sign]["names"]
    return "|".join(names[::-1] if singular else names)


def _decimal(whole: str, fraction: str | None) -> Phrases:
    if not fraction:
        return cardinal(whole)
    heads = cardinal(whole)[:2] if whole.strip("0") else ["zero|oh|nought", ""]
    tails = one_by_one(fraction) + ([in_words(int(fraction))] if len(fraction) == 2 and fraction[0] != "0" else [])
    halves = [f"{heads[0]} and a half"] if fraction == "5" and whole.strip("0") else []
    return in_turn(heads, ["point"], tails) + halves


def _money(sign: str, whole: str, fraction: str | None) -> Phrases:
    hundredth = READINGS["currencies"][sign].get("hundredth")
    if not fraction or len(fraction) != 2 or not hundredth:
        return in_turn(_decimal(whole, fraction), [currency_name(sign, whole == "1" and not fraction)])
    if fraction == "00":
        return _money(sign, whole or "0", None)
    cents = f"{in_words(int(fraction))} {hundredth}"
    if not whole.strip("0"):
        return [cents]
    unit = currency_name(sign, whole == "1")
    endings = [f"{unit} and {cents}", f"{unit} {cents}", f"{unit} {in_words(int(fraction))}", two_digits(fraction)]
    endings.append(f"point {one_by_one(fraction)[0]} {unit}")
    return in_turn(["one|a"] if whole == "1" else cardinal(whole)[:3], endings)


def _scaled_money(sign: str, whole: str, fraction: str | None, scale: str) -> Phrases:
    name = _SCALES[scale] + ("|k." if scale == "k" else "")
    return in_turn(_decimal(whole, fraction), [name], [currency_name(sign), ""])


def _ordinal(written: str) -> Phrases:
    phrases = [ordinal(int(written.replace(",", "")), with_and) for with_and in (False, True)]
    return phrases + [phrase.removeprefix("one ") for phrase in phrases]


def _decade(digits: str) -> Phrases:
    return [re.sub("y$", "ie", phrase) + "s" for phrase in cardinal(digits)[:2]]


def time_of_day(hour: str, minute: str) -> Phrases:
    hours = [in_words(int(hour)), in_words(int(hour) % 12 or 12)]
    if minute == "00":
        return in_turn(hours, ["o'clock", "", "hundred"])
    phrases = in_turn(hours, [two_digits(minute)])
    if int(minute) % 5 == 0:
        past = int(minute) <= 30
        minutes = int(minute) if past else 60 - int(minute)
        counts = {15: ["a quarter", "quarter"], 30: ["half"]}.get(minutes, [in_words(minutes)])
        phrases += in_turn(counts, [f"past|after {hours[1]}" if past else f"to {in_words(int(hour) % 12 + 1)}"])
    return phrases


def _time_or_ratio(hour: str, minute: str) -> Phrases:
    return time_of_day(hour, minute) + (_ratio(hour, minute)[:1] if minute[0] != "0" else [])


def _ratio(first: str, second: str) -> Phrases:
    return in_turn(cardinal(first)[:1], ["to", ""], cardinal(second)[:1])


def _fraction(top: str, bottom: str) -> Phrases:
    if top == "1":
        part = {"2": "half", "4": "quarter|fourth"}.get(bottom, ordinal(int(bottom)).removeprefix("one "))
        named = [f"one|a {part}", part, f"{part} a|an"] if bottom == "2" else [f"one|a|an {part}"]
    else:
        parts = {"2": "halves", "4": "quarters|fourths"}.get(bottom, ordinal(int(bottom)).removeprefix("one ") + "s")
        named = [f"{in_words(int(top))} {parts}"]
    return named + in_turn([in_words(int(top))], ["", "over|slash", "out of", "divided by"], [in_words(int(bottom))])


def _mixed_number(whole: str, top: str, bottom: str) -> Phrases:
    return in_turn([in_words(int(whole))], ["and", ""], _fraction(top, bottom)[:1])


def _power(base: str, sign: str, exponent: str) -> Phrases:
    return in_turn(cardinal(base)[:1], raised_to(sign + exponent))


def raised_to(exponent: str) -> Phrases:
    sign = "minus|negative " if exponent[0] == "-" else ""
    nth, count = sign + ordinal(abs(int(exponent))), sign + in_words(abs(int(exponent)))
    named = {"2": ["squared"], "3": ["cubed"]}.get(exponent, [])
    return named + in_turn(["to the"], [nth, f"power of {count}", f"{nth} power", count])


def _height(feet: str, inches: str) -> Phrases:
    return in_turn([in_words(int(feet))], ["feet|foot", ""], [in_words(int(inches))], ["", "inches"])


def phone_number(written: str) -> Phrases:
    groups = []
    for digits in re.findall(r"\d+", written):
        phrases = one_by_one(digits)
        if len(digits) in (3, 4):
            phrases.insert(0 if digits[1:] == "00" else len(phrases), in_pairs(digits))
        if digits[0] != "0" and (len(digits) == 2 or digits[1:] == "000"):
            phrases += amount(int(digits))
        groups.append(phrases)
    return in_turn(*groups)


def _version(written: str) -> Phrases:
    """Such as "3.11.2", or a computer's address."""
    numbers = [cardinal(digits) for digits in written.split(".")]
    return [" point|dot ".join(number[style] for number in numbers) for style in (0, -1)]


_FORMS: dict[str, Callable[..., Phrases]] = {
    _AMOUNT: _decimal,
    rf"([{CURRENCIES}]){_AMOUNT}": _money,
    rf"([{CURRENCIES}]){_AMOUNT}({'|'.join(_SCALES)})": _scaled_money,
    r"(\d[\d,]{0,14})(?:st|nd|rd|th)": _ordinal,
    r"(\d{1,3}0)'?s": _decade,
    r"([012]?\d):([0-5]\d)": _time_or_ratio,
    r"(\d+):(\d+)": _ratio,
    r"(\d{1,4})/(\d{1,4})": _fraction,
    r"(\d{1,3})-(\d)/(\d{1,2})": _mixed_number,
    r"(\d{1,2})\^(-?)(\d{1,3})": _power,
    r"(\d)'(\d{1,2})": _height,
    r"((?:\d{1,5}-){2,4}\d{2,4}|\d{2,4}-\d{4}|\d{3}\.\d{3}\.\d{4})": phone_number,
    r"(\d+(?:\.\d+){2,})": _version,
}


def read_figure(written: str) -> Phrases:
    """Empty where the lower-case word is not one figure, such as "mp3"."""
    for pattern, read in _FORMS.items():
        if match := re.fullmatch(pattern, written):
            return read(*match.groups())
    return []


def _names(symbol: str, singular: bool) -> Phrases:
    """The table writes "meter(s)" for a regular plural, and "feet|foot" for another."""
    names = _UNITS.get(symbol) or (_UNITS.get(symbol.lower(), []) if len(symbol) > 1 else [])
    both = r"\1|\1s" if singular else r"\1s|\1"
    return [re.sub(r"(\w+)\(s\)", both, name) for name in names]


def _with_power(written: str, singular: bool) -> Phrases:
    match = re.fullmatch(r"([nμmck]?m|in|ft|yd|mi|s)\^?([23])", written)
    if not match:
        return _names(written, singular)
    before, after = _POWERS[match[2]]
    names = _names(match[1], singular)[:1]
    phrases = in_turn([before], names) + in_turn(names, [after])
    return phrases[::-1] if match[1] == "s" else phrases


def read_unit(written: str, singular: bool = False) -> Phrases:
    """Empty where it is no unit. Both the singular and the plural are accepted, as in "a 5 km walk"."""
    first, *divisors = written.rstrip(".").split("/")
    per = (in_turn(["per|an|a"], _with_power(divisor, singular=True)) for divisor in divisors)
    names = _with_power(first, singular)
    return in_turn(names[:1] if divisors and first == "m" else names, *per)  # "m/s" is never millions
