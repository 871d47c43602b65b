"""Fits a result to free speech, where no word was set, and the transcriber may have mistaken some."""

from dataclasses import replace
from statistics import fmean

import numpy as np

from capl.alignment.reading import AlignedReading
from capl.analysis.setup import Analysis, Setup
from capl.analysis.stored_words import rates_with
from capl.core.result import SURE, Assessment, WordResult
from capl.transcription.model import FREE_SPEECH_FILE, FreeSpeechModel, reading_measures

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(7)  # of a standard normal distribution


class FreeSpeechAnalysis(Analysis):
    """It runs after the overall scores, so a word that was too unclear to be made out still lowers those."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.model = setup.folder.load(FREE_SPEECH_FILE, FreeSpeechModel.load) or FreeSpeechModel()

    def __call__(self, reading: AlignedReading, result: Assessment) -> Assessment:
        if not reading.transcribed:
            return result
        doubtful = {index for index, probability in reading.confidence.items() if probability < SURE}
        doubtful |= {index for index, word in enumerate(result.words) if word.status in ("replaced", "skipped")}
        words = tuple(_doubtful(word) if index in doubtful else word for index, word in enumerate(result.words))
        result = replace(result, words=words, error_rates=rates_with(result, words))
        if reading.confidence:  # a mended transcript hides nothing
            result = self._with_allowance(result, 1 - fmean(reading.confidence.values()))
        return replace(result, transcribed=True, completeness=None, score=result.pronunciation)

    def _with_allowance(self, result: Assessment, mistranscribed: float) -> Assessment:
        """A transcriber writes the words that a weak speaker's errors make, which hides those errors."""
        score, model = result.pronunciation, self.model
        measures = reading_measures(mistranscribed, 100 if score is None else score)
        return replace(
            result,
            mistranscribed=round(mistranscribed, 3),
            pronunciation=score and round(float(np.clip(score - measures @ model.score, 0, 100)), 1),
            level_shift=round(float(measures @ model.level), 3),
            level_spread=round(mistranscribed * model.spread, 3),
        )


def allowing_for_transcript(posterior: np.ndarray, shift: float, spread: float) -> np.ndarray:
    """Moves each level's probability down by a normal amount, and shares it between the two nearest levels."""
    levels = np.arange(len(posterior))
    moved = np.clip(levels[:, None] - shift + spread * _NODES, levels[0], levels[-1])
    shares = np.maximum(0, 1 - np.abs(moved[..., None] - levels))
    return np.einsum("l,n,lnm->m", posterior, _WEIGHTS / _WEIGHTS.sum(), shares)


def _doubtful(word: WordResult) -> WordResult:
    phones = tuple(replace(phone, heard=None, score=None) for phone in word.phones)
    unjudged = replace(word, score=None, intelligibility=None, phones=phones, errors=(), sites=(), reasons=())
    return replace(
        unjudged, status="unheard" if word.start is None else "read", doubtful=True, heard=None, heard_ipa=None
    )
