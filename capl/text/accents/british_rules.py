"""Derives a word's British sound from its US sound and its spelling, for the words that the dictionary lacks."""

import re
from collections.abc import Mapping

from capl.core.phones import VOWELS
from capl.text.letters import align_letters
from capl.text.pronunciation import Pronunciation

# What a US vowel and the R after it become, as in "start", "north", "near", "square", "cure" and "fire".
_WITH_R = {"AA": "ɑː", "AO": "ɔː", "OW": "ɔː", "IH": "ɪə", "IY": "ɪə", "EH": "ɛə", "EY": "ɛə", "AE": "ɛə"}
_WITH_R |= {"UH": "ʊə", "UW": "ʊə", "AH": "ɜː", "AY": "aɪ ə", "AW": "aʊ ə", "OY": "ɔɪ ə"}
_MARKS = {1: "ˈ", 2: "ˌ"}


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
