"""What stands before every route: who is let in, and the one form in which every failure is answered."""

import hmac
import re
import time
from collections.abc import Collection
from dataclasses import asdict, dataclass

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from capl.core.errors import CaplError, Code
from capl.report.wording import refusal_text
from capl.web.monitoring import log, log_failure
from capl.web.service import choices

AZURE_PATH = "/speech/recognition/conversation/cognitiveservices/v1"
STATUS = {"busy": 503, "setup": 503, "upload_too_large": 413, "forbidden": 403, "unexpected": 500}
MAX_UPLOAD_BYTES = 100 * 2**20
PROTOCOL = "capl"  # of a WebSocket
LOCAL_HOSTS = ("localhost", "127.0.0.1", "[::1]")

# The health check, and the empty practice page with its scripts, which is what asks for the key.
_OPEN_PATHS = re.compile(r"/api/health|/|/static/.*")
_ORIGIN = re.compile(r"[a-z][a-z0-9+.-]*://([a-z0-9._-]+|\[[0-9a-f:]+\])(:\d+)?")


def parse_origin(text: str) -> str:
    """As a browser writes it: in lower case, with no path and no default port."""
    origin = text.lower().removesuffix("/")
    if not _ORIGIN.fullmatch(origin):
        raise CaplError(f"{text!r} is not an origin; name one site with no path or *, such as https://app.example.com")
    return origin.removesuffix(":443" if origin.startswith("https:") else ":80")


class Guard:
    """Refuses requests from other sites, without the key or past the size limit, before their bodies are read.

    `origins` are other sites that may call the API.
    """

    def __init__(self, app: ASGIApp, hosts: Collection[str], origins: Collection[str], key: str | None) -> None:
        self._app, self._hosts, self._origins, self._key = app, {host.lower() for host in hosts}, origins, key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request, send = HTTPConnection(scope), _measured(scope, send)
        if refusal := self._refusal(request):
            return await refuse(request, *refusal)(scope, receive, send)
        if scope["type"] == "websocket":
            return await self._app(scope, receive, send)
        try:
            return await self._app(scope, _limited(receive), send)
        except Exception as error:
            # Answered here, and not by the framework, so that a named origin can read the answer.
            return await refuse(request, log_failure(error))(scope, receive, send)

    def _refusal(self, request: HTTPConnection) -> tuple[CaplError, int] | None:
        headers = request.headers
        host = headers.get("host", "").lower()
        name, _, port = host.rpartition(":")
        if (name if port.isdigit() else host) not in self._hosts:
            message = "this server does not answer to that host name; start it with --allow-host NAME"
            return CaplError(message, "forbidden"), 400
        origins = (f"http://{host}", f"https://{host}", *(self._origins if _is_api(request) else ()))
        if headers.get("origin", origins[0]).lower() not in origins:
            message = "requests from other sites are refused, unless --allow-origin names them"
            return CaplError(message, "forbidden"), 403
        keys = _given_keys(request)
        if not (_OPEN_PATHS.fullmatch(request.scope["path"]) or self._takes(keys)):
            message = "this server needs its key: send the header 'Authorization: Bearer KEY'"
            return CaplError(message, "forbidden"), 403 if _is_azure(request) and not keys else 401
        length = headers.get("content-length", "")
        if length.isdigit() and int(length) > MAX_UPLOAD_BYTES:
            return CaplError(too_large(), "upload_too_large"), 413
        return None

    def _takes(self, keys: Collection[bytes]) -> bool:
        return self._key is None or any(hmac.compare_digest(key, self._key.encode()) for key in keys)


def _given_keys(request: HTTPConnection) -> list[bytes]:
    """A browser can put no header on a WebSocket, so it offers the key, in hexadecimal, as a second subprotocol."""
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    headers = [bearer * (scheme.lower() == "bearer"), request.headers.get("ocp-apim-subscription-key", "")]
    offered = re.findall(r"\bkey\.((?:[0-9a-f]{2})+)", request.headers.get("sec-websocket-protocol", ""))
    return [*(key.strip().encode() for key in headers if key), *map(bytes.fromhex, offered[:1])]


def too_large() -> str:
    return f"the upload is larger than the limit of {MAX_UPLOAD_BYTES // 2**20} MB"


def _limited(receive: Receive) -> Receive:
    """A streamed upload states no length, so its bytes are counted as they come."""
    received = 0

    async def counting() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > MAX_UPLOAD_BYTES:
            raise HTTPException(413, too_large())  # FastAPI takes any other exception for a malformed form
        return message

    return counting


def _measured(scope: Scope, send: Send) -> Send:
    """Counts and times the answer."""
    metrics, arrived = scope["app"].state.metrics, time.monotonic()

    async def counted(message: Message) -> None:
        if message["type"].endswith("http.response.start"):  # also of a WebSocket that is refused
            route = getattr(scope.get("route"), "path", "other")
            metrics.requests.labels(route, message["status"]).inc()
            metrics.seconds.labels(route).observe(time.monotonic() - arrived)
        await send(message)

    return counted


@dataclass(frozen=True)
class Refusal:
    detail: str
    code: Code
    details: dict[str, str | float]


def refusal_of(request: HTTPConnection, error: CaplError) -> Refusal:
    """A stable code, and wording in the language that the request asked for. It is also counted."""
    l1, _, language = choices(request)
    detail = str(error)
    if language:
        say = request.app.state.service.wording(l1, [language])
        # A learner cannot act on the English message, so the page goes without.
        detail = refusal_text(say, error.code, error.details, detail if _is_api(request) else "")
    if error.code == "setup":
        log.warning("%s", error)
    request.app.state.metrics.refusals.labels(error.code).inc()
    return Refusal(detail, error.code, error.details)


def refuse(request: HTTPConnection, error: CaplError, status: int | None = None) -> Response:
    status = status or STATUS.get(error.code, 422)
    if _is_azure(request):
        status = 429 if error.code == "busy" else 400 if status == 422 else status
    headers = {"Retry-After": "5"} if error.code == "busy" else {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    return JSONResponse(asdict(refusal_of(request, error)), status, headers)


def _is_azure(request: HTTPConnection) -> bool:
    return request.scope["path"] == AZURE_PATH


def _is_api(request: HTTPConnection) -> bool:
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
