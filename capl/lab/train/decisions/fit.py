"""Fits the decision layer: a multinomial regression over the changes at each place, by maximum likelihood.

The sounds' weights come first, under the priors of all learners together, so that they give a likelihood ratio that
holds under any pack. The habits' few weights follow, on what the sounds of unseen speakers gave.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from capl.analysis.sounds.calibration import CONTEXT_TERMS, Calibration, Weights, context_terms
from capl.analysis.sounds.changes import CONTEXTS, KINDS
from capl.analysis.sounds.terms import Priors, Terms, sound_terms
from capl.core.phones import LABEL_OF, LABELS
from capl.lab.train.decisions.labelled import RIGHT, UNKNOWN, Labelled, Source

_NAMING_WEIGHT = 0.3  # of getting the wrong phone right, against noticing it
_UNHEARABLE = 0.004  # share of the places where a transcriber notes an error that the sound does not show
_PLAINLY_RIGHT, _PLAIN_SHARE = 6e-3, 0.06  # places below this first guess are sampled
_NEGLIGIBLE = 5e-5
_STEPS = 80
_STRICTNESS, _NATIVE = "strictness", "native voice"  # terms that only the fit knows
_ONLY_IN_SLIPS = ("makes a word",)
_HABITS_IN_SLIPS = ("habit bias", "many errors")  # an accent blurs a slip, and a good voice is no excuse for one


@dataclass(frozen=True)
class Spreads:
    """How far each kind of weight is expected to lie from where it starts. The less data, the more that counts."""

    weights: float = 0.5
    offsets: float = 0.0
    by_context: tuple[float, ...] = (0.0, 0.0, 0.0)
    by_frames: float = 0.0
    dimensions: int = 0  # of the encoder's frames that are read


class _Data(NamedTuple):
    start: Tensor  # [rows, 2]: the log odds of an accent and of a slip that the fit starts from
    terms: Tensor  # [rows, terms]
    context_terms: Tensor  # [rows, CONTEXT_TERMS]
    change: Tensor  # [rows]: an index into the flat offsets
    is_said: Tensor  # [rows]
    place: Tensor  # [rows]
    is_wrong: Tensor  # [places]
    weight: Tensor  # [places]
    context: Tensor  # [places]
    embedding: Tensor  # [places, dimensions]
    item: Tensor  # [places]


def first_guess(priors: Priors, recognizer: str) -> Calibration:
    """Bayes' rule, with ratios that are known to be too sure, and slips that the canonical head must hear."""
    offsets, by_context, by_frames = (np.zeros((len(CONTEXTS), size)) for size in (len(LABELS), len(CONTEXT_TERMS), 0))
    accent = {"ratio": 0.45, "canonical": 0.1} | {f"{kind} bias": 1.3 for kind in KINDS}
    slip = {"ratio": 0.2, "canonical": 0.6} | {f"{kind} bias": -7.0 for kind in KINDS}
    return Calibration(recognizer, priors, accent, offsets, by_context, by_frames, slip=slip)


def _collect(
    readings: Iterable[tuple[Labelled, np.ndarray, Terms]], sources: Mapping[str, Source], dimensions: int = 0
) -> tuple[_Data, list[str]]:
    """Each reading comes with the log odds that it starts from, [2, rows], and its terms. Also the terms' names."""
    rng, columns, places = np.random.default_rng(0), [], 0
    for number, (item, start, found) in enumerate(readings):
        changes, truth, source = item.changes, item.truth, sources.get(item.source, Source())
        guess = changes.probabilities(np.logaddexp(*start))
        is_plain = (truth == RIGHT) & (changes.at_each_place(guess) < _PLAINLY_RIGHT) & ((truth == RIGHT).sum() > 20)
        kept = (truth != UNKNOWN) & (~is_plain | (rng.random(len(truth)) < _PLAIN_SHARE))
        weight = source.weight * np.where(is_plain, 1 / _PLAIN_SHARE, 1)

        is_said, is_told = changes.said == truth[changes.place], source.has_flap | (changes.said != LABEL_OF["DX"])
        rows = np.flatnonzero(kept[changes.place] & is_told & (is_said | (guess > _NEGLIGIBLE)))
        own = np.column_stack([*(term[rows] for term in found.values()), np.full(len(rows), source.strictness)])
        contexts = context_terms(found)[rows] if "ratio" in found else np.zeros((len(rows), len(CONTEXT_TERMS)))
        change = changes.context[changes.place] * len(LABELS) + changes.said
        place = places + np.cumsum(kept)[changes.place] - 1
        by_row = (start.T[rows], own.astype(np.float32), contexts, change[rows], is_said[rows], place[rows])
        by_place = (truth != RIGHT, weight, changes.context, changes.embedding[:, :dimensions], truth * 0 + number)
        columns.append((*by_row, *(column[kept] for column in by_place)))
        places += kept.sum()
    tensors = (torch.from_numpy(np.concatenate(column)) for column in zip(*columns, strict=True))
    return _Data(*(own.float() if own.is_floating_point() else own.long() for own in tensors)), [*found, _STRICTNESS]


