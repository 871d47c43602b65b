"""Word stress: which syllables natives may stress, how stressed each one sounds, and so the probability of an error.

The model sees neither the word nor its expected stress. Each of its inputs changes smoothly with the audio, so that a
codec or a frame's shift seldom turns a verdict.
"""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from capl.alignment.align import SpokenWord
from capl.alignment.reading import AlignedReading
from capl.analysis.setup import Analysis, Setup
from capl.analysis.syllables import SpokenSyllable, phone_doubts, voice_of
from capl.core.phones import VOWELS
from capl.core.result import Assessment, SiteResult, WordResult
from capl.models.storage import read_weights, write_weights
from capl.packs.pack import STRESS
from capl.text.phrasing import is_marked_joint
from capl.text.pronunciation import Pronunciation

# These endings keep a full vowel, but unlike a compound's second half they never take the stress.
_SUFFIX = re.compile(r"(at(e|es|ed|ing|or|ors)|i[sz](e|es|ed|ing)|if(y|ies|ied|ying)|[ao]r(y|ies)|isms?|[iu]tudes?)$")
_SHIFTING = re.compile(r"^(un|non|mis|dis)|(teen|teenth|ese|self|selves)$")
_WEAK_VOWELS = ("AH", "ER", "IH", "IY", "UH")

_NEAR_PEAK = (0.3, 0.7)  # of the vowel's greatest amplitude: a step counts from not at all to fully
_PAUSE_FRAMES = (2, 8)  # after a word: from no pause to a clear one
_LEAD_FRAMES, _TAIL_FRAMES = 3, 2
_VOICED_SHARE = 0.4  # of a vowel's amplitude; with less in its voiced steps, its pitch counts for less
_LOW_DIMENSIONS = 192  # of the embedding. The rest is from layers that know the word, and so its expected stress
_WIDEST = 8  # semitones from the word's mean

STRESS_FILE = "stress.safetensors"


def accepted_syllables(
    word: Pronunciation, entries: Iterable[Pronunciation], ends_phrase: bool, is_given: bool
) -> set[int]:
    """Counted from 0 in `word`, which is the entry that was aligned.

    `is_given` says that the caller set the stress.
    """
    accepted = set()
    vowels = _vowels(word)
    for entry in {word, *entries}:
        theirs = _vowels(entry)
        for syllable in _stressable(entry, ends_phrase, is_given):
            if len(theirs) == len(vowels):
                accepted.add(syllable)
            else:  # a syllable was dropped on one side of it or the other
                places = (syllable, syllable + len(vowels) - len(theirs))
                accepted |= {at for at in places if 0 <= at < len(vowels) and vowels[at] == theirs[syllable]}
    return accepted


def _vowels(word: Pronunciation) -> list[str]:
    return [word.phones[index] for index in word.vowels]


def stress_levels(word: Pronunciation) -> list[int]:
    return list(word.levels)


def _runs_on(word: Pronunciation, syllable: int) -> bool:
    """A weak vowel straight after another, as in "lion" or "player". Nothing shows where the one ends."""
    index = word.vowels[syllable]
    return word.phones[index] in _WEAK_VOWELS and word.phones[index - 1] in VOWELS


def _stressable(word: Pronunciation, ends_phrase: bool, is_given: bool) -> set[int]:
    levels, main = word.levels, word.stressed
    if main is None:
        return set()
    ends_stressed = main == len(levels) - 1
    has_suffix = len(levels) > 2 and _SUFFIX.search(word.spelling)
    stressable = set()
    for syllable, (level, vowel) in enumerate(zip(levels, _vowels(word), strict=True)):
        if syllable >= main:
            is_native = level == 1 or (level == 2 and not has_suffix)
        elif level == 2:
            is_native = ends_stressed or not ends_phrase  # "MAGazine", and "ACademic year"
        else:
            # The dictionary marks no stress on the first half of "fifteen men" or "hotel room".
            may_shift = ends_stressed and not ends_phrase and not is_given
            is_native = may_shift and (vowel not in _WEAK_VOWELS or bool(_SHIFTING.search(word.spelling)))
        if is_native or (syllable == main + 1 and _runs_on(word, syllable)):
            stressable.add(syllable)
    return stressable


@dataclass(frozen=True)
class StressInputs:
    measures: np.ndarray  # [syllables, measures]
    embedding: np.ndarray  # [syllables, dimensions]: the encoder's means before the vowel, in its halves, and after it


