"""The review page's server. It plays students' voices, so it answers only on this computer, and only under a token."""

import secrets
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, FastAPI, Query, Request, Response
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic import BaseModel, Field

from capl.core.errors import CaplError
from capl.report.pages import render
from capl.report.wording import ENGLISH, Wording, refusal_text
from capl.review.places import Choice
from capl.review.session import Session, View

HOST = "127.0.0.1"

_PRIVATE = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer", "X-Frame-Options": "DENY"}

Seconds = Annotated[float, Field(allow_inf_nan=False, gt=-1e6, lt=1e6)]
Key = Annotated[str, Body()]
Index = Annotated[int, Body()]
OptionalIndex = Annotated[int | None, Body()]


class GivenLevel(BaseModel):
    student: str | None
    kind: Literal["level"]
    value: Annotated[float, Field(ge=1, le=5)] | None


class GivenText(BaseModel):
    student: str | None
    kind: Literal["grade", "comment"]
    value: Annotated[str, Field(max_length=10_000)] | None
    replaces: str | None = None


def create_app(session: Session, token: str) -> FastAPI:
    silent: Any = {"tracing": False, "metrics": False, "logs": False, "auto_configure": False}
    app = FastAPI(openapi_url=None, telemetry=silent)
    app.include_router(_routes(session), prefix=f"/{token}")

    @app.middleware("http")
    async def behind_the_token(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        given = request.scope["path"].lstrip("/").partition("/")[0]
        if secrets.compare_digest(given.encode(errors="replace"), token.encode()):
            response = await answer(request)
        else:
            response = Response("Open the whole address that capl review printed.", 403, media_type="text/plain")
        response.headers.update(_PRIVATE)
        return response

    @app.exception_handler(CaplError)
    @app.exception_handler(OSError)
    def refused(_: Request, error: Exception) -> Response:
        return JSONResponse({"detail": _reason(error, session.say)}, 422)

    app.add_middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"])
    return app


def _reason(error: Exception, say: Wording) -> str:
    """The review's own messages are translated whole, and every other by its code."""
    message = str(error)
    code, details = (error.code, error.details) if isinstance(error, CaplError) else ("unexpected", {})
    if say(message) != message or (code == "bad_input" and say.language == ENGLISH):
        return say(message)
    return refusal_text(say, code, details, message)


def _routes(session: Session) -> APIRouter:
    router = APIRouter()

    @router.get("/")
    def page() -> HTMLResponse:
        return HTMLResponse(render("review.html", session.say, session=session))

    router.get("/students")(session.students)
    router.get("/question")(session.question)
    router.get("/student")(session.student)
    router.get("/word")(session.word)
    router.post("/undo")(session.undo)

    @router.get("/audio")
    def audio(reading: str, start: Annotated[Seconds, Query()] = 0, end: Seconds | None = None) -> Response:
        return Response(session.readings.find(reading).clip(start, end), media_type="audio/wav")

    @router.post("/answer")
    def answer(reading: Key, index: Index, place: Index, choice: Choice, position: OptionalIndex = None) -> View:
        session.answer(reading, index, place, choice, position)
        return session.word(reading, index)

    @router.post("/note")
    def note(given: GivenLevel | GivenText) -> View:
        value = given.value.strip() or None if isinstance(given.value, str) else given.value
        replaces = given.replaces if isinstance(given, GivenText) else None
        return {"key": session.note(given.student, given.kind, value, replaces)}

    @router.post("/transcript")
    def transcript(reading: Key, text: Annotated[str, Body(max_length=100_000)]) -> View:
        session.mend(reading, text)
        return {}

    return router
