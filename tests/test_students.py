"""One student is one student, whatever their name, from the batch to the gradebook and `capl forget`."""

import csv
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
from conftest import LEARNER, LEARNER_TEXT, ROOT
from courses import gradebook, text_of
from reviews import LIGHT, RIGHT, answer, recorded, session_of, write_batch

from capl import read_results
from capl.batch.folder import copy_name
from capl.core.ledger import Ledger, claim
from capl.core.stored import Batch
from capl.core.students import Student, identify, with_ids
from capl.corpus.ratings import read_ratings
from capl.corpus.readers import read_corpus
from capl.corrections.entries import Note, reading_key
from capl.corrections.log import Corrections, append_entry

CLASS = "Name,ID number,Email address\nAki Sato,s001,aki@example.org\nBen Ito,s002,ben@example.org\n"
OTHER_CLASS = "Name,ID number,Email address\nAki Sato,s101,sato@example.org\n"


def listed(text):
    """Students as "name/id/address", with commas between them."""
    rows = [(*own.strip().split("/"), "", "") for own in text.split(",")]
    return with_ids(Student(name, columns={"ID": number, "Email": mail}) for name, number, mail, *_ in rows)


@pytest.mark.parametrize(
    ("first", "second", "people"),
    [
        ("Aki Sato//a@x", "Aki Sato//b@x", ["Aki Sato [a@x]", "Aki Sato [b@x]"]),
        ("Aki Sato//a@x", "Mia Tanaka//A@X", ["Mia Tanaka"]),
        ("Aki Sato/s001/a@x", "Aki Tanaka/s001/b@x", ["Aki Tanaka"]),
        ("Aki Sato/1001, Ben Ito/1002", "佐藤 亜紀/1001, 伊藤 勉/1002", ["佐藤 亜紀", "伊藤 勉"]),
        ("Aki Sato/1, Ben Ito/2", "Aki Tanaka/1, Ben Ito/2", ["Aki Tanaka", "Ben Ito"]),
        ("Aki Sato/1, Ben Ito/2", "Cy Young/1, Di Lee/2", ["Aki Sato", "Ben Ito", "Cy Young", "Di Lee"]),
        ("Aki Sato/1, Ben Ito/2", "Aki Sato/1, Di Lee/2", ["Aki Sato", "Ben Ito", "Di Lee"]),
        ("Aki Sato/1/a@x", "Aki Sato/1/b@x", ["Aki Sato [a@x]", "Aki Sato [b@x]"]),
        ("Aki Sato/s001/mum@x", "Ken Sato/s101/mum@x", ["Aki Sato", "Ken Sato"]),
        ("Aki Sato/s001", "Aki Sato//a@x", ["Aki Sato"]),
        ("Aki Sato/none", "Ben Ito/none", ["Aki Sato", "Ben Ito"]),
        ("aki sato", "Aki Sato/s001", ["Aki Sato"]),
        ("Wei Li", "Wei Li [a@x]//a@x, Wei Li [b@x]//b@x", ["Wei Li", "Wei Li [a@x]", "Wei Li [b@x]"]),
    ],
)
def test_who_is_one_person_in_two_lists(first, second, people):
    found = identify([listed(first), listed(second)])
    assert [own.name for own in found] == people and len({own.key for own in found}) == len(people)


def test_canvass_number_lasts_but_a_group_is_not_its_member():
    weeks = ["satoaki [7]", "itoben [8]"], ["tanakaaki [7]", "itoben [8]"], ["groupa [7]"]
    found = identify([with_ids(map(Student, names)) for names in weeks])
    assert [own.name for own in found] == ["tanakaaki [7]", "itoben [8]", "groupa [7]"]


def test_a_raters_name_in_another_case_is_one_rater(tmp_path):
    (tmp_path / "ratings.csv").write_text("speaker,rater,rating\nA,Mori,1\nB,MORI,2\n")
    assert read_ratings(tmp_path / "ratings.csv", ("A", "B")) == {"Mori": {"A": 1, "B": 2}}


@pytest.fixture
def hand_in(run, tmp_path, monkeypatch):
    """Assesses a ZIP with these files into a folder. All are one recording."""
    monkeypatch.chdir(tmp_path)
    Path("text.txt").write_text(LEARNER_TEXT)

    def hand_in(folder, names, roster=None, *options, code=0):
        with zipfile.ZipFile("homework.zip", "w") as archive:
            for name in names:
                archive.write(LEARNER, f"{name}.opus")
        Path("roster.csv").write_text(roster or "", "utf-8")
        options += ("--roster", "roster.csv") if roster else ()
        finished = run("batch", "homework.zip", "--text-file", "text.txt", "-o", folder, "--workers", 1, *options)
        assert finished.code == code, finished.err
        return finished.err

    return hand_in


