"""Stores a `Network` for every device: its weights, and the ONNX graph that runs them on a CPU with no torch.

The graph is a trace of the network's own code, so it follows whatever was trained. It holds no weights.
"""

import io
import warnings
from collections.abc import Callable, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

from capl.core.files import write_atomically
from capl.core.frames import WINDOW
from capl.models.folder import GRAPH, JUDGE, RECOGNIZER
from capl.models.storage import write_weights
from capl.recognizer.network import Dense, Network, Outputs, window_inputs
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
    del model.graph.input[1:], model.graph.value_info[:]
    for node in model.graph.node:
        node.name, node.input[:] = "", [name.removeprefix("network.") for name in node.input]
    for name, own in weights.items():
        kind = onnx.helper.np_dtype_to_tensor_dtype(own.dtype)
        outside = model.graph.initializer.add(name=name, data_type=kind, dims=own.shape)
        outside.data_location = onnx.TensorProto.EXTERNAL
        outside.external_data.add(key="location", value=name)
    return model.SerializeToString()


class _OneRecording(nn.Module):
    def __init__(self, network: Network, weights: Mapping[str, np.ndarray]) -> None:
        super().__init__()
        self.network = deepcopy(network).cpu().float().eval()
        for name, layer in list(self.network.named_modules()):
            if f"{name}.integers" in weights:
                self.network.set_submodule(name, _RoundedDense(layer, weights, name))

    def forward(self, windows: Tensor) -> tuple[Tensor, ...]:
        real = torch.ones(1, windows.shape[0], dtype=torch.bool)
        with _Exportable():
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
        scales = rows.abs().amax(dim=2, keepdim=True) * (1 / _ROW_LIMIT) + 1e-12
        rows = _Product.apply(rows, scales.reshape(-1), self.integers, self.steps) * scales + self.bias
        return F.gelu(rows) if self.gelu else rows


class _Exportable(TorchFunctionMode):
    """Stands in for the calls that the exporter lacks, or would make slow."""

    def __torch_function__(self, function: Callable, types: Any, args: tuple = (), kwargs: Any = None) -> Any:
        if function == Tensor.mT.__get__:  # type: ignore[attr-defined]
            return args[0].transpose(-2, -1)
        # A mask that is the same for every frame only hides padding, and one recording has none.
        if function == F.scaled_dot_product_attention and not kwargs and len(args) == 4 and args[3].shape[2] == 1:
            heads = int(args[0].shape[1])
            attended = _Attention.apply(*(own.transpose(1, 2).flatten(2) for own in args[:3]), heads)
            return attended.reshape(1, -1, heads, int(args[0].shape[3])).transpose(1, 2)
        return function(*args, **kwargs or {})


# These two are operators of ONNX Runtime. The tracer needs only the shape of what they return.
class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, scales: Tensor, integers: Tensor, steps: Tensor) -> Tensor:
        return rows.new_zeros(*rows.shape[:2], len(steps))

    @staticmethod
    def symbolic(graph: Any, rows: Any, scales: Any, integers: Any, steps: Any) -> Any:
        zero = torch.tensor([_ZERO_POINT], dtype=torch.uint8)
        zeros = graph.op("ConstantOfShape", graph.op("Shape", scales), value_t=zero)
        as_bytes = graph.op("QuantizeLinear", rows, scales, zeros, axis_i=1)
        one, zero = (graph.op("Constant", value_t=own) for own in (torch.ones(1), zero))
        product = graph.op("com.microsoft::MatMulIntegerToFloat", as_bytes, integers, one, steps, zero)
        return product.setType(rows.type().with_sizes([1, None, integers.type().sizes()[1]]))


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, query: Tensor, key: Tensor, value: Tensor, heads: int) -> Tensor:
        return torch.zeros_like(value)

    @staticmethod
    def symbolic(graph: Any, query: Any, key: Any, value: Any, heads: int) -> Any:
        return graph.op("com.microsoft::MultiHeadAttention", query, key, value, num_heads_i=heads).setType(value.type())
