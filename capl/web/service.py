"""The models behind the routes, and a request's way to them.

A request chooses among the loaded packs, and can name no file, address or plugin.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from io import BytesIO
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

import numpy as np
from anyio import to_thread
from fastapi import Depends, Form, Request, UploadFile
from starlette.requests import HTTPConnection

from capl.analysis.words.script import ScriptCheck, ScriptChecker
from capl.audio.decoding import decode
from capl.core.errors import CaplError
from capl.core.frames import RATE
from capl.core.options import accent_code
from capl.pipeline import Pipeline
from capl.practice.drills import Drills
from capl.report.wording import ENGLISH, Wording, languages
from capl.text.dictionary import given_pronunciation
from capl.text.words import read_words, spoken_length
from capl.voices.model_voice import ModelVoice

T = TypeVar("T")
Audio = UploadFile | bytes | np.ndarray  # the first two hold a file
Lane = Literal["short", "long"]
Field = Annotated[str, Form()]
Flag = Annotated[bool, Form()]

MAX_SECONDS = 600
MAX_SPOKEN_CHARACTERS = 600  # about 40 s of the model voice
_MOST_WORDS = 3 * MAX_SECONDS  # what a quick reader can say in the longest recording

# Past any of these, a job takes the long lane.
SHORT_SECONDS = 30
_SHORT_BYTES = 8 * 2**20
_SHORT_CHARACTERS = 2000


class Service:
    """One recognizer for every pack and accent. An empty `l1` or `accent` is the server's own."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._first = pipeline
        _ = pipeline.recognizer
        self.packs = pipeline.plugins.packs | {pipeline.pack.l1: pipeline.plugins.pack(pipeline.pack.l1)}
        self.accents = pipeline.plugins.accents
        self.drills = cache(Drills.of)

    def pipeline(self, l1: str = "", accent: str = "") -> Pipeline:
        l1, accent = self.l1_code(l1), accent_code(accent)
        if l1 and l1 not in self.packs:
            raise CaplError(f"unknown L1 {l1!r}; choose one of {', '.join(self.packs)}", "unknown_l1")
        if accent:
            self._first.plugins.accent(accent)  # refuses an unknown one before any plugin is loaded again
        return self._first.for_pack(l1, accent)

    def l1_code(self, l1: str) -> str:
        """Such as "ko" for "Korean". An unknown one stays as it is."""
        with suppress(CaplError):
            return l1 if l1 in ("", *self.packs) else self._first.plugins.l1_code(l1)
        return l1

    def wording(self, l1: str, wanted: Iterable[str], accent: str = "") -> Wording:
        """In the first of the wanted languages that the pack has, else in English. "ja-JP" is "ja"."""
        pack = self.packs.get(self.l1_code(l1), self.packs[self._first.pack.l1])
        reference = self.accents.get(accent_code(accent), self._first.accent)
        known = {code.lower(): code for code in languages(pack)}
        codes = (code for tag in map(str.lower, wanted) for code in (tag, tag.replace("_", "-").partition("-")[0]))
        language = next((known[code] for code in codes if code in known), ENGLISH)
        return Wording(pack.for_accent(reference), language, reference.code)

    def warm_up(self) -> None:
        """Loads the compiled alignment now, so that the first learner does not wait for it."""
        if self._first.options.free:
            _ = self._first.transcriber
        time = np.arange(RATE)
        hum = np.sin(0.06 * time) * np.hanning(RATE) ** 4
        with suppress(CaplError):
            self._first.assess(hum, "oh", free=False)


class Choices(NamedTuple):
    """Empty where the request leaves it to the server."""

    l1: str
    accent: str
    lang: str


def choices(request: HTTPConnection) -> Choices:
    """From the form, or else the address. Only the address is known before the body is read."""
    form = getattr(request.state, "form_choices", None)
    return Choices(*(getattr(form, name, "") or request.query_params.get(name, "") for name in Choices._fields))


