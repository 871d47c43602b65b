"""Runs the server's slow jobs: in its own threads, or in worker processes."""

import signal
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from anyio import CapacityLimiter

from capl.core.errors import CaplError
from capl.core.options import Options
from capl.core.workers import CAN_FORK, WorkerDied, Workers
from capl.pipeline import Pipeline
from capl.web.logs import log, log_failure
from capl.web.queue import Queue
from capl.web.service import Service

T = TypeVar("T")

MAX_WAITING = 24  # in each lane, for each worker
MAX_WAITING_FOR_VOICE = 12
MAX_LISTENING = 12  # readers that are followed at once, for each worker
UNEXPECTED = "something went wrong inside capl; the server's log has the cause"

_worker_service: Service | None = None


class Runner:
    """With `workers`, make it before any thread starts, since it may fork."""

    def __init__(self, service: Service, workers: int = 0) -> None:
        self._service = service
        self.queue = Queue(max(1, workers), MAX_WAITING * max(1, workers))
        self.voice_queue = Queue(1, MAX_WAITING_FOR_VOICE)  # its own, so that no verdict waits for the voice
        self.listening, self.most_listening = 0, MAX_LISTENING * max(1, workers)
        self.followers = CapacityLimiter(max(1, workers))  # their steps take milliseconds, in the server's own threads
        self.workers = _start_workers(service, workers + 1) if workers else Workers(0)  # the queue runs one more

    @property
    def threads(self) -> int:
        """How many requests can be waiting or running."""
        return sum(2 * (queue.most_waiting + queue.width) for queue in (self.queue, self.voice_queue))

    def run(self, job: Callable[[Service], T]) -> T:
        """Call it during a turn. The job and its answer must pickle."""
        if not self.workers.count:
            return _guarded(job, self._service)
        try:
            return self.workers.submit(_run_in_worker, job).result()
        except WorkerDied:
            log.error("a request failed: two workers died in it, for lack of memory or in a plugin or a decoder")
            raise CaplError(UNEXPECTED, "unexpected") from None


def _guarded(job: Callable[[Service], T], service: Service) -> T:
    """Logs a fault where its traceback is."""
    try:
        return job(service)
    except CaplError as error:
        if error.code in ("plugin", "unexpected"):
            log_failure(error)
        raise
    except (Exception, SystemExit) as error:
        log_failure(error)
        raise CaplError(UNEXPECTED, "unexpected") from None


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


def _run_in_worker(job: Callable[[Service], T]) -> T:
    if not _worker_service:
        raise CaplError("a new worker could not load the models or plugins; start the server again", "setup")
    return _guarded(job, _worker_service)
