"""Reads the Speech Accent Archive. Where it has no table of labels, they are made from the phoneticians' IPA."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from capl.core.errors import CaplError
from capl.core.phones import from_symbol
from capl.corpus.transcribed import (
    PhoneLabel,
    Transcribed,
    TranscribedWord,
    match_phones,
    read_transcribed,
    read_unlabelled,
)
from capl.text.dictionary import Dictionary
from capl.text.words import Word, read_words

_NATIVE_SHARE = 0.03  # a change that this many US natives were transcribed with is no clear error

_MARKS = "[\u02b0-\u02ff\u0300-\u036f]*"
_SOUND = re.compile(f"(?:[aeɛɔo]{_MARKS}ɪ|[aoə]{_MARKS}ʊ|t{_MARKS}ʃ|d{_MARKS}ʒ|[^ʔˈˌ]){_MARKS}")
# Voiceless, voiced, raised, lowered, advanced and retracted: the sound is on its way to another.
_SHIFTED = "\u0325\u032c\u031d\u031e\u031f\u0320"
_OWN = {"r": "DX", "ɛɪ": "EY", "ǝ": "AH"}  # the archive's r is a trill
_BETWEEN = {"a": "AA", "x": "HH", "χ": "HH", "β": "B", "ɣ": "G", "ʁ": "R", "ʀ": "R", "ʋ": "V", "œ": "ER", "ɵ": "AH"}
_BETWEEN |= {"ɘ": "AH", "ɤ": "AH", "ʈ": "T", "ɖ": "D", "ɭ": "L", "ɳ": "N"}


def read_archive(folder: Path, dictionary: Dictionary) -> list[Transcribed]:
    corpus, labels = folder / "speakers.csv", folder / "phones.csv"
    if not corpus.is_file():
        raise CaplError(f"{folder} has no speakers.csv; docs/data.md says how to make it from the archive's pages")
    if labels.is_file():
        return read_transcribed(corpus, labels, dictionary)
    items = [_labelled(item, dictionary) for item in read_unlabelled(corpus)]
    natives = [item for item in items if item.is_us_native]
    if not natives:
        raise CaplError(f"{corpus} has no US native by its l1 and country, so no variant can be told from an error")
    counts = Counter((index, own[:3]) for item in natives for index, word in item.words.items() for own in word.labels)
    native = {change for change, count in counts.items() if count >= _NATIVE_SHARE * len(natives)}

    def excused(index: int, word: TranscribedWord) -> TranscribedWord:
        is_native = [own.verdict == "wrong" and (index, own[:3]) in native for own in word.labels]
        labels = (own._replace(verdict="unclear") if is_native[at] else own for at, own in enumerate(word.labels))
        return replace(word, labels=tuple(labels))

    return [replace(item, words={index: excused(index, word) for index, word in item.words.items()}) for item in items]


def _labelled(item: Transcribed, dictionary: Dictionary) -> Transcribed:
    row = item.recording.row
    assert row
    words, ipa = read_words(item.recording.text, dictionary), row.required("ipa").strip("[]")
    said = ipa.split("|" if "|" in ipa else None)
    if len(said) != len(words):
        raise row.error(
            f"its ipa has {len(said)} words, and its text {len(words)}. "
            "Put | between the words, and nothing in the place of one that was not read"
        )
    return replace(item, words={at: _word(words[at], own) for at, own in enumerate(said) if own.strip()})


def _word(word: Word, ipa: str) -> TranscribedWord:
    phones = tuple(phone for spoken in word.usual for phone in spoken.phones)
    if "ER" in phones:
        ipa = re.sub(f"[əɜ]{_MARKS}ɹ", "ɝ", unicodedata.normalize("NFD", ipa))
    return TranscribedWord(word.text, phones, tuple(_labels(phones, list(_sounds(ipa)))))


def _sounds(ipa: str) -> Iterator[tuple[str, bool]]:
    """The nearest English phone to each sound, and whether it is clearly that one. A glottal stop is passed over."""
    for sound in _SOUND.findall("".join(unicodedata.normalize("NFD", ipa).split())):
        letters = re.sub(_MARKS, "", sound)
        if phone := "ER" if "˞" in sound and letters in "əɜ" else _OWN.get(letters) or _BETWEEN.get(letters):
            yield phone, letters not in _BETWEEN
        elif phone := from_symbol(letters):
            yield phone, set(sound).isdisjoint(_SHIFTED)


def _labels(phones: Sequence[str], sounds: Sequence[tuple[str, bool]]) -> Iterator[PhoneLabel]:
    partners = match_phones(phones, [said for said, _ in sounds])
    for at, (phone, partner) in enumerate(zip(phones, partners, strict=True)):
        said, is_clear = (None, True) if partner is None else sounds[partner]
        yield PhoneLabel(at, phone, said, "unclear" if not is_clear else "right" if said == phone else "wrong")
    for index, (said, _) in enumerate(sounds):
        if index not in partners:
            before = [at for at, partner in enumerate(partners) if partner is not None and partner < index]
            is_the_vowels_r = said in ("R", "DX") and "ER" in phones
            yield PhoneLabel(max(before, default=-1) + 1, None, said, "unclear" if is_the_vowels_r else "wrong")
