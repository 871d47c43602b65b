"""The judge's examples, its limits, and its place in a model folder."""

from dataclasses import asdict

import numpy as np
import pytest
from conftest import LEARNER, NATIVE, NATIVE_TEXT

import capl
from capl.audio.judged import Judged
from capl.corpus.recording import Recording
from capl.lab.experiment.data import Data
from capl.lab.train.judge.fit import cheapest_limit, fit_limits, gather, train
from capl.lab.train.work import Work
from capl.models.folder import JUDGE, ModelFolder
from capl.recognizer.builtin import load_network
from capl.recognizer.export import write_judge


def test_a_limit_spares_a_good_recording_only_while_that_is_cheaper():
    good, bad = [0.01] * 9 + [0.2], [0.1, 0.1, 0.8, 0.9]
    assert 0.01 < cheapest_limit(good, bad, cost=1) < 0.1 and 0.2 < cheapest_limit(good, bad, cost=30) < 0.8


def test_a_model_with_no_judge_still_assesses(native, tmp_path):
    ModelFolder.find().copy_recognizer(tmp_path)
    (tmp_path / JUDGE).unlink()
    assert capl.load(model=tmp_path, device="cpu")(native, NATIVE_TEXT).completeness == 1


@pytest.mark.slow
def test_a_trained_judge_is_stored_with_its_limits_and_finds_the_speech(tmp_path):
    ModelFolder.find().copy_recognizer(tmp_path)
    network = load_network(folder := ModelFolder.find(tmp_path))[0]
    recordings = [(Recording(audio.stem, audio, ""), True) for audio in (NATIVE, LEARNER)]
    examples, cues = gather(Work(Data(), tmp_path), network, recordings, copies=8)
    assert any(own.is_cut and own.truth[:, 1].any() for own in examples) and not examples[0].truth[:, 1:].any()
    network.judge = train(examples, cues, epochs=30)
    limits = fit_limits(network.judge, [], ["native", "learner"], examples, cues)
    write_judge(tmp_path, network, {"limits": asdict(limits)})

    pipeline, (speech, truth, *_) = capl.load(model=tmp_path, device="cpu"), examples[0]
    assert pipeline.folder.recording_limits() == limits and pipeline.folder.recognizer == folder.recognizer
    emissions = pipeline.recognizer([speech.samples])[0]
    assert emissions.judged.size and np.mean(Judged.of(speech, emissions).silent != truth[:, 0]) > 0.9
