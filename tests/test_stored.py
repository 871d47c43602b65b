"""Files that earlier releases wrote open whole. Never rewrite those in tests/stored."""

import json
from dataclasses import replace

import pytest
from conftest import NATIVE_TEXT, ROOT
from factories import make_reading

import capl
from capl.analysis.level.model import LevelModel
from capl.analysis.sounds.analysis import SoundAnalysis
from capl.analysis.sounds.changes import list_changes
from capl.analysis.sounds.stored import load_calibration
from capl.audio.speech import find_speech

STORED = ROOT / "tests/stored/0.1.0"


def holds(new, old):
    """Whether everything in `old` stands unchanged in `new`."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_results():
    written = [json.loads(line) for line in (STORED / "batch/results.jsonl").read_text("utf-8").splitlines()]
    results = list(capl.read_results(STORED / "batch"))
    assert len(results) == 2 and holds([result.to_dict() for result in results], written)
    assert results[0].fluency is None


def test_a_batch_folder_reports(run, tmp_path):
    assert run("report", STORED / "batch", "-o", tmp_path).code == 0
    assert len(list(tmp_path.rglob("*.html"))) == 3


@pytest.mark.parametrize("name", ["levels.json", "batch/level-model.json"])
def test_level_models(name):
    written = json.loads((STORED / name).read_text("utf-8"))
    del written["format"], written["version"]
    assert holds(LevelModel.load(STORED / name).describe(), written)


@pytest.mark.slow
def test_a_model_folder(native):
    """The release's own, with its networks cut down to a few channels. So it runs, but hears nothing."""
    pipeline = capl.load(model=STORED / "model", device="cpu")
    heard = pipeline.recognizer([native])[0]
    assert heard.log_probs.shape[1] == len(capl.LABELS) and heard.embedding.shape[1] == 4

    reading = make_reading(NATIVE_TEXT, {6: "R AY T"})
    emissions = replace(reading.emissions, embedding=reading.emissions.embedding[:, :4])
    result = pipeline.finish(reading, emissions)
    assert result.recognizer == next(capl.read_results(STORED / "batch")).recognizer
    assert [(word.text, error.type) for word in result.words for error in word.errors] == [("light", "ja.r-l")]
    assert result.words[6].score < 75 and result.intelligibility.general


@pytest.mark.slow
def test_a_model_folder_of_0_2_0_gives_what_it_gave(native):
    """Cut down in the same way. The figures are those that 0.2.0 computed from it."""
    pipeline = capl.load(model=STORED.with_name("0.2.0") / "model", device="cpu")
    assert pipeline.folder.recognizer == "20186d2933076aaa"
    heard = pipeline.recognizer([find_speech(native).samples])[0]
    assert (heard.log_probs.mean(), heard.canonical.mean()) == pytest.approx((-3.7291, -3.7222), abs=1e-3)

    reading = make_reading(NATIVE_TEXT, {6: "R AY T"})
    changes, conditions = list_changes(reading.alignment.spoken), reading.conditions._replace(noise=0.7)
    assert pipeline.analysis(SoundAnalysis).calibration.log_odds(changes, conditions).max() == pytest.approx(4.767463)
    result = pipeline.finish(reading, replace(reading.emissions, embedding=reading.emissions.embedding[:, :4]))
    assert result.words[6].score < 75 and result.intelligibility.general


def test_a_calibration_of_0_3_0_gives_what_it_gave():
    said = {1: "S IH NG K", 3: "S AE NG K", 5: "B IY G"}
    reading = make_reading("I think they thank the big ship", said, "vi")
    calibration = load_calibration(STORED.with_name("0.3.0") / "calibration.json")
    weighed = calibration.weigh(list_changes(reading.alignment.spoken), reading.conditions._replace(noise=0.7))
    assert sorted(weighed.log_odds)[-3:] == pytest.approx([6.022, 6.044, 7.805], abs=1e-3)


def test_a_word_model_predicts_what_it_did(run):
    written = json.loads((STORED / "script.json").read_text("utf-8"))
    finished = run(
        "script", "--text", written["text"], "--words-model", STORED / "words.safetensors", "--format", "json"
    )
    predicted = [word["intelligibility"] for word in json.loads(finished.out)["words"]]
    assert predicted == [word["intelligibility"] for word in written["words"]]


def test_a_pack():
    pack = capl.load_pack(STORED / "french.toml")
    text = (STORED / "french.toml").read_text("utf-8")
    assert pack.l1 == "fr" and len(pack.errors) == text.count("[[error]]")
    assert all(rule.text in text for error in pack.errors for rule in error.rules)