def _measures(
    energy: np.ndarray, melody: np.ndarray, words: Sequence[list[SpokenSyllable]], pauses: Sequence[float]
) -> list[np.ndarray]:
    """For each word, [syllables, measures]. `pauses` has the frames after each, and is infinite after the last."""
    syllables, sizes = list(itertools.chain(*words)), np.array(list(map(len, words)))
    ends = sizes.cumsum()
    is_first, is_last = (np.bincount(own, minlength=len(syllables))[:, None] for own in (ends - sizes, ends - 1))

    def in_word(values: np.ndarray) -> np.ndarray:
        """The sum over each syllable's word."""
        return np.add.reduceat(values, ends - sizes).repeat(sizes, axis=0)

    starts, stops = np.array([(s.steps.start, min(s.steps.stop, len(energy))) for s in syllables]).T
    steps = starts[:, None] + np.arange((stops - starts).max())
    is_vowel = steps < stops[:, None]
    energy = np.where(is_vowel, energy.take(steps, mode="clip"), 0)
    pitch, voicing = _pitch(np.where(is_vowel, melody.take(steps, mode="clip"), np.nan), energy)
    lengths = np.log1p([(s.vowel_length, s.end - s.start, s.vowel_start - s.start) for s in syllables])

    # Each syllable is measured against its own word, so that the voice and the tempo drop out.
    pitch = (pitch - in_word(pitch[:, :1] * voicing) / (in_word(voicing) + 1e-9)).clip(-_WIDEST, _WIDEST) * voicing
    weight = np.hstack([lengths, _loudness(energy)])
    own = np.hstack([weight - in_word(weight) / sizes.repeat(sizes)[:, None], pitch, voicing])
    before, after = np.roll(own, 1, axis=0) * (1 - is_first), np.roll(own, -1, axis=0) * (1 - is_last)
    ends_phrase = np.interp(pauses, _PAUSE_FRAMES, (0, 1)).repeat(sizes)[:, None]  # there a last syllable is drawn out
    measures = np.hstack([own, lengths[:, :1], before, after, is_first, is_last, is_last * ends_phrase])
    return np.split(measures.astype(np.float32), ends[:-1])


def _loudness(energy: np.ndarray) -> np.ndarray:
    """From [vowels, steps]: logarithms of the peak, of the sum, and of the time spent near the peak."""
    peak = energy.max(axis=1, initial=1e-3)
    near_peak = np.interp(energy / peak[:, None], _NEAR_PEAK, (0, 1)).sum(axis=1)
    return np.log([peak, energy.sum(axis=1) + 1e-3, 1 + near_peak]).T


