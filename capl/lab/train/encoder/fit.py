"""Trains the recognizer. It saves a checkpoint now and then, and resumes from it.

wav2vec2's upper layers are set on the teacher's low ones, so that training starts from a network that knows words.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.data import DataLoader
from transformers import Wav2Vec2Model

from capl.core.costs import Costs
from capl.core.files import write_atomically
from capl.core.progress import say, track
from capl.lab.train.encoder import examples
from capl.lab.train.encoder.examples import KINDS, Batch, Clips, Examples
from capl.lab.train.encoder.losses import Whitening, in_low_precision, losses
from capl.lab.train.encoder.teacher import teacher_folder
from capl.lab.train.graph import Stage
from capl.lab.train.work import Work
from capl.models.folder import GRAPH, MANIFEST, RECOGNIZER, Manifest
from capl.recognizer.builtin import load_network
from capl.recognizer.devices import choose_device
from capl.recognizer.earlier import stock_block
from capl.recognizer.export import write_network
from capl.recognizer.network import Network, UpperLayers, spectral_inputs, under

CHECKPOINT, REVISION = "facebook/wav2vec2-base-960h", "22aad52d435eb6dbaf354bdad9b0da84ce7d6156"
BLOCKS = range(3, 9)  # of its 12, counted from 0. The last three spell, and narrower ones mishear
EMBEDDING = 96  # dimensions that the upper layers add to it

_RIDGE = 0.02  # for each frame

POOLS = 60  # of 12 minutes of speech each
# Chosen on training speakers, so that the best path loses neither read words nor extra ones.
COSTS = Costs(extra_start=4.0, skip_phone=1.5, blank=2.0)

# The low layers stay as they are: they learned rooms and noise from ten times as much speech as two cores can give.
_RATES = {"upper": 1.5e-4, "spoken": 6e-4, "canonical": 1e-3}
_WARM_UP, _HOLD = 0.03, 0.3  # shares of the training; after them the rate falls evenly to zero
_CHECKPOINTS = 10
_WHITEN_EVERY, _WHITEN_BATCHES = 25, 6
_ADAPTER_CLIPS = 200


def _regression(inputs: Tensor, targets: Tensor, name: str) -> dict[str, Tensor]:
    """The dense layer that best turns the one into the other."""
    inputs, targets = inputs.float(), targets.float()
    centred = inputs - inputs.mean(dim=0)
    gram = (centred.T @ centred).double()
    gram += torch.diag(_RIDGE * gram.diag() + 1e-6)
    weight = torch.linalg.solve(gram, (centred.T @ targets).double()).T.float().contiguous()
    return {f"{name}.weight": weight, f"{name}.bias": targets.mean(dim=0) - weight @ inputs.mean(dim=0)}


def _frames(rows: Sequence[Tensor], masks: Sequence[Tensor]) -> Tensor:
    return torch.cat([own[real] for own, real in zip(rows, masks, strict=True)])


def _adapter(teacher: Network, stock: Wav2Vec2Model, speech: Sequence[np.ndarray]) -> dict[str, Tensor]:
    """From the teacher's features to what wav2vec2's own low layers make of the same speech."""
    device, ours, theirs = teacher.mean.device, [], []
    with in_low_precision(device):
        for samples in speech:
            theirs.append(stock(torch.from_numpy(samples)[None].to(device, torch.float32)).last_hidden_state[0])
            real = torch.ones(1, len(theirs[-1]), dtype=torch.bool, device=device)
            ours.append(teacher.features(spectral_inputs([samples], real), real)[0])
    return _regression(torch.cat(ours), torch.cat(theirs), "input")


@torch.no_grad()
def starting_weights(teacher: Network, speech: Sequence[np.ndarray], batches: Sequence[Batch]) -> dict[str, Tensor]:
    """Each layer that gains or loses inputs is fitted again. A teacher with upper layers goes on as it is."""
    # The judge has a file of its own. A rounded copy here would stand in for the layers of the next one.
    weights = {name: own.clone() for name, own in teacher.state_dict().items() if not name.startswith("judge.")}
    if teacher.upper:
        return weights
    masks, device = [batch.real for batch in batches], teacher.mean.device
    stock = Wav2Vec2Model.from_pretrained(CHECKPOINT, revision=REVISION).to(device)
    blocks = [stock_block(stock.state_dict().__getitem__, number) for number in BLOCKS]
    del stock.encoder.layers[BLOCKS.start :]
    upper = _adapter(teacher, stock, speech)
    upper |= {f"blocks.{number}.{name}": own for number, block in enumerate(blocks) for name, own in block.items()}
    unscaled = UpperLayers(upper | {"mean": teacher.mean.new_zeros(1), "scale": teacher.mean.new_ones(1)})
    with in_low_precision(device):
        features = [teacher.features(batch.inputs, batch.real) for batch in batches]
        high = _frames(list(map(unscaled, features, masks)), masks).float()
    upper |= {"mean": high.mean(dim=0), "scale": 1 / high.std(dim=0)}
    high = (high - upper["mean"]) * upper["scale"]

    weights |= {f"upper.{name}": own for name, own in upper.items()}
    weights |= _regression(high, teacher.canonical.project(_frames(features, masks).float()), "canonical.project")
    # The spoken head gains the middle block alone. The last one knows the word too well to hear a slip.
    weights["spoken.project.weight"] = F.pad(weights["spoken.project.weight"], (0, high.shape[1] // 2))
    weights["embedding.weight"] = F.pad(weights["embedding.weight"], (0, high.shape[1], 0, EMBEDDING))
    weights["embedding.bias"] = F.pad(weights["embedding.bias"], (0, EMBEDDING))
    return weights


@torch.no_grad()
def fit_embedding(network: Network, batches: Sequence[Batch]) -> None:
    """Its last dimensions are the main components of the upper layers, on the scale of its others."""
    with in_low_precision(network.mean.device):
        deep = [network.deepened(network.features(batch.inputs, batch.real), batch.real) for batch in batches]
    frames, low = _frames(deep, [batch.real for batch in batches]).float(), len(network.mean)
    spreads, directions = torch.linalg.eigh(frames[:, low:].T.cov())
    scale = network.embedding(frames)[:, :EMBEDDING].std(dim=0).flip(0) / spreads[-EMBEDDING:].sqrt()
    network.embedding.weight[-EMBEDDING:, low:] = components = (directions[:, -EMBEDDING:] * scale).T
    network.embedding.bias[-EMBEDDING:] = -components @ frames[:, low:].mean(dim=0)


def _optimiser(network: Network) -> torch.optim.Optimizer:
    network.requires_grad_(False)
    parts = {name: network.get_submodule(name).requires_grad_() for name in _RATES}
    for name, own in parts["upper"].named_parameters():
        # The feed-forward matrices hold what wav2vec2 learned from 960 hours, and two thirds of the work.
        own.requires_grad_(not name.endswith(("expand.weight", "contract.weight")))
    groups = [{"params": own.parameters(), "peak": _RATES[name]} for name, own in parts.items()]
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.01, fused=True)


def _rate(done: float, pools: int) -> float:
    """As a share of the peak. A short run stays far below it, since it has no time to mend what large steps undo."""
    rising, falling = done / max(pools * _WARM_UP, 1), (1 - done / pools) / (1 - _HOLD)
    return min(1, rising, falling) * min(1, pools / POOLS) ** 0.5


def _save(path: Path, network: Network, optimiser: torch.optim.Optimizer, pools: int) -> None:
    tensors = network.state_dict(prefix="network.") | {"pools": torch.tensor(pools)}
    for number, state in optimiser.state_dict()["state"].items():
        tensors |= {f"adam.{number}.{name}": own for name, own in state.items()}
    write_atomically(path, save({name: own.cpu().contiguous() for name, own in tensors.items()}))


def train(work: Work, epochs: int | None) -> None:
    torch.manual_seed(0)
    clips, checkpoint = Clips(work), work.folder / "checkpoint.safetensors"
    pools = -(-epochs * clips.frames // examples.POOL_FRAMES) if epochs else work.amount(POOLS)
    source, device = Examples(clips, work.surroundings), torch.device(choose_device(work.options.device))
    teacher = load_network(teacher_folder(work))[0].to(device)
    spare = [batch.to(device) for batch in source[pools]]

    saved = load_file(checkpoint) if checkpoint.exists() else {}
    weights = under(saved, "network") or starting_weights(teacher, clips.sample(work.amount(_ADAPTER_CLIPS)), spare)
    optimiser = _optimiser(network := Network(weights).to(device))
    states = {number: state for number in range(len(saved)) if (state := under(saved, f"adam.{number}"))}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": states})

    left, recent, whiten = range(int(saved.get("pools", 0)), pools), [], None
    loader = DataLoader(source, None, sampler=left, num_workers=work.jobs - 1, pin_memory=device.type == "cuda")
    for pool, drawn in zip(track(left, "Training the recognizer"), loader, strict=True):
        batches = [batch.to(device) for batch in drawn]
        if not whiten or pool % _WHITEN_EVERY == 0:
            whiten = Whitening(network, batches[:_WHITEN_BATCHES])
        for number, batch in enumerate(batches):
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * _rate(pool + (number + 0.5) / len(batches), pools)
            parts = losses(network, teacher, batch)
            optimiser.zero_grad()
            (torch.stack(list(parts.values())).sum() / examples.BATCH_FRAMES).backward()
            whiten()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
            optimiser.step()
            recent.append(torch.stack([batch.real.sum(), *parts.values()]).detach())
        if (pool + 1) % -(-pools // _CHECKPOINTS) == 0:
            _save(checkpoint, network, optimiser, pool + 1)
            frames, *totals = torch.stack(recent).sum(dim=0).tolist()
            means = (f"{name} {total / frames:.3f}" for name, total in zip(parts, totals, strict=True))
            say(f"{pool + 1} of {pools}: {', '.join(means)}")
            recent = []
    if not teacher.upper:
        fit_embedding(network, spare)
    write_network(work.model, network.requires_grad_(False))
    Manifest(costs=COSTS).save(work.model / MANIFEST)
    checkpoint.unlink(missing_ok=True)


def stage(epochs: int | None = None) -> Stage:
    """`epochs` counts passes over the speech, in place of the recipe's own amount."""
    settings: dict[str, object] = {"pools": POOLS, "epochs": epochs, "kinds": KINDS}
    settings |= {"upper": (REVISION, BLOCKS), "rates": _RATES}
    return Stage(
        "recognizer",
        lambda work: train(work, epochs),
        (*(f"model/{name}" for name in (RECOGNIZER, GRAPH, MANIFEST)), "checkpoint.safetensors"),
        ("speechocean762", "common-voice-languages", "speech-commands", "japanese-words", "rooms", "noise"),
        ("speech", "teacher", "natives"),
        settings,
    )
