"""Native speech for the recognizer: labelled with the phones that the teacher heard, and with errors spliced into it.

The encoder expects real words, and hears them most stubbornly in real voices. So an error is made of sounds that the
same speaker said elsewhere. Every cut lies in the middle of a phone, so that the glide from one phone to the next is a
real one. These edits are synthetic too.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from capl.alignment.network import build_network
from capl.alignment.paths import BestPath
from capl.alignment.timing import token_spans
from capl.audio.speech import find_speech
from capl.core.costs import Costs
from capl.core.emissions import Recognizer
from capl.core.errors import CaplError
from capl.core.frames import HOP
from capl.core.phones import LABELS
from capl.corpus.recording import Recording
from capl.lab.experiment.parallel import forkable
from capl.lab.train.encoder.teacher import teacher_folder
from capl.lab.train.graph import Stage
from capl.lab.train.records import read_records, write_records
from capl.lab.train.work import Work
from capl.packs.rules import Variant
from capl.packs.sites import SiteFinder
from capl.recognizer.batching import load_recognizer
from capl.text.dictionary import Dictionary
from capl.text.pronunciation import Pronunciation
from capl.text.words import read_words
from capl.voices.accents import Accent
from capl.voices.synthesis import SpokenPhrase

PAUSE = ""  # stands for a phone, where a glide starts or ends in silence

_FILE = "natives.safetensors"
_NATIVE_ONLY = Costs(3.0, *[math.inf] * 9)
_PHRASE_WORDS = 12

_SAME_SOUND_RATE = 0.1  # a glide replaced by its like, so that a splice is no sign of an error
_MIN_PAUSE = 3 * HOP
_FADE = 80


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

    @property
    def phones(self) -> tuple[str, ...]:
        return tuple(phone for word in self.words for phone in word.phones)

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
        network = build_network(read_words(recording.text, dictionary), finder, _NATIVE_ONLY)
        frames = len(heard.log_probs)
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


def _recordings(work: Work) -> list[Recording]:
    """A third of Mini LibriSpeech is as much as a short training can use."""
    return [*work.data.heard_natives, *work.data.more_natives[::3], *work.data.volunteers("heard")]


def run(work: Work) -> None:
    recognizer = load_recognizer(teacher_folder(work), forkable(work.options, work.jobs).device)
    chosen = _recordings(work)[:: max(1, round(1 / work.scale))]

    def record(recording: Recording) -> dict[str, object]:
        words = []
        with suppress(CaplError):  # a volunteer's clip may be silent, or its text hold a word that cannot be read
            words = [word for speech in label_natives(recognizer, [recording]) for word in speech.words]
        return {"id": recording.id, "words": [(own.text, own.phones, own.edges.tolist()) for own in words]}

    write_records(work.folder / _FILE, list(work.map(record, chosen, "Labelling the natives")))


def labelled_natives(work: Work) -> Iterator[tuple[Recording, Labelled]]:
    labels = {record["id"]: record["words"] for record in read_records(work.folder / _FILE)}
    recordings = [own for own in _recordings(work) if labels.get(own.id)]
    speech = work.map(lambda own: find_speech(own.load()).samples, recordings, "Reading the natives")
    for recording, samples in zip(recordings, speech, strict=True):
        words = [LabelledWord(text, tuple(phones), np.array(edges)) for text, phones, edges in labels[recording.id]]
        yield recording, Labelled(samples, recording.speaker, words)


class _Unit(NamedTuple):
    phone: str
    middle: int | None  # in samples; None for a phone that the recording lacks


def _units(speech: Labelled, said: Sequence[Sequence[Variant]]) -> list[_Unit]:
    """The phones and pauses of a recording, after each word's changes."""
    units, previous_end = [_Unit(PAUSE, 0)], None
    for word, changes in zip(speech.words, said, strict=True):
        if previous_end is not None and word.edges[0] - previous_end >= _MIN_PAUSE:
            units.append(_Unit(PAUSE, int(previous_end + word.edges[0]) // 2))
        own = list(map(_Unit, word.phones, ((word.edges[:-1] + word.edges[1:]) // 2).tolist()))
        for start, end, phones in sorted(changes, reverse=True):
            own[start:end] = [_Unit(phone, None) for phone in phones]
        units, previous_end = units + own, word.edges[-1]
    return [*units, _Unit(PAUSE, len(speech.samples))]


class SplicedVoice:
    """One speaker's glides from each phone to each next one."""

    def __init__(self, recordings: Sequence[Labelled]) -> None:
        self._glides: dict[tuple[str, str], list[np.ndarray]] = defaultdict(list)
        for speech in recordings:
            for first, second in itertools.pairwise(_units(speech, [()] * len(speech.words))):
                if len(glide := speech.samples[first.middle : second.middle]) > 2 * _FADE:
                    self._glides[first.phone, second.phone].append(glide)

    def can_say(self, units: Sequence[_Unit], original: set[tuple[_Unit, _Unit]]) -> bool:
        pairs = itertools.pairwise(units)
        return all(pair in original or (pair[0].phone, pair[1].phone) in self._glides for pair in pairs)

    def respeak(self, speech: Labelled, accent: Accent, rng: np.random.Generator) -> SpokenPhrase:
        """Only those of the accent's changes are made for which the speaker has the glides."""
        said: list[list[Variant]] = [[] for _ in speech.words]
        original = set(itertools.pairwise(_units(speech, said)))
        for word, changes in zip(speech.words, said, strict=True):
            for change in accent.changes(_pronunciation(word), rng):
                if not any(map(change.overlaps, changes)):
                    changes.append(change)
                    if not self.can_say(_units(speech, said), original):
                        changes.pop()
        units, pieces = _units(speech, said), []
        for first, second in itertools.pairwise(units):
            glides = self._glides.get((first.phone, second.phone), [])
            if (first, second) in original and not (glides and rng.random() < _SAME_SOUND_RATE):
                pieces.append((speech.samples[first.middle : second.middle], True))
            else:
                pieces.append((glides[rng.integers(len(glides))], False))
        phones = [unit.phone for unit in units if unit.phone != PAUSE]
        return SpokenPhrase(_join(pieces), speech.speaker, " ".join(word.text for word in speech.words), [phones])


def _pronunciation(word: LabelledWord) -> Pronunciation:
    """The heard phones carry no stress, so a short AH stands for a schwa."""
    is_short = np.diff(word.edges) < 4 * HOP
    symbols = ["AH0" if phone == "AH" and short else phone for phone, short in zip(word.phones, is_short, strict=True)]
    return Pronunciation.parse(word.text, symbols)


def _join(pieces: Sequence[tuple[np.ndarray, bool]]) -> np.ndarray:
    """Each piece says whether it is the recording's own. Two of those meet as they did, and the others cross-fade."""
    joined, ramp = pieces[0][0], np.linspace(0, 1, _FADE, dtype=np.float32)
    for (_, was_own), (piece, is_own) in itertools.pairwise(pieces):
        if (was_own and is_own) or min(len(joined), len(piece)) < _FADE:
            joined = np.r_[joined, piece]
        else:
            joined = np.r_[joined[:-_FADE], joined[-_FADE:] * ramp[::-1] + piece[:_FADE] * ramp, piece[_FADE:]]
    return joined


def spliced_voices(natives: Sequence[Labelled]) -> dict[str | None, SplicedVoice]:
    by_speaker = defaultdict(list)
    for speech in natives:
        by_speaker[speech.speaker].append(speech)
    return {speaker: SplicedVoice(own) for speaker, own in by_speaker.items()}


def spliced_phrases(natives: Sequence[Labelled]) -> Iterator[SpokenPhrase]:
    """Endless phrases, each a native's own in a new accent."""
    rng, voices = np.random.default_rng(0), spliced_voices(natives)
    while True:
        for speech in (natives[index] for index in rng.permutation(len(natives))):
            if (accent := Accent.random(rng)).habits:
                yield voices[speech.speaker].respeak(speech, accent, rng)


STAGE = Stage("natives", run, (_FILE,), ("librispeech", "mini-librispeech", "common-voice"), ("teacher",))
