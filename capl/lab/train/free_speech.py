"""Fits free speech on readings that are assessed twice: with their text, and with it withheld."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import lsq_linear, minimize

from capl.core.progress import say
from capl.core.result import Assessment
from capl.corpus.transcribed import Transcribed
from capl.lab.experiment.cached import CachedPipeline, unless_refused
from capl.lab.experiment.talks import Talk, counterparts, plain, talks_of
from capl.lab.train.graph import Stage
from capl.lab.train.work import Work
from capl.models.folder import ModelFolder
from capl.text.dictionary import Dictionary
from capl.transcription.model import FREE_SPEECH_FILE, FreeSpeechModel, reading_measures

TALKS = {"l2-arctic": 4, "speechocean762": 63, "librispeech": 3}  # one for a speaker

_START_TALKS = 0.1  # what the defaults count for, in talks whose measures are typical
_TYPICAL_MEASURE = 0.2
_MOST_GIVEN_BACK = 0.5  # of what errors cost, so that more errors still give a lower grade


def fit_words(measures: np.ndarray, is_meant: np.ndarray) -> tuple[float, ...]:
    """A logistic regression that is drawn toward the defaults."""
    start, signs = np.array(FreeSpeechModel.word), np.where(is_meant, -1, 1)

    def loss(weights: np.ndarray) -> float:
        return np.logaddexp(0, signs * (measures @ weights)).sum() + ((weights - start) ** 2).sum() / 2

    return tuple(minimize(loss, start).x.round(3).tolist())


def fit_grades(
    model: FreeSpeechModel, mistranscribed: np.ndarray, free: np.ndarray, read: np.ndarray
) -> FreeSpeechModel:
    """`free` and `read` are [talks, 2]: the score and the level, without the text and with it."""
    measures, prior = reading_measures(mistranscribed, free[:, 0]).T, np.sqrt(_START_TALKS) * _TYPICAL_MEASURE

    def fit(excess: np.ndarray, start: Sequence[float], scale: float) -> tuple[float, ...]:
        rows, wanted = np.r_[measures, prior * np.eye(len(start))], np.r_[excess, prior * np.array(start)]
        return tuple(lsq_linear(rows, wanted, ([0, -_MOST_GIVEN_BACK * scale, 0], np.inf)).x.round(3).tolist())

    by_score, by_level = (free - read).T
    level = fit(by_level, model.level, 4)
    variance = (((by_level - measures @ level) ** 2).sum() + (prior * model.spread) ** 2) / (
        (mistranscribed**2).sum() + prior**2
    )
    return replace(model, score=fit(by_score, model.score, 100), level=level, spread=round(float(np.sqrt(variance)), 3))


def _talks(work: Work) -> list[Talk]:
    data, talks = work.data, []
    learners = [Transcribed(rated.recording) for rated in data.unheard_learners]
    for name, items in zip(
        TALKS, (data.l2_arctic, learners, list(map(Transcribed, data.unheard_natives))), strict=True
    ):
        speakers = sorted({item.speaker for item in items})[: work.amount(TALKS[name])]
        talks += talks_of([item for item in items if item.speaker in speakers], 1)
    return talks


def _labelled_words(cached: CachedPipeline, talk: Talk) -> list[tuple[np.ndarray, bool]]:
    """Each word of the transcript, with whether it sounds like the word of the text in its place."""
    pipeline = cached.pipeline
    with unless_refused(talk.items[0].recording.id):
        prepared = pipeline.prepare(talk.samples, None, free=True)
        aligned, _ = pipeline.transcription(cached.transcriber()).draft(
            prepared, cached.emissions(prepared.speech.samples)
        )
        written, text = (
            [word.spelling for word in aligned.draft.values()],
            list(filter(None, map(plain, talk.text.split()))),
        )
        return [
            (measures, any(_are_homophones(plain(word), text[at], pipeline.dictionary) for at in place))
            for measures, word, place in zip(
                aligned.measures().values(), written, counterparts(written, text), strict=True
            )
        ]
    return []


def _are_homophones(one: str, other: str, dictionary: Dictionary) -> bool:
    return any(
        ours.phones == theirs.phones for ours in dictionary.pronounce(one) for theirs in dictionary.pronounce(other)
    )


def _both_ways(cached: CachedPipeline, talk: Talk) -> list[Assessment]:
    """Empty unless the talk gets a score and a level without its text and with it."""
    with unless_refused(talk.items[0].recording.id):
        results = [cached.assess_samples(talk.samples, text) for text in (None, talk.text)]
        if all(own.pronunciation is not None and own.intelligibility for own in results):
            return results
    return []


def _grades(results: Sequence[Assessment]) -> np.ndarray:
    return np.array([(own.pronunciation, own.intelligibility and own.intelligibility.score) for own in results])


def run(work: Work) -> None:
    path, talks, packs = work.model / FREE_SPEECH_FILE, _talks(work), work.own_packs()
    model = FreeSpeechModel(ModelFolder.find(work.model).recognizer)
    found = work.map(lambda talk: _labelled_words(packs.cached(talk.items[0].l1), talk), talks, "Transcribing")
    if words := sum(found, []):
        model = replace(model, word=fit_words(*map(np.array, zip(*words, strict=True))))

    # The grades rest on which words are doubtful, so they are measured with the fitted confidence and no allowance.
    replace(model, score=(0, 0, 0), level=(0, 0, 0), spread=0).save(path)
    packs = work.own_packs()
    graded = work.map(lambda talk: _both_ways(packs.cached(talk.items[0].l1), talk), talks, "Grading")
    if pairs := list(filter(None, graded)):
        free, read = zip(*pairs, strict=True)
        mistranscribed, without, given = np.array([own.mistranscribed for own in free]), _grades(free), _grades(read)
        model = fit_grades(model, mistranscribed, without, given)
        allowed = without[:, 1] - model.level @ reading_measures(mistranscribed, without[:, 0])
        before, after = (np.abs(own - given[:, 1]).mean() for own in (without[:, 1], allowed))
        say(f"The level of {len(pairs)} talks lies {before:.2f} from that with the text, and {after:.2f} as fitted")
    model.save(path)


STAGE = Stage(
    "free-speech",
    run,
    (f"model/{FREE_SPEECH_FILE}",),
    tuple(TALKS),
    ("levels",),
    {"talks": TALKS, "start": _START_TALKS},
    choices=lambda work: work.options.transcriber,
)
