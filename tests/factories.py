"""Readings and results made without the encoder, from the phones that we pretend were said."""

from dataclasses import replace
from functools import cache

import numpy as np

from capl.alignment.reading import Prepared
from capl.analysis.scores.analysis import ScoreAnalysis
from capl.audio.speech import find_speech
from capl.core.emissions import Emissions
from capl.core.frames import HOP, RATE, frame_count
from capl.core.options import Options
from capl.core.phones import LABEL_OF, LABELS, PHONE_POSITIONS
from capl.pipeline import Pipeline
from capl.text.words import read_words

PHONE_FRAMES = 5
MARGIN_FRAMES = 12  # the silence that is kept before the speech


@cache
def deaf_pipeline(l1="ja"):
    """It loads no recognizer until it is given audio."""
    return Pipeline(Options(l1))


def blank_embedding(frames):
    return np.zeros((frames, deaf_pipeline().analysis(ScoreAnalysis).scorer.weights["sound"].shape[1]), np.float16)


def make_reading(text, said=None, l1="ja"):
    """`said` maps a word's index to the ARPAbet said for it, or to "" for a skip. Other words are said right."""
    pipeline = deaf_pipeline(l1)
    words = read_words(text, pipeline.dictionary)
    right = [" ".join(phone for spoken in word.usual for phone in spoken.phones) for word in words]
    phones = " ".join((said or {}).get(index, own) for index, own in enumerate(right)).split()

    length = len(phones) * PHONE_FRAMES * HOP
    hum = np.sin(np.arange(length) * 0.06) + np.random.default_rng(0).normal(0, 0.1, length)
    samples = np.pad(0.2 * hum, 8000).astype(np.float32)
    prepared = Prepared(text, words, samples, find_speech(samples))

    labels = np.zeros(frame_count(len(prepared.speech.samples)), int)
    labels[MARGIN_FRAMES + 1 + PHONE_FRAMES * np.arange(len(phones))] = [LABEL_OF[phone] for phone in phones]
    log_probs = np.where(labels[:, None] == np.arange(len(LABELS)), 0, -16).astype(np.float32)
    embedding = blank_embedding(len(labels))
    room, judged = (np.zeros((len(labels), n)) for n in (3, 5))
    judged[:, 0] = ~prepared.speech.silent(len(labels))  # the reader speaks during the hum, and nothing is lost
    return _with_stress(pipeline.align(prepared, Emissions(log_probs, log_probs, embedding, room, judged)))


def _with_stress(reading):
    """Stressed vowels are louder, since an even hum could as well be stressed wrongly."""
    samples = reading.samples.copy()
    for part in reading.alignment.spoken:
        for level, frames in zip(part.form.pronunciation.stress, part.spans[PHONE_POSITIONS], strict=True):
            span = reading.span(*frames)
            samples[round(span.start * RATE) : round(span.end * RATE)] *= 3 if level == 1 else 1
    return replace(reading, samples=samples)


def make_result(text, said=None, l1="ja", **fields):
    """`fields` replace the result's own, such as speaker="Aki"."""
    return replace(deaf_pipeline(l1).analyse(make_reading(text, said, l1)), **fields)
