"""Gives each word its status, times, phones, sites and errors."""

from dataclasses import replace

from capl.alignment.reading import AlignedReading
from capl.analysis.setup import Analysis, Setup
from capl.analysis.sounds.assemble import heard_word, unread_word
from capl.analysis.sounds.changes import list_changes
from capl.analysis.sounds.replaced import is_replaced
from capl.analysis.sounds.stored import LineCalibration, load_calibration
from capl.analysis.sounds.verdicts import candidates, verdicts
from capl.analysis.stored_words import completeness_of
from capl.core.result import Assessment, RecordingConditions
from capl.models.folder import CALIBRATION

POOR_ROOM = "Noise or echo hides many errors in this recording. Record again in a quieter place, near the microphone."
_POOR_DEGRADATION = 0.2  # policy: about 20 dB of noise, where a quieter place starts to be worth the trouble


class SoundAnalysis(Analysis):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        fitted = setup.folder.load(CALIBRATION, load_calibration)
        self.calibration = fitted or LineCalibration()
        if not fitted:
            self.notes = ("Probabilities are not calibrated for this recognizer. Run: capl train scorer",)

    def __call__(self, reading: AlignedReading, result: Assessment) -> Assessment:
        changes, limits = list_changes(reading.alignment.spoken, reading.emissions.embedding), self.calibration.limits
        weighed = self.calibration.weigh(changes, reading.conditions)
        found, sounds = iter(verdicts(changes, weighed, limits.mark)), iter(candidates(changes, weighed.log_odds))
        words = [unread_word(word, index in reading.alignment.unheard) for index, word in enumerate(reading.words)]
        for index, parts in reading.parts.items():
            replaced = is_replaced(reading, index, limits.replaced)
            words[index] = heard_word(reading, index, [next(found) for _ in parts], sounds, replaced)
        result = replace(result, words=tuple(words), extra=reading.extra, completeness=completeness_of(words))
        return _with_conditions(result, reading) if self.setup.folder.hears_room else result


def _with_conditions(result: Assessment, reading: AlignedReading) -> Assessment:
    own = reading.conditions
    is_poor = own.degradation > _POOR_DEGRADATION
    conditions = RecordingConditions(round(own.noise, 2), round(own.echo, 2), own.is_narrow, is_poor)
    return replace(result, conditions=conditions, notes=(*result.notes, POOR_ROOM) if is_poor else result.notes)
