import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from conftest import LEARNER, LEARNER_TEXT, NATIVE, NATIVE_TEXT, write_table
from factories import deaf_pipeline, make_reading
from toy_data import toy_data, toy_librispeech, toy_speechocean

import capl
from capl.analysis.sounds.analysis import SoundAnalysis
from capl.analysis.sounds.changes import CONTEXTS
from capl.core.options import Options
from capl.core.phones import LABEL_OF
from capl.lab.experiment.data import Data
from capl.lab.train import recipe
from capl.lab.train.decisions.adapt import adapt
from capl.lab.train.decisions.labelled import all_right
from capl.lab.train.decisions.limits import Outcomes, tune_mark
from capl.lab.train.encoder import fit
from capl.lab.train.encoder.natives import Labelled, LabelledWord, SplicedVoice
from capl.lab.train.graph import run_stages
from capl.lab.train.work import Work
from capl.models.folder import CALIBRATION, DEFAULT_FOLDER, RECOGNIZER, ModelFolder
from capl.packs.rules import parse_rule
from capl.recognizer.network import read_tensors, under
from capl.voices.accents import Accent


@pytest.mark.slow
def test_the_recipe_fits_every_shipped_file_and_installs_last(tmp_path, monkeypatch):
    """A few seconds teach a new recognizer nothing, so it starts from the shipped one."""
    monkeypatch.setattr(fit.examples, "POOL_FRAMES", 1200)
    options, tree = Options(transcriber="openai/whisper-tiny"), tmp_path / "tree"
    work = Work(Data(toy_data(tmp_path / "data")), tmp_path / "work", options, scale=0.002, teacher=DEFAULT_FOLDER)
    stages = recipe.all_stages()
    assert run_stages(stages, work) == [stage.name for stage in stages]
    assert run_stages(stages, work) == []

    (tree / "plugins").mkdir(parents=True)
    recipe.install(work, tree)
    installed = tree / "capl/models/default"
    shipped = {file.name for file in DEFAULT_FOLDER.iterdir()}
    assert {file.name for file in installed.iterdir()} == shipped - {"README.md"}
    result = capl.load(model=installed)(NATIVE, NATIVE_TEXT)
    assert result.notes == () and result.score and result.intelligibility and result.fluency


def test_the_shipped_models_are_current(run):
    finished = run("train", "status")
    assert finished.code == 0 and "current" in finished.out and "not recorded" not in finished.out


def test_a_stale_mix_says_so(run, tmp_path):
    folder = shutil.copytree(DEFAULT_FOLDER, tmp_path / "model")
    stored = json.loads((folder / CALIBRATION).read_text())
    (folder / CALIBRATION).write_text(json.dumps(stored | {"limits": stored["limits"] | {"mark": 0.9}}))
    finished = run("train", "status", "--model", folder)
    assert finished.code == 1 and f"stale: {CALIBRATION}" in finished.out
    (note,) = capl.Pipeline(capl.pipeline.Options(model=str(folder))).analyse(make_reading(NATIVE_TEXT)).notes
    assert "stale" in note and "scorer.safetensors" in note


@pytest.fixture
def corpora(tmp_path):
    return ("--native", toy_librispeech(tmp_path / "natives"), "--learner", toy_speechocean(tmp_path / "learners"))


