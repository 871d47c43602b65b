"""Turns a speaker's counts into a level, priorities and a summary."""

import math
from dataclasses import dataclass

import numpy as np

from capl.analysis.free import allowing_for_transcript
from capl.analysis.level.choice import is_general
from capl.analysis.level.model import ALL_ERRORS, LEVELS, POOLED_RATES, SCORE_RATES, LevelModel
from capl.analysis.level.priorities import rank_priorities
from capl.analysis.level.tally import ENOUGH_PHONES, Tally
from capl.analysis.level.wording import LEVEL_DESCRIPTIONS, OWN_SOURCE
from capl.core.result import Level, Priority, SpeakerSummary
from capl.packs.pack import OTHER, Pack
from capl.text.accents import Accent

LEAST_COMPLETENESS = 0.5  # below this, what was read says too little about the whole text to give a level
NEARLY_COMPLETE = 0.85

_CREDIBLE = 0.9
_UNFLAGGED = 0.3  # of a type's usual rate: what its sites are expected to hold where none is flagged
_USUAL_RANGE = 3  # levels; even a long reading leaves room for the level on either side


def credible_range(posterior: np.ndarray) -> tuple[int, int]:
    """The narrowest run of levels that holds 90% of the posterior, and of those the likeliest."""
    runs = {(low, high): posterior[low - 1 : high].sum() for high in LEVELS.tolist() for low in range(1, high + 1)}
    return min((run for run in runs if runs[run] >= _CREDIBLE), key=lambda run: (run[1] - run[0], -runs[run]))


def _usual_rates(model: LevelModel, errors: np.ndarray, sites: np.ndarray) -> np.ndarray:
    """[types]: each one's mean among speakers with as many flags in all. A pooled rate has the top level's."""
    if ALL_ERRORS not in model.types:
        return model.means[:, -1]
    row, rising = model.types.index(ALL_ERRORS), model.means[:, ::-1]
    usual = [np.interp(errors[row] / max(sites[row], 1), rising[row], means) for means in rising]
    return np.where(np.isin(model.types, POOLED_RATES), model.means[:, -1], usual)


@dataclass(frozen=True)
class Diagnoser:
    pack: Pack
    model: LevelModel | None
    accent: Accent | None = None  # of the words to practise on; None is US English

    def level(self, tally: Tally) -> Level | None:
        """None without a model, where no word counts, or where most of the text was not read."""
        read, to_read = tally.completeness.part, tally.completeness.whole
        if not self.model or not tally.sites.total() or read < LEAST_COMPLETENESS * to_read:
            return None
        phones, degradation = tally.sites[OTHER], tally.degradation.mean(3) or 0
        posterior = self.model.widened(self._posterior(self.model, tally), degradation)
        shift, spread = tally.level_shift.mean(3) or 0, tally.level_spread.mean(3) or 0
        posterior = allowing_for_transcript(posterior, shift, spread) if shift or spread else posterior
        score = round(float(posterior @ LEVELS), 2)
        low, high = credible_range(posterior)
        partial = read < NEARLY_COMPLETE * to_read
        return Level(
            score=score,
            posterior=tuple(posterior.round(7).tolist()),
            model=self.model.name,
            low=low,
            high=high,
            needs_more_reading=partial or phones < ENOUGH_PHONES or high - low >= _USUAL_RANGE,
            general=is_general(self.model),
            partial=partial,
            description=LEVEL_DESCRIPTIONS[int(score + 0.5) - 1],
            source=self.model.source or OWN_SOURCE,
            margin=round(math.hypot(self.model.margin(phones, degradation), spread), 3),
        )

    def priorities(self, tally: Tally, level: float | None = None) -> tuple[Priority, ...]:
        """Here and below, `level` is a teacher's, which stands in for the model's own."""
        return rank_priorities(self.pack, tally, self.level_rates(tally, level), self.accent)

    def level_rates(self, tally: Tally, level: float | None = None) -> dict[str, float]:
        """Each error's mean rate among speakers of this learner's level."""
        if not self.model:
            return {}
        posterior = np.maximum(0, 1 - np.abs(level - LEVELS)) if level else self._posterior(self.model, tally)
        rates = self.model.expected_rates(posterior).round(4).tolist()
        return {name: rate for name, rate in zip(self.model.types, rates, strict=True) if name not in POOLED_RATES}

    def summary(self, speaker: str | None, tally: Tally, level: float | None = None) -> SpeakerSummary:
        return SpeakerSummary(
            speaker=speaker,
            recordings=tally.recordings,
            score=tally.score.mean(1),
            error_rates=tally.rates(),
            intelligibility=self.level(tally),
            priorities=self.priorities(tally, level),
            pronunciation=tally.pronunciation.mean(1),
            completeness=tally.completeness.mean(3),
            fluency=tally.fluency.mean(1),
            prosody=tally.prosody.mean(1),
            words_per_minute=tally.words_per_minute.mean(1),
        )

    @staticmethod
    def _posterior(model: LevelModel, tally: Tally) -> np.ndarray:
        errors, sites = tally.counts(model.types, model.expected)
        if model.expected and not tally.has_expected:
            errors += (
                _UNFLAGGED * _usual_rates(model, errors, sites) * (sites - errors) * ~np.isin(model.types, SCORE_RATES)
            )
        return model.posterior(errors[None], sites[None])[0]
