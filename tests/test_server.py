import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection
from typing import get_args

import httpx
import numpy as np
import pytest
from conftest import LEARNER, LEARNER_TEXT, NATIVE, NATIVE_TEXT, ROOT
from serving import TONE, WAV, metric, scripted_app, serving, use_stand_ins, wait_until

from capl.audio.decoding import encode
from capl.core.errors import CaplError, Code, PluginError
from capl.report.wording import SENTENCES, Wording, refusal_text
from capl.web import guard, monitoring, runner, service
from capl.web.app import create_app

APP = "https://app.example"
JAPANESE = re.compile("[ぁ-ん]")


@pytest.fixture(autouse=True)
def script(monkeypatch):
    return use_stand_ins(monkeypatch)


def connect(app):
    with serving(app) as address, httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
        yield client


@pytest.fixture(scope="module")
def client():
    yield from connect(scripted_app())


@pytest.fixture(scope="module")
def open_client():
    yield from connect(scripted_app(origins=["https://App.example:443/"], language="ja"))


@pytest.fixture(scope="module")
def real_client(pipeline):
    yield from connect(create_app(pipeline))


def post(client, path="/api/assess", audio=WAV, text="Turn right", headers=None, **fields):
    return client.post(path, data={"text": text, **fields}, files={"audio": audio}, headers=headers)


def refusal(response):
    return response.status_code, response.json()["code"]


@pytest.mark.slow
def test_twenty_requests_at_once(real_client, native_result, learner_result):
    cases = [(NATIVE, NATIVE_TEXT, native_result), (LEARNER, LEARNER_TEXT, learner_result)] * 10
    with ThreadPoolExecutor(20) as pool:
        answers = [pool.submit(post, real_client, audio=audio.read_bytes(), text=text) for audio, text, _ in cases]
        assert real_client.get("/").status_code == 200
    expected = [result.to_dict()["words"] for *_, result in cases]
    assert [answer.result().json()["words"] for answer in answers] == expected


def test_a_full_queue_says_busy(script, monkeypatch):
    monkeypatch.setattr(runner, "MAX_WAITING", 1)
    script.answer.clear()
    with contextmanager(connect)(scripted_app()) as client, ThreadPoolExecutor(3) as pool:
        answers = [pool.submit(post, client)]
        wait_until(lambda: script.assessed)
        answers.append(pool.submit(post, client))
        wait_until(lambda: metric(client, 'capl_waiting{lane="short"}') == 1)
        refused = post(client)
        answers.append(pool.submit(client.post, "/api/script", data={"text": "Go on. " * 300}))
        assert answers[-1].result().status_code == 200, "the long lane is open"
        script.answer.set()
        assert [answer.result().status_code for answer in answers] == [200] * 3
    assert refusal(refused) == (503, "busy") and refused.headers["retry-after"]


def test_long_uploads_do_not_hold_a_short_one(client, script, monkeypatch):
    monkeypatch.setattr(service, "SHORT_SECONDS", 5)
    long = encode(np.tile(TONE, 2), "wav", "pcm_s16le")
    script.answer.clear()
    with ThreadPoolExecutor(3) as pool:
        answers = [pool.submit(post, client, audio=long, text="Go on") for _ in range(2)]
        wait_until(lambda: metric(client, 'capl_waiting{lane="long"}') == 1 and script.assessed)
        answers.append(pool.submit(post, client))
        wait_until(lambda: len(script.assessed) == 2)
        assert script.assessed == ["Go on", "Turn right"]
        script.answer.set()
    assert [answer.result().status_code for answer in answers] == [200] * 3


def test_a_request_whose_client_has_gone_leaves_the_queue(client, script):
    script.answer.clear()
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(post, client)
        wait_until(lambda: script.assessed)
        request = client.build_request("POST", "/api/assess", data={"text": "Go on"}, files={"audio": WAV})
        impatient = HTTPConnection(request.url.host, request.url.port)
        impatient.request("POST", "/api/assess", request.read(), dict(request.headers))
        wait_until(lambda: metric(client, 'capl_waiting{lane="short"}') == 1)
        impatient.close()
        wait_until(lambda: metric(client, 'capl_requests_total{route="/api/assess",status="499"}') == 1)
        assert metric(client, 'capl_waiting{lane="short"}') == 0
        script.answer.set()
    assert first.result().status_code == 200 and script.assessed == ["Turn right"]


