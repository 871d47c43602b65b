"""Builds the pronunciation network of a text: native paths, each site's variants, pauses, skips and extra speech.

Variants are parallel arcs at their own site, so errors combine freely and the size is linear in the text.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from capl.alignment.affixes import with_affixes
from capl.alignment.graph import ANY, EPSILON, WITHIN_WORD, Graph
from capl.core.costs import Costs
from capl.core.phones import BLANK, LABEL_OF, LABELS, phones_between, position_count, positions
from capl.packs.pack import OTHER
from capl.packs.rules import Variant
from capl.packs.sites import Form, SiteFinder, forms_in_context
from capl.text.words import Word

NATIVE, UNNAMED = -1, -2  # in place of a site's index
EXTRA = -1  # in place of a form's index

_USUAL_COSTS = Costs()
_OPTIONAL_COST = 2.0  # of reading a label or note, so that it does not take a neighbour's sounds


@dataclass(frozen=True)
class FormGraph:
    """The arcs of one spoken word, and the positions that each stands for."""

    form: Form
    graph: Graph
    site: np.ndarray  # [arcs]: a site's index, NATIVE or UNNAMED
    first: np.ndarray  # [arcs]: the first position that the arc's variant covers
    last: np.ndarray  # [arcs]: the last one
    leads: np.ndarray  # [arcs]: whether it is its variant's first arc
    said: tuple[tuple[str, ...], ...]  # [arcs]: the variant's phones

    @cached_property
    def position_count(self) -> int:
        return int(self.last.max()) + 1

    @cached_property
    def outcomes(self) -> list[np.ndarray]:
        """For each site, the first arc of each of its outcomes."""
        return [np.flatnonzero((self.site == site) & self.leads) for site in range(self.site.max() + 1)]

    def variant(self, arc: int) -> Variant:
        return Variant(*phones_between(int(self.first[arc]), int(self.last[arc])), self.said[arc])

    @cached_property
    def unnamed(self) -> np.ndarray:
        """[positions, labels]: False where a native variant or a site makes that change."""
        is_single = (self.first == self.last) & np.array([len(said) < 2 for said in self.said])
        claimed = is_single & (self.site != UNNAMED)
        unnamed = np.ones((self.position_count, len(LABELS)), bool)
        unnamed[self.first[claimed], self.graph.label[claimed]] = False
        return unnamed


class Place(NamedTuple):
    word: int
    reading: int
    spoken: int
    form: Form
    offered: FormGraph  # its arcs in the network, affixes included, which a best path's arcs index


@dataclass(frozen=True)
class Network:
    graph: Graph
    places: tuple[Place, ...]
    required: frozenset[int]  # the words that cost something to skip
    place: np.ndarray  # [arcs]: an index into places, or EXTRA
    local: np.ndarray  # [arcs]: the arc's index in its own place's graph


@lru_cache(maxsize=10_000)
def form_graph(form: Form, costs: Costs) -> FormGraph:
    phones = form.pronunciation.phones
    options: list[tuple[int, int, Sequence[str], int, float]] = []  # start, end, said, site, cost
    for at in range(len(phones) + 1):
        options += [(at, at, (), NATIVE, 0.0), (at, at, "*", UNNAMED, costs.insertion)]
        if at < len(phones):
            options.append((at, at + 1, phones[at : at + 1], NATIVE, 0.0))
            options += [(at, at + 1, "*", UNNAMED, costs.substitution), (at, at + 1, (), UNNAMED, costs.deletion)]
    options += [(*variant, NATIVE, costs.native) for variant in form.native]
    for index, own in enumerate(form.sites):
        cost = costs.extra_start if own.type == OTHER else costs.pattern  # an affix competes with extra speech
        options += [(own.start, own.end, said, index, cost) for said in own.outcomes]
    options = [option for option in options if option[-1] < math.inf]

    # Nodes inside variants of several phones take the numbers after the entry, so that the exit stays last.
    inner = sum(max(0, len(said) - 1) for _, _, said, _, _ in options)
    fresh = iter(range(1, inner + 1))
    arcs = []
    for start, end, said, site, cost in options:
        first, last = positions(start, end)
        labels = [LABEL_OF.get(phone, ANY) for phone in said] or [EPSILON]
        nodes = [first and first + inner, *(next(fresh) for _ in labels[1:]), last + 1 + inner]
        for step, taken in enumerate(labels):
            about = (site, first, last, not step, tuple(said))
            arcs.append((nodes[step], nodes[step + 1], taken, 0.0 if step else -cost, *about))
    arcs.sort(key=lambda arc: arc[0])
    *columns, variants = zip(*arcs, strict=True)
    source, target, label, weight, sites, firsts, lasts, leads = map(np.array, columns)
    blanks = np.full(position_count(len(phones)) + 1 + inner, WITHIN_WORD)
    return FormGraph(form, Graph(source, target, label, weight, blanks), sites, firsts, lasts, leads, variants)


@lru_cache(maxsize=10_000)
def _offered(form: Form, costs: Costs) -> FormGraph:
    return form_graph(with_affixes(form), costs)


class _Builder:
    def __init__(self, costs: Costs) -> None:
        self.costs = costs
        self.blanks: list[int] = []
        self.links: list[tuple[int, int, int, float]] = []
        self.forms: list[tuple[int, Graph]] = []
        self.places: list[Place] = []

    def node(self) -> int:
        self.blanks.append(BLANK)
        return len(self.blanks) - 1

    def link(self, source: int, target: int, cost: float = 0.0, label: int = EPSILON) -> None:
        if cost < math.inf:
            self.links.append((source, target, label, -cost))

    def join(self, sources: Sequence[int]) -> int:
        joint = self.node()
        for source in sources:
            self.link(source, joint)
        return joint

    def optional_extra(self, source: int, bypass: int | None) -> int:
        loop = self.node()
        self.link(source, loop, self.costs.extra_start, ANY)
        self.link(loop, loop, self.costs.extra_phone, ANY)
        return self.join([source, loop] if bypass is None else [source, loop, bypass])

    def form(self, source: int, place: Place) -> int:
        graph = place.offered.graph
        self.link(source, len(self.blanks))
        self.forms.append((len(self.blanks), graph))
        self.places.append(place)
        self.blanks += [WITHIN_WORD] * len(graph.blanks)
        return len(self.blanks) - 1

    def network(self, required: frozenset[int]) -> Network:
        parts: list[tuple[np.ndarray, ...]] = [
            (g.source + at, g.target + at, g.label, g.weight) for at, g in self.forms
        ]
        parts.append(tuple(map(np.array, zip(*self.links, strict=True))))
        sizes = [len(part[0]) for part in parts]
        place = np.repeat([*range(len(self.forms)), EXTRA], sizes)
        local = np.concatenate([np.arange(size) for size in sizes])
        source, target, label, weight = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(source, kind="stable")
        graph = Graph(source[order], target[order], label[order], weight[order], np.array(self.blanks))
        return Network(graph, tuple(self.places), required, place[order], local[order])


def build_network(
    words: Sequence[Word], finder: SiteFinder, costs: Costs = _USUAL_COSTS, surcharge: float = 0
) -> Network:
    """`surcharge` is added to the cost of each phone of a skipped word."""
    builder = _Builder(costs)
    boundary = builder.node()
    skipping: int | None = None
    for index, word in enumerate(words):
        if word.foreign:
            continue
        start = builder.optional_extra(boundary, skipping)
        ends = []
        for reading in range(len(word.readings)):
            at = start
            if word.optional:
                builder.link(start, at := builder.node(), _OPTIONAL_COST)
            for spoken, forms in enumerate(forms_in_context(words, index, reading, finder)):
                places = [Place(index, reading, spoken, form, _offered(form, costs)) for form in forms]
                at = builder.join([builder.form(at, place) for place in places])
            ends.append(at)
        if word.optional:
            # Passing over it is free, and leaves a run of skipped words unbroken.
            boundary, passed = builder.join([boundary, *ends]), skipping
            skipping = None if passed is None else builder.join([passed])
            continue
        skipped = builder.node()
        skip = costs.skip_word + (costs.skip_phone + surcharge) * sum(len(spoken.phones) for spoken in word.usual)
        builder.link(boundary, skipped, skip)
        builder.link(start, skipped, skip + costs.skip_beside_extra)
        if skipping is not None:
            builder.link(skipping, skipped, skip)
        boundary, skipping = builder.join(ends), skipped
        builder.link(skipped, boundary, costs.skip_beside_extra)
    builder.optional_extra(boundary, skipping)
    return builder.network(frozenset(at for at, word in enumerate(words) if not (word.optional or word.foreign)))
