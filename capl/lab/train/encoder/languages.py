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

# Hiragana by their first sound. Each row has the five vowels in order.
ROWS = {
    "": "あいうえお",
    "K": "かきくけこ",
    "G": "がぎぐげご",
    "S": "さしすせそ",
    "Z": "ざじずぜぞ",
    "T": "たちつてと",
    "D": "だぢづでど",
    "N": "なにぬねの",
    "HH": "はひふへほ",
    "B": "ばびぶべぼ",
    "P": "ぱぴぷぺぽ",
    "M": "まみむめも",
    "Y": "や ゆ よ",
    "DX": "らりるれろ",
    "W": "わ    ",
}
VOWELS = ("AA", "IY", "UW", "EH", "OW")
MORAE = {kana: [*onset.split(), vowel] for onset, row in ROWS.items() for kana, vowel in zip(row, VOWELS, strict=True)}
MORAE |= {"し": ["SH", "IY"], "じ": ["JH", "IY"], "ち": ["CH", "IY"], "つ": ["T", "S", "UW"], "づ": ["Z", "UW"]}
MORAE |= {"ふ": ["F", "UW"], "ん": ["N"], "っ": [], "ー": []}
GLIDED = {"ゃ": "AA", "ゅ": "UW", "ょ": "OW"}
MERGED = {("OW", "UW"): "OW", ("EH", "IY"): "EY", ("AA", "IY"): "AY", ("OW", "IY"): "OY", ("AA", "UW"): "AW"}
VOICELESS = {"K", "S", "SH", "T", "CH", "HH", "F", "P"}
HISSED = {("S", "UW"), ("SH", "IY")}
NASAL_BEFORE = {"P": "M", "B": "M", "M": "M", "K": "NG", "G": "NG"}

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


def nearest_english_phones(kana: str) -> list[str] | None:
    """None for kana that have no labels here.

    A high vowel is devoiced between voiceless sounds. After a stop it is still a whispered vowel, and keeps its label.
    After S or SH only the hiss is left.
    """
    if not set(kana) <= {*MORAE, *GLIDED} or kana.startswith(tuple(GLIDED)):
        return None
    phones: list[str] = []
    for character in kana:
        if character in GLIDED:
            phones[-1:] = ["Y"] * (phones[-2] not in ("SH", "CH", "JH")) + [GLIDED[character]]
            continue
        for phone in MORAE[character]:
            if phones and (phones[-1], phone) in MERGED:
                phones[-1] = MERGED[phones[-1], phone]
            elif phones[-1:] == ["N"] and phone in NASAL_BEFORE:
                phones[-1:] = dict.fromkeys([NASAL_BEFORE[phone], phone])
            elif phones[-1:] != [phone]:
                phones.append(phone)
    triples = zip(["", *phones], phones, [*phones[1:], ""], strict=False)
    return [b for a, b, c in triples if (a, b) not in HISSED or c not in (*VOICELESS, "")]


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
