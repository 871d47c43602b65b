"""Spreads a loop over capl's workers."""

import traceback
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any, TypeVar

from capl.core.errors import SetupError
from capl.core.options import Options
from capl.core.progress import track
from capl.core.workers import CAN_FORK, Workers

Item = TypeVar("Item")
Result = TypeVar("Result")

_loop: dict[str, Any] = {}  # what forked workers inherit


def forkable(options: Options, jobs: int) -> Options:
    """CUDA does not survive a fork, so several jobs share the CPU."""
    return replace(options, device="cpu") if jobs > 1 else options


def in_processes(
    function: Callable[[Item], Result], items: Sequence[Item], jobs: int, description: str
) -> Iterator[Result]:
    """In the items' order. Workers are forked, so `function` may be a closure over a pipeline or a corpus."""
    if jobs < 2 or len(items) < 2 or not CAN_FORK:
        yield from map(function, track(items, description))
        return
    _loop.update(function=function, items=items)
    with closing(Workers(jobs, fork=True)) as pool:
        _loop.clear()
        waiting = deque(pool.submit(_run, index) for index in range(len(items)))
        yield from (waiting.popleft().result() for _ in track(items, description))


def _run(index: int) -> Any:
    if not _loop:  # this worker replaces a dead one, and was not forked
        raise SetupError("a worker died, perhaps for lack of memory; try fewer --jobs")
    try:
        return _loop["function"](_loop["items"][index])
    except Exception as error:
        error.add_note(traceback.format_exc())  # a traceback does not cross processes
        raise
