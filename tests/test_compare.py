import csv
import json
from dataclasses import replace
from functools import cache
from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import write_table
from factories import deaf_pipeline, make_result
from scipy import stats

from capl.core.stored import COLUMNS_FILE, LEVEL_MODEL_FILE, RESULTS_FILE, SITES_FILE, sites_line

TEXTS = ("The red road is really long.", "Rain rarely reaches the river.")
WITH_L = ({1: "L EH D", 2: "L OW D", 4: "L IH L IY"}, {0: "L EY N", 2: "L IY CH IH Z", 4: "L IH V ER"})


@cache
def reading(text, wrong, l1="ja"):
    return make_result(TEXTS[text], dict(list(WITH_L[text].items())[:wrong]), l1)


def write_batch(folder, speakers, columns=None, texts=(0, 1), l1="ja", **fields):
    """`speakers` says how many Rs of each text each says as L. `columns` has a speaker's or a recording's cells."""
    results = [
        replace(reading(text, wrong, l1), id=f"{name}/{text}", speaker=name.partition("/")[0], **fields)
        for name, wrong in speakers.items()
        for text in texts
    ]
    cells = [{"id": f"{name}/{text}", "columns": own} for name, own in (columns or {}).items() for text in texts]
    folder.mkdir()
    deaf_pipeline(l1).diagnoser.model.save(folder / LEVEL_MODEL_FILE)
    files = {RESULTS_FILE: (own.to_json() for own in results), SITES_FILE: map(sites_line, results)}
    for name, lines in (files | {COLUMNS_FILE: map(json.dumps, cells)}).items():
        (folder / name).write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return folder


def table(path, **cells):
    with path.open(encoding="utf-8-sig") as file:
        return [row for row in csv.DictReader(file) if cells.items() <= row.items()]


def named(counts, prefix="s"):
    return {f"{prefix}{number}": count for number, count in enumerate(counts)}


BEFORE, AFTER = named([3, 3, 2, 3, 3, 2, 3, 3, 3, 2, 3, 3]), named([0, 1, 0, 0, 1, 0, 0, 0, 1, 1, 0, 0])


@pytest.fixture
def study(tmp_path):
    return write_batch(tmp_path / "pre", BEFORE), write_batch(tmp_path / "post", AFTER)


def test_a_paired_comparison_is_scipys_on_the_exported_speakers(study, run, tmp_path):
    assert run("compare", *study, "-o", tmp_path / "out").code == run("export", *study, "-o", tmp_path / "t").code == 0
    for measure, name, column, cells in (
        ("ja.r-l", "speaker_rates.csv", "rate", {"type": "ja.r-l"}),
        ("level", "speaker_scores.csv", "level", {}),
    ):
        pre, post = ([float(r[column]) for r in table(tmp_path / "t" / name, batch=b.name, **cells)] for b in study)
        test, changes = stats.ttest_rel(post, pre), np.subtract(post, pre)
        (row,) = table(tmp_path / "out/comparison.csv", measure=measure)
        expected = (changes.mean(), *test.confidence_interval(), changes.mean() / changes.std(ddof=1), test.pvalue)
        found = [float(row[own]) for own in ("difference", "low", "high", "effect_size", "p_uncorrected")]
        assert found == pytest.approx(expected, rel=1e-3) and test.pvalue < float(row["p"]) < 0.05
    (unmade,) = table(tmp_path / "out/comparison.csv", measure="ja.v-b")
    assert (unmade["p"], unmade["note"]) == ("", "hardly ever marked")
    figures = sorted((tmp_path / "out/figures").iterdir())
    assert [path.stem for path in figures] == ["effects", "rates", "scores"] and all(map(ElementTree.parse, figures))


def test_groups_are_compared_in_how_they_changed(run, tmp_path):
    groups = {name: {"Group": "<trained>" if number < 6 else "control"} for number, name in enumerate(BEFORE)}
    after = AFTER | dict(zip(list(BEFORE)[6:], [3, 3, 2, 3, 3, 3], strict=True))
    batches = write_batch(tmp_path / "pre", BEFORE, groups), write_batch(tmp_path / "post", after)
    assert run("compare", *batches, "--by", "group", "-o", tmp_path / "out").code == 0
    rows = table(tmp_path / "out/comparison.csv", measure="ja.r-l")
    found = {row["within"]: float(row["p"]) < 0.05 for row in rows}
    assert found == {"<trained>": True, "control": False, "change from pre to post": True, "pre": False, "post": True}
    assert "<trained>" not in (tmp_path / "out/index.html").read_text("utf-8")
    assert all(map(ElementTree.parse, (tmp_path / "out/figures").iterdir()))


