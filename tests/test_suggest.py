from dataclasses import replace

import pytest
from conftest import NATIVE, write_table
from factories import make_result

from capl import load_pack
from capl.core.stored import RESULTS_FILE, SITES_FILE, sites_line

TEXT = "We want wine in the big shop, and a big map or cup."
W_AS_V = {0: "V IY", 1: "V AA N T", 2: "V AY N"}
W_AS_M = {0: "M IY", 1: "M AA N T", 2: "M AY N"}
P_AS_F = {6: "SH AA F", 10: "M AE F", 12: "K AH F"}


def write_batch(folder, said, **fields):
    result = make_result(TEXT, said, **fields)
    results = [replace(result, id=name, speaker=name) for name in "abc"]
    folder.mkdir()
    (folder / RESULTS_FILE).write_text("".join(own.to_json() + "\n" for own in results), "utf-8")
    (folder / SITES_FILE).write_text("".join(sites_line(own) + "\n" for own in results), "utf-8")
    return folder


@pytest.fixture(scope="module")
def learners(tmp_path_factory):
    named = {5: "B IH K", 9: "B IH K"}
    return write_batch(tmp_path_factory.mktemp("batch") / "learners", W_AS_M | P_AS_F | named)


def changes(draft):
    return {error.rules[0].text.partition(" /")[0] for error in load_pack(draft).errors}


def test_unnamed_changes_become_a_pack(learners, run, tmp_path):
    assert run("plugins", "suggest", learners, "-o", tmp_path / "draft.toml").code == 0
    assert changes(tmp_path / "draft.toml") == {"W -> M", "P -> F"}
    assert "may hold your edits" in run("plugins", "suggest", learners, "-o", tmp_path / "draft.toml").err


def test_what_natives_seem_to_say_is_left_out(learners, run, tmp_path):
    natives = write_batch(tmp_path / "natives", P_AS_F, l1="zh")
    assert run("plugins", "suggest", learners, "--native", natives, "-o", tmp_path / "draft.toml").code == 0
    assert changes(tmp_path / "draft.toml") == {"W -> M"}


def test_a_baseline_of_another_model_is_refused(learners, run, tmp_path):
    natives = write_batch(tmp_path / "natives", {}, recognizer="another")
    assert "different models" in run("plugins", "suggest", learners, "--native", natives).err


def test_a_draft_from_the_neutral_pack_keeps_the_errors_that_its_speakers_make(run, tmp_path):
    said = W_AS_V | {6: "SH AA B", 10: "M AE B", 12: "K AH B"}
    run("plugins", "suggest", write_batch(tmp_path / "batch", said, l1="none"), "-o", tmp_path / "draft.toml")
    errors = {error.id: error for error in load_pack(tmp_path / "draft.toml").errors}
    assert errors.keys() == {"v-w", "p-b"}
    assert [rule.text for rule in errors["v-w"].rules] == ["W -> V"] and errors["v-w"].advice


def test_a_draft_from_transcriptions_groups_changes_of_one_kind(run, tmp_path):
    speakers = [(name, NATIVE, "Pat took", name, l1) for name, l1 in zip("abcd", ["Xhosa"] * 3 + ["Thai"], strict=True)]
    corpus = write_table(tmp_path / "corpus.csv", [("id", "audio", "text", "speaker", "l1"), *speakers])
    rows = [(name, word, 1, *change, "wrong") for name in "abc" for word, change in ((1, "PB"), (2, "TD"))]
    header = ("speaker", "word", "phone", "expected", "said", "verdict")
    table = write_table(tmp_path / "phones.csv", [header, *rows, ("d", 1, 1, "P", "F", "wrong")])
    suggest = ("plugins", "suggest", corpus, "--transcribed", table, "--language")
    assert run(*suggest, "xhosa", "-o", tmp_path / "draft.toml").code == 0
    (error,) = load_pack(tmp_path / "draft.toml").errors
    assert [rule.text for rule in error.rules] == ["P -> B", "T -> D"] and "6 times at 9 sites" in error.source
    assert "'xhosa'" in run(*suggest, "xosa").err
