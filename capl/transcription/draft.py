"""What a transcriber wrote, before it is held against the sound."""

import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from capl.audio.speech import Speech
from capl.core.frames import HOP
from capl.text.word_classes import is_function_word

_LONGEST, _SHORTEST = 1450, 900  # frames of a clip; Whisper hears 30 seconds at once
_PAUSE_FRAMES = 15
_FILLER = re.compile(r"(?i)u+[hm]+|e+r+m*|e+h+|a+h+|h*m{2,}|hm")
_DOUBLED_IN_GRAMMAR = ("that", "had", "very", "no")


class DraftWord(NamedTuple):
    spelling: str
    mark: str  # the punctuation after it
    probability: float  # by the transcriber


class Draft(NamedTuple):
    words: tuple[DraftWord, ...]
    english: float  # the probability that the speech is English


Transcriber = Callable[[Sequence[np.ndarray]], list[Draft]]


def clips_of(speech: Speech, start: int = 0, end: int | None = None) -> list[np.ndarray]:
    """The frames from `start` to `end`, cut at the quietest pauses."""
    end = end or len(speech.samples) // HOP
    loudness, cuts = np.convolve(speech.loudness(end), np.ones(_PAUSE_FRAMES), "same"), [start]
    while end - cuts[-1] > _LONGEST:
        earliest = cuts[-1] + _SHORTEST
        cuts.append(earliest + int(loudness[earliest : min(cuts[-1] + _LONGEST, end - _SHORTEST // 4)].argmin()))
    return [speech.samples[first * HOP : last * HOP] for first, last in itertools.pairwise([*cuts, end])]


def without_hesitations(words: Iterable[DraftWord]) -> list[DraftWord]:
    """The aligner then finds them as speech outside the text, which is where fluency looks for them."""
    kept = [word for word in words if not _FILLER.fullmatch(word.spelling)]
    return [word for word, after in itertools.zip_longest(kept, kept[1:]) if not (after and _is_repeated(word, after))]


def _is_repeated(word: DraftWord, after: DraftWord) -> bool:
    spelling = word.spelling.lower()
    is_same = spelling == after.spelling.lower() and word.mark in ("", ",")
    return is_same and is_function_word(spelling) and spelling not in _DOUBLED_IN_GRAMMAR


def text_of(words: Sequence[DraftWord]) -> tuple[str, dict[int, int]]:
    """Also the index of the word that starts at each offset."""
    pieces = [word.spelling + word.mark for word in words]
    offsets = itertools.accumulate((len(piece) + 1 for piece in pieces[:-1]), initial=0)
    return " ".join(pieces), {offset: index for index, offset in enumerate(offsets)}
