import csv
import json
from collections import Counter
from dataclasses import replace

import pytest
from conftest import ROOT
from factories import make_result
from test_compare import table

from capl import CaplError
from capl.core.result import Alternative, Rate
from capl.core.stored import (
    COLUMNS_FILE,
    FAILURES_FILE,
    RESULTS_FILE,
    SITES_FILE,
    StoredFailure,
    StoredSites,
    keep_sites,
    read_results,
    sites_line,
)
from capl.corrections.entries import Answer, Note, reading_key
from capl.corrections.log import CORRECTIONS_FILE, append_entry
from capl.export.rows import phone_rows
from capl.export.study import Study
from capl.export.tables import export_study

KEYS = {
    "recordings": ["id"],
    "words": ["id", "word_index"],
    "phones": ["id", "word_index", "phone_index"],
    "syllables": ["id", "word_index", "syllable_index"],
    "sites": ["id", "word_index", "site_index"],
}


@pytest.fixture(scope="module")
def results():
    wrong = make_result("The red road is long.", {1: "L EH D"}, id="b", speaker="=Aki", fingerprint="1")
    return [wrong, make_result("The red road is long.", id="a", speaker="田中", fingerprint="2")]


def write_batch(folder, results):
    failure = StoredFailure(id="c", speaker="Cy", audio="c.wav", text="Hi", reason="silent", code="audio_silent")
    columns = {"a": ("control", "-1.5"), "b": ("@test", "2"), "c": ("test", "")}
    lines = {
        RESULTS_FILE: [result.to_json() for result in results],
        SITES_FILE: map(sites_line, results),
        FAILURES_FILE: [failure.to_json()],
        COLUMNS_FILE: [json.dumps({"id": n, "columns": {"group": g, "score": s}}) for n, (g, s) in columns.items()],
    }
    folder.mkdir(parents=True)
    for name, own in lines.items():
        (folder / name).write_text("".join(f"{line}\n" for line in own), "utf-8")
    return folder


def exported(batch, output):
    export_study(Study([batch]), output)
    texts = {name: (output / f"{name}.csv").read_text("utf-8-sig") for name in KEYS}
    return {name: list(csv.DictReader(text.splitlines())) for name, text in texts.items()}


def test_every_site_is_exported_with_its_probability(results, tmp_path):
    sites = [row for row in exported(write_batch(tmp_path / "in", results), tmp_path)["sites"] if row["id"] == "b"]
    assert Counter(row["type"] for row in sites) == +Counter({t: r.sites for t, r in results[0].error_rates.items()})
    assert sorted(float(row["probability"]) for row in sites) == sorted(
        site.probability for word in results[0].words for site in word.sites
    )
    flagged = [
        (row["word"], row["phone_index"], row["type"], row["heard"]) for row in sites if row["flagged"] == "TRUE"
    ]
    assert flagged == [("red", "0", "ja.r-l", "L")]


def test_rows_have_unique_keys_and_the_corpus_columns(results, tmp_path):
    tables = exported(write_batch(tmp_path / "in", results), tmp_path)
    for name, rows in tables.items():
        assert len({tuple(row[column] for column in KEYS[name]) for row in rows}) == len(rows) > 2
        shared = {(row["id"], row["speaker"], row["group"], row["corpus_score"]) for row in rows if row["id"] != "c"}
        assert shared == {("a", "田中", "control", "-1.5"), ("b", "'=Aki", "'@test", "2")}
    a, b, c = tables["recordings"]
    assert (b["ja.r-l errors"], float(b["score"])) == ("1", results[0].score)
    assert float(b["ja.r-l rate"]) == results[0].error_rates["ja.r-l"].rate
    assert (c["status"], c["failure"], c["group"], c["score"]) == ("failed", "audio_silent", "test", "")


def test_corrections_stand_beside_capls_own_verdict_until_the_speaker_is_forgotten(results, tmp_path, run):
    folder, wrong = write_batch(tmp_path / "in", results), results[0]
    who = {"reviewer": "T", "speaker": wrong.speaker}
    red = {"reading": reading_key(wrong), "text_start": 4, "spelling": "red", "phones": "R EH D", "end": 1}
    append_entry(folder, Answer(kind="sound", id="b", verdict="right", **who, **red))
    append_entry(folder, Note(kind="grade", readings=(reading_key(wrong),), value="B+", **who))
    tables = exported(folder, tmp_path / "out")
    b = tables["recordings"][1]
    assert (b["ja.r-l errors"], b["grade"], float(b["capl_score"])) == ("0", "B+", wrong.score)
    assert float(b["score"]) > wrong.score
    [site] = [row for row in tables["sites"] if row["id"] == "b" and row["capl_flagged"] == "TRUE"]
    assert (site["word"], site["flagged"], site["reviewer"]) == ("red", "FALSE", "T")

    assert "corrections (2)" in run("forget", "=aki", tmp_path).err
    assert not (folder / CORRECTIONS_FILE).read_bytes()
    assert not [path for path in (tmp_path / "out").iterdir() if "Aki" in path.read_text("utf-8")]


