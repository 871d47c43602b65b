"""An accent's words, with their plurals and contractions, a pack's names and the user's own words."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from capl.core.errors import CaplError
from capl.core.files import read_text
from capl.core.phones import CLASSES, VOWELS
from capl.text.accents import Accent, us_accent
from capl.text.accents.loading import Entries, user_lines
from capl.text.british import us_spelling
from capl.text.g2p import guess_phones
from capl.text.names import NameRules, with_english_stress
from capl.text.pronunciation import Pronunciation, fold_variants
from capl.text.reference import given_pronunciation

# After a vowel, and after a consonant.
CONTRACTED = {
    "n't": ("N T", "AH0 N T"),
    "'ve": ("V", "AH0 V"),
    "'ll": ("L", "AH0 L"),
    "'d": ("D", "AH0 D"),
    "'re": ("ER0", "ER0"),
    "'m": ("M", "AH0 M"),
}


def _user_entries(text: str, source: Path) -> Entries:
    entries: Entries = {}
    for number, word, symbols in user_lines(text):
        try:
            given_pronunciation(word, symbols, us_accent())
        except CaplError as error:
            raise CaplError(f"{source}, line {number}: {error}") from error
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
