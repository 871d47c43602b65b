"""Writes pronunciations as a teacher would: IPA with stress marks, and syllables in the word's own letters."""

from collections.abc import Sequence
from itertools import pairwise

from capl.core.phones import VOWELS, to_ipa
from capl.core.result import Syllable
from capl.text.pronunciation import LetterSpan, Pronunciation, align_letters
from capl.text.tokens import plain_spelling

_MARKS = {1: "ˈ", 2: "ˌ"}
_WEAK_ER = to_ipa("ER", 0)


def ipa(spoken: Sequence[Pronunciation]) -> str:
    """Such as "ˈtwɛnti sɪks". A word of one syllable has no mark."""
    return " ".join("".join(map(str.__add__, _stress_marks(word), _syllable_sounds(word))) for word in spoken)


def syllables(written: str, spoken: Sequence[Pronunciation]) -> tuple[Syllable, ...]:
    """The syllables of a written word that is said as `spoken`. Their IPA has no stress marks."""
    found = []
    before = 0
    for word, places in zip(spoken, _letter_places(written, spoken), strict=True):
        texts = [""] * len(word.syllable_starts)
        if places:
            texts = [written[places[start] : places[end]] for start, end in pairwise(_syllable_cuts(word))]
        parts = zip(texts, _syllable_sounds(word), word.levels or (0,), word.syllable_starts, strict=True)
        found += [Syllable(text, sounds, stress, before + first) for text, sounds, stress, first in parts]
        before += len(word.phones)
    return tuple(found)


def letter_spans(written: str, spoken: Sequence[Pronunciation]) -> tuple[LetterSpan, ...]:
    """For each phone, the part of the written word that spells it. In a number, that is all of it."""
    found = []
    for word, places in zip(spoken, _letter_places(written, spoken), strict=True):
        if not places:
            found += [(0, len(written))] * len(word.phones)
            continue
        spelling = _letters_of(word)
        for start, end in align_letters(spelling, word.phones):
            if start == end:  # one letter spells two phones, as the x of "box" and the u of "use" do
                follows_x = spelling[start - 1 : start] == "x" or start == len(spelling)
                start, end = (start - 1, end) if follows_x else (start, end + 1)
            found.append((places[start], places[end]))
    return tuple(found)


def _letters_of(word: Pronunciation) -> str:
    """A letter's name is spelled "n." in the dictionary, and its plural "n.'s"."""
    return word.spelling.partition(".")[0] or word.spelling


def _letter_places(written: str, spoken: Sequence[Pronunciation]) -> list[list[int] | None]:
    """For each spoken word, where each of its letters starts in `written` and where the last ends.

    None stands for a word that is not written out, such as "twenty" in "26".
    """
    plain = [plain_spelling(character).lower() for character in written]
    origins = [at for at, letters in enumerate(plain) for _ in letters] + [len(written)]
    remaining, found = "".join(plain), []
    for word in spoken:
        letters = _letters_of(word)
        start = remaining.find(letters)
        end = start + len(letters)
        found.append(origins[start : end + 1] if start >= 0 else None)
        if start >= 0:
            remaining = " " * end + remaining[end:]
    return found


def _stress_marks(word: Pronunciation) -> list[str]:
    stresses = list(word.levels)
    if len(stresses) < 2:
        return [""]
    # CMUdict gives the last vowel of "tomorrow" a secondary stress, which no learner's dictionary marks.
    if stresses[-2:] == [1, 2] and word.phones[-1] in ("IY", "OW"):
        stresses[-1] = 0
    marks = [_MARKS.get(stress, "") for stress in stresses]
    for syllable, first in enumerate(word.syllable_starts):
        # Without a dot, the "th" in the IPA of "GitHub" looks like one sound.
        if first and word.phones[first - 1] in ("T", "S", "P") and word.phones[first] == "HH":
            marks[syllable] = marks[syllable] or "."
    return marks


def _lends_r(word: Pronunciation, index: int) -> bool:
    """Whether this is a weak ER whose R opens the next syllable, as in "a-round"."""
    return word.ipa[index] == _WEAK_ER and index + 1 < len(word.phones) and word.phones[index + 1] in VOWELS


def _syllable_sounds(word: Pronunciation) -> list[str]:
    sounds = list(word.ipa)
    for index in range(len(sounds)):
        if _lends_r(word, index):
            sounds[index], sounds[index + 1] = to_ipa("AH", 0), to_ipa("R") + sounds[index + 1]
    return ["".join(sounds[start:end]) for start, end in pairwise([*word.syllable_starts, len(sounds)])]


def _syllable_cuts(word: Pronunciation) -> list[int]:
    """Where each syllable starts in the spelling, and where the last ends."""
    spelling = _letters_of(word)
    cuts = [0]
    for first in word.syllable_starts[1:]:
        start, end = align_letters(spelling, word.phones)[first]
        if end - start == 2 and (spelling[start] == spelling[start + 1] or spelling[start:end] == "ck"):
            start += 2 if spelling[start:end] == "ck" else 1  # "hap-py", "tick-et"
        elif spelling[start:end] == "x":
            start = end
        elif _lends_r(word, first - 1) and spelling[start - 1 : start] == "r" and start - 1 > cuts[-1]:
            start -= 1
        cuts.append(start)
    return [*cuts, len(spelling)]
