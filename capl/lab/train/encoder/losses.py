"""The gradient of a training step: each clip's phones, near the times where the teacher would put them."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

from capl.core.phones import BLANK
from capl.lab.train.encoder.examples import Batch
from capl.recognizer.network import Dense, Network

_LEEWAY, _LATE_COST = 2, 4.0  # frames that a phone may lie from the teacher's place for it, and the cost of more
_POSSIBLE = 0.01

_DIRECTIONS = 64  # of a layer's inputs, that are whitened
_POWER = 1.25  # of each direction's standard deviation; 1 whitens, and 2 is a Newton step


def in_low_precision(device: torch.device) -> torch.autocast:
    """bfloat16 is four times as quick where the processor has it, and far slower where it has not."""
    has_it = device.type == "cuda" or (device.type == "cpu" and torch.cpu._is_avx512_bf16_supported())
    return torch.autocast(device.type if has_it else "cpu", torch.bfloat16, enabled=has_it)


def forced(log_probs: Tensor, labels: Tensor, lengths: tuple[list[int], list[int]]) -> Tensor:
    """[batch, frames, labels]: each frame's probabilities, once the phones are known. All 0 where they cannot fit."""
    teacher = log_probs.clamp(min=-25).log_softmax(dim=2).requires_grad_()
    loss = F.ctc_loss(teacher.transpose(0, 1), labels, *lengths, reduction="sum", zero_infinity=True)  # type: ignore[arg-type]
    (gradient,) = torch.autograd.grad(loss, teacher)
    occupancy = (teacher.detach().exp() - gradient).clamp(min=0).nan_to_num()  # torch's gradient is their difference
    return occupancy * gradient.any(dim=2, keepdim=True)


def _attention(device: torch.device) -> AbstractContextManager:
    """On a CPU, the fused kernel's gradient takes up to eight times as long as that of the plain products."""
    torch.backends.cuda.allow_fp16_bf16_reduction_math_sdp(True)
    return sdpa_kernel(SDPBackend.MATH) if device.type == "cpu" else nullcontext()


def losses(student: Network, teacher: Network, batch: Batch) -> dict[str, Tensor]:
    """Each is a sum over frames. The two networks have the same low layers, which run once.

    The loss is CTC, held near the teacher's timing. The teacher's own frames would be targets too soft to make a head
    sure of any phone, and free CTC drifts into the next word.
    """
    real = batch.real
    with in_low_precision(real.device):
        with torch.no_grad():
            features = teacher.features(batch.inputs, real)
            theirs = teacher.phones(teacher.deepened(features, real), real)[0]
        with _attention(real.device):
            spoken, canonical = student.phones(student.deepened(features, real), real)
    nearby = F.max_pool1d(forced(theirs, batch.labels, batch.lengths).mT, 2 * _LEEWAY + 1, 1, _LEEWAY).mT
    costs = _LATE_COST * (nearby < _POSSIBLE)
    costs[..., BLANK] = 0

    def loss(log_probs: Tensor, is_known: Tensor, otherwise: Tensor) -> Tensor:
        known = forced(log_probs.detach() - costs, batch.labels, batch.lengths)
        targets = torch.where(is_known[:, None, None], known, otherwise)
        return (F.kl_div(log_probs, targets, reduction="none").sum(dim=2) * real).sum()

    # A learner's dictionary phones would make the spoken head deaf to errors, so it follows the teacher there.
    return {
        "spoken": loss(spoken, batch.is_said, theirs.exp()),
        "canonical": loss(canonical, batch.is_meant, torch.zeros_like(theirs)),
    }


class Whitening:
    """Evens out each dense layer's gradient over the directions of its inputs, as Shampoo does on one side.

    A few directions hold most of the variance of wav2vec2's activations. Left alone, their noise drowns what Adam could
    learn along all the others.
    """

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
