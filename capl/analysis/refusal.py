"""Refuses what cannot be judged: poor audio, and a recording of another text."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import maximum_filter1d

from capl.alignment.align import SHORT_TEXT, is_short
from capl.alignment.reading import AlignedReading
from capl.audio.conditions import Conditions
from capl.audio.judged import Judged, RecordingLimits
from capl.audio.speech import Speech
from capl.core.emissions import Emissions
from capl.core.errors import CaplError, Code
from capl.core.phones import LABEL_OF, VOWELS
from capl.core.result import Assessment
from capl.text.words import Word, spoken_length

_STEADY_SNR, _MIN_SNR = 3.0, 9.0  # dB
_MIN_SECONDS_FOR_SNR = 2.0  # a closely cut word shows no noise floor
_MAX_DEGRADATION = 0.8  # beyond it, about half of the errors that a quiet room shows are lost
_SUSPECT = 0.6  # of any limit: where the text is not found either, so much of a fault is the likelier cause
_LEAST_VOWEL = 0.2  # the probability that the reader says one, in the likeliest frame
_SPARE_WORDS, _WORDS_A_SECOND = 300, 8
_BARELY_BEGUN = 1 / 3  # of the text's words, and of its phones
_LEAST_MATCH = 0.45  # about 2 in 100 wrong sentences reach it
_GOOD_MATCH = 2.0  # that of an ordinary reading of the text
_LEAST_STRICT_MATCH = 0.25  # for a recognizer with no canonical head, which hears less of an accented text
_MOST_LOST = 0.2  # of a gated reading's words, or half that of its time; the rest would be no fair sample of it
_ANOTHER_GRADE = 5  # points; a reader's own takes often differ by less
_SPARE_PHONES = 40  # beside a short text

_TOO_NOISY = "the recording is too noisy to judge; find a quieter place or move closer to the microphone"
_FAULTS: dict[Code, str] = {
    "audio_speed": "the recording plays too fast or too slowly, as with a wrong sample rate; export or record it again",
    "audio_gated": "noise suppression has cut pieces out of the speech; turn it off, or move closer to the microphone",
    "second_voice": "someone else is speaking at the same time; record again away from other voices and the television",
}


def check_noise_floor(speech: Speech) -> None:
    """For a recognizer that cannot judge the room. A harmless hum or rumble raises the floor too."""
    if speech.snr < _STEADY_SNR:
        raise CaplError(
            "no speech stands out from the steady noise of the recording; check the microphone", "no_speech"
        )
    if speech.snr < _MIN_SNR and speech.seconds > _MIN_SECONDS_FOR_SNR:
        raise CaplError(_TOO_NOISY, "audio_noisy")


def check_text_length(speech: Speech, words: Sequence[Word]) -> None:
    if (length := spoken_length(words)) > _SPARE_WORDS + _WORDS_A_SECOND * speech.seconds:
        message = f"the text has {length:,} words to say, far more than the recording can hold; give only what was read"
        raise CaplError(message, "text_longer_than_audio")


def check_sound(judged: Judged, emissions: Emissions, limits: RecordingLimits, allowed: float = 1) -> None:
    """What can be refused with no text to go by. `allowed` is a share of each limit."""
    _check_fault("audio_speed", judged, allowed * limits.audio_speed)
    _check_speech(judged, emissions)
    _check_room(emissions, allowed * _MAX_DEGRADATION)
    _check_fault("second_voice", judged, allowed * limits.second_voice)


def usual_least_match(has_canonical_head: bool) -> float:
    """For a model with no fitted limit. It depends on whether the recognizer has a head that forgives an accent."""
    return _LEAST_MATCH if has_canonical_head else _LEAST_STRICT_MATCH


def check_reading(reading: AlignedReading, limits: RecordingLimits, least_match: float) -> None:
    """`least_match` is the limit on `TextMatch.per_phone`."""
    match, lost = reading.alignment.match, len(reading.alignment.unheard)
    if lost > _MOST_LOST * (lost + len(reading.parts)) or match.heard < (1 - _MOST_LOST) * (
        match.reached - match.begun
    ):
        _check_fault("audio_gated", reading.judged, limits.audio_gated)
    elif reading.emissions.judged.size:  # digital silence alone does not show that it took anything
        _check_fault("audio_gated", reading.judged, _MOST_LOST / 2)
    # Where speed has cost the text none of its sounds, a slight doubt is more likely due to a quick reader.
    if match.per_phone > _GOOD_MATCH and match.heard >= match.written:
        limits = replace(limits, audio_speed=limits.audio_speed / _SUSPECT)
    check_sound(reading.judged, reading.emissions, limits, _SUSPECT if _is_unlike_its_text(reading, least_match) else 1)
    if not reading.confidence:  # our own transcript has passed a test of its own
        _check_text(reading, least_match)


def _check_text(reading: AlignedReading, least_match: float) -> None:
    match, unheard = reading.alignment.match, reading.alignment.unheard
    is_unlike = _is_unlike_its_text(reading, least_match)
    # A word alone is scored more kindly than a sentence, so one that is left of many would raise the grade.
    if len(reading.parts) < min(2, len(unheard)) and not is_unlike:
        raise CaplError("the recording cuts off the words; leave a moment of quiet before and after", "audio_truncated")
    to_read = [index for index, word in enumerate(reading.words) if not word.optional] or list(reading.parts)
    read = [index for index in to_read if index in reading.parts]
    share = max(len(read) / max(1, len(to_read)), min(match.heard, match.reached) / max(1, match.written))
    is_barely_begun = len(read) < SHORT_TEXT and share < _BARELY_BEGUN
    # A long text has a few words to match any short recording, but seldom its very first ones.
    starts_well = to_read[0] in {*read, *unheard} if to_read else False
    if not read or is_unlike or (is_barely_begun and not starts_well):
        raise CaplError("the recording is not a reading of this text; check that the two belong together", "other_text")
    if is_barely_begun:
        message = f"the reading stops after {len(read)} of the text's {len(to_read)} words; read on to the end"
        raise CaplError(message, "stopped_early", read=len(read), words=len(to_read))


def _is_unlike_its_text(reading: AlignedReading, least_match: float) -> bool:
    match = reading.alignment.match
    if is_short(reading.words) and match.heard <= match.written + _SPARE_PHONES:
        return False
    return match.is_below(least_match)


def check_voices(graded: Assessment, other: Assessment) -> None:
    """A learner reads worse than their model. So where the graded voice is the better one, it may be the model's."""
    if (graded.pronunciation or 0) - (other.pronunciation or 0) > _ANOTHER_GRADE:
        message = "two voices read the text, and either may be the learner's; hand in the learner's reading alone"
        raise CaplError(message, "two_voices")


def _check_fault(code: Code, judged: Judged, limit: float) -> None:
    if judged.faults()[code] > limit:
        raise CaplError(_FAULTS[code], code)


def _check_speech(judged: Judged, emissions: Emissions) -> None:
    """Hiss and knocks can pass for consonants, but a word has a vowel."""
    vowels = np.exp(emissions.log_probs[:, [LABEL_OF[vowel] for vowel in VOWELS]]).sum(axis=1)
    if (vowels * maximum_filter1d(judged.speaking, 5)).max() < _LEAST_VOWEL:
        raise CaplError("no speech was heard in the recording; check the microphone and record again", "no_speech")


def _check_room(emissions: Emissions, most: float) -> None:
    conditions = Conditions.heard(emissions.room)
    if conditions.degradation <= most:
        return
    if conditions.noise > conditions.echo:
        raise CaplError(_TOO_NOISY, "audio_noisy")
    message = (
        "the recording has too much echo to judge; move closer to the microphone, or to a room with soft furnishings"
    )
    raise CaplError(message, "audio_echo")
