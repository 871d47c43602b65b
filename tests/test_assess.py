import json
import os
import subprocess
import sys

import numpy as np
import pytest
from conftest import LEARNER, LEARNER_TEXT, NATIVE, NATIVE_TEXT, ROOT, TEN, errors_of
from praatio import textgrid

from capl import CaplError
from capl.audio.decoding import encode
from capl.core.frames import RATE
from capl.core.stored import parse_result
from capl.packs.sites import SiteFinder, with_stress
from capl.voices import load_voice
from capl.voices.synthesis import natural_forms


def test_a_native_reading(native_result):
    assert errors_of(native_result) == [] and native_result.priorities == ()
    assert native_result.score > 90 and native_result.intelligibility.score >= 4.5
    assert native_result.intelligibility.needs_more_reading
    times = [time for word in native_result.words for time in (word.start, word.end)]
    assert times == sorted(times) and times[-1] <= native_result.duration


def test_a_learner_scores_lower(learner_result, native_result):
    assert errors_of(learner_result) and learner_result.score < native_result.score - 15
    assert learner_result.intelligibility.score < native_result.intelligibility.score
    for name, rate in learner_result.error_rates.items():
        sites = [site for word in learner_result.words for site in word.sites if site.type == name]
        assert (rate.errors, rate.sites) == (sum(bool(site.severity) for site in sites), len(sites))


def test_a_swapped_prompt_is_a_named_error(pipeline, native, native_result):
    result = pipeline(native, NATIVE_TEXT.replace("light", "right"))
    assert errors_of(result) == [("right", "ja.r-l", 0, "L")]
    word, clean = result.words[6], native_result.words[6]
    assert word.phones[0].score < 50 and word.score < clean.score and word.intelligibility < clean.intelligibility
    assert result.priorities == ()  # once may be a slip
    (priority,) = pipeline.pool([result] * 3)[0].priorities
    assert (priority.type, priority.words) == ("ja.r-l", ("right",))


@pytest.fixture(scope="module")
def voice():
    return load_voice("piper:en_US-john-medium")


@pytest.mark.parametrize(
    ("error", "word"),
    [*zip(TEN, ["year", "choose", "bird", "road", "lemon", "very", "let", "study", "active", "fire"], strict=True)],
)
def test_each_error_in_a_synthetic_voice_that_the_head_never_heard(error, word, voice, pipeline, dictionary):
    text = f"please say {word} today"
    forms = natural_forms(text, dictionary, SiteFinder(pipeline.pack.errors))
    clean = [form.pronunciation.symbols for form in forms]
    site = next(site for site in forms[2].sites if site.type == error)
    wrong = [*clean[:2], with_stress(forms[2].pronunciation, [site.variant()], stress=2), clean[3]]
    wrong, clean = (pipeline(voice.speak(phrase, 1.2, None), text) for phrase in (wrong, clean))
    assert [own.type for own in wrong.words[2].errors].count(error) == 1 and clean.error_rates[error].errors == 0


def test_reference_phones_replace_the_dictionary(pipeline, native):
    result = pipeline(native, NATIVE_TEXT, phones=[None] * 6 + ["N AY1 T"] + [None] * 4)
    assert errors_of(result) == [("light", "other", 0, "L")]


def test_a_pattern_does_not_name_what_was_not_heard(pipeline, native):
    result = pipeline(native, NATIVE_TEXT.replace("said", "red"))
    assert errors_of(result) == [("red", "other", 0, "S")]


def test_a_skipped_word_counts_toward_nothing(pipeline, native, native_result):
    result = pipeline(native, NATIVE_TEXT.replace("old", "famous old"))
    assert [word.text for word in result.words if word.status == "skipped"] == ["famous"]
    assert result.words[9].score is None and result.error_rates == native_result.error_rates


def test_an_extra_word_blames_no_neighbour(pipeline, native, native_result):
    result = pipeline(native, NATIVE_TEXT.replace("said ", ""))
    assert errors_of(result) == []
    assert [span.start for span in result.extra] == pytest.approx([native_result.words[7].start], abs=0.1)


def test_a_long_pause_changes_nothing(pipeline, native, native_result):
    cut = round((native_result.words[6].end + native_result.words[7].start) / 2 * RATE)
    result = pipeline(np.r_[native[:cut], np.zeros(20 * RATE), native[cut:]], NATIVE_TEXT)
    assert errors_of(result) == [] and result.score == pytest.approx(native_result.score, abs=1)
    assert result.words[8].start == pytest.approx(native_result.words[8].start + 20, abs=0.05)


def test_another_text_is_refused(pipeline, native):
    with pytest.raises(CaplError, match="not a reading of this text"):
        pipeline(native, "Bring me seven purple umbrellas from the kitchen")


def test_a_long_text_offers_no_matches_to_pick(pipeline, native):
    with pytest.raises(CaplError, match="not a reading of this text"):
        pipeline(np.tile(native, 4), pipeline.pack.passage)


