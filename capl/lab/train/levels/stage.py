"""Fits the general level model, and adds each pack's own errors to it. docs/models.md gives the method."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path

import numpy as np

from capl.analysis.level.counts import Counts, count_speakers
from capl.analysis.level.fit import fit_levels, fit_untempered, level_prior, relative_weights
from capl.analysis.level.model import ALL_ERRORS, LEVELS, POOLED_RATES, LevelModel
from capl.analysis.level.tally import Tally
from capl.core.result import Assessment
from capl.lab.train.graph import Stage
from capl.lab.train.levels.japanese_means import with_japanese_means
from capl.lab.train.levels.speakers import AMOUNTS, Speaker, assess_speakers
from capl.lab.train.work import Work
from capl.models import folder
from capl.packs.pack import Pack
from capl.pipeline import Pipeline

GENERAL_SOURCE = "The levels come from Mandarin-speaking learners, rated by experts, and from native speakers."
PACK_SOURCES = {
    "ja": "The means are estimated from transcriptions of 11 Japanese speakers, and from a study of 16 more.",
    "zh": "The means are those of Mandarin-speaking learners, many of them children.",
    "ko": "The means are those of 11 Korean speakers who read one passage.",
    "es": "The means are those of 31 Spanish speakers who read one passage.",
}

_HIGHEST_MEAN = 0.95
_MOST_SHIFTS = 90  # percent of the shifts that poor conditions cause lie within one margin, as they err one way

Results = Sequence[Assessment]


def run(work: Work) -> None:
    pipeline, speakers = work.cached().pipeline, assess_speakers(work)
    general = replace(fit_general(speakers), recognizer=pipeline.folder.recognizer)
    general.save(work.model / folder.LEVELS)
    for pack in pipeline.plugins.packs.values():
        if pack.levels and (own := [s for s in speakers if s.pack == pack.l1 and not s.is_native]):
            model = fit_pack(pack, general, own, pipeline, work.data.path("accent-archive"))
            model.save(work.plugins / pack.levels.parent.name / pack.levels.name)


def _tally(results: Results) -> Tally:
    return reduce(Tally.add, results, Tally())


def _counts(readings: Sequence[Results], types: Sequence[str], pack: Pack | None = None) -> Counts:
    shapes = {error.type: error.level_shape for error in pack.errors} if pack else {}
    return count_speakers({str(row): _tally(own) for row, own in enumerate(readings)}, types, shapes=shapes)


def levels_of(readings: Sequence[Results], model: LevelModel) -> np.ndarray:
    counts = _counts(readings, model.types)
    return model.score(counts.errors, counts.sites)


def fit_general(speakers: Sequence[Speaker]) -> LevelModel:
    """A speaker's clean and degraded readings have one rating."""
    rated = [speaker for speaker in speakers if speaker.rating]
    readings, ratings = zip(*((own, s.rating) for s in rated for own in (s.clean, s.degraded) if own), strict=True)
    model = fit_levels(_counts(readings, POOLED_RATES), np.array(ratings), name="general-speechocean762")
    # Natives show what level 5 sounds like, but they are not among the people whom capl assesses.
    learners = [speaker for speaker in rated if not speaker.is_native]
    prior = level_prior(np.array([speaker.rating for speaker in learners]))
    return _with_variances(_with_beginners(replace(model, prior=prior, source=GENERAL_SOURCE)), learners)


def _with_beginners(model: LevelModel) -> LevelModel:
    """No rated speaker is in level 1, so the fit makes it a rare copy of level 2, which nobody could be given."""
    means, prior = model.means.copy(), model.prior.copy()
    usual_step = -np.diff(means[:, 1:]).mean(axis=1)
    means[:, 0] = np.maximum(means[:, 0], np.minimum(means[:, 1] + usual_step, _HIGHEST_MEAN))
    prior[0] = prior[1]
    return replace(model, means=means, prior=prior / prior.sum())


def _with_variances(model: LevelModel, learners: Sequence[Speaker]) -> LevelModel:
    """From how far the level moves between two halves of a speaker's sentences, and in poor conditions."""
    if several := [speaker.clean for speaker in learners if len(speaker.clean) > 1]:
        first, second = ([own[start::2] for own in several] for start in (0, 1))
        phones = _counts(first + second, [ALL_ERRORS]).sites.mean()
        shifts = levels_of(first, model) - levels_of(second, model)
        model = replace(model, sampling_variance=float(np.mean(shifts**2) / 2 * phones))
    if copied := [speaker for speaker in learners if speaker.degraded]:
        shifts = levels_of([s.degraded for s in copied], model) - levels_of([s.clean for s in copied], model)
        if degradation := np.mean([_tally(speaker.degraded).degradation.mean(3) or 0 for speaker in copied]):
            model = replace(model, condition_variance=float(np.percentile(shifts**2, _MOST_SHIFTS) / degradation))
    return model


def fit_pack(
    pack: Pack, general: LevelModel, learners: Sequence[Speaker], pipeline: Pipeline, archive: Path | None
) -> LevelModel:
    """The general model with a row for each of the pack's types. An unrated speaker has the level that it gives."""
    readings = [speaker.clean for speaker in learners]
    levels = np.array([s.rating or own for s, own in zip(learners, levels_of(readings, general), strict=True)])
    rows = fit_untempered(_counts(readings, pack.types, pack), levels)
    if pack.l1 == "ja" and archive:
        heard = [(s.transcription, own) for s, own in zip(learners, levels, strict=True) if s.transcription]
        rows = with_japanese_means(rows, heard, archive / "japanese-phones.csv", pipeline)
    counts = _counts(readings, (*rows.types, *general.types), pack)
    model = replace(
        general,
        name=f"{pack.l1}-speechocean762",
        l1=pack.l1,
        types=counts.types,
        means=np.r_[rows.means, general.means],
        concentration=np.r_[rows.concentration, general.concentration],
        source=PACK_SOURCES.get(pack.l1, ""),
    )
    # The pooled rates already hold the types' errors, so the types share the general model's weight and add none.
    weights = relative_weights(counts) * np.max(general.weights)
    tempered = [replace(model, weights=weights * factor) for factor in np.geomspace(0.3, 1, 25)]
    doubt = _doubt(general, counts.without(rows.types))
    return min(tempered, key=lambda own: abs(_doubt(own, counts) - doubt))


def _doubt(model: LevelModel, counts: Counts) -> float:
    """The posterior's mean variance."""
    posterior = model.posterior(counts.errors, counts.sites)
    return float(np.mean(posterior @ LEVELS**2 - (posterior @ LEVELS) ** 2))


STAGE = Stage(
    "levels",
    run,
    outputs=(f"model/{folder.LEVELS}", "plugins"),
    data=("speechocean762", "librispeech", "accent-archive", "rooms", "noise"),
    after=("scores", "delivery"),
    settings=AMOUNTS,
)