def _pitch(semitones: np.ndarray, energy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean, the top, the start and the end, in each of which loud steps count most; and the voicing, 0 to 1."""
    is_voiced = np.isfinite(semitones)
    known, weights = np.where(is_voiced, semitones, 0), (energy + 1e-6) * is_voiced
    time = (is_voiced.cumsum(axis=1) - 0.5) / np.maximum(is_voiced.sum(axis=1, keepdims=True), 1)
    windows = np.array([np.ones(known.shape), np.exp(known / 2), (1 - time) ** 3, time**3]) * weights
    pitch = (windows * known).sum(axis=2) / (windows.sum(axis=2) + 1e-30)
    return pitch.T, np.minimum(1, weights.sum(axis=1) / (energy.sum(axis=1) + 1e-6) / _VOICED_SHARE)[:, None]


def _embedding(frames: np.ndarray, syllables: list[SpokenSyllable]) -> np.ndarray:
    """Stress also shapes the consonants beside a vowel: it aspirates a T, where its lack lets the T be flapped."""
    start, end = np.array([(syllable.vowel_start, syllable.vowel_end) for syllable in syllables]).T
    edges = np.column_stack([start - _LEAD_FRAMES, start, (start + end) / 2, end, end + _TAIL_FRAMES])
    near = np.arange(np.floor(edges.min()), np.ceil(edges.max()))
    shares = np.diff((edges[..., None] - near).clip(0, 1), axis=1)  # [syllables, windows, frames]
    means = shares / shares.sum(axis=2, keepdims=True) @ frames.take(near.astype(int), axis=0, mode="clip")
    rows = means.reshape(len(syllables), -1).astype(np.float32)
    return rows - rows.mean(axis=0)


@dataclass(frozen=True)
class StressSite:
    part: SpokenWord
    first_phone: int  # where the part starts among its written word's phones
    syllables: list[SpokenSyllable]  # those whose vowel was heard
    expected: int  # an index into the syllables
    is_accepted: np.ndarray  # [syllables]
    inputs: StressInputs


def stress_sites(reading: AlignedReading) -> Iterator[StressSite]:
    """A whisper has none, and neither has a word whose pronunciation is a guess or whose stressed vowel is missing."""
    parts, (by_part, pitch) = reading.alignment.spoken, voice_of(reading)
    found, phones_before = [], dict.fromkeys(reading.parts, 0)
    for part, own, after in zip(parts, by_part, [*parts[1:], None], strict=False):
        word, first_phone = part.form.pronunciation, phones_before[part.word]
        phones_before[part.word] += len(word.phones)
        heard = [place for place, syllable in enumerate(own) if syllable.vowel_length]
        syllables = [own[place] for place in heard]
        levels = [syllable.stress for syllable in syllables]
        if len(syllables) < 2 or 1 not in levels or word.guessed:
            continue
        written = reading.words[part.word]
        entries = [e for one in written.readings for spoken in one for e in spoken if e.spelling == word.spelling]
        accepted = accepted_syllables(word, entries, _ends_phrase(reading, part, after), written.given)
        is_accepted = np.array([place in accepted for place in heard])
        site = partial(StressSite, part, first_phone, syllables, levels.index(1), is_accepted)
        found.append((site, syllables, (after.start if after else np.inf) - syllables[-1].end))
    if pitch is None or not found:
        return
    sites, words, pauses = zip(*found, strict=True)
    for site, own, measures in zip(sites, words, _measures(reading.contours.energy, pitch, words, pauses), strict=True):
        yield site(StressInputs(measures, _embedding(reading.emissions.embedding[:, :_LOW_DIMENSIONS], own)))


def _ends_phrase(reading: AlignedReading, part: SpokenWord, after: SpokenWord | None) -> bool:
    if not after:
        return True
    written, following = reading.words[part.word], reading.words[after.word]
    return after.word != part.word and is_marked_joint(reading.text, written, following)


@dataclass(frozen=True)
class StressModel:
    arrays: Mapping[str, np.ndarray]  # the inputs' mean and scale, and their `direct` weights
    line: Mapping[str, float]  # the log odds of an error: bias + odds * wrong_odds + doubt * the doubt of the sounds
    recognizer: str | None

    def prominence(self, inputs: StressInputs) -> np.ndarray:
        """[syllables]: the log probability, less a constant, that each bore the stress."""
        arrays = self.arrays
        rows = (np.hstack([inputs.measures, inputs.embedding]) - arrays["mean"]) * arrays["scale"]
        prominence = rows @ arrays["direct"]
        if (hidden := arrays.get("hidden")) is not None:  # a file of 0.2.0 has a layer over the measures
            prominence += np.tanh(rows[:, : len(hidden)] @ hidden + arrays["hidden_bias"]) @ arrays["output"]
        return prominence

    def probability(self, odds: float, doubt: float) -> float:
        return float(1 / (1 + np.exp(-(self.line["bias"] + self.line["odds"] * odds + self.line["doubt"] * doubt))))

    def save(self, path: Path) -> None:
        write_weights(path, "stress", self.arrays, {"line": self.line, "recognizer": self.recognizer})

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays, about = read_weights(path, "stress")
        return cls(arrays, about["line"], about["recognizer"])


def wrong_odds(prominence: np.ndarray, is_accepted: np.ndarray) -> float:
    """The log odds that the stress fell where no native would put it."""
    return float(np.logaddexp.reduce(prominence[~is_accepted]) - np.logaddexp.reduce(prominence[is_accepted]))


class StressAnalysis(Analysis):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.model = setup.folder.load(STRESS_FILE, StressModel.load)
        if not self.model:
            self.notes = (
                "No stress model is fitted for this recognizer, so stress is not judged. Run: capl train delivery",
            )

    def __call__(self, reading: AlignedReading, result: Assessment) -> Assessment:
        if not self.model:
            return result
        words = list(result.words)
        for site in stress_sites(reading):
            index = site.part.word
            if words[index].status == "read" and not site.is_accepted.all():
                words[index] = _with_site(words[index], _judge(site, words[index], self.model))
        return replace(result, words=tuple(words))


def _judge(site: StressSite, word: WordResult, model: StressModel) -> SiteResult:
    prominence = model.prominence(site.inputs)
    odds, doubt = wrong_odds(prominence, site.is_accepted), float(phone_doubts(site.part).mean())
    probability = round(model.probability(odds, doubt), 4)
    expected = site.syllables[site.expected]
    index = site.first_phone + expected.vowel
    vowel = word.phones[index]
    assert vowel.start is not None and vowel.end is not None
    judged = SiteResult(STRESS, vowel.expected, vowel.expected, probability, index, vowel.start, vowel.end)
    if not judged.sure:
        return judged
    stressed = site.syllables[int(np.where(site.is_accepted, -np.inf, prominence).argmax())]
    # Most English words begin with a strong syllable, so listeners recover from a stress that comes early.
    is_serious = stressed.vowel > expected.vowel and stressed.stress == 0
    return replace(judged, stressed=site.first_phone + stressed.vowel, severity="serious" if is_serious else "slight")


def _with_site(word: WordResult, site: SiteResult) -> WordResult:
    def inserted(sites: tuple[SiteResult, ...]) -> tuple[SiteResult, ...]:
        return tuple(sorted((*sites, site), key=lambda own: own.phone))

    errors = inserted(word.errors) if site.severity else word.errors
    return replace(word, sites=inserted(word.sites), errors=errors)
