"""What every route takes from a request: its choices, and a way to have slow work done in its turn."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from io import BytesIO
from typing import Annotated, Any, NamedTuple, TypeVar

import numpy as np
from anyio import CancelScope, from_thread
from fastapi import Depends, Form, Request, UploadFile, WebSocket
from starlette.requests import ClientDisconnect, HTTPConnection

from capl.analysis.words.script import ScriptCheck
from capl.audio.decoding import decode
from capl.core.errors import CaplError
from capl.core.frames import RATE
from capl.pipeline import Pipeline
from capl.practice.drills import Drills
from capl.report.wording import Wording
from capl.text.dictionary import given_pronunciation
from capl.text.words import read_words, spoken_length
from capl.voices.model_voice import ModelVoice
from capl.web.queue import Lane, Queue
from capl.web.runner import Runner
from capl.web.service import MAX_SECONDS, Service

T = TypeVar("T")
Audio = UploadFile | bytes | np.ndarray  # the first two hold a file

MAX_SPOKEN_CHARACTERS = 600  # about 40 s of the model voice
_MOST_WORDS = 3 * MAX_SECONDS  # what a quick reader can say in the longest recording

# Past any of these, a job takes the long lane.
SHORT_SECONDS = 30
_SHORT_BYTES = 8 * 2**20
_SHORT_CHARACTERS = 2000


class Choices(NamedTuple):
    """Empty where the request leaves it to the server."""

    l1: str
    accent: str
    lang: str


@dataclass(frozen=True)
class Caller:
    service: Service
    choices: Choices
    request: Request | WebSocket | None = None  # None inside a task, which has its turn already

    @property
    def l1(self) -> str:
        return self.pipeline.pack.l1

    @property
    def accent(self) -> str:
        return self.pipeline.options.accent

    @property
    def pipeline(self) -> Pipeline:
        return self.service.pipeline(self.choices.l1, self.choices.accent)

    @cached_property
    def say(self) -> Wording:
        return self.service.wording(self.choices.l1, [self.choices.lang], self.choices.accent)

    @property
    def drills(self) -> Drills:
        return self.service.drills(self.l1, self.accent)

    def run(self, task: Callable[..., T], audio: Audio, *arguments: Any, is_slow: bool = False) -> T:
        """Calls `task(caller, samples, *arguments)`, perhaps in another process. All of them must pickle.

        Only decoding tells how long an upload is. So it tries the short lane, and moves if it turns out long.
        """
        _ = self.pipeline  # refuses an unknown choice without a wait

        def in_lane(lane: Lane, seconds: float) -> T:
            with self._turn(lane) as runner:
                data = audio if isinstance(audio, bytes | np.ndarray) else _content(audio)
                return runner.run(partial(_on_samples, task, self.choices, data, seconds, arguments))

        if not is_slow and _may_be_short(audio):
            try:
                return in_lane("short", SHORT_SECONDS)
            except CaplError as error:
                if error.code != "audio_too_long":
                    raise
        return in_lane("long", MAX_SECONDS)

    def check_length(self, text: str) -> None:
        if spoken_length(read_words(text, self.pipeline.dictionary)) > _MOST_WORDS:
            raise CaplError(f"the text has more than {_MOST_WORDS} words", "text_too_long")

    def check(self, text: str) -> ScriptCheck:
        with self._turn("short" if len(text) <= _SHORT_CHARACTERS else "long") as runner:
            return runner.run(partial(Service.check, text=text, l1=self.l1, accent=self.choices.accent))

    def speak(self, text: str, phones: str = "", slow: bool = False, voice: int = 0) -> np.ndarray:
        if max(len(text), len(phones)) > MAX_SPOKEN_CHARACTERS:
            message = f"the voice speaks up to {MAX_SPOKEN_CHARACTERS} characters at a time"
            raise CaplError(message, "text_too_long", limit=MAX_SPOKEN_CHARACTERS)
        assert self.request
        speaker = ModelVoice(self.pipeline.dictionary, voice)
        word = given_pronunciation(text, phones, self.pipeline.accent) if phones else None
        if word and phones.isupper():
            word = replace(word, shown=())  # ARPAbet cannot tell British "hot" from "heart", so the voice looks it up
        voice_queue: Queue = self.request.app.state.runner.voice_queue
        with voice_queue.turn(check=self._require_client):
            return speaker.speak_word(word, slow) if word else speaker.speak(text, slow)

    @contextmanager
    def _turn(self, lane: Lane) -> Iterator[Runner]:
        assert self.request
        state, arrived = self.request.app.state, time.monotonic()
        with state.runner.queue.turn(lane, self._require_client):
            state.metrics.waits.labels(lane).observe(time.monotonic() - arrived)
            self._require_client()
            yield state.runner

    def _require_client(self) -> None:
        assert self.request
        if from_thread.run(_has_left, self.request):
            raise ClientDisconnect


async def _has_left(client: Request | WebSocket) -> bool:
    with CancelScope() as waiting:
        waiting.cancel()  # only a message that is there already is read
        return (await client.receive())["type"].endswith(".disconnect")
    return False


def _may_be_short(audio: Audio) -> bool:
    if isinstance(audio, np.ndarray):
        return len(audio) <= SHORT_SECONDS * RATE
    return (len(audio) if isinstance(audio, bytes) else audio.size or 0) <= _SHORT_BYTES


def _content(upload: UploadFile) -> bytes:
    upload.file.seek(0)
    return upload.file.read()


def _on_samples(
    task: Callable[..., T],
    chosen: Choices,
    audio: bytes | np.ndarray,
    seconds: float,
    arguments: tuple,
    service: Service,
) -> T:
    samples = audio if isinstance(audio, np.ndarray) else decode(BytesIO(audio), "the recording", seconds)
    return task(Caller(service, chosen), samples, *arguments)


Field = Annotated[str, Form()]
Flag = Annotated[bool, Form()]


async def _caller(request: Request, l1: Field = "", accent: Field = "", lang: Field = "") -> Caller:
    request.state.form_choices = Choices(l1, accent, lang)
    return Caller(request.app.state.service, choices(request), request)


def choices(request: HTTPConnection) -> Choices:
    """From the form, or else the address. Only the address is known before the body is read."""
    form = getattr(request.state, "form_choices", None)
    return Choices(*(getattr(form, name, "") or request.query_params.get(name, "") for name in Choices._fields))


Who = Annotated[Caller, Depends(_caller)]
