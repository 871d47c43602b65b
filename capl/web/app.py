"""Puts the server together."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, closing

from anyio import to_thread
from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi.staticfiles import StaticFiles

from capl import __version__
from capl.pipeline import Pipeline
from capl.web import api, azure, listening, metrics, page
from capl.web.guard import LOCAL_HOSTS, Guard, parse_origin
from capl.web.refusing import answer_failures
from capl.web.runner import Runner
from capl.web.service import Service

# FastAPI would export each request, and each exception's message, wherever the environment says.
_NO_TELEMETRY: dict = {"telemetry": dict.fromkeys(("tracing", "metrics", "logs", "auto_configure"), False)}


def create_app(
    pipeline: Pipeline,
    hosts: Collection[str] = (),
    language: str | None = None,
    origins: Collection[str] = (),
    key: str | None = None,
    workers: int = 0,
    warm: bool = False,
) -> FastAPI:
    """Without a `language`, the page opens in the browser's. `origins` are other sites that may call the API.

    With no `workers`, this process assesses. `warm` loads now what the first request would wait for.
    """
    origins = [parse_origin(origin) for origin in origins]
    # FastAPI's own docs pages load scripts from other hosts.
    app = FastAPI(title="capl", version=__version__, docs_url=None, redoc_url=None, lifespan=_lifespan, **_NO_TELEMETRY)
    app.state.service, app.state.language = Service(pipeline), language
    if warm:
        app.state.service.warm_up()  # before the workers fork, so that they share it
    app.state.runner = Runner(app.state.service, workers)
    app.state.metrics = metrics.Metrics(app.state.runner)
    for module in (api, listening, azure, page, metrics):
        app.include_router(module.router)
    app.mount(page.STATIC, StaticFiles(packages=[("capl.web", "static")]))
    answer_failures(app)
    app.add_middleware(Guard, hosts=[*LOCAL_HOSTS, *hosts], origins=origins, key=key)
    app.add_middleware(metrics.Measured, metrics=app.state.metrics)
    if origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization", "Ocp-Apim-Subscription-Key", "Pronunciation-Assessment"],
            expose_headers=["Retry-After"],
        )
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    """It ends once the last request has been answered."""
    # A request holds a thread while it waits, and the page must still find one.
    to_thread.current_default_thread_limiter().total_tokens += app.state.runner.threads
    with closing(app.state.runner.workers):
        yield
