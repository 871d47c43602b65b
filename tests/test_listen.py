"""The follower on real and joined readings, and /api/listen around it."""

import json
from contextlib import ExitStack, suppress

import httpx
import numpy as np
import pytest
from conftest import LEARNER, LEARNER_TEXT, NATIVE_TEXT
from serving import TONE, metric, scripted_app, serving, use_stand_ins, wait_until
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from benchmarks.listening import figures, replay, with_room_tone
from capl.audio.decoding import load_audio
from capl.core.frames import RATE
from capl.corpus.readers import read_corpus
from capl.practice.following import Follower
from capl.web import guard, listening, runner
from capl.web.app import create_app

OTHER_LINE = "Seven yellow buses passed the station before noon."
NATIVE_WORDS, LEARNER_WORDS = len(NATIVE_TEXT.split()), len(LEARNER_TEXT.split())
PCM = (TONE * 9000).astype("<i2").tobytes()


@pytest.fixture(scope="module")
def learner():
    return load_audio(LEARNER)


def followed(pipeline, text, *pieces, role=""):
    events = replay(Follower(pipeline, text, role=role), with_room_tone(np.concatenate(pieces)), readers=0)
    return [(event.event, event.index) for _, event in events], [at for at, _ in events]


def words(first, count):
    return [("word", index) for index in range(first, first + count)]


def test_a_long_pause_and_a_strong_accent_do_not_end_the_reading(pipeline, native, learner):
    events, times = followed(pipeline, f"{NATIVE_TEXT} {LEARNER_TEXT}", native, np.zeros(4 * RATE), learner)
    total = NATIVE_WORDS + LEARNER_WORDS
    assert list(dict.fromkeys(events)) == [*words(0, total), ("end", total - 1)]
    assert times[-1] == pytest.approx(4 + (len(native) + len(learner)) / RATE + 0.6, abs=0.9)


def test_a_skipped_line_is_passed_over(pipeline, native, learner):
    events, _ = followed(pipeline, f"{NATIVE_TEXT}\n{OTHER_LINE}\n{LEARNER_TEXT}", native, learner)
    third = NATIVE_WORDS + len(OTHER_LINE.split())
    assert events[-1] == ("end", third + LEARNER_WORDS - 1) and ("word", third + 3) in events
    assert not set(events) & set(words(NATIVE_WORDS + 3, 5))


def test_a_repeated_line_is_followed_again(pipeline, native):
    events, _ = followed(pipeline, f"{NATIVE_TEXT} {OTHER_LINE}", native, native)
    assert events.count(("word", NATIVE_WORDS - 3)) == 2 and events[-1] == ("word", NATIVE_WORDS - 1)


def test_noise_and_other_speech_end_nothing(pipeline, native):
    assert followed(pipeline, NATIVE_TEXT, np.random.default_rng(0).normal(0, 0.01, 3 * RATE))[0] == []
    assert "end" not in dict(followed(pipeline, OTHER_LINE, native)[0])


def test_a_role_has_its_turns(pipeline, native, learner):
    text = f"Ken: {NATIVE_TEXT}\nMia: Is it far?\nKen: {LEARNER_TEXT}\nMia: Yes."
    events, _ = followed(pipeline, text, native, np.zeros(2 * RATE), learner, role="Ken")
    stops = [event for event in events if event[0] != "word"]
    assert stops == [("turn", NATIVE_WORDS), ("end", NATIVE_WORDS + 5 + LEARNER_WORDS)]


@pytest.mark.slow
def test_real_learners_are_followed_in_time(pipeline, shared):
    recordings = read_corpus(shared("speechocean762/train"))[7::125]
    found = [figure for recording in recordings for figure in figures(pipeline, recording, readers=0)]
    for name in ("words announced within 0.7 s of their end", "readings ended within 1.5 s of it"):
        assert np.mean([value for own, value in found if own == name]) >= 0.85, name


def socket_to(address, **options):
    return connect(f"{address.replace('http', 'ws')}/api/listen", proxy=None, **options)


def talk(address, *messages, **options):
    """Everything that the server says, until it closes."""
    with socket_to(address, **options) as socket:
        with suppress(ConnectionClosed):
            for message in messages:
                socket.send(json.dumps(message) if isinstance(message, dict) else message)
        return [json.loads(answer) for answer in socket]


