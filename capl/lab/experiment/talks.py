"""Read sentences that stand in for free speech: each speaker's are joined, and their text is withheld."""

import itertools
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np

from capl.audio.decoding import load_audio
from capl.core.frames import RATE
from capl.corpus.transcribed import Transcribed
from capl.lab.experiment.data import Data

FOREIGN_CORPUS = "japanese-words"

_SECONDS = 24  # and the sentence that passes it, so that most fill one of Whisper's clips
_WORD = re.compile(r"[^a-z']")


class Talk(NamedTuple):
    items: list[Transcribed]
    samples: np.ndarray

    @property
    def text(self) -> str:
        return " ".join(item.recording.text.rstrip(". ") + "." for item in self.items)


def talks_of(items: Sequence[Transcribed], each: int | None = None) -> list[Talk]:
    """At most `each` for a speaker."""
    by_speaker = itertools.groupby(sorted(items, key=lambda item: item.speaker), lambda item: item.speaker)
    return [talk for _, own in by_speaker for talk in itertools.islice(_joined(own), each)]


def _joined(items: Iterator[Transcribed]) -> Iterator[Talk]:
    chosen, pieces = [], []
    for item in items:
        chosen.append(item)
        pieces.append(item.recording.load())
        if sum(map(len, pieces)) > _SECONDS * RATE:
            yield Talk(chosen, np.concatenate(pieces))
            chosen, pieces = [], []
    if chosen:
        yield Talk(chosen, np.concatenate(pieces))


def foreign_talks(data: Data, count: int) -> list[np.ndarray]:
    """Lists of a dozen Japanese words, which are the only speech at hand that is not English."""
    words = data.japanese_words[:: max(1, len(data.japanese_words) // (12 * count))]
    return [np.concatenate([load_audio(audio) for audio, *_ in words[first::count]]) for first in range(count)]


def plain(word: str) -> str:
    return _WORD.sub("", word.lower())


def counterparts(written: Sequence[str], meant: Sequence[str]) -> list[range]:
    """For each word of a transcript, the words of the true text that it may stand for."""
    found: list[range] = []
    matcher = SequenceMatcher(None, list(map(plain, written)), list(map(plain, meant)), autojunk=False)
    for _, start, end, first, last in matcher.get_opcodes():
        is_paired = end - start == last - first
        found += [range(first + at, first + at + 1) if is_paired else range(first, last) for at in range(end - start)]
    return found
