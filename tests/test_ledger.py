"""Commands that share an output folder."""

import errno
from pathlib import Path

import pytest
from reviews import LIGHT, RIGHT, answer, session_of, write_class

from capl import CaplError
from capl.core.files import file_digest
from capl.core.ledger import LEDGER_FILE, Ledger, claim, staged


def test_each_command_removes_only_its_own_files(tmp_path):
    for command in ("export", "report"):
        with claim(tmp_path, command) as ledger:
            ledger.write(f"{command}/old/a.txt", "old")
            ledger.write(f"{command}.txt", "new")
            ledger.keep_only([f"{command}.txt"])
    assert {path.name for path in tmp_path.glob("[er]*")} == {"export.txt", "report.txt"}
    with pytest.raises(CaplError, match="written by capl export"), claim(tmp_path, "report") as ledger:
        ledger.write("export.txt", "taken")


def test_the_shared_list_of_0_2_0_is_divided(tmp_path):
    names = {"batch": ["speakers.csv", "textgrids/a b.TextGrid"], "report": ["gradebook.csv"], "export": ["words.csv"]}
    (tmp_path / "textgrids").mkdir()
    with (tmp_path / LEDGER_FILE).open("w") as old:
        for name in (name for own in names.values() for name in own):
            (tmp_path / name).write_text(name)
            old.write(f"\n{file_digest(tmp_path / name)} {name}")
    with claim(tmp_path, "report") as ledger:
        ledger.write("gradebook.csv", "new")
    assert {command: list(filter(Ledger(tmp_path, command).owns, own)) for command, own in names.items()} == names


def test_a_single_file_is_replaced_only_if_it_is_capls_own(tmp_path, run):
    output = tmp_path / "passage.txt"
    output.touch()
    assert [run("passage", "--l1", l1, "-o", output).code for l1 in ("ja", "Korean")] == [0, 0]
    output.write_text("My own passage")
    refused = run("passage", "-o", output)
    assert refused.code == 2 and "was edited since" in refused.err and output.read_text() == "My own passage"
    assert [path.name for path in tmp_path.glob("[!.]*")] == ["passage.txt"]


def test_a_model_spares_the_users_own_file_of_one_of_its_names(tmp_path, run):
    session = session_of(batch := write_class(tmp_path))
    answer(session, "Aki", LIGHT, (0, 1), RIGHT)
    (own := tmp_path / "model/levels.json").parent.mkdir()
    own.write_text("mine")
    refused = run("train", "adapt", "--corrections", batch, "-o", own.parent)
    assert refused.code == 2 and "levels.json was not written by capl" in refused.err
    assert own.read_text() == "mine" and list(own.parent.glob("[!.]*")) == [own]


def test_a_staged_folder_is_placed_whole_or_not_at_all(tmp_path):
    (tmp_path / "b.json").write_text("mine")
    with pytest.raises(CaplError, match="b.json"), staged(tmp_path, "train") as scratch:
        (scratch / "a.json").write_text("new"), (scratch / "b.json").write_text("new")
    assert not list(tmp_path.rglob("a.json"))
    with staged(tmp_path, "train", replaces=True) as scratch:
        (scratch / "b.json").write_text("new")
    assert Ledger(tmp_path, "train").owns("b.json") and (tmp_path / "b.json").read_text() == "new"


def test_one_command_at_a_time(tmp_path):
    with claim(tmp_path, "report"), pytest.raises(CaplError, match="is writing to"), claim(tmp_path, "report"):
        pass


def test_a_killed_writers_file_goes_with_the_next_command(tmp_path):
    with claim(tmp_path, "report") as ledger:
        killed = ledger.writing("weeks/one/aki.html")
        killed.__enter__().write(b"a voice")
    assert list(tmp_path.rglob("*.partial"))
    with claim(tmp_path, "export"):
        assert not list(tmp_path.rglob("*.partial"))


@pytest.mark.parametrize("failing", range(1, 5))
def test_a_full_disk_never_disowns_a_file(failing, tmp_path, monkeypatch):
    def write(content):
        with claim(tmp_path, "export") as ledger, ledger.writing("a.csv") as a, ledger.writing("b.csv") as b:
            a.write(content), b.write(content)

    def note(*arguments, calls=[], real=Ledger._note):  # noqa: B006
        calls.append(None)
        if len(calls) == failing:
            raise OSError(errno.ENOSPC, "No space left on device")
        real(*arguments)

    write(b"first")
    monkeypatch.setattr(Ledger, "_note", note)
    with pytest.raises(OSError, match="No space"):
        write(b"second")
    write(b"third")
    assert [(tmp_path / name).read_bytes() for name in ("a.csv", "b.csv")] == [b"third"] * 2


def test_a_file_that_excel_has_open_is_named(tmp_path, monkeypatch):
    def refuse(source, target):
        raise PermissionError(errno.EACCES, "Access is denied", str(source))

    with claim(tmp_path, "report") as ledger:
        ledger.write("gradebook.csv", "old")
        monkeypatch.setattr(Path, "replace", refuse)
        with pytest.raises(CaplError, match=r"gradebook\.csv is open in another program"):
            ledger.write("gradebook.csv", "new")
        assert ledger.owns("gradebook.csv") and not list(tmp_path.glob("*.partial"))
