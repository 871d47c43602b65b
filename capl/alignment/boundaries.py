"""Finds the edges of phones in the spectrum. CTC only gives a peak somewhere inside each.

A small network says, every 10 ms, which phone is sounding and whether it is beginning or ending. It never sees a
recognizer's output, so one file serves every model folder. `capl train asset boundaries` fits it.
"""

import math
from functools import cache
from pathlib import Path

import numpy as np

from capl.alignment.graph import kernel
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
    refined = np.empty(spans.shape)
    _refine(spans * STEPS_A_FRAME, onsets * STEPS_A_FRAME + 1.0, phones, classes, refined)
    return refined / STEPS_A_FRAME


@kernel(no_cpython_wrapper=True)
def _boundary(classes: np.ndarray, before: int, after: int, earliest: float, latest: float, guess: float) -> float:
    """The expected step at which `after` follows `before`. A mean moves less with the audio than the best step does."""
    first = min(max(1, math.ceil(earliest)), len(classes) - 1)
    end = max(first + 1, min(int(latest) + 1, len(classes)))
    spread, least = _SPREAD + _SPREAD_SHARE * (end - first), _LEAST_PROBABILITY
    so_far, best, total, mean = 0.0, -math.inf, 0.0, 0.0
    for step in range(first, end):
        is_before = is_after = least
        for part in range(ENDING + 1):
            is_before += classes[step - 1, before, part]
            is_after += classes[step - 1, after, part]
        so_far += math.log(is_before / is_after)
        edge = math.log((classes[step - 1, before, ENDING] + least) * (classes[step, after, BEGINNING] + least))
        score = (so_far + _EDGE_WEIGHT * edge) / _TEMPERATURE - ((step - guess) / spread) ** 2.0 / 2
        if score > best:  # the sums are kept relative to the best score so far
            total, mean, best = total * math.exp(best - score), mean * math.exp(best - score), score
        total += math.exp(score - best)
        mean += math.exp(score - best) * step
    return mean / total


@kernel()
def _refine(spans: np.ndarray, peaks: np.ndarray, phones: np.ndarray, classes: np.ndarray, refined: np.ndarray) -> None:
    blank = np.int64(BLANK)  # for a constant, `_boundary` would be compiled again
    for at in range(len(phones)):
        start, end, peak, phone = spans[at, 0], spans[at, 1], peaks[at], phones[at]
        if at and spans[at - 1, 1] == start:
            refined[at, 0] = refined[at - 1, 1]
        else:
            halfway = max((spans[at - 1, 1] + start) / 2, refined[at - 1, 1]) if at else 0.0
            refined[at, 0] = _boundary(classes, blank, phone, max(halfway, peak - _MAX_LEAD), peak, start)
        earliest = max(peak, refined[at, 0] + _SHORTEST)
        if at + 1 < len(phones) and spans[at + 1, 0] == end:
            refined[at, 1] = _boundary(classes, phone, phones[at + 1], earliest, peaks[at + 1], end)
        else:
            halfway = (end + spans[at + 1, 0]) / 2 if at + 1 < len(phones) else float(len(classes))
            refined[at, 1] = _boundary(classes, phone, blank, earliest, min(halfway, peak + _MAX_TAIL), end)
