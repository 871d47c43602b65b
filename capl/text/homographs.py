"""Keeps the sound of "live", "read" or "record" that its sentence asks for. In doubt, it keeps them all.

The words around one weigh whether it is a verb. `capl train asset homographs` fits the weights.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

from capl.text.dictionary import Dictionary, with_ending
from capl.text.pronunciation import Pronunciation, fold_variants
from capl.text.tokens import Place
from capl.text.word_classes import word_class
from capl_lexicon import HOMOGRAPHS, read_data

SURE = 2.0  # log odds of a role beyond which the other role's sound is an error

_WINDOW = 6  # words on each side that a phrase may look at
_READ_VOWELS = {"present": "IY", "past": "EH"}

Tense = Literal["present", "past"]

_REACH = 12  # words on each side
_ADVERBS = (
    r"(?:(?:not|never|ever|always|often|just|also|already|only|still|once|even|all|both|first|sometimes|\w+ly) )*"
)
_PERSON = r"(?:i|you|he|she|it|we|they|me|him|her|us|them|anyone|anybody|everyone|(?:the|my|your|his|her|our) \w+|NAME)"
_MODAL = r"(?:will|would|can|could|shall|should|may|might|must|do|does|did)(?:n't)?|can't|cannot|won't|shan't"
_HAVE = r"(?:have|has|had)(?:n't)?"
_QUESTION = r"(?:^|\b(?:what|which|why|when|where|how|books?|and|but|so|or) )"
_PAST_TIME = r"\b(?:yesterday|ago|last (?:night|week|weekend|month|year|summer|winter|spring|\w+day))\b"

# Each is matched against the end of the words before "read". The first that fits wins.
_BEFORE: tuple[tuple[str, Tense | None], ...] = (
    (r"\b(?:do|does|did) (?:is|was) |'d ", None),  # "all I do is read", "I'd read"
    (rf"{_QUESTION}{_HAVE} {_PERSON} ", "past"),
    (rf"\b(?:{_HAVE}|having|\w+'ve|\w+'s(?<!let's)|(?:is|are|was|were)(?:n't)?|be|been|being|gets?|got|well) ", "past"),
    (rf"\b(?:{_MODAL}|\w+'ll|to|let's|please|better|rather) ", "present"),
    (rf"{_QUESTION}(?:{_MODAL}) {_PERSON} |\b(?:let|lets|help|helps|helped|make|makes) {_PERSON} ", "present"),
    (r"\b(?:a|an|good|great|easy|quick) ", "present"),
    (rf"\b(?:{_MODAL}|suggest\w*|insist\w*|ask\w*|recommend\w*|demand\w*|request\w*|lest)\b.*", None),
    (r"\b(?:he|she) |^(?:it|NAME|(?:my|his|her|our) (?:mother|father|brother|sister|friend|teacher)) ", "past"),
)

CUES_FILE = "verb_cues.json"

_CLAUSE_REACH = 8  # words on each side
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


@dataclass(frozen=True)
class Homograph:
    stem: str
    verb: str  # a regular expression for the verb's entries
    other: str


def _homographs() -> dict[str, Homograph]:
    found = {}
    for group in HOMOGRAPHS["group"]:
        for stem in group["words"].split():
            found[stem] = Homograph(stem, group.get("verb", ""), group.get("other", ""))
            if group.get("with-s") and not stem.endswith("y"):
                found[stem + ("es" if stem.endswith("s") else "s")] = found[stem]
    return found


BY_ROLE = _homographs()


def verb_odds(place: Place) -> float:
    """The log odds that one of BY_ROLE is a verb here."""
    word = place.word().lower()
    by_cues = sum(_weights().get(cue, 0.0) for cue in cues(place, word != BY_ROLE[word].stem))
    return by_cues + HOMOGRAPHS["leaning"].get(word, 0.0)


def fitting_pronunciations(
    place: Place, entries: tuple[Pronunciation, ...], dictionary: Dictionary
) -> tuple[Pronunciation, ...]:
    """`entries` are the dictionary's for the word at this place. Where all are kept, the likeliest come first."""
    word = place.word().lower()
    if word in dictionary.user_entries:
        return entries
    if word in ("read", "reread"):
        tense = tense_of_read(place)
        return _picked(entries, f"{_READ_VOWELS[tense or 'present']}1 D", is_sure=tense is not None)
    if place.token.text.lower() in ("résumé", "resumé"):
        return _picked(entries, "EY", is_sure=True)
    for phrase in HOMOGRAPHS["phrase"]:
        if phrase["word"] == word and _is_in_phrase(place, phrase.get("before", ""), phrase.get("after", "")):
            return _picked(entries, phrase["sound"], is_sure=True)
    homograph = BY_ROLE.get(word)
    if not homograph:
        return entries
    if word != homograph.stem:  # CMUdict often lists only one sound of the form in -s
        inflected = (
            with_ending(entry, word.removeprefix(homograph.stem)) for entry in dictionary.pronounce(homograph.stem)
        )
        entries = fold_variants([*entries, *inflected])
    odds = verb_odds(place)
    sound = homograph.verb if odds > 0 else homograph.other
    return _picked(entries, sound, is_sure=abs(odds) >= SURE and not _stands_alone(place))


