"""Labels real speech in other languages with the nearest English phones.

It has what learners bring to English, such as taps, pure vowels and stops with no aspiration, and no English word
that could stand in for listening.
"""

import re
import subprocess
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from capl.core.phones import from_symbol
from capl.corpus.recording import Recording
from capl.lab.experiment.volunteers import read_common_voice
from capl.lab.train.speech.kana import nearest_english_phones

JAPANESE = "ja"
# Their spelling follows their sounds, so that eSpeak NG's phones can be trusted.
LANGUAGES = (JAPANESE, "es", "it", "id", "eo", "eu", "ca", "el", "ro", "ia", "cs", "ka", "pl", "tr", "fi")

_CLIPS = 100  # of each language
_UNHEARD_MARKS = re.compile("[ˈˌːʰʲ\u0303\u0329\u033a\u033b]")
_NEAREST = {"r": "DX", "e": "EH", "ɨ": "IH", "β": "B", "ɣ": "G", "ʋ": "V", "ç": "HH", "ʝ": "Y", "c": "K", "ɟ": "G"}
_NEAREST |= {"q": "K", "ɲ": "N Y", "ʎ": "L Y", "ts": "T S", "dz": "D Z", "ss": "S", "oi": "OY"}
_NEAREST |= {"ɪ": "IY", "ʊ": "UW"}  # eSpeak NG's way to write them unstressed: these languages have no lax vowels
_HIRAGANA = {code: code - 0x60 for code in range(ord("ァ"), ord("ヶ") + 1)} | {ord("ヲ"): ord("お")}
_ONE_WORD = re.compile("[ぁ-ん]{1,3}")  # such as a digit, in which the tokenizer would find particles


def _spoken_by_espeak(text: str, language: str) -> list[str] | None:
    """None if a sound has no near English one, as the front rounded vowels."""
    command = ["espeak-ng", "-q", "--ipa", "--sep= ", "-v", language]
    ipa = subprocess.run(command, input=text, capture_output=True, encoding="utf-8", check=True).stdout
    phones: list[str] = []
    for symbol in _UNHEARD_MARKS.sub("", ipa).split():
        for part in [symbol] if symbol in _NEAREST or from_symbol(symbol) else symbol:
            if not (nearest := _NEAREST.get(part) or from_symbol(part)):
                return None
            phones += [phone for phone in nearest.split() if phones[-1:] != [phone]]
    return phones


@cache
def _tokenizer() -> Any:
    from janome.tokenizer import Tokenizer

    return Tokenizer()


def _spoken_in_japanese(text: str) -> list[str] | None:
    if _ONE_WORD.fullmatch(text):
        return nearest_english_phones(text)
    words = [token.phonetic for token in _tokenizer().tokenize(text) if not token.part_of_speech.startswith("記号")]
    return nearest_english_phones("".join(words).translate(_HIRAGANA))


def labelled_clips(folder: Path) -> Iterator[tuple[str, Recording, tuple[str, ...]]]:
    """From a release of Common Voice, with each clip's language."""
    for language in LANGUAGES:
        for recording in read_common_voice(folder / language)[:_CLIPS] if (folder / language).is_dir() else ():
            text = recording.text
            if phones := _spoken_in_japanese(text) if language == JAPANESE else _spoken_by_espeak(text, language):
                yield language, recording, tuple(phones)
