"""Carries an accent's own sound of a word over to the forms and compounds that its dictionary lacks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from capl.text.pronunciation import Pronunciation
from capl.text.word_classes import word_class

_SUFFIXES = re.compile(r"'?s|s'|es|e?d|ings?|e?rs?|e?st|ly|ness|less|ful|fully|ments?|able|y")
_SHORTEST_STEM, _SHORTEST_SECOND_WORD = 3, 4


def stems(word: str) -> Iterator[str]:
    """The words that this one may be built on, the longest first: "dance" for "dancing"."""
    for cut in range(len(word) - 1, _SHORTEST_STEM - 1, -1):
        stem, rest = word[:cut], word[cut:]
        if _SUFFIXES.fullmatch(rest):
            yield from (stem + "e", stem) if rest[0] in "aeiy" else (stem,)
            if stem.endswith("i"):
                yield stem[:-1] + "y"
        elif len(rest) >= _SHORTEST_SECOND_WORD and word_class(rest):
            yield stem


def with_stem(
    words: Sequence[Pronunciation], derived: Sequence[Pronunciation], listed: Sequence[Pronunciation]
) -> list[Pronunciation]:
    """`words`, with each `listed` sound of their stem in place of the `derived` one that they start with."""
    found = []
    for word in words:
        opening = [stem for stem in derived if word.symbols[: len(stem.phones)] == stem.symbols]
        if stem := max(opening, key=lambda stem: len(stem.phones), default=None):
            # Of a homograph's sounds, such as those of "use" and "record", only one fits this word.
            fitting = [own for own in listed if own.phones[-1] == stem.phones[-1]]
            fitting = [own for own in fitting if _stressed_syllable(own) == _stressed_syllable(stem)] or fitting
            found += [_joined(own, word, len(stem.phones)) for own in fitting]
    return found


def _stressed_syllable(word: Pronunciation) -> int | None:
    levels = [level for level in word.stress if level is not None]
    return levels.index(1) if 1 in levels else None


def _joined(stem: Pronunciation, word: Pronunciation, cut: int) -> Pronunciation:
    shift = len(stem.phones) - cut
    casual = [(start + shift, end + shift, said) for start, end, said in word.casual if start >= cut]
    return replace(
        word,
        phones=stem.phones + word.phones[cut:],
        stress=stem.stress + word.stress[cut:],
        shown=stem.ipa + word.ipa[cut:],
        casual=(*stem.casual, *casual),
        us_phones=(),
    )