def grade(folder, speaker, value="A+", reviewer="Mori"):
    readings = tuple(reading_key(own) for own in read_results(folder) if own.speaker == speaker)
    append_entry(Path(folder), Note(reviewer=reviewer, speaker=speaker, kind="grade", readings=readings, value=value))


def grades(run, folder):
    assert run("report", folder, "-o", "report").code == 0
    return {name: own for name, row in gradebook(Path("report")).items() if (own := row.get(f"{folder} grade"))}


def traces(*words, under="out"):
    """The files whose paths or contents have any of the words, but for audio within a page."""
    files = [path for path in Path(under).rglob("*") if path.is_file()]
    texts = {path: [str(path), *path.read_text("utf-8", "replace").split()] for path in files}
    return [path for path, own in texts.items() if any(word in part[:999] for part in own for word in words)]


def speakers(folder):
    return sorted(own.speaker for own in read_results(folder))


def test_namesakes_in_two_classes(hand_in, run):
    hand_in("out/a", ["Aki Sato", "Ben Ito"], CLASS)
    hand_in("out/b", ["Aki Sato"], OTHER_CLASS)
    hand_in("out/c", ["Aki Sato"])
    for folders, output in ((["out/a", "out/b"], "out/both"), (["out/b"], "out/report-b")):
        assert run("report", *folders, "-o", output).code == 0
    assert run("export", "out/b", "-o", "out/tables-b").code == 0
    both = {name: (bool(row["a score"]), bool(row["b score"])) for name, row in gradebook(Path("out/both")).items()}
    assert both["Aki Sato [aki@example.org]"] == (True, False) and both["Aki Sato [sato@example.org]"] == (False, True)
    refused = run("forget", "Aki Sato", "out")
    assert refused.code == 2 and "'Aki Sato [aki@example.org]', 'Aki Sato [sato@example.org]'" in refused.err

    others = {path: path.read_bytes() for own in "bc" for path in Path("out").glob(f"*{own}/**/*.*") if path.is_file()}
    said = run("forget", "aki@example.org", "out").err
    assert traces("aki@", "s001") == [] and speakers("out/a") == ["Ben Ito"]
    assert others == {path: path.read_bytes() for path in others} and 'capl forget "Aki Sato" "out/c"' in said
    assert len(list(Path("out/both/speakers").iterdir())) == 2


@pytest.mark.parametrize("given", ["s001", "Aki Tanaka", "Aki Sato"])
def test_a_new_name_is_one_row_and_is_forgotten_with_the_old(hand_in, run, given):
    hand_in("out/1", ["Aki Sato", "Ben Ito"], CLASS)
    shutil.copytree("out/1", "out/2")
    grade("out/2", "Aki Sato")
    hand_in("out/2", ["Aki Tanaka", "Ben Ito"], CLASS.replace("Sato", "Tanaka"))
    assert run("report", "out/1", "out/2", "-o", "out/report").code == 0
    rows = gradebook(Path("out/report"))
    assert list(rows) == ["Aki Tanaka", "Ben Ito"] and rows["Aki Tanaka"]["1 score"]
    assert [row["2 grade"] for row in rows.values()] == ["A+", ""]
    assert run("forget", given, "out").code == 0
    assert traces("Sato", "Tanaka", "aki@") == [] and speakers("out/1") == speakers("out/2") == ["Ben Ito"]


def test_a_file_under_the_former_name_stays_theirs(hand_in):
    hand_in("out", ["Aki Sato"], CLASS)
    for _ in range(2):
        assert "0 assessed, 1 already done" in hand_in("out", ["Aki Sato"], CLASS.replace("Sato", "Tanaka"))
        assert speakers("out") == ["Aki Tanaka"]


@pytest.mark.parametrize("roster", [None, CLASS])
def test_a_grade_never_passes_to_a_student_with_the_same_file(hand_in, run, roster):
    assert "'Aki Sato', 'Ben Ito' handed in the same audio" in hand_in("out", ["Aki Sato", "Ben Ito"], roster)
    grade("out", "Ben Ito")
    assert grades(run, "out") == {"Ben Ito": "A+"}
    assert "same audio" in gradebook(Path("report"))["Aki Sato"]["out note"]
    assert "Ben" not in text_of(next(Path("report/speakers").glob("Aki*")))
    hand_in("out", ["Aki Sato", "Ben Ito Jr"], roster and roster.replace("Ito", "Ito Jr"))
    assert grades(run, "out") == {"Ben Ito Jr": "A+"}
    hand_in("out", ["Aki Sato"], roster and roster.partition("Ben")[0])
    assert grades(run, "out") == {}
    assert run("forget", "ben@example.org" if roster else "Ben Ito Jr", "out").code == 0 and traces("Ben", 'A+"') == []


