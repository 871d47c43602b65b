"""Runs the server's slow jobs in their turn: in its own threads, or in worker processes."""

import asyncio
import signal
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager
from dataclasses import replace
from functools import partial
from typing import TypeVar, get_args

from anyio import CancelScope, CapacityLimiter, to_thread
from fastapi import Request, WebSocket
from prometheus_client.core import CounterMetricFamily
from starlette.requests import ClientDisconnect

from capl.core.errors import CaplError
from capl.core.options import Options
from capl.core.workers import CAN_FORK, WorkerDied, Workers
from capl.pipeline import Pipeline
from capl.web.monitoring import UNEXPECTED, Metrics, log, log_failure
from capl.web.service import Caller, Choices, Lane, Service

T = TypeVar("T")

MAX_WAITING = 24  # in each lane, for each worker
MAX_WAITING_FOR_VOICE = 12
MAX_LISTENING = 12  # readers that are followed at once, for each worker

_worker_service: Service | None = None


class Queue:
    """Long jobs and short ones wait apart, so that neither kind holds up the other.

    Each lane runs `width` jobs at once, and both together one more, which is thus always open to the other lane.
    """

    def __init__(self, width: int, most_waiting: int, metrics: Metrics) -> None:
        self._most_waiting, self._waits = most_waiting, metrics.waits
        self._lanes = {lane: CapacityLimiter(width) for lane in get_args(Lane)}
        self._both = CapacityLimiter(width + 1)
        self._waiting = {lane: metrics.waiting.labels(lane) for lane in self._lanes}
        self._running = {lane: metrics.running.labels(lane) for lane in self._lanes}

    @asynccontextmanager
    async def turn(self, lane: Lane, client: Request | WebSocket) -> AsyncIterator[None]:
        """Waits in order of arrival. A client that leaves gives up its place."""
        if self._lanes[lane].statistics().tasks_waiting >= self._most_waiting:
            raise CaplError("the server is busy; try again in a moment", "busy")
        async with AsyncExitStack() as held:
            with _unless_it_leaves(client), self._waiting[lane].track_inprogress(), self._waits.labels(lane).time():
                await held.enter_async_context(self._lanes[lane])
                await held.enter_async_context(self._both)
            with self._running[lane].track_inprogress():
                yield


@contextmanager
def _unless_it_leaves(client: Request | WebSocket) -> Iterator[None]:
    async def watch() -> None:
        while not (await client.receive())["type"].endswith(".disconnect"):
            pass
        wait.cancel()

    with ExitStack() as stack, CancelScope() as wait:
        stack.callback(asyncio.create_task(watch()).cancel)
        yield
    if wait.cancel_called:
        raise ClientDisconnect


class Runner:
    """With `workers`, make it before any thread starts, since it may fork."""

    def __init__(self, service: Service, metrics: Metrics, workers: int = 0) -> None:
        self._service, width = service, max(1, workers)
        self.queue = Queue(width, MAX_WAITING * width, metrics)
        self.voice_queue = Queue(1, MAX_WAITING_FOR_VOICE, Metrics())  # apart, so that no verdict waits for the voice
        self.listeners = CapacityLimiter(MAX_LISTENING * width)
        self.followers = CapacityLimiter(width)  # their steps take milliseconds, in the server's own threads
        self.workers = _start_workers(service, workers + 1) if workers else Workers(0)  # the queue runs one more
        metrics.listening.set_function(lambda: self.listeners.borrowed_tokens)
        metrics.registry.register(self)

    def collect(self) -> list[CounterMetricFamily]:
        return [CounterMetricFamily("capl_worker_deaths", "Workers replaced", self.workers.deaths)]

    async def run(self, job: Callable[[Caller], T], chosen: Choices) -> T:
        """Call it during a turn. The job and its answer must pickle."""
        if not self.workers.count:
            return await to_thread.run_sync(_guarded, job, chosen, self._service)
        try:
            return await asyncio.shield(asyncio.wrap_future(self.workers.submit(_run_in_worker, job, chosen)))
        except WorkerDied:
            log.error("a request failed: two workers died in it, for lack of memory or in a plugin or a decoder")
            raise CaplError(UNEXPECTED, "unexpected") from None


def _guarded(job: Callable[[Caller], T], chosen: Choices, service: Service) -> T:
    """Logs a fault where its traceback is."""
    try:
        return job(Caller(service, chosen))
    except CaplError as error:
        if error.code in ("plugin", "unexpected"):
            log_failure(error)
        raise
    except (Exception, SystemExit) as error:
        raise log_failure(error) from None


def _start_workers(service: Service, count: int) -> Workers:
    global _worker_service
    _worker_service = service  # a forked worker inherits it
    pipeline = service.pipeline()
    device = pipeline.recognizer.device
    start = partial(_start_worker, replace(pipeline.options, device=str(device)))
    return Workers(count, CAN_FORK and device.type == "cpu", start)


def _start_worker(options: Options) -> None:
    global _worker_service
    # A service manager may signal every process at once. The server ends its workers when their requests are done.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if not _worker_service:
        _worker_service = Service(Pipeline(options))
        _worker_service.warm_up()


def _run_in_worker(job: Callable[[Caller], T], chosen: Choices) -> T:
    if not _worker_service:
        raise CaplError("a new worker could not load the models or plugins; start the server again", "setup")
    return _guarded(job, chosen, _worker_service)
