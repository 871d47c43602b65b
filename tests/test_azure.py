"""Requests as Microsoft's page "Speech to text REST API for short audio" and its samples write them."""

import base64
import json
import struct
from dataclasses import replace

import httpx
import pytest
from conftest import NATIVE, NATIVE_TEXT
from serving import WAV, result_of, scripted_app, serving, use_stand_ins

from capl.core.azure import Wanted, azure_json
from capl.core.errors import CaplError
from capl.core.result import Alternative, Span
from capl.web.app import create_app

PATH = "/speech/recognition/conversation/cognitiveservices/v1"
EVERYTHING = {"GradingSystem": "HundredMark", "Dimension": "Comprehensive"}
# The samples start a stream with a header whose lengths mean nothing.
STREAM_HEADER = struct.pack(
    "<4sI8sIHHIIHHH4sI", b"RIFF", 32846, b"WAVEfmt ", 18, 1, 1, 16000, 32000, 2, 16, 0, b"data", 0
)


@pytest.fixture(autouse=True)
def script(monkeypatch):
    return use_stand_ins(monkeypatch)


@pytest.fixture(scope="module")
def client():
    app = scripted_app(key="sesame", origins=["https://app.example"])
    with serving(app) as address, httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
        yield client


def post(client, body=WAV, query="language=en-US&format=detailed", headers=None, **parameters):
    parameters = {"ReferenceText": "Turn right at the light."} | parameters
    usual = {
        "Accept": "application/json;text/xml",
        "Content-Type": "audio/wav; codecs=audio/pcm; samplerate=16000",
        "Ocp-Apim-Subscription-Key": "sesame",
        "Pronunciation-Assessment": base64.b64encode(json.dumps(parameters).encode()).decode(),
    }
    headers = {name: value for name, value in (usual | (headers or {})).items() if value}
    return client.post(f"{PATH}?{query}", content=body, headers=headers)


def best(response):
    assert response.json()["RecognitionStatus"] == "Success"
    return response.json()["NBest"][0]


def test_the_documented_example(client, script):
    script.said = {"right": "L AY T"}
    answer = post(client, **EVERYTHING, Granularity="Word", EnableProsodyAssessment="True")
    own, words = result_of("Turn right at the light.", script.said), best(answer)["Words"]
    assert answer.json()["DisplayText"] == "Turn right at the light."
    assert best(answer)["Lexical"] == "turn right at the light"
    assert {"Confidence", "ITN", "MaskedITN", "Display", "FluencyScore", "ProsodyScore"} <= best(answer).keys()
    scores = [best(answer)[name] for name in ("AccuracyScore", "CompletenessScore", "PronScore")]
    assert scores == [own.pronunciation, 100, own.score]
    assert [word["ErrorType"] for word in words] == ["None", "Mispronunciation", "None", "None", "None"]
    assert words[1]["Offset"] / 1e7 == pytest.approx(own.words[1].start) and isinstance(words[1]["Offset"], int)
    assert answer.json()["Offset"] + answer.json()["Duration"] == words[-1]["Offset"] + words[-1]["Duration"]
    assert words[1]["Capl"]["errors"][0]["type"] == "ja.r-l" and "Phonemes" not in words[1]
    assert words[1]["Feedback"]["Prosody"]["Break"]["ErrorTypes"] == ["None"]


def test_the_defaults_are_five_points_of_accuracy_for_each_phoneme_in_sapi(client):
    own = best(post(client, ReferenceText="hello"))
    [word] = own["Words"]
    assert own["AccuracyScore"] == pytest.approx(result_of("hello", {}).pronunciation / 20, abs=0.01)
    assert not {"PronScore", "ProsodyScore"} & own.keys() and "ErrorType" not in word
    assert [phoneme["Phoneme"] for phoneme in word["Phonemes"]] == ["h", "ax", "l", "ow"]
    assert [syllable["Syllable"] for syllable in word["Syllables"]] == ["hax", "low"]
    assert word["Syllables"][1]["Offset"] == word["Phonemes"][2]["Offset"]
    assert "Words" not in best(post(client, Granularity="FullText"))
    [word] = best(post(client, query="language=en-us", referenceText="luck", phonemeAlphabet="IPA"))["Words"]
    assert [phoneme["Phoneme"] for phoneme in word["Phonemes"]] == ["l", "ʌ", "k"]


