"""The recognizer's training loop. It saves a checkpoint now and then, and resumes from it."""

import itertools
from collections import defaultdict
from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import nn
from torch.utils.data import DataLoader

from capl.core.costs import Costs
from capl.core.files import write_atomically
from capl.core.progress import say, track
from capl.lab.train.encoder import examples, student
from capl.lab.train.encoder.clips import SHARES, Clips
from capl.lab.train.encoder.examples import Examples
from capl.lab.train.encoder.losses import WEIGHTS, losses
from capl.lab.train.encoder.teacher import teacher_folder
from capl.lab.train.encoder.whitening import Whitening
from capl.lab.train.graph import Stage
from capl.lab.train.work import Work
from capl.models.folder import MANIFEST, RECOGNIZER
from capl.models.manifest import Manifest
from capl.recognizer.builtin import load_network
from capl.recognizer.devices import choose_device
from capl.recognizer.network import Dense, Network, under
from capl.recognizer.weights import write_tensors

POOLS = 900  # of 12 minutes of speech each
# Chosen on training speakers, so that the best path loses neither read words nor extra ones.
COSTS = Costs(extra_start=4.0, skip_phone=1.5, blank=2.0)

_TRUNK_RATE, _HEAD_RATE, _FILTER_RATE = 5e-4, 7e-4, 2e-3
_WARM_UP, _HOLD = 0.02, 0.3  # shares of the training; after them the rate falls evenly to zero
_LEAST_WARM_UP = 3  # pools
_CHECKPOINTS = 10
_WHITEN_EVERY = 50


def _optimiser(model: nn.ModuleDict) -> torch.optim.Optimizer:
    by_rate = defaultdict(list)
    for name, parameter in itertools.chain(*(own.named_parameters() for own in model.values())):
        is_new = name.startswith("room") or (name.startswith("front") and ".taps." in name)
        is_trunk = name.startswith(("front", "position", "norm", "blocks"))
        by_rate[_FILTER_RATE if is_new else _TRUNK_RATE if is_trunk else _HEAD_RATE].append(parameter)
    groups = [{"params": own, "peak": rate} for rate, own in by_rate.items()]
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.01, fused=True)


def _rate(pool: int, pools: int) -> float:
    """As a share of the peak. A short run stays far below it, since it has no time to mend what large steps undo."""
    rising, falling = (pool + 0.5) / max(pools * _WARM_UP, _LEAST_WARM_UP), (1 - pool / pools) / (1 - _HOLD)
    return min(1, rising, falling) * min(1, pools / POOLS) ** 0.5


def _save(path: Path, model: nn.Module, optimiser: torch.optim.Optimizer, pools: int) -> None:
    tensors = model.state_dict() | {"pools": torch.tensor(pools)}
    for number, state in optimiser.state_dict()["state"].items():
        tensors |= {f"adam.{number}.{name}": own for name, own in state.items()}
    write_atomically(path, save({name: own.cpu().contiguous() for name, own in tensors.items()}))


def train(work: Work, epochs: int | None) -> None:
    torch.manual_seed(0)
    clips, checkpoint = Clips(work), work.folder / "checkpoint.safetensors"
    pools = -(-epochs * clips.frames // examples.POOL_FRAMES) if epochs else work.amount(POOLS)
    source, device = Examples(clips, work.surroundings), choose_device(work.options.device)
    teacher = load_network(teacher_folder(work))[0].to(device)

    if checkpoint.exists():
        saved = load_file(checkpoint)
    else:
        saved = student.starting_weights(teacher, [batch.to(device) for batch in source[pools]])
    network, to_teacher = Network(under(saved, "network")), Dense(saved, "to_teacher")
    model = nn.ModuleDict({"network": network, "to_teacher": to_teacher}).to(device)
    optimiser = _optimiser(model)
    states = {number: state for number in range(len(saved)) if (state := under(saved, f"adam.{number}"))}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": states})

    left, recent, whiten = range(int(saved.get("pools", 0)), pools), [], None
    loader = DataLoader(source, None, sampler=left, num_workers=work.jobs - 1, pin_memory=device.type == "cuda")
    for pool, drawn in zip(track(left, "Training the recognizer"), loader, strict=True):
        for group in optimiser.param_groups:
            group["lr"] = group["peak"] * _rate(pool, pools)
        batches = [batch.to(device) for batch in drawn]
        if not whiten or pool % _WHITEN_EVERY == 0:
            whiten = Whitening(network, batches)
        for batch in batches:
            parts = losses(network, to_teacher, teacher, batch)
            optimiser.zero_grad()
            torch.stack([WEIGHTS[name] * own for name, own in parts.items()]).sum().div(
                examples.BATCH_FRAMES
            ).backward()
            whiten()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
            optimiser.step()
            recent.append(torch.stack([batch.real.sum(), *parts.values()]).detach())
        if (pool + 1) % -(-pools // _CHECKPOINTS) == 0:
            _save(checkpoint, model, optimiser, pool + 1)
            frames, *totals = torch.stack(recent).sum(dim=0).tolist()
            means = (f"{name} {total / frames:.3f}" for name, total in zip(parts, totals, strict=True))
            say(f"{pool + 1} of {pools}: {', '.join(means)}")
            recent = []
    write_tensors(work.model / RECOGNIZER, network.state_dict())
    Manifest(costs=COSTS).save(work.model / MANIFEST)
    checkpoint.unlink(missing_ok=True)


def stage(epochs: int | None = None) -> Stage:
    """`epochs` counts passes over the speech, in place of the recipe's own amount."""
    settings: dict[str, object] = {"pools": POOLS, "epochs": epochs, "losses": WEIGHTS, "shares": SHARES}
    settings |= {"size": (student.BLOCKS, student.FEED_FORWARD), "rates": (_TRUNK_RATE, _HEAD_RATE)}
    return Stage(
        "recognizer",
        lambda work: train(work, epochs),
        (f"model/{RECOGNIZER}", f"model/{MANIFEST}", "checkpoint.safetensors"),
        ("speechocean762", "librispeech", "japanese-words", "rooms", "noise"),
        ("speech", "teacher", "natives"),
        settings,
    )
