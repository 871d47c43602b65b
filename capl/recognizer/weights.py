"""The recognizer's weights file: its large matrices in 8 bits, and the rest in half precision.

A layer in 8 bits has `integers`, [inputs, outputs], with `steps` for its outputs and `balance` for its inputs. Its
weights are their product. Version 1 of the file had every weight in half precision, and is rounded as it is read.
"""

import json
import mmap
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from capl.models.storage import read_weights

Arrays = dict[str, np.ndarray]

_TYPES = {"I8": np.int8, "F16": np.float16, "F32": np.float32}
_LIMIT = 127
_LEAST_OUTPUTS = 64  # a smaller layer is a head's last, whose rounding nothing would average out


def read_rounded(path: Path, pages: mmap.mmap | None = None) -> Arrays:
    """As the graph takes them. With the file's `pages`, the large matrices are views of those and cost no memory."""
    arrays = _views(pages) if pages else rounded(read_weights(path, "recognizer")[0])
    return {name: own if own.dtype == np.int8 else own.astype(np.float32) for name, own in arrays.items()}


def _views(pages: mmap.mmap) -> Arrays:
    """The safetensors library would copy them. Its format is the length of a JSON header, the header, and the data."""
    start = 8 + int.from_bytes(pages[:8], "little")
    data, header = np.frombuffer(pages, np.uint8, offset=start), json.loads(pages[8:start])
    del header["__metadata__"]
    return {
        name: data[slice(*own["data_offsets"])].view(_TYPES[own["dtype"]]).reshape(own["shape"])
        for name, own in header.items()
    }


def rounded(arrays: Mapping[str, np.ndarray]) -> Arrays:
    result: Arrays = {}
    for name, own in arrays.items():
        if name.endswith(".weight") and own.ndim == 2 and len(own) >= _LEAST_OUTPUTS:
            result |= {name.removesuffix("weight") + part: array for part, array in _in_8_bits(own).items()}
        else:
            result[name] = own
    return result


def _in_8_bits(weight: np.ndarray) -> Arrays:
    matrix = weight.T.astype(np.float32, order="C")
    # Inputs with large values tend to have small weights. Evening the two out cuts the rounding error by a quarter.
    balance = np.maximum(np.square(matrix).sum(axis=1) ** 0.25, 1e-6)
    matrix /= balance[:, None]
    # Without VNNI, x86 adds the products of inputs 0 and 1, 2 and 3... in 16 bits. So each pair shares the limit.
    pairs = matrix[: len(matrix) - 1 : 2] + matrix[1::2]
    steps = np.maximum(np.abs(matrix).max(axis=0), np.abs(pairs).max(axis=0)).clip(min=1e-12) / _LIMIT
    return {"integers": np.rint(matrix / steps).astype(np.int8), "steps": steps, "balance": balance}
