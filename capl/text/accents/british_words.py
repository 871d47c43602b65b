"""The British dictionary of misaki, which is written in Kokoro's symbols."""

import json
import re
from collections.abc import Container, Iterator, Mapping
from functools import cached_property

from capl.text.accents.accent import Accent
from capl.text.pronunciation import Pronunciation
from capl.text.vendor import VENDOR

_SOUND = re.compile("[ˈˌ]?(?:[ɪʊ]ə|.ː?)")
_IPA = {"A": "eɪ", "I": "aɪ", "Q": "əʊ", "W": "aʊ", "Y": "ɔɪ", "a": "æ", "ʌ": "ɐ", "ᵊ": "ə", "ʧ": "tʃ", "ʤ": "dʒ"}
_SPELLS_CENTRING_VOWEL = re.compile("(ea|[eiou])r")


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
