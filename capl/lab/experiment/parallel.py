"""Spreads a loop over processes."""

import gc
import multiprocessing
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from capl.core.options import Options
from capl.core.progress import track

Item = TypeVar("Item")
Result = TypeVar("Result")

_CHUNK = 4

_task: dict[str, Any] = {}


def forkable(options: Options, jobs: int) -> Options:
    """CUDA does not survive a fork, so several jobs share the CPU."""
    return replace(options, device="cpu") if jobs > 1 else options


def in_processes(
    function: Callable[[Item], Result], items: Sequence[Item], jobs: int, description: str
) -> Iterator[Result]:
    """In the items' order. Workers are forked, so `function` may be a closure over a pipeline or a corpus."""
    if jobs < 2 or len(items) < 2 or sys.platform != "linux":
        yield from map(function, track(items, description))
        return
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), _start, (function, items)) as pool:
        chunk = _CHUNK if len(items) > 10 * _CHUNK * jobs else 1
        yield from track(pool.map(_run, range(len(items)), chunksize=chunk), description, len(items))


def _start(function: Callable, items: Sequence) -> None:
    gc.freeze()  # freeing an ONNX session of the parent's would wait for threads that were not forked
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)  # so would its own copy of MKL, which threadpoolctl cannot see
    _task.update(function=function, items=items, limits=threadpool_limits(1))


def _run(index: int) -> Any:
    return _task["function"](_task["items"][index])
