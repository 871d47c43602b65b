import json
from dataclasses import replace

import numpy as np
import pytest
from conftest import NATIVE, NATIVE_TEXT, write_table
from factories import deaf_pipeline, make_result
from praatio import textgrid
from toy_data import toy_speechocean

from capl.core.errors import CaplError
from capl.corpus.cases import Case, Label, labelled_cases, transcribed_case
from capl.corpus.l2arctic import read_l2_arctic
from capl.corpus.recording import Recording
from capl.lab.bench import metrics
from capl.lab.bench.detection import figures_by_labels


def test_metrics():
    truth = np.array([True, True, True, False, False, False, False, False])
    scores = np.array([0.9, 0.8, 0.2, 0.6, 0.2, 0.1, 0.1, 0.1])
    rates = metrics.detection_rates(metrics.confusion(truth, scores > 0.5).sum(axis=0))
    assert list(rates.values()) == pytest.approx([2 / 3, 2 / 3, 2 / 3, 1 / 3, 1 / 5])
    assert metrics.auc(truth, scores) == pytest.approx(13.5 / 15)
    assert metrics.calibration_error(np.array([True, False] * 2), np.full(4, 0.75)) == pytest.approx(0.25)
    assert np.isnan(metrics.pearson([1, 1], [1, 2]))


def test_intervals_resample_speakers():
    low, high = metrics.bootstrap(np.array([[100, 0, 0, 0], [0, 100, 0, 0]] * 5), metrics.detection_rates)["recall"]
    assert (low, high) == pytest.approx((0.2, 0.8), abs=0.11)


@pytest.mark.slow
def test_detection_from_every_source(run, tmp_path):
    rows = [(NATIVE, NATIVE_TEXT.replace("light", "right"), "7:ja.r-l"), ("gone.wav", "red", "1.1:ja.r-l")]
    labelled = write_table(tmp_path / "labelled.csv", [("audio", "text", "errors"), *rows])
    native = write_table(tmp_path / "native.csv", [("audio", "text"), (NATIVE, NATIVE_TEXT)])
    sources = (labelled, "--native", native, "--swapped", native, "--voice", "piper:en_US-john-medium")
    assert run("bench", "detection", *sources, "--types", "ja.r-l", "--per-type", 2, "-o", tmp_path).code == 0
    figures = json.loads((tmp_path / "detection.json").read_text())
    assert (figures["labelled"]["failed"], figures["labelled"]["mean_recall"]) == (1, 0.5)
    assert figures["native"]["types"]["ja.r-l"]["false_rejection"] == 0
    assert (figures["swapped"]["mean_recall"], figures["swapped"]["types"]["ja.r-l"]["twins_flagged"]) == (1, 0)
    assert figures["synthetic"]["recordings"] == 4 and (tmp_path / "swapped-calibration.png").exists()