def test_a_late_take_does_not_inherit_the_grade(hand_in, run):
    hand_in("out", ["Aki/1", "Ben/1"])
    grade("out", "Aki", "B")
    grade("out", "Aki", "A", "MORI")
    assert [note.value for note in Corrections.read(Path("out"), "mori").notes] == ["A"]
    with zipfile.ZipFile("homework.zip", "a") as archive:
        archive.writestr("Aki/2.opus", LEARNER.read_bytes() + b"another take")
    assert run("batch", "homework.zip", "--text-file", "text.txt", "-o", "out").code == 0
    assert grades(run, "out") == {}


def test_the_file_to_import(hand_in, run):
    hand_in("out", ["Aki Sato", "Cy Young", "Stranger"], CLASS + "Cy Young,s003,\n")
    said = run("report", "out", "-o", "report", "--out-of", 20).err
    assert "has no Email address for them: 'Cy Young', 'Stranger'" in said
    aki, ben = csv.DictReader(Path("report/gradebook-import.csv").read_text("utf-8-sig").splitlines())
    assert list(aki) == ["Name", "ID number", "Email address", "out score", "out pronunciation"]
    score = float(gradebook(Path("report"))["Aki Sato"]["out score"])
    assert float(aki["out score"]) == pytest.approx(score / 5, abs=0.01) and ben["out score"] == ""
    assert run("forget", "s001", "report").code == 0 and traces("Aki", "aki@", under="report") == []
    assert "ben@" in Path("report/gradebook-import.csv").read_text("utf-8")


def test_a_refused_zip_leaves_no_voice(hand_in, run):
    hand_in("out", ["Aki Sato"], CLASS, "--l1", "xx", code=2)
    assert not list(Path("out").rglob("*.opus"))
    hand_in("earlier", ["Aki Sato"], CLASS)
    with claim(Path("of-0.3.0"), "batch") as ledger:  # which placed its copies before it could be refused
        ledger.write(copy_name("Aki Sato", LEARNER), LEARNER.read_bytes())
    assert run("forget", "s001", "out", "earlier", "of-0.3.0").code == 0 and traces("Aki", under="of-0.3.0") == []


@pytest.mark.parametrize("step", ["capl.batch.run.students_to_list", "capl.batch.run.Journal.tidy"])
def test_what_a_killed_batch_left_is_forgotten(hand_in, run, monkeypatch, step):
    def kill(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(step, kill)
        patch.setattr("capl.batch.run.shutil.rmtree", lambda *_, **__: None)
        hand_in("out", ["Aki Sato"], CLASS, code=130)
    assert list(Path("out").rglob("*.opus"))
    assert run("forget", "s001", "out").code == 0 and traces("Aki") == []


def test_forgetting_by_id_finishes_wherever_it_was_stopped(hand_in, run, monkeypatch):
    hand_in("whole/1", ["Aki Sato/a", "Ben Ito/a"], CLASS)
    grade("whole/1", "Aki Sato")
    assert run("report", "whole/1", "-o", "whole/0").code == 0
    next(Path("whole/1/recordings").glob("Ben*/*/a.opus")).unlink()  # a classmate's missing file stops nothing
    replace, left = Path.replace, [0]

    def stopping(path, target):
        left[0] -= 1
        if left[0] < 0:
            raise KeyboardInterrupt
        return replace(path, target)

    for steps in range(99):
        shutil.rmtree("out", ignore_errors=True)
        shutil.copytree("whole", "out")
        with monkeypatch.context() as patch:
            left[0] = steps
            patch.setattr(Path, "replace", stopping)
            is_done = run("forget", "s001", "out").code == 0
        assert (is_done or run("forget", "s001", "out").code == 0) and traces("Aki", "aki@") == []
        if is_done:
            break
    assert steps > 8 and speakers("out/1") == ["Ben Ito"]


def test_exported_labels_keep_their_accent(run, tmp_path):
    batch = write_batch(tmp_path / "batch", [replace(recorded(tmp_path, "Aki"), accent="gb")])
    answer(session_of(batch), "Aki", LIGHT, (0, 1), RIGHT)
    assert run("review", batch, "--export", tmp_path / "labels").code == 0
    (recording,) = read_corpus(tmp_path / "labels/readings.csv")
    assert recording.columns == {"speaker_key": "Aki", "l1": "ja", "accent": "gb"}


def test_a_folder_of_0_3_0(run, tmp_path, monkeypatch):
    """Aki was graded as "sato aki" before there was a roster, and had a result set aside. Ben has the same file."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "tests/stored/0.3.0/class", "out")
    assert [own.key for own in Batch.open("out").students().values()] == ["aki@example.org", "ben@example.org"]
    assert Ledger(Path("out"), "batch").owns("students.jsonl")
    assert grades(run, "out") == {"Aki Sato": "B", "Ben Ito": "C"}
    assert run("forget", "s001", "out").code == 0 and traces("Aki", "aki@", "sato") == []
    assert grades(run, "out") == {"Ben Ito": "C"}
