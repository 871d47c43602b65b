"""A term from ZIP to gradebook, and a student who leaves."""

import csv
import shutil
import zipfile

import pytest
from conftest import LEARNER, LEARNER_TEXT, ROOT

from capl import read_results
from capl.cli import main
from capl.core.files import safe_name
from capl.core.stored import Batch

pytestmark = pytest.mark.slow

ROSTER = """First name,Last name,ID number,Email address,L1
Zoë,Qux,s1,zq@example.org,
Zoë,Quxley,s2,ley@example.org,Korean
Cy,Absent,s3,cy@example.org,
"""
BATCH = ("batch", "week1.zip", "--text-file", "text.txt", "--roster", "roster.csv", "-o", "out", "--format", "textgrid")


@pytest.fixture(scope="module")
def finished_term(tmp_path_factory, pipeline):
    """All three commands share one folder, and the batch has replaced results."""
    folder = tmp_path_factory.mktemp("term")
    (folder / "roster.csv").write_text(ROSTER, "utf-8")
    with zipfile.ZipFile(folder / "week1.zip", "w") as archive:
        archive.write(LEARNER, "Zoë Qux_11_assignsubmission_file/reading.opus")
        archive.writestr("Zoë Qux_11_assignsubmission_file/empty.wav", "")
        archive.write(LEARNER, "Zoë Quxley_12_assignsubmission_file/reading.opus")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("capl.recognizer.batching.load_recognizer", lambda *_: pipeline.recognizer)
        patch.chdir(folder)
        for text, command, code in (
            (LEARNER_TEXT.lower(), BATCH, 1),
            (LEARNER_TEXT, BATCH, 1),
            (LEARNER_TEXT, ("export", "out", "-o", "out"), 0),
            (LEARNER_TEXT, ("report", "out", "-o", "out"), 0),
            (LEARNER_TEXT, BATCH, 1),
        ):
            (folder / "text.txt").write_text(text)
            with pytest.raises(SystemExit) as stopped:
                main(list(command))
            assert stopped.value.code == code
    return folder


@pytest.fixture
def out(finished_term, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(finished_term, tmp_path / "moved"))
    return tmp_path / "moved/out"


def table(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def traces(folder, *words):
    """The paths and contents that have any of the words, where it is not part of the classmate's name."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    texts = {path: f"{path.relative_to(folder)} {path.read_text('utf-8', 'replace')}" for path in files}
    texts = {
        path: " ".join(own for own in text.replace("Quxley", "").split() if len(own) < 999)
        for path, text in texts.items()
    }
    return [path.name for path, text in texts.items() if any(word in text for word in words)]


def test_the_commands_keep_each_others_files(out):
    assert {"speakers.csv", "words.csv", "gradebook.csv", "index.html", "textgrids"} <= {p.name for p in out.iterdir()}


def test_each_student_is_assessed_with_their_own_pack(out):
    batch = Batch.open(out)
    assert {result.speaker: result.l1 for result in batch.results()} == {"Zoë Qux": "ja", "Zoë Quxley": "ko"}
    assert all(batch.audio_of(result).is_relative_to(out) for result in batch.results())
    assert batch.level_model("ko") != batch.level_model("ja") and batch.options["accent"] == "us"
    japanese, korean = table(out / "speakers.csv")
    assert (japanese["l1"], korean["l1"]) == ("ja", "ko") and float(korean["pronunciation"]) > 0
    assert {row["Email address"] for row in table(out / "recordings.csv")} == {"zq@example.org", "ley@example.org"}


def test_the_gradebook_can_be_imported_again(out):
    rows = table(out / "gradebook.csv")
    assert list(rows[0])[:4] == ["First name", "Last name", "ID number", "Email address"]
    assert {row["ID number"]: bool(row["out score"]) for row in rows} == {"s1": True, "s2": True, "s3": False}


def test_a_new_name_redoes_nothing(out, run):
    (out.parent / "roster.csv").write_text(ROSTER.replace("Zoë,Qux,", "Qux,Zoë,"), "utf-8")
    assert "0 assessed, 2 already done" in run(*BATCH).err
    assert {result.speaker for result in read_results(out)} == {"Qux Zoë", "Zoë Quxley"}
    assert run("forget", "Qux Zoë", out).code == 0 and not traces(out / "recordings", "Qux")
    assert "Qux_" not in (out / "replaced.jsonl").read_text("utf-8")


@pytest.mark.parametrize("name", ["zoë  qux", "zq@example.org"])
def test_nothing_of_a_leaver_stays(name, out, run):
    (out / "speakers/.capl-0123.partial").write_text("Qux, and her voice")
    with (out / "replaced.jsonl").open("a") as file:
        file.write('{"id": "Qux, cut sh')
    classmate = [result for result in read_results(out) if result.speaker == "Zoë Quxley"]
    finished = run("forget", name, ".")
    assert finished.code == 0 and traces(out, "Qux", "zq@") == []
    assert "results (1)" in finished.err and "week1.zip: the ZIP" in finished.err and "roster.csv: the" in finished.err
    assert list(read_results(out)) == classmate and Batch.open(out).audio_of(classmate[0])
    assert "Zoë Quxley" in (out / "index.html").read_text("utf-8") and len(table(out / "gradebook.csv")) == 2
    assert run("export", out, "-o", out).code == run("report", out, "-o", out).code == 0
    assert traces(out, "Qux", "zq@") == []


def test_what_the_teacher_edited_is_named_and_kept(out, run):
    page = out / f"speakers/{safe_name('Zoë Qux')}.html"
    page.write_bytes(page.read_bytes() + b"Well done")
    (out / "my marks.csv").write_bytes("name,mark\nZoë Qux,A\n".encode("cp1252"))
    (out / "other.csv").write_text("name,mark\nZoë Quxley,A\n", "utf-8")
    for _ in range(2):
        said = run("forget", "Zoë Qux", out).err
        assert f"{page.name}: theirs, but edited since capl wrote it, and it holds their voice" in said
        assert "my marks.csv" in said and "other.csv" not in said and page.exists()


def test_a_name_that_is_not_there_changes_nothing(out, run):
    before = {path: path.read_bytes() for path in out.rglob("*.*") if path.is_file()}
    finished = run("forget", "Zoë", out)
    assert finished.code == 2 and "nearest name is 'Zoë Qux'" in finished.err
    assert before == {path: path.read_bytes() for path in out.rglob("*.*") if path.is_file()}
    assert "is not a batch, report or export folder" in run("forget", "Zoë", ROOT / "examples").err


def test_a_folder_of_0_1_0(run, tmp_path):
    folder = shutil.copytree(ROOT / "tests/stored/0.1.0/batch", tmp_path / "old")
    leaver, other = read_results(folder)
    assert "If a corpus table lists them" in run("forget", leaver.speaker, folder).err
    assert list(read_results(folder)) == [other]
    assert [row["speaker"] for row in table(folder / "speakers.csv")] == [other.speaker]
