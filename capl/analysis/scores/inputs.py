"""What the scorer sees of each expected phone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from capl.alignment.reading import AlignedReading
from capl.core.emissions import span_means
from capl.core.frames import FRAME
from capl.core.phones import BLANK, LABEL_OF
from capl.core.positions import GAPS, PHONE_POSITIONS


@dataclass(frozen=True)
class ScorerInputs:
    measures: np.ndarray  # [phones, measures]
    embedding: np.ndarray  # [phones, dimensions]
    labels: np.ndarray  # [phones]
    words: np.ndarray  # [phones]: the written word of each, counted from 0


def _squash(ratios: np.ndarray) -> np.ndarray:
    return np.arcsinh(ratios / 3)


def _sound(reading: AlignedReading, spans: np.ndarray) -> np.ndarray:
    """Over each phone's frames: loudness, entropy and how little is blank."""
    first = min(int(spans.min()), len(reading.loudness) - 1)
    frames = slice(first, int(spans.max()) + 1)
    log_probs = reading.emissions.canonical[frames]
    probabilities = np.exp(log_probs)
    entropy = -(probabilities * log_probs).sum(axis=1)
    sound = [reading.loudness[frames] / 20, entropy * 2, (1 - probabilities[:, BLANK]) * 2]
    return span_means(np.column_stack(sound), spans - first)


def scorer_inputs(reading: AlignedReading, stretch: Sequence[int]) -> ScorerInputs:
    """For a stretch of the words that were said. New measures go last: an older scorer reads only the first."""
    spoken = [part for index in stretch for part in reading.parts[index]]
    sizes = np.array([len(word.form.pronunciation.phones) for word in spoken])
    labels = np.array([LABEL_OF[phone] for word in spoken for phone in word.form.pronunciation.phones])
    stress = np.array([(s == 0, s == 1) for word in spoken for s in word.form.pronunciation.stress])
    in_word, word_size = np.concatenate([np.arange(size) for size in sizes]), np.repeat(sizes, sizes)

    ratios = np.concatenate([word.canonical.ratios[PHONE_POSITIONS] for word in spoken])
    is_own = np.arange(ratios.shape[1]) == labels[:, None]
    rivals = np.sort(np.where(is_own, -30, ratios), axis=1)[:, [-1, -2, -5]]
    added = _before_and_after([word.canonical.ratios[GAPS, BLANK + 1 :].max(axis=1) for word in spoken])

    spans = np.concatenate([word.spans[PHONE_POSITIONS] for word in spoken])
    gap_lengths = _before_and_after([np.diff(word.spans[GAPS])[:, 0] for word in spoken])
    joints = np.array([0, *(after.start - before.end for before, after in zip(spoken, spoken[1:], strict=False)), 0])
    pauses = np.repeat(_before_and_after([joints.clip(min=0)]), sizes, axis=0)
    strict = np.concatenate([word.evidence.ratios[PHONE_POSITIONS] for word in spoken])
    strict_rivals = np.sort(np.where(is_own, -30, strict), axis=1)[:, [-1, -2]]
    strict_added = _before_and_after([word.evidence.ratios[GAPS, BLANK + 1 :].max(axis=1) for word in spoken])
    conditions = reading.conditions
    seconds = (spans[-1, 1] - spans[0, 0] + 1) * FRAME
    whole = [
        conditions.noise,
        conditions.echo,
        conditions.is_narrow,
        np.log(seconds / len(labels) / 0.12),
        len(labels) / 30,
    ]

    measures = [
        *map(_squash, (rivals, ratios[is_own], added)),
        np.log1p(np.diff(spans)) - 1.5,
        np.log1p(gap_lengths),
        np.log1p(pauses) / 2,
        stress,
        in_word == 0,
        in_word == word_size - 1,
        np.log(word_size) - 1,
        _sound(reading, spans),
        np.maximum(_squash(ratios), -2) / 2 + 0.5,
        np.full(len(labels), conditions.degradation),
        *map(_squash, (strict_rivals, strict[:, BLANK], strict_added)),
        np.tile(whole, (len(labels), 1)),
    ]
    embedding = span_means(reading.emissions.embedding, spans)
    words = np.unique(np.repeat([word.word for word in spoken], sizes), return_inverse=True)[1]
    return ScorerInputs(np.column_stack(measures).astype(np.float32), embedding, labels, words)


def _before_and_after(gaps: Sequence[np.ndarray]) -> np.ndarray:
    """From each word's values at its gaps, to [phones, 2]."""
    return np.concatenate([np.column_stack([own[:-1], own[1:]]) for own in gaps])
