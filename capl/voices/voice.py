"""What every synthetic voice offers: it speaks given phones, with British vowels too, so any error can be spoken."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from capl.text.pronunciation import Pronunciation

Phrase = Sequence[Sequence[str]]  # words, each a sequence of ARPAbet symbols with stress digits

# ARPAbet has no symbols for these. Each is labelled with the phones that it sounds most like, so that no phone takes on
# a second sound: the vowel of "bird" has no R, and that of "lot" is rounded.
HEARD_AS = {"ɒ": "AO", "ɑː": "AA", "ɔː": "AO", "ɜː": "AH", "ɪə": "IH AH", "eə": "EH", "ʊə": "UH AH", "ə": "AH"}
_WITHOUT_ENTRY = {"AA": "ɑː", "AO": "ɔː", "ER": "ɜː"}  # for a vowel that an invented accent brought in


class Voice(Protocol):
    has_flap: bool

    def speak(self, phrase: Phrase, slowness: float, rng: np.random.Generator | None) -> np.ndarray:
        """With no `rng`, the same phrase always sounds the same."""


def spell(word: Sequence[str], symbols: dict[str, str], stress_marks: dict[str, str]) -> list[str]:
    """Each phone's symbol, looked up with the next phone, then with its stress digit, then alone."""
    spelled = []
    for symbol, following in zip(word, [*word[1:], "#"], strict=True):
        phone = symbol.rstrip("012")
        keys = (f"{symbol} {following}", f"{phone} {following}", symbol, phone)
        spelled.append(stress_marks.get(symbol[-1], "") + next(symbols[key] for key in keys if key in symbols))
    return spelled


def with_british_vowels(said: Sequence[str], word: Pronunciation) -> tuple[str, ...]:
    """`said` is the word in ARPAbet, perhaps with errors. Its British vowels become IPA with a stress digit."""
    shown = {symbol: ipa for symbol, ipa in zip(word.symbols, word.ipa, strict=True) if ipa in HEARD_AS}
    vowels = [shown.get(symbol) or _WITHOUT_ENTRY.get(symbol[:-1]) for symbol in said]
    return tuple(vowel + symbol[-1] if vowel else symbol for vowel, symbol in zip(vowels, said, strict=True))


def heard_labels(spoken: Sequence[str]) -> tuple[str, ...]:
    """In ARPAbet alone."""
    phones = []
    for symbol in spoken:
        if heard := HEARD_AS.get(symbol[:-1]):
            first, *others = heard.split()
            phones += [first + symbol[-1], *(f"{other}0" for other in others)]
        else:
            phones.append(symbol)
    return tuple(phones)
