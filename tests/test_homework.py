"""Homework as Moodle and Canvas hand it over, and the class list that goes with it."""

import os
import shutil
import struct
import sys
import zipfile
import zlib

import pytest

from capl import CaplError
from capl.batch.intake import Intake
from capl.batch.roster import read_roster
from capl.core.ledger import claim
from capl.corpus import archives
from capl.corpus.readers import Source

MOODLE_EXPORT = """First name,Last name,ID number,Institution,Email address,Quiz (Real),Quiz (Real),Course total (Real)
Aki,Sato,s001,,aki@example.org,1,2,3
Ben,O'Neil,s002,,ben@example.org,-,-,-
Wei,Li,s003,,wei1@example.org,-,-,-
Wei,Li,s004,,wei2@example.org,-,-,-
"""
MOODLE_WORKSHEET = """Identifier,Full name,Email address,Status,Grade
Participant 11,Aki Sato,aki@example.org,Submitted,
Participant 13,Wei Li,wei1@example.org,Submitted,
Participant 14,Wei Li,wei2@example.org,Submitted,
"""
CANVAS_EXPORT = """Student,ID,SIS User ID,SIS Login ID,Section,Reading (77),Current Score
,,,,,Manual Posting,
    Points Possible,,,,,10.00,(read only)
"Sato, Aki",101,s001,aki@example.org,1A,,
"Li, Wei",103,s003,wei1@example.org,1A,,
"Li, Wei",104,s004,wei2@example.org,1A,,
"Student, Test",999,,0a1b,1A,,
"""


def make_zip(path, names):
    with zipfile.ZipFile(path, "w") as archive:
        for name in names:
            archive.writestr(name, f"content of {name}")
    return path


@pytest.fixture
def take(tmp_path):
    """Reads a ZIP with files of these names."""

    def take(names, roster=None, encoding="utf-8", assignment=None):
        if roster:
            (tmp_path / "roster.csv").write_text(roster, "utf-8")
        corpus = make_zip(tmp_path / "homework.zip", names) if names else tmp_path / "homework.zip"
        source = Source(corpus, encoding, "Hello", roster=roster and tmp_path / "roster.csv", assignment=assignment)
        with claim(tmp_path / "out", "batch") as ledger:
            try:
                intake = Intake(source, (), tmp_path / "out/scratch")
                intake.place_copies(ledger)
                return intake
            finally:
                shutil.rmtree(tmp_path / "out/scratch", ignore_errors=True)

    return take


def speakers(intake):
    return [recording.speaker for recording in intake.recordings]


@pytest.mark.parametrize(
    "pattern",
    [
        "{}_assignsubmission_file/take_1.m4a",
        "{}_assignsubmission_file_/take.m4a",
        "{}_assignsubmission_file_take_1.m4a",
        "English 1A-Reading-55/{}_assignsubmission_onlinetext/recording-audio.ogg",
    ],
)
@pytest.mark.parametrize("number", [11, 907])
def test_moodles_number_is_no_part_of_a_name(pattern, number, take):
    names = [pattern.format(f"{name}_{number + place}") for place, name in enumerate(["Aki Sato", "田中 花子"])]
    assert speakers(take(names)) == ["Aki Sato", "田中 花子"]


def test_one_student_in_moodle_is_still_a_class(take):
    assert speakers(take([f"Aki Sato_1_assignsubmission_file/{name}.m4a" for name in "ab"])) == ["Aki Sato"] * 2


def test_canvas(take):
    names = ["liwei_103_5001_my_take_2.m4a", "liwei_LATE_104_5002_a.mp3", "satoaki_101_5003_a.m4a", "Cy.wav"]
    found = [(r.speaker, r.columns) for r in take([*names, "satoaki_101_5004_b.m4a"]).recordings]
    late, aki = ("liwei [104]", {"late": "TRUE"}), ("satoaki [101]", {})
    assert found == [("Cy", {}), ("liwei [103]", {}), late, aki, aki]


@pytest.mark.parametrize(
    "stems",
    [
        ["aki_2024_10_12"],
        ["aki_1_2_x", "ben_1_3_x"],
        ["aki_1_2_x", "ben_2_2_x"],
        ["aki_1_2_x", "Ben"],
        ["week_1_12_aki", "week_1_13_ben"],
        ["2024_1001_aki", "2024_1002_ben"],
        ["aki_20241012_153000_1"],
    ],
)
def test_peoples_own_names_are_not_canvass(stems, take):
    assert sorted(speakers(take([f"{stem}.wav" for stem in stems]))) == sorted(stems)


