"""How strongly a word's frames favour each change over what a native would say."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from capl.alignment.graph import ANY, IMPOSSIBLE, kernel
from capl.alignment.network import NATIVE, UNNAMED, FormGraph
from capl.alignment.posteriors import forward_backward
from capl.core.phones import BLANK
from capl.packs.rules import Variant

LIMIT = 30.0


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
