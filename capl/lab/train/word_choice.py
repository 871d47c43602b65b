"""Fits how the word that was meant is chosen in free speech, on read speech whose text the transcriber is not told."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from capl.core.frames import RATE
from capl.core.progress import say
from capl.corpus.transcribed import Transcribed
from capl.lab.experiment.cached import unless_refused
from capl.lab.experiment.talks import Talk, counterparts, plain, talks_of
from capl.lab.train.graph import Stage
from capl.lab.train.work import Work
from capl.models.folder import ModelFolder
from capl.packs.sites import Form, apply_variants
from capl.pipeline import Pipeline
from capl.text.vocabulary import everyday_word
from capl.text.word_classes import is_function_word
from capl.transcription.candidates import Candidate
from capl.transcription.choice import CHOICE_FILE, START, WordChoice
from capl.voices import load_voice
from capl.voices.accents import with_stress
from capl.voices.synthesis import natural_forms

TALKS = {"l2-arctic": 3, "speechocean762": 16, "librispeech": 4}  # for each speaker of the first; in all of the others

_SYNTHETIC_TALKS, _VOICE = 10, "piper:en_US-ljspeech-medium"
_SPREAD = 1.0  # how far a weight is expected to lie from where it starts

Choice = tuple[list[Candidate], list[bool]]  # with whether each was meant


def fit(choices: Sequence[Choice]) -> dict[str, float]:
    names, width = list(choices[0][0][0].measures), max(len(candidates) for candidates, _ in choices) + 1
    measures, is_meant = np.zeros((len(choices), width, len(names))), np.zeros((len(choices), width), bool)
    is_offered = is_meant.copy()
    for row, (candidates, meant) in enumerate(choices):  # the first column is "none of them"
        measures[row, 1 : len(meant) + 1] = [[own.measures[name] for name in names] for own in candidates]
        is_meant[row, : len(meant) + 1], is_offered[row, : len(meant) + 1] = [not any(meant), *meant], True
    start = np.array([START.get(name, 0) for name in names])
    # More of any evidence must never speak against a word.
    bounds = [(0 if name in START and name != "bias" else None, None) for name in names]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        offered, meant = (np.where(own, measures @ weights, -np.inf) for own in (is_offered, is_meant))
        moved = (weights - start) / _SPREAD
        gradient = np.einsum("rc,rcm->m", softmax(offered, axis=1) - softmax(meant, axis=1), measures)
        return (
            logsumexp(offered, axis=1) - logsumexp(meant, axis=1)
        ).sum() + moved @ moved / 2, gradient + moved / _SPREAD

    return dict(zip(names, minimize(loss, start, jac=True, bounds=bounds).x.round(3).tolist(), strict=True))


def _talks(work: Work) -> list[Talk]:
    data = work.data
    learners = talks_of([Transcribed(rated.recording) for rated in data.unheard_learners], 1)
    natives = talks_of(list(map(Transcribed, data.unheard_natives)), 1)
    talks = talks_of(data.l2_arctic, work.amount(TALKS["l2-arctic"]))
    for name, own in (("speechocean762", learners), ("librispeech", natives)):
        talks += own[:: max(1, len(own) // work.amount(TALKS[name]))]
    return talks


def _talks_with_other_words(work: Work, pipeline: Pipeline) -> list[Talk]:
    """Synthetic. The real learners seldom make the pack's errors so clearly that another word comes out."""
    voice, rng, talks = load_voice(_VOICE), np.random.default_rng(0), []

    def said(form: Form) -> tuple[str, ...]:
        changes = [site.variant() for site in form.sites]
        others = [own for own in changes if everyday_word(apply_variants(form.pronunciation.phones, [own]))]
        is_changed = others and not is_function_word(form.pronunciation.spelling) and rng.random() < 0.5
        return with_stress(form.pronunciation, [others[rng.integers(len(others))]] if is_changed else [])

    recordings = [rated.recording for rated in work.data.learners]
    for chosen in rng.integers(len(recordings), size=(work.amount(_SYNTHETIC_TALKS), 10)):
        own = [recordings[index] for index in chosen]
        phrases = [list(map(said, natural_forms(one.text, pipeline.dictionary, pipeline.finder))) for one in own]
        pieces = [np.pad(voice.speak(phrase, 1, None), RATE // 5) for phrase in phrases]
        talks.append(Talk(list(map(Transcribed, own)), np.concatenate(pieces)))
    return talks


def gather(work: Work) -> list[Choice]:
    packs, talks = work.own_packs(), _talks(work)
    talks += _talks_with_other_words(work, packs.cached("").pipeline)
    transcriber = packs.cached("").transcriber()

    def choices(talk: Talk) -> list[Choice]:
        cached = packs.cached(talk.items[0].l1)
        pipeline, transcription = cached.pipeline, cached.pipeline.transcription(transcriber)
        with unless_refused(talk.items[0].recording.id):
            prepared = pipeline.prepare(talk.samples, None, free=True)
            rivals = list(
                transcription.rivals(transcription.draft(prepared, cached.emissions(prepared.speech.samples))[0])
            )
            text = list(filter(None, map(plain, talk.text.split())))
            places = counterparts([word.spelling for word, _ in rivals], text)

            def sounds(word: str) -> set[tuple[str, ...]]:
                return {own.phones for own in pipeline.dictionary.pronounce(word)}

            return [
                (candidates, [any(sounds(own.spelling) & sounds(text[at]) for at in place) for own in candidates])
                for (_, candidates), place in zip(rivals, places, strict=True)
            ]
        return []

    return [choice for own in work.map(choices, talks, "Transcribing") for choice in own]


def run(work: Work) -> None:
    choices, choose = gather(work), WordChoice(ModelFolder.find(work.model).recognizer)
    if choices:
        choose = replace(choose, weights=fit(choices))
        chosen = [
            meant[[own.spelling for own in candidates].index(choose(candidates)[0])] for candidates, meant in choices
        ]
        written = np.mean([meant[0] for _, meant in choices])
        say(f"Words right, of {len(choices)}: {written:.1%} as transcribed, {np.mean(chosen):.1%} as chosen")
    choose.save(work.model / CHOICE_FILE)


STAGE = Stage(
    "word-choice",
    run,
    (f"model/{CHOICE_FILE}",),
    tuple(TALKS),
    ("recognizer",),
    {"talks": TALKS, "synthetic": _SYNTHETIC_TALKS, "spread": _SPREAD},
    choices=lambda work: work.options.transcriber,
)
