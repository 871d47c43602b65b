"""Dates written as one word, such as "12/25/2024", and days beside the name of a month."""

import re

from capl.text.numbers import Phrases, in_turn, in_words, one_by_one, ordinal, two_digits, year

MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_MONTH_NUMBERS = {name: number for number, month in enumerate(MONTHS, 1) for name in (month, month[:3])} | {"sept": 9}
_US_ORDERS = ("mdy", "dmy", "ymd", "md", "dm")  # the usual one first
_BRITISH_ORDERS = ("dmy", "mdy", "ymd", "dm", "md")


def month_named(written: str) -> str | None:
    number = _MONTH_NUMBERS.get(written.lower().rstrip("."))
    return MONTHS[number - 1] if number else None


def day_number(written: str) -> int | None:
    match = re.fullmatch(r"(\d\d?)(?:st|nd|rd|th)?", written.lower())
    return int(match[1]) if match and 1 <= int(match[1]) <= 31 else None


def day_after_month(day: int) -> Phrases:
    return [ordinal(day), f"the {ordinal(day)}", in_words(day)]


def day_before_month(day: int) -> Phrases:
    return [f"the {ordinal(day)} of", f"{ordinal(day)} of", *day_after_month(day)]


def read_date(written: str, day_first: bool = False) -> Phrases:
    """Each order that makes a real date is accepted, so "3/4/2024" may be in March or in April."""
    match = re.fullmatch(r"(\w+)([-/.])(\w+)(?:\2(\d+))?", written.lower())
    if not match or not (match[4] or match[2] == "/"):
        return []
    fields = [field for field in match.group(1, 3, 4) if field]
    orders = [order for order in (_BRITISH_ORDERS if day_first else _US_ORDERS) if len(order) == len(fields)]
    dates = [_date(dict(zip(order, fields, strict=True)), day_first) for order in orders]
    ranked = [entry for phrases in dates for entry in enumerate(phrases)]
    phrases = [phrase for _, phrase in sorted(ranked, key=lambda entry: entry[0])]
    if phrases and match[4] and all(map(str.isdigit, fields)):
        phrases.insert(1, " ".join(map(_as_written, fields)))
    return phrases


def _date(fields: dict[str, str], day_first: bool) -> Phrases:
    number = int(fields["m"]) if re.fullmatch(r"\d\d?", fields["m"]) else _MONTH_NUMBERS.get(fields["m"], 0)
    day = day_number(fields["d"])
    if not day or not 1 <= number <= 12 or not re.fullmatch(r"\d\d|[12]\d{3}", fields.get("y", "00")):
        return []
    month, nth = MONTHS[number - 1], ordinal(day)
    days = [f"{month} {nth}", f"the {nth} of {month}", f"{month} the {nth}", f"{month} {in_words(day)}"]
    days.append(f"{nth} of {month}")
    if day_first or next(key for key in fields if key != "y") == "d":
        days[:2] = days[1], days[0]
    return in_turn(days, year(fields["y"])[:3] if "y" in fields else [""])


def _as_written(digits: str) -> str:
    if len(digits) == 4:
        return year(digits)[0]
    return two_digits(digits) if len(digits) == 2 else one_by_one(digits)[0]