def test_a_key_guards_all_but_the_health_check_and_the_empty_page():
    app = scripted_app(key="sesame", origins=[APP])
    with serving(app) as address, httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
        assert [client.get(path).status_code for path in ("/api/health", "/")] == [200, 200]
        for path in ("/metrics", "/docs", "/openapi.json", "/page/setup"):
            assert client.get(path).headers["www-authenticate"] == "Bearer"
        for wrong in ("", "Bearer sesam", "Basic sesame", "Bearer é".encode()):
            assert refusal(post(client, headers={"Authorization": wrong})) == (401, "forbidden")
        assert post(client, headers={"Authorization": "Bearer sesame"}).status_code == 200
        asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
        assert client.options("/api/assess", headers={"Origin": APP, **asking}).status_code == 200


def test_an_empty_key_does_not_leave_the_server_open(run, monkeypatch):
    monkeypatch.setenv("CAPL_API_KEY", "")
    assert "CAPL_API_KEY" in run("serve", "--port", 0).err


def test_a_streamed_upload_has_the_same_limit(client, monkeypatch):
    request = client.build_request("POST", "/api/assess", data={"text": "Turn right"}, files={"audio": WAV})
    body, headers = request.read(), {"Content-Type": request.headers["content-type"]}

    def streamed():
        pieces = (body[start : start + 9000] for start in range(0, len(body), 9000))
        return client.post("/api/assess", content=pieces, headers=headers)

    assert streamed().json()["text"] == "Turn right"
    monkeypatch.setattr(guard, "MAX_UPLOAD_BYTES", len(body) - 1)
    assert refusal(streamed()) == (413, "upload_too_large")


def test_an_unknown_field_is_refused(client, script):
    for answer in (post(client, L1="ko"), post(client, "/api/assess?L1=ko")):
        assert refusal(answer) == (422, "bad_input") and "'L1'" in answer.json()["detail"]
    assert refusal(post(client, accent="xx")) == (422, "unknown_accent") and script.assessed == []
    assert post(client, "/api/assess?l1=ko").json()["l1"] == "ko"


@pytest.mark.slow
def test_a_request_gives_its_own_phones(real_client):
    answer = post(real_client, audio=NATIVE.read_bytes(), text=NATIVE_TEXT, phones="||||||R AY1 T||||")
    assert [phone["expected"] for phone in answer.json()["words"][6]["phones"]] == ["R", "AY", "T"]


@pytest.mark.parametrize("failure", [KeyError("Aki says"), PluginError("plugin mine failed: KeyError('Aki says')")])
def test_the_log_and_the_metrics_hold_nothing_of_the_learners(client, script, failure, caplog, monkeypatch):
    monkeypatch.setattr(monitoring.log, "handlers", [caplog.handler])
    script.failure = failure
    with caplog.at_level("INFO", monitoring.log.name):
        post(client, text="Aki says", speaker="Aki")
        client.get("/Aki")
    assert type(failure).__name__ in caplog.text and "Aki" not in caplog.text + client.get("/metrics").text


def systemd_unit():
    return re.search("```ini\n(.*?)```", (ROOT / "docs/server.md").read_text("utf-8"), re.S)[1]


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_systemd_accepts_the_manuals_unit(tmp_path):
    (tmp_path / "capl.service").write_text(re.sub(r"(?<=ExecStart=)\S+", sys.executable, systemd_unit()))
    checked = subprocess.run(["systemd-analyze", "verify", tmp_path / "capl.service"], capture_output=True, text=True)
    assert checked.returncode == 0 and "capl.service" not in checked.stderr


