"""Runs capl's own network on a CPU, as one ONNX graph with its large products in 8 bits. It needs no torch."""

import mmap
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime

from capl.core.emissions import Emissions
from capl.core.errors import SetupError
from capl.core.frames import HOP, WINDOW
from capl.models.folder import GRAPH, JUDGE, RECOGNIZER, ModelFolder
from capl.models.storage import VERSIONS, read_description, read_weights
from capl.recognizer.devices import first_sentence
from capl.recognizer.weights import read_rounded

EARLIER_GRAPH = Path(__file__).with_name("0.3.0.onnx")  # that release stored no graph, and trained one shape


class GraphRecognizer:
    arithmetic = "int8"

    def __init__(self, folder: ModelFolder) -> None:
        onnxruntime.disable_telemetry_events()  # for a program that imported it before capl
        version = (read_description(folder.path / RECOGNIZER) or {}).get("version")
        pages = _mapped(folder.path / RECOGNIZER) if version == VERSIONS["recognizer"] else None
        weights = read_rounded(folder.path / RECOGNIZER, pages)
        path = folder.file(JUDGE) or (EARLIER_GRAPH if version == 1 else folder.file(GRAPH))
        if not path:
            raise SetupError(f"{folder.path} has lost its {GRAPH}; copy the whole model folder")
        judge = read_weights(path, "judge")[0] if path.name == JUDGE else {}
        graph = judge.pop("graph").tobytes() if judge else path.read_bytes()
        weights |= {name: own.astype(np.float32) for name, own in judge.items()}
        options = onnxruntime.SessionOptions()
        # Batches and the server fork a process for each core, and a pool of threads would not survive that.
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        options.enable_mem_pattern = False  # it would keep a plan for each length of recording
        # The session reads these in place, so they must live as long as it does.
        self._buffers = buffers = [own.reshape(-1).view(np.uint8) for own in weights.values()]
        options.add_external_initializers_from_files_in_memory(list(weights), buffers, list(map(len, buffers)))
        options.add_session_config_entry("session.use_external_initializer_file_buffers_directly", "1")
        try:
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime raises many kinds
            message = f"{path} is damaged, or is not the graph of {folder.path / RECOGNIZER} ({first_sentence(error)})"
            raise SetupError(message) from error
        if pages and hasattr(mmap, "MADV_DONTNEED"):
            pages.madvise(mmap.MADV_DONTNEED)  # the session has packed the matrices anew

    def __call__(self, recordings: Sequence[np.ndarray]) -> list[Emissions]:
        return [self._recognize(samples) for samples in recordings]

    def _recognize(self, samples: np.ndarray) -> Emissions:
        windows = np.lib.stride_tricks.sliding_window_view(samples, WINDOW)[::HOP].astype(np.float32)
        log_probs, canonical, embedding, *rest = self._session.run(None, {"windows": windows})
        return Emissions(log_probs, canonical, embedding.astype(np.float16), *rest)


def _mapped(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
