"""The recipe's graph, on stages that only write a number."""

import pytest

from capl import CaplError
from capl.lab.experiment.data import Data
from capl.lab.train.graph import Stage, run_stages
from capl.lab.train.work import Work
from capl.models.storage import restamp, statuses, write_json


def stage(name, after=(), value=0, setting=0, data=()):
    def run(work):
        write_json(work.model / f"{name}.json", "arrays", {"value": value})

    return Stage(name, run, (f"model/{name}.json",), data, after, {"value": value, "other": setting})


def chain(**first):
    return [stage("a", **first), stage("b", ("a",)), stage("c", ("b",)), stage("apart")]


@pytest.fixture
def work(tmp_path):
    (tmp_path / "data/noise").mkdir(parents=True)
    return Work(Data(tmp_path / "data"), tmp_path / "work")


def stale(folder):
    return {status.file.stem: status.changed for status in statuses(folder) if status.changed}


def test_only_what_has_changed_runs_again(work):
    assert run_stages(chain(), work, until="b") == ["a", "b"]
    assert run_stages(chain(), work) == ["c", "apart"]
    assert run_stages(chain(), work) == []
    assert run_stages(chain(value=1), work) == ["a", "b", "c"]
    assert run_stages(chain(value=1), work, redo=["c"]) == ["c"]
    (work.model / "apart.json").unlink()
    assert run_stages(chain(value=1), work) == ["apart"] and not stale(work.model)


def test_changed_data_runs_its_stages_again(work):
    run_stages(chain(data=("noise",)), work)
    (work.data.root / "noise/fan.wav").write_bytes(b"new")
    assert run_stages(chain(data=("noise",)), work) == ["a", "b", "c"]


def test_a_missing_corpus_is_named_with_its_stages_before_anything_runs(work):
    with pytest.raises(CaplError, match=r"l2-arctic \(needed by a; get it from"):
        run_stages([stage("first"), stage("a", data=("l2-arctic",))], work)
    assert not work.model.exists()


def test_a_killed_stage_keeps_its_parts_unless_its_settings_change(work):
    made = []

    def long(setting, dies_at=None):
        def run(work):
            for number in range(3):
                if number == dies_at:
                    raise KeyboardInterrupt
                if not (path := work.folder / "parts" / f"{number}.json").exists():
                    write_json(path, "arrays", {})
                    made.append(number)

        return [Stage("long", run, ("parts",), settings={"size": setting})]

    with pytest.raises(KeyboardInterrupt):
        run_stages(long(1, dies_at=2), work)
    run_stages(long(1), work)
    run_stages(long(2), work)
    assert made == [0, 1, 2, 0, 1, 2]


def test_a_file_is_stale_when_any_of_its_sources_has_changed(work):
    run_stages(chain(), work)
    write_json(work.model / "a.json", "arrays", {"value": 7})
    assert stale(work.model) == {"b": ("a.json",), "c": ("a.json",)}
    restamp(work.model)
    assert not stale(work.model)


def test_a_folder_with_other_files_is_not_worked_in(run, work):
    (mine := work.folder / "speech/mine.wav").parent.mkdir(parents=True)
    mine.write_bytes(b"mine")
    finished = run("train", "all", "--data", work.data.root, "--work", work.folder)
    assert finished.code == 2 and "holds other files" in finished.err and mine.exists()
