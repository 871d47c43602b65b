"""What the words around a written word add to its readings, as "May" makes "1" an ordinal."""

import re
import unicodedata

from capl.text.dates import day_after_month, day_before_month, day_number, month_named
from capl.text.dictionary import Dictionary
from capl.text.figures import CURRENCIES, currency_name, phone_number, read_figure, read_unit, time_of_day
from capl.text.numbers import Phrases, in_turn, in_words, ordinal, roman_value
from capl.text.spellings import after_a_number, read_spelling
from capl.text.tokens import Place
from capl.text.word_classes import word_class
from capl_lexicon import READINGS

_SCALES = ("thousand", "million", "billion", "trillion")
_SUM = re.compile(rf"[{CURRENCIES}][\d.,]+")
_NUMBER_WORDS = re.compile(
    r"(?i)one|two|three|four|five|six|seven|eight|nine|ten|\w+(?:teen|ty)|hundred|thousand|\w+illion"
)


def read_in_place(place: Place, dictionary: Dictionary) -> Phrases:
    phrases = read_spelling(place.word(), dictionary, not place.among_capitals)
    if "\n" in place.token.text and "-" in place.word():  # a hyphen at the end of a line may only be the typesetter's
        whole = place.word().replace("-", "")
        joined = read_spelling(whole, dictionary)
        phrases = joined if whole.lower() in dictionary else phrases + joined
    for add in (_abbreviation, _quantity, _scaled_sum, _date, _numeral, _digits, _gap):
        phrases = add(place, phrases)
    return phrases


def _abbreviation(place: Place, phrases: Phrases) -> Phrases:
    written, key = place.word(), place.word().lower().rstrip(".")
    gap = place.gap(1)
    if key in READINGS["before-numbers"] and place.word(1)[:1].isdigit() and gap.strip() in ("", "."):
        is_surely = gap.startswith(".") or not word_class(key)
        full = READINGS["before-numbers"][key]
        return full + phrases if is_surely else phrases + full
    if key in READINGS["dotted"] and (gap.startswith(".") or written.istitle()):
        full = READINGS["dotted"][key]
        return phrases + full if word_class(key) else full + phrases
    is_street = key in ("st", "dr") and place.joined(-1)[:1].isupper() and not place.joined(1)[:1].isupper()
    return [phrases[1], phrases[0], *phrases[2:]] if is_street and len(phrases) > 1 else phrases


def _quantity(place: Place, phrases: Phrases) -> Phrases:
    written, previous = place.word(), place.joined(-1)
    if written in ("a", "I"):
        return phrases
    if previous[-1:].isdigit():
        return after_a_number(written, phrases, singular=previous == "1")
    if previous == "°" and written in ("C", "F"):
        return ["celsius|centigrade" if written == "C" else "fahrenheit", *phrases]
    if not word_class(written) and (len(written) > 1 or _NUMBER_WORDS.fullmatch(previous)):
        return phrases + read_unit(written)
    return phrases


def _scaled_sum(place: Place, phrases: Phrases) -> Phrases:
    """The currency moves to the end: "$5 million" is read "five million dollars"."""
    written, previous = place.word(), place.joined(-1)
    if _SUM.fullmatch(written) and place.joined(1).lower() in _SCALES:
        return read_figure(written[1:]) or phrases
    if written.lower() in _SCALES and _SUM.fullmatch(previous):
        return [f"{written.lower()} {currency_name(previous[0])}"]
    return phrases


def _date(place: Place, phrases: Phrases) -> Phrases:
    """Readers also swap the order, so that "1 May" is "May first". Each word then takes the other's sounds."""
    written = place.word()
    if not (written[:1].isdigit() or month_named(written)):
        return phrases
    # A full stop lies inside a date only after a short month, as in "Sep. 5".
    before = place.word(-1) if _is_short_month(place.word(-1), place.gap(-1)) else place.joined(-1)
    after = place.word(1) if _is_short_month(written, place.gap(1)) else place.joined(1)
    if month := month_named(written):
        if day := day_number(after):
            return [month, *phrases, f"the {ordinal(day)}"]
        if day := day_number(before):
            return [month, *phrases, *day_after_month(day)[:2]]
        return [month, *phrases] if after.isdigit() else phrases
    days = [day_number(part) for part in written.split("-")]
    if not days[0] or not days[-1] or len(days) > 2:
        return phrases
    day, last = days[0], days[-1]
    has_article = before.lower() == "the"
    if len(days) == 2 and (month_named(before) or month_named(after)):
        ends = day_after_month(last) if month_named(before) else day_before_month(last)
        return in_turn(day_after_month(day)[:2], ["to|through"], ends[:3]) + phrases
    if month := month_named(before):
        return [*day_after_month(day), *phrases, f"of {month}"]
    if _continues_days(place):
        return day_after_month(day) + phrases
    if month := month_named(after):
        return [*day_before_month(day)[has_article:], *phrases, month]
    if after.lower() == "of" and month_named(place.joined(2)):
        return [*day_after_month(day)[:2], *phrases]
    is_first_of_two = day_number(place.word(1)) or place.word(1) in ("and", "to", "or")
    if is_first_of_two and any(month_named(place.word(step)) for step in (2, 3)):
        return phrases + day_after_month(day)[:2]
    return phrases


