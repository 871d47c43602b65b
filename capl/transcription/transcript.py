"""From free speech to an aligned reading of its own transcript."""

import bisect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from capl.alignment.align import is_short
from capl.alignment.reading import AlignedReading, Prepared
from capl.core.emissions import Emissions
from capl.core.errors import CaplError
from capl.core.result import SURE
from capl.text.dictionary import Dictionary
from capl.text.words import read_words
from capl.transcription.draft import DraftWord, Transcriber, clips_of, text_of, without_hesitations
from capl.transcription.model import FreeSpeechModel, word_measures

_PASSED_OVER = 14  # phones in a row; fewer are a filler or a false start
# Policy: the least share of the words that must be sure. Whisper takes some strong accents for their first language,
# so its verdict on the language only raises the share.
_LEAST_SURE, _LEAST_SURE_IF_FOREIGN = 0.3, 0.55

_NO_WORDS = "no English words could be made out in the recording; speak a little longer, near the microphone"
_OTHER_LANGUAGE = "the recording does not sound like English"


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
        sure = sum(own >= SURE for own in confidence.values()) / len(confidence)
        is_foreign, reading = english < SURE, aligned.reading
        # Whisper translates another language, and is sure of words that are nothing like the sounds.
        is_unlike = reading.alignment.match.is_below(self.least_match) and (is_foreign or not is_short(reading.words))
        if is_unlike or sure < (_LEAST_SURE_IF_FOREIGN if is_foreign else _LEAST_SURE):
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
