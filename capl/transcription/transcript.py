"""From free speech to what a transcriber wrote, and from that to an aligned reading of its own transcript."""

import bisect
import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from capl.alignment.align import is_short
from capl.alignment.reading import AlignedReading, Prepared
from capl.audio.speech import Speech
from capl.core.emissions import Emissions
from capl.core.errors import CaplError
from capl.core.frames import HOP
from capl.core.result import SURE
from capl.text.dictionary import Dictionary
from capl.text.word_classes import is_function_word
from capl.text.words import read_words
from capl.transcription.model import FreeSpeechModel, word_measures

_LONGEST, _SHORTEST = 1450, 900  # frames of a clip; Whisper hears 30 seconds at once
_PAUSE_FRAMES = 15
_FILLER = re.compile(r"(?i)u+[hm]+|e+r+m*|e+h+|a+h+|h*m{2,}|hm")
_DOUBLED_IN_GRAMMAR = ("that", "had", "very", "no")

_PASSED_OVER = 14  # phones in a row; fewer are a filler or a false start
# Policies
_LEAST_SURE = 0.3  # of the words must be sure, and English: Whisper may spell another language just as it sounds
_LEAST_ENGLISH = 0.005  # Whisper takes a strong accent for its first language, yet leaves English a chance in a hundred

_NO_WORDS = "no English words could be made out in the recording; speak a little longer, near the microphone"
_OTHER_LANGUAGE = "the recording does not sound like English"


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


class Aligned(NamedTuple):
    reading: AlignedReading
    draft: dict[int, DraftWord]  # of the words that were found, by their index in the reading

    def measures(self) -> dict[int, np.ndarray]:
        return {at: word_measures(self.reading, at, word.probability) for at, word in self.draft.items()}


@dataclass(frozen=True)
class Transcription:
    transcriber: Transcriber
    align: Callable[[Prepared, Emissions], AlignedReading]
    dictionary: Dictionary
    model: FreeSpeechModel
    least_match: float  # of a reading with its text, as `TextMatch.per_phone`

    def __call__(self, prepared: Prepared, emissions: Emissions) -> AlignedReading:
        aligned, english = self.draft(prepared, emissions)
        confidence = self.model.confidences(aligned.measures())
        is_foreign, reading = english < SURE, aligned.reading
        sure = np.mean([own >= SURE and not reading.words[at].guessed for at, own in confidence.items()])
        # Whisper translates another language, and is sure of words that are nothing like the sounds.
        is_unlike = reading.alignment.match.is_below(self.least_match) and (is_foreign or not is_short(reading.words))
        if is_unlike or sure < _LEAST_SURE or english < _LEAST_ENGLISH:
            raise CaplError(_OTHER_LANGUAGE, "other_language") if is_foreign else CaplError(_NO_WORDS, "no_speech")
        return replace(reading, confidence=confidence)

    def draft(self, prepared: Prepared, emissions: Emissions) -> tuple[Aligned, float]:
        """The transcriber's own words, and the probability that the speech is English."""
        drafts = self.transcriber(clips := clips_of(prepared.speech))
        english = float(np.average([draft.english for draft in drafts], weights=list(map(len, clips))))
        try:
            words = without_hesitations(word for draft in drafts for word in draft.words)
            aligned = self._aligned(prepared, emissions, words)
        except CaplError:
            if english < SURE:
                raise CaplError(_OTHER_LANGUAGE, "other_language") from None
            raise
        if english >= SURE and (fuller := self._with_what_was_passed_over(aligned)):
            aligned = self._aligned(prepared, emissions, fuller)
        return aligned, english

    def _aligned(self, prepared: Prepared, emissions: Emissions, words: Sequence[DraftWord]) -> Aligned:
        """A word that the aligner does not find was the transcriber's invention, and goes, unless a dropout took it."""
        if not words:
            raise CaplError(_NO_WORDS, "no_speech")
        text, starts = text_of(words)
        reading = self.align(replace(prepared, text=text, words=read_words(text, self.dictionary)), emissions)
        first, last = min(reading.parts, default=0), max(reading.parts, default=0)
        kept = sorted({*reading.parts, *(at for at in reading.alignment.unheard if first < at < last)})
        draft = {at: words[starts[reading.words[at].offset]] for at in kept if reading.words[at].offset in starts}
        if len(draft) < len(words):
            return self._aligned(prepared, emissions, list(draft.values()))
        if not (found := {at: word for at, word in draft.items() if at in reading.parts}):
            raise CaplError(_NO_WORDS, "no_speech")
        return Aligned(reading, found)

    def _with_what_was_passed_over(self, aligned: Aligned) -> list[DraftWord]:
        """Whisper may leave out a sentence, and write it when it hears it alone. Empty if nothing was added."""
        reading, words = aligned.reading, list(aligned.draft.values())
        starts, count = [reading.parts[at][0].start for at in aligned.draft], len(words)
        edges = [0, *(reading.parts[at][-1].end for at in aligned.draft)], [*starts, len(reading.emissions.log_probs)]
        gaps = [(int(start), int(end)) for start, end in zip(*edges, strict=True) if end - start > _PASSED_OVER]
        for start, end in reversed([gap for gap in gaps if len(reading.phones_heard(*gap)) >= _PASSED_OVER]):
            drafts, at = self.transcriber(clips_of(reading.speech, start, end)), bisect.bisect_left(starts, end)
            words[at:at] = without_hesitations(word for own in drafts if own.english >= SURE for word in own.words)
        return words if len(words) > count else []
