"""A reading before the recognizer has heard it, and after it has been aligned."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from capl.alignment.align import Alignment, SpokenWord
from capl.audio.conditions import Conditions, is_narrow
from capl.audio.contours import Contours, measure_contours
from capl.audio.judged import Judged
from capl.audio.speech import Speech
from capl.core.emissions import Emissions
from capl.core.frames import FRAME, RATE
from capl.core.phones import BLANK, LABELS
from capl.core.result import Span
from capl.text.phrasing import Joint, joints
from capl.text.words import Word


@dataclass(frozen=True)
class Prepared:
    """A recording and its text, checked and ready for the recognizer."""

    text: str
    words: tuple[Word, ...]
    samples: np.ndarray  # the whole recording, at 16 kHz
    speech: Speech  # the same with its pauses shortened, which is what the recognizer hears
    role: str | None = field(default=None, kw_only=True)  # in a dialogue, the speaker label whose lines are graded
    transcribed: bool = field(default=False, kw_only=True)  # free speech; with no words, it is yet to be transcribed


@dataclass(frozen=True)
class AlignedReading(Prepared):
    """What every analysis reads.

    Each `Span` and the contours are in the recording's own time. Frames index `emissions` and `loudness`, which
    leave out the long pauses, the retakes and the partner's turns.
    """

    emissions: Emissions
    alignment: Alignment
    retakes: tuple[Span, ...] = ()  # other whole readings of the same words, such as a model's
    partner: tuple[Span, ...] = ()  # the other roles' turns
    other_voice: "AlignedReading | None" = None  # of the retakes that someone else read
    # Where capl wrote the transcript: for each word, the probability that it is the one that was meant.
    confidence: Mapping[int, float] = field(default_factory=dict)

    @cached_property
    def parts(self) -> dict[int, tuple[SpokenWord, ...]]:
        """The spoken words of each written word that was read, by its index. "26" has two."""
        grouped = itertools.groupby(self.alignment.spoken, lambda spoken: spoken.word)
        return {word: tuple(own) for word, own in grouped}

    @cached_property
    def extra(self) -> tuple[Span, ...]:
        """Speech that is not in the text."""
        return tuple(self.span(*frames) for frames in self.alignment.extra)

    @cached_property
    def joints(self) -> list[Joint]:
        return joints(self.text, self.words, is_guessed=self.transcribed)

    @cached_property
    def loudness(self) -> np.ndarray:
        """[frames]: dB relative to the speech level."""
        return self.speech.loudness(len(self.emissions.log_probs))

    @cached_property
    def contours(self) -> Contours:
        samples = self.samples.copy() if self.retakes or self.partner else self.samples
        for span in (*self.retakes, *self.partner):
            samples[round(span.start * RATE) : round(span.end * RATE)] = 0  # another voice has another pitch
        return measure_contours(samples)

    @cached_property
    def judged(self) -> Judged:
        return Judged.of(self.speech, self.emissions)

    @cached_property
    def conditions(self) -> Conditions:
        return Conditions.heard(self.emissions.room)._replace(is_narrow=is_narrow(self.speech.samples))

    def phones_heard(self, start_frame: float = 0, end_frame: float | None = None) -> list[str]:
        """What the recognizer hears by itself, with no text to go by."""
        frames = slice(int(start_frame), None if end_frame is None else int(end_frame))
        best = self.emissions.log_probs[frames].argmax(axis=1).tolist()
        return [LABELS[label] for label, _ in itertools.groupby(best) if label != BLANK]

    def span(self, start_frame: float, end_frame: float) -> Span:
        start = self.speech.original_time(start_frame * FRAME)
        return Span(start, max(start, self.speech.original_time(end_frame * FRAME, is_end=True)))

    def word_span(self, word: int) -> Span:
        return self.span(self.parts[word][0].start, self.parts[word][-1].end)
