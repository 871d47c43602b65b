"""CTC forward-backward over a graph, in the log domain.

A state is a node and the last label emitted. Epsilon arcs are taken only as a label begins, so each path counts once.
"""

import math

import numpy as np
from numba import njit

from capl.alignment.graph import ANY, EPSILON, IMPOSSIBLE, Graph

_NEGLIGIBLE = 18.0  # a term this many nats below another adds under 2e-8 of it


def forward_backward(graph: Graph, log_probs: np.ndarray) -> tuple[float, np.ndarray]:
    """The log-likelihood of all paths, and [arcs, labels] log posteriors. An epsilon arc's is in column 0."""
    return _forward_backward(*graph[:4], len(graph.blanks), np.ascontiguousarray(log_probs, np.float64))


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _add(a: float, b: float) -> float:
    high, gap = max(a, b), abs(a - b)
    return high if gap > _NEGLIGIBLE or high < IMPOSSIBLE / 2 else high + math.log1p(math.exp(-gap))


@njit(cache=True, nogil=True, fastmath=True)
def _sums_without(values: np.ndarray, sums: np.ndarray) -> None:
    """sums[l] is the log-sum of all values but the l-th. The blank may follow itself, so sums[0] has them all."""
    top = np.argmax(values)
    rest = IMPOSSIBLE
    for index in range(len(values)):
        if index != top:
            rest = _add(rest, values[index])
    total = _add(rest, values[top])
    for index in range(len(values)):
        gap = values[index] - total
        sums[index] = total if gap < -_NEGLIGIBLE or index == top or gap >= 0 else total + math.log1p(-math.exp(gap))
    sums[top] = rest
    sums[0] = total


@njit(cache=True, nogil=True, fastmath=True)
def _forward_backward(
    source: np.ndarray, target: np.ndarray, label: np.ndarray, weight: np.ndarray, nodes: int, log_probs: np.ndarray
) -> tuple[float, np.ndarray]:
    frames, labels = log_probs.shape
    low, high = np.where(label == ANY, 1, label), np.where(label == ANY, labels, label + 1)
    emitting, silent = np.flatnonzero(label != EPSILON), np.flatnonzero(label == EPSILON)

    # Step t has seen t frames. `begun` holds paths whose label began on the last of them,
    # and `ready` those that may begin each label on the next.
    begun = np.full((frames + 1, nodes, labels), IMPOSSIBLE)
    ready = np.empty((frames + 1, nodes, labels))
    alpha = np.full((nodes, labels), IMPOSSIBLE)
    begun[0, 0, 0] = 0.0
    for step in range(frames + 1):
        now = begun[step]
        if step:
            row = log_probs[step - 1]
            for arc in emitting:
                for phone in range(low[arc], high[arc]):
                    arriving = ready[step - 1, source[arc], phone] + weight[arc] + row[phone]
                    now[target[arc], phone] = _add(now[target[arc], phone], arriving)
            for node in range(nodes):
                alpha[node, 0] = ready[step - 1, node, 0]
                for phone in range(labels):
                    alpha[node, phone] += row[phone]
        for arc in silent:
            for phone in range(labels):
                now[target[arc], phone] = _add(now[target[arc], phone], now[source[arc], phone] + weight[arc])
        for node in range(nodes):
            for phone in range(labels):
                alpha[node, phone] = _add(alpha[node, phone], now[node, phone])
            _sums_without(alpha[node], ready[step, node])
    total = ready[frames, nodes - 1, 0]

    posteriors = np.full((len(label), labels), IMPOSSIBLE)
    beta = np.full((nodes, labels), IMPOSSIBLE)
    beta[nodes - 1] = 0.0
    leaving, others = np.empty((nodes, labels)), np.empty(labels)
    for step in range(frames, -1, -1):
        onward = beta.copy()  # beta for a label that has just begun, which may still take epsilon arcs
        for arc in silent[::-1]:
            for phone in range(labels):
                rest = weight[arc] + onward[target[arc], phone]
                onward[source[arc], phone] = _add(onward[source[arc], phone], rest)
                posteriors[arc, 0] = _add(posteriors[arc, 0], begun[step, source[arc], phone] + rest)
        if not step:
            break
        row = log_probs[step - 1]
        leaving[:] = IMPOSSIBLE
        for arc in emitting:
            for phone in range(low[arc], high[arc]):
                rest = weight[arc] + row[phone] + onward[target[arc], phone]
                leaving[source[arc], phone] = _add(leaving[source[arc], phone], rest)
                posteriors[arc, phone] = _add(posteriors[arc, phone], ready[step - 1, source[arc], phone] + rest)
        for node in range(nodes):
            leaving[node, 0] = row[0] + beta[node, 0]
            _sums_without(leaving[node], others)
            beta[node, 0] = others[0]
            for phone in range(1, labels):
                beta[node, phone] = _add(others[phone], row[phone] + beta[node, phone])
    return total, posteriors - total
