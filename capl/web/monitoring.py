"""What an operator sees of the server: its log, and its metrics for Prometheus. Neither holds what a client sent."""

import logging
import traceback

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from capl.core.errors import CaplError

log = logging.getLogger("uvicorn.error")

UNEXPECTED = "something went wrong inside capl; the server's log has the cause"

_SECONDS = (0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 180)


def log_failure(error: BaseException) -> CaplError:
    """Returns what the client is told. A message may quote the input, so only its kind and its place are logged."""
    lines = ["a request failed"]
    cause: BaseException | None = error
    while cause:
        lines.append(f"{type(cause).__name__} at\n{''.join(traceback.format_tb(cause.__traceback__))}")
        cause = cause.__cause__
    log.error("\n".join(lines).rstrip())
    return CaplError(UNEXPECTED, "unexpected")


class Metrics:
    def __init__(self) -> None:
        own = self.registry = CollectorRegistry()
        self.requests = Counter("capl_requests", "Requests answered", ["route", "status"], registry=own)
        self.refusals = Counter("capl_refusals", "Requests refused", ["code"], registry=own)
        self.seconds = Histogram("capl_request_seconds", "Time to answer", ["route"], buckets=_SECONDS, registry=own)
        self.waits = Histogram("capl_wait_seconds", "Time in the queue", ["lane"], buckets=_SECONDS, registry=own)
        self.waiting = Gauge("capl_waiting", "Requests in the queue", ["lane"], registry=own)
        self.running = Gauge("capl_running", "Requests being worked on", ["lane"], registry=own)
        self.listening = Gauge("capl_listening", "Readers being followed", registry=own)
