"""Sets wav2vec2's upper layers on the teacher's low ones, so that training starts from a network that knows words."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from transformers import Wav2Vec2Model

from capl.lab.train.encoder.examples import Batch
from capl.lab.train.encoder.losses import in_low_precision
from capl.recognizer.earlier import stock_block
from capl.recognizer.network import Network, UpperLayers
from capl.recognizer.spectra import spectral_inputs

CHECKPOINT, REVISION = "facebook/wav2vec2-base-960h", "22aad52d435eb6dbaf354bdad9b0da84ce7d6156"
BLOCKS = range(3, 9)  # of its 12, counted from 0. The last three spell, and narrower ones mishear
EMBEDDING = 96  # dimensions that the upper layers add to it

_RIDGE = 0.02  # for each frame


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
    weights = {name: own.clone() for name, own in teacher.state_dict().items()}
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
