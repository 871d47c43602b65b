from pathlib import Path

import numpy as np
import pytest
from conftest import NATIVE, NATIVE_TEXT
from factories import make_reading, make_result

from capl.analysis.stress import StressInputs, StressModel, accepted_syllables, stress_sites
from capl.corpus.recording import Recording
from capl.lab.bench.made_cases import moved_reference_cases
from capl.lab.train.delivery.stress import Example, fit_prominence
from capl.text.pronunciation import Pronunciation
from capl.voices import load_voice


def stress_of(word):
    return [site for site in word.sites if site.type == "stress"]


@pytest.mark.parametrize(
    ("text", "accepted"),
    [
        ("window", [0]),
        ("banana", [1]),
        ("lion", [0, 1]),
        ("address", [0, 1]),
        ("football", [0, 1]),
        ("thirteen men", [0, 1]),
        ("fifteen men", [0, 1]),
        ("hotel room", [0, 1]),
        ("about them", [1]),
        ("educate", [0]),
        ("education", [2]),
        ("education policy", [0, 2]),
        ("education, policy", [2]),
    ],
)
def test_whatever_a_native_may_stress_is_accepted(text, accepted):
    site = next(stress_sites(make_reading(text)))
    assert np.flatnonzero(site.is_accepted).tolist() == accepted


def test_an_entry_with_fewer_syllables_is_matched_by_its_vowel():
    short, full = Pronunciation.parse("police", "P L IY1 S"), Pronunciation.parse("police", "P AH0 L IY1 S")
    assert accepted_syllables(full, [short], ends_phrase=True, is_given=False) == {1}


def test_given_digits_allow_no_shift():
    moved = Pronunciation.parse("happy", "HH AE0 P IY1")
    assert accepted_syllables(moved, [], ends_phrase=False, is_given=True) == {1}


def test_only_long_words_with_a_known_stress_have_a_site():
    result = make_result("The happy blorfindle has 70 windows.")
    assert [len(stress_of(word)) for word in result.words] == [0, 1, 0, 0, 1, 1]
    assert result.error_rates["stress"].sites == 3


def test_a_site_in_a_later_part_of_a_word_points_at_its_own_vowel():
    word = make_result("I have 27 cats.").words[2]
    assert [word.phones[site.phone].stress for site in stress_of(word)] == [1, 1]
    assert stress_of(word)[1].phone > 4


@pytest.mark.slow
@pytest.mark.parametrize("l1", ["ja", "es"])
def test_reference_digits_set_the_expected_stress(pipeline, l1):
    said = [["P", "L", "IY1", "Z"], ["S", "EY1"], ["HH", "AE1", "P", "IY0"], ["N", "AW1"]]
    samples, text = load_voice("piper:en_US-john-medium").speak(said, 1.2, None), "please say happy now"
    (right,) = stress_of(pipeline.for_pack(l1)(samples, text).words[2])
    assert right.severity is None

    result = pipeline.for_pack(l1)(samples, text, phones=[None, None, "HH AE0 P IY1", None])
    (error,) = [error for error in result.words[2].errors if error.type == "stress"]
    assert (error.phone, error.expected, error.heard, error.stressed) == (3, "IY", "IY", 1)
    assert (result.error_rates["stress"].errors, result.error_rates["stress"].sites) == (1, 1)
    assert result.words[2].score < 90


@pytest.mark.slow
def test_moved_stress_is_found_in_a_real_voice(pipeline, native, native_result):
    assert not [error for word in native_result.words for error in word.errors if error.type == "stress"]
    right = pipeline(native, NATIVE_TEXT, phones=[None] * 10 + ["L OY1 ER0"]).words[-1]
    assert right.status == "read" and not [error for error in right.errors if error.type == "stress"]

    result = pipeline(native, NATIVE_TEXT, phones=[None] * 10 + ["L OY0 ER1"])
    (error,) = [error for error in result.words[-1].errors if error.type == "stress"]
    assert (error.phone, error.expected, error.heard, error.stressed) == (2, "ER", "ER", 1)
    assert (result.error_rates["stress"].errors, result.error_rates["stress"].sites) == (1, 1)
    assert result.words[-1].score < 90


@pytest.mark.parametrize("word", ["husband", "police", "very", "banana"])
def test_a_hum_has_no_wrong_stress(word):
    assert [site.severity for site in stress_of(make_result(word).words[0])] == [None]


def test_a_file_of_the_last_release_keeps_its_hidden_layer():
    arrays = {"mean": np.zeros(2), "scale": np.ones(2), "direct": np.array([0.0, 1.0])}
    layer = {"hidden": np.ones((1, 1)), "hidden_bias": np.zeros(1), "output": np.array([2.0])}
    inputs = StressInputs(np.array([[9.0], [-9.0]]), np.array([[0.5], [0.5]]))
    assert StressModel(arrays | layer, {}, None).prominence(inputs) == pytest.approx([2.5, -1.5])


@pytest.mark.slow
def test_reference_phones_without_digits_have_no_site(pipeline, native):
    result = pipeline(native, NATIVE_TEXT, phones=[None] * 10 + ["L OY ER"])
    assert result.words[-1].status == "read"
    assert not stress_of(result.words[-1])


def test_the_model_learns_the_loud_syllable_and_survives_its_file(tmp_path):
    rng = np.random.default_rng(0)

    def word():
        stressed = rng.integers(3)
        measures = np.c_[4.0 * (np.arange(3) == stressed), np.zeros(3)] + rng.normal(size=(3, 2))
        return Example(StressInputs(measures, rng.normal(size=(3, 4))), stressed)

    StressModel(fit_prominence([word() for _ in range(200)]), {}, "a").save(tmp_path / "stress.safetensors")
    model = StressModel.load(tmp_path / "stress.safetensors")
    assert (
        np.mean([own.stressed == model.prominence(own.inputs).argmax() for own in (word() for _ in range(100))]) > 0.9
    )


def test_the_benchmark_moves_only_words_with_full_vowels_and_one_stress(dictionary):
    recording = Recording("a", Path(NATIVE), "A happy lawyer plays football.")
    moved, twin = moved_reference_cases([recording], dictionary, 10)
    assert moved.recording.phones == (None, "HH AE0 P IY1", None, None, None)
    assert (moved.errors, twin.recording) == (twin.twins, recording)
