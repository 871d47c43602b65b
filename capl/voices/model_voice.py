"""The voice that learners copy: Kokoro's US or British English, speaking the phones that capl expects."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from capl.core.errors import CaplError
from capl.core.phones import PHONES, VOWELS, to_ipa
from capl.text.accents import Accent
from capl.text.dictionary import Dictionary
from capl.text.pronunciation import Pronunciation
from capl.text.tokens import plain_spelling
from capl.text.words import read_words
from capl.voices.kokoro import SHORT_PHRASE, read_styles, speak_alone, speak_symbols, trimmed

# For each accent, the model voice, and then the other speakers of the listening drills.
# Each must be among Kokoro's `PAUSING` voices.
VOICES = {"us": ("af_heart", "am_echo", "af_bella"), "gb": ("bm_george", "bm_lewis")}

# From IPA to Kokoro's symbols, which have one letter for each diphthong and affricate.
_US_SYMBOLS = {symbol: symbol for phone in PHONES for symbol in (to_ipa(phone), to_ipa(phone, 0))}
_US_SYMBOLS |= {"eɪ": "A", "aɪ": "I", "oʊ": "O", "aʊ": "W", "ɔɪ": "Y", "tʃ": "ʧ", "dʒ": "ʤ", "ɝ": "ɜɹ", "ɚ": "əɹ"}
_BRITISH_SYMBOLS = _US_SYMBOLS | {symbol: symbol for symbol in ("ɒ", "ɑː", "ɔː", "ɜː", "iː", "uː", "ɪə", "ʊə")}
_BRITISH_SYMBOLS |= {"æ": "a", "e": "ɛ", "eə": "ɛː", "əʊ": "Q"}
_STRESS_MARKS: dict[int | None, str] = {1: "ˈ", 2: "ˌ"}

_SLOW_TEMPO = 0.72
_LONGEST_PHRASE, _MOST_SYMBOLS = 300, 510  # the voice hurries as it nears its limit
# The dictionary stresses these as it does any word, but a sentence leaves them weak.
_WEAK_WORDS = frozenset(
    "a an the and or but as than that if of to at by for from in on with am is are was were be been do does have has "  # noqa: SIM905
    "had can could will would should i you he she it we they me him her us them my your his its our their".split()
)


class ModelVoice:
    """It speaks in its dictionary's accent, at 16 kHz. A `voice` above 0 is another speaker.

    The model downloads when it first speaks.
    """

    def __init__(self, dictionary: Dictionary | None = None, voice: int = 0) -> None:
        self._dictionary = dictionary or Dictionary()
        names = _voices_of(self._dictionary.accent)
        self.name = names[voice % len(names)]
        self._symbols = _BRITISH_SYMBOLS if Path(self.name).name.startswith("b") else _US_SYMBOLS

    def speak(self, text: str, slow: bool = False) -> np.ndarray:
        return np.concatenate([_speak_phrase(phrase, slow, self.name) for phrase in self.phrases(text)])

    def speak_word(self, word: Pronunciation, slow: bool = False) -> np.ndarray:
        """Any phones, so that a learner can also hear an error."""
        return _speak_phrase(f"{self._spelled(word if word.shown else self._in_accent(word))}.", slow, self.name)

    def phrases(self, text: str) -> Iterator[str]:
        """The text in Kokoro's symbols: each sentence, or each part of a very long one."""
        words = [word for word in read_words(text, self._dictionary) if word.usual]
        words = [word for word in words if not word.optional] or words
        if not words:
            raise CaplError("the text has no English words to speak", "text_empty")
        starts = [word.offset for word in words[1:]] + [len(text)]
        gaps = [text[word.offset + len(word.text) : start] for word, start in zip(words, starts, strict=True)]
        for _, group in itertools.groupby(zip(words, gaps, strict=True), lambda entry: entry[0].sentence):
            phrase = ""
            sentence = [(word.usual, _punctuation(gap)) for word, gap in group]
            for index, (spoken, mark) in enumerate(sentence):
                following = None if mark or index == len(sentence) - 1 else sentence[index + 1][0][0]
                for symbols in self._word_symbols(spoken, following):
                    if len(phrase) + len(symbols) > _LONGEST_PHRASE:
                        yield f"{phrase.rstrip(',')},"
                        phrase = ""
                    phrase = f"{phrase} {symbols}".lstrip()
                phrase += mark
            yield phrase if phrase[-1] in "?!" else f"{phrase.rstrip(',')}."

    def _word_symbols(self, spoken: Sequence[Pronunciation], following: Pronunciation | None) -> list[str]:
        """`following` is the next word, unless this one ends its clause."""
        pairs = itertools.zip_longest(spoken, [*spoken[1:], following])
        symbols = [self._spelled(word) + "ɹ" * _has_linking_r(word, after) for word, after in pairs]
        is_weak = len(spoken) == 1 and spoken[0].spelling in _WEAK_WORDS and following
        return [re.sub("[ˈˌ]", "", symbols[0])] if is_weak else symbols

    def _spelled(self, word: Pronunciation) -> str:
        """A symbol that the voice does not know gives way to the US one for its phone."""
        return "".join(
            _STRESS_MARKS.get(stress, "") + (self._symbols.get(symbol) or _US_SYMBOLS[to_ipa(phone, stress)])
            for symbol, phone, stress in zip(word.ipa, word.phones, word.stress, strict=True)
        )

    def _in_accent(self, word: Pronunciation) -> Pronunciation:
        """Phones alone do not tell British "hot" from "heart", so the word's entry lends its IPA where they agree."""
        written, spelling = self._dictionary.accent.written(word), plain_spelling(word.spelling).lower()
        if not self._dictionary.accent.base or spelling not in self._dictionary:
            return written
        matches = {
            entry: SequenceMatcher(None, word.symbols, entry.symbols) for entry in self._dictionary.pronounce(spelling)
        }
        nearest = max(matches, key=lambda entry: matches[entry].ratio())
        shown = list(written.ipa)
        for own, theirs, length in matches[nearest].get_matching_blocks():
            shown[own : own + length] = nearest.ipa[theirs : theirs + length]
        return replace(word, shown=tuple(shown))


