"""How strongly a word's frames favour each change over what natives say, by CTC forward-backward over its graph.

A state is a node and the last label emitted. Epsilon arcs are taken only as a label begins, so each path counts once.
The sums are of plain probabilities, rescaled at each frame, which is several times faster than adding logarithms.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from capl.alignment.graph import ANY, EPSILON, IMPOSSIBLE, Graph, kernel
from capl.alignment.network import NATIVE, UNNAMED, FormGraph
from capl.core.phones import BLANK
from capl.packs.rules import Variant

LIMIT = 30.0

_LEAST_LOG_PROB = -60.0  # far below any ratio that counts; it keeps a long word's paths within a float's range
_ANY_ORDER = {"reassoc"}  # lets the compiler add several terms at once; all are positive, so no order loses digits
_TINY = float(np.finfo(float).tiny)


@dataclass(frozen=True)
class Evidence:
    """Log-likelihood ratios against the native paths at the same place, with all other places summed out."""

    ratios: np.ndarray  # [positions, labels]: each phone in this position; column 0 is a deletion
    unnamed: np.ndarray  # [positions, labels]: True where that change is neither native nor a site's
    outcomes: tuple[np.ndarray, ...]  # for each site, the ratio of each of its outcomes
    native: tuple[Variant, ...]  # the native variants that beat the dictionary's phones

    @cached_property
    def strongest_unnamed(self) -> np.ndarray:
        """[positions]: the ratio of the likeliest change that is neither native nor a site's."""
        return np.where(self.unnamed, self.ratios, -np.inf).max(axis=1)


def weigh(arcs: FormGraph, log_probs: np.ndarray) -> Evidence:
    """`log_probs` is [frames, labels], for this word's frames alone."""
    graph = arcs.graph
    posteriors = forward_backward(graph, log_probs)[1]
    size = arcs.position_count
    ratios, arc_ratios = np.full((size, posteriors.shape[1]), -LIMIT), np.empty(len(posteriors))
    native, likeliest = np.full(size, IMPOSSIBLE), np.full(size, -1)
    columns = (graph.label, graph.weight, arcs.site, arcs.first, arcs.last, arcs.leads)
    _fill_ratios(posteriors, *columns, ratios, arc_ratios, native, likeliest)
    said = {arcs.variant(arc) for arc in likeliest.tolist() if graph.weight[arc]}  # the dictionary's cost nothing
    outcomes = tuple(arc_ratios[own] for own in arcs.outcomes)
    return Evidence(ratios, arcs.unnamed, outcomes, tuple(sorted(said.intersection(arcs.form.native))))


@kernel()
def _fill_ratios(
    posteriors: np.ndarray,  # [arcs, labels], as logs
    label: np.ndarray,
    weight: np.ndarray,
    site: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    leads: np.ndarray,
    ratios: np.ndarray,  # this and the rest are filled in
    arc_ratios: np.ndarray,
    native: np.ndarray,  # [positions]: the log posterior of the native arcs
    likeliest: np.ndarray,  # [positions]: the best of those arcs
) -> None:
    positions, labels = ratios.shape
    for arc in range(len(label)):
        posterior = posteriors[arc, BLANK if label[arc] == ANY else label[arc]]
        arc_ratios[arc] = posterior - weight[arc]  # a posterior without its arc's prior is a likelihood
        if label[arc] == ANY:
            for phone in range(1, labels):
                ratios[first[arc], phone] = posteriors[arc, phone] - weight[arc]
        elif site[arc] == UNNAMED:
            ratios[first[arc], BLANK] = arc_ratios[arc]
        elif site[arc] == NATIVE and leads[arc]:
            for position in range(first[arc], last[arc] + 1):
                gap = abs(native[position] - posterior)
                native[position] = max(native[position], posterior) + math.log1p(math.exp(-gap))
                best = likeliest[position]
                if best < 0 or posterior > posteriors[best, label[best]]:
                    likeliest[position] = arc
    for position in range(positions):
        native[position] = max(native[position], -1e3)
        if position % 2 == 0:
            ratios[position, BLANK] = IMPOSSIBLE  # a gap has nothing to delete
        for phone in range(labels):
            ratios[position, phone] = min(max(ratios[position, phone] - native[position], -LIMIT), LIMIT)
    for arc in range(len(label)):
        worst = math.inf  # a site of several phones is held against the worst of the positions that it covers
        for position in range(first[arc], last[arc] + 1):
            worst = min(worst, native[position])
        arc_ratios[arc] = min(max(arc_ratios[arc] - worst, -LIMIT), LIMIT)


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
