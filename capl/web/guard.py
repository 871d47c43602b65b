"""Refuses requests from other sites, without the key or past the size limit, before their bodies are read."""

import hmac
import re
from collections.abc import Collection

from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from capl.core.errors import CaplError
from capl.web.logs import log_failure
from capl.web.refusing import is_api, is_azure, refuse
from capl.web.runner import UNEXPECTED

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
    """`origins` are other sites that may call the API."""

    def __init__(self, app: ASGIApp, hosts: Collection[str], origins: Collection[str], key: str | None) -> None:
        self._app, self._hosts, self._origins, self._key = app, {host.lower() for host in hosts}, origins, key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request = HTTPConnection(scope)
        if refusal := self._refusal(request):
            return await refuse(request, *refusal)(scope, receive, send)
        if scope["type"] == "websocket":
            return await self._app(scope, receive, send)
        try:
            return await self._app(scope, _limited(receive), send)
        except Exception as error:
            # Answered here, and not by the framework, so that a named origin can read the answer.
            log_failure(error)
            return await refuse(request, CaplError(UNEXPECTED, "unexpected"))(scope, receive, send)

    def _refusal(self, request: HTTPConnection) -> tuple[CaplError, int] | None:
        headers = request.headers
        host = headers.get("host", "").lower()
        name, _, port = host.rpartition(":")
        if (name if port.isdigit() else host) not in self._hosts:
            message = "this server does not answer to that host name; start it with --allow-host NAME"
            return CaplError(message, "forbidden"), 400
        origins = (f"http://{host}", f"https://{host}", *(self._origins if is_api(request) else ()))
        if headers.get("origin", origins[0]).lower() not in origins:
            return CaplError(
                "requests from other sites are refused, unless --allow-origin names them", "forbidden"
            ), 403
        keys = _given_keys(request)
        if not (_OPEN_PATHS.fullmatch(request.scope["path"]) or self._takes(keys)):
            message = "this server needs its key: send the header 'Authorization: Bearer KEY'"
            return CaplError(message, "forbidden"), 403 if is_azure(request) and not keys else 401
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
