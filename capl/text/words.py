"""Gives each written word all its readings, and each spoken word its pronunciations.

A reader may say "don't" for "do not", or the reverse. Neither is an error of accent.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from capl.core.errors import CaplError
from capl.core.phones import CLASSES, VOWELS
from capl.text.accents.british import in_british_order
from capl.text.asides import find_asides
from capl.text.dictionary import Dictionary, given_pronunciation, with_ending
from capl.text.homographs import fitting_pronunciations
from capl.text.neighbours import read_in_place
from capl.text.numbers import Phrases, bounded, ordinal
from capl.text.pronunciation import Change, Pronunciation
from capl.text.tokens import Place, in_english_letters, places_of, plain_spelling, split_words
from capl.text.word_classes import word_class
from capl_lexicon import READINGS

Spoken = tuple[Pronunciation, ...]  # the alternatives for one spoken word, which may be "zero" and "oh"
Reading = tuple[Spoken, ...]  # "26" is two spoken words
ReferencePhones = Sequence[str | Sequence[str] | None]  # for each written word, or None to use the dictionary

_LONGEST_PASSAGE = 5000  # characters; the words of a longer text are not kept
_TABLE = READINGS["contractions"]
_ENDING = re.compile(f"(.+)({'|'.join(_TABLE['endings'])})")


@dataclass(frozen=True)
class Word:
    text: str
    sentence: int
    readings: tuple[Reading, ...]  # none for a word in another script
    offset: int = 0  # where it starts in the text
    paragraph: int = 0
    optional: bool = False  # a label, list marker or note, which may stay unread at no cost
    given: bool = False  # its phones are the caller's

    @cached_property
    def usual(self) -> tuple[Pronunciation, ...]:
        """The most likely reading, in its most likely pronunciation."""
        return tuple(spoken[0] for reading in self.readings[:1] for spoken in reading)

    @property
    def guessed(self) -> bool:
        return any(spoken.guessed for spoken in self.usual)

    @property
    def foreign(self) -> bool:
        return not self.readings


def read_words(
    text: str, dictionary: Dictionary, phones: ReferencePhones | None = None, *, keep_foreign: bool = False
) -> tuple[Word, ...]:
    """A word in another script is refused, unless it is optional or `keep_foreign` is set."""
    read = _read_passage if phones is None and len(text) <= _LONGEST_PASSAGE else _read
    return read(text, dictionary, phones, keep_foreign)


def _read(text: str, dictionary: Dictionary, phones: ReferencePhones | None, keep_foreign: bool) -> tuple[Word, ...]:
    tokens = split_words(text)
    if phones is not None and len(phones) != len(tokens):
        raise CaplError(f"reference phones are given for {len(phones)} words, but the text has {len(tokens)}")
    words = []
    references = phones or [None] * len(tokens)
    for place, is_aside, given in zip(places_of(text, tokens), find_asides(text, tokens), references, strict=True):
        token = place.token
        if given:
            own = given_pronunciation(plain_spelling(token.text).lower(), given, dictionary.accent)
            readings: tuple[Reading, ...] = (((own,),),)
        else:
            readings = _readings(place, dictionary, is_aside)
        if not readings and not (is_aside or keep_foreign):
            shown = token.text[:40]
            message = f"the word {shown!r} is not written in the English alphabet; spell it in English letters"
            raise CaplError(message, "text_foreign_word", word=shown)
        optional = is_aside and not given
        words.append(Word(token.text, token.sentence, readings, token.offset, token.paragraph, optional, bool(given)))
    return tuple(words)


_read_passage: Callable[..., tuple[Word, ...]] = lru_cache(maxsize=16)(_read)  # a whole class reads the same text


def spoken_length(words: Sequence[Word]) -> int:
    """How many words a reader says for a text. "123456789" alone is fourteen."""
    return sum(len(word.usual) for word in words)


def _readings(place: Place, dictionary: Dictionary, is_aside: bool) -> tuple[Reading, ...]:
    by_sound: dict[object, Reading] = {}  # "Mr." is both an abbreviation and a word of the dictionary
    for phrase in bounded(_phrases(place, dictionary, is_aside)):
        reading = tuple(_spoken(choices, place, dictionary) for choices in phrase.split())
        by_sound.setdefault(tuple(tuple(entry.symbols for entry in spoken) for spoken in reading), reading)
    return tuple(by_sound.values())


def _phrases(place: Place, dictionary: Dictionary, is_aside: bool) -> Phrases:
    key = plain_spelling(place.token.text).lower()
    if key in dictionary.user_entries:
        return [key, *(read_in_place(place, dictionary) if re.fullmatch("[a-z']+", key) else ())]
    if not in_english_letters(place.token.text):
        return []
    phrases = read_in_place(place, dictionary) + in_full(place)
    if is_aside and re.fullmatch(r"\d\d?", key):
        phrases += [f"number|note {phrases[0]}", ordinal(int(key))]
    return in_british_order(place, phrases) if dictionary.accent.british_figures else phrases


def _spoken(choices: str, place: Place, dictionary: Dictionary) -> Spoken:
    return tuple(entry for word in choices.split("|") for entry in _pronunciations(word, place, dictionary))


def _pronunciations(word: str, place: Place, dictionary: Dictionary) -> Spoken:
    written = place.word()
    is_name = dictionary.names and written[0].isupper() and not word_class(word.removesuffix("'s"))
    if word != written.lower():
        return dictionary.as_name(word) if is_name and word in written.lower() else dictionary.pronounce(word)
    listed = dictionary.as_name(word) if is_name else dictionary.pronounce(word)
    entries = fitting_pronunciations(place, listed, dictionary)
    is_letter = written == "A" and not place.among_capitals and (place.joined(-1) or not place.joined(1))
    if is_letter or (word == "the" and _opens_with_vowel(place.joined(1), dictionary)):
        entries = entries[::-1]  # the full vowel is the usual one in "Plan A" and "the end"
    return tuple(contracted(place, entry, dictionary) for entry in entries)


def _opens_with_vowel(written: str, dictionary: Dictionary) -> bool:
    return written.lower() in dictionary and dictionary.pronounce(written.lower())[0].phones[0] in VOWELS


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
