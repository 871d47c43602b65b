"""Opens a calibration of any format version. Each earlier one still reads the terms that it was fitted on."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from capl.analysis.habits import USUAL
from capl.analysis.sounds.calibration import CONTEXT_TERMS, Calibration, Limits, Weighed, weighted
from capl.analysis.sounds.changes import CONTEXTS, KINDS, Changes
from capl.analysis.sounds.terms import CLEAR, PHONE_OF, RATIO_RANGE, TYPICAL_SLOPE, Terms, sound_terms
from capl.audio.conditions import Conditions
from capl.core.phones import LABELS
from capl.models.storage import read_json
from capl.packs.pack import OTHER


def load_calibration(path: Path) -> "Calibration | LineCalibration":
    stored = read_json(path, "calibration")
    if "lines" in stored:
        return LineCalibration(**stored)
    if "limits" in stored:
        return (Calibration if "slip" in stored else CappedCalibration).from_stored(stored)
    weights = {name.replace("damage", "degradation"): weight for name, weight in stored["weights"].items()}
    tables = {"by_context": dict.fromkeys(CONTEXTS, [0] * len(CONTEXT_TERMS)), "by_frames": dict.fromkeys(CONTEXTS, [])}
    return ShiftedCalibration.from_stored(stored | tables | {"weights": weights, "limits": {}})


class CappedCalibration(Calibration):
    """Format version 3: one regression, in which the speaker's other words count up to a cap."""

    def weigh(self, changes: Changes, conditions: Conditions) -> Weighed:
        prior = self.priors.general(changes) + self.priors.by_kind(changes) * changes.typicality
        guess = changes.probabilities(TYPICAL_SLOPE * changes.ratio.clip(*RATIO_RANGE) + np.log(prior))
        found, is_named = sound_terms(changes, conditions, guess), changes.typicality > 0
        clearness = (found["ratio"] / CLEAR).clip(0, 1)
        found |= {"prior": np.log(prior), "prior, by degradation": np.log(prior) * conditions.degradation}
        found |= {"named": is_named, "named, by clearness": is_named * clearness}
        found["clear though rare"] = found["clear"] * np.log(USUAL / prior).clip(min=0) / 5
        speaker = _speaker_terms(changes, prior, guess, clearness, (found["clear"] / CLEAR).clip(max=1))
        speaker |= {f"{name}, by degradation": speaker[name] * conditions.degradation for name in speaker}
        alone = self.by_sound(changes, found)[0]
        return Weighed(alone + weighted(speaker, self.weights).clip(-2.45, 2.45), changes.probabilities(alone), prior)


def _speaker_terms(
    changes: Changes, prior: np.ndarray, guess: np.ndarray, clearness: np.ndarray, beyond_clear: np.ndarray
) -> Terms:
    def elsewhere(values: np.ndarray, keys: np.ndarray, words: np.ndarray = changes.word) -> np.ndarray:
        """For each entry, the sum of the values that have its key and belong to other words."""
        in_word = np.unique(keys * (words.max() + 1) + words, return_inverse=True)[1]
        return np.bincount(keys, values)[keys] - np.bincount(in_word, values)[in_word]

    place, places, doubt = changes.place, np.ones(len(changes.word)), changes.at_each_place(guess)
    everywhere, phone = np.zeros_like(changes.word), PHONE_OF[changes.context]
    errors = (elsewhere(doubt, everywhere) + 1) / (elsewhere(places, everywhere) / 2 + 20)
    made = elsewhere(guess, changes.context[place] * len(LABELS) + changes.said, changes.word[place]).clip(min=0)
    habit = (made + prior * 2) / (elsewhere(places, changes.context)[place] + 2)
    accent, habit = (np.log(own).clip(-1.5, 1.5) for own in (errors[place] / USUAL, habit / prior))
    return {
        "accent": accent.clip(min=0),
        "accent, by clearness": accent.clip(min=0) * clearness,
        "native": accent.clip(max=0) * (1 - clearness),
        "native, if clear": accent.clip(max=0) * clearness * (1 - beyond_clear),
        "native, if named": accent.clip(max=0) * clearness * (changes.typicality > 0),
        "habit": habit,
        "same phone": (elsewhere(doubt, phone) / (elsewhere(places, phone) + 2))[place],
    }


class ShiftedCalibration(CappedCalibration):
    """Format version 2, which was fitted on ratios that had been lowered by the room."""

    def weigh(self, changes: Changes, conditions: Conditions) -> Weighed:
        shift = 2.5 * min(conditions.degradation / 0.3, 1)
        shifted = replace(changes, ratio=changes.ratio - shift, canonical=changes.canonical - shift)
        return super().weigh(shifted, conditions)


@dataclass(frozen=True)
class LineCalibration:
    """Format version 1: a line for each kind of change. With no lines, it serves a recognizer that has no fit."""

    recognizer: str | None = None
    lines: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # kind -> slope, bias
    phone_bias: Mapping[str, float] = field(default_factory=dict)  # "kind phone" -> bias
    limits: Limits = Limits()

    def weigh(self, changes: Changes, conditions: Conditions) -> Weighed:
        log_odds = changes.ratio.copy()
        for group in changes.groups:
            ratios, place = changes.ratio[group.rows], changes.place[group.rows.start]
            total, kind = np.logaddexp.reduce(ratios), KINDS[changes.kind[group.rows][ratios.argmax()]]
            kind = f"{OTHER} {kind}" if group.type == OTHER else kind
            slope, bias = self.lines.get(kind, (1.0, -8.0 if group.type == OTHER else -3.5))
            # An insertion has the phone before it, or else the word's first.
            own = place if group.end > group.start else place - 1 if group.start else place + 1
            phone = CONTEXTS[changes.context[own]].split()[0]
            log_odds[group.rows] += (slope - 1) * total + bias + self.phone_bias.get(f"{kind} {phone}", 0)
        log_odds -= changes.discount
        return Weighed(log_odds, changes.probabilities(log_odds), USUAL * changes.typicality + USUAL / 20)
