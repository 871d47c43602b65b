"""Turns CTC's brief peaks into the stretches of time that phones fill. All times are in frames."""

import itertools

import numpy as np

from capl.alignment.network import FormGraph
from capl.core.phones import BLANK

_SPLIT = 0.35  # where the blank frames between two peaks are divided
_MIN_PAUSE = 5
_MAX_LEAD, _MAX_TAIL = 6, 14  # how far a phone may reach from its peak into a pause


def held_until(onsets: np.ndarray, phones: np.ndarray, log_probs: np.ndarray) -> np.ndarray:
    """The frame after each peak's last."""
    frames = np.arange(len(log_probs))
    latest = np.append(BLANK, phones)[np.searchsorted(onsets, frames, "right")]
    is_over = np.append(log_probs[frames, latest] <= log_probs[:, BLANK], True)
    is_over[onsets] = True
    stops = np.flatnonzero(is_over)
    return stops[np.searchsorted(stops, onsets, "right")]


def token_spans(onsets: np.ndarray, ends: np.ndarray, words: np.ndarray, silent: np.ndarray) -> np.ndarray:
    """[tokens, 2]. Neighbours meet between their peaks, unless a pause lies between their words."""
    opens, closes = np.append(0, ends), np.append(onsets, len(silent))  # of each gap between peaks
    leaving = opens + _SPLIT * (closes - opens)
    entering, quiet = leaving.copy(), np.flatnonzero(silent)
    first, after = np.searchsorted(quiet, opens), np.searchsorted(quiet, closes)
    is_pause = (after - first >= _MIN_PAUSE) | (closes - opens > _MAX_LEAD + _MAX_TAIL)
    is_pause[1:-1] &= (words[:-1] != words[1:]) | (words[1:] < 0)
    is_pause[[0, -1]] = True
    for gap in np.flatnonzero(is_pause):
        own, start, end = quiet[first[gap] : after[gap]], opens[gap], closes[gap]
        leaving[gap] = min(own[0] if len(own) else end, start + _MAX_TAIL)
        entering[gap] = max(own[-1] + 1 if len(own) else start, end - _MAX_LEAD)
    return np.stack([entering[:-1], leaving[1:]], axis=1)


def position_spans(graph: FormGraph, arcs: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """[positions, 2] for one word. A position where nothing was heard has no length."""
    lengths = [0.0] * graph.position_count
    for first, last, (start, end) in zip(
        graph.first[arcs].tolist(), graph.last[arcs].tolist(), spans.tolist(), strict=True
    ):
        covered = range(first, last + 1, 2)
        for position in covered:
            lengths[position] += (end - start) / len(covered)
    edges = itertools.accumulate(lengths, initial=float(spans[0, 0]))
    return np.array(list(itertools.pairwise(edges)))
