import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from conftest import NATIVE, NATIVE_TEXT, write_table
from factories import deaf_pipeline, make_reading

from capl.analysis.level.model import LevelModel
from capl.core.errors import CaplError
from capl.core.options import Options
from capl.core.result import SiteResult
from capl.corpus.transcribed import match_phones, pair_labels, read_transcribed, read_unlabelled
from capl.lab.bench.running import Bench
from capl.lab.bench.transcribed import by_group, mistakes, pack_figures, transcribed_figures
from capl.lab.experiment.own_packs import OwnPacks
from capl.lab.train.levels.japanese_means import with_japanese_means

HEADER = ("speaker", "word", "spelling", "phone", "expected", "said", "verdict")
TEXT = "Please bring the very thick book for him."
# "IH>IY" is wrong, "IH?IY" is unclear, and "+AH" is added.
RIGHT = ["P L IY Z", "B R IH NG", "DH AH", "V EH R IY", "TH IH K", "B UH K", "F AO R", "HH IH M"]


def label_rows(speaker, words, text=TEXT):
    for number, (spelling, labels) in enumerate(zip(text.lower().rstrip(".").split(), words, strict=False), 1):
        phone = 0
        for label in labels.split():
            expected, _, said = label.replace("?", ">").replace("+", ">").partition(">")
            phone += bool(expected)
            verdict = "unclear" if "?" in label else "right" if label == expected else "wrong"
            yield speaker, number, spelling, phone, expected, expected if verdict == "right" else said, verdict


def read(folder, readings, rows=None):
    speakers = [(name, f"{name}.wav", TEXT, name, "Korean", "2.5") for name in readings]
    corpus = write_table(folder / "speakers.csv", [("id", "audio", "text", "speaker", "l1", "rating"), *speakers])
    labels = [
        row for name, own in readings.items() for row in label_rows(name, (dict(enumerate(RIGHT)) | own).values())
    ]
    table = write_table(folder / "phones.csv", [HEADER, *labels, *(rows or ())])
    return read_transcribed(corpus, table, deaf_pipeline().dictionary)


def saying(said):
    def assess(item, samples):
        if item.speaker not in said:
            raise CaplError("refused")
        reading = make_reading(TEXT, said[item.speaker])
        return reading, deaf_pipeline().analyse(reading)

    return assess


def run_with(assess, items):
    bench = Bench(Options("ko"))
    bench.assess = assess
    return bench.run(items)


def test_the_reader_gives_each_recording_its_labels(tmp_path):
    (item,) = read(tmp_path, {"a": {0: "+AH P L>R IY Z> +OW", 2: ""}})
    assert (item.speaker, item.l1, item.rating, item.is_learner) == ("a", "korean", 2.5, True)
    assert list(item.words) == [0, 1, 3, 4, 5, 6, 7]
    wrong = [label[:3] for label in item.words[0].labels if label.verdict == "wrong"]
    assert wrong == [(0, None, "AH"), (1, "L", "R"), (3, "Z", None), (4, None, "OW")]
    assert OwnPacks(deaf_pipeline()).code(item.l1) == "ko" and OwnPacks(deaf_pipeline()).code("akan") == "ja"


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("a", 9, "", 1, "P", "P", "right"), "no word number 9"),
        (("a", 3, "this", 1, "DH", "D", "wrong"), "is 'the', not 'this'"),
        (("a", 3, "the", 1, "S", "D", "wrong"), "has no S at number 1"),
        (("a", 3, "the", 3, "AH", "", "wrong"), "has no AH at number 3"),
        (("a", 3, "the", 3, "", "AH", "wrong"), "has no phone at number 3"),
        (("a", 1, "please", 1, "P", "B", "wrong"), "labelled twice"),
        (("a", 3, "the", 1, "DH", "DH", "wrong"), "cannot be wrong"),
        (("a", 3, "the", 1, "DH", "XX", "wrong"), "'XX' in the column said"),
        (("a", 3, "the", 1, "DH", "D", "bad"), "must be right, wrong or unclear"),
    ],
)
def test_a_label_that_cannot_apply_is_an_error(row, message, tmp_path):
    with pytest.raises(CaplError, match=f"phones.csv, row 26: .*{message}"):
        read(tmp_path, {"a": {2: ""}}, [row])


