"""A real server around a stand-in recognizer and voice, which hear and say what a test tells them to."""

import re
import socket
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np
import uvicorn
from factories import make_result

from capl.audio.decoding import encode
from capl.core.emissions import Emissions
from capl.core.frames import HOP, RATE
from capl.core.options import Options
from capl.core.phones import LABELS
from capl.pipeline import Pipeline
from capl.voices import model_voice
from capl.web.app import create_app

TONE = np.sin(np.arange(4 * RATE) * 0.1).astype(np.float32)
WAV = encode(TONE, "wav", "pcm_s16le")


@dataclass
class Script:
    said: dict = field(default_factory=dict)  # a written word, to the ARPAbet said for it
    transcript: str = ""  # of free speech
    failure: Exception | None = None
    assessed: list = field(default_factory=list)  # texts
    spoken: list = field(default_factory=list)  # the voice's symbols
    answer: threading.Event = field(default_factory=threading.Event)  # cleared, it holds every assessment

    def reset(self):
        self.said, self.failure, self.assessed, self.spoken = {}, None, [], []
        self.transcript = ""
        self.answer.set()


SCRIPT = Script()


class ScriptedPipeline(Pipeline):
    def recognizer(self, recordings):
        """It follows no reader."""
        blank = np.where(np.arange(len(LABELS)), -16.0, 0) + np.zeros((len(recordings[0]) // HOP, 1))
        return [Emissions(blank, blank, blank, blank)]

    def assess(self, audio, text, *, speaker=None, free=False, **_):
        SCRIPT.assessed.append(text)
        said, failure = SCRIPT.said, SCRIPT.failure
        SCRIPT.answer.wait(60)
        if failure:
            raise failure
        return replace(result_of(text or SCRIPT.transcript, said, self.pack.l1), speaker=speaker, transcribed=free)


def result_of(text, said, l1="ja"):
    words = [word.strip('.,?!"') for word in text.split()]
    return make_result(text, {index: said[word] for index, word in enumerate(words) if word in said}, l1)


def speak_a_tone(symbols, slow, voice=None):
    SCRIPT.spoken.append(symbols)
    return TONE[: RATE // 2]


def use_stand_ins(monkeypatch):
    SCRIPT.reset()
    monkeypatch.setattr(model_voice, "_speak_phrase", speak_a_tone)
    return SCRIPT


def scripted_app(**options):
    return create_app(ScriptedPipeline(Options("ja")), **options)


@contextmanager
def serving(app):
    server = uvicorn.Server(uvicorn.Config(app, log_level="critical"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            SCRIPT.answer.set()
            server.should_exit = True
            thread.join()


def metric(client, name):
    found = re.search(rf"^{re.escape(name)} (.+)$", client.get("/metrics").text, re.M)
    return float(found[1]) if found else 0


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