def test_l2arctic_on_a_file_written_to_its_documented_format(tmp_path):
    pipeline = deaf_pipeline()
    phones = ["sil", "R, L, S", "EH1", "D_", "sil,AH,a", "sp", "K", "AE1,err,s", "T,sil,d"]
    grid = textgrid.Textgrid()
    grid.addTier(textgrid.IntervalTier("words", [(1, 5, "red"), (6, 9, "cat")], 0, 9))
    grid.addTier(textgrid.IntervalTier("phones", [(at, at + 1, label) for at, label in enumerate(phones)], 0, 9))
    for speaker in ("ABC", "NJS", "suitcase_corpus"):
        (tmp_path / speaker / "annotation").mkdir(parents=True)
        grid.save(str(tmp_path / speaker / "annotation/a1.TextGrid"), "long_textgrid", True)
    (tmp_path / "ABC/annotation/a2.TextGrid").write_text("damaged")
    splits = {split: read_l2_arctic(tmp_path, pipeline.dictionary, split) for split in ("all", "train", "test")}
    assert [[item.speaker for item in own] for own in splits.values()] == [["ABC", "NJS"], ["ABC"], ["NJS"]]
    (item,) = splits["test"]
    assert item.l1 == "spanish" and all(word.is_whole for word in item.words.values())
    assert [label for word in item.words.values() for label in word.labels if label.verdict != "right"] == [
        (0, "R", "L", "wrong"),
        (3, None, "AH", "wrong"),
        (1, "AE", "AE", "unclear"),
        (2, "T", None, "wrong"),
    ]
    case = transcribed_case(splits["train"][0], pipeline.finder, pipeline.dictionary)
    assert (case.recording.speaker, case.recording.phones) == ("ABC", ("R EH1 D", "K AE1 T"))
    assert list(map(str, case.errors)) == ["1.1:ja.r-l", "1.3:ja.final-vowel", "2.2:other"]
    assert list(map(str, case.excused)) == ["2.3:other"]

    # A detector that hears the first three misses the unreleased T, which only the corpus calls an error.
    result = make_result("red cat", {0: "L EH D AH", 1: "K IY T"})
    figures = figures_by_labels("l2", [case], [result], ["ja.r-l"])
    assert [own["types"]["any type"]["recall"] for own in figures.values()] == [1, 0.75]
    assert list(figures) == ["l2", "l2-all-labels"]


def test_a_site_that_a_table_does_not_mention_is_right_only_in_a_complete_row(tmp_path):
    result = make_result("red light", {0: "L EH D", 1: "R AY T"})

    def figures(twins, complete):
        rows = [("audio", "text", "errors", "twins", "complete"), ("a.wav", "red light", "1:ja.r-l", twins, complete)]
        cases = labelled_cases(write_table(tmp_path / "labels.csv", rows), deaf_pipeline().finder)
        row = figures_by_labels("own", cases, [result], ["ja.r-l"])["own"]["types"]["ja.r-l"]
        return row["recall"], row["false_alarms"], row["precision"]

    assert figures("", "") == pytest.approx((1, 0, np.nan), nan_ok=True)
    assert figures("2:ja.r-l", "") == figures("", "Yes") == (1, 1, 0.5)
    with pytest.raises(CaplError, match="row 2: .*yes or no"):
        figures("", "mostly")


def test_a_mark_counts_whatever_its_probability():
    result = make_result("red light", {0: "L EH D"})
    sites = tuple(replace(site, probability=0.35) for site in result.words[0].sites)
    result = replace(result, words=(replace(result.words[0], sites=sites), result.words[1]))
    case = Case(Recording("a", NATIVE, "red light"), (Label(0, "ja.r-l"),))
    assert figures_by_labels("own", [case], [result], ["ja.r-l"])["own"]["types"]["any type"]["f1"] == 1


@pytest.mark.parametrize("label", ["2:ja.r-l", "1.2:ja.r-l", "1.4:other", "2:stress", "3:other"])
def test_a_label_that_cannot_apply_to_its_word_is_an_error(label, tmp_path):
    rows = [("audio", "text", "errors"), ("a.wav", "red cat", "1.1:ja.r-l 2.3:other"), ("b.wav", "red cat", label)]
    with pytest.raises(CaplError, match="row 3: "):
        labelled_cases(write_table(tmp_path / "labels.csv", rows), deaf_pipeline().finder)


@pytest.mark.slow
def test_a_failed_recording_counts_against_the_scores(run, tmp_path):
    split = toy_speechocean(tmp_path / "corpus")

    def measure():
        assert run("bench", "scores", split, "-o", tmp_path, "--cache", tmp_path / "cache").code == 0
        return json.loads((tmp_path / "scores.json").read_text())

    before = measure()
    (split.parent / "WAVE/0.WAV").write_bytes(b"")
    after = measure()
    # Two recordings under six made-up scores can reach no higher r than this.
    assert before["agreement"]["sentence total"]["r"] == pytest.approx(0.926, abs=0.001)
    assert after["agreement"]["sentence total"]["r"] < 0.3
    assert after["refused"] == 1 and after["agreement"]["phone"]["count"] == before["agreement"]["phone"]["count"]
