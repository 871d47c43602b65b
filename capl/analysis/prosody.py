"""Rhythm and intonation: a voice's range, its contrast of strong and weak syllables, and how each sentence ends."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median

import numpy as np

from capl.alignment.reading import AlignedReading
from capl.analysis.syllables import SpokenSyllable, voice_of
from capl.core.result import Comment, CommentKind, Direction, Ending, Prosody
from capl.text.word_classes import is_function_word, word_classes
from capl.text.words import Word

_LEAST_SYLLABLES = 4  # for a voice to be called flat
_PLAIN_CONTRAST = 1.3

# Policy. The rated corpus has almost no voice on one pitch, so no fit can learn what that costs.
_FLAT_COST = 0.3  # of the score

_LEAST_RANGE_STEPS = 10
# The range that 99% of natives exceed, in semitones, over so many syllables of LibriSpeech's training speakers.
_NATIVE_FLOOR = {2: 0.8, 4: 1.3, 8: 2.1, 12: 2.6, 20: 3.0}

_MOVES = 1.5  # semitones; less is level
_CLEAR_RISE = 5.5  # semitones up, and to above...
_HIGH = 4.0  # ...this height over the voice's middle
_CLEAR_FALL = 4.0
_LOW = -2.0
_LEAP, _LONGEST_LEAP = 2.5, 9.0  # semitones in one step, and across a consonant without voice
_LEAST_STEPS = 8  # of voice in the ending
_EDGE_STEPS = 5
_ENDING_SYLLABLES = 4
_LEAST_WORDS = 3  # shorter ones are a list's items or a heading as often as sentences

_QUESTION_WORDS = ("what", "when", "where", "which", "who", "whom", "whose", "why", "how")
_ASKED_ABOUT = ("subject", "pronoun", "determiner", "article", "noun", "possessive", "title")


def measure_prosody(reading: AlignedReading) -> Prosody:
    """Everything but the score."""
    by_part, pitch = voice_of(reading)
    syllables, floor = list(itertools.chain(*by_part)), _floor(reading)
    semitones = None if pitch is None else pitch_range(syllables, pitch)
    contrast = stress_contrast(syllables)
    found = list(sentence_endings(reading, syllables, pitch))
    endings, comments = [ending for ending, _ in found], [comment for _, comment in found if comment]
    # The range leaves out the extremes, and so misses a voice that moves only as its sentences end.
    usual_move = median([abs(ending.change) for ending in endings if ending.change is not None] or [0])
    if semitones is not None and max(semitones, usual_move) < floor and len(syllables) >= _LEAST_SYLLABLES:
        endings = [_level_within(floor, ending) for ending in endings]
        comments = [Comment("flat", min(reading.parts), max(reading.parts))]
    return Prosody(
        score=None,
        pitch_range=semitones and round(semitones, 1),
        stress_contrast=contrast and round(contrast, 2),
        endings=tuple(endings),
        comments=tuple(comments),
    )


def _level_within(floor: float, ending: Ending) -> Ending:
    """A move that is too small to save a voice from being flat is no rise or fall either."""
    return replace(ending, direction="level") if ending.change and abs(ending.change) < floor else ending


def _floor(reading: AlignedReading) -> float:
    syllables = sum(len(part.form.pronunciation.syllable_starts) for part in reading.alignment.spoken)
    return float(np.interp(syllables, list(_NATIVE_FLOOR), list(_NATIVE_FLOOR.values())))


def flat_cost(reading: AlignedReading, semitones: float) -> float:
    """The share of the fitted score that this pitch range takes off."""
    return _FLAT_COST * max(0.0, 1 - semitones / _floor(reading))


def prosody_measures(prosody: Prosody) -> dict[str, float]:
    """What the score reads beside the fluency's measures. Each is larger where the reading is worse."""
    return {
        "narrow pitch": -(prosody.pitch_range or 0),
        "even syllables": -math.log(prosody.stress_contrast or _PLAIN_CONTRAST),
    }


def pitch_range(syllables: Sequence[SpokenSyllable], melody: np.ndarray) -> float | None:
    """Semitones from the 5th to the 95th percentile of the vowels' pitch."""
    pitch = np.concatenate([melody[syllable.steps] for syllable in syllables if syllable.vowel_length])
    pitch = np.sort(pitch[np.isfinite(pitch)])
    if len(pitch) < _LEAST_RANGE_STEPS:
        return None
    outside = round(0.05 * len(pitch))
    return float(pitch[-1 - outside] - pitch[outside])


def stress_contrast(syllables: Sequence[SpokenSyllable]) -> float | None:
    """How many times longer the vowels that should be strong are than those that should be weak."""
    heard = [syllable for syllable in syllables if syllable.vowel_length]
    strong = [syllable.vowel_length for syllable in heard if is_strong(syllable)]
    weak = [syllable.vowel_length for syllable in heard if not is_strong(syllable) and syllable.stress != 2]
    return float(np.exp(np.log(strong).mean() - np.log(weak).mean())) if strong and weak else None