@pytest.mark.slow
def test_workers_outlive_a_death_and_finish_before_a_stop(tmp_path, native_result):
    (tmp_path / "held.py").write_text(
        "import os, time\nfrom pathlib import Path\nimport capl\n"
        "def hold(reading, result):\n"
        "    Path('pids', str(os.getpid())).touch()\n"
        "    while not Path('go').exists():\n        time.sleep(0.02)\n"
        "    return {}\n"
        "@capl.hookimpl\ndef register_analyses(register):\n    register(capl.Analyser('hold', hold))\n"
    )
    (pids := tmp_path / "pids").mkdir()
    arguments = re.search("^ExecStart=\\S+ (.*--workers 2.*)", systemd_unit(), re.M)[1].split()
    command = [sys.executable, "-m", "capl", *arguments, "--port", "0", "--plugin", "held.py"]
    server = subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True, start_new_session=True)
    try:
        address = next(line for line in server.stderr if line.startswith("Open ")).split()[1]
        with httpx.Client(base_url=address, timeout=120, trust_env=False) as client, ThreadPoolExecutor(2) as pool:
            answers = [pool.submit(post, client, audio=NATIVE.read_bytes(), text=NATIVE_TEXT) for _ in range(2)]
            try:
                wait_until(lambda: len(list(pids.iterdir())) == 2)
                os.kill(int(next(pids.iterdir()).name), signal.SIGKILL)
                wait_until(lambda: len(list(pids.iterdir())) == 3 and metric(client, "capl_worker_deaths_total") == 1)
                os.killpg(server.pid, signal.SIGTERM)
                time.sleep(0.5)
            finally:
                (tmp_path / "go").touch()
            assert [answer.result().json()["words"] for answer in answers] == [native_result.to_dict()["words"]] * 2
        assert server.communicate(timeout=60)[1] == ""  # it returns only when the workers have ended too
    finally:
        server.kill()


def test_health_and_the_voice_answer_while_an_assessment_runs(client, script):
    script.answer.clear()
    with ThreadPoolExecutor(1) as pool:
        assessing = pool.submit(post, client)
        health, speech = client.get("/api/health").json(), client.post("/api/say", data={"text": "road"})
        assert not assessing.done()
        script.answer.set()
    assert health["status"] == "ok" and health["packs"]["ja"] == ["en", "ja"]
    assert speech.content.startswith(b"RIFF") and script.spoken == ["ɹˈOd."]


def test_guards(client, monkeypatch):
    assert refusal(client.get("/api/health", headers={"Host": "other.example"})) == (400, "forbidden")
    assert refusal(post(client, headers={"Origin": APP})) == (403, "forbidden")
    assert refusal(post(client, l1=str(ROOT / "examples/french.toml"))) == (422, "unknown_l1")
    assert refusal(client.post("/api/assess", data={"text": "hello", "audio": str(NATIVE)})) == (422, "bad_input")
    assert refusal(client.post("/api/say", data={"text": "a " * 400})) == (422, "text_too_long")
    monkeypatch.setattr(service, "SHORT_SECONDS", 1)
    monkeypatch.setattr(service, "MAX_SECONDS", 2)
    assert refusal(post(client)) == (422, "audio_too_long")
    monkeypatch.setattr(guard, "MAX_UPLOAD_BYTES", 1000)
    assert refusal(post(client)) == (413, "upload_too_large")
    assert JAPANESE.search(post(client, "/api/assess?lang=ja").json()["detail"])


def test_only_a_named_origin_may_call_and_only_the_api(client, open_client, script):
    def allowed(response):
        return response.headers.get("access-control-allow-origin")

    preflight = {"Origin": APP, "Access-Control-Request-Method": "POST"}
    assert allowed(client.options("/api/assess", headers=preflight)) is None
    assert allowed(open_client.options("/api/assess", headers=preflight)) == APP
    answer = post(open_client, headers={"Origin": APP})
    assert (answer.status_code, allowed(answer)) == (200, APP)
    assert post(open_client, "/page/report", headers={"Origin": APP}).status_code == 403
    for other in ("http://app.example", "https://app.example.org", "null"):
        answer = post(open_client, headers={"Origin": other})
        assert (answer.status_code, allowed(answer)) == (403, None)
    script.failure = ValueError("/private/path")
    answer = post(open_client, headers={"Origin": APP})
    assert (refusal(answer), allowed(answer)) == ((500, "unexpected"), APP) and "private" not in answer.text


@pytest.mark.parametrize("origin", ["*", "null", "app.example", "https://*.example", "https://app.example/page"])
def test_an_origin_names_one_site(origin):
    with pytest.raises(CaplError, match="not an origin"):
        guard.parse_origin(origin)