def test_a_column_that_varies_within_speakers_pairs_them_and_is_no_second_take(run, tmp_path):
    takes = {f"{name}/{time}": own[name] for time, own in (("1", BEFORE), ("2", AFTER)) for name in own}
    batch = write_batch(tmp_path / "all", takes, {name: {"time": name[-1]} for name in takes})
    run("compare", batch, "--by", "time", "-o", tmp_path / "out")
    (row,) = table(tmp_path / "out/comparison.csv", measure="ja.r-l")
    assert (row["test"], row["n_first"]) == ("paired t", "12") and float(row["high"]) < 0


def test_speakers_are_paired_by_name_and_other_speakers_are_separate_groups(study, run, tmp_path):
    later = write_batch(tmp_path / "later", {name.upper(): AFTER[name] for name in list(AFTER)[:0:-1]})
    assert "on only one side of later − pre, and are left out: 's0'" in run("compare", study[0], later, "-o", later).err
    run("compare", study[0], write_batch(tmp_path / "others", named([0, 1, 0, 0], "n")), "-o", tmp_path / "out")
    rows = [table(folder / "comparison.csv", measure="score")[0] for folder in (later, tmp_path / "out")]
    assert [(row["test"], row["n_first"]) for row in rows] == [("paired t", "11"), ("two-sample t", "12")]


def test_a_table_of_speakers_names_the_groups(study, run, tmp_path):
    rows = [(name.upper(), "ab"[number % 2]) for number, name in enumerate(BEFORE)]
    speakers = write_table(tmp_path / "speakers.csv", [("Speaker", "class"), *rows[1:]])
    assert "--speakers" in run("compare", study[0], "--by", "class", "-o", tmp_path / "out").err
    assert "no row for 's0'" in run("compare", study[0], "--by", "class", "--speakers", speakers, "-o", tmp_path).err
    (row,) = table(tmp_path / "comparison.csv", measure="level")
    assert (row["n_first"], row["n_second"]) == ("5", "6")


@pytest.mark.parametrize("texts", [(0, 1), (0,)])
def test_a_habit_is_reliable_and_halves_never_share_a_readings_score(texts, run, tmp_path):
    batches = (write_batch(tmp_path / name, named([0, 3] * 4), texts=texts) for name in "ab")
    run("compare", *batches, "-o", tmp_path / "out")
    rows = {row["measure"]: row for row in table(tmp_path / "out/reliability.csv", batch="a")}
    assert rows["completeness"]["note"] == "does not vary" and float(rows["ja.r-l"]["reliability"]) > 0.9
    assert (rows["words_per_minute"]["speakers"] == "0") == (len(texts) == 1)


@pytest.mark.parametrize(
    ("speakers", "fields", "message"),
    [
        (AFTER, {"recognizer": "another"}, "different models"),
        (AFTER, {"accent": "gb"}, "reference accents"),
        (AFTER, {"l1": "ko"}, "packs 'ja', 'ko'"),
        (named([0, 1]), {}, "too few speakers"),
    ],
)
def test_what_cannot_be_compared_is_refused(speakers, fields, message, study, run, tmp_path):
    finished = run("compare", study[0], write_batch(tmp_path / "b", speakers, **fields), "-o", tmp_path / "out")
    assert finished.code == 2 and message in finished.err and not (tmp_path / "out").exists()


def test_few_speakers_and_unequal_speech_are_pointed_out(study, run, tmp_path):
    short = write_batch(tmp_path / "short", named([0, 1, 0]), texts=(0,))
    said = run("compare", study[0], short, "-o", tmp_path / "out").err
    assert "as few as 3 speakers" in said and "words on one side" in said


def test_a_forgotten_speaker_leaves_the_comparison(run, tmp_path):
    batches = (write_batch(tmp_path / name, own | {"Zoë Ito": 1}) for name, own in (("a", BEFORE), ("b", AFTER)))
    run("compare", *batches, "-o", tmp_path / "out")
    assert "capl compare again" in run("forget", "Zoë Ito", tmp_path / "out").err
    assert not [path for path in (tmp_path / "out").rglob("*.*") if "Ito" in path.read_text("utf-8")]
