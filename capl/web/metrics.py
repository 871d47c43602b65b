"""`GET /metrics`, for Prometheus. No label holds anything that a client wrote."""

import time

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from capl.web.queue import LANES
from capl.web.runner import Runner

router = APIRouter(include_in_schema=False)

_SECONDS = (0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 180)


class Metrics:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        own = self.registry = CollectorRegistry()
        self.requests = Counter("capl_requests", "Requests answered", ["route", "status"], registry=own)
        self.refusals = Counter("capl_refusals", "Requests refused", ["code"], registry=own)
        self.seconds = Histogram("capl_request_seconds", "Time to answer", ["route"], buckets=_SECONDS, registry=own)
        self.waits = Histogram("capl_wait_seconds", "Time in the queue", ["lane"], buckets=_SECONDS, registry=own)
        waiting = Gauge("capl_waiting", "Requests in the queue", ["lane"], registry=own)
        running = Gauge("capl_running", "Requests being worked on", ["lane"], registry=own)
        for lane in LANES:
            waiting.labels(lane).set_function(runner.queue.waiting[lane].__len__)
            running.labels(lane).set_function(lambda lane=lane: runner.queue.running[lane])  # type: ignore[misc]
        Gauge("capl_listening", "Readers being followed", registry=own).set_function(lambda: runner.listening)
        own.register(self)

    def collect(self) -> list[CounterMetricFamily]:
        return [CounterMetricFamily("capl_worker_deaths", "Workers replaced", self._runner.workers.deaths)]


class Measured:
    """Counts and times each request."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        arrived = time.monotonic()

        async def counted(message: Message) -> None:
            if message["type"].endswith("http.response.start"):  # also of a WebSocket that is refused
                route = getattr(scope.get("route"), "path", "other")
                self._metrics.requests.labels(route, message["status"]).inc()
                self._metrics.seconds.labels(route).observe(time.monotonic() - arrived)
            await send(message)

        await self._app(scope, receive, counted)


@router.get("/metrics")
async def metrics(request: Request) -> Response:
    return Response(generate_latest(request.app.state.metrics.registry), media_type=CONTENT_TYPE_LATEST)
