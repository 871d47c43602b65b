"""The clean speech that the recognizer learns from, in its kinds."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from capl.audio.augment import noise_without_speech
from capl.audio.decoding import load_audio
from capl.audio.speech import find_speech
from capl.core.errors import CaplError
from capl.core.frames import HOP, RATE
from capl.corpus.layouts.manifests import table_recording
from capl.corpus.tables import read_table
from capl.lab.train.encoder.natives import labelled_natives
from capl.lab.train.speech.kana import nearest_english_phones
from capl.lab.train.speech.labels import Labelled
from capl.lab.train.speech.splicing import spliced_voices
from capl.lab.train.speech.synthetic import PARTS
from capl.lab.train.work import Work
from capl.text.pronunciation import Pronunciation
from capl.voices.accents import Accent

# Of the frames. "programs" are the older synthesisers, and "words" are synthetic words said alone.
SHARES = {"learners": 0.24, "natives": 0.08, "splices": 0.2, "excerpts": 0.09, "kana": 0.03, "noise": 0.01}
SHARES |= {"phrases": 0.06, "programs": 0.02, "words": 0.11, "british": 0.1, "katakana": 0.06}

_LONGEST = 20 * RATE  # as long as the windows that the recognizer hears
_SHORTEST = 11 * HOP  # a shorter word cannot be made out alone
_WORD_COUNTS = {"natives": (4, 8, 12, 16, 40), "splices": (4, 7, 10, 14), "excerpts": (1, 1, 1, 2, 3)}


class Clip(NamedTuple):
    samples: np.ndarray  # of unit variance, with a margin of silence
    phones: tuple[str, ...] | None  # that were said. Nobody wrote down the learners', so the teacher's word stands.


def _spoken(table: Path) -> Iterator[tuple[partial, tuple[str, ...]]]:
    for row in read_table(table, ("audio", "spoken")):
        try:
            phones = Pronunciation.parse(row["audio"], row["spoken"].replace("|", " ")).phones
        except CaplError as error:
            raise row.error(error) from error
        yield partial(table_recording(row).load), phones


def _sources(work: Work) -> Iterator[tuple[str, partial, tuple[str, ...] | None]]:
    """Each recording's kind, what loads it, and its phones."""
    yield from (("learners", partial(rated.recording.load), None) for rated in work.data.heard_learners)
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
        self._natives = list(labelled_natives(work))
        self._voices = spliced_voices(self._natives)
        self._whole: dict[str, list[Clip]] = defaultdict(list)
        sources = list(_sources(work))
        speech = work.map(lambda source: find_speech(source[1]()).samples, sources, "Reading the speech")
        for (kind, _, phones), samples in zip(sources, speech, strict=True):
            if len(samples) <= _LONGEST:
                self._whole[kind].append(Clip(samples, phones))
        self.kinds = [kind for kind in SHARES if kind in (*self._whole, *_WORD_COUNTS, "noise")]
        lengths = [len(clip.samples) for own in self._whole.values() for clip in own]
        self.frames = (sum(lengths) + sum(len(own.samples) for own in self._natives)) // HOP

    def draw(self, kind: str, rng: np.random.Generator) -> Clip:
        if kind == "noise":
            return Clip(noise_without_speech(rng), ())
        if kind in self._whole:
            return self._whole[kind][int(rng.integers(len(self._whole[kind])))]
        speech = _excerpt(self._natives[int(rng.integers(len(self._natives)))], rng.choice(_WORD_COUNTS[kind]), rng)
        samples, phones = speech.samples, tuple(phone for word in speech.words for phone in word.phones)
        if kind == "splices" or (kind == "excerpts" and rng.random() < 0.5):
            spliced = self._voices[speech.speaker].respeak(speech, Accent.random(rng), rng)
            samples, phones = spliced.samples, tuple(spliced.phrase[0])
        if not samples.any():
            return self.draw(kind, rng)
        fade = np.minimum(np.arange(1, len(samples) + 1, dtype=np.float32) / rng.integers(40, 400), 1)
        return Clip(find_speech(samples * fade * fade[::-1]).samples, phones)


def _excerpt(speech: Labelled, count: int, rng: np.random.Generator) -> Labelled:
    """At least `count` words in a row, where the recording has them."""
    first = int(rng.integers(max(1, len(speech.words) - count + 1)))
    lengths = [word.edges[-1] - speech.words[first].edges[0] for word in speech.words[first:]]
    too_few, most = np.searchsorted(lengths, (_SHORTEST, _LONGEST)).tolist()
    count = min(max(count, too_few + 1), max(1, most))
    return speech.excerpt(first, first + count)
