"""A batch folder loses nothing, and holds nothing stale."""

import json
import os
import shutil
import sys

import pytest
from conftest import LEARNER, NATIVE, NATIVE_TEXT, ROOT, write_table

from capl import CaplError, read_results
from capl.batch import engine
from capl.batch.folder import textgrid_name
from capl.batch.mending import reassess
from capl.core.options import Options
from capl.core.stored import Batch

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def shared_recognizer(pipeline, monkeypatch):
    monkeypatch.setattr("capl.recognizer.batching.load_recognizer", lambda *_: pipeline.recognizer)


@pytest.fixture
def course(tmp_path):
    (tmp_path / "course/audio").mkdir(parents=True)
    shutil.copy(NATIVE, tmp_path / "course/audio/aki.opus")
    write_corpus(tmp_path / "course", "aki")
    return tmp_path / "course"


def write_corpus(course, name, group="A"):
    rows = [("id", "audio", "text", "speaker", "group"), (name, "audio/aki.opus", NATIVE_TEXT, name, group)]
    write_table(course / "corpus.csv", rows)


@pytest.fixture
def batch(run, course):
    return lambda *options, at=course: run("batch", at / "corpus.csv", "-o", at / "out", *options)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["speakers.csv", "results.jsonl", "failures.jsonl", "batch.json", "sites.jsonl"])
def test_a_folder_with_the_users_own_file_is_refused(name, batch, course):
    (course / "out").mkdir()
    (course / "out" / name).write_text('{"mine": 1}\n')
    before = contents(course)
    finished = batch()
    assert finished.code == 2 and name in finished.err
    assert contents(course) == before


def test_only_capls_own_files_are_touched(batch, course):
    for name in ("notes/.x.partial", ".x.partial", ".lock", "textgrids/mine.TextGrid"):
        (course / "out" / name).parent.mkdir(parents=True, exist_ok=True)
        (course / "out" / name).write_text("mine")
    mine = contents(course / "out")
    (course / "out/.capl-0123.partial").touch()
    assert batch("--format", "textgrid").code == 0
    write_corpus(course, "ben")
    assert batch("--format", "textgrid").code == 0
    assert mine.items() <= contents(course / "out").items() and not (course / "out/.capl-0123.partial").exists()
    assert {f"textgrids/{path.name}" for path in (course / "out/textgrids").iterdir()} == {
        "textgrids/mine.TextGrid",
        textgrid_name("ben"),
    }


def test_edited_outputs_become_the_users(batch, course):
    batch("--format", "textgrid")
    (course / "out" / textgrid_name("aki")).write_text("corrected by hand")
    assert batch("--format", "textgrid").code == 0
    before = contents(course)
    assert "edited since" in batch("--format", "textgrid", "--l1", "ko").err
    assert contents(course) == before and before[course / "out" / textgrid_name("aki")] == b"corrected by hand"
    with (course / "out/speakers.csv").open("a") as table:
        table.write("a teacher's note\n")
    assert "speakers.csv" in batch().err and "a teacher's note" in (course / "out/speakers.csv").read_text("utf-8")


def test_work_outlasts_an_absent_drive_and_a_wrong_command(batch, course):
    batch()
    results = (course / "out/results.jsonl").read_bytes()
    (course / "audio").rename(course / "away")
    assert "0 assessed, 1 already done, 0 failed" in batch().err
    assert "1 failed" in batch("--l1", "ko").err
    (course / "away").rename(course / "audio")
    assert "0 assessed, 1 already done, 0 failed" in batch().err
    assert (course / "out/results.jsonl").read_bytes() == results
    assert not (course / "out/replaced.jsonl").read_bytes()


def test_summaries_never_outlive_their_results(batch, course, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    batch()
    monkeypatch.setattr(engine, "assess", interrupt)
    assert batch("--l1", "ko").code == 130
    assert not [*(course / "out").glob("speakers.*"), *(course / "out").glob("level-model.json")]
    with pytest.raises(CaplError, match="unfinished"):
        Batch.open(course / "out")


def test_audio_is_found_after_a_move_and_not_after_a_change(batch, course, tmp_path):
    batch()
    moved = course.rename(tmp_path / "moved")
    [result] = read_results(moved / "out")
    assert Batch.open(moved / "out").audio_of(result) == moved / "audio/aki.opus"

    assert "0 assessed, 1 already done" in batch(at=moved).err
    alone = (moved / "out").rename(tmp_path / "alone")
    [result] = read_results(alone)
    assert Batch.open(alone).audio_of(result) == moved / "audio/aki.opus"

    shutil.copy(LEARNER, moved / "audio/aki.opus")
    assert Batch.open(alone).audio_of(result) is None


def test_extra_columns_are_stored_and_redo_nothing(batch, course):
    batch()
    write_corpus(course, "aki", group="B")
    assert "1 already done" in batch().err
    assert Batch.open(course / "out").columns() == {"aki": {"group": "B"}}


def test_a_folder_of_the_first_release_is_taken_over(batch, course):
    shutil.copytree(ROOT / "tests/stored/0.1.0/batch", course / "out")
    old = (course / "out/results.jsonl").read_bytes()
    (course / "out/textgrids").mkdir()
    (course / "out" / textgrid_name(json.loads(old.splitlines()[0])["id"])).write_text("old")
    assert batch().code == 0
    assert (course / "out/replaced.jsonl").read_bytes() == old and not (course / "out/textgrids").exists()


def test_a_plugins_format_follows_the_results(batch, course):
    (course / "mine.py").write_text(
        "import capl\n@capl.hookimpl\ndef register_output_formats(register):\n"
        "    register(capl.OutputFormat('names', '.txt', lambda result: result.speaker))\n"
    )
    for name in ("aki", "ben"):
        write_corpus(course, name)
        assert batch("--plugin", course / "mine.py", "--format", "names").code == 0
        assert [path.read_text() for path in (course / "out/names").iterdir()] == [name]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems hold only Unicode names")
def test_a_file_whose_name_is_not_unicode_is_assessed_and_found_again(run, course):
    audio = (course / "audio/aki.opus").rename(course / "audio" / os.fsdecode("表田.opus".encode("cp932")))
    (course / "text.txt").write_text(NATIVE_TEXT)
    command = ("batch", audio.parent, "--text-file", course / "text.txt", "-o", course / "out", "--encoding", "cp932")
    assert run(*command).code == 0 and "1 already done" in run(*command).err
    [result] = read_results(course / "out")
    assert result.speaker == "表田" and Batch.open(course / "out").audio_of(result) == audio


def test_homework_shares_one_text(run, course):
    (course / "text.txt").write_text(NATIVE_TEXT)
    assert run("batch", course / "audio", "--text-file", course / "text.txt", "-o", course / "out").code == 0
    assert [(result.speaker, result.text) for result in read_results(course / "out")] == [("aki", NATIVE_TEXT)]


def test_a_transcript_is_mended_in_a_mixed_class_with_its_own_levels(batch, course, pipeline):
    pipeline.diagnoser.model.save(levels := course / "levels.json")
    write_table(course / "corpus.csv", [("audio", "text", "speaker", "l1"), ("audio/aki.opus", NATIVE_TEXT, "a", "ko")])
    assert batch("--free", "--levels", levels).code == 0
    [first] = read_results(course / "out")
    mended = NATIVE_TEXT.replace("light", "right")
    reassess(course / "out", Options(levels=levels), first, course / "audio/aki.opus", mended)
    assert [(own.text, own.l1, own.models) for own in read_results(course / "out")] == [(mended, "ko", first.models)]
