"""Evens out each dense layer's gradient over the directions of its inputs, as Shampoo does on one side.

A few directions hold most of the variance of wav2vec2's activations. Left alone, their noise drowns what Adam could
learn along all the others.
"""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

from capl.lab.train.encoder.examples import Batch
from capl.lab.train.encoder.losses import in_low_precision
from capl.recognizer.network import Dense, Network

_DIRECTIONS = 64
_POWER = 1.25  # of each direction's standard deviation; 1 whitens, and 2 is a Newton step


class Whitening:
    @torch.no_grad()
    def __init__(self, network: Network, batches: Iterable[Batch]) -> None:
        inputs: dict[Dense, list[Tensor]] = defaultdict(list)
        layers = [own for own in network.modules() if isinstance(own, Dense) and own.weight.requires_grad]
        hooks = [own.register_forward_pre_hook(lambda layer, given: inputs[layer].append(given[0])) for own in layers]
        masks = []
        for batch in batches:
            with in_low_precision(batch.real.device):
                network(batch.inputs, batch.real)
            masks.append(batch.real)
        for hook in hooks:
            hook.remove()
        self._projections = {}
        for layer, own in inputs.items():
            rows = torch.cat([frames[real] for frames, real in zip(own, masks, strict=True)])
            _, sizes, directions = torch.svd_lowrank(rows.float(), _DIRECTIONS)
            self._projections[layer] = directions, (directions * (1 - (sizes[-1] / sizes) ** _POWER)).T.contiguous()

    def __call__(self) -> None:
        for layer, (directions, excess) in self._projections.items():
            gradient = layer.weight.grad
            assert gradient is not None
            gradient.addmm_(gradient @ directions, excess, alpha=-1)
