"""The best CTC path through a graph, with memory for surviving paths only."""

import math

import numpy as np

from capl.alignment.graph import ANY, EPSILON, IMPOSSIBLE, Graph, kernel

_ARC, _FRAME, _PREVIOUS, _RENAMED = range(4)  # the columns of a record in the history; the last serves `_compact`
_FULL = -1  # in place of a record: the surviving paths need a larger history


def viterbi(graph: Graph, emissions: np.ndarray, beam: float = math.inf) -> tuple[float, np.ndarray]:
    """The best path's log score, and its (arc, first frame) rows. `emissions` is [frames, columns].

    At each frame only the range of nodes is searched whose paths are within `beam` of the best. With none it is exact.
    """
    arcs, nodes = len(graph.label), len(graph.blanks)
    emitting, silent = np.flatnonzero(graph.label != EPSILON), np.flatnonzero(graph.label == EPSILON)
    firsts = [np.searchsorted(graph.source[own], np.arange(nodes + 1)) for own in (emitting, silent)]
    lookback = np.abs(graph.target - graph.source)[emitting].max(initial=0)
    task = (*graph, emitting, silent, *firsts, lookback, np.ascontiguousarray(emissions, np.float64), float(beam))
    room, record = 32 * nodes, _FULL
    while record == _FULL:
        on_arcs = np.full(arcs, IMPOSSIBLE), np.zeros(arcs, np.int64), np.zeros(arcs, np.int64)
        at_nodes = np.full((nodes, 2), IMPOSSIBLE), np.zeros((nodes, 2), np.int64), np.zeros((nodes, 2), np.int64)
        history = np.zeros((room, 4), np.int32)
        record, room = _search(*task, *on_arcs, *at_nodes, history), 4 * room
    records = []
    while record:
        records.append(record)
        record = history.item(record, _PREVIOUS)
    return at_nodes[0][-1, 0], history[records[::-1], :_PREVIOUS]


@kernel(no_cpython_wrapper=True)
def _compact(history: np.ndarray, size: int, held: np.ndarray, via: np.ndarray) -> int:
    """Drop the records that no surviving path leads back to. Record 0 is the empty path."""
    for record in range(size):
        history[record, _RENAMED] = 0
    for arc in range(len(held)):
        history[held[arc], _RENAMED] = 1
    for node in range(len(via)):
        history[via[node, 0], _RENAMED] = history[via[node, 1], _RENAMED] = 1
    for record in range(size - 1, 0, -1):
        history[history[record, _PREVIOUS], _RENAMED] |= history[record, _RENAMED]
    history[0, _RENAMED], kept = 0, 1
    for record in range(1, size):
        if history[record, _RENAMED]:
            history[record, _RENAMED] = kept
            history[kept, _ARC], history[kept, _FRAME] = history[record, _ARC], history[record, _FRAME]
            history[kept, _PREVIOUS] = history[history[record, _PREVIOUS], _RENAMED]
            kept += 1
    for arc in range(len(held)):
        held[arc] = history[held[arc], _RENAMED]
    for node in range(len(via)):
        via[node, 0], via[node, 1] = history[via[node, 0], _RENAMED], history[via[node, 1], _RENAMED]
    return kept


@kernel(no_cpython_wrapper=True, forceinline=True)
def _offer(
    best: np.ndarray, ended: np.ndarray, via: np.ndarray, node: int, score: float, label: int, origin: int
) -> None:
    """Keep a node's two best paths that end in different labels: CTC forbids a repeat without a blank between."""
    if score > best[node, 0]:
        if label != ended[node, 0]:
            best[node, 1], ended[node, 1], via[node, 1] = best[node, 0], ended[node, 0], via[node, 0]
        best[node, 0], ended[node, 0], via[node, 0] = score, label, origin
    elif score > best[node, 1] and label != ended[node, 0]:
        best[node, 1], ended[node, 1], via[node, 1] = score, label, origin


@kernel()
def _search(
    source: np.ndarray,
    target: np.ndarray,
    label: np.ndarray,
    weight: np.ndarray,
    blanks: np.ndarray,
    emitting: np.ndarray,  # the arcs that take a frame, and the others
    silent: np.ndarray,
    first_emitting: np.ndarray,  # where each node's own start among them
    first_silent: np.ndarray,
    lookback: int,  # in nodes, the longest emitting arc
    emissions: np.ndarray,
    beam: float,
    score: np.ndarray,  # [arcs]: of the best path that is on each
    held: np.ndarray,  # the record before that path entered it
    entered: np.ndarray,  # and the frame
    best: np.ndarray,  # [nodes, 2]: the scores of each node's two best paths
    ended: np.ndarray,  # their last labels
    via: np.ndarray,  # their last records, or for a moment the complement of an arc
    history: np.ndarray,
) -> int:
    """The best path's last record."""
    nodes, size = len(blanks), np.int64(1)
    low, high = 0, 1  # the nodes that are searched
    best[0, 0] = 0.0

    for frame in range(-1, len(emissions)):
        floor = -beam
        if frame >= 0:
            for index in range(first_emitting[low], first_emitting[high]):
                arc = emitting[index]
                left, own = source[arc], label[arc]
                rank = 1 if ended[left, 0] == own and own != ANY else 0
                arriving = best[left, rank] + weight[arc]
                if arriving > score[arc]:
                    score[arc], held[arc], entered[arc] = arriving, via[left, rank], frame
                score[arc] += emissions[frame, own]
            start, end, floor = max(0, low - lookback), min(nodes, high + lookback), -math.inf
            for node in range(start, end):
                best[node, 0] += emissions[frame, blanks[node]]
                best[node, 1], ended[node, 0], ended[node, 1], via[node, 1] = IMPOSSIBLE, 0, 0, 0
            for index in range(first_emitting[low], first_emitting[high]):
                arc = emitting[index]
                _offer(best, ended, via, target[arc], score[arc], label[arc], ~arc)
            for node in range(start, end):
                floor = max(floor, best[node, 0] - beam)
                for rank in range(2):
                    if via[node, rank] < 0:
                        arc = ~via[node, rank]
                        history[size, _ARC], history[size, _FRAME] = arc, entered[arc]
                        history[size, _PREVIOUS], via[node, rank] = held[arc], size
                        size += 1
            if size + 2 * nodes > len(history):
                size = _compact(history, size, held, via)
                if 2 * size > len(history):
                    return _FULL
            low, high = start, end
        if frame == len(emissions) - 1:
            floor = -math.inf  # every path must reach the last node
        floor = max(floor, IMPOSSIBLE / 2)

        node, first_alive, last_alive = low, high, low
        while node < high:
            if best[node, 0] >= floor:
                first_alive, last_alive = min(first_alive, node), node
                for index in range(first_silent[node], first_silent[node + 1]):
                    arc = silent[index]
                    high = max(high, target[arc] + 1)
                    for rank in range(2):
                        onward = best[node, rank] + weight[arc]
                        _offer(best, ended, via, target[arc], onward, ended[node, rank], via[node, rank])
            node += 1
        if first_alive <= last_alive:
            # An arc's path lives on while its target does, so its source stays in the range.
            first_alive, end = max(low, first_alive - lookback), min(high, last_alive + 1 + lookback)
            for start, stop in ((low, first_alive), (end, high)):
                for node in range(start, stop):
                    best[node, 0] = best[node, 1] = IMPOSSIBLE
                for index in range(first_emitting[start], first_emitting[stop]):
                    score[emitting[index]] = IMPOSSIBLE
            low, high = first_alive, end
    return via[nodes - 1, 0]
