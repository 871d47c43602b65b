"""Follows a reader through a text as the audio arrives. It finds their place, and judges nothing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from capl.alignment.edit_distance import HeardPhones, heard_phones, match_gains
from capl.alignment.roles import in_role
from capl.audio.decoding import resample
from capl.core.frames import FRAME, HOP, RATE, Seconds
from capl.core.phones import LABEL_OF
from capl.packs.sites import usual_forms
from capl.pipeline import Pipeline
from capl.text.words import ReferencePhones, Word, read_words

# The recognizer hears each step of new audio with a little on either side, so a long text costs no more for a second.
_STEP, _WAITING_STEP = 0.4, 0.1  # seconds; the silence after a last word costs nothing to watch
_BEFORE, _AFTER, _LONGEST_STEP = 0.5, 0.1, 3.0
_SILENT_FRAMES = 12  # added at the end, as every recording has them; without, the last phones are not heard
_OVER_NOISE, _UNDER_SPEECH = 5, 1e-3  # the least power of speech, against the room's and the reader's

# A reader's chances at each phone, set on speechocean762's training speakers with benchmarks/listening.py.
_ADDED, _DROPPED = 0.15, 0.2
_GOES_BACK, _SKIPS = 0.005, 0.0005  # to the nearest word; a further one is less likely, unless it starts a sentence
_LEAVES_TEXT, _RETURNS = 0.005, 0.3
_SURE, _FINISHED = 0.7, 0.4  # the chances at which a word counts as reached, and as said
_MOST_OF_A_WORD = 0.5  # of its phones; learners often drop the last ones
_MOST_PASSED = 3  # words that are too short to be announced on their own; more were skipped
# A silence ends a reading once it is longer than the reader's own pauses, within these bounds. The second pair is for
# a last word that is only begun.
_PATIENCE, _WAIT, _UNSURE_WAIT = 1.5, (0.6, 0.8), (0.9, 1.5)


@dataclass(frozen=True)
class Event:
    """A `turn` is the end of one of a role's turns, and has the `index` of its last word."""

    event: Literal["word", "turn", "end"]
    index: int


class _Place:
    """The chance of each phone of the text being the last one said: the forward pass of a hidden Markov model."""

    def __init__(self, words: Sequence[Word], is_own: Sequence[bool]) -> None:
        labels, owners, edges = [0], [-1], list[tuple[int, int]]()  # state 0 stands before the text
        latest = [0]  # the states that the next word may follow
        self._last_parts: dict[int, list[int]] = defaultdict(list)  # of each word
        for index in np.flatnonzero(is_own).tolist():
            ends = []
            for reading in words[index].readings:
                before, first = latest, len(labels)
                for phone in (phone for spoken in reading for phone in spoken[0].phones):
                    edges += [(state, len(labels)) for state in before]
                    before = [len(labels)]
                    labels.append(LABEL_OF[phone])
                    owners.append(index)
                ends += before
                self._last_parts[index] += range(first + int(_MOST_OF_A_WORD * (len(labels) - first)), len(labels))
            latest = ends + (latest if words[index].optional else [])
        self._labels, self._owners = np.array(labels), np.array(owners)
        self._from, self._to = np.array(edges, int).reshape(-1, 2).T
        self._starts = np.unique(self._to[self._owners[self._from] != self._owners[self._to]])
        openers = {word.sentence: index for index, word in reversed(list(enumerate(words))) if not word.optional}
        self._opens_sentence = np.isin(self._owners[self._starts], list(openers.values()))
        self._on_text, self._off_text = np.eye(1, len(labels))[0], np.zeros(len(labels))
        self.word = -1

    def hear(self, odds: np.ndarray) -> None:
        """`odds` are those of one heard phone being a try at each label, against chance."""
        here = self._on_text + _RETURNS * self._off_text
        ahead = self._advance(here + _DROPPED * self._advance(here + _DROPPED * self._advance(here)))
        distance = self._owners[self._starts] - self.word
        nearness = (1 + np.abs(distance)) ** np.where(self._opens_sentence, -0.5, -2)
        ahead[self._starts] += np.where(distance > 0, _SKIPS, _GOES_BACK) * nearness * here.sum()
        on_text = ahead * odds[self._labels] + _ADDED * self._on_text
        off_text = _LEAVES_TEXT * self._on_text + (1 - _RETURNS) * self._off_text
        total = on_text.sum() + off_text.sum()
        self._on_text, self._off_text = on_text / total, off_text / total
        reached = np.bincount(self._owners + 1, self._on_text + self._off_text)[::-1].cumsum()[::-1]
        if self.word + 1 < len(reached) and reached[self.word + 1] < 1 - _SURE:  # they went back
            self.word = int(np.flatnonzero(reached >= 0.5)[-1]) - 1
        self.word = max(self.word, int(np.flatnonzero(reached >= _SURE)[-1]) - 1)

    def has_finished(self, word: int) -> bool:
        return (self._on_text + self._off_text)[self._last_parts[word]].sum() > _FINISHED

    def _advance(self, chances: np.ndarray) -> np.ndarray:
        return np.bincount(self._to, chances[self._from], len(chances))


