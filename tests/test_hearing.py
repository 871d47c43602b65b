"""What the shipped models hear in real speech that the recognizer never learned from.

The floors lie a little under what the shipped models reach on these samples. A known miss is an expected failure.
"""

from collections import Counter
from dataclasses import replace

import pytest
from conftest import LEARNER_TEXT

from capl.core.frames import HOP
from capl.core.options import Options
from capl.core.phones import CLASSES, VOWELS
from capl.lab.bench.altering import spread
from capl.lab.bench.contrasts import measure_contrasts, shorter_sentences
from capl.lab.bench.detection import ADDED_VOWEL, errors_marked
from capl.lab.bench.metrics import mean
from capl.lab.bench.running import Bench
from capl.lab.bench.stability import marked_share
from capl.lab.bench.transcribed import summary
from capl.lab.experiment.data import Data
from capl.practice.exercises import Exercise, Target, judge
from capl.report.wording import Wording

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def data(shared):
    for corpus in ("librispeech", "l2-arctic", "accent-archive"):
        shared(corpus)
    return Data(shared(""))


@pytest.fixture(scope="module")
def bench():
    return Bench(Options(device="cpu"))


@pytest.fixture(scope="module")
def sentences(data):
    return sorted(shorter_sentences(data.natives_test), key=lambda own: len(own.text))[:60]


def test_a_word_one_phone_away_is_noticed(bench, sentences):
    kinds = measure_contrasts(bench, sentences, 12)["in sentences"]
    assert kinds["mean of the kinds"]["noticed"] >= 0.88, kinds
    assert kinds["worst"]["noticed"] >= 0.6, kinds


def test_natives_right_phones_are_spared(bench, sentences):
    results = bench.results(sentences)
    assert all(results) and marked_share(results) <= 0.02


def test_learners_errors_are_found(bench, data):
    assert summary(bench.run(spread(data.l2_arctic_test, 36)))["f1"] >= 0.46  # 0.3.0 reached 0.54


@pytest.mark.parametrize(("change", "floor"), [("R as DX", 0.45), (ADDED_VOWEL, 0.25)])
def test_flaps_and_added_vowels_are_found_in_those_who_make_most(change, floor, bench, data):
    def made(item):
        wrong = [label for word in item.words.values() for label in word.labels if label.verdict == "wrong"]
        added = sum(not label.expected and label.said in VOWELS for label in wrong)
        return (Counter(f"{label.expected} as {label.said}" for label in wrong) + Counter({ADDED_VOWEL: added}))[change]

    marked = errors_marked(bench.run(sorted(data.archive, key=made)[-30:]), bench.pipeline)[change]
    assert len(marked) >= 20 and mean(marked) >= floor


@pytest.mark.parametrize(
    ("name", "said", "written", "expected"),
    [
        ("4507-16021-0008", "denies", "deny", (None, "Z")),
        ("4507-16021-0015", "since", "sense", ("EH", "IH")),
        ("7127-75946-0025", "more", "nor", ("N", "M")),
        ("1188-133604-0030", "both", "boat", ("T", "TH")),
        ("im1hw03_bean", "bean", "bee", (None, "N")),
    ],
)
def test_another_word_is_marked_where_it_differs(name, said, written, expected, real, pipeline):
    samples, text = real(name)
    words = text.lower().split()
    words[index := words.index(said)] = written
    errors = pipeline(samples, " ".join(words)).words[index].errors
    assert expected in [(error.expected, error.heard) for error in errors]


def test_fifteen_for_fifty_is_serious(flite, pipeline):
    (word,) = pipeline(flite("fifteen"), "50").words
    assert word.status == "replaced" or "serious" in [error.severity for error in word.errors]


@pytest.mark.xfail(reason="both heads hear this synthetic B as the V of the commoner word")
def test_berry_for_very_is_not_gone_in_a_retry(flite, pipeline):
    result = pipeline(flite("berry"), "very")
    assert ("ja.v-b", "B") in [(error.type, error.heard) for error in result.words[0].errors]
    assert judge(Exercise("very", (Target(0, "ja.v-b", 0, "V"),)), result, Wording(pipeline.pack)).verdict == "still"


def test_no_stop_is_said_to_be_a_vowel(real_learner, pipeline):
    words = pipeline(real_learner, LEARNER_TEXT).words
    named = [(error.expected, error.heard) for word in words for error in word.errors if error.identified]
    assert any(word.errors for word in words)
    assert not [pair for pair in named if set(pair) & VOWELS.keys() and set(pair) & CLASSES["obstruent"]]


FAINT_TAPS = pytest.mark.xfail(reason="most of these taps are heard too faintly: the rate is 0.28, and comes fourth")


@pytest.mark.parametrize("speaker", ["arabic27", pytest.param("arabic12", marks=FAINT_TAPS)])
def test_tapping_every_r_is_a_first_priority(speaker, real, pipeline):
    """A tap is about as short as a frame, so one reading's rate moves by 0.1 either way with where the frames fall."""
    prepared = pipeline.prepare(*real(speaker))
    shifted = (replace(prepared.speech, samples=prepared.speech.samples[start:]) for start in range(0, HOP, HOP // 4))
    results = [pipeline.finish(replace(prepared, speech=speech)) for speech in shifted]
    assert all("ja.r-l" in [priority.type for priority in own.priorities[:3]] for own in results)
    assert mean([own.error_rates["ja.r-l"].rate for own in results]) > 0.5
