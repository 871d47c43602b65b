"""Fits the networks that score phones, words and readings."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from capl.analysis.scores.scorer import BLOCKS, USUAL_COSTS, Batch, Scorer, forward, make_batch
from capl.core.files import digest
from capl.core.phones import LABELS
from capl.core.progress import track
from capl.lab.train.graph import Stage
from capl.lab.train.scores.examples import FAST, SHARES, SLOW, WORD_STRETCH, Example, gather
from capl.lab.train.work import Work
from capl.models.folder import SCORER

MEMBERS, EPOCHS = 6, 13

_HIDDEN = 48
_SENTENCES = 24  # in a batch
_RATE = 5e-3
_DECAY = 0.1
_DROPOUT = 0.1
_EMBEDDING_DROPOUT = 0.6
_UNRATED_WEIGHT = 0.5
_STEADINESS = 8.0  # of the squared gap between twins' sentence scores


def _initial_weights(measures: int, dimensions: int) -> dict[str, torch.Tensor]:
    square = [
        f"{block}.{part}"
        for block in range(BLOCKS)
        for part in ("self", "previous", "following", "word", "sentence", "out")
    ]
    outputs = ("phone", "word", "sentence")
    shapes = {"measures": (measures, _HIDDEN), "sound": (dimensions, _HIDDEN)}
    shapes |= dict.fromkeys((*square, *outputs, "sound.out"), (_HIDDEN, _HIDDEN))
    shapes |= {f"{name}.out": (_HIDDEN, 1) for name in outputs}
    weights = {name: torch.randn(MEMBERS, *shape) * 0.5 / max(shape[0], 1) ** 0.5 for name, shape in shapes.items()}
    weights |= {name: torch.randn(MEMBERS, len(LABELS), _HIDDEN) * 0.1 for name in ("identity", "gate")}
    weights |= {f"{name}.bias": torch.zeros(MEMBERS, 1, _HIDDEN) for name in (*range(BLOCKS), *outputs, "sound")}
    weights |= {f"{name}.out.bias": torch.full((MEMBERS, 1, 1), 2.0) for name in outputs}
    costs = torch.from_numpy(np.log(USUAL_COSTS)).repeat(MEMBERS, 1, 1)
    weights |= {"costs": torch.zeros(MEMBERS, _HIDDEN, len(USUAL_COSTS)), "costs.bias": costs}
    return {name: tensor.requires_grad_() for name, tensor in weights.items()}


def _drop(rows: torch.Tensor, share: float = _DROPOUT) -> torch.Tensor:
    return rows * (torch.rand(rows.shape[-2:]) > share) / (1 - share)


def left_out_by(speaker: str | None) -> int:
    """Each member of the ensemble leaves out some speakers, so that it gives honest predictions for them."""
    return int(digest(speaker), 16) % MEMBERS


def _loss(weights: dict[str, torch.Tensor], examples: Sequence[Example], is_large: bool) -> torch.Tensor:
    paired = [at for at, own in enumerate(examples) for _ in own.twins]
    twins, examples = slice(len(examples), None), [*examples, *(twin for own in examples for twin in own.twins)]
    batch = Batch(
        *map(torch.from_numpy, make_batch([own.inputs for own in examples], [own.errors for own in examples]))
    )
    outputs = forward(weights, batch._replace(embedding=_drop(batch.embedding, _EMBEDDING_DROPOUT)), torch.exp, _drop)
    sentences = [[own.sentence if len(own.word_scores) > 1 else np.nan] for own in examples]  # one word is no sentence
    by_level: tuple[list, ...] = (
        [own.phone_scores for own in examples],
        [own.word_scores for own in examples],
        sentences,
    )
    left_out = np.array([left_out_by(own.speaker) if own.is_rated and is_large else -1 for own in examples])
    shares = np.array([1 if own.is_rated else _UNRATED_WEIGHT for own in examples]) * (left_out != np.c_[:MEMBERS])
    gaps = outputs[-1][:, paired].sigmoid() - outputs[-1][:, twins].sigmoid()
    loss = _STEADINESS * gaps.square().sum() / max(len(paired), 1)
    for own, logits in zip(by_level, outputs, strict=True):
        targets = torch.from_numpy(np.hstack(own)).float()
        counts = torch.from_numpy(np.repeat(shares, list(map(len, own)), axis=1)).float() * ~targets.isnan()
        wanted = targets.nan_to_num().expand(MEMBERS, -1)
        total = torch.nn.functional.binary_cross_entropy_with_logits(logits, wanted, counts, reduction="sum")
        loss = loss + total / counts.mean(dim=0).sum().clamp(min=1)
    return loss


def fit_scorer(examples: Sequence[Example], recognizer: str) -> Scorer:
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    weights = _initial_weights(examples[0].inputs.measures.shape[1], examples[0].inputs.embedding.shape[1])
    rated, unrated = ([own for own in examples if own.is_rated == wanted] for wanted in (True, False))
    batches = []
    for _ in range(EPOCHS):
        drawn = [*rated, *(unrated[index] for index in rng.permutation(len(unrated))[: len(rated) // 2 + _SENTENCES])]
        parts = np.array_split(rng.permutation(len(drawn)), -(-len(drawn) // _SENTENCES))
        batches += [[drawn[index] for index in part] for part in parts]
    is_large = len({own.speaker for own in rated}) >= 3 * MEMBERS
    optimiser = torch.optim.AdamW(weights.values(), _RATE, weight_decay=_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, total_steps=len(batches), pct_start=0.15)
    for batch in track(batches, "Training the scorer"):
        optimiser.zero_grad()
        _loss(weights, batch, is_large).backward()
        optimiser.step()
        schedule.step()
    return Scorer({name: tensor.detach().numpy() for name, tensor in weights.items()}, recognizer)


def member(scorer: Scorer, number: int) -> Scorer:
    return replace(scorer, weights={name: own[number : number + 1] for name, own in scorer.weights.items()})


def run(work: Work) -> None:
    fit_scorer(gather(work), work.cached().pipeline.folder.recognizer).save(work.model / SCORER)


STAGE = Stage(
    "scores",
    run,
    (f"model/{SCORER}",),
    ("speechocean762", "librispeech", "common-voice", "rooms", "noise"),
    ("decisions",),
    {"copies": (SHARES, SLOW, FAST), "networks": (MEMBERS, EPOCHS, _RATE, _STEADINESS), "scale": WORD_STRETCH},
)
