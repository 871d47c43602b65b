"""`/api/listen`: follows a reader over a WebSocket, and then assesses the recording as `/api/assess` does."""

import asyncio
import io
import json
import time
import wave
from contextlib import suppress
from dataclasses import asdict

import anyio
from anyio import to_thread
from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.requests import ClientDisconnect

from capl.core.errors import CaplError
from capl.core.frames import RATE
from capl.practice.following import Follower
from capl.web import guard
from capl.web.api import assessment, phones_by_word, refuse_unknown
from capl.web.monitoring import log_failure
from capl.web.service import MAX_SECONDS, Caller, Choices, choices

router = APIRouter()

PATH = "/api/listen"
IDLE_SECONDS = 15  # with no message; a microphone sends its silence too
_SPARE_SECONDS = 60  # beyond the longest recording, so that a trickle cannot keep its place


class Opening(BaseModel):
    """The client's first message."""

    model_config = ConfigDict(extra="forbid")

    sample_rate: int = Field(RATE, ge=8_000, le=192_000)
    text: str = Field("", max_length=100_000)
    speaker: str = ""
    phones: str = ""
    role: str = ""
    free: bool = False
    l1: str = ""
    accent: str = ""
    lang: str = ""


@router.websocket(PATH)
async def listen(socket: WebSocket) -> None:
    await socket.accept(guard.PROTOCOL if guard.PROTOCOL in socket.scope["subprotocols"] else None)
    status, answer = 200, ""
    try:
        answer = f'{{"event": "result", "result": {await _result(socket)}}}'
    except (WebSocketDisconnect, ClientDisconnect):
        status = 499
    except Exception as error:
        failure = error if isinstance(error, CaplError) else log_failure(error)
        status = guard.STATUS.get(failure.code, 422)
        answer = json.dumps({"event": "error", **asdict(guard.refusal_of(socket, failure))})
    socket.app.state.metrics.requests.labels(PATH, status).inc()
    with suppress(WebSocketDisconnect, RuntimeError), anyio.move_on_after(IDLE_SECONDS):
        if answer:
            await socket.send_text(answer)
            await socket.close()


async def _result(socket: WebSocket) -> str:
    state = socket.app.state
    if not state.runner.listeners.available_tokens:
        raise CaplError("the server follows as many readers as it can; try again, or use /api/assess", "busy")
    try:
        with anyio.fail_after(MAX_SECONDS + _SPARE_SECONDS):
            async with state.runner.listeners:
                opening = await _opening(socket)
                who = await to_thread.run_sync(Caller, state.service, choices(socket), socket)
                follower = await to_thread.run_sync(_follower, who, opening)
                pcm = await _audio(socket, opening.sample_rate, follower)
    except TimeoutError:
        raise CaplError(f"the client sent nothing for {IDLE_SECONDS} s, or sent too slowly") from None
    stopped, fields = time.monotonic(), opening.model_dump(exclude={"sample_rate", *Choices._fields})
    result = await assessment(who, _wav(pcm, opening.sample_rate), **fields)
    state.metrics.seconds.labels(PATH).observe(time.monotonic() - stopped)
    return result


async def _message(socket: WebSocket) -> str | bytes:
    with anyio.fail_after(IDLE_SECONDS):
        message = await socket.receive()
    if message["type"] == "websocket.disconnect":
        raise WebSocketDisconnect
    return message["text"] if message.get("text") is not None else message["bytes"]


async def _opening(socket: WebSocket) -> Opening:
    refuse_unknown(socket.query_params, Choices._fields, "address")
    try:
        opening = Opening.model_validate_json(await _message(socket))
    except ValidationError as error:
        problem = error.errors()[0]
        field = str(problem["loc"][0])[:40] if problem["loc"] else "the first message must be a JSON object"
        raise CaplError(f"{field}: {problem['msg']}") from None
    socket.state.form_choices = Choices(opening.l1, opening.accent, opening.lang)
    return opening


def _follower(who: Caller, opening: Opening) -> Follower | None:
    """Refuses a text before it is read for nothing. Free speech has none to follow."""
    if not opening.text.strip() and (opening.free or who.pipeline.options.free):
        return None
    who.check_length(opening.text)
    return Follower(who.pipeline, opening.text, opening.sample_rate, phones_by_word(opening.phones), opening.role)


async def _audio(socket: WebSocket, rate: int, follower: Follower | None) -> bytearray:
    """Receives and follows side by side, so that a follower that has fallen behind finds all the audio since."""
    pcm = bytearray()
    following = asyncio.create_task(_follow(socket, follower, pcm))
    try:
        while isinstance(message := await _message(socket), bytes):
            pcm += message
            _check_size(len(pcm), rate)
            if following.done():
                following.result()  # raises what it raised
                following = asyncio.create_task(_follow(socket, follower, pcm))
        _require_stop(message)
        await following
    finally:
        following.cancel()
    return pcm


async def _follow(socket: WebSocket, follower: Follower | None, pcm: bytearray) -> None:
    while follower and follower.is_behind(pcm):
        for event in await to_thread.run_sync(follower.hear, pcm, limiter=socket.app.state.runner.followers):
            with suppress(WebSocketDisconnect, RuntimeError):  # the client has gone, as the next message will tell
                await socket.send_json({"event": "end"} if event.event == "end" else asdict(event))


def _check_size(size: int, rate: int) -> None:
    if size > guard.MAX_UPLOAD_BYTES:
        raise CaplError(guard.too_large(), "upload_too_large")
    if size > 2 * rate * MAX_SECONDS:
        minutes = MAX_SECONDS // 60
        raise CaplError(f"the recording is longer than {minutes} minutes", "audio_too_long", minutes=minutes)


def _require_stop(message: str) -> None:
    with suppress(ValueError):
        if json.loads(message) == {"event": "stop"}:
            return
    raise CaplError('after the first message, send binary audio, and then {"event": "stop"}')


def _wav(pcm: bytearray, rate: int) -> bytes:
    with wave.open(buffer := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(pcm[: len(pcm) // 2 * 2])
    return buffer.getvalue()
