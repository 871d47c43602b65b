"""Stores a `Network` for every device: its weights, and the ONNX graph that runs them on a CPU with no torch.

The graph is a trace of the network's own code, so it follows whatever was trained. It holds no weights.
"""

import io
import warnings
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from capl.core.files import write_atomically
from capl.core.frames import WINDOW
from capl.models.folder import GRAPH, JUDGE, RECOGNIZER
from capl.models.storage import write_weights
from capl.recognizer.network import Dense, Network, Outputs
from capl.recognizer.spectra import window_inputs
from capl.recognizer.weights import read_rounded, rounded

_ROW_LIMIT, _ZERO_POINT = 127, 128
_OPSET = 18


def write_network(folder: Path, network: Network) -> None:
    """Writes the weights and the graph into a model folder."""
    arrays = {name: own.half().cpu().numpy() for name, own in network.state_dict().items()}
    write_weights(folder / RECOGNIZER, "recognizer", rounded(arrays), {})
    write_atomically(folder / GRAPH, exported_graph(network, read_rounded(folder / RECOGNIZER)))


def write_judge(folder: Path, network: Network, description: Mapping[str, Any]) -> None:
    """Adds the network's judge to the model folder of the rest of it, whose own files stay as they are."""
    arrays = {name: own.half().numpy() for name, own in network.state_dict().items() if name.startswith("judge.")}
    weights = read_rounded(folder / RECOGNIZER) | {name: own.astype(np.float32) for name, own in arrays.items()}
    graph = np.frombuffer(exported_graph(network, weights), np.uint8)
    write_weights(folder / JUDGE, "judge", arrays | {"graph": graph}, description)


def exported_graph(network: Network, weights: Mapping[str, np.ndarray]) -> bytes:
    """From one recording's `windows`, [frames, samples], to its `Outputs`. It takes `weights` by name as it loads."""
    traced = _OneRecording(network, weights)
    frames = {name: {0: "frames"} for name in ("windows", *Outputs._fields)}
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.register_custom_op_symbolic("aten::mT", _transposed, _OPSET)
        torch.onnx.export(
            traced,
            (torch.ones(3, WINDOW),),
            file := io.BytesIO(),  # type: ignore[arg-type]
            input_names=["windows"],
            output_names=list(Outputs._fields),
            dynamic_axes=frames,
            opset_version=_OPSET,
            export_params=False,
            do_constant_folding=False,
            dynamo=False,
        )
    model = onnx.load_from_string(file.getvalue())
    _tidy(model.graph)
    for name, own in weights.items():
        kind = onnx.helper.np_dtype_to_tensor_dtype(own.dtype)
        outside = model.graph.initializer.add(name=name, data_type=kind, dims=own.shape)
        outside.data_location = onnx.TensorProto.EXTERNAL
        outside.external_data.add(key="location", value=RECOGNIZER)
    return model.SerializeToString()


def _tidy(graph: onnx.GraphProto) -> None:
    """Names the weights as their file does, and drops a slow guard for frames that may attend to nothing."""
    del graph.input[1:], graph.value_info[:]
    guards = {node.output[0] for node in graph.node if node.op_type == "IsNaN"}
    for node in list(graph.node):
        node.name = node.doc_string = ""
        node.input[:] = [name.removeprefix("network.") for name in node.input]
        if node.op_type == "IsNaN":
            graph.node.remove(node)
        elif node.op_type == "Where" and node.input[0] in guards:
            node.op_type, node.input[:] = "Identity", node.input[2:]


def _transposed(graph: Any, matrices: Any) -> Any:
    *leading, rows, columns = range(matrices.type().dim())
    return graph.op("Transpose", matrices, perm_i=[*leading, columns, rows])


class _OneRecording(nn.Module):
    def __init__(self, network: Network, weights: Mapping[str, np.ndarray]) -> None:
        super().__init__()
        self.network = deepcopy(network).cpu().float().eval()
        for name, layer in list(self.network.named_modules()):
            if f"{name}.integers" in weights:
                self.network.set_submodule(name, _RoundedDense(layer, weights, name))

    def forward(self, windows: Tensor) -> tuple[Tensor, ...]:
        real = torch.ones(1, windows.shape[0], dtype=torch.bool)
        return tuple(output.squeeze(0) for output in self.network(window_inputs(windows[None], real), real))


class _RoundedDense(nn.Module):
    """Each frame is rounded on its own scale, so neither padding nor a loud neighbour changes it."""

    integers: Tensor
    steps: Tensor
    balance: Tensor

    def __init__(self, layer: Dense, weights: Mapping[str, np.ndarray], name: str) -> None:
        super().__init__()
        self.bias, self.gelu = layer.bias, layer.gelu
        for part in ("integers", "steps", "balance"):
            self.register_buffer(part, torch.from_numpy(weights[f"{name}.{part}"]))

    def forward(self, rows: Tensor) -> Tensor:
        rows = rows * self.balance
        scales = rows.abs().amax(dim=-1, keepdim=True) + 1e-12
        rows = _Product.apply(rows / scales, self.integers, self.steps) * scales + self.bias
        return F.gelu(rows) if self.gelu else rows


class _Product(torch.autograd.Function):
    """Of rows between -1 and 1 with a matrix of integers. ONNX Runtime has the operator, and torch only its shape."""

    @staticmethod
    def forward(context: Any, rows: Tensor, integers: Tensor, steps: Tensor) -> Tensor:
        return rows @ (integers * steps)

    @staticmethod
    def symbolic(graph: Any, rows: Any, integers: Any, steps: Any) -> Any:
        step = graph.op("Constant", value_t=torch.tensor(1 / _ROW_LIMIT))
        zero = graph.op("Constant", value_t=torch.tensor(_ZERO_POINT, dtype=torch.uint8))
        as_bytes = graph.op("QuantizeLinear", rows, step, zero)
        product = graph.op("com.microsoft::MatMulIntegerToFloat", as_bytes, integers, step, steps, zero)
        leading = [None] * (rows.type().dim() - 1)
        return product.setType(rows.type().with_sizes([*leading, integers.type().sizes()[1]]))