def test_the_corpus_may_be_a_part_of_what_was_labelled(tmp_path, capsys):
    absent = [("b", 3, "the", 1, "DH", "D", "wrong")]
    assert [item.speaker for item in read(tmp_path, {"a": {}}, absent)] == ["a"]
    assert "lacks them: 'b'" in capsys.readouterr().err
    write_table(tmp_path / "phones.csv", [HEADER, *absent])
    with pytest.raises(CaplError, match="no recording or speaker that .* labels, such as 'b'"):
        read_transcribed(tmp_path / "speakers.csv", tmp_path / "phones.csv", deaf_pipeline().dictionary)


def test_a_gain_that_every_speaker_shares_is_sure_though_the_speakers_differ(tmp_path):
    wrong = {1: "B R>L IH NG", 3: "V>B EH R IY", 4: "TH>S IH K", 5: "B>P UH K"}
    heard = [(1, "B L IH NG"), (3, "B EH R IY"), (4, "S IH K"), (5, "P UH K")]
    items = read(tmp_path, dict.fromkeys("abcd", wrong))
    worse, better = ({name: dict(heard[: at + more]) for at, name in enumerate("abcd")} for more in (0, 1))
    figures = pack_figures(("none", "ko"), run_with(saying(worse), items), run_with(saying(better), items))
    assert figures["difference"]["intervals"]["recall"] == pytest.approx((0.25, 0.25))
    assert figures["packs"]["none"]["intervals"]["recall"][1] > figures["packs"]["ko"]["intervals"]["recall"][0]


@pytest.mark.slow
def test_the_command_compares_two_packs_on_one_language(run, tmp_path):
    speakers = [(NATIVE, NATIVE_TEXT, name, name, l1) for name, l1 in (("a", "Korean"), ("b", "korean"), ("c", "Thai"))]
    write_table(tmp_path / "speakers.csv", [("audio", "text", "id", "speaker", "l1"), *speakers])
    labels = [row for name in "abc" for row in label_rows(name, ["AY", "", "S>F IY"], NATIVE_TEXT)]
    command = ("bench", "detection", "--transcribed", write_table(tmp_path / "phones.csv", [HEADER, *labels]))
    assert "ko less none" in run(*command, "--where", "L1=korean", "--packs", "none", "ko", "-o", tmp_path / "out").out
    assert json.loads((tmp_path / "out/detection.json").read_text())["transcribed-packs"]["speakers"] == 2
    assert "no recording has l1=welsh" in run(*command, "--where", "l1=welsh").err


def test_labels_follow_the_pronunciation_that_was_chosen(tmp_path):
    assert match_phones(["HH", "IH", "M"], ["IH", "M"]) == [None, 0, 1]
    (item,) = read(tmp_path, {"a": {6: "F AO R +AH"}})
    parts = make_reading(TEXT, {6: "F ER"}).parts[6]
    assert parts[0].form.pronunciation.phones == ("F", "ER")
    assert [paired.position for paired in pair_labels(item.words[6], parts)] == [1, 3, None, 4]


def test_each_clear_phone_counts_once_and_each_word_once_for_added_sounds(tmp_path):
    labels = {0: "P +UW L>R IY Z +UW", 1: "B R IH?IY NG", 3: "V>W EH R IY", 4: "TH>T IH K", 7: "HH IH M ?AH"}
    said = {0: "P UW R IY Z UW", 1: "B R IY NG", 3: "B EH R IY", 5: "P UH K", 7: "HH IH M UW"}
    outcomes = run_with(saying({"a": said}), read(tmp_path, {"a": labels}))
    figures = transcribed_figures(outcomes)
    learners = figures["groups"]["learners"]
    assert (learners["errors"], learners["found"], learners["false_alarms"]) == (4, 3, 1)
    assert (learners["f1"], learners["heard_right"], learners["right_flagged"]) == pytest.approx((0.75, 2 / 3, 1 / 22))
    assert figures["kinds"]["added"]["errors"] == 1 and figures["kinds"]["consonant changed"]["recall"] == 2 / 3
    assert figures["changes"]["TH as T"]["recall"] == 0 and figures["languages"]["korean"]["f1"] == 0.75
    header, *rows = mistakes(by_group(outcomes))
    columns = [header.index(name) for name in ("spelling", "phone", "outcome", "expected", "said", "heard")]
    listed = [[row[column] for column in columns] for row in rows]
    assert listed == [["thick", 1, "miss", "TH", "T", ""], ["book", 1, "false alarm", "B", "B", "P"]]


