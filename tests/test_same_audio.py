"""One recording that two students handed in."""

import numpy as np
import pytest
from conftest import LEARNER, LEARNER_TEXT
from scipy.signal import resample_poly

from capl.audio.decoding import encode, load_audio
from capl.core.frames import RATE
from capl.core.stored import Batch

pytestmark = pytest.mark.slow


def test_a_re_encoded_copy_is_told_and_another_reading_is_not(tmp_path, run):
    samples = load_audio(LEARNER)
    (folder := tmp_path / "homework").mkdir()
    (folder / "Aki.opus").write_bytes(LEARNER.read_bytes())
    (folder / "Ben.mp3").write_bytes(encode(np.r_[np.zeros(RATE // 3, np.float32), samples / 2], "mp3", "mp3", 32_000))
    # The same voice at nearly the same pace is as near as another reading can come.
    (folder / "Cy.flac").write_bytes(encode(resample_poly(samples, 101, 100).astype(np.float32), "flac", "flac"))
    (tmp_path / "text.txt").write_text(LEARNER_TEXT)
    said = run("batch", folder, "--text-file", tmp_path / "text.txt", "-o", tmp_path / "out", "--workers", 1).err
    assert "'Aki', 'Ben' handed in the same audio" in said
    assert Batch.open(tmp_path / "out").columns() == {"Aki": {"same_audio": "1"}, "Ben": {"same_audio": "1"}}
    assert "'Aki', 'Ben' handed in the same audio" in run("report", tmp_path / "out", "-o", tmp_path / "report").err


def test_a_dialogues_two_speakers_share_their_recording_by_right(tmp_path, run):
    first, second = LEARNER_TEXT.split(" had ")
    rows = [f'{LEARNER},"A: {first}\nB: had {second}",{name},{name}\n' for name in "AB"]
    (tmp_path / "pairs.csv").write_text("audio,text,speaker,role\n" + "".join(rows))
    said = run("batch", tmp_path / "pairs.csv", "-o", tmp_path / "out", "--workers", 1).err
    assert "2 assessed" in said and "same audio" not in said
