"""Reads the phones that a user gives for a word, in ARPAbet or in IPA as dictionaries and aligners write it."""

import re
import unicodedata
from collections.abc import Sequence

from capl.core.errors import CaplError
from capl.core.phones import PHONES, VOWELS, from_symbol
from capl.text.accents import Accent
from capl.text.pronunciation import Pronunciation

# Other ways to write a sound, each with ours. Dictionaries write the vowel of "bed" as e.
_SPELLINGS = {
    r"['’]": "ˈ",
    r":": "ː",
    r"([lmn])[\u0329\u030d]": r"ə\1",
    r"[\u0300-\u036fʰʲʷˑ()/\[\]]": "",
    r"ɜː?˞|ɝː": "ɝ",
    r"ə˞": "ɚ",
    r"e[ːij]": "eɪ",
    r"a[ij]": "aɪ",
    r"a[uw]": "aʊ",
    r"[ɔo][ij]|oɪ": "ɔɪ",
    r"o[uw]": "oʊ",
    r"e(?!ɪ)": "ɛ",
}
_RHOTIC = {r"ɜː? ?[rɹ]": "ɝ", r"ə ?[rɹ](?! ?[ˈˌ]?[aeiouæɑɒɔəɛɜɪʊʌ])": "ɚ"}
_PAIRS = ("eɪ", "aɪ", "aʊ", "ɔɪ", "oʊ", "əʊ", "tʃ", "dʒ")
_WEAK = ("ə", "ɚ")


def given_pronunciation(spelling: str, given: str | Sequence[str], accent: Accent) -> Pronunciation:
    """Such as "R OW1 D", "ɹ oʊ d" or "/ˈroʊd/". Where no stress is marked, every vowel but a schwa has it."""
    written = given if isinstance(given, str) else " ".join(given)
    if _is_arpabet(written):
        return accent.written(Pronunciation.parse(spelling, written))
    return accent.parse(spelling, " ".join(_ipa_sounds(spelling, written, accent)))


def _is_arpabet(written: str) -> bool:
    """It may be in lower case, or have a slip that the message should name."""
    known = [symbol in (*PHONES, "AX") for symbol in written.upper().split()]
    if all(known) or re.search("[A-Z0-9]", written):
        return True
    # IPA with spaces has one sound between them, and only a diphthong takes two plain letters.
    longer = set(re.findall("[a-z]{2,}", written))
    return written.isascii() and len(known) > 1 and not all(re.fullmatch("[aeo][ijuw]", own) for own in longer)


def _ipa_sounds(spelling: str, written: str, accent: Accent) -> list[str]:
    """One symbol for each sound, with any stress mark before its vowel."""
    text = unicodedata.normalize("NFD", written)
    is_rhotic = "ɜː" not in accent.sounds
    for pattern, ours in (_SPELLINGS | _RHOTIC if is_rhotic else _SPELLINGS).items():
        text = re.sub(pattern, ours, text)
    longer = sorted({*_PAIRS, *accent.sounds}, key=len, reverse=True)
    is_marked, mark, sounds = "ˈ" in text, "", []
    for symbol in re.findall("|".join([*map(re.escape, longer), r"[^\s.·ː-]"]), text):
        if symbol in "ˈˌ":
            mark = symbol
        elif symbol not in accent.sounds and not from_symbol(symbol):
            raise CaplError(f"unknown phone {symbol!r} in {written!r}, for {spelling!r}; write English IPA or ARPAbet")
        elif from_symbol(symbol[0]) in VOWELS:
            sounds.append((mark or ("" if is_marked or symbol in _WEAK else "ˈ")) + symbol)
            mark = ""
        else:
            sounds.append(symbol)
    return sounds