def _picked(entries: Sequence[Pronunciation], sound: str, is_sure: bool) -> tuple[Pronunciation, ...]:
    fitting = [entry for entry in entries if re.search(sound, " ".join(entry.symbols))]
    others = [entry for entry in entries if entry not in fitting]
    if not is_sure or not fitting:
        return tuple(fitting + others)
    return tuple(replace(entry, misread=_other_vowels(entry, others)) for entry in fitting)


def _other_vowels(entry: Pronunciation, others: Sequence[Pronunciation]) -> tuple[tuple[int, str], ...]:
    """Syllable by syllable, the vowels that tell the other sounds from this one. Two weak vowels do not."""
    found = set()
    for other in others:
        for own, theirs in zip(entry.vowels, other.vowels, strict=False):
            if entry.phones[own] != other.phones[theirs] and (entry.stress[own] or other.stress[theirs]):
                found.add((own, other.phones[theirs]))
    return tuple(sorted(found))


def _stands_alone(place: Place) -> bool:
    """A word in a list, or one that is only mentioned, has no role."""
    return not (place.joined(-1) or place.joined(1)) or place.joined(-1).lower() in ("say", "word")


def _is_in_phrase(place: Place, before: str, after: str) -> bool:
    steps = [step for step in range(-_WINDOW, _WINDOW + 1) if step and place.word(step)]
    left = "".join(place.word(step) + place.gap(step) for step in steps if step < 0)
    right = "".join(place.gap(step) + place.word(step) for step in steps if step > 0)
    left, right = (re.sub(r"\s+", " ", side.lower()) for side in (left, right))
    return bool(re.search(before, left) and re.match(after, right))


def tense_of_read(place: Place) -> Tense | None:
    """None where it could be either, as in "I read the newspaper"."""
    before = "".join(f"{word} " for word in reversed(_words(place, -1)))
    after = " ".join(_words(place, 1))
    for pattern, tense in _BEFORE:
        if re.search(f"(?:{pattern}){_ADVERBS}$", before):
            return tense
    opens_sentence = not before and (not place.word(-1) or bool(re.search(r"[.!?:)\n]", place.gap(-1))))
    if opens_sentence or re.fullmatch(r"now |then |first |(?:listen|look) and ", before):
        is_order = re.match(r"(?:the|this|these|that|it|a|each|every|your|my|me|and|aloud|out|about|again)\b", after)
        return "present" if is_order and (opens_sentence or before != "then ") else None
    if re.search(rf"\b(?:i|you|we|they) {_ADVERBS}$", before):
        is_past = re.search(_PAST_TIME, before) or re.match(rf"(?:(?!that |what |how )\S+ ){{0,5}}{_PAST_TIME}", after)
        if is_past and not re.search(r"\b(?:every|usually|often|yesterday's|from|since|of|about)\b", before + after):
            return "past"
    return None


def _words(place: Place, direction: int) -> list[str]:
    """The lower-case words outward, up to a punctuation mark. A name is written NAME."""
    nearby = (place.joined(step) for step in range(direction, direction * (_REACH + 1), direction))
    return ["NAME" if word.isalpha() and not word_class(word) else word.lower() for word in nearby if word]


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
    for step in range(direction, direction * (_CLAUSE_REACH + 1), direction):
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
    return json.loads(read_data(CUES_FILE))
