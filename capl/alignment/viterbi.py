"""The best CTC path through a graph, exact, with memory for surviving paths only."""

import numpy as np
from numba import njit

from capl.alignment.graph import ANY, EPSILON, IMPOSSIBLE, Graph


def viterbi(graph: Graph, emissions: np.ndarray) -> tuple[float, np.ndarray]:
    """The best path's log score, and its (arc, first frame) rows. `emissions` is [frames, columns]."""
    return _viterbi(*graph, np.ascontiguousarray(emissions, np.float64))


@njit(cache=True, nogil=True)
def _compact(history: np.ndarray, size: int, held: np.ndarray, via: np.ndarray) -> int:
    """Drop the records that no surviving path leads back to. Record 0 is the empty path."""
    renamed = np.zeros(size, np.int64)
    renamed[held] = 1
    renamed[via] = 1
    for record in range(size - 1, 0, -1):
        if renamed[record]:
            renamed[history[record, 2]] = 1
    renamed[0], kept = 0, 1
    for record in range(1, size):
        if renamed[record]:
            renamed[record] = kept
            history[kept, 0], history[kept, 1] = history[record, 0], history[record, 1]
            history[kept, 2] = renamed[history[record, 2]]
            kept += 1
    held[:] = renamed[held]
    via[:] = renamed[via]
    return kept


@njit(cache=True, nogil=True)
def _viterbi(
    source: np.ndarray,
    target: np.ndarray,
    label: np.ndarray,
    weight: np.ndarray,
    blanks: np.ndarray,
    emissions: np.ndarray,
) -> tuple[float, np.ndarray]:
    nodes = len(blanks)
    emitting, silent = np.flatnonzero(label != EPSILON), np.flatnonzero(label == EPSILON)
    score = np.full(len(label), IMPOSSIBLE)
    held = np.zeros(len(label), np.int64)  # the record before each arc's path entered it
    entered = np.zeros(len(label), np.int64)
    best = np.full((nodes, 2), IMPOSSIBLE)
    ended = np.zeros((nodes, 2), np.int64)
    via = np.zeros((nodes, 2), np.int64)  # a record, or for a moment the complement of an arc
    history = np.zeros((32 * nodes, 3), np.int32)  # arc, frame, previous record
    size = 1
    best[0, 0] = 0.0

    def offer(node: int, score: float, label: int, origin: int) -> None:
        """Keep a node's two best paths that end in different labels: CTC forbids a repeat without a blank between."""
        if score > best[node, 0]:
            if label != ended[node, 0]:
                best[node, 1], ended[node, 1], via[node, 1] = best[node, 0], ended[node, 0], via[node, 0]
            best[node, 0], ended[node, 0], via[node, 0] = score, label, origin
        elif score > best[node, 1] and label != ended[node, 0]:
            best[node, 1], ended[node, 1], via[node, 1] = score, label, origin

    for frame in range(-1, len(emissions)):
        if frame >= 0:
            row = emissions[frame]
            for arc in emitting:
                rank = 1 if ended[source[arc], 0] == label[arc] and label[arc] != ANY else 0
                arriving = best[source[arc], rank] + weight[arc]
                if arriving > score[arc]:
                    score[arc], held[arc], entered[arc] = arriving, via[source[arc], rank], frame
                score[arc] += row[label[arc]]
            for node in range(nodes):
                best[node, 0] += row[blanks[node]]
                best[node, 1], ended[node, 0], ended[node, 1], via[node, 1] = IMPOSSIBLE, 0, 0, 0
            for arc in emitting:
                offer(target[arc], score[arc], label[arc], ~int(arc))
            for node in range(nodes):
                for rank in range(2):
                    if via[node, rank] < 0:
                        arc = ~via[node, rank]
                        history[size, 0], history[size, 1], history[size, 2] = arc, entered[arc], held[arc]
                        via[node, rank] = size
                        size += 1
            if size + 2 * nodes > len(history):
                size = _compact(history, size, held, via.reshape(-1))
                if 4 * size > len(history):
                    history = np.concatenate((history, history))
        for arc in silent:
            node = source[arc]
            for rank in range(2):
                offer(target[arc], best[node, rank] + weight[arc], ended[node, rank], via[node, rank])

    records = []
    record = via[-1, 0]
    while record:
        records.append(record)
        record = history[record, 2]
    return best[-1, 0], history[np.array(records[::-1], np.int64), :2]