def is_strong(syllable: SpokenSyllable) -> bool:
    """Words such as "can" and "you" are weak in a sentence, whatever the dictionary marks."""
    word = syllable.part.form.pronunciation
    return syllable.stress == 1 and (len(word.syllable_starts) > 1 or not is_function_word(word.spelling))


def sentence_endings(
    reading: AlignedReading, syllables: Sequence[SpokenSyllable], melody: np.ndarray | None
) -> Iterator[tuple[Ending, Comment | None]]:
    """One for each sentence that was read to its end."""
    by_sentence = itertools.groupby(syllables, lambda syllable: reading.words[syllable.part.word].sentence)
    sentences = {sentence: list(own) for sentence, own in by_sentence}
    to_read = [index for index, word in enumerate(reading.words) if not word.optional]
    for sentence, group in itertools.groupby(to_read, lambda index: reading.words[index].sentence):
        indices = list(group)
        first, last = indices[0], indices[-1]
        own = [syllable for syllable in sentences.get(sentence, ()) if first <= syllable.part.word <= last]
        if not own or own[-1].part.word != last:
            continue
        pitch = np.zeros(0) if melody is None else _final_pitch(reading, own, melody)
        if len(pitch) < _LEAST_STEPS:
            yield Ending(last, None, None), None
            continue
        change, height = _final_move(pitch)
        direction: Direction = "level" if abs(change) < _MOVES else "rise" if change > 0 else "fall"
        # A transcript's question marks are guessed from this very pitch.
        wanted = None if reading.transcribed else _wanted(reading.text, [reading.words[index] for index in indices])
        rose, fell = change >= _CLEAR_RISE and height >= _HIGH, change <= -_CLEAR_FALL and height <= _LOW
        is_wrong = rose if wanted == "should_fall" else fell
        yield Ending(last, direction, round(change, 1)), Comment(wanted, first, last) if wanted and is_wrong else None


def _final_pitch(reading: AlignedReading, syllables: Sequence[SpokenSyllable], melody: np.ndarray) -> np.ndarray:
    """The voiced steps from the last accent on."""
    tail = syllables[-_ENDING_SYLLABLES:]
    spellings = [syllable.part.form.pronunciation.spelling for syllable in tail]
    accents = [at for at, syllable in enumerate(tail) if syllable.stress == 1 and not is_function_word(spellings[at])]
    tail = tail[accents[-1] if accents else -2 :]
    steps = slice(tail[0].steps.start, reading.contours.frames(0, reading.word_span(tail[-1].part.word).end).stop)
    pitch, energy = melody[steps], reading.contours.energy[steps]
    voiced = np.flatnonzero(np.isfinite(pitch) & (energy > 0.1 * energy.max(initial=0)))
    # A voice that fades into creak seems to leap. No real voice climbs so fast, so the ending stops there.
    limits = np.minimum(_LEAP * np.diff(voiced) ** 0.5, _LONGEST_LEAP)
    leaps = np.flatnonzero(np.diff(pitch[voiced]) > limits)
    return pitch[voiced[: leaps[0] + 1] if len(leaps) else voiced]


def _final_move(pitch: np.ndarray) -> tuple[float, float]:
    """The larger of the rise and the fall that lead to the end, and the height of the end."""
    smooth = np.median(np.lib.stride_tricks.sliding_window_view(pitch, _EDGE_STEPS), axis=1)
    end = float(smooth[-1])
    rise, fall = end - float(smooth.min()), float(smooth.max()) - end
    return rise if rise > fall else -fall, end


def _wanted(text: str, words: Sequence[Word]) -> CommentKind | None:
    """Only a plain statement or a plain question decides its tune."""
    end = words[-1].offset + len(words[-1].text)
    mark = re.match(r"[^\w\n]*", text[end : end + 8])
    marks = re.sub(r"[\s\"'“”‘’)」]", "", mark[0] if mark else "")
    spellings = [spoken.spelling for word in words for spoken in word.usual]
    if len(spellings) < _LEAST_WORDS:
        return None
    opening, second = word_classes(spellings[:2])
    is_inverted = opening == "auxiliary" and (second in _ASKED_ABOUT or spellings[1] == "that")
    if marks in (".", "。", "．"):
        return None if is_inverted else "should_fall"  # some writers end a question with a full stop
    # A comma may set off a name or a tag, and "or" offers a choice: each has a tune of its own.
    if marks not in ("?", "？") or re.search(r"[,;:，、—\"“]", text[words[0].offset : end]) or "or" in spellings:
        return None
    if spellings[0].partition("'")[0] in _QUESTION_WORDS:
        return "should_fall"
    return "should_rise" if is_inverted and not spellings[0].endswith("n't") else None  # "Isn't it lovely?" may fall
