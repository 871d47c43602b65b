"""Weighs whether a word is a verb from the words around it. `capl train asset homographs` fits the weights."""

import json
import re
from functools import cache
from importlib.resources import files

from capl.text.tokens import Place
from capl.text.word_classes import word_class

CUES_FILE = "verb_cues.json"

_REACH = 8  # words on each side
_OWN_CLASSES = {
    word: name
    for name, words in {
        "be": "am is are was were be been being it's that's there's he's she's what's who's here's",
        "have": "have has had having",
        "modal": "do does did cannot let's please",
        "subject": "i we they you",
        "third": "he she it",
        "object": "me him us them myself yourself himself herself itself ourselves themselves",
        "possessive": "my your his its our their",
        "to": "to",
        "not": "not never",
    }.items()
    for word in words.split()
}
_CLASS_OF_ENDING = {"'s": "possessive", "n't": "modal", "'ll": "modal", "'d": "modal"}
_CLASS_OF_ENDING |= {"'m": "be", "'re": "be", "'ve": "have"}
_FINITE = {"be", "have", "modal", "past", "verb", "verb-s"}


def _class(word: str) -> str:
    if word in (",", "."):
        return word
    if re.match(r"(is|are|was|were)n't", word):
        return "be"
    ending = next((name for ending, name in _CLASS_OF_ENDING.items() if word.endswith(ending)), None)
    unlisted = "number" if word[0].isdigit() else "adjective" if "-" in word else "name"
    return _OWN_CLASSES.get(word) or ending or word_class(word) or unlisted


def _clause(place: Place, direction: int) -> list[str]:
    """The lower-case words outward from a place, and then the mark that ends them, "," or "."."""
    words = []
    mark = ","
    for step in range(direction, direction * (_REACH + 1), direction):
        gap = place.gap(step)
        if not place.word(step) or re.search(r"[.!?:;\"“”]|\n\s*\n", gap):
            mark = "."
            break
        if gap.strip(" \t\r\n'’"):
            break
        words.append(place.word(step).lower())
    return [*words, mark, mark, mark]


def cues(place: Place, ends_in_s: bool) -> list[str]:
    """What the neighbours show. The word itself is no cue, so that any word can teach the weights."""
    before, after = _clause(place, -1), _clause(place, 1)
    left, right = [_class(word) for word in before], [_class(word) for word in after]
    past_adverbs = next(at for at, name in enumerate(left) if name not in ("adverb", "not"))
    has_verb = [not _FINITE.isdisjoint(side) for side in (left, right)]
    found = [
        "",
        f"{before[0]} _",
        f"<{left[0]}> _",
        f"{before[1]} {before[0]} _",
        f"<{left[1]}> {before[0]} _",
        f"<{left[1]}> <{left[0]}> _",
        f"<{left[2]}> <{left[1]}> <{left[0]}> _",
        f"<{left[past_adverbs]}> * _",
        f"_ {after[0]}",
        f"_ <{right[0]}>",
        f"_ <{right[0]}> <{right[1]}>",
        f"<{left[0]}> _ <{right[0]}>",
        f"{before[0]} _ <{right[0]}>",
        f"<{left[0]}> _ {after[0]}",
        f"<{left[0]}> _ verbs {has_verb[0]:d}{has_verb[1]:d}",
    ]
    return [cue.replace("_", "_s") or "_s" for cue in found] if ends_in_s else [cue or "_" for cue in found]


@cache
def _weights() -> dict[str, float]:
    return json.loads(files("capl_lexicon").joinpath(CUES_FILE).read_text("utf-8"))


def verb_log_odds(place: Place, ends_in_s: bool) -> float:
    return sum(_weights().get(cue, 0.0) for cue in cues(place, ends_in_s))
