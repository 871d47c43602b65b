import csv
import shutil
import subprocess
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pytest

import capl
from capl.audio.decoding import load_audio
from capl.cli import main
from capl.corpus.readers import read_corpus
from capl.packs.hooks import Plugins
from capl.text.dictionary import Dictionary

ROOT = Path(__file__).parent.parent
# Both examples are synthetic speech. For real speech, use the fixture `shared`.
NATIVE, NATIVE_TEXT = ROOT / "examples/native.opus", "I can't see it in that light, said the old lawyer."
LEARNER, LEARNER_TEXT = ROOT / "examples/learner.opus", "You thought the dreadful place had you once more."
CORPORA = ("librispeech/test", "l2-arctic/train.csv", "accent-archive/speakers.csv", "listeners/items.csv")
TEN = [
    f"ja.{name}"
    for name in "wy-deletion ch-sh er-a r-l non-reduction v-b final-vowel ccv-vowel vcc-vowel f-h".split()  # noqa: SIM905
]


class Finished(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def run(capsys):
    """Runs the command line in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Finished(stopped.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def shared():
    """Gives the path of real speech under ../shared/data, and skips the test where that is missing."""

    def find(name):
        if not (path := ROOT.parent / "shared/data" / name).exists():
            pytest.skip(f"needs real speech: ../shared/data/{name}")
        return path

    return find


@pytest.fixture(scope="session")
def real(shared):
    """Gives the samples and the text of a recording, by its file's name."""
    recordings = {own.audio.stem: own for corpus in CORPORA for own in read_corpus(shared(corpus))}
    return cache(lambda name: (recordings[name].load(), recordings[name].text))


@pytest.fixture
def flite(tmp_path):
    def speak(text):
        if not shutil.which("flite"):
            pytest.skip("needs Flite")
        subprocess.run(["flite", "-voice", "rms", "-t", text, "-o", tmp_path / "said.wav"], check=True)
        return load_audio(tmp_path / "said.wav")

    return speak


@pytest.fixture(scope="session")
def real_native(shared):
    """A US native's reading of NATIVE_TEXT."""
    return load_audio(shared("librispeech/train/6829/68769/6829-68769-0002.opus"))


@pytest.fixture(scope="session")
def real_learner(shared):
    """A Mandarin speaker's reading of LEARNER_TEXT."""
    return load_audio(shared("speechocean762/WAVE/SPEAKER9606/096060010.opus"))


@pytest.fixture(scope="session")
def pipeline():
    return capl.load(device="cpu")


@pytest.fixture(scope="session")
def dictionary():
    return Dictionary()


@pytest.fixture(scope="session")
def plugins():
    return Plugins()


@pytest.fixture(scope="session")
def native():
    return load_audio(NATIVE)


@pytest.fixture(scope="session")
def native_result(pipeline, native):
    return pipeline(native, NATIVE_TEXT)


@pytest.fixture(scope="session")
def learner_result(pipeline):
    return pipeline(LEARNER, LEARNER_TEXT)


def write_table(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


def errors_of(result):
    return [(word.text, error.type, error.phone, error.heard) for word in result.words for error in word.errors]
