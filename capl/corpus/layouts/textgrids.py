"""Reads a Praat TextGrid, and finds the transcript among its tiers.

Its long and its short text form are both one run of numbers, quoted texts and <flags>. Whatever else stands between
them is a comment.
"""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from capl.core.errors import CaplError
from capl.core.phones import from_symbol
from capl.corpus.layouts.files import without_tags

Interval = tuple[float, float, str]

_VALUE = re.compile(r'"((?:[^"]|"")*+)"|!.*|(?<![^\s=])([-+]?\.?\d\S*)|"')

_SENTENCE_TIER = re.compile(r"(utterance|sentence|phrase|transcript(ion)?|text|prompt)s?|orth(o|ography)?", re.I)
_WORD_TIER = re.compile(r"(.* - )?words?|ort(-mau)?", re.I)
_OTHER_TIER = re.compile(
    r"(.* - )?(phon\w*|segment|syllable|mau|kan(-mau)?|ipa|tone|break|note|comment|misc|error|gloss|translation"
    r"|silence|speaker)s?",
    re.I,
)
_PAUSES = {"sil", "sp", "spn", "pau", "#", "_"}


def read_interval_tiers(path: Path) -> dict[str, list[Interval]]:
    """By name. A name that comes again gets a number."""
    try:
        return _tiers(_values(_decoded(path.read_bytes())))
    except (StopIteration, ValueError) as error:
        raise CaplError(f"{path} is not a whole TextGrid; in Praat, save it again as a text file") from error


def _decoded(content: bytes) -> str:
    """The three encodings that Praat writes, in the order in which it tries them."""
    if content.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE)):
        return content.decode("utf-16")
    try:
        return content.decode("utf-8-sig")
    except UnicodeError:
        return content.decode("latin-1")


def _values(text: str) -> Iterator[str]:
    for found in _VALUE.finditer(text):
        if found[0] == '"':
            return  # a text that was cut off
        if found.lastindex:
            yield found[found.lastindex].replace('""', '"')


def _tiers(values: Iterator[str]) -> dict[str, list[Interval]]:
    _, kind, _, _ = next(values), next(values), next(values), next(values)
    if kind != "TextGrid":
        raise ValueError(kind)
    tiers: dict[str, list[Interval]] = {}
    for number in range(1, int(next(values, 0)) + 1):
        kind, name, _, _, count = next(values), next(values), next(values), next(values), int(next(values))
        if kind == "IntervalTier":
            intervals = [(float(next(values)), float(next(values)), next(values).strip()) for _ in range(count)]
            tiers[f"{name}_{number}" if name in tiers else name] = intervals
        else:
            for _ in range(2 * count):  # a point's time and mark
                next(values)
    return tiers


class Passage(NamedTuple):
    """A stretch of a recording with its words. `speaker` is the name of a tier that may be a person's."""

    start: float
    end: float | None
    text: str
    speaker: str | None = None


def read_passages(path: Path) -> list[Passage]:
    """A tier of sentences gives a passage for each, and a tier of single words gives one for the whole recording."""
    tiers = _labelled_tiers(path)
    for pattern in (_SENTENCE_TIER, _WORD_TIER):
        named = [name for name in tiers if pattern.fullmatch(name.strip())]
        if len(named) == 1:
            return _passages(tiers[named[0]], are_words=pattern is _WORD_TIER)
        if named:
            raise _unclear(path, named)
    # As the Montreal Forced Aligner takes them: a tier for each speaker.
    speakers = [name for name in tiers if not _OTHER_TIER.fullmatch(name.strip()) and not _holds_phones(tiers[name])]
    spans = [passage[:2] for name in speakers for passage in tiers[name]]
    take_turns = len(set(spans)) == len(spans) and not any(_holds_words(tiers[name]) for name in speakers)
    if not speakers or (len(speakers) > 1 and not take_turns):
        raise _unclear(path, list(tiers))
    return [passage._replace(speaker=name.strip()) for name in speakers for passage in _passages(tiers[name])]


def _labelled_tiers(path: Path) -> dict[str, list[Passage]]:
    tiers: dict[str, list[Passage]] = {}
    for name, entries in read_interval_tiers(path).items():
        # Praat shows a sound file from 0, whenever its TextGrid starts.
        intervals = (Passage(max(start, 0), end, without_tags(label)) for start, end, label in entries if end > 0)
        if spoken := [interval for interval in intervals if interval.text and interval.text.lower() not in _PAUSES]:
            tiers[name] = spoken
    return tiers


def _passages(intervals: list[Passage], are_words: bool = False) -> list[Passage]:
    if are_words or _holds_words(intervals):
        return [Passage(0, None, " ".join(interval.text for interval in intervals))]
    return intervals


def _holds_words(intervals: list[Passage]) -> bool:
    return all(" " not in interval.text for interval in intervals)


def _holds_phones(intervals: list[Passage]) -> bool:
    symbols = [symbol for interval in intervals for symbol in interval.text.split()]
    phones = sum(bool(from_symbol(symbol) or from_symbol(symbol.upper())) for symbol in symbols)
    return 2 * phones > len(symbols)


def _unclear(path: Path, tiers: list[str]) -> CaplError:
    if not tiers:
        return CaplError(f"{path} has no words in any tier", "text_missing")
    listed = ", ".join(map(repr, tiers))
    return CaplError(f"{path}: cannot tell which tier has the words ({listed}); name that one 'words' or 'sentences'")
