import shutil

import numpy as np
import pytest
from conftest import LEARNER, NATIVE, write_table
from scipy.io import savemat

from capl.core.errors import CaplError
from capl.lab.experiment.data import Data


def put(path, content=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)
    return path


def test_a_missing_corpus_is_named_with_its_source_and_the_stages_that_need_it(tmp_path):
    (tmp_path / "LibriSpeech").mkdir()
    needs = {"encoder": ("librispeech", "speechocean762"), "scores": ("speechocean762",), "voices": ()}
    with pytest.raises(CaplError, match=r"lacks speechocean762 \(needed by encoder, scores; get it from [^)]*101\)\."):
        Data(tmp_path).require(needs)
    Data().require(needs)


def test_librispeech_as_published_is_split_by_speaker(tmp_path):
    for speaker in (61, 237):
        chapter = tmp_path / f"LibriSpeech/test-clean/{speaker}/7"
        put(chapter / f"{speaker}-7.trans.txt", f"{speaker}-7-0000 HELLO\n")
        put(chapter / f"{speaker}-7-0000.flac")
    data = Data(tmp_path)
    assert [[own.speaker for own in split] for split in (data.natives, data.natives_test)] == [["61"], ["237"]]


def test_japanese_words_as_published_and_as_a_table(tmp_path):
    folder = tmp_path / "published/japanese-vocabulary-pronunciation-audio/lib/ogg"
    sky, *_ = (put(folder / f"{name}.ogg") for name in ("空【そら】", "〜匹【ひき】", "気を付けて【きをつけて】"))
    assert Data(tmp_path / "published").japanese_words == [(sky, "空", "そら")]
    write_table(put(tmp_path / "japanese-words/items.csv"), [("audio", "word", "kana"), ("a.opus", "空", "そら")])
    assert Data(tmp_path).japanese_words == [(tmp_path / "japanese-words/a.opus", "空", "そら")]


def test_whole_rooms_and_noises_are_kept_for_the_test(tmp_path):
    for name, length in (("air_binaural_lecture_0_0_1", 48_000), ("air_phone_office_hhp_0", 24_000)):
        savemat(put(tmp_path / f"AIR_1_4/{name}.mat"), {"h_air": np.random.default_rng(0).normal(size=(1, length))})
    shutil.copy(NATIVE, put(tmp_path / "noise/city.opus"))
    for name in ("train", "wind"):
        shutil.copy(LEARNER, tmp_path / f"noise/{name}.opus")
    train, test = map(Data(tmp_path).surroundings, ("train", "test"))
    assert [[len(room) for room in own.rooms] for own in (train, test)] == [[8000], [16000]]
    assert (len(train.noises), len(test.noises)) == (2, 1)


def test_a_users_own_corpus_is_not_split(tmp_path):
    rows = [("audio", "text", "speaker"), ("a.wav", "red", "a"), ("b.wav", "red", "b")]
    data = Data(given={"natives": [write_table(tmp_path / "own.csv", rows)]})
    assert len(data.natives) == 2 and data.heard_natives == data.unheard_natives == data.natives


def test_the_archives_labels_are_made_from_its_ipa(tmp_path):
    def read(ipa):
        rows = [
            ("a.mp3", "these red bags", "english", "usa", "[ðiːz ɹɛd bæɡs]"),
            ("b.mp3", "these red bags", "ko", "", ipa),
        ]
        write_table(put(tmp_path / "accent-archive/speakers.csv"), [("audio", "text", "l1", "country", "ipa"), *rows])
        words = Data(tmp_path).archive[1].words
        return {index: [own[1:] for own in word.labels if own.verdict != "right"] for index, word in words.items()}

    assert read("d̪iz̥|lɛdo|bæ̃ɡs") == {
        0: [("DH", "D", "wrong"), ("Z", "Z", "unclear")],
        1: [("R", "L", "wrong"), (None, "OW", "wrong")],
        2: [("Z", "S", "unclear")],  # as the native says it
    }
    assert read("ðiz||bæɡ") == {0: [], 2: [("Z", None, "wrong")]}
    with pytest.raises(CaplError, match="row 3: its ipa has 2 words"):
        read("ðiz bæɡz")
