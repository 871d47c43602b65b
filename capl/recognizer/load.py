"""Builds the recognizer of a model folder. Only a GPU, a checkpoint or a folder from before 0.3.0 needs torch."""

from functools import partial

from capl.core.emissions import Recognizer
from capl.core.errors import require_extra
from capl.models.folder import ModelFolder
from capl.recognizer.batching import BatchedRecognizer
from capl.recognizer.devices import CPU, Device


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
