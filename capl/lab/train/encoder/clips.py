"""The clean speech that the recognizer learns from, in its kinds."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from capl.audio.augment import noise_without_speech
from capl.audio.decoding import load_audio
from capl.audio.speech import find_speech
from capl.core.errors import CaplError
from capl.core.files import digest
from capl.core.frames import HOP, RATE
from capl.corpus.layouts.manifests import table_recording
from capl.corpus.recording import Recording
from capl.corpus.tables import read_table
from capl.lab.train.encoder.natives import labelled_natives
from capl.lab.train.speech.kana import nearest_english_phones
from capl.lab.train.speech.labels import Labelled
from capl.lab.train.speech.languages import JAPANESE, labelled_clips
from capl.lab.train.speech.splicing import spliced_voices
from capl.lab.train.speech.synthetic import PARTS
from capl.lab.train.work import Work
from capl.text.dictionary import Dictionary
from capl.text.pronunciation import Pronunciation
from capl.text.words import read_words
from capl.voices.accents import Accent


class Kind(NamedTuple):
    """A head learns from a clip's phones only where they are its own answer."""

    share: float  # of the frames
    is_said: bool = True  # the phones are those that were said. Where nobody wrote them down, the teacher's word stands
    is_meant: bool = False  # they are those that were meant
    is_alone: bool = False  # a word or two


KINDS = {
    "natives": Kind(0.13, is_meant=True),
    "excerpts": Kind(0.09, is_meant=True, is_alone=True),
    "splices": Kind(0.14),
    "US volunteers": Kind(0.06, is_meant=True),
    "other volunteers": Kind(0.06, is_said=False, is_meant=True),
    "commands": Kind(0.04, is_meant=True, is_alone=True),
    "learners": Kind(0.13, is_said=False, is_meant=True),
    "languages": Kind(0.11),
    "Japanese": Kind(0.02),
    "kana": Kind(0.04, is_alone=True),
    "noise": Kind(0.005, is_meant=True, is_alone=True),
    # Synthetic, and "programs" are the older synthesisers.
    "phrases": Kind(0.04),
    "programs": Kind(0.025),
    "words": Kind(0.06, is_meant=True, is_alone=True),
    "british": Kind(0.02),
    "katakana": Kind(0.03),
}

_LONGEST = 20 * RATE  # as long as the windows that the recognizer hears
_SHORTEST = 11 * HOP  # a shorter word cannot be made out alone
_WORD_COUNTS = {"natives": (4, 8, 12, 16, 24), "splices": (4, 7, 10, 14), "excerpts": (1, 1, 1, 2, 3)}
_PAUSE, _BEFORE_PAUSE_SHARE = 8 * HOP, 0.6
_TAKES = 60  # of one command, since ten words make up most of that corpus
_NORTH_AMERICAN = ("United States English", "Canadian English")


class Clip(NamedTuple):
    samples: np.ndarray  # of unit variance, with a margin of silence
    phones: tuple[str, ...]


def _spoken(table: Path) -> Iterator[tuple[partial, tuple[str, ...]]]:
    for row in read_table(table, ("audio", "spoken")):
        try:
            phones = Pronunciation.parse(row["audio"], row["spoken"].replace("|", " ")).phones
        except CaplError as error:
            raise row.error(error) from error
        yield partial(table_recording(row).load), phones


def _as_written(recording: Recording, dictionary: Dictionary) -> tuple[str, ...]:
    words = read_words(recording.text, dictionary, recording.phones)
    return tuple(phone for word in words for spoken in word.usual for phone in spoken.phones)


def _sources(work: Work) -> Iterator[tuple[str, partial, tuple[str, ...]]]:
    """Each recording's kind, what loads it, and its phones."""
    dictionary, takes = Dictionary(), Counter[str]()
    for rated in work.data.heard_learners:
        yield "learners", partial(rated.recording.load), _as_written(rated.recording, dictionary)
    for recording in sorted(work.data.words_alone("heard"), key=lambda own: digest(own.id)):
        takes[recording.text] += 1
        if takes[recording.text] <= _TAKES:
            yield "commands", partial(recording.load), _as_written(recording, dictionary)
    if folder := work.data.path("common-voice-languages"):
        for language, recording, said in labelled_clips(folder):
            yield "Japanese" if language == JAPANESE else "languages", partial(recording.load), said
    for audio, _, kana in work.data.japanese_words:
        if phones := nearest_english_phones(kana):
            yield "kana", partial(load_audio, audio), tuple(phones)
    tables = [("phrases", table) for table in work.data.given.get("spoken", ())]
    for part in PARTS:
        kind = part.style if part.style != "phrases" or "kokoro" in part.voice else "programs"
        tables += [(kind, table) for table in (work.speech / part.folder).glob("speech.jsonl")]
    yield from ((kind, *own) for kind, table in tables for own in _spoken(table))


