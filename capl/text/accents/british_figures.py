"""Puts the British reading of a date or a number first. The others stay right."""

import re

from capl.text.dates import month_named
from capl.text.numbers import Phrases
from capl.text.tokens import Place

_LACKS_AND = re.compile(r"\b(hundred|thousand|illion) (?=\w)(?!and|hundred|thousand|\w+illion|\w+ hundred)")


def in_british_order(place: Place, phrases: Phrases) -> Phrases:
    if not phrases or not any(map(str.isdigit, place.word())):
        return phrases
    phrases = [_with_nought(phrase) for phrase in phrases]
    usual = phrases[0]
    if month_named(place.word(-1)) and f"the {usual}" in phrases:  # "May the first"
        return [f"the {usual}", *phrases]
    with_and = [phrase for phrase in phrases if phrase != usual and phrase.replace(" and ", " ") == usual]
    return with_and[:1] + phrases if _LACKS_AND.search(usual) else phrases


def _with_nought(phrase: str) -> str:
    if phrase == "zero":
        return "zero|nought"
    return phrase.replace("zero|oh|nought point", "nought|zero|oh point")