TWINS = ["Wei Li_13_assignsubmission_file/a.wav", "Wei Li_14_assignsubmission_file/a.wav"]


@pytest.mark.parametrize(
    ("roster", "expected", "said"),
    [
        (None, ["Wei Li [13]", "Wei Li [14]"], "several students are named 'Wei Li'"),
        (MOODLE_EXPORT, ["Wei Li [13]", "Wei Li [14]"], "grading worksheet"),
        ("name\nWei Li\n", ["Wei Li [13]", "Wei Li [14]"], "does not show which student"),
        (MOODLE_WORKSHEET, ["Wei Li [wei1@example.org]", "Wei Li [wei2@example.org]"], "nothing: 'Aki Sato'"),
    ],
)
def test_two_students_of_one_name_stay_apart(roster, expected, said, take, capsys):
    assert speakers(take(TWINS, roster)) == expected
    assert said in capsys.readouterr().err


def test_one_of_two_namesakes_is_not_guessed(take):
    assert speakers(take(TWINS[:1], MOODLE_EXPORT)) == ["Wei Li [13]"]


def test_canvass_own_export_matches_by_number(take):
    intake = take(["liwei_104_501_a.wav", "satoaki_101_502_a.wav", "satoaki_555_503_a.wav"], CANVAS_EXPORT)
    assert speakers(intake) == ["Li, Wei [104]", "Sato, Aki", "satoaki [555]"]
    assert list(intake.students) == ["Sato, Aki", "Li, Wei [103]", "Li, Wei [104]"]
    assert list(intake.students["Sato, Aki"].columns) == ["Student", "ID", "SIS User ID", "SIS Login ID", "Section"]


@pytest.mark.parametrize(
    "name", ["sato aki", "Sato_Aki", "Aki Satō (1)", "S001", "aki@example.org", "s001 reading", "satoaki_4_9_a"]
)
def test_the_rosters_name_is_found(name, take):
    assert speakers(take([f"{name}.wav"], MOODLE_EXPORT)) == ["Aki Sato"]


NUMBERED = "Name,ID,Email\nAki Sato,1001,\nKen Sato,1012,\nLi Na,s003,\nLin An,s004,na@example.org\nHà Lê,s005,\n"


@pytest.mark.parametrize(
    ("name", "maybe"),
    [
        ("Aki Sato 1012", "'Ken Sato', 'Aki Sato'"),
        ("AkiSato_s003", "'Li Na', 'Aki Sato'"),
        ("Taro Yamada 1012", "'Ken Sato'"),
        ("1001 1012", "'Aki Sato', 'Ken Sato'"),
        ("Lina", "'Li Na'"),
        ("Li Nan", "'Lin An'"),
        ("Hạ Lê", "'Hà Lê'"),
        ("na", "'Lin An', 'Li Na'"),
    ],
)
def test_a_conflict_or_a_guess_is_named_and_kept_apart(name, maybe, take, capsys):
    assert speakers(take([f"{name}.wav"], NUMBERED)) == [name]
    assert f"{name!r}, so it is reported apart. It may be {maybe}." in capsys.readouterr().err


@pytest.mark.parametrize("name", ["1012", "1012 reading week 2", "Ken 1012", "1012_佐藤健", "KenSato", "Sato Ken 1012"])
def test_an_id_holds_where_nothing_speaks_against_it(name, take):
    assert speakers(take([f"{name}.wav"], NUMBERED)) == ["Ken Sato"]


def test_a_doubtful_file_does_not_take_a_listed_name(take):
    assert speakers(take(["Wei Li.wav"], MOODLE_EXPORT)) == ["Wei Li [unmatched]"]


@pytest.mark.parametrize(
    ("file", "roster", "expected"),
    [
        ("Group A_11_assignsubmission_file/a.wav", MOODLE_WORKSHEET, "Group A [11]"),
        ("thebeatles_101_7_a.wav", CANVAS_EXPORT, "thebeatles [101]"),
    ],
)
def test_a_groups_work_goes_to_no_member(file, roster, expected, take, capsys):
    assert speakers(take([file], roster)) == [expected] and "a group's work" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("roster", "expected"),
    [
        ("Identifier,Status,Grade\nParticipant 11,Submitted,\nParticipant 12,No submission,\n", "Participant 11"),
        (MOODLE_WORKSHEET, "Aki Sato"),
        (None, "Participant [11]"),
    ],
)
def test_blind_marking_in_moodle(roster, expected, take):
    assert speakers(take(["Participant_11_assignsubmission_file/a.wav"], roster)) == [expected]


