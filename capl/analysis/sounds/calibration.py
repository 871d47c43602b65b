"""The decision layer: from likelihood ratios to probabilities, and the limits that were tuned on it.

A change can come about in two ways, whose odds add. An accent makes the changes that learners are known for, and the
more often the more this speaker does elsewhere. A slip, such as a misread word, can be any change by anyone, so it
needs a clear sound and nothing else.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from capl.analysis.sounds.changes import CONTEXTS, Changes
from capl.analysis.sounds.terms import Priors, Terms, habit_terms, sound_terms
from capl.audio.conditions import Conditions
from capl.core.phones import LABEL_OF, LABELS
from capl.models.storage import write_json

CONTEXT_TERMS = ("bias", "ratio", "degradation")  # these have a weight of their own in each context

Weights = Mapping[str, float]  # by term


@dataclass(frozen=True)
class Limits:
    """Where a probability or a measure turns into a verdict. The defaults serve a recognizer that has no fit."""

    mark: float = 0.5  # a site with at least this probability is an error
    text_match: float | None = None  # a recording that matches its text less, for each phone, is of another text
    replaced: Mapping[str, float] = field(default_factory=dict)  # the weights that `is_replaced` sums


class Weighed(NamedTuple):
    """Each is [rows]."""

    log_odds: np.ndarray
    alone: np.ndarray  # the probability from its own word's sound and its prior, without the speaker's habits
    prior: np.ndarray


def context_terms(found: Terms) -> np.ndarray:
    """[rows, CONTEXT_TERMS]"""
    return np.column_stack([np.ones(len(found["ratio"])), np.arcsinh(found["ratio"] / 2), found["degradation"]])


def weighted(found: Terms, weights: Weights) -> np.ndarray:
    return np.array([weights.get(name, 0) for name in found]) @ np.array(list(found.values()))


@dataclass(frozen=True)
class Calibration:
    recognizer: str | None
    priors: Priors
    weights: Weights  # of an accent's log odds
    offsets: np.ndarray  # [contexts, labels]: where the recognizer leans toward or away from one change
    by_context: np.ndarray  # [contexts, CONTEXT_TERMS]
    by_frames: np.ndarray  # [contexts, dimensions]: weights of the encoder's frames; it may have no dimensions
    limits: Limits = Limits()
    slip: Weights = field(default_factory=dict)  # of a slip's log odds

    def log_odds(self, changes: Changes, conditions: Conditions) -> np.ndarray:
        return self.weigh(changes, conditions).log_odds

    def weigh(self, changes: Changes, conditions: Conditions) -> Weighed:
        ways, alone = self.ways(changes, conditions)
        return Weighed(np.logaddexp(*ways), alone, self.priors.of(changes))

    def ways(self, changes: Changes, conditions: Conditions) -> tuple[np.ndarray, np.ndarray]:
        """[2, rows]: the log odds of an accent and of a slip. Also `Weighed.alone`."""
        ways, found = self.before_habits(changes, conditions)
        # The same faint sound is less often an error in a good voice. That is no habit, so it stays in the evidence.
        accent = ways[0] + weighted({"few errors": found["few errors"]}, self.weights)
        alone = changes.probabilities(np.logaddexp(accent, ways[1]))
        return ways + np.stack([weighted(found, self.weights), weighted(found, self.slip)]), alone

    def before_habits(self, changes: Changes, conditions: Conditions) -> tuple[np.ndarray, Terms]:
        """Both ways' log odds from the word's own sound, and the habits' terms."""
        prior, (sound, slip) = self.priors.of(changes), self.by_sound(changes, sound_terms(changes, conditions))
        ways = np.stack([sound + np.log(prior), slip])
        alone = changes.probabilities(np.logaddexp(*ways))
        return ways, habit_terms(changes, alone, prior, conditions) | {"sound": sound}

    def by_sound(self, changes: Changes, found: Terms) -> tuple[np.ndarray, np.ndarray]:
        """An accent's log likelihood ratio, which no prior is part of, and a slip's log odds."""
        context = changes.context[changes.place]
        total = self.offsets[context, changes.said] + (context_terms(found) * self.by_context[context]).sum(axis=1)
        if dimensions := self.by_frames.shape[1]:
            total += (changes.embedding[:, :dimensions] * self.by_frames[changes.context]).sum(axis=1)[changes.place]
        return total + weighted(found, self.weights) - changes.discount, weighted(found, self.slip) - changes.discount

    def save(self, path: Path) -> None:
        floor = self.priors.rates.min()
        stored = {
            "recognizer": self.recognizer,
            "limits": vars(self.limits),
            "weights": {name: round(float(weight), 4) for name, weight in self.weights.items()},
            "slip": {name: round(float(weight), 4) for name, weight in self.slip.items()},
            "pack_rates": self.priors.pack_rates,
            "least_log_rate": round(float(np.log(floor)), 2),
            "log_rates": _by_name(np.log(self.priors.rates), self.priors.rates > 1.5 * floor),
            "offsets": _by_name(self.offsets, np.abs(self.offsets) > 0.03),
            "by_context": dict(zip(CONTEXTS, self.by_context.round(3).tolist(), strict=True)),
            "by_frames": dict(zip(CONTEXTS, self.by_frames.round(3).tolist(), strict=True)),
        }
        write_json(path, "calibration", stored)

    @classmethod
    def from_stored(cls, stored: dict) -> Self:
        priors = Priors(np.exp(_table(stored["log_rates"], stored["least_log_rate"])), stored["pack_rates"])
        tables = (np.array([stored[name][context] for context in CONTEXTS]) for name in ("by_context", "by_frames"))
        offsets, limits = _table(stored["offsets"], 0), Limits(**stored["limits"])
        weights, slip = stored["weights"], stored.get("slip", {})
        return cls(stored["recognizer"], priors, weights, offsets, next(tables), next(tables), limits, slip)


def _by_name(table: np.ndarray, kept: np.ndarray) -> dict[str, dict[str, float]]:
    return {
        context: {LABELS[label]: round(float(row[label]), 2) for label in np.flatnonzero(own)}
        for context, row, own in zip(CONTEXTS, table, kept, strict=True)
    }


def _table(by_name: Mapping[str, Mapping[str, float]], default: float) -> np.ndarray:
    table = np.full((len(CONTEXTS), len(LABELS)), float(default))
    for row, context in zip(table, CONTEXTS, strict=True):
        for phone, value in by_name[context].items():
            row[LABEL_OF[phone]] = value
    return table
