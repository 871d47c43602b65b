"""Runs capl's own network in torch: on a GPU, or for a folder of 0.1.0 or 0.2.0."""

from collections.abc import Sequence

import numpy as np
import torch

from capl.core.emissions import Emissions
from capl.core.frames import frame_count
from capl.models.folder import JUDGE, RECOGNIZER, ModelFolder
from capl.recognizer.devices import Device
from capl.recognizer.earlier import Inputs, migrated_network
from capl.recognizer.network import Network, read_tensors, spectral_inputs

_PAD_FRAMES = 8  # convolution kernels are compiled for each shape, so shapes are kept few


def load_network(folder: ModelFolder) -> tuple[Network, Inputs]:
    """The network, and what makes its inputs."""
    if folder.manifest.encoder:
        return migrated_network(folder, folder.manifest.encoder)
    judge = read_tensors(path, "judge") if (path := folder.file(JUDGE)) else {}
    return Network(read_tensors(folder.path / RECOGNIZER) | judge), spectral_inputs


def real_frames(lengths: Sequence[int]) -> torch.Tensor:
    """[batch, frames]: False for the padding."""
    return torch.arange(-(-max(lengths) // _PAD_FRAMES) * _PAD_FRAMES) < torch.tensor(lengths)[:, None]


class NetworkRecognizer:
    def __init__(self, folder: ModelFolder, device: Device) -> None:
        self.arithmetic = "float16" if device.type == "cuda" else "float32"
        self._device, self._dtype = device, getattr(torch, self.arithmetic)
        self._network, self._inputs = load_network(folder)
        self._network.to(device, self._dtype)

    @torch.inference_mode()
    def __call__(self, recordings: Sequence[np.ndarray]) -> list[Emissions]:
        lengths = [frame_count(len(samples)) for samples in recordings]
        try:
            real = real_frames(lengths).to(self._device)
            outputs = self._network(self._inputs(recordings, real).to(self._dtype), real)
        except torch.OutOfMemoryError as error:
            raise MemoryError(error) from None
        arrays = [output.cpu().numpy() for output in outputs._replace(embedding=outputs.embedding.half())]
        return [Emissions(*(array[row, :length] for array in arrays)) for row, length in enumerate(lengths)]
