"""Fits the decision layer: one multinomial regression over the changes at each place, by maximum likelihood."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from capl.analysis.sounds.calibration import CONTEXT_TERMS, Calibration, context_terms
from capl.analysis.sounds.changes import CONTEXTS
from capl.analysis.sounds.terms import Priors, terms
from capl.core.phones import LABELS
from capl.lab.train.decisions.labelled import RIGHT, UNKNOWN, Labelled

_NAMING_WEIGHT = 0.3  # of getting the wrong phone right, against noticing it
_UNHEARABLE = 0.004  # share of the places where a transcriber notes an error that the sound does not show
_PLAINLY_RIGHT, _PLAIN_SHARE = 6e-3, 0.06  # places below this first guess are sampled
_NEGLIGIBLE = 1e-4
_STEPS = 90


@dataclass(frozen=True)
class Spreads:
    """How far each kind of weight is expected to lie from where it starts. The less data, the more that counts."""

    weights: float = 0.5
    offsets: float = 0.3
    by_context: tuple[float, ...] = (0.25, 0.1, 0.15)
    by_frames: float = 0.0
    dimensions: int = 0  # of the encoder's frames that are read


class Source(NamedTuple):
    weight: float = 1.0
    strictness: float = 0.0  # +1 and -1 for two corpora whose annotators mark more and less. Results lie halfway


class _Data(NamedTuple):
    start: Tensor  # [rows]: the log odds that the fit starts from
    terms: Tensor  # [rows, terms]; the last is the source's strictness
    context_terms: Tensor  # [rows, CONTEXT_TERMS]
    change: Tensor  # [rows]: an index into the flat offsets
    is_said: Tensor  # [rows]
    place: Tensor  # [rows]
    is_wrong: Tensor  # [places]
    weight: Tensor  # [places]
    context: Tensor  # [places]
    embedding: Tensor  # [places, dimensions]


def first_guess(priors: Priors, recognizer: str) -> Calibration:
    """Bayes' rule, with ratios that are known to be too sure."""
    tables = (np.zeros((len(CONTEXTS), size)) for size in (len(LABELS), len(CONTEXT_TERMS), 0))
    return Calibration(recognizer, priors, {"ratio": 0.5, "prior": 0.8}, next(tables), next(tables), next(tables))


def _collect(
    items: Sequence[Labelled], start: Calibration, sources: Mapping[str, Source], dimensions: int
) -> tuple[_Data, list[str]]:
    """Also the terms' names."""
    rng, columns, places = np.random.default_rng(0), [], 0
    for item in items:
        changes, truth, source = item.changes, item.truth, sources.get(item.source, Source())
        found = terms(changes, start.priors, item.conditions)
        log_odds = start.sum_terms(changes, found)
        guess = changes.probabilities(log_odds)
        is_plain = (truth == RIGHT) & (changes.at_each_place(guess) < _PLAINLY_RIGHT) & ((truth == RIGHT).sum() > 20)
        kept = (truth != UNKNOWN) & (~is_plain | (rng.random(len(truth)) < _PLAIN_SHARE))
        weight = source.weight * np.where(is_plain, 1 / _PLAIN_SHARE, 1)

        is_said = changes.said == truth[changes.place]
        rows = np.flatnonzero(kept[changes.place] & (is_said | (guess > _NEGLIGIBLE)))
        own = np.column_stack([*(term[rows] for term in found.values()), np.full(len(rows), source.strictness)])
        change = changes.context[changes.place] * len(LABELS) + changes.said
        place = places + np.cumsum(kept)[changes.place] - 1
        by_row = (log_odds[rows], own, context_terms(found)[rows], change[rows], is_said[rows], place[rows])
        by_place = (truth != RIGHT, weight, changes.context, changes.embedding[:, :dimensions])
        columns.append((*by_row, *(column[kept] for column in by_place)))
        places += kept.sum()
    tensors = (torch.from_numpy(np.concatenate(column)) for column in zip(*columns, strict=True))
    return _Data(*(own.float() if own.is_floating_point() else own.long() for own in tensors)), list(found)


def _loss(data: _Data, weights: Tensor, offsets: Tensor, by_context: Tensor, by_frames: Tensor) -> Tensor:
    contexts = by_context.index_select(0, data.context)
    frames = (data.embedding * by_frames.index_select(0, data.context)).sum(dim=1)
    log_odds = data.start + data.terms @ weights + offsets.flatten().index_select(0, data.change)
    log_odds += (data.context_terms * contexts.index_select(0, data.place)).sum(dim=1)
    odds = (log_odds + frames.index_select(0, data.place)).clamp(max=30).exp()
    total = torch.zeros_like(data.weight).index_add(0, data.place, odds)
    said = torch.zeros_like(data.weight).index_add(0, data.place, odds * data.is_said)
    right = (1 - _UNHEARABLE) / (1 + total)
    noticing = -torch.where(data.is_wrong > 0, 1 - right, right).log()
    naming = -(said / (total + 1e-12) + 0.01).log() * data.is_wrong
    return (data.weight * (noticing + _NAMING_WEIGHT * naming)).sum(dtype=torch.float64)


def fit_calibration(
    items: Sequence[Labelled], start: Calibration, spreads: Spreads, sources: Mapping[str, Source]
) -> Calibration:
    """Moves the weights of `start` as far as the readings call for."""
    dimensions = max(start.by_frames.shape[1], min(spreads.dimensions, items[0].changes.embedding.shape[1]))
    data, names = _collect(items, start, sources, dimensions)
    # The terms overlap and differ in scale. L-BFGS finishes soon only where all directions are about equally steep.
    doubt = torch.sigmoid(data.start) * torch.sigmoid(-data.start) * data.weight[data.place]
    columns = data.terms.double()
    curvature = (columns.T * doubt) @ columns + torch.eye(len(names) + 1) / spreads.weights**2
    whitening = torch.linalg.cholesky(torch.linalg.inv(curvature)).float()
    tables = [torch.tensor(own) for own in (spreads.offsets, spreads.by_context, spreads.by_frames)]
    shapes = (len(names) + 1, start.offsets.shape, start.by_context.shape, (len(CONTEXTS), dimensions))
    free = [torch.zeros(shape, requires_grad=True) for shape in shapes]
    optimiser = torch.optim.LBFGS(free, max_iter=_STEPS, history_size=30, line_search_fn="strong_wolfe")

    def moves() -> list[Tensor]:
        return [whitening @ free[0], *(own * spread / 2 for own, spread in zip(free[1:], tables, strict=True))]

    def objective() -> Tensor:
        optimiser.zero_grad()
        penalty = (moves()[0] / spreads.weights).square().sum() + sum((own / 2).square().sum() for own in free[1:])
        (loss := _loss(data, *moves()) + penalty / 2).backward()
        return loss

    optimiser.step(objective)
    weights, offsets, by_context, by_frames = (own.detach().double().numpy() for own in moves())
    return replace(
        start,
        weights={name: start.weights.get(name, 0) + move for name, move in zip(names, weights.tolist(), strict=False)},
        offsets=start.offsets + offsets,
        by_context=start.by_context + by_context,
        by_frames=np.pad(start.by_frames, ((0, 0), (0, dimensions - start.by_frames.shape[1]))) + by_frames,
    )