@pytest.mark.slow
def test_the_commands_train_a_recognizer_that_survives_a_kill(run, corpora, tmp_path, monkeypatch):
    speech = ("--voice", "piper:en_US-john-medium", "--texts", corpora[1], "--minutes", 0.1, "-o", tmp_path / "speech")
    assert run("train", "speech", *speech).code == 0
    assert run("train", "splices", *corpora[:2], "--minutes", 0.01, "-o", tmp_path / "splices").code == 0
    assert json.loads((tmp_path / "splices/speech.jsonl").read_text())["spoken"].startswith(("AY", "AA"))

    def save_and_die(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    save = fit._save
    monkeypatch.setattr(fit, "_save", save_and_die)
    monkeypatch.setattr(fit.examples, "POOL_FRAMES", 1200)
    command = ("train", "recognizer", *corpora, "--spoken", tmp_path / "speech/speech.jsonl", "--epochs", 1)
    command += ("--cache", tmp_path / "cache", "-o", tmp_path / "model")
    assert run(*command).code == 130
    monkeypatch.setattr(fit, "_save", save)
    finished = run(*command)
    assert finished.code == 0 and "natives: current" in finished.err and "recognizer: resuming" in finished.err
    trained, shipped = (read_tensors(folder / RECOGNIZER) for folder in (tmp_path / "model", DEFAULT_FOLDER))
    assert not torch.equal(trained["upper.blocks.0.project.weight"], shipped["upper.blocks.0.project.weight"])
    assert not under(trained, "judge")  # or it would outlast the training of a new one
    own = capl.load(model=tmp_path / "model")
    assert own(NATIVE, NATIVE_TEXT).completeness == 1
    assert own.folder.recording_limits() == ModelFolder.find().recording_limits()
    assert "already holds a model" in run(*command).err


@pytest.mark.slow
def test_a_refitted_scorer_follows_its_experts_and_keeps_stress(run, corpora, tmp_path):
    assert run("train", "scorer", *corpora, "-o", tmp_path / "model").code == 0
    refitted = capl.load(model=tmp_path / "model")
    native, learner = refitted(NATIVE, NATIVE_TEXT), refitted(LEARNER, LEARNER_TEXT)
    assert native.score > learner.score and learner.error_rates["stress"].sites and native.fluency.score
    assert run("train", "delivery", *corpora, "--model", tmp_path / "model", "-o", tmp_path / "again").code == 0
    assert run("train", "status", "--model", tmp_path / "again").code == 0


def test_one_error_more_does_not_move_the_mark_where_many_limits_do_as_well():
    def mark(*faint):
        probabilities = np.r_[np.full(2000, 0.1), np.full(500, 0.7), faint]
        odds = probabilities / (1 - probabilities)
        return tune_mark([Outcomes(odds, 0 * odds, probabilities > 0.1, np.ones(len(odds), bool))], 0.9)[0]

    assert mark() == mark(0.21) == pytest.approx(0.4, abs=0.05)


def test_adapting_learns_what_a_teacher_lets_pass():
    start = deaf_pipeline().analysis(SoundAnalysis).calibration
    reading = make_reading("the light on the road", {0: "D AH", 1: "R AY T", 3: "D AH"})
    item = all_right(reading)
    is_l, is_dh = (item.changes.context == CONTEXTS.index(name) for name in ("L onset", "DH onset"))
    item.truth[is_l] = LABEL_OF["R"]
    adapted = adapt([item] * 40, start)

    def marked(calibration):
        doubts = item.changes.at_each_place(
            item.changes.probabilities(calibration.log_odds(item.changes, item.conditions))
        )
        return doubts >= calibration.limits.mark

    assert adapted.gains and marked(start)[is_dh].all()
    assert (marked(adapted.calibration) == is_l).all()


@pytest.mark.slow
def test_an_adapted_folder_is_whole_and_current(run, tmp_path):
    names = ("first", "second")
    corpus = write_table(
        tmp_path / "c.csv", [("id", "audio", "text"), *((own, LEARNER, LEARNER_TEXT) for own in names)]
    )
    rows = [(name, 2, 1, "TH", "S", "wrong") for name in names]
    said = write_table(tmp_path / "said.csv", [("speaker", "word", "phone", "expected", "said", "verdict"), *rows])
    finished = run("train", "adapt", corpus, "--transcribed", said, "-o", tmp_path / "model")
    assert finished.code == 0 and "cross-validated" in finished.out
    assert run("train", "status", "--model", tmp_path / "model").code == 0
    result = capl.load(model=tmp_path / "model")(LEARNER, LEARNER_TEXT)
    assert (
        not result.notes and result.score and not result.intelligibility.general and result.error_rates["stress"].sites
    )


def test_a_splice_takes_the_speakers_own_sound():
    levels = {"R": 1, "L": 2, "OW": 3, "D": 4}

    def recording(*phones):
        samples = np.repeat([0, *map(levels.get, phones), 0], 1000).astype(np.float32)
        return Labelled(samples, "a", [LabelledWord("word", phones, 1000 * np.arange(1, len(phones) + 2))])

    road, low = recording("R", "OW", "D"), recording("L", "OW")
    habits = ((parse_rule("R -> L"), 1.0), (parse_rule("D -> T"), 1.0))
    spliced = SplicedVoice([road, low]).respeak(road, Accent(habits, 0, 0), np.random.default_rng(0))
    assert spliced.phrase == [["L", "OW", "D"]]  # the speaker never said a T
    assert np.count_nonzero(spliced.samples == levels["L"]) > 800 > np.count_nonzero(spliced.samples == levels["R"])


_FORKS_AFTER_USING_THREADS = """
import torch
from capl.lab.experiment.parallel import in_processes
torch.set_num_threads(2)
values = torch.ones(1_000_000)
values.log()
print(list(in_processes(lambda _: values.log().sum().item(), [1, 2], 2, "")))
"""


@pytest.mark.slow
def test_jobs_do_not_wait_for_the_parents_threads():
    finished = subprocess.run([sys.executable, "-c", _FORKS_AFTER_USING_THREADS], capture_output=True, timeout=120)
    assert finished.stdout.strip() == b"[0.0, 0.0]"