class Clips:
    """Natives are cut, and errors spliced into them, anew at each draw. So no sentence can be learned by heart."""

    def __init__(self, work: Work) -> None:
        self._natives: list[Labelled] = []
        self._whole: dict[str, list[Clip]] = defaultdict(list)
        for recording, labelled in labelled_natives(work):
            if "accents" not in recording.columns:
                self._natives.append(labelled)
            else:
                kind = (
                    "US volunteers" if recording.columns["accents"].startswith(_NORTH_AMERICAN) else "other volunteers"
                )
                self._whole[kind].append(Clip(labelled.samples, _phones(labelled)))
        self._voices = spliced_voices(self._natives)
        sources = list(_sources(work))
        speech = work.map(lambda source: _speech(source[1]), sources, "Reading the speech")
        for (kind, _, phones), samples in zip(sources, speech, strict=True):
            if 0 < len(samples) <= _LONGEST:
                self._whole[kind].append(Clip(samples, phones))
        self.kinds = [kind for kind in KINDS if kind in (*self._whole, *_WORD_COUNTS, "noise")]
        lengths = [len(clip.samples) for own in self._whole.values() for clip in own]
        self.frames = (sum(lengths) + sum(len(own.samples) for own in self._natives)) // HOP

    def sample(self, count: int) -> list[np.ndarray]:
        """Clean, real sentences, of every kind in turn."""
        kinds = [kind for kind in self.kinds if KINDS[kind].is_meant and not KINDS[kind].is_alone]
        rng = np.random.default_rng(0)
        return [self.draw(kinds[number % len(kinds)], rng).samples for number in range(count)]

    def draw(self, kind: str, rng: np.random.Generator) -> Clip:
        if kind == "noise":
            return Clip(noise_without_speech(rng), ())
        if kind in self._whole:
            return self._whole[kind][int(rng.integers(len(self._whole[kind])))]
        speech = _excerpt(self._natives[int(rng.integers(len(self._natives)))], rng.choice(_WORD_COUNTS[kind]), rng)
        samples, phones = speech.samples, _phones(speech)
        if kind == "splices" or (kind == "excerpts" and rng.random() < 0.5):
            spliced = self._voices[speech.speaker].respeak(speech, Accent.random(rng), rng)
            samples, phones = spliced.samples, tuple(spliced.phrase[0])
        if not samples.any():
            return self.draw(kind, rng)
        fade = np.minimum(np.arange(1, len(samples) + 1, dtype=np.float32) / rng.integers(40, 400), 1)
        return Clip(find_speech(samples * fade * fade[::-1]).samples, phones)


def _speech(load: Callable[[], np.ndarray]) -> np.ndarray:
    """Empty for a volunteer's clip that is silent or clipped."""
    with suppress(CaplError):
        return find_speech(load()).samples
    return np.zeros(0)


def _phones(speech: Labelled) -> tuple[str, ...]:
    return tuple(phone for word in speech.words for phone in word.phones)


def _excerpt(speech: Labelled, count: int, rng: np.random.Generator) -> Labelled:
    """At least `count` words in a row, where the recording has them."""
    first = int(rng.integers(max(1, len(speech.words) - count + 1)))
    if count == 1 and rng.random() < _BEFORE_PAUSE_SHARE:  # such a word ends as one said alone does
        gaps = [after.edges[0] - word.edges[-1] for word, after in itertools.pairwise(speech.words)]
        first = int(rng.choice(np.flatnonzero(np.r_[gaps, _PAUSE] >= _PAUSE)))
    lengths = [word.edges[-1] - speech.words[first].edges[0] for word in speech.words[first:]]
    too_few, most = np.searchsorted(lengths, (_SHORTEST, _LONGEST)).tolist()
    count = min(max(count, too_few + 1), max(1, most))
    return speech.excerpt(first, first + count)
