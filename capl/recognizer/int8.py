"""Runs a network's large matrix products in 8 bits, through ONNX Runtime. On a CPU that halves their time."""

import numpy as np
import onnxruntime
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from capl.recognizer.network import Dense
from capl.recognizer.rounding import ZERO_POINT, quantise, restore

_ROW_LIMIT = 127
_WEIGHT_LIMIT = 63  # AVX2 adds two 8-bit products in 16 bits, which a larger weight could overflow
_LEAST_OUTPUTS = 64  # a smaller layer is a head's last, whose rounding nothing would average out


def to_int8(module: nn.Module) -> None:
    onnxruntime.disable_telemetry_events()  # for a program that imported it before capl
    for parent in list(module.modules()):
        for name, layer in parent.named_children():
            if isinstance(layer, Dense) and len(layer.weight) >= _LEAST_OUTPUTS:
                setattr(parent, name, Int8Dense(layer))


class Int8Dense(nn.Module):
    """Each frame has its own scale, so neither padding nor a loud neighbour changes it."""

    def __init__(self, layer: Dense) -> None:
        super().__init__()
        weight = layer.weight.detach()
        # Inputs with large values tend to have small weights. Evening the two out cuts the rounding error by a quarter.
        self._balance = weight.square().sum(dim=0).pow(0.25).clamp(min=1e-6).numpy()
        integers, steps = quantise(weight.contiguous().numpy(), 1 / self._balance, _WEIGHT_LIMIT)
        self._product = _product((integers - np.uint8(ZERO_POINT)).view(np.int8).T, steps)
        self._bias, self._gelu = layer.bias.detach().numpy(), layer.gelu

    def forward(self, rows: Tensor) -> Tensor:
        integers, steps = quantise(rows.flatten(0, -2).contiguous().numpy(), self._balance, _ROW_LIMIT)
        (products,) = self._product.run(None, {"rows": integers})
        restore(products, steps, self._bias, self._gelu)
        return torch.from_numpy(products).unflatten(0, rows.shape[:-1])


def _product(weight: np.ndarray, steps: np.ndarray) -> onnxruntime.InferenceSession:
    """A graph of one operator, from rows of bytes to their products with `weight`, [inputs, outputs]."""
    constants = {"weight": weight, "one": np.ones((), np.float32), "steps": steps, "zero": np.array(ZERO_POINT, "u1")}
    node = helper.make_node("MatMulIntegerToFloat", ["rows", *constants], ["products"], domain="com.microsoft")
    graph = helper.make_graph(
        [node],
        "dense",
        [helper.make_tensor_value_info("rows", TensorProto.UINT8, [None, weight.shape[0]])],
        [helper.make_tensor_value_info("products", TensorProto.FLOAT, [None, weight.shape[1]])],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    operators = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    options = onnxruntime.SessionOptions()
    # A pool of threads and of memory for every layer would fight torch's. Batches use processes.
    options.intra_op_num_threads, options.enable_cpu_mem_arena = 1, False
    model = helper.make_model(graph, opset_imports=operators, ir_version=9)
    return onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