@pytest.mark.slow
@pytest.mark.parametrize("rate", [16_000, 44_100])
def test_the_result_is_that_of_an_upload(pipeline, native, rate):
    samples = with_room_tone(native)
    pcm = np.interp(np.arange(0, len(samples), RATE / rate), np.arange(len(samples)), samples).astype("<i2").tobytes()
    fields = {"text": NATIVE_TEXT, "l1": "Korean", "accent": "en-US", "speaker": "Aki"}
    chunks = [pcm[start : start + 3001] for start in range(0, len(pcm), 3001)]  # they may split a sample
    with serving(create_app(pipeline)) as address:
        *events, last = talk(address, fields | {"sample_rate": rate}, *chunks, {"event": "stop"})
        files = {"audio": listening._wav(pcm, rate)}
        uploaded = httpx.post(f"{address}/api/assess", data=fields, files=files, timeout=120, trust_env=False).json()
    assert events == [*({"event": "word", "index": index} for index in range(NATIVE_WORDS)), {"event": "end"}]
    assert last == {"event": "result", "result": uploaded} and uploaded["l1"] == "ko"


@pytest.fixture
def script(monkeypatch):
    return use_stand_ins(monkeypatch)


@pytest.fixture(scope="module")
def client():
    with serving(scripted_app()) as address, httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
        client.address = address
        yield client


@pytest.mark.parametrize(
    ("messages", "code"),
    [
        ([PCM], "bad_input"),
        ([{"text": "Go on", "L1": "ko"}], "bad_input"),
        ([{"text": "Go on", "sample_rate": 0}], "bad_input"),
        ([{"text": "Go on"}, {"event": "halt"}], "bad_input"),
        ([{"text": ""}], "text_empty"),
        ([{"text": "so " * 2000}], "text_too_long"),
        ([{"text": "Go on", "l1": "xx"}], "unknown_l1"),
        ([{"text": "Go on", "role": "Mia"}], "unknown_role"),
        ([{"text": "Go on"}, bytes(32000), {"event": "stop"}], "audio_silent"),
    ],
)
def test_a_refusal_is_the_last_event(client, script, messages, code):
    [answer] = talk(client.address, *messages)
    assert (answer["event"], answer["code"]) == ("error", code) and not script.assessed


def test_the_limits_and_a_silent_client(client, script, monkeypatch):
    monkeypatch.setattr(listening, "MAX_SECONDS", 3)
    assert talk(client.address, {"text": "Go on"}, PCM)[-1]["code"] == "audio_too_long"
    monkeypatch.setattr(guard, "MAX_UPLOAD_BYTES", 1000)
    assert talk(client.address, {"text": "Go on"}, PCM)[-1]["code"] == "upload_too_large"
    monkeypatch.setattr(listening, "IDLE_SECONDS", 0.5)
    for messages in ([], [{"text": "Go on"}]):
        assert "sent nothing" in talk(client.address, *messages)[-1]["detail"]
    assert metric(client, "capl_listening") == 0


def test_a_full_server_says_busy_until_a_reader_vanishes(client, script):
    with ExitStack() as readers:
        sockets = [readers.enter_context(socket_to(client.address)) for _ in range(runner.MAX_LISTENING)]
        wait_until(lambda: metric(client, "capl_listening") == len(sockets))
        assert talk(client.address, {"text": "Go on"})[-1]["code"] == "busy"
        sockets[0].socket.shutdown(2)
        wait_until(lambda: metric(client, "capl_listening") < len(sockets))
        assert talk(client.address, {"text": "Go on"}, PCM, {"event": "stop"})[-1]["event"] == "result"


def test_the_result_waits_its_turn_and_a_reader_who_leaves_gives_it_up(client, script):
    script.answer.clear()
    with socket_to(client.address) as first, socket_to(client.address) as second:
        for socket in (first, second):
            for message in (json.dumps({"text": "Go on"}), PCM, '{"event": "stop"}'):
                socket.send(message)
        wait_until(lambda: metric(client, 'capl_waiting{lane="short"}') == 1)
        first.close(), second.close()
        wait_until(lambda: metric(client, 'capl_waiting{lane="short"}') == 0)
        script.answer.set()
    assert script.assessed == ["Go on"]


def test_the_key_and_the_origin_are_checked_before_anything_is_heard(script):
    bearer, reading = {"Authorization": "Bearer sesame"}, ({"text": "Go on"}, PCM, {"event": "stop"})
    with serving(scripted_app(key="sesame", origins=["https://app.example"])) as address:
        for options, status in [
            ({}, 401),
            ({"subprotocols": ["capl", f"key.{b'sesam'.hex()}"]}, 401),
            ({"additional_headers": bearer, "origin": "https://other.example"}, 403),
        ]:
            with pytest.raises(InvalidStatus) as refused:
                talk(address, *reading, **options)
            assert refused.value.response.status_code == status
        in_a_browser = {"subprotocols": ["capl", f"key.{b'sesame'.hex()}"], "origin": "https://app.example"}
        for options in ({"additional_headers": bearer}, in_a_browser):
            assert talk(address, *reading, **options)[-1]["event"] == "result"
