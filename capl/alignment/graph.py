"""The alignment kernels: how they are compiled, and the graph that they read."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from capl.core.phones import BLANK, LABELS

EPSILON = BLANK  # the label of an arc that takes no frame
ANY = len(LABELS)  # the label of an arc that takes any one phone
WITHIN_WORD = ANY + 1  # the blank inside a word, where Viterbi charges for silence
IMPOSSIBLE = -1e30

_COMPILER: dict = {"cache": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def kernel(**options: Any) -> Callable[[Callable], Callable]:
    """Compiles plain loops over arrays that the caller allocates, and keeps the code for later runs.

    A user's first run waits for the compiler, and each NumPy function in a kernel would add up to a second to that.
    """

    def compiled(function: Callable) -> Callable:
        own: Any = njit(**_COMPILER, **options)(function)
        with suppress(AttributeError):  # another numba then merely starts slower
            # Kept code that allocates nothing needs none of the compiler, whose loading takes 0.2 s and 40 MB.
            own._cache.load_overload = own._cache._load_overload
        return own

    return compiled


class Graph(NamedTuple):
    """Paths run from node 0 to the last node. Arcs are sorted by source, and epsilon arcs lead to higher nodes."""

    source: np.ndarray  # [arcs]
    target: np.ndarray  # [arcs]
    label: np.ndarray  # [arcs]
    weight: np.ndarray  # [arcs], log prior
    blanks: np.ndarray  # [nodes], the emission column of each node's blank
