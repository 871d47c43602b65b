"""Refuses requests from other sites, and uploads past the limit, before their bodies are read."""

from collections.abc import Collection

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

MAX_UPLOAD_BYTES = 100 * 2**20
LOCAL_HOSTS = ("localhost", "127.0.0.1", "[::1]")


class Guard:
    def __init__(self, app: ASGIApp, hosts: Collection[str]) -> None:
        self._app, self._hosts = app, {host.lower() for host in hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(Headers(scope=scope), scope["method"]) if scope["type"] == "http" else None
        await (JSONResponse({"detail": refusal[1]}, refusal[0]) if refusal else self._app)(scope, receive, send)

    def _refusal(self, headers: Headers, method: str) -> tuple[int, str] | None:
        host = headers.get("host", "").lower()
        name, _, port = host.rpartition(":")
        if (name if port.isdigit() else host) not in self._hosts:
            return 400, "this server does not answer to that host name; start it with --allow-host NAME"
        if headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
            return 403, "requests from other sites are refused"
        length = headers.get("content-length", "")
        if method == "POST" and (not length.isdigit() or "transfer-encoding" in headers):
            return 411, "the request must state its Content-Length"
        if method == "POST" and int(length) > MAX_UPLOAD_BYTES:
            return 413, f"the upload is larger than the limit of {MAX_UPLOAD_BYTES // 2**20} MB"
        return None