def test_a_single_word(pipeline, native, native_result):
    word = native_result.words[-1]
    result = pipeline(native[round(word.start * RATE) :], "lawyer")
    assert result.words[0].status == "read" and 0 < result.words[0].intelligibility <= 1


def test_a_poor_try_at_one_word_is_not_refused(pipeline, native, native_result):
    word = native_result.words[2]
    see = np.pad(native[round(word.start * RATE) : round(word.end * RATE)], RATE // 4)
    poor, unrelated = (pipeline(see, text).words[0] for text in ("sick", "pool"))
    assert poor.status == "read" and poor.errors
    assert unrelated.status == "replaced" and unrelated.score <= 40


def test_a_long_reading_is_cut_and_stays_in_order(pipeline, native):
    result = pipeline(np.tile(native, 70), f"{NATIVE_TEXT} " * 70)
    assert {word.status for word in result.words} == {"read"} and not result.extra
    starts = np.array([word.start for word in result.words[6::11]])
    np.testing.assert_allclose(np.diff(starts), len(native) / RATE, atol=0.1)


def test_a_missing_extra_names_its_install_command(pipeline, native, monkeypatch):
    monkeypatch.setattr("capl.core.errors.find_spec", lambda name: None)
    with pytest.raises(CaplError, match=r'pip install "\.\[long\]"'):
        pipeline(np.tile(native, 70), f"{NATIVE_TEXT} " * 70)


def test_json_holds_the_contract_and_reads_back(run, learner_result):
    finished = run("assess", LEARNER, "--text", LEARNER_TEXT, "--format", "json")
    result = json.loads(finished.out)
    contract = "schema id speaker audio text duration score words extra error_rates intelligibility priorities"
    assert result.keys() >= set(contract.split()) and finished.err == ""
    assert result["words"][0].keys() >= {
        "text",
        "status",
        "start",
        "end",
        "score",
        "intelligibility",
        "phones",
        "errors",
    }
    assert parse_result(finished.out) == learner_result


def test_text_output(run):
    out = run("assess", NATIVE, "--text", NATIVE_TEXT, "--speaker", "[bold]Aki\x1b[2J").out
    assert all(part in out for part in ("ja.r-l", "Intelligibility level", "No errors were found", "[bold]Aki"))
    assert "\x1b" not in out


def test_textgrid_output(run, tmp_path):
    run("assess", NATIVE, "--text", NATIVE_TEXT.replace("light", "right"), "--format", "textgrid", "-o", tmp_path / "a")
    grid = textgrid.openTextgrid(tmp_path / "a", includeEmptyIntervals=False)
    assert grid.tierNames[:3] == ("words", "phones", "errors")
    assert grid.getTier("errors").entries[0].start == grid.getTier("words").entries[6].start


@pytest.mark.parametrize(
    ("content", "text", "message"),
    [
        (None, "hello", "No such file"),
        (b"", "hello", "empty"),
        (b"not audio at all", "hello", "not an audio"),
        (encode(np.ones(RATE), "wav", "pcm_s16le"), "hello", "silent"),
        (NATIVE.read_bytes(), "?!", "no words"),
    ],
    ids=["missing", "empty", "undecodable", "silent", "no words"],
)
def test_bad_input_gets_one_line(content, text, message, run, tmp_path):
    if content is not None:
        (tmp_path / "a.wav").write_bytes(content)
    code, out, err = run("assess", tmp_path / "a.wav", "--text", text)
    assert (code, out, err.count("\n")) == (2, "", 1) and message in err


def test_an_input_is_never_overwritten(run, tmp_path):
    (tmp_path / "text.txt").write_text(NATIVE_TEXT)
    (tmp_path / "link.txt").symlink_to(tmp_path / "text.txt")
    assert run("assess", NATIVE, "--text-file", tmp_path / "text.txt", "-o", tmp_path / "link.txt").code == 2
    assert (tmp_path / "text.txt").read_text() == NATIVE_TEXT


def test_only_an_earlier_model_needs_a_download(tmp_path):
    command = [sys.executable, "-m", "capl", "assess", NATIVE, "--text", NATIVE_TEXT]
    offline = {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    assert subprocess.run(command, env=os.environ | offline, capture_output=True).returncode == 0
    command += ["--model", ROOT / "tests/stored/0.2.0/model"]
    finished = subprocess.run(command, env=os.environ | offline, capture_output=True, text=True)
    assert (
        finished.returncode == 2 and "connect to the internet" in finished.stderr and "Traceback" not in finished.stderr
    )


@pytest.mark.parametrize("arguments", [["--help"], ["script", "--text", "hello"]])
def test_some_commands_import_no_torch(arguments):
    finished = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "capl", *arguments], capture_output=True, text=True
    )
    assert finished.returncode == 0 and " torch\n" not in finished.stderr
