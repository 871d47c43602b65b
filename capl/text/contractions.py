"""A reader may say "don't" for "do not", or the reverse. Neither is an error of accent."""

import re

from capl.core.phones import CLASSES
from capl.text.dictionary import Dictionary, with_ending
from capl.text.numbers import Phrases
from capl.text.pronunciation import Change, Pronunciation
from capl.text.tokens import Place
from capl.text.word_classes import word_class
from capl_lexicon import READINGS

_TABLE = READINGS["contractions"]
_ENDING = re.compile(f"(.+)({'|'.join(_TABLE['endings'])})")


def in_full(place: Place) -> Phrases:
    """The readings of a contraction as separate words."""
    word = place.word().lower()
    if word.endswith("'s") and word[:-2] not in _TABLE["subjects"] and word not in _TABLE["irregular"]:
        # "Tom's late" is a contraction, but "Tom's book" is not.
        following = place.joined(1)
        if word_class(following) in (None, "noun", "plural") or not word[:-2].isalpha():
            return []
    return _expanded(word)


def _expanded(word: str) -> Phrases:
    if word in _TABLE["irregular"]:
        return list(_TABLE["irregular"][word])
    match = _ENDING.fullmatch(word)
    if not match or not match[1].replace("'", "").isalpha():
        return []
    stems = [match[1]] if match[1] in ("can't", "won't") or "'" in match[1] else []
    stems += _expanded(match[1])[:2] or [match[1]]
    return [f"{stem} {_TABLE['endings'][match[2]]}" for stem in dict.fromkeys(stems)]


def contracted(place: Place, word: Pronunciation, dictionary: Dictionary) -> Pronunciation:
    """Lets each of two words shrink to its share of their contraction: "do not" to D OW and N T."""
    own, before, after = place.word().lower(), place.joined(-1).lower(), place.joined(1).lower()
    changes: list[Change] = []
    if shrunk := _TABLE["first-words"].get(f"{own} {after}"):
        changes.append((0, len(word.phones), tuple(shrunk.split())))
    if before and _follows_its_host(own, before) and (after or own in ("not", "to")):
        changes += _shrunk(word, before, dictionary)
    return word.allowing(*changes) if changes else word


def _follows_its_host(word: str, before: str) -> bool:
    hosts = _TABLE["hosts"].get(word, ())
    if before in hosts or ("subject" in hosts and before in _TABLE["subjects"]):
        return True
    return "noun" in hosts and word_class(before) in (None, "noun")


def _shrunk(word: Pronunciation, before: str, dictionary: Dictionary) -> list[Change]:
    last = len(word.phones) - 1
    if word.spelling == "not":
        return [(0, 2, ())] if before == "can" else [(1, 2, ()), (0, 2, ("AH", "N"))]
    changes: list[Change] = [(0, last, ())]  # only the last sound is left
    if word.phones[0] in CLASSES["glide"]:  # "it'll" and "it'd" keep a vowel
        changes.append((0, 1, ()))
    if word.phones[last] == "Z" and _takes_voiceless_s(before, dictionary):  # "it's", but "he's" keeps its Z
        changes.append((last, last + 1, ("S",)))
    return changes


def _takes_voiceless_s(written: str, dictionary: Dictionary) -> bool:
    if not re.fullmatch("[a-z]+", written):
        return False
    return with_ending(dictionary.pronounce(written)[0], "'s").phones[-1] == "S"
