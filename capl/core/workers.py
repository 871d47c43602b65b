"""Worker processes that can be stopped at once, and that are replaced when they die."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from queue import Empty, SimpleQueue
from typing import Any, Literal, NamedTuple

from threadpoolctl import threadpool_limits

CAN_FORK = sys.platform == "linux"  # Windows cannot, and macOS's own libraries do not survive it

# The last is for Accelerate, on macOS. It has no call that sets its threads, so a process must start with it.
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_CHECK_SECONDS = 1  # how soon the death of an idle worker is noticed

_starting = threading.Lock()

Message = tuple[Literal["returned", "raised", "calls"], Any]


class WorkerDied(Exception):
    """Two workers in a row died in the same call."""


class _Call(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple
    in_parent: Callable | None
    future: Future
    is_retry: bool = False


class Workers:
    """Runs module-level functions in `count` processes of one thread each. With a `count` of 0, this process does.

    Forked workers start at once, and share the memory of all that this process has loaded. Each worker runs `start`
    before it takes a call.
    """

    def __init__(self, count: int, fork: bool = False, start: Callable[[], object] | None = None) -> None:
        self.count, self.deaths = count, 0
        self._start, self._closed = start, False
        self._calls: SimpleQueue[_Call] = SimpleQueue()
        # A forked worker inherits the limit. Setting it there would first start the threads that it forbids.
        self._blas_limit = threadpool_limits(1, "blas") if fork else None
        if fork:
            gc.freeze()  # or each worker's collector would touch, and so copy, every shared object
        with _ctrl_c_ignored():
            self._workers = [_Worker("fork" if fork else "spawn") for _ in range(count)]
        for place in range(count):
            threading.Thread(target=self._feed, args=(place,), daemon=True).start()

    def submit(self, function: Callable[..., Any], *arguments: Any, in_parent: Callable | None = None) -> Future:
        """`in_parent` becomes the last argument. The worker's calls of it run back in this process, as on its GPU."""
        future: Future = Future()
        if self.count:
            self._calls.put(_Call(function, arguments, in_parent, future))
        else:
            future.set_result(function(*arguments, in_parent) if in_parent else function(*arguments))
        return future

    def close(self) -> None:
        """Waits for no work: a plugin may hang."""
        self._closed = True
        for worker in self._workers:
            worker.kill()
        with suppress(Empty):
            while True:
                self._calls.get_nowait().future.set_exception(WorkerDied())
        if self._blas_limit:
            self._blas_limit.restore_original_limits()

    def _feed(self, place: int) -> None:
        while not self._closed:
            self._keep_busy(self._workers[place])
            self._workers[place].kill()
            if not self._closed:
                self.deaths += 1
                self._workers[place] = _Worker("spawn")  # by now there are threads, whose locks a fork would copy
        self._workers[place].kill()

    def _keep_busy(self, worker: "_Worker") -> None:
        """Until it dies. One that dies as it starts still takes a call, so that no caller waits for ever."""
        if self._start:
            with suppress(Exception):  # the first call meets the same fault, and has a caller to tell
                worker.call(self._start, (), None)
        while not self._closed:
            with suppress(Empty):
                if not self._run(worker, self._calls.get(timeout=_CHECK_SECONDS)):
                    return
            if not worker.is_alive():
                return

    def _run(self, worker: "_Worker", call: _Call) -> bool:
        """Whether the worker survived."""
        if worker.has_answered and not worker.is_alive():  # it died idle
            self._calls.put(call)
            return False
        try:
            call.future.set_result(worker.call(call.function, call.arguments, call.in_parent))
        except WorkerDied as death:
            if call.is_retry or self._closed:
                call.future.set_exception(death)
            else:  # a first death may be no fault of this call
                self._calls.put(call._replace(is_retry=True))
            return False
        except Exception as error:
            call.future.set_exception(error)
        return True


class _Worker:
    def __init__(self, start_method: str) -> None:
        context: Any = multiprocessing.get_context(start_method)
        self._connection, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(far_end, start_method == "fork"), daemon=True)
        with _one_thread_in_children():
            self._process.start()
        far_end.close()
        self.has_answered = False

    def call(self, function: Callable[..., Any], arguments: tuple, in_parent: Callable | None) -> Any:
        kind, value = self._exchange((function, arguments, bool(in_parent)))
        while in_parent and kind == "calls":
            kind, value = self._exchange(_outcome(in_parent, value))
        self.has_answered = True
        return _unwrap((kind, value))

    def is_alive(self) -> bool:
        return self._process.is_alive()

    def kill(self) -> None:
        self._process.kill()

    def _exchange(self, message: object) -> Message:
        try:
            self._connection.send(message)
            return self._connection.recv()
        except (EOFError, OSError) as error:
            raise WorkerDied from error


def _outcome(function: Callable[..., Any], *arguments: Any) -> Message:
    try:
        return "returned", function(*arguments)
    except Exception as error:
        return "raised", error


def _unwrap(message: Message) -> Any:
    kind, value = message
    if kind == "raised":
        raise value
    return value


@contextmanager
def _ctrl_c_ignored() -> Iterator[None]:
    """Workers inherit this, so that not even one that is still starting prints a traceback."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


@contextmanager
def _one_thread_in_children() -> Iterator[None]:
    with _starting:
        before = {name: os.environ[name] for name in _THREAD_VARIABLES if name in os.environ}
        os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
        try:
            yield
        finally:
            for name in _THREAD_VARIABLES:
                del os.environ[name]
            os.environ.update(before)


def _serve(connection: Connection, is_forked: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if is_forked and (torch := sys.modules.get("torch")):
        torch.set_num_threads(1)

    def call_parent(argument: Any) -> Any:
        connection.send(("calls", argument))
        return _unwrap(connection.recv())

    with suppress(EOFError, ConnectionError):
        while True:
            function, arguments, calls_parent = connection.recv()
            connection.send(_outcome(function, *arguments, *([call_parent] if calls_parent else [])))


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