def _is_short_month(written: str, gap: str) -> bool:
    return gap.strip() == "." and month_named(written) not in (None, written.lower())


def _continues_days(place: Place) -> bool:
    """The 3 of "May 1–3" or of "May 1 and 3"."""
    step = -2 if place.word(-1) in ("and", "to", "or", "through", "&") else -1
    runs_on = not re.search("[,.;:!?]", place.gap(-1))
    return bool(runs_on and day_number(place.word(step)) and month_named(place.word(step - 1)))


def _numeral(place: Place, phrases: Phrases) -> Phrases:
    """A Roman numeral is a number after a word such as "Chapter", and an ordinal after a name."""
    written = place.word().removesuffix("'s")
    number, previous = roman_value(written), place.joined(-1)
    if not number:
        return phrases
    ending = place.word().removeprefix(written)
    counted, ranked = [in_words(number) + ending], [f"the {ordinal(number)}{ending}", ordinal(number) + ending]
    is_certain = unicodedata.category(place.token.text[0]) == "Nl"
    may_be_letter = not is_certain and (len(written) == 1 or not re.fullmatch("(?i)[ivx]+", written))
    if previous.lower() in READINGS["numbered"] and (written != "I" or previous[0].isupper()):
        is_letter = written in ("C", "D", "L", "M") or (written == "I" and place.among_capitals)
        return phrases + counted if is_letter else counted + phrases + ranked
    is_monarch = previous in READINGS["monarchs"]
    if is_monarch or (previous.istitle() and not word_class(previous)):
        return ranked + counted + phrases if is_monarch or not may_be_letter else phrases + ranked + counted
    if is_certain:
        return counted + ranked + phrases
    in_series = roman_value(place.word(1)) or roman_value(place.word(-1)) or roman_value(place.word(-2))
    is_marker = place.gap(1)[:1] in (".", ")") and not previous
    return phrases + counted if (in_series and written != "I") or is_marker or written in ("V", "X") else phrases


def _digits(place: Place, phrases: Phrases) -> Phrases:
    """Groups of a phone number, the fraction of "1 1/2", and a time with a full stop."""
    written, previous, following = place.word(), place.word(-1), place.word(1)
    if re.fullmatch(r"\d{2,5}(-\d{3,4})?", written):
        beside_group = any(re.fullmatch(r"\d{3,5}(-\d+)*", place.joined(step)) for step in (-1, 1))
        if beside_group or "+" in (previous, place.word(-2)) or place.gap(1).startswith(")"):
            return phrases + phone_number(written)
    if re.fullmatch(r"\d/\d+", written) and place.joined(-1).isdigit():
        return in_turn(["and"], read_figure(written)[:1]) + phrases
    time = re.fullmatch(r"([012]?\d)\.([0-5]\d)([ap]\.?m\.?)?", written.lower())
    if time and (time[3] or re.fullmatch(r"[ap]\.?m\.?", following.lower()) or previous == "at"):
        return in_turn(time_of_day(time[1], time[2]), [f"{time[3][0]}. m." if time[3] else ""]) + phrases
    return phrases


def _gap(place: Place, phrases: Phrases) -> Phrases:
    """A mark between two words may be said, as in "10–20" and "$5/hour". It goes with the word after it."""
    gap, previous = place.gap(-1), place.word(-1)
    if gap == " ":
        return phrases
    mark = unicodedata.normalize("NFKC", gap.strip(" "))
    is_number, after_number = bool(re.match(rf"[{CURRENCIES}]?\d", place.word())), bool(re.search(r"\d", previous))
    if mark == "/" and previous:
        if (after_number and not is_number) or read_unit(previous):
            return in_turn(["per|a|an"], read_unit(place.word(), singular=True) + phrases) + phrases
        return phrases + in_turn(["over|slash", "divided by"] if is_number else ["slash|or|and|per"], phrases)
    if gap.endswith(("~", "〜", "～")) and is_number and not (after_number and len(mark) == 1):
        return phrases + in_turn(["about|around|approximately|to"], phrases)
    between_numbers = is_number and (after_number or len(previous) == 1 or previous.lower() in ("a.m.", "am"))
    said = READINGS["between-numbers"].get(mark) if between_numbers else None
    if said:
        return in_turn(said, phrases)
    if previous and (gap == "–" or mark in ("→", "~", "〜")):
        return phrases + in_turn(["to|through"], phrases)
    return phrases
