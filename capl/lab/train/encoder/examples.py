"""What the recognizer learns from: clean clips of many kinds, each in another voice, tempo, room and microphone."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import Dataset

from capl.audio.augment import Surroundings, add_noise, noise_without_speech, shift_voice
from capl.audio.decoding import load_audio
from capl.audio.speech import find_speech
from capl.core.errors import CaplError
from capl.core.files import digest
from capl.core.frames import HOP, RATE, WINDOW
from capl.core.phones import LABEL_OF
from capl.corpus.layouts.manifests import table_recording
from capl.corpus.recording import Recording
from capl.corpus.tables import read_table
from capl.lab.train.encoder.languages import JAPANESE, labelled_clips, nearest_english_phones
from capl.lab.train.encoder.natives import Labelled, labelled_natives, spliced_voices
from capl.lab.train.speech.synthetic import PARTS
from capl.lab.train.work import Work
from capl.recognizer.builtin import real_frames
from capl.recognizer.network import window_inputs
from capl.text.dictionary import Dictionary
from capl.text.pronunciation import Pronunciation
from capl.text.words import read_words
from capl.voices.accents import Accent

Load = Callable[[], np.ndarray]

BATCH_FRAMES = 2000
POOL_FRAMES = 18 * BATCH_FRAMES  # are drawn together and sorted by length, so that little is padding

_CLEAN_SHARE, _SHIFTED_SHARE, _ABRUPT_SHARE, _UNEVEN_SHARE = 0.5, 0.5, 0.3, 0.12
_ADULT_SHIFTS, _LEARNER_SHIFTS = (0.88, 1.2), (0.88, 1.08)  # half of the learners are children already
_SLOWNESS = ((1, 1), (0.8, 1.25), (1.25, 1.9))
_SLOWNESS_SHARES, _SLOWNESS_SHARES_ALONE = (0.45, 0.45, 0.1), (0.5, 0.25, 0.25)
_MOST_FALL = 15  # dB, as when a reader turns away
_MARGIN = 11 * HOP  # of silence, that `find_speech` leaves at least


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


def _spoken(table: Path) -> Iterator[tuple[Load, tuple[str, ...]]]:
    for row in read_table(table, ("audio", "spoken")):
        try:
            phones = Pronunciation.parse(row["audio"], row["spoken"].replace("|", " ")).phones
        except CaplError as error:
            raise row.error(error) from error
        yield table_recording(row).load, phones


def _as_written(recording: Recording, dictionary: Dictionary) -> tuple[str, ...]:
    words = read_words(recording.text, dictionary, recording.phones)
    return tuple(phone for word in words for spoken in word.usual for phone in spoken.phones)


def _sources(work: Work) -> Iterator[tuple[str, Load, tuple[str, ...]]]:
    """Each recording's kind, what loads it, and its phones."""
    dictionary, takes = Dictionary(), Counter[str]()
    for rated in work.data.heard_learners:
        yield "learners", rated.recording.load, _as_written(rated.recording, dictionary)
    for recording in sorted(work.data.words_alone("heard"), key=lambda own: digest(own.id)):
        takes[recording.text] += 1
        if takes[recording.text] <= _TAKES:
            yield "commands", recording.load, _as_written(recording, dictionary)
    if folder := work.data.path("common-voice-languages"):
        for language, recording, said in labelled_clips(folder):
            yield "Japanese" if language == JAPANESE else "languages", recording.load, said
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
                is_american = recording.columns["accents"].startswith(_NORTH_AMERICAN)
                kind = "US volunteers" if is_american else "other volunteers"
                self._whole[kind].append(Clip(labelled.samples, labelled.phones))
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
        samples, phones = speech.samples, speech.phones
        if kind == "splices" or (kind == "excerpts" and rng.random() < 0.5):
            spliced = self._voices[speech.speaker].respeak(speech, Accent.random(rng), rng)
            samples, phones = spliced.samples, tuple(spliced.phrase[0])
        if not samples.any():
            return self.draw(kind, rng)
        fade = np.minimum(np.arange(1, len(samples) + 1, dtype=np.float32) / rng.integers(40, 400), 1)
        return Clip(find_speech(samples * fade * fade[::-1]).samples, phones)


def _speech(load: Load) -> np.ndarray:
    """Empty for a volunteer's clip that is silent or clipped."""
    with suppress(CaplError):
        return find_speech(load()).samples
    return np.zeros(0)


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


