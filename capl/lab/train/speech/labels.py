"""Phone labels for native speech, which comes with words and not with the phones that were said."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from capl.alignment.network import build_network
from capl.alignment.paths import BestPath
from capl.alignment.timing import token_spans
from capl.audio.speech import find_speech
from capl.core.costs import Costs
from capl.core.emissions import Recognizer
from capl.core.frames import HOP
from capl.core.phones import LABELS
from capl.corpus.recording import Recording
from capl.packs.sites import SiteFinder
from capl.text.dictionary import Dictionary
from capl.text.words import read_words

_NATIVE_ONLY = Costs(3.0, *[math.inf] * 9)
_PHRASE_WORDS = 12


@dataclass(frozen=True)
class LabelledWord:
    text: str
    phones: tuple[str, ...]
    edges: np.ndarray  # [phones + 1]: where each starts, and the last ends, in samples


@dataclass(frozen=True)
class Labelled:
    samples: np.ndarray
    speaker: str | None
    words: Sequence[LabelledWord]

    def excerpt(self, first: int, end: int) -> "Labelled":
        """words[first:end], cut halfway through the pauses around them."""
        words = self.words
        start = (words[first - 1].edges[-1] + words[first].edges[0]) // 2 if first else 0
        stop = (words[end - 1].edges[-1] + words[end].edges[0]) // 2 if end < len(words) else len(self.samples)
        moved = [replace(word, edges=word.edges - start) for word in words[first:end]]
        return Labelled(self.samples[start:stop], self.speaker, moved)

    def phrases(self) -> list["Labelled"]:
        count = -(-len(self.words) // _PHRASE_WORDS)
        runs = np.array_split(np.arange(len(self.words)), count) if count else []
        return [self.excerpt(own[0], own[-1] + 1) for own in runs]


def label_natives(recognizer: Recognizer, natives: Iterable[Recording]) -> Iterator[Labelled]:
    """Lets a recognizer choose among the phones that each native may have said."""
    dictionary, finder = Dictionary(), SiteFinder(())
    for recording in natives:
        speech = find_speech(recording.load())
        heard = recognizer([speech.samples])[0]
        network, frames = (
            build_network(read_words(recording.text, dictionary), finder, _NATIVE_ONLY),
            len(heard.log_probs),
        )
        silent = speech.silent(frames)
        path = BestPath.find([(network, slice(0, frames))], network.places, heard.log_probs, silent, _NATIVE_ONLY)
        spans = (token_spans(path.onsets, path.ends, path.place, silent) * HOP).astype(int)
        words = []
        for index, tokens in path.runs():
            phones = tuple(LABELS[label] for label in path.labels[tokens])
            edges = np.r_[spans[tokens, 0], spans[tokens[-1], 1]]
            words.append(LabelledWord(network.places[index].form.pronunciation.spelling, phones, edges))
        if words:
            yield Labelled(speech.samples, recording.speaker, words)