def test_a_gap_is_right_only_where_someone_looked(tmp_path):
    said = {0: "P UW L IY Z", 1: "B R IH NG UW", 4: "TH IH K UW", 5: "B UH K UW"}
    rejected = [("a", 5, "thick", 3, "", "UW", "right"), ("a", 6, "book", 1, "", "UW", "right")]
    (item,) = read(tmp_path, {"a": {1: "B R", 4: "", 5: ""}}, rejected)
    assert [item.words[index].is_whole for index in (0, 1, 4)] == [True, False, False]
    (outcome,) = run_with(saying({"a": said}), [item])
    assert [trial.word for trial in outcome.trials if trial.marked] == [0, 4]


def test_a_refused_recording_and_a_skipped_word_miss_their_errors(tmp_path):
    items = read(tmp_path, {name: {1: "B R>L IH NG +UW"} for name in "abc"})
    said = {"a": {1: "B L IH NG UW"}, "b": {1: ""}}
    learners = transcribed_figures(run_with(saying(said), items))["groups"]["learners"]
    assert (learners["refused"], learners["errors"], learners["found"], learners["precision"]) == (1, 6, 2, 1)


def test_the_auc_is_of_the_evidence_and_stress_is_no_phone_error(tmp_path):
    def only_stress(item, samples):
        reading, result = saying({"a": {1: "B L IH NG"}})(item, samples)
        stress = SiteResult("stress", "EH", "EH", 0.9, 1, 0, 1, "serious")
        words = [replace(word, errors=(stress,) if word.text == "very" else ()) for word in result.words]
        return reading, replace(result, words=tuple(words))

    figures = transcribed_figures(run_with(only_stress, read(tmp_path, {"a": {1: "B R>L IH NG"}})))
    learners = figures["groups"]["learners"]
    assert (learners["found"], learners["false_alarms"]) == (0, 0)
    assert learners["auc"] == figures["changes"]["R as L"]["auc"] == 1


@pytest.mark.slow
def test_the_command_hears_natives_at_8_khz_too_and_lists_mistakes(run, tmp_path):
    speakers = [("audio", "text", "speaker", "l1", "country"), (NATIVE, NATIVE_TEXT, "n", "english", "usa")]
    write_table(tmp_path / "speakers.csv", speakers)
    table = write_table(tmp_path / "phones.csv", [HEADER, *label_rows("n", ["AY", "", "S>F IY"], NATIVE_TEXT)])
    assert run("bench", "detection", "--transcribed", table, "-o", tmp_path / "out").code == 0
    groups = json.loads((tmp_path / "out/detection.json").read_text())["transcribed"]["groups"]
    assert list(groups) == ["US natives", "US natives at 8 kHz"]
    assert (groups["US natives"]["errors"], groups["US natives"]["right_flagged"]) == (1, 0)
    with (tmp_path / "out/transcribed-mistakes.csv").open(encoding="utf-8-sig") as file:
        first = next(csv.DictReader(file))
    assert (first["spelling"], first["outcome"], first["said"]) == ("see", "miss", "F")


def test_transcriptions_without_audio_give_the_level_means(tmp_path):
    types = deaf_pipeline().pack.types
    others = LevelModel("", "ja", None, types, np.full(5, 0.2), np.full((len(types), 5), 0.01), np.ones(len(types)))

    def r_l_mean(said):
        heard = [(item, 4) for item in read(tmp_path, {f"s{number}": said for number in range(30)})]
        return with_japanese_means(others, heard, tmp_path / "phones.csv", deaf_pipeline()).means[
            types.index("ja.r-l"), 3
        ]

    both, one = r_l_mean({1: "B R>L IH NG", 3: "V EH R>L IY"}), r_l_mean({1: "B R>L IH NG", 3: "V EH R IY"})
    assert both > 0.3 and one == pytest.approx(both / 2, abs=0.02)


def test_a_repeated_row_keeps_each_speaker_with_their_own_columns(tmp_path):
    rows = [("a.wav", TEXT, "Korean"), ("a.wav", TEXT, "Korean"), ("b.wav", TEXT, "Thai")]
    items = read_unlabelled(write_table(tmp_path / "speakers.csv", [("audio", "text", "l1"), *rows]))
    assert [(item.recording.id, item.l1) for item in items] == [("a.wav", "korean"), ("b.wav", "thai")]


def test_a_manifest_may_say_who_its_speakers_are(tmp_path):
    (tmp_path / "manifest.json").write_text('{"audio_filepath": "a.wav", "text": "red", "l1": "English"}\n')
    assert [item.is_us_native for item in read_unlabelled(tmp_path / "manifest.json")] == [True]