class Caller:
    """Make one in a thread, since its choices may load a pack. Inside a job, which has its turn, it has no `client`."""

    def __init__(self, service: Service, chosen: Choices, client: Any = None) -> None:
        self.service, self._chosen, self._client = service, chosen, client
        self.pipeline = service.pipeline(chosen.l1, chosen.accent)
        self.say = service.wording(chosen.l1, [chosen.lang], chosen.accent)

    async def run(self, task: Callable[..., T], audio: Audio, *arguments: Any, is_slow: bool = False) -> T:
        """Calls `task(caller, samples, *arguments)`, perhaps in another process. All of them must pickle.

        Only decoding tells how long an upload is. So it tries the short lane, and moves if it turns out long.
        """
        runner = self._client.app.state.runner

        async def in_lane(lane: Lane, seconds: float) -> T:
            async with runner.queue.turn(lane, self._client):
                data = audio if isinstance(audio, bytes | np.ndarray) else await _content(audio)
                return await runner.run(partial(_on_samples, task, data, seconds, arguments), self._chosen)

        if not is_slow and _may_be_short(audio):
            try:
                return await in_lane("short", SHORT_SECONDS)
            except CaplError as error:
                if error.code != "audio_too_long":
                    raise
        return await in_lane("long", MAX_SECONDS)

    def check_length(self, text: str) -> None:
        if spoken_length(read_words(text, self.pipeline.dictionary)) > _MOST_WORDS:
            raise CaplError(f"the text has more than {_MOST_WORDS} words", "text_too_long")

    async def check(self, text: str) -> ScriptCheck:
        runner = self._client.app.state.runner
        async with runner.queue.turn("short" if len(text) <= _SHORT_CHARACTERS else "long", self._client):
            return await runner.run(partial(_checked, text), self._chosen)

    async def speak(self, text: str, phones: str = "", slow: bool = False, voice: int = 0) -> np.ndarray:
        if max(len(text), len(phones)) > MAX_SPOKEN_CHARACTERS:
            message = f"the voice speaks up to {MAX_SPOKEN_CHARACTERS} characters at a time"
            raise CaplError(message, "text_too_long", limit=MAX_SPOKEN_CHARACTERS)
        speaker = ModelVoice(self.pipeline.dictionary, voice)
        word = given_pronunciation(text, phones, self.pipeline.accent) if phones else None
        if word and phones.isupper():
            word = replace(word, shown=())  # ARPAbet cannot tell British "hot" from "heart", so the voice looks it up
        work = partial(speaker.speak_word, word, slow) if word else partial(speaker.speak, text, slow)
        async with self._client.app.state.runner.voice_queue.turn("short", self._client):
            return await to_thread.run_sync(work)


def _may_be_short(audio: Audio) -> bool:
    if isinstance(audio, np.ndarray):
        return len(audio) <= SHORT_SECONDS * RATE
    return (len(audio) if isinstance(audio, bytes) else audio.size or 0) <= _SHORT_BYTES


async def _content(upload: UploadFile) -> bytes:
    await upload.seek(0)
    return await upload.read()


def _on_samples(task: Callable[..., T], audio: bytes | np.ndarray, seconds: float, arguments: tuple, who: Caller) -> T:
    samples = audio if isinstance(audio, np.ndarray) else decode(BytesIO(audio), "the recording", seconds)
    return task(who, samples, *arguments)


def _checked(text: str, who: Caller) -> ScriptCheck:
    return ScriptChecker(who.pipeline.plugins, who.pipeline.dictionary).check(text, who.pipeline.pack.l1)


def _caller(request: Request, l1: Field = "", accent: Field = "", lang: Field = "") -> Caller:
    request.state.form_choices = Choices(l1, accent, lang)
    return Caller(request.app.state.service, choices(request), request)


Who = Annotated[Caller, Depends(_caller)]
