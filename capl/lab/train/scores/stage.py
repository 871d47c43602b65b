"""Fits how the scorer's predictions and the errors' probabilities combine into scores. See `Agreement`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from capl.analysis.scores.agreement import Agreement, Summary, doubts, error_rate, summarise
from capl.analysis.scores.scorer import Scorer
from capl.analysis.sounds.analysis import SoundAnalysis
from capl.corpus.recording import Recording
from capl.lab.experiment.cached import aligned
from capl.lab.train.graph import Stage
from capl.lab.train.scores.networks import NETWORKS, left_out_by, member
from capl.lab.train.work import Work
from capl.models.folder import SCORER, ModelFolder

# Policy. Correlation leaves the scale open, so it is pinned at both ends.
NATIVE_SCORE = 97  # what natives get on average, at the least
OVERALL_SPREAD = 1.0  # of learners' overall scores, against the experts'
LISTENERS_WEIGHT = 0.5  # of accent ratings beside the experts' scores, which forgive an accent

_LEAST_ERROR_COSTS = (0.2, 0.4)  # in log odds, so that each further slight or serious error counts for something
_LEAST_READINGS = 50  # with fewer, the defaults stand


class Target(NamedTuple):
    source: str  # "experts", "listeners" or "natives"
    recording: Recording
    overall: float
    words: Sequence[float] = ()  # by index in the text


class Reading(NamedTuple):
    target: Target
    words: np.ndarray  # [words read, 7]: the fields of `Summary`, the prediction, and the experts' score or NaN
    predicted: float
    error_rate: float


def gather(work: Work, scorer: Scorer) -> list[Reading]:
    data, cached = work.data, work.cached()
    sounds = cached.pipeline.analysis(SoundAnalysis)
    learners = data.unheard_learners if data.root else data.learners
    targets = [Target("experts", own.recording, own.total, [word.total for word in own.words]) for own in learners]
    targets += [Target("listeners", item.recording, item.rating) for item in data.archive if item.rating]
    targets += [Target("natives", recording, 10) for recording in data.unheard_natives[::2]]

    def read(target: Target) -> Reading | None:
        if not (reading := aligned(cached, target.recording)):
            return None
        words = sounds(reading, cached.pipeline.blank_result(reading)).words
        honest = member(scorer, left_out_by(target.recording.speaker)) if target.words else scorer
        predicted, rows = honest.score(reading), []
        for index, own in zip(reading.parts, predicted.words, strict=True):
            summary = summarise(doubts(words[index], sounds.calibration.limits.mark), len(words[index].phones))
            rows.append((*summary, own, target.words[index] if target.words else np.nan))
        return Reading(target, np.array(rows), predicted.overall, error_rate(words))

    return list(filter(None, work.map(read, targets, "Scoring")))


def _word_scores(agreement: Agreement, rows: np.ndarray) -> np.ndarray:
    return np.asarray(agreement.word_score(Summary(*rows.T[:5]), rows[:, 5]))  # type: ignore[arg-type]


def _best(loss: Callable[[tuple[float, ...]], float], start: tuple[float, ...], least: Sequence[float | None]) -> tuple:
    bounds = [(own, None) for own in least]
    return tuple(minimize(lambda own: loss(tuple(own)), start, bounds=bounds, method="Powell").x.round(3).tolist())


def fit_agreement(readings: Sequence[Reading]) -> Agreement:
    experts, listeners, natives = (
        [own for own in readings if own.target.source == source] for source in ("experts", "listeners", "natives")
    )
    if len(experts) < _LEAST_READINGS or not natives:
        return Agreement()
    rated_words, native_words = (np.concatenate([reading.words for reading in own]) for own in (experts, natives))

    def word_loss(weights: tuple[float, ...]) -> float:
        rated, native = (_word_scores(Agreement(weights), rows) for rows in (rated_words, native_words))
        return max(0, NATIVE_SCORE - native.mean()) / 20 - np.corrcoef(rated, rated_words[:, 6])[0, 1]

    agreement = Agreement(_best(word_loss, Agreement.word, (None, 0, *_LEAST_ERROR_COSTS)))

    def columns(own: Sequence[Reading]) -> np.ndarray:
        means = (fmean(_word_scores(agreement, reading.words)) for reading in own)
        return np.array(
            [(r.predicted, mean, r.error_rate, r.target.overall) for r, mean in zip(own, means, strict=True)]
        ).T

    by_experts, by_listeners = columns(experts), columns(listeners)

    def overall_loss(weights: tuple[float, ...]) -> float:
        score = replace(agreement, overall=weights).overall_score
        scores = np.asarray(score(*by_experts[:3]))
        spread = scores.std() / (10 * by_experts[3].std())
        loss = (spread - OVERALL_SPREAD) ** 2 - np.corrcoef(scores, by_experts[3])[0, 1]
        if len(listeners) >= _LEAST_READINGS:
            loss -= LISTENERS_WEIGHT * np.corrcoef(score(*by_listeners[:3]), by_listeners[3])[0, 1]
        return loss

    return replace(agreement, overall=_best(overall_loss, Agreement.overall, (0, 0, 0)))


def run(work: Work) -> None:
    scorer = replace(Scorer.load(work.folder / NETWORKS), recognizer=ModelFolder.find(work.model).recognizer)
    replace(scorer, agreement=fit_agreement(gather(work, scorer))).save(work.model / SCORER)


STAGE = Stage(
    "scores",
    run,
    (f"model/{SCORER}",),
    ("speechocean762", "librispeech", "accent-archive"),
    ("decisions", "scorer"),
    {"scale": (NATIVE_SCORE, OVERALL_SPREAD), "listeners": LISTENERS_WEIGHT},
)