def test_only_miscues_tell_of_omissions_and_insertions(client, script):
    script.said = {"very": ""}
    for miscue, name in [(True, "Omission"), ("False", "Mispronunciation")]:
        own = best(post(client, ReferenceText="The road is very long today", EnableMiscue=miscue, **EVERYTHING))
        assert [(word["ErrorType"], word["AccuracyScore"]) for word in own["Words"]][3] == (name, 0)
        assert own["CompletenessScore"] == pytest.approx(500 / 6, abs=0.1)
    result = result_of("Turn right", {})
    result = replace(result, extra=(Span(0, 0.1), Span(5, 6)))
    types = [word["ErrorType"] for word in azure_json(result, Wanted())["NBest"][0]["Words"]]
    assert types == ["Insertion", "None", "None", "Insertion"]


def test_the_likeliest_phonemes():
    result = result_of("right", {})
    others = (Alternative("L", 0.7), Alternative(None, 0.2), Alternative("R", 0.06), Alternative("W", 0.04))
    word = replace(result.words[0], phones=(replace(result.words[0].phones[0], alternatives=others),), syllables=())
    [word] = azure_json(replace(result, words=(word,)), Wanted(alternatives=2))["NBest"][0]["Words"]
    assert word["Phonemes"][0]["NBestPhonemes"] == [{"Phoneme": "l", "Score": 70}, {"Phoneme": "r", "Score": 6}]


def test_statuses(client, script):
    no_key = {"Ocp-Apim-Subscription-Key": ""}
    assert post(client, headers=no_key).status_code == 403
    assert post(client, headers={"Ocp-Apim-Subscription-Key": "wrong"}).status_code == 401
    assert post(client, headers=no_key | {"Authorization": "Bearer sesame"}).status_code == 200
    assert post(client, b"no sound").status_code == post(client, b"").status_code == 400
    assert post(client, STREAM_HEADER + bytes(32000)).json()["RecognitionStatus"] == "InitialSilenceTimeout"
    script.failure = CaplError("another text", "other_text")
    answer = post(client)
    assert (answer.status_code, answer.json()["RecognitionStatus"]) == (200, "NoMatch")
    script.failure = CaplError("busy", "busy")
    assert post(client).status_code == 429
    wanted = "ocp-apim-subscription-key,pronunciation-assessment,content-type"
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": wanted}
    assert client.options(PATH, headers={"Origin": "https://app.example", **asking}).status_code == 200


@pytest.mark.parametrize(
    ("name", "request_has"),
    [
        ("language", {"query": "format=detailed"}),
        ("language", {"query": "language=fr-FR"}),
        ("cid", {"query": "language=en-US&cid=1234"}),
        ("profanity", {"query": "language=en-US&profanity=removed"}),
        ("ScenarioId", {"ScenarioId": "1234"}),
        ("Granularity", {"Granularity": ["Word"]}),
        ("Pronunciation-Assessment", {"headers": {"Pronunciation-Assessment": ""}}),
        ("Pronunciation-Assessment", {"headers": {"Pronunciation-Assessment": "{not base64}"}}),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(client, script, name, request_has):
    answer = post(client, **request_has)
    assert answer.status_code == 400 and name in answer.json()["detail"] and not script.assessed


@pytest.mark.slow
def test_every_body_gives_what_the_command_gives(run, pipeline, native):
    pcm = (native * 32768).clip(-32768, 32767).astype("<i2").tobytes()
    file = STREAM_HEADER[:-4] + struct.pack("<I", len(pcm)) + pcm
    options = {**EVERYTHING, "EnableMiscue": True, "EnableProsodyAssessment": True, "NBestPhonemeCount": 5}
    options |= {"ReferenceText": NATIVE_TEXT, "query": "language=en-us&usePipelineVersion=0"}
    with serving(create_app(pipeline)) as address, httpx.Client(base_url=address, timeout=120, trust_env=False) as own:
        whole, ogg = (post(own, body, **options).json() for body in (file, NATIVE.read_bytes()))
        for body in (STREAM_HEADER + pcm, STREAM_HEADER + file):
            chunks = (body[start : start + 1024] for start in range(0, len(body), 1024))
            assert post(own, chunks, headers={"Expect": "100-continue"}, **options).json() == whole
        british = post(own, file, "language=en-GB", ReferenceText=NATIVE_TEXT, PhonemeAlphabet="IPA")
    assert len(whole["NBest"][0]["Words"]) == len(NATIVE_TEXT.split())
    assert "əʊ" in [phoneme["Phoneme"] for word in best(british)["Words"] for phoneme in word.get("Phonemes", ())]
    assert json.loads(run("assess", NATIVE, "--text", NATIVE_TEXT, "--format", "azure").out) == ogg
