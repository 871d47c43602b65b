"""Puts errors into real voices, by splicing in sounds that the same speaker said elsewhere.

The encoder expects real words, and hears them most stubbornly in real voices. Every cut lies in the middle of a phone,
so that the glide from one phone to the next is a real one. These edits are synthetic too.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from capl.core.frames import HOP
from capl.lab.train.speech.labels import Labelled, LabelledWord
from capl.packs.rules import Variant
from capl.text.pronunciation import Pronunciation
from capl.voices.accents import Accent
from capl.voices.synthesis import SpokenPhrase

PAUSE = ""

_SAME_SOUND_RATE = 0.1  # a glide replaced by its like, so that a splice is no sign of an error
_MIN_PAUSE = 3 * HOP
_FADE = 80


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