class Follower:
    """For one reading, whose audio is 16-bit PCM at `rate`."""

    def __init__(
        self, pipeline: Pipeline, text: str, rate: int = RATE, phones: ReferencePhones | None = None, role: str = ""
    ) -> None:
        words = read_words(text, pipeline.dictionary, phones)
        is_own = in_role(text, words, role) if role else [True] * len(words)
        self._pipeline, self._rate, self._place = pipeline, rate, _Place(words, is_own)
        self._forms = [form for forms in usual_forms(words, pipeline.finder) for form in forms]
        needed = [index for index, word in enumerate(words) if not word.optional] or list(range(len(words)))
        self._needed = [index for index in needed if is_own[index]]
        partners = {before for before, after in zip(needed, needed[1:], strict=False) if not is_own[after]}
        self._stops = {index for index in self._needed if index in partners or index == self._needed[-1]}
        self._powers: list[float] = []  # of each frame so far
        self._heard_until: Seconds = 0
        self._last_sound: Seconds = 0
        self._longest_pause: Seconds = 0

    def is_behind(self, pcm: bytes | bytearray) -> bool:
        is_waiting = self._stop() is not None and self._heard_until - self._last_sound > _AFTER
        step = _WAITING_STEP if is_waiting else _STEP
        return len(pcm) / 2 / self._rate >= self._heard_until + step + _AFTER

    def hear(self, pcm: bytes | bytearray) -> list[Event]:
        """One step through all the audio so far. A follower that has fallen behind takes a longer one, at less cost."""
        start = self._heard_until
        end = self._heard_until = min(len(pcm) / 2 / self._rate - _AFTER, start + _LONGEST_STEP) // FRAME * FRAME
        offset = max(0, start - _BEFORE)
        window = pcm[2 * round(offset * self._rate) : 2 * round((end + _AFTER) * self._rate)]
        samples = resample(np.frombuffer(window, "<i2").astype(np.float32), self._rate)
        events: list[Event] = []
        for odds, first, last in self._phones(samples, round((start - offset) / FRAME), round((end - offset) / FRAME)):
            events += self._after_silence(offset + first * FRAME)
            if self._place.word >= 0:
                self._longest_pause = max(self._longest_pause, offset + first * FRAME - self._last_sound)
            self._last_sound = offset + last * FRAME
            events += self._move(odds)
        return events + self._after_silence(end)

    def _phones(self, samples: np.ndarray, first: int, last: int) -> Iterator[tuple[np.ndarray, int, int]]:
        """Those that start in these frames. The recognizer levels what it is given, so it is given no mere noise."""
        powers = samples[: len(samples) // HOP * HOP].reshape(-1, HOP).var(axis=1)
        self._powers += [power for power in powers[first:last].tolist() if power]
        if not self._powers:
            return
        noise, speech = np.percentile(self._powers, [10, 98])
        least = max(_OVER_NOISE * noise, _UNDER_SPEECH * speech)
        if powers[max(0, first - 2) :].max() <= least:
            return
        padded = np.pad(samples - samples.mean(), (0, _SILENT_FRAMES * HOP))
        heard = heard_phones(self._pipeline.recognizer([padded / padded.std()])[0].canonical)
        is_new = [first <= at < last and powers[max(0, at - 5) : at + 5].max() > least for at in heard.frames[:, 0]]
        new = HeardPhones(heard.probabilities[is_new], heard.frames[is_new])
        yield from zip(np.exp(match_gains(self._forms, new)), *new.frames.T.tolist(), strict=True)

    def _move(self, odds: np.ndarray) -> list[Event]:
        before = self._place.word
        self._place.hear(odds)
        if (word := self._place.word) in (before, -1):
            return []
        passed = [index for index in self._needed if before < index < word]
        return [Event("word", index) for index in (*(passed if len(passed) <= _MOST_PASSED else ()), word)]

    def _stop(self) -> int | None:
        """The last word of the text or of a turn, if the reader is in it."""
        word = max((index for index in self._needed if index <= self._place.word), default=-1)
        return word if word in self._stops else None

    def _after_silence(self, now: Seconds) -> list[Event]:
        if (word := self._stop()) is None:
            return []
        least, most = _WAIT if self._place.has_finished(word) else _UNSURE_WAIT
        if now - self._last_sound < np.clip(_PATIENCE * self._longest_pause, least, most):
            return []
        self._stops.remove(word)
        return [Event("end" if word == self._needed[-1] else "turn", word)]
