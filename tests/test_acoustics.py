import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import ROOT, write_table
from factories import make_result
from scipy.signal import lfilter
from test_compare import table

from capl.audio.decoding import encode, load_audio
from capl.audio.formants import formants, power_spectra
from capl.core.frames import RATE
from capl.corpus.readers import read_corpus
from capl.export.acoustics import rhythm

PRAAT = """Read from file: "sound.wav"
To Formant (burg): 0.01, 5, {ceiling}, 0.025, 50
times# = {{{times}}}
for at to size(times#)
    f1 = Get value at time: 1, times#[at], "hertz", "linear"
    f2 = Get value at time: 2, times#[at], "hertz", "linear"
    appendInfoLine: f1, " ", f2
endfor
"""


@pytest.mark.parametrize(
    ("pitch", "resonances", "ceiling"),
    [(110, (300, 2250, 2900, 3500, 4500), 5000), (200, (850, 1250, 2800, 3900, 4950), 5500)],
)
def test_a_synthetic_vowels_formants_are_found(pitch, resonances, ceiling):
    sound = lfilter([1], [1, -0.97], np.arange(RATE // 2) % round(RATE / pitch) == 0)
    for hertz in (*resonances, 6000, 7200):
        pole = np.exp((2j * hertz - 100) * np.pi / RATE)
        sound = lfilter([1], np.poly([pole, pole.conjugate()]), sound)
    assert formants(power_spectra(sound / sound.max(), [0.25]), ceiling)[0] == pytest.approx(resonances[:2], abs=50)
    assert np.isnan(formants(power_spectra(np.zeros(RATE), [0.5]), ceiling)).all()


def test_rhythm_joins_neighbouring_vowels_and_leaves_out_pauses():
    result = make_result("Go out, Sam.")
    edges = iter([(0, 0.1), (0.1, 0.2), (0.2, 0.4), (0.4, 0.5), (0.5, 0.6), (0.6, 0.7), (1.5, 1.8)])
    words = [
        replace(
            word, phones=[replace(own, **dict(zip(("start", "end"), next(edges), strict=True))) for own in word.phones]
        )
        for word in result.words
    ]
    assert rhythm([replace(result, words=words)]) == {"percent_v": 40, "npvi": 100}


@pytest.mark.slow
def test_vowels_are_measured_and_drawn_until_the_speaker_is_forgotten(run, tmp_path):
    audio, out = tmp_path / "audio", tmp_path / "tables"
    shutil.copytree(ROOT / "examples/study/post", audio, ignore=shutil.ignore_patterns("s[123]*"))
    run("batch", audio, "--text-file", ROOT / "examples/study/text.txt", "-o", tmp_path / "b", "--workers", 1)
    (audio / "s6.opus").unlink()
    groups = ("--speakers", ROOT / "examples/study/speakers.csv", "--by", "group")
    assert "1 audio files are gone" in run("export", tmp_path / "b", "--acoustics", *groups, "-o", out).err
    vowels = table(out / "vowels.csv")
    assert table(out / "phones.csv")[0].keys() < vowels[0].keys()
    assert {row["speaker"]: row["ceiling"] for row in vowels} == {"s4": "5000", "s5": "5500", "s6": ""}
    front, back = (table(out / "vowels.csv", speaker="s5", word=word, stress="1")[0] for word in ("Please", "long"))
    assert float(front["f2_z"]) > 0 > float(back["f2_z"]) and float(front["f1"]) < float(back["f1"])
    assert all(30 < float(row["percent_v"]) < 60 for row in table(out / "speaker_scores.csv"))
    assert len(list(map(ElementTree.parse, out.rglob("*.svg")))) == 4

    run("forget", "s5", out)
    assert not table(out / "vowels.csv", speaker="s5") and not list(out.glob("charts/s5*"))
    run("export", tmp_path / "b", "-o", out)
    assert not (out / "vowels.csv").exists() and not list(out.rglob("*.svg"))


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("praat"), reason="needs the program praat")
def test_natives_stressed_vowels_have_praats_formants(shared, run, tmp_path):
    recordings = {own.speaker: own for own in read_corpus(shared("librispeech/test")) if len(own.text) < 100}.values()
    rows = [(own.id, own.audio, own.text, own.speaker) for own in recordings]
    corpus = write_table(tmp_path / "corpus.csv", [("id", "audio", "text", "speaker"), *rows])
    run("batch", corpus, "-o", tmp_path / "b", "--workers", 1)
    run("export", tmp_path / "b", "--acoustics", "-o", tmp_path)
    gaps = []
    for recording in recordings:
        vowels = [row for row in table(tmp_path / "vowels.csv", id=recording.id, stress="1") if row["f1"]]
        times = ", ".join(str((float(row["start"]) + float(row["end"])) / 2) for row in vowels)
        (tmp_path / "sound.wav").write_bytes(encode(load_audio(recording.audio), "wav", "pcm_s16le"))
        (tmp_path / "measure.praat").write_text(PRAAT.format(ceiling=vowels[0]["ceiling"], times=times))
        lines = subprocess.check_output(["praat", "--run", tmp_path / "measure.praat"], text=True).splitlines()
        gaps += list(abs(np.loadtxt(lines, ndmin=2) - [(float(row["f1"]), float(row["f2"])) for row in vowels]))
    assert len(gaps) > 30 and (np.median(gaps, axis=0) < (30, 70)).all()
