"""Loads a model folder's recognizer, and runs it on recordings of any length: overlapping windows, batched by length.

Only a GPU, a checkpoint or a folder from before 0.3.0 needs torch.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Self

import numpy as np

from capl.core.emissions import Emissions, Recognizer
from capl.core.errors import CaplError, SetupError, require_extra
from capl.core.frames import HOP, RATE, frame_count
from capl.models.folder import ModelFolder
from capl.recognizer.devices import CPU, Device, build_on_device, first_sentence

GPU_BATCH_SECONDS = 600

_MOST_PADDING_SECONDS = 15  # in one batch: a guess at the audio that a GPU encodes in the time that a call takes it
_WINDOW_FRAMES = 1024
_CONTEXT_FRAMES = 64  # on each side of a window, heard and then dropped


def _windows(samples: np.ndarray) -> list[tuple[np.ndarray, slice]]:
    """Each window's samples, and which of its frames to keep."""
    frames = frame_count(len(samples))
    if frames <= _WINDOW_FRAMES:
        return [(samples, slice(None))]
    count = -(-frames // (_WINDOW_FRAMES - 2 * _CONTEXT_FRAMES))
    edges = np.linspace(0, frames, count + 1).astype(int)
    windows = []
    for start, end in zip(edges, edges[1:], strict=False):
        first = max(0, start - _CONTEXT_FRAMES)
        windows.append(
            (samples[first * HOP : (end + _CONTEXT_FRAMES) * HOP + HOP // 2], slice(start - first, end - first))
        )
    return windows


def _batch_size(lengths: np.ndarray, seconds: float) -> int:
    """How many windows, from the longest down, fit in `seconds` with little padding."""
    padded = lengths[0] * np.arange(1, len(lengths) + 1)
    fits = (padded <= seconds) & (padded - lengths.cumsum() <= _MOST_PADDING_SECONDS)
    return max(1, int(fits.sum()))


class BatchedRecognizer:
    """`seconds` is the padded audio in one batch. At 0 each window runs alone, which is fastest on a CPU."""

    def __init__(self, recognizer: Recognizer, seconds: float, device: Device = CPU) -> None:
        self._recognizer, self.seconds, self.device = recognizer, seconds, device
        self.arithmetic: str = getattr(recognizer, "arithmetic", "float32")

    @classmethod
    def on_device(cls, name: str, build: Callable[[Device], Recognizer], takes_batches: bool = True) -> Self:
        recognizer, device = build_on_device(name, build)
        return cls(recognizer, GPU_BATCH_SECONDS if takes_batches and device.type == "cuda" else 0, device)

    def __call__(self, recordings: Sequence[np.ndarray]) -> list[Emissions]:
        windows = [_windows(samples) for samples in recordings]
        outputs = iter(self._run([samples for own in windows for samples, _ in own]))
        results = []
        for own in windows:
            pieces = [(next(outputs), kept) for _, kept in own]
            results.append(Emissions.joined(pieces))
            if np.isnan(results[-1].log_probs).any():
                raise CaplError(f"the recognizer's {self.arithmetic} numbers overflowed on {self.device}", "unexpected")
        return results

    def _run(self, windows: list[np.ndarray]) -> list[Emissions]:
        waiting = sorted(range(len(windows)), key=lambda index: -len(windows[index]))
        lengths = np.array([len(window) for window in windows]) / RATE
        done: dict[int, Emissions] = {}
        while waiting:
            batch = waiting[: _batch_size(lengths[waiting], self.seconds)]
            try:
                done.update(zip(batch, self._recognizer([windows[index] for index in batch]), strict=True))
                waiting = waiting[len(batch) :]
            except MemoryError as error:
                if len(batch) == 1:
                    raise SetupError(
                        "the device has too little free memory for one window; try --device cpu"
                    ) from error
                self.seconds = len(batch) * lengths[batch[0]] / 2
            except CaplError:
                raise
            except Exception as error:  # torch and ONNX Runtime raise many kinds
                message = f"the recognizer failed on {self.device} ({first_sentence(error) or type(error).__name__})"
                raise CaplError(message, "unexpected") from error
        return [done[index] for index in range(len(windows))]


def load_recognizer(folder: ModelFolder, device_name: str) -> BatchedRecognizer:
    return BatchedRecognizer.on_device(device_name, partial(_build, folder), takes_batches=not folder.checkpoint)


def _build(folder: ModelFolder, device: Device) -> Recognizer:
    if folder.checkpoint:
        require_extra("transformers", "free", "a Hugging Face checkpoint")
        from capl.recognizer.checkpoint import CheckpointRecognizer

        return CheckpointRecognizer(folder.checkpoint, folder.source, device)
    if device == CPU and not folder.manifest.encoder:
        from capl.recognizer.graph import GraphRecognizer

        return GraphRecognizer(folder)
    require_extra("torch", "gpu", "a model folder of release 0.1.0 or 0.2.0")
    from capl.recognizer.builtin import NetworkRecognizer

    return NetworkRecognizer(folder, device)