def _loss(data: _Data, weights: Tensor, offsets: Tensor, by_context: Tensor, by_frames: Tensor) -> Tensor:
    contexts = by_context.index_select(0, data.context)
    frames = (data.embedding * by_frames.index_select(0, data.context)).sum(dim=1)
    accent, slip = (data.start + data.terms @ weights).T
    accent = accent + offsets.flatten().index_select(0, data.change) + frames.index_select(0, data.place)
    accent = accent + (data.context_terms * contexts.index_select(0, data.place)).sum(dim=1)
    odds = accent.clamp(max=30).exp() + slip.clamp(max=30).exp()
    total = torch.zeros_like(data.weight).index_add(0, data.place, odds)
    said = torch.zeros_like(data.weight).index_add(0, data.place, odds * data.is_said)
    right = (1 - _UNHEARABLE) / (1 + total)
    noticing = -torch.where(data.is_wrong > 0, 1 - right, right).log()
    naming = -(said / (total + 1e-12) + 0.01).log() * data.is_wrong
    return (data.weight * (noticing + _NAMING_WEIGHT * naming)).sum(dtype=torch.float64)


def _moved(start: Calibration, data: _Data, names: Sequence[str], is_free: np.ndarray, spreads: Spreads) -> Calibration:
    """Moves the weights of `start` as far as the readings call for. `is_free` is [2, terms]."""
    # The terms overlap and differ in scale. L-BFGS finishes soon only where all directions are about equally steep.
    doubts = torch.sigmoid(data.start) * torch.sigmoid(-data.start) * data.weight[data.place, None]
    mask, columns = torch.from_numpy(is_free).float(), data.terms.double()
    curvature = torch.stack([(columns.T * doubt) @ columns for doubt in doubts.T]) * mask[:, None] * mask[..., None]
    curvature += torch.eye(len(names)) / spreads.weights**2
    whitening = torch.linalg.cholesky(torch.linalg.inv(curvature)).float()
    tables = [torch.tensor(own) for own in (spreads.offsets, spreads.by_context, spreads.by_frames)]
    dimensions = data.embedding.shape[1]
    shapes = ((2, len(names), 1), start.offsets.shape, start.by_context.shape, (len(CONTEXTS), dimensions))
    free = [torch.zeros(shape, requires_grad=True) for shape in shapes]
    optimiser = torch.optim.LBFGS(free, max_iter=_STEPS, history_size=30, line_search_fn="strong_wolfe")

    def moves() -> list[Tensor]:
        weights = ((whitening @ free[0])[..., 0] * mask).T
        return [weights, *(own * spread / 2 for own, spread in zip(free[1:], tables, strict=True))]

    def objective() -> Tensor:
        optimiser.zero_grad()
        penalty = (moves()[0] / spreads.weights).square().sum() + sum((own / 2).square().sum() for own in free[1:])
        (loss := _loss(data, *moves()) + penalty / 2).backward()
        return loss

    def plus(weights: Weights, steps: np.ndarray) -> Weights:
        kept = {name: step for name, step in zip(names, steps.tolist(), strict=True) if step}
        return {**weights, **{n: weights.get(n, 0) + s for n, s in kept.items() if n not in (_STRICTNESS, _NATIVE)}}

    optimiser.step(objective)
    weights, offsets, by_context, by_frames = (own.detach().double().numpy() for own in moves())
    size = ((0, 0), (0, max(dimensions - start.by_frames.shape[1], 0)))
    return replace(
        start,
        weights=plus(start.weights, weights[:, 0]),
        slip=plus(start.slip, weights[:, 1]),
        offsets=start.offsets + offsets,
        by_context=start.by_context + by_context,
        by_frames=np.pad(start.by_frames, size) + by_frames if dimensions else start.by_frames,
    )


def fit_sounds(
    items: Sequence[Labelled],
    starts: Sequence[Calibration],
    folds: np.ndarray,
    spreads: Spreads,
    sources: Mapping[str, Source],
    with_habits: bool = False,
) -> list[Calibration]:
    """A fit on all items, and one without each of their `folds`. `starts` has one for each, with its own priors.

    `with_habits` is for a start that is already whole, and is to be moved as it judges.
    """
    start = starts[0]

    def reading(item: Labelled) -> tuple[Labelled, np.ndarray, Terms]:
        changes, found = item.changes, sound_terms(item.changes, item.conditions)
        ways = np.stack(start.by_sound(changes, found))
        ways[0] += np.log(start.priors.general(changes))
        ways = start.ways(changes, item.conditions)[0] if with_habits else ways
        return item, ways, found | {_NATIVE: np.full(len(changes.said), sources.get(item.source, Source()).is_native)}

    dimensions = max(start.by_frames.shape[1], min(spreads.dimensions, items[0].changes.embedding.shape[1]))
    data, names = _collect(map(reading, items), sources, dimensions)
    is_free = np.array([~np.isin(names, _ONLY_IN_SLIPS), ~np.isin(names, (_NATIVE, _STRICTNESS))])
    fits = []
    for fold, own in enumerate(starts, -1):
        priors = torch.from_numpy(np.log(own.priors.rates / start.priors.rates).ravel()).float()[data.change]
        is_kept = torch.from_numpy((folds != fold) | (fold < 0))[data.item]
        part = data._replace(start=data.start + priors[:, None] * torch.tensor([1, 0]), weight=data.weight * is_kept)
        fits.append(_moved(own, part, names, is_free, spreads))
    return fits


def fit_habits(
    pairs: Sequence[tuple[Labelled, Calibration]], fits: Sequence[Calibration], sources: Mapping[str, Source]
) -> list[Calibration]:
    """Gives all `fits` the same weights of the habits. Each item is paired with a fit that left its speaker out."""
    readings = ((item, *own.before_habits(item.changes, item.conditions)) for item, own in pairs)
    data, names = _collect(readings, sources)
    is_free = np.array([np.full(len(names), True), np.isin(names, _HABITS_IN_SLIPS)])
    moved = _moved(replace(fits[0], weights={}, slip={}), data, names, is_free, Spreads())
    return [replace(own, weights={**own.weights, **moved.weights}, slip={**own.slip, **moved.slip}) for own in fits]