def _voices_of(accent: Accent) -> tuple[str, ...]:
    """A plugin's accent may name a Kokoro voice file, beside its own."""
    if accent.voice in VOICES:
        return VOICES[accent.voice]
    path = (accent.files[0].parent if accent.files else Path()) / accent.voice
    if path.suffix != ".bin" or not path.is_file():
        choices = ", ".join(VOICES)
        raise CaplError(f"the voice of the accent {accent.code!r} must be {choices} or a Kokoro .bin file, not {path}")
    return (str(path),)


def _has_linking_r(word: Pronunciation, following: Pronunciation | None) -> bool:
    """British "far" has no R, but "far away" has one."""
    return following is not None and following.phones[0] in VOWELS and len(word.phones) - 1 in word.silent_rs


def _punctuation(gap: str) -> str:
    """What the voice should know of the marks after a word."""
    if re.search("[?？]", gap):
        return "?"
    if re.search("[!！]", gap):
        return "!"
    return "," if re.search("[,，、;:()—–]|--", gap) else ""


@cache
def _styles(voice: str) -> np.ndarray:
    """A style for each length of text. Only short texts' are stored for the speakers who say single words."""
    if voice.endswith(".bin"):
        return read_styles(Path(voice))
    stored = load_file(Path(__file__).with_suffix(".safetensors"))[voice]
    return np.pad(stored, ((0, _MOST_SYMBOLS - len(stored)), (0, 0)), "edge")


def _speak_phrase(symbols: str, slow: bool, voice: str) -> np.ndarray:
    samples = (_speak_short if len(symbols) < SHORT_PHRASE else _speak_long)(symbols, voice)
    if not slow:
        return samples
    from capl.audio.augment import change_tempo  # slow to import

    return change_tempo(samples, _SLOW_TEMPO)  # asked to speak slowly, Kokoro adds a vowel before the first word


@lru_cache(maxsize=50)  # a sentence is played, slowed and drawn
def _speak_long(symbols: str, voice: str) -> np.ndarray:
    return trimmed(speak_symbols(symbols, _styles(voice), 1))


@lru_cache(maxsize=1000)  # a class practises the same few hundred words again and again
def _speak_short(symbols: str, voice: str) -> np.ndarray:
    return speak_alone(symbols, _styles(voice))
