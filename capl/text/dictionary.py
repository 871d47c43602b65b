"""An accent's words, with their plurals, contractions and British spellings, a pack's names and the user's own words.

A user gives phones in ARPAbet, or in IPA as dictionaries and aligners write it. Those of an unknown word are guessed
with g2p-en's GRU weights.
"""

import re
import unicodedata
from collections.abc import Container, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from capl.core.errors import CaplError
from capl.core.files import read_text
from capl.core.phones import CLASSES, CONSONANTS, PHONES, VOWELS, from_symbol
from capl.text.accents import Accent, us_accent
from capl.text.accents.loading import Entries, user_lines
from capl.text.names import NameRules, with_english_stress
from capl.text.pronunciation import Pronunciation, fold_variants
from capl.text.user_files import located
from capl.text.word_classes import word_class
from capl_lexicon import READINGS, VENDOR

# After a vowel, and after a consonant.
CONTRACTED = {
    "n't": ("N T", "AH0 N T"),
    "'ve": ("V", "AH0 V"),
    "'ll": ("L", "AH0 L"),
    "'d": ("D", "AH0 D"),
    "'re": ("ER0", "ER0"),
    "'m": ("M", "AH0 M"),
}

_LONGEST_SHORT_NAME = 5
_RESPELLINGS = [(re.compile(british), us) for british, us in READINGS["respellings"].items()]

_END_OF_WORD, _FIRST_LETTER = 2, 3
_START, _STOP, _FIRST_PHONE = 2, 3, 4
_SYMBOLS = sorted([*(f"{vowel}{stress}" for vowel in VOWELS for stress in "012"), *set(CONSONANTS) - {"DX"}, "UW"])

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


def _user_entries(text: str, source: Path) -> Entries:
    entries: Entries = {}
    for number, word, symbols in user_lines(text):
        with located(f"{source}, line {number}"):
            given_pronunciation(word, symbols, us_accent())
        entries.setdefault(word, []).append(symbols)
    return entries


class Dictionary:
    """Every accepted pronunciation of a spoken word, the usual one first."""

    def __init__(
        self,
        user_file: Path | None = None,
        encoding: str = "utf-8",
        names: NameRules | None = None,
        accent: Accent | None = None,
    ) -> None:
        self.accent = accent or us_accent()
        self.user_entries = _user_entries(read_text(user_file, encoding), user_file) if user_file else {}
        self.names = names
        self.pronounce = lru_cache(maxsize=20_000)(self._pronounce)

    def __contains__(self, word: object) -> bool:
        return word in self.user_entries or word in self.accent

    def as_name(self, word: str) -> tuple[Pronunciation, ...]:
        """Those of a word that is known to be a name, which may also be said as the pack's language says it."""
        stem = word.removesuffix("'s")
        name = self.names.pronounce(stem) if self.names and stem in self else None
        if not name:
            return self.pronounce(word)
        name = self.accent.written(name)
        return (*self.pronounce(word), name if stem == word else with_ending(name, "'s"))

    def _pronounce(self, word: str) -> tuple[Pronunciation, ...]:
        own = [given_pronunciation(word, symbols, self.accent) for symbols in self.user_entries.get(word, ())]
        found = self._listed(word) or ([] if own else self._derived(word) or self._guessed(word))
        return fold_variants([*own, *found])

    def _listed(self, word: str) -> list[Pronunciation]:
        us_word = word if word in self.user_entries else us_spelling(word, us_accent())
        return self.accent.entries(word, us_word)

    def _derived(self, word: str) -> list[Pronunciation]:
        for ending in ("'s", *CONTRACTED):
            if word.endswith(ending) and word != ending:
                return [with_ending(stem, ending) for stem in self.pronounce(word.removesuffix(ending))]
        if word.endswith("s") and len(word) > 3 and us_spelling(word[:-1], self) in self:
            return [with_ending(stem, "s") for stem in self.pronounce(word[:-1])]
        return []

    def _guessed(self, word: str) -> list[Pronunciation]:
        name = self.names.pronounce(word) if self.names else None
        guesses = [self.accent.written(with_english_stress(name))] if name else []
        guesses += self.accent.adopt(Pronunciation.parse(word, guess_phones(word)))
        return [replace(guess, guessed=True) for guess in guesses]


def with_ending(stem: Pronunciation, ending: str) -> Pronunciation:
    """`ending` is "s", "es", "'s" or a key of CONTRACTED."""
    last = stem.phones[-1]
    if ending in CONTRACTED:
        symbols = CONTRACTED[ending][last not in VOWELS]
    else:
        symbols = "IH0 Z" if last in CLASSES["sibilant"] else "S" if last in CLASSES["voiceless"] else "Z"
    added = Pronunciation.parse(ending, symbols)
    word = replace(stem, spelling=stem.spelling + ending, phones=stem.phones + added.phones)
    word = replace(word, stress=stem.stress + added.stress)
    if symbols == "AH0 V":  # "shoulda"
        return word.allowing((len(word.phones) - 1, len(word.phones), ()))
    if symbols == "AH0 D" and last in ("R", "L", "M", "N"):  # "Tom'd"
        return word.allowing((len(stem.phones), len(stem.phones) + 1, ()))
    return word


def us_spelling(word: str, known: Container[str]) -> str:
    """The known word that one or two respellings give, as "colourise" needs. Otherwise the word itself."""
    if word in known and word not in READINGS["misread-british"]:
        return word
    once = _respelled(word)
    twice = [again for spelling in once for again in _respelled(spelling)]
    return next((spelling for spelling in [*once, *twice] if spelling in known and _is_no_name(spelling)), word)


def _is_no_name(word: str) -> bool:
    """An unknown short name may be one letter away from a known one."""
    return len(word) > _LONGEST_SHORT_NAME or word_class(word) is not None


def _respelled(word: str) -> list[str]:
    return [pattern.sub(us, word) for pattern, us in _RESPELLINGS if pattern.search(word)]


@cache
def _weights() -> dict[str, np.ndarray]:
    with np.load(VENDOR / "g2p.npz") as archive:
        return dict(archive)


def _step(side: str, token: int, state: np.ndarray) -> np.ndarray:
    weights = _weights()
    fed = (weights[f"{side}_w_ih"] @ weights[f"{side}_emb"][token] + weights[f"{side}_b_ih"]).reshape(3, -1)
    kept = (weights[f"{side}_w_hh"] @ state + weights[f"{side}_b_hh"]).reshape(3, -1)
    reset, update = 0.5 + 0.5 * np.tanh((fed[:2] + kept[:2]) / 2)  # the logistic function
    return update * state + (1 - update) * np.tanh(fed[2] + reset * kept[2])


def guess_phones(word: str) -> list[str]:
    weights = _weights()
    state = np.zeros(weights["enc_w_hh"].shape[1], np.float32)
    for token in [*(_FIRST_LETTER + ord(letter) - ord("a") for letter in word if "a" <= letter <= "z"), _END_OF_WORD]:
        state = _step("enc", token, state)
    symbols: list[str] = []
    token = _START
    while len(symbols) < 2 * len(word) + 2:
        state = _step("dec", token, state)
        first_allowed = _STOP if symbols else _FIRST_PHONE
        token = first_allowed + int(np.argmax((weights["fc_w"] @ state + weights["fc_b"])[first_allowed:]))
        if token == _STOP:
            break
        symbols.append(_SYMBOLS[token - _FIRST_PHONE])
    return symbols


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
