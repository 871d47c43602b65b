"""The CTC phone heads. Each sees a third of a second, too little to learn words and so to correct errors."""

import torch
from torch import Tensor

from capl.models.manifest import HeadSettings
from capl.recognizer.dense import Dense
from capl.recognizer.layers import Layers


class _Block:
    def __init__(self, layers: Layers, name: str) -> None:
        self._norm, self._taps = layers.norm(f"{name}.norm"), layers.taps(f"{name}.taps")
        self._expand, self._contract = layers.dense(f"{name}.expand", gelu=True), layers.dense(f"{name}.contract")

    def __call__(self, hidden: Tensor, real: Tensor) -> Tensor:
        rows = self._norm(hidden) * real[..., None]
        return hidden + self._contract(self._expand(rows + self._taps(rows)))


class PhoneNetwork:
    """From standardised features to the phones' log probabilities, [batch, frames, labels]."""

    def __init__(self, layers: Layers, settings: HeadSettings) -> None:
        self._project, self._output = layers.dense("project"), layers.exact_dense("output")
        self._blocks = [_Block(layers, f"blocks.{index}") for index in range(settings.blocks)]
        self._norm = layers.norm("norm")

    def __call__(self, standardised: Tensor, real: Tensor) -> Tensor:
        hidden = self._project(standardised)
        for block in self._blocks:
            hidden = block(hidden, real)
        return self._output(self._norm(hidden)).float().log_softmax(dim=-1)


class Head:
    """Its inputs are the encoder's chosen layers side by side, [batch, frames, features]."""

    def __init__(self, layers: Layers, settings: HeadSettings) -> None:
        self.dtype = layers.dtype
        self._mean, self._scale = layers.tensor("mean"), layers.tensor("scale")
        self._components = Dense(layers.tensor("components"), None)
        self.log_probs = PhoneNetwork(layers, settings)
        self._room = [layers.dense("room", gelu=True), layers.exact_dense("room.out")] if settings.hears_room else []

    def standardise(self, features: Tensor) -> Tensor:
        return (features - self._mean) * self._scale

    def embedding(self, standardised: Tensor) -> Tensor:
        """The encoder's principal components, which the scorer reads."""
        return self._components(standardised)

    def room(self, standardised: Tensor) -> Tensor:
        """[batch, frames, 2]: how much noise and echo there is. See `Conditions`."""
        if not self._room:
            return torch.zeros(*standardised.shape[:2], 2)
        hidden, output = self._room
        return output(hidden(standardised)).float()