def test_each_request_chooses_its_language(client, script):
    script.said, text = {"right": "L AY T", "road": "L OW D"}, "Turn right on this road"
    english, japanese = (post(client, text=text, lang=lang).json()["priorities"][0] for lang in ("", "ja-JP"))
    assert (english["title"], japanese["title"]) == ("R and L confused", "R と L の混同")
    assert JAPANESE.search(japanese["advice"]) and japanese["pairs"][0] == ["right", "light"]
    assert post(client, lang="xx").headers["content-language"] == "en"


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"text": ""}, "text_empty"),
        ({"audio": b"no sound"}, "audio_undecodable"),
        ({"l1": "xx"}, "unknown_l1"),
        ({"path": "/page/text", "text": "..."}, "text_empty"),
        ({"path": "/page/text", "text": "I like 寿司"}, "text_foreign_word"),
        ({"path": "/page/text", "text": "so " * 2000}, "text_too_long"),
    ],
)
def test_a_refusal_has_its_code_and_its_language(client, fields, code):
    english, japanese = (post(client, lang=lang, **fields).json() for lang in ("en", "ja"))
    assert english["code"] == japanese["code"] == code
    assert "--" not in english["detail"] and JAPANESE.search(japanese["detail"])
    assert ("寿司" in japanese["detail"]) == (code == "text_foreign_word")


def test_every_code_has_wording_that_needs_no_details(plugins):
    say = Wording(plugins.pack("ja"), "ja")
    assert set(SENTENCES) == set(get_args(Code))
    assert all(JAPANESE.search(say(sentence)) for sentences in SENTENCES.values() for sentence in sentences)
    assert not any("{" in refusal_text(say, code, {}, "") for code in SENTENCES)
    assert "10 分" in refusal_text(say, "audio_too_long", {"minutes": 10.0}, "too long")
    assert "mine.py failed" in refusal_text(say, "plugin", {}, "mine.py failed")
    assert refusal_text(say, None, None, "as it was stored") == "as it was stored"


def test_the_page_is_translated(plugins):
    paths = [path for package in ("web", "practice") for path in (ROOT / "capl" / package).rglob("*")]
    files = [path for path in paths if path.suffix in (".py", ".html", ".js")]
    used = {text for path in files for text in re.findall(r'\b(?:say|text)\(\s*"(.+?)"', path.read_text("utf-8"))}
    assert len(used) > 50 and not used - plugins.pack("ja").interface["ja"].keys()


def test_the_page_opens_in_the_browsers_language(client, open_client):
    def language(client, accepted, address="/"):
        return re.search('<html lang="(.*?)"', client.get(address, headers={"Accept-Language": accepted}).text)[1]

    assert language(client, "fr,ja-JP;q=0.9,en;q=0.8") == "ja"
    assert language(client, "en-US,ja;q=0.5") == language(client, "ja", "/?lang=en") == "en"
    assert language(open_client, "en-US") == "ja"


def test_a_retry_starts_from_the_errors_of_its_report(client, script):
    script.said = {"right": "L AY T"}
    report = post(client, "/page/report", text='Go on.\r\n"Turn right," he said.').json()
    sentence = report["sentences"][report["words"][3]["sentence"]]
    assert sentence["text"] == '"Turn right," he said.'
    assert [sentence["text"][at] for at in sentence["marked"]] == ["r"]
    for exercise in (sentence, report["words"][3]["word"]):
        for script.said, verdict in [({"right": "L AY T"}, "still"), ({}, "gone")]:
            assert post(client, "/page/attempt", exercise=json.dumps(exercise)).json()["outcome"]["verdict"] == verdict
    script.failure = CaplError("another text", "other_text")
    assert post(client, "/page/attempt", exercise=json.dumps(sentence)).json()["outcome"]["verdict"] == "unclear"
    assert refusal(post(client, "/page/attempt", exercise="[1]")) == (422, "bad_input")


def test_api_docs_need_no_other_host(client):
    assert {"/api/assess", "/api/script", "/api/say", "/api/health"} == set(client.get("/openapi.json").json()["paths"])
    page = client.get("/docs").text
    assert "POST /api/assess" in page and "GET /api/health" in page and "https://" not in page
    assert client.post("/api/script", data={"text": "the clown"}).json()["words"][1]["text"] == "clown"


@pytest.mark.slow
def test_a_certificate_that_cannot_be_read_is_named(run, tmp_path):
    finished = run("serve", "--port", 0, "--certificate", tmp_path / "gone.pem")
    assert finished.code == 2 and "gone.pem" in finished.err
