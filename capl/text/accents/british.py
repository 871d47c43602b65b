"""British English: misaki's dictionary, rules for the words that it lacks, and the order of dates and numbers.

The dictionary is written in Kokoro's symbols. The rules derive a word's sound from its US sound and its spelling.
"""

import json
import re
from collections.abc import Container, Iterator, Mapping
from functools import cached_property

from capl.core.phones import VOWELS
from capl.text.accents.accent import Accent
from capl.text.dates import month_named
from capl.text.numbers import Phrases
from capl.text.pronunciation import Pronunciation, align_letters
from capl.text.tokens import Place
from capl_lexicon import VENDOR

_SOUND = re.compile("[ˈˌ]?(?:[ɪʊ]ə|.ː?)")
_IPA = {"A": "eɪ", "I": "aɪ", "Q": "əʊ", "W": "aʊ", "Y": "ɔɪ", "a": "æ", "ʌ": "ɐ", "ᵊ": "ə", "ʧ": "tʃ", "ʤ": "dʒ"}
_SPELLS_CENTRING_VOWEL = re.compile("(ea|[eiou])r")

# What a US vowel and the R after it become, as in "start", "north", "near", "square", "cure" and "fire".
_WITH_R = {"AA": "ɑː", "AO": "ɔː", "OW": "ɔː", "IH": "ɪə", "IY": "ɪə", "EH": "ɛə", "EY": "ɛə", "AE": "ɛə"}
_WITH_R |= {"UH": "ʊə", "UW": "ʊə", "AH": "ɜː", "AY": "aɪ ə", "AW": "aʊ ə", "OY": "ɔɪ ə"}
_MARKS = {1: "ˈ", 2: "ˌ"}

_LACKS_AND = re.compile(r"\b(hundred|thousand|illion) (?=\w)(?!and|hundred|thousand|\w+illion|\w+ hundred)")


class BritishWords(Mapping[str, list[str]]):
    """Each lower-case word's entries, but for the words in `without`. `by_rule` derives words from the US ones."""

    def __init__(self, by_rule: Accent, without: Container[str] = ()) -> None:
        self._by_rule, self._without = by_rule, without

    @cached_property
    def _sounds(self) -> dict[str, str | dict[str, str | None]]:
        """A homograph has a sound for each role. A name counts where no other word is spelled so; initials never."""
        listed = json.loads((VENDOR / "misaki-gb.json").read_bytes())
        names = {word.lower(): sound for word, sound in listed.items() if word.istitle()}
        names = {word: sound for word, sound in names.items() if word.removesuffix("s") not in listed}  # not "Tours"
        return {word: sound for word, sound in (names | listed).items() if word.islower() and word not in self._without}

    def __getitem__(self, word: str) -> list[str]:
        sounds = self._sounds[word]
        if isinstance(sounds, dict):
            return [_entry(word, sound) for sound in dict.fromkeys(sounds.values()) if sound]
        entry = _entry(word, sounds)
        return [entry, *self._shared_variants(word, entry)]

    def __contains__(self, word: object) -> bool:
        return word in self._sounds

    def __iter__(self) -> Iterator[str]:
        return iter(self._sounds)

    def __len__(self) -> int:
        return len(self._sounds)

    def _shared_variants(self, word: str, entry: str) -> list[str]:
        """misaki lists one sound. Where it is the usual US one too, the US variants hold in Britain as well."""
        accent = self._by_rule
        assert accent.base and accent.derive
        derived = [own for us in accent.base.entries(word, word) for own in accent.derive(us)]
        is_shared = derived[1:] and outline(accent.parse(word, derived[0])) == outline(accent.parse(word, entry))
        return derived[1:] if is_shared else []


def outline(word: Pronunciation) -> tuple[str, ...]:
    """The consonants, the syllables and the main stress with its vowel. Dictionaries differ freely in the rest."""
    return tuple("vowel" if stress in (0, 2) else symbol for symbol, stress in zip(word.ipa, word.stress, strict=True))


def _entry(word: str, symbols: str) -> str:
    entry = " ".join(_SOUND.findall(symbols)).translate(str.maketrans(_IPA)).replace("ɛː", "ɛə")
    # One sound is written for the vowel of "near", and also for the two vowels in "idea" and "usual".
    entry = re.sub("(?<![ˈˌ])ɪə(?! ɹ)|(?<=ɹ )ɪə", "i ə", entry)
    entry = re.sub("(?<![ˈˌ])ʊə(?! ɹ)", "u ə|0", entry)
    if not _SPELLS_CENTRING_VOWEL.search(word):
        entry = entry.replace("ɪə", "ɪ|IY ə|0").replace("ʊə", "ʊ|UW ə|0")
    return entry


class BritishRules:
    """`spellings` has a regular expression for each set of words that the US sound does not tell apart."""

    def __init__(self, spellings: Mapping[str, str]) -> None:
        self._spellings = spellings

    def __call__(self, word: Pronunciation) -> list[str]:
        places = []
        for at, (start, _) in enumerate(align_letters(word.spelling, word.phones)):
            casual = ["+".join(said) or "0" for first, end, said in word.casual if (first, end) == (at, at + 1)]
            if sounds := self._sounds(word, at, start):
                *before, last = sounds.split()
                places += [*before, "|".join([last, *casual])]
        return [" ".join(places)]

    def _sounds(self, word: Pronunciation, at: int, letter: int) -> str:
        """What one phone becomes. Its spelling starts at `letter`."""

        def spelled(name: str) -> bool:
            return bool(re.compile(self._spellings[name], re.VERBOSE).match(word.spelling, letter))

        phone, stress, _ = word.segments[at]
        mark = _MARKS.get(stress or 0, "")
        before, after, second = (word.phones[i] if 0 <= i < len(word.phones) else "" for i in (at - 1, at + 1, at + 2))
        if phone not in VOWELS:
            return "" if phone == "R" and before in VOWELS and after not in VOWELS else phone
        if phone == "ER":
            vowel = "ə" if not stress else "ɐ" if after in VOWELS and spelled("hurry") else "ɜː"
            return mark + vowel + (" R" if after in VOWELS else "")
        glide = "Y " if phone in ("UW", "UH") and before in ("T", "D", "N", "TH") and spelled("new") else ""
        if after == "R" and second not in VOWELS:
            return glide + (mark + _WITH_R[phone] if stress or phone != "AH" else "ə")
        if after == "R":
            if stress == 2 and 1 in word.stress[:at] and spelled("ordinary"):
                return "ə|0|" + phone
            if phone == "EH" and not spelled("merry"):
                return mark + ("æ" if spelled("marry") else "ɛə|AE")
            if phone in ("IH", "IY") and stress and spelled("hero"):
                return mark + "ɪə"
            if phone in ("UH", "UW") and stress:
                return f"{glide}{mark}ʊə"
            if phone == "AO":
                return mark + ("ɒ" if spelled("sorry") else "ɔː")
        if phone == "AA" and spelled("thought") and not spelled("lot"):
            return mark + "ɔː"
        if phone == "AA":
            return mark + ("ɒ" if spelled("lot") else "ɑː|AE" if stress else "ə|AA|AE")
        if phone == "AO":
            return mark + ("ɒ" if spelled("cloth") else "ɔː")
        if phone == "AE" and stress and spelled("bath"):
            return mark + "ɑː"
        if phone == "AH" and not stress and after == "L" and spelled("fertile"):
            return "aɪ|AH"
        return glide + word.symbols[at]


def in_british_order(place: Place, phrases: Phrases) -> Phrases:
    """Puts the British reading of a date or a number first. The others stay right."""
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