class Batch(NamedTuple):
    inputs: Tensor  # [batch, frames, inputs]
    real: Tensor  # [batch, frames]: False for the padding
    labels: Tensor  # [batch, phones]
    is_said: Tensor  # [batch]: see `Kind`
    is_meant: Tensor
    lengths: tuple[list[int], list[int]]  # of each row's frames, and of its labels

    def to(self, device: torch.device) -> "Batch":
        return Batch._make(own.to(device, non_blocking=True) if isinstance(own, Tensor) else own for own in self)


class _Example(NamedTuple):
    kind: Kind
    phones: tuple[str, ...]
    windows: np.ndarray  # [frames, samples]


class Examples(Dataset):
    """Each item is a pool of batches. It is the same for the same number, so that training can resume."""

    def __init__(self, clips: Clips, surroundings: Surroundings) -> None:
        self._clips, self._surroundings = clips, surroundings

    def __getitem__(self, pool: int) -> list[Batch]:
        rng, drawn = np.random.default_rng(pool), []
        for name in self._clips.kinds:
            wanted = POOL_FRAMES * KINDS[name].share / sum(KINDS[own].share for own in self._clips.kinds)
            while wanted > rng.random() * len((clip := self._clips.draw(name, rng)).samples) / HOP:
                drawn.append(self._example(name, clip, rng))
                wanted -= len(drawn[-1].windows)
        groups: list[list[_Example]] = [[]]
        for example in sorted(drawn, key=lambda own: len(own.windows)):
            if groups[-1] and len(groups[-1]) * len(example.windows) > BATCH_FRAMES:
                groups.append([])
            groups[-1].append(example)
        return [_batch(groups[index]) for index in rng.permutation(len(groups)) if groups[index]]

    def _example(self, name: str, clip: Clip, rng: np.random.Generator) -> _Example:
        kind, samples = KINDS[name], clip.samples[rng.integers(HOP) :]  # where a frame starts must not matter
        if rng.random() < _SHIFTED_SHARE:
            samples = shift_voice(samples, rng.uniform(*_LEARNER_SHIFTS if name == "learners" else _ADULT_SHIFTS))
        if not kind.is_alone and rng.random() < _UNEVEN_SHARE:
            fall = np.interp(np.arange(len(samples)), np.sort(rng.uniform(0, len(samples), 2)), rng.permutation(2))
            samples = samples * 10 ** (fall * rng.uniform(0, _MOST_FALL) / 20)
        samples = add_noise(samples, rng.uniform(45, 90), rng)
        if rng.random() > _CLEAN_SHARE:
            samples = self._surroundings.augment(samples, rng)
        samples = samples / (samples.std() + np.float32(1e-9))
        if rng.random() < _ABRUPT_SHARE:  # `find_speech` adds digital silence to a recording that is cut closely
            lead, tail = rng.integers(1, _MARGIN * len(samples) // len(clip.samples), 2)
            samples[:lead] = samples[-tail:] = 0
        # Frames that lie closer than `HOP` slow the speech down, and leave its pitch alone.
        shares = _SLOWNESS_SHARES_ALONE if kind.is_alone else _SLOWNESS_SHARES
        hop = HOP * len(samples) / len(clip.samples) / rng.uniform(*_SLOWNESS[rng.choice(len(shares), p=shares)])
        starts = np.arange(0, len(samples) - WINDOW, hop).astype(int)
        return _Example(kind, clip.phones, samples[starts[:, None] + np.arange(WINDOW)])


def _batch(group: Sequence[_Example]) -> Batch:
    labels = [torch.tensor([LABEL_OF[phone] for phone in own.phones], dtype=torch.long) for own in group]
    real = real_frames(frames := [len(own.windows) for own in group])
    windows = torch.zeros(*real.shape, WINDOW)
    windows[real] = torch.from_numpy(np.concatenate([own.windows for own in group]))
    return Batch(
        window_inputs(windows, real),
        real,
        pad_sequence([*labels, torch.zeros(1, dtype=torch.long)], batch_first=True)[:-1],  # CTC needs a column
        torch.tensor([own.kind.is_said for own in group]),
        torch.tensor([own.kind.is_meant for own in group]),
        (frames, list(map(len, labels))),
    )
