import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from conftest import LEARNER, LEARNER_TEXT, NATIVE, NATIVE_TEXT, ROOT, write_table
from factories import make_result
from toy_data import toy_data

from capl.audio.augment import Surroundings, room_response
from capl.audio.decoding import encode
from capl.corpus.recording import Recording
from capl.corpus.transcribed import Transcribed
from capl.lab.bench.headlines import beside_best_release
from capl.lab.bench.running import Bench
from capl.lab.bench.stability import CONDITIONS, degraded, movement
from capl.models.folder import CALIBRATION, DEFAULT_FOLDER


def test_movement_follows_marks_by_place_and_skips_what_has_no_score():
    def scored(said, score, word_scores):
        result = make_result("the red light", said)
        words = tuple(replace(word, score=own) for word, own in zip(result.words, word_scores, strict=True))
        return replace(result, score=score, words=words)

    before = scored({1: "L EH D", 2: "R AY T"}, 70, (90, 60, 60))
    after = scored({1: "W EH D"}, 78, (None, 65, 95))
    moved = movement([(before, after)])
    assert [moved[key] for key in ("overlap", "score_shift", "words_moved")] == pytest.approx([2 / 3, 8, 0.5])
    assert np.isnan(list(movement([]).values())).all()


@pytest.mark.parametrize("condition", CONDITIONS)
def test_each_condition_changes_the_audio_the_same_way_every_time(condition, native):
    item, place = Transcribed(Recording("a", NATIVE, NATIVE_TEXT)), Surroundings([native[::-1]])
    first, second = (degraded(condition, place, item) for _ in range(2))
    assert np.array_equal(first, second) and len(first) == pytest.approx(len(native), rel=0.006)
    assert np.corrcoef(first, np.resize(native, len(first)))[0, 1] < 0.9999


def test_a_loss_is_pointed_out_in_either_direction():
    figures = [("F1", 0.1, 1), ("recall", 0.99, 1), ("US natives' right phones marked", 0.2, 0), ("new", np.nan, 1)]
    assert [row[-1] for row in beside_best_release("archive", figures).rows] == ["worse", "", "worse", "not measured"]


def test_a_loss_is_seen_though_the_last_release_had_it_too(tmp_path, monkeypatch):
    for version, value in (("0.2.0", 0.668), ("0.3.0", 0.62)):
        figures = {"speechocean": {"r with experts: word total": value}}
        (tmp_path / f"{version}.json").write_text(json.dumps({"version": version, "figures": figures}))
    monkeypatch.setattr("capl.lab.bench.headlines.RELEASES", tmp_path)
    (row,) = beside_best_release("speechocean", [("r with experts: word total", 0.64, 1)]).rows
    assert row[1:] == ("0.2.0", 0.668, 0.64, "worse")


@pytest.mark.slow
def test_all_assesses_each_recording_once_and_cross_fits_the_archive(run, tmp_path, monkeypatch):
    data, calls, assess = toy_data(tmp_path / "data"), [], Bench.assess
    for folder in (data / "rooms", data / "noise", tmp_path / "cross-fitted"):
        folder.mkdir(exist_ok=True)
    (data / "rooms/lecture.flac").write_bytes(encode(room_response(0.4, 6, np.random.default_rng(0)), "flac", "flac"))
    shutil.copy(NATIVE, data / "noise/city.opus")
    arguments = ("bench", "all", data, "--only", "archive,stability", "--limit", 1, "--model", "default")
    assert "cross-fitted" in run(*arguments, "--work", tmp_path).err
    for fold in range(4):
        shutil.copy(DEFAULT_FOLDER / CALIBRATION, tmp_path / f"cross-fitted/{fold}.json")

    def counted(bench, item, samples):
        calls.append((item.recording.id, samples is None))
        return assess(bench, item, samples)

    monkeypatch.setattr(Bench, "assess", counted)
    assert run(*arguments, "--work", tmp_path, "-o", tmp_path).code == 0
    clean = [name for name, is_clean in calls if is_clean]
    assert len(clean) == len(set(clean)) == len(calls) - 6
    figures = json.loads((tmp_path / "all.json").read_text())["figures"]
    assert figures["stability"]["room+noise: learners refused"] in (0, 1) and figures["archive"]["recall"] is not None
    assert "l2-arctic (needed by l2-arctic, errors;" in run("bench", "all", tmp_path).err


@pytest.mark.slow
def test_stability_keeps_learners_and_natives_apart(run, tmp_path):
    rows = [(NATIVE, NATIVE_TEXT, "english"), (LEARNER, LEARNER_TEXT, "zh"), ("gone.wav", "red", "zh")]
    corpus = write_table(tmp_path / "corpus.csv", [("audio", "text", "l1"), *rows])
    assert "nearest valid name is 'noise'" in run("bench", "stability", corpus, "--only", "nois").err
    assert run("bench", "stability", corpus, "--only", "opus", "-o", tmp_path).code == 0
    figures = json.loads((tmp_path / "stability.json").read_text())
    assert [figures[group]["opus"]["refused"] for group in ("learners", "natives")] == [0.5, 0]
    assert abs(figures["natives"]["opus"]["score_shift"]) < 10 and figures["learners"]["opus"]["f1"] is None


@pytest.mark.slow
def test_words_alone_are_spoken_once(run, tmp_path, monkeypatch):
    monkeypatch.setattr("capl.lab.bench.made_cases._COMMONEST", 0)
    arguments = (
        "bench",
        "alone",
        "flite:rms",
        "--plugin",
        ROOT / "examples/french.toml",
        "--l1",
        "fr",
        "--per-type",
        1,
    )
    assert run(*arguments, "--cache", tmp_path).code == 0
    monkeypatch.setattr("capl.lab.bench.made_cases._speaker", lambda name: None)
    assert run(*arguments, "--cache", tmp_path, "-o", tmp_path).code == 0
    figures = json.loads((tmp_path / "alone.json").read_text())["flite:rms"]
    assert (figures["words"], figures["partners"]) == (4, 2) and figures["partner_marked"] > 0


@pytest.mark.slow
def test_speed_times_a_batch_and_its_steps(run, tmp_path):
    corpus = write_table(tmp_path / "corpus.csv", [("audio", "text"), (NATIVE, NATIVE_TEXT), ("gone.wav", "red")])
    assert run("bench", "speed", corpus, "-o", tmp_path).code == 0
    figures = json.loads((tmp_path / "speed.json").read_text())
    batch = figures["runs"]["the batch"]
    assert batch["failed"] == 1 and batch["audio_seconds"] == pytest.approx(
        figures["steps"]["all"]["audio_seconds"], 0.01
    )
    assert sum(step["share"] for name, step in figures["steps"].items() if name != "all") == pytest.approx(1)
