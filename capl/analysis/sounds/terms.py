"""What the decision layer reads of each possible change. No term knows which word it is, or an error's name."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from capl.analysis.habits import log_odds_of, shift_by_others
from capl.analysis.sounds.changes import CONTEXTS, KINDS, Changes
from capl.audio.conditions import Conditions
from capl.core.phones import CLASSES, LABEL_OF, LABELS

Terms = dict[str, np.ndarray]  # each is [rows]

PHONE_OF = np.unique([context.split()[0] for context in CONTEXTS], return_inverse=True)[1]
_IS_OBSTRUENT = np.array([context.split()[0] in CLASSES["obstruent"] for context in CONTEXTS])
_FLAP_WEIGHT = 3  # a language that has one tap for R and L says that far more often than either for the other
# The numbers below only shape the terms. How much each term counts is fitted.
RATIO_RANGE = (-12, 20)
CLEAR = 5.0  # a ratio above it is more than an accent's shading
TYPICAL_SLOPE = 0.6


@dataclass(frozen=True)
class Priors:
    rates: np.ndarray  # [contexts, labels]: how often learners of any language make each change
    pack_rates: Mapping[str, float]  # by kind: what a pack adds at each of its sites, unless it gives a rate

    def general(self, changes: Changes) -> np.ndarray:
        return self.rates[changes.context[changes.place], changes.said]

    def by_kind(self, changes: Changes) -> np.ndarray:
        return np.array([self.pack_rates[kind] for kind in KINDS])[changes.kind]

    def of(self, changes: Changes) -> np.ndarray:
        """For a speaker of the pack's language."""
        added = np.where(np.isnan(changes.stated), self.by_kind(changes), changes.stated) * changes.typicality
        return self.general(changes) + added * np.where(changes.said == LABEL_OF["DX"], _FLAP_WEIGHT, 1)


def _word_terms(changes: Changes, guess: np.ndarray) -> Terms:
    """What the rest of the word says, and where in it the change lies."""
    word, place = changes.word, changes.place
    doubt = changes.at_each_place(guess)
    canonical = changes.at_each_place(changes.probabilities(TYPICAL_SLOPE * changes.canonical - 2))
    size, is_gap = np.bincount(word)[word], ~changes.is_phone
    at = np.arange(len(word)) - np.searchsorted(word, word)
    padded = np.r_[0, 0, doubt, 0, 0]
    by_place = {
        "rest of word": np.log1p(np.bincount(word, doubt)[word] - doubt),
        "rest of word, canonical": np.log1p(np.bincount(word, canonical)[word] - canonical),
        "neighbours": padded[:-4] + padded[1:-3] + padded[3:-1] + padded[4:],
        "word length": np.log(size / 8),
        "first phone": at == 1,
        "last phone": at == size - 2,
        "duration": np.where(is_gap, 0, np.log((changes.frames.clip(max=20) + 1) / 5)),
        "gap's duration": np.where(is_gap, np.log1p(changes.frames.clip(max=20)), 0),
        "alone": np.exp(-(len(word) - size) / 8),  # a word with no others around it is said and heard differently
    }
    return {name: own[place] for name, own in by_place.items()}


def sound_terms(changes: Changes, conditions: Conditions, guess: np.ndarray | None = None) -> Terms:
    """Of the word's own sound. Either head may count for more by kind of change. `guess` is a rough probability."""
    ratio, canonical = changes.ratio.clip(*RATIO_RANGE), changes.canonical.clip(*RATIO_RANGE)
    found = _word_terms(changes, changes.probabilities(TYPICAL_SLOPE * ratio - 4) if guess is None else guess)
    clearness, everywhere = (ratio / CLEAR).clip(0, 1), np.ones(len(ratio))
    found |= {
        "ratio": ratio,
        "favoured": ratio.clip(min=0),
        "disfavoured": (ratio + CLEAR).clip(max=0),
        "clear": (ratio - CLEAR).clip(min=0),
        "canonical": canonical,
        "unforgiven": canonical.clip(min=0),
        "forgiven": (canonical + CLEAR).clip(max=0),
        "heard as another": (canonical - CLEAR / 2).clip(min=0),
        "clear, canonical": (canonical - CLEAR).clip(min=0),
        "both heads": np.minimum(ratio, canonical),
        "makes a word": changes.makes_word,
        "alone, by clearness": found["alone"] * clearness,
        "alone, by canonical": found["alone"] * canonical,
        "narrow": conditions.is_narrow * everywhere,
        "narrow obstruent": conditions.is_narrow * _IS_OBSTRUENT[changes.context[changes.place]],
        "degradation": conditions.degradation * everywhere,
        "echo": conditions.echo * everywhere,
        "clearness, by degradation": clearness * conditions.degradation,
    }
    for number, kind in enumerate(KINDS):
        is_kind = changes.kind == number
        found |= {f"{kind} bias": is_kind, f"{kind} ratio": is_kind * ratio, f"{kind} canonical": is_kind * canonical}
    found["dropped last phone"] = found["deletion bias"] * found["last phone"]
    found["deletion's duration"] = found["deletion bias"] * found["duration"]
    for name in ("ratio", "canonical", "deletion bias", "final insertion bias"):
        found[f"{name}, by degradation"] = found[name] * conditions.degradation
    return found


def habit_terms(changes: Changes, alone: np.ndarray, prior: np.ndarray, conditions: Conditions) -> Terms:
    """What the posteriors of the speaker's rates say, from all other places: of this change, its type, and any error.

    `alone` is each change's probability from its own sound and its `prior`.
    """

    def shift(units: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """The rows of one unit are one site."""
        _, first, unit = np.unique(units, return_index=True, return_inverse=True)
        sound, usual = (np.bincount(unit, own).clip(1e-6, 1 - 1e-6) for own in (alone, prior))
        return shift_by_others(keys[first], log_odds_of(sound), usual.clip(max=0.9))[unit]

    place, context = changes.place, changes.context[changes.place]
    phone = np.where(changes.is_phone[place], PHONE_OF[context], len(CONTEXTS) + context)
    errors = shift(place, np.zeros_like(place))
    found = {
        "habit bias": np.ones(len(place)),
        "same change": shift(place * len(LABELS) + changes.said, phone * len(LABELS) + changes.said),
        "same phone": shift(place, phone),
        "same type": shift(place * (changes.type.max() + 1) + changes.type, changes.type) * (changes.type > 0),
        "many errors": errors.clip(min=0),
        "few errors": errors.clip(max=0),
    }
    # A room blurs the sound, so the fit may trust the speaker's habits more there.
    for name in ("habit bias", "same change", "few errors"):
        found[f"{name}, by degradation"] = found[name] * conditions.degradation
    return found
