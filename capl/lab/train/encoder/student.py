"""Cuts the teacher down to the student's size, so that training starts from a recognizer that already hears."""

from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor
from torch.nn import functional as F

from capl.lab.train.encoder.examples import Batch
from capl.recognizer.network import Dense, Network, TransformerBlock

BLOCKS = 3  # higher ones guess from the word
FEED_FORWARD = 1024  # of wav2vec2's 3,072 units
POSITION_TAPS = 25  # of its 128, these hold 99% of the filter's energy
FRONT_TAPS = 7  # lets the front end tell a sound from its echo

_RIDGE = 0.02  # for each frame


def _regression(inputs: Tensor, targets: Tensor, name: str) -> dict[str, Tensor]:
    """The dense layer that best turns the one into the other."""
    centred = (inputs - inputs.mean(dim=0)).double()
    gram = centred.T @ centred
    gram += torch.diag(_RIDGE * gram.diag() + 1e-6)
    weight = torch.linalg.solve(gram, centred.T @ targets.double()).T.float().contiguous()
    return {f"{name}.weight": weight, f"{name}.bias": targets.mean(dim=0) - weight @ inputs.mean(dim=0)}


def _centre(kernel: Tensor, taps: int) -> Tensor:
    """The middle taps of a filter, or all of it between zeros."""
    middle = kernel.shape[3] // 2
    return F.pad(kernel, (taps // 2 - middle, taps // 2 - (kernel.shape[3] - 1 - middle))).contiguous()


def _features(network: Network, batches: Sequence[Batch]) -> Tensor:
    return torch.cat([network.features(batch.clean.inputs(batch.real), batch.real)[batch.real] for batch in batches])


def _narrowed(block: TransformerBlock, units: Tensor, name: str) -> dict[str, Tensor]:
    """Keeps the units that move the block's output most, and lets them make up for the others."""
    kept = (units.std(dim=0) * block.contract.weight.norm(dim=0)).argsort(descending=True)[:FEED_FORWARD]
    expand = {f"{name}.expand.weight": block.expand.weight[kept], f"{name}.expand.bias": block.expand.bias[kept]}
    return expand | _regression(units[:, kept], block.contract(units), f"{name}.contract")


@torch.no_grad()
def starting_weights(teacher: Network, batches: Sequence[Batch]) -> dict[str, Tensor]:
    """Of the "network", and of the layer "to_teacher". Each layer that loses inputs is fitted again, on `batches`."""
    if len(teacher.blocks) <= BLOCKS:  # it is a student itself, and goes on as it is
        own = {f"network.{name}": weight.clone() for name, weight in teacher.state_dict().items()}
        return own | {
            "to_teacher.weight": teacher.mean.new_ones(len(teacher.mean)).diag(),
            "to_teacher.bias": 0 * teacher.mean,
        }
    blocks = cast(Sequence[TransformerBlock], teacher.blocks[:BLOCKS])
    units: list[list[Tensor]] = [[] for _ in blocks]
    hooks = [
        block.expand.register_forward_hook(lambda layer, inputs, output, own=own: own.append(output.flatten(0, 1)))
        for block, own in zip(blocks, units, strict=True)
    ]
    theirs, real = _features(teacher, batches), torch.cat([batch.real.flatten() for batch in batches])
    for hook in hooks:
        hook.remove()

    dropped = tuple(f"blocks.{number}." for number in range(BLOCKS, len(teacher.blocks)))
    weights = {name: own.clone() for name, own in teacher.state_dict().items() if not name.startswith(dropped)}
    for number, block in enumerate(blocks):
        weights |= _narrowed(block, torch.cat(units[number])[real], f"blocks.{number}")
    weights["position.weight"] = _centre(weights["position.weight"], POSITION_TAPS)
    for number in range(len(teacher.front.blocks)):
        name = f"front.blocks.{number}.taps.weight"
        weights[name] = _centre(weights[name], FRONT_TAPS)

    width = 2 * len(weights["norm.weight"])
    ours = _features(Network(weights | {"mean": theirs.new_zeros(width), "scale": theirs.new_ones(width)}), batches)
    weights |= {"mean": ours.mean(dim=0), "scale": 1 / ours.std(dim=0)}
    ours = (ours - weights["mean"]) * weights["scale"]
    for name in ("spoken.project", "canonical.project", "room_hidden", "embedding"):
        layer = cast(Dense, teacher.get_submodule(name))
        weights |= _regression(ours, F.linear(theirs, layer.weight, layer.bias), name)
    return {f"network.{name}": own for name, own in weights.items()} | _regression(ours, theirs, "to_teacher")