def test_several_batches_share_their_tables_and_a_speaker_keeps_one_name(results, tmp_path, run):
    later = [replace(results[1], speaker="=AKI")]
    run("export", write_batch(tmp_path / "pre", results), write_batch(tmp_path / "post", later), "-o", tmp_path)
    scores, rates = (table(tmp_path / f"speaker_{name}.csv") for name in ("scores", "rates"))
    assert len({row["speaker"] for row in scores}) == len({row["speaker_key"] for row in scores}) == 3
    assert [(row["recordings"], row["failed"], row["score"]) for row in scores[2:4]] == [("0", "1", "")] * 2
    pre, post = (row for row in rates if row["type"] == "ja.r-l" and row["speaker"] == scores[0]["speaker"])
    assert (pre["batch"], pre["group"], pre["errors"], post["batch"], post["errors"]) == (
        "pre",
        "'@test",
        "1",
        "post",
        "0",
    )
    assert float(post["rate"]) < float(pre["rate"]) and float(pre["low"]) < float(pre["rate"]) < float(pre["high"])


def test_a_batch_of_a_users_own_pack_is_exported_without_it(results, tmp_path):
    own = replace(results[0], l1="fr", error_rates=results[0].error_rates | {"fr.h": Rate(1, 2)})
    exported(write_batch(tmp_path / "in", [own]), tmp_path)
    assert [row["errors"] for row in table(tmp_path / "speaker_rates.csv", type="fr.h")] == ["1"]


def test_a_phones_alternatives_share_one_cell(results):
    word = results[0].words[1]
    likeliest = (Alternative("L", 0.7), Alternative("R", 0.2), Alternative(None, 0.1))
    (row,) = phone_rows(replace(word, phones=(replace(word.phones[0], alternatives=likeliest),)))
    assert row["alternatives"] == "L:0.7 R:0.2 0:0.1"


def test_syllables_fill_their_word_and_the_one_with_an_error_scores_lower():
    word = make_result("The very long road.", {1: "B EH R IY"}).words[1]
    first, second = word.syllables
    assert word.start == first.start < first.end == second.start == word.phones[2].start < second.end == word.end
    assert first.score <= word.score < second.score
    (skipped,) = make_result("The very long road.", {2: ""}).words[2].syllables
    assert (skipped.start, skipped.end, skipped.score) == (None, None, None)


def test_the_order_of_assessing_changes_nothing(results, tmp_path):
    first = exported(write_batch(tmp_path / "one/batch", results), tmp_path / "out")
    assert exported(write_batch(tmp_path / "two/batch", results[::-1]), tmp_path / "out") == first


def test_a_users_own_table_is_not_overwritten(results, tmp_path):
    (tmp_path / "words.csv").write_text("mine")
    with pytest.raises(CaplError, match="words.csv was not written by capl"):
        exported(write_batch(tmp_path / "in", results), tmp_path)
    assert (tmp_path / "words.csv").read_text() == "mine" and not (tmp_path / "sites.csv").exists()


def test_a_folder_of_0_1_0_exports_what_it_has(tmp_path, capsys):
    folder = ROOT / "tests/stored/0.1.0/batch"
    tables = exported(folder, tmp_path)
    words = [word for result in read_results(folder) for word in result.words]
    assert len(tables["words"]) == len(words)
    assert len(tables["sites"]) == sum(len(word.errors) for word in words) > 0
    assert "only the flagged sites of 2 recordings" in capsys.readouterr().err


def test_stale_and_cut_lines_of_sites_are_dropped(results, tmp_path):
    stale, current, cut = replace(results[0], fingerprint="old"), *results
    (tmp_path / SITES_FILE).write_text(f"{sites_line(stale)}\n{sites_line(current)}\n{sites_line(cut)[:50]}")
    keep_sites(tmp_path, {("b", "1"), ("a", "2")})
    assert (tmp_path / SITES_FILE).read_text() == f"{sites_line(current)}\n"
    stored = StoredSites(tmp_path)
    bare = replace(current, words=tuple(replace(word, sites=()) for word in current.words))
    assert [word.sites for word in stored.restore(bare).words] == [word.sites for word in current.words]
    assert not stored.has(stale) and not stored.has(cut)
