"""Finds the edges of phones in the spectrum. CTC only gives a peak somewhere inside each.

A small network says, every 10 ms, which phone is sounding and whether it is beginning or ending. It never sees a
recognizer's output, so one file serves every model folder. `capl train asset boundaries` fits it.
"""

from functools import cache
from pathlib import Path

import numpy as np
from numba import njit

from capl.audio.spectrum import STEPS_A_FRAME, StepClassifier
from capl.core.phones import BLANK, LABEL_OF, LABELS

MODEL_FILE = Path(__file__).with_suffix(".safetensors")
BEGINNING, MIDDLE, ENDING = range(3)  # the network has these three classes for each label; the blank's are silence

# Chosen on speakers of librispeech/train whom the network had not heard. Halving or doubling any moves little.
_TEMPERATURE = 3.0  # neighbouring steps are far from independent
_EDGE_WEIGHT = 2.5
_SPREAD, _SPREAD_SHARE = 1.5, 0.3  # of a boundary around its guess from the peaks: in steps, and of the room for it
_MAX_LEAD, _MAX_TAIL = 24, 36  # steps from a phone's peak into a pause
_SHORTEST = 2  # steps
_LEAST_PROBABILITY = 1e-4


@cache
def _network() -> StepClassifier:
    return StepClassifier.load(MODEL_FILE)


def refine_spans(spans: np.ndarray, onsets: np.ndarray, phones: np.ndarray, spectrum: np.ndarray) -> np.ndarray:
    """`spans` is [phones, 2], in frames, as guessed from the peaks at `onsets`. Phones that meet there still meet."""
    classes = _network()(spectrum, np.arange(len(spectrum))).reshape(len(spectrum), len(LABELS), -1)
    phones = np.where(phones == LABEL_OF["DX"], LABEL_OF["D"], phones)  # the network's labels have no flap
    return _refined(spans * STEPS_A_FRAME, onsets * STEPS_A_FRAME, phones, classes) / STEPS_A_FRAME


@njit(cache=True, nogil=True)
def _boundary(classes: np.ndarray, before: int, after: int, earliest: float, latest: float, guess: float) -> float:
    """The expected step at which `after` follows `before`. A mean moves less with the audio than the best step does."""
    first = min(max(1, int(np.ceil(earliest))), len(classes) - 1)
    scores = np.empty(max(1, min(int(latest) + 1, len(classes)) - first))
    so_far, spread, least = 0.0, _SPREAD + _SPREAD_SHARE * len(scores), _LEAST_PROBABILITY
    for index in range(len(scores)):
        last, following = classes[first + index - 1], classes[first + index]
        so_far += np.log((last[before].sum() + least) / (last[after].sum() + least))
        edge = np.log((last[before, ENDING] + least) * (following[after, BEGINNING] + least))
        scores[index] = (so_far + _EDGE_WEIGHT * edge) / _TEMPERATURE - ((first + index - guess) / spread) ** 2 / 2
    total = mean = 0.0
    best = max(scores)
    for index, score in enumerate(scores):
        total += np.exp(score - best)
        mean += np.exp(score - best) * (first + index)
    return mean / total


@njit(cache=True, nogil=True)
def _refined(spans: np.ndarray, onsets: np.ndarray, phones: np.ndarray, classes: np.ndarray) -> np.ndarray:
    refined = np.empty_like(spans)
    for at, phone in enumerate(phones):
        start, end, peak = spans[at, 0], spans[at, 1], onsets[at] + 1.0
        if at and spans[at - 1, 1] == start:
            refined[at, 0] = refined[at - 1, 1]
        else:
            halfway = max((spans[at - 1, 1] + start) / 2, refined[at - 1, 1]) if at else 0.0
            refined[at, 0] = _boundary(classes, BLANK, phone, max(halfway, peak - _MAX_LEAD), peak, start)
        earliest = max(peak, refined[at, 0] + _SHORTEST)
        if at + 1 < len(phones) and spans[at + 1, 0] == end:
            refined[at, 1] = _boundary(classes, phone, phones[at + 1], earliest, onsets[at + 1] + 1.0, end)
        else:
            halfway = (end + spans[at + 1, 0]) / 2 if at + 1 < len(phones) else float(len(classes))
            refined[at, 1] = _boundary(classes, phone, BLANK, earliest, min(halfway, peak + _MAX_TAIL), end)
    return refined
