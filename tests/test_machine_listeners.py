"""The stage that labels words, with a stand-in for Whisper."""

import json

import numpy as np
import pytest
from conftest import NATIVE, NATIVE_TEXT

from capl.lab.experiment.data import Data
from capl.lab.train.words import listeners
from capl.lab.train.words.listeners import HEARD, ITEMS, Item, labelled
from capl.lab.train.work import Work


def write_items(folder, items):
    (folder / HEARD).mkdir(parents=True)
    (folder / ITEMS).write_text(json.dumps([item._asdict() for item in items]))


def test_chances_become_shares_of_listeners(tmp_path):
    texts = {"learner": "a b", "native": "a b", "synthetic": "a", "cut": "a"}
    write_items(tmp_path, [Item(kind, f"{kind}.flac", text, "s", "ja") for kind, text in texts.items()])
    (tmp_path / HEARD / "0-0.json").write_text(json.dumps({0: [0.1, 0.8], 1: [0.2, 0.9], 2: [0.81], 3: [0.04]}))
    (tmp_path / HEARD / "1-0.json").write_text(json.dumps({0: [0.3, 0.6]}))
    shares = [share for _, heard in labelled(tmp_path) for share in heard.rates.values()]
    assert shares == pytest.approx([0.3, 0.8, 1, 1, 0.9, 0.2])


@pytest.mark.slow
def test_a_killed_stage_listens_only_to_what_is_left(tmp_path, monkeypatch):
    write_items(tmp_path / "listeners", [Item("learner", str(NATIVE), NATIVE_TEXT, "s", "ja")] * 20)
    heard = []

    def listen(clip, sentences):
        assert len(clip) <= 30 * 16000
        if len(heard) == 1:
            heard.append(0)
            raise KeyboardInterrupt
        heard.append(len(sentences))
        return [[0.5] * len(words) for words in sentences]

    monkeypatch.setattr("capl.lab.train.words.listeners.Whisper", lambda size: listen)
    monkeypatch.setattr(listeners, "PANEL", (("base", True),))
    with pytest.raises(KeyboardInterrupt):
        listeners.run(Work(Data(), tmp_path))
    listeners.run(Work(Data(), tmp_path))
    assert sum(heard) == len(labelled(tmp_path / "listeners")) == 20


@pytest.mark.slow
def test_words_are_cut_at_their_quietest_edges():
    from capl.lab.train.words.listeners import cut_words

    clips = cut_words([Item("learner", str(NATIVE), NATIVE_TEXT, "s", "ja")], 2)
    assert [clip.item.kind for clip in clips] == ["cut"] * 2
    for clip in clips:
        assert clip.item.text in NATIVE_TEXT.split() and 0.25 < len(clip.samples) / 16000 < 1.2
        assert np.abs(clip.samples[:80]).max() < np.abs(clip.samples).max() / 2
