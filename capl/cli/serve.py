"""`capl serve`."""

import os
import re
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from capl.cli import common as opt
from capl.core.errors import CaplError
from capl.core.options import Options


@opt.takes(*(name for name in opt.EVERY_OPTION if name != "free"))
def serve(
    options: Options,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Assess this many recordings at once, each in its own process.")
    ] = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A further host name to answer to.")
    ] = None,
    allow_origin: Annotated[
        list[str] | None, typer.Option(metavar="URL", help="Another site whose pages may call the API.")
    ] = None,
    certificate: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Serve HTTPS, which a phone's microphone needs. A PEM file.")
    ] = None,
    key: Annotated[Path | None, typer.Option(metavar="FILE", help="The certificate's private key.")] = None,
    lang: Annotated[
        str | None, typer.Option(metavar="CODE", help="The language that the page opens in, in place of the browser's.")
    ] = None,
    free: Annotated[
        bool, typer.Option("--free", help="Take a request with no text for free speech, and load Whisper at the start.")
    ] = False,
) -> None:
    """Serve the practice page and a JSON API. If CAPL_API_KEY is set, requests must send it as a bearer token."""
    import socket

    import uvicorn

    from capl.core.progress import say
    from capl.pipeline import Pipeline
    from capl.web.app import create_app

    if key and not certificate:
        raise CaplError("--key needs --certificate")
    options = replace(options, free=free)
    hosts, api_key = [host, *(allow_host or ())], _api_key()
    app = create_app(Pipeline(options), hosts, lang, allow_origin or (), api_key, workers or 0, warm=True)
    with closing(app.state.runner.workers):
        config = uvicorn.Config(app, log_level="warning", ssl_certfile=certificate, ssl_keyfile=key)
        try:
            config.load()
        except OSError as error:
            raise CaplError(f"cannot use the certificate {certificate} and its key: {error.strerror}") from error
        with socket.create_server((host, port)) as listener:
            # uvicorn leaves this to asyncio, which sets it only on sockets that name their protocol. Without it, each
            # answer on a reused connection waits 40 ms for an acknowledgement.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            name = allow_host[0] if allow_host and host == "0.0.0.0" else host
            address = f"{'https' if certificate else 'http'}://{name}:{listener.getsockname()[1]}/"
            say(f"Open {address} in a browser. Ctrl+C stops the server.")
            uvicorn.Server(config).run([listener])


def _api_key() -> str | None:
    """An empty one is refused: it is usually a secret that failed to arrive, and would leave the server open."""
    key = os.environ.get("CAPL_API_KEY")
    if key is not None and not re.fullmatch(r"[!-~]+", key.strip()):
        raise CaplError("CAPL_API_KEY must be ASCII letters, digits or signs, with no spaces; unset it to need no key")
    return key and key.strip()
