"""Answers every failure in one form: a stable code, and wording in the language that the request asked for."""

from dataclasses import asdict, dataclass

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, HTTPConnection

from capl.core.errors import CaplError, Code
from capl.report.wording import refusal_text
from capl.web.caller import choices
from capl.web.logs import log

AZURE_PATH = "/speech/recognition/conversation/cognitiveservices/v1"
STATUS = {"busy": 503, "setup": 503, "upload_too_large": 413, "forbidden": 403, "unexpected": 500}


@dataclass(frozen=True)
class Refusal:
    detail: str
    code: Code
    details: dict[str, str | float]


def refusal_of(request: HTTPConnection, error: CaplError) -> Refusal:
    """It is also counted."""
    l1, _, language = choices(request)
    detail = str(error)
    if language:
        say = request.app.state.service.wording(l1, [language])
        # A learner cannot act on the English message, so the page goes without.
        detail = refusal_text(say, error.code, error.details, detail if is_api(request) else "")
    if error.code == "setup":
        log.warning("%s", error)
    request.app.state.metrics.refusals.labels(error.code).inc()
    return Refusal(detail, error.code, error.details)


def refuse(request: HTTPConnection, error: CaplError, status: int | None = None) -> Response:
    status = status or STATUS.get(error.code, 422)
    if is_azure(request):
        status = 429 if error.code == "busy" else 400 if status == 422 else status
    headers = {"Retry-After": "5"} if error.code == "busy" else {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    return JSONResponse(asdict(refusal_of(request, error)), status, headers)


def is_azure(request: HTTPConnection) -> bool:
    return request.scope["path"] == AZURE_PATH


def is_api(request: HTTPConnection) -> bool:
    return request.scope["path"].startswith("/api/") or request.scope["path"] in ("/openapi.json", AZURE_PATH)


def answer_failures(app: FastAPI) -> None:
    @app.exception_handler(CaplError)
    def refused(request: Request, error: CaplError) -> Response:
        return refuse(request, error)

    @app.exception_handler(RequestValidationError)
    def bad_form(request: Request, error: RequestValidationError) -> Response:
        problems = {str(item["loc"][-1]): item for item in error.errors()}
        message = "; ".join(f"{field}: {item['msg']}" for field, item in problems.items())
        has_no_text = "text" in problems and problems["text"]["type"] == "missing"
        return refuse(request, CaplError(message, "text_empty" if has_no_text else "bad_input"))

    @app.exception_handler(HTTPException)
    def bad_request(request: Request, error: HTTPException) -> Response:
        code: Code = "upload_too_large" if error.status_code == 413 else "bad_input"
        response = refuse(request, CaplError(error.detail, code), error.status_code)
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(ClientDisconnect)
    async def gone(request: Request, error: ClientDisconnect) -> Response:
        return Response(status_code=499)  # only the metrics see it; the number is nginx's
