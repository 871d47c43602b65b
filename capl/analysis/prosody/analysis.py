"""Measures rhythm and intonation, comments on them, and scores them."""

from dataclasses import replace

import numpy as np

from capl.alignment.reading import AlignedReading
from capl.analysis.curves import Curves
from capl.analysis.fluency.measures import fluency_measures
from capl.analysis.prosody.intonation import sentence_endings
from capl.analysis.prosody.rhythm import native_floor, pitch_range, stress_contrast
from capl.analysis.setup import Analysis, Setup
from capl.analysis.syllables import all_syllables, melody
from capl.core.delivery import Comment, Prosody
from capl.core.result import Assessment

PROSODY_FILE = "prosody.json"

_LEAST_SYLLABLES = 4  # for a voice to be called flat
_FLAT_COST = 0.3  # the share of its score that a voice on one pitch loses
_PLAIN_CONTRAST = 1.3


class ProsodyAnalysis(Analysis):
    """Runs after the fluency analysis: raters judge the rhythm by the pauses and the tempo as well."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.curves = setup.folder.load(PROSODY_FILE, lambda path: Curves.load(path, "prosody"))

    def __call__(self, reading: AlignedReading, result: Assessment) -> Assessment:
        if not result.fluency:
            return result
        prosody = measure_prosody(reading)
        if self.curves and prosody.pitch_range is not None:
            # The rated corpus has almost no voice this flat, so no fit could learn what it costs.
            flatness = max(0.0, 1 - prosody.pitch_range / _floor(reading))
            measures = fluency_measures(reading, result.fluency, result.words) | prosody_measures(prosody)
            score = self.curves.score(measures) * (1 - _FLAT_COST * flatness)
            prosody = replace(prosody, score=round(score, 1))
        return replace(result, prosody=prosody)


def measure_prosody(reading: AlignedReading) -> Prosody:
    """Everything but the score."""
    syllables = all_syllables(reading)
    pitch = melody(reading, syllables)
    semitones = None if pitch is None else pitch_range(syllables, pitch)
    contrast = stress_contrast(syllables)
    endings = list(sentence_endings(reading, syllables, pitch))
    comments = [comment for _, comment in endings if comment]
    if semitones is not None and semitones < _floor(reading) and len(syllables) >= _LEAST_SYLLABLES:
        comments.insert(0, Comment("flat", min(reading.parts), max(reading.parts)))
    return Prosody(
        score=None,
        pitch_range=semitones and round(semitones, 1),
        stress_contrast=contrast and round(contrast, 2),
        endings=tuple(ending for ending, _ in endings),
        comments=tuple(comments),
    )


def _floor(reading: AlignedReading) -> float:
    return native_floor(sum(len(part.form.pronunciation.syllable_starts) for part in reading.alignment.spoken))


def prosody_measures(prosody: Prosody) -> dict[str, float]:
    """What the score reads beside the fluency's measures. Each is larger where the reading is worse."""
    return {
        "narrow pitch": -(prosody.pitch_range or 0),
        "even syllables": -float(np.log(prosody.stress_contrast or _PLAIN_CONTRAST)),
    }
