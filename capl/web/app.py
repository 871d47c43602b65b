"""Puts the server together."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, closing

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi.staticfiles import StaticFiles

from capl import __version__
from capl.pipeline import Pipeline
from capl.web import api, azure, listening, page
from capl.web.guard import LOCAL_HOSTS, Guard, answer_failures, parse_origin
from capl.web.monitoring import Metrics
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
    app.state.service, app.state.metrics, app.state.language = Service(pipeline), Metrics(), language
    if warm:
        app.state.service.warm_up()  # before the workers fork, so that they share it
    app.state.runner = Runner(app.state.service, app.state.metrics, workers)
    for module in (api, listening, azure, page):
        app.include_router(module.router)
    app.mount(page.STATIC, StaticFiles(packages=[("capl.web", "static")]))
    answer_failures(app)
    app.add_middleware(Guard, hosts=[*LOCAL_HOSTS, *hosts], origins=origins, key=key)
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
    with closing(app.state.runner.workers):
        yield