def test_a_canvas_quiz(take, capsys):
    roster = CANVAS_EXPORT + '"Núñez, José",105,s5,j@example.org,1A,,\n田中 花子,106,s6,h@example.org,1A,,\n'
    files = [f"{user}_question_7_{900 + n}_a.m4a" for n, user in enumerate(["_106", "nez_jos105", "sato_aki101"])]
    assert speakers(take(files, roster)) == ["田中 花子", "Núñez, José", "Sato, Aki"]
    assert "its own recorder" in capsys.readouterr().err
    with pytest.raises(CaplError, match="'question 7', 'question 8'; choose one with --assignment"):
        take([*files, "li_wei103_question_8_950_a.m4a"])
    assert speakers(take(None, assignment="8")) == ["liwei [103]"]


@pytest.mark.parametrize("top", ["Submitted files/", "1A - Student Work/Submitted files/", ""])
def test_teams_gives_the_latest_version_of_one_assignment(top, take):
    files = ["Aki/Week 1/Version 2/old.wav", "Aki/Week 1/Version 10/new.wav", "Ben/Week 1/Version 1/b.wav"]
    files += ["Ben/Essay/Version 1/essay.docx"]
    drafts = [top.replace("Submitted", "Working") + "Cy/Week 1/draft.wav"] if top else []
    found = take([top + file for file in files] + drafts).recordings
    assert [(own.speaker, own.audio.name) for own in found] == [("Aki", "new.wav"), ("Ben", "b.wav")]
    with pytest.raises(CaplError, match="several assignments: 'Week 1', 'Week 2'; choose one with --assignment"):
        take([top + file for file in (*files, "Ben/Week 2/Version 1/c.wav")])
    assert [own.audio.name for own in take(None, assignment="week 2").recordings] == ["c.wav"]


def test_one_student_in_teams_is_still_a_class(take):
    assert speakers(take(["Submitted files/Aki/Week 1/Version 1/a.wav"])) == ["Aki"]


@pytest.mark.parametrize("header", ["Native language", "第一言語", "Mother_tongue"])
def test_the_usual_headers_of_a_first_language(header, take, plugins):
    intake = take(["A.wav", "B.wav", "C.wav"], f'name,{header}\nA,Korean\nB,Non-Japanese\nC,"Thai, Japanese"\n')
    intake.choose_packs(plugins.pack_for)
    assert [intake.with_pack(recording).l1 for recording in intake.recordings] == ["ko", "none", "none"]


def test_a_languages_name_serves_as_its_code(plugins):
    assert [plugins.pack(name).l1 for name in ("Korean", "日本語", "es-MX", "korean,zh")] == ["ko", "ja", "es", "ko,zh"]
    with pytest.raises(CaplError, match="unknown L1 'Koraen'.*'korean'"):
        plugins.pack("Koraen")


def test_a_stranger_is_assessed_and_named(take, capsys):
    intake = take(["Aki Saito.wav", "Ben ONeil.wav", "instructions.pdf"], MOODLE_EXPORT)
    assert speakers(intake) == ["Aki Saito", "Ben O'Neil"]
    assert "not on the roster, so reported under the name that they came with: 'Aki Saito'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "name", "columns"),
    [
        ("姓,名,IDナンバ,メールアドレス,評点\n田中,花子,007,h@example.org,3\n", "田中 花子", 4),
        ("Class 1A\n\nNo.;Student ID;Name\n1;007;Aki\nTotal;1\n", "Aki", 2),
        ("Surname,Name,Full name\nSato,Aki,Aki Sato\nSato,Aki,Aki Sato\n", "Aki Sato", 3),
    ],
)
def test_class_lists(content, name, columns, tmp_path):
    (tmp_path / "roster.csv").write_text(content, "utf-8")
    [listed] = read_roster(tmp_path / "roster.csv")
    assert (listed.student.speaker, len(listed.student.columns)) == (name, columns)


def test_each_student_gets_their_own_pack(take, capsys):
    intake = take([f"{name}.wav" for name in "ABC"], "name,L1\nA,Korean\nB,Thai\nC,\nD,Spanish\n")
    assert intake.choose_packs(lambda cell: {"Korean": "ko", "Spanish": "es"}.get(cell, "none")) == {"ko", "none"}
    assert [intake.with_pack(recording).l1 for recording in intake.recordings] == ["ko", "none", None]
    assert not intake.students["B"].has_pack and "no pack for 'Thai'" in capsys.readouterr().err


