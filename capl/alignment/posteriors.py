"""CTC forward-backward over a graph.

A state is a node and the last label emitted. Epsilon arcs are taken only as a label begins, so each path counts once.
The sums are of plain probabilities, rescaled at each frame, which is several times faster than adding logarithms.
"""

import math

import numpy as np

from capl.alignment.graph import ANY, EPSILON, IMPOSSIBLE, Graph, kernel

_LEAST_LOG_PROB = -60.0  # far below any ratio that counts; it keeps a long word's paths within a float's range
_ANY_ORDER = {"reassoc"}  # lets the compiler add several terms at once; all are positive, so no order loses digits
_TINY = float(np.finfo(float).tiny)


def forward_backward(graph: Graph, log_probs: np.ndarray) -> tuple[float, np.ndarray]:
    """The log-likelihood of all paths, and [arcs, labels] log posteriors. An epsilon arc's is in column 0."""
    rows = np.exp(np.maximum(log_probs, _LEAST_LOG_PROB), dtype=np.float64, order="C")
    arcs = (graph.source, graph.target, graph.label, np.exp(graph.weight))
    states = (len(graph.blanks), rows.shape[1])
    begun, ready = np.zeros((len(rows) + 1, *states)), np.empty((len(rows) + 1, *states))
    log_scale = _forward(*arcs, rows, begun, ready, np.zeros(states))
    masses, beta = np.zeros((len(graph.label), rows.shape[1])), np.zeros(states)
    beta[-1] = 1.0
    _backward(*arcs, rows, begun, ready, masses, beta, np.empty(states), np.empty(states), np.empty(states))
    log_total = math.log(max(ready[-1, -1, 0], _TINY))
    return log_total + log_scale, np.log(masses, out=np.full(masses.shape, IMPOSSIBLE), where=masses > 0) - log_total


@kernel(no_cpython_wrapper=True, forceinline=True)
def _sums_without(values: np.ndarray, sums: np.ndarray, node: int) -> None:
    """sums[node, l] is the sum of all its values but the l-th. The blank may follow itself, so the first has all."""
    before = after = 0.0
    labels = values.shape[1]
    for index in range(labels):
        sums[node, index] = before
        before += values[node, index]
    for index in range(labels - 1, 0, -1):
        sums[node, index] += after
        after += values[node, index]
    sums[node, 0] = before


@kernel(fastmath=_ANY_ORDER)
def _forward(
    source: np.ndarray,
    target: np.ndarray,
    label: np.ndarray,
    weight: np.ndarray,
    rows: np.ndarray,  # [frames, labels], rescaled in place
    begun: np.ndarray,  # [steps, nodes, labels], where step t has seen t frames: paths whose label began on the last
    ready: np.ndarray,  # the same for paths that may begin it on the next
    alpha: np.ndarray,  # [nodes, labels]
) -> float:
    """Fills in `begun` and `ready`, and returns the log of what `rows` were divided by."""
    steps, nodes, labels = begun.shape
    log_scale = 0.0
    begun[0, 0, 0] = 1.0
    for step in range(steps):
        now = begun[step]
        if step:
            before, row, scale = ready[step - 1], rows[step - 1], 0.0
            for node in range(nodes):
                scale += before[node, 0]
            for phone in range(labels):
                row[phone] /= scale
            log_scale += math.log(scale)
            for arc in range(len(label)):
                left, reached, own, prior = source[arc], target[arc], label[arc], weight[arc]
                if own == ANY:
                    for phone in range(1, labels):
                        now[reached, phone] += before[left, phone] * prior * row[phone]
                elif own != EPSILON:
                    now[reached, own] += before[left, own] * prior * row[own]
            for node in range(nodes):
                alpha[node, 0] = before[node, 0]
                for phone in range(labels):
                    alpha[node, phone] *= row[phone]
        for arc in range(len(label)):
            if label[arc] == EPSILON:
                left, reached, prior = source[arc], target[arc], weight[arc]
                for phone in range(labels):
                    now[reached, phone] += now[left, phone] * prior
        after = ready[step]
        for node in range(nodes):
            for phone in range(labels):
                alpha[node, phone] += now[node, phone]
            _sums_without(alpha, after, node)
    return log_scale


@kernel(fastmath=_ANY_ORDER)
def _backward(
    source: np.ndarray,
    target: np.ndarray,
    label: np.ndarray,
    weight: np.ndarray,
    rows: np.ndarray,
    begun: np.ndarray,
    ready: np.ndarray,
    masses: np.ndarray,  # [arcs, labels]
    beta: np.ndarray,  # this and the rest are [nodes, labels]
    onward: np.ndarray,  # beta for a label that has just begun, which may still take epsilon arcs
    leaving: np.ndarray,
    others: np.ndarray,
) -> None:
    """Fills in `masses`: the probability of all paths through each arc, on the scale of the forward pass."""
    steps, nodes, labels = begun.shape
    for step in range(steps - 1, -1, -1):
        now = begun[step]
        for node in range(nodes):
            for phone in range(labels):
                onward[node, phone], leaving[node, phone] = beta[node, phone], 0.0
        for arc in range(len(label) - 1, -1, -1):
            if label[arc] == EPSILON:
                left, reached, prior, mass = source[arc], target[arc], weight[arc], 0.0
                for phone in range(labels):
                    mass += now[left, phone] * onward[reached, phone]
                for phone in range(labels):
                    onward[left, phone] += prior * onward[reached, phone]
                masses[arc, 0] += prior * mass
        if not step:
            break
        before, row = ready[step - 1], rows[step - 1]
        for arc in range(len(label)):
            left, reached, own, prior = source[arc], target[arc], label[arc], weight[arc]
            if own == ANY:
                for phone in range(1, labels):
                    rest = prior * row[phone] * onward[reached, phone]
                    leaving[left, phone] += rest
                    masses[arc, phone] += before[left, phone] * rest
            elif own != EPSILON:
                rest = prior * row[own] * onward[reached, own]
                leaving[left, own] += rest
                masses[arc, own] += before[left, own] * rest
        for node in range(nodes):
            leaving[node, 0] = row[0] * beta[node, 0]
            _sums_without(leaving, others, node)
            beta[node, 0] = others[node, 0]
            for phone in range(1, labels):
                beta[node, phone] = others[node, phone] + row[phone] * beta[node, phone]