@pytest.mark.parametrize("file", ["essay.docx", "IMG_1.HEIC", "reading.zip", "notes.txt"])
@pytest.mark.parametrize(
    "pattern", ["{name}_{n}_assignsubmission_file_{file}", "{name}_{n}_{n}00_{file}", "{name}/{file}"]
)
def test_what_is_no_recording_fails_with_that_reason(pattern, file, take):
    handed_in = [("aki", 1, "a.wav"), ("aki", 1, file), ("ben", 2, file)]
    aki, ben = take([pattern.format(name=name, n=n, file=own) for name, n, own in handed_in]).recordings
    assert not aki.problem and ben.speaker.startswith("ben") and ben.problem.details == {"file": file}


def test_the_teachers_own_files_are_no_students(take, tmp_path):
    with zipfile.ZipFile(
        make_zip(tmp_path / "homework.zip", ["Aki.wav", "week1.txt", "class.xlsx", "run.sh"]), "a"
    ) as own:
        own.writestr("Ben", b"OggS, saved with no ending")
    assert speakers(take(None)) == ["Aki", "Ben"]


def test_only_recordings_are_unpacked_and_only_inside_the_folder(take, tmp_path):
    intake = take(["../../Aki.wav", "/Ben/a:b?.wav", "Ben/notes.pdf", "__MACOSX/._Aki.wav", "Cy\\a.wav"])
    assert speakers(intake) == ["Aki", "Ben", "Cy"]
    unpacked = {path for path in tmp_path.rglob("*.*") if path.suffix in (".wav", ".pdf")}
    assert unpacked == {recording.audio for recording in intake.recordings}
    assert all(path.is_relative_to(tmp_path / "out/recordings") for path in unpacked)


@pytest.mark.parametrize(("limit", "message"), [("MAX_MEMBERS", "limit of 1 files"), ("MAX_BYTES", "unpacks to more")])
def test_limits(limit, message, take, monkeypatch):
    monkeypatch.setattr(archives, limit, 1)
    with pytest.raises(CaplError, match=message):
        take(["a.wav", "b.wav"])


def test_a_damaged_zip_leaves_nothing(take, tmp_path):
    whole = make_zip(tmp_path / "homework.zip", ["a.wav", "b.wav"]).read_bytes()
    for damaged in (whole[:-40], whole.replace(b"content of b", b"content of c")):
        (tmp_path / "homework.zip").write_bytes(damaged)
        with pytest.raises(CaplError, match="homework.zip is damaged"):
            take(None)
        assert not list((tmp_path / "out").rglob("*.wav"))


@pytest.mark.parametrize("method", [zipfile.ZIP_LZMA, zipfile.ZIP_BZIP2, zipfile.ZIP_DEFLATED])
def test_damage_inside_packed_data(method, take, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "homework.zip", "w", method) as archive:
        archive.writestr("a.wav", bytes(range(256)) * 20)
    path.write_bytes(path.read_bytes()[:50] + b"\xff" * 30 + path.read_bytes()[80:])
    with pytest.raises(CaplError, match="homework.zip is damaged"):
        take(None)


@pytest.mark.parametrize(("checked", "expected"), [(b"Tanaka.wav", "田中"), (b"renamed since", "Tanaka")])
def test_a_zips_unicode_path(checked, expected, take, tmp_path):
    member, field = zipfile.ZipInfo("Tanaka.wav"), struct.pack("<BI", 1, zlib.crc32(checked)) + "田中.wav".encode()
    member.extra = struct.pack("<HH", 0x7075, len(field)) + field
    with zipfile.ZipFile(tmp_path / "homework.zip", "w") as archive:
        archive.writestr(member, "sound")
    assert speakers(take(None)) == [expected]


def test_names_in_a_zip_of_japanese_windows(take, tmp_path):
    path = make_zip(tmp_path / "homework.zip", ["XXXX.wav"])
    path.write_bytes(
        path.read_bytes().replace(b"XXXX.wav", "表田.wav".encode("cp932")).replace(b"of \x95\\\x93c", b"of XXXX")
    )
    with pytest.raises(CaplError, match="homework.zip has file names.*--encoding cp932"):
        take(None)
    assert speakers(take(None, encoding="cp932")) == ["表田"]
    assert list(take(None, "氏名\n表 田\n", "cp932").students) == ["表 田"]  # the roster is UTF-8


@pytest.mark.skipif(sys.platform != "linux", reason="other systems hold only Unicode names")
def test_names_in_a_folder_of_japanese_windows(tmp_path):
    (tmp_path / os.fsdecode("田中.wav".encode("cp932"))).touch()
    with pytest.raises(CaplError, match="--encoding cp932"):
        Intake(Source(tmp_path, text="Hello"))
    [recording] = Intake(Source(tmp_path, "cp932", "Hello")).recordings
    assert recording.speaker == "田中" and recording.audio.is_file()
