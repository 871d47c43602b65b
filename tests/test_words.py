import json
import re
import shlex
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from conftest import LEARNER, LEARNER_TEXT, NATIVE, NATIVE_TEXT, ROOT, write_table
from factories import deaf_pipeline, make_reading, make_result

import capl
from capl.analysis.words.analysis import WordAnalysis, spoken_utterance
from capl.analysis.words.model import WordModel
from capl.corpus.listeners import read_listeners
from capl.lab.experiment.word_models import TREES, WordData, fit_model, fit_trees
from capl.packs.extensions import Utterance, UtteranceWord, extract_features, text_utterance
from capl.text.words import read_words
from capl_features.paper import dtw_distance


def test_text_features(plugins, dictionary):
    words = read_words("Yes. We understand the strengths.", dictionary)
    _, _, understand, the, strengths = extract_features(text_utterance(words), [plugins.extractors["text"]])
    expected = {"phones": 9, "consonants": 6, "syllables": 3, "primary_forward": 3, "primary_backward": 1}
    expected |= {"secondary_forward": 1, "position_forward": 2, "position_backward": 3, "sentence_length": 4}
    assert {name: understand[f"text.{name}"] for name in expected} == expected
    assert (strengths["text.consonant_run"], strengths["text.secondary_forward"]) == (4, None)
    assert the["text.part_of_speech"] == "DT" and the["text.trigram"] > the["text.unigram"] > strengths["text.unigram"]


def test_phonetic_distance_and_neighbours():
    right = ("R", "AY", "T")
    assert (
        0 == dtw_distance(right, right) < dtw_distance(("L", "AY", "T"), right) < dtw_distance(("K", "AY", "T"), right)
    )
    similar = dict(capl.similar_words(right))
    assert similar["write"] is None and similar["light"] == (0, 1, ("L",)) and "lied" not in similar


def test_phonetic_features_follow_what_was_heard_and_not_what_was_flagged(plugins):
    def features(said):
        reading, unflagged = make_reading("a light", said), make_result("a light")
        return extract_features(spoken_utterance(reading, unflagged)[1], [plugins.extractors["phonetic"]])[1]

    right, changed, longer = features({}), features({1: "R AY T"}), features({1: "L AY T OW"})
    assert right["phonetic.distance"] == 0 < changed["phonetic.distance"] < longer["phonetic.distance"]
    assert longer["phonetic.confusability"] < right["phonetic.confusability"]


def test_the_feature_plugin_uses_only_public_names():
    source = "".join(path.read_text() for path in (ROOT / "plugins/capl_features").glob("*.py"))
    imported = ", ".join(re.findall(r"from capl import \(?([\w, ]+|[^)]+)", source)).replace(",", " ").split()
    assert imported and {*imported, *re.findall(r"\bcapl\.(\w+)", source)} <= set(capl.__all__)


@pytest.mark.slow
def test_prosody_of_a_voiced_and_an_unvoiced_word(plugins, native, native_result):
    hiss = np.diff(np.random.default_rng(0).normal(size=8001)).astype(np.float32) * 0.02
    voiced = native_result.words[6]
    unvoiced = type(voiced)("s", "read", native_result.duration + 0.1, native_result.duration + 0.4, None, None, (), ())
    words = tuple(UtteranceWord(word.text, 0, (), word) for word in (voiced, unvoiced))
    first, second = extract_features(Utterance(words, np.r_[native, hiss]), [plugins.extractors["prosody"]])
    assert 70 < first["prosody.f0_median"] < 400 and first["prosody.integral"] > 0
    assert second["prosody.f0_mean"] is None and second["prosody.energy_mean"] > 0
    assert second["prosody.previous_f0_median"] == first["prosody.f0_median"]
    assert second["prosody.duration"] == pytest.approx(300)


def random_data(count, seed):
    rng = np.random.default_rng(seed)
    values = rng.random((count, 2)).tolist()
    rows = [{"x.a": a, "x.b": b if b > 0.2 else None, "x.c": str(rng.choice(list("pqr")))} for a, b in values]
    return WordData(rows, np.array(values)[:, 0], np.ones(count, bool), *np.zeros((3, count)))


@pytest.mark.parametrize("algorithm", TREES)
def test_a_stored_model_predicts_what_scikit_learn_does(algorithm, tmp_path):
    estimator, columns = fit_trees(random_data(300, 0), ["x"], algorithm)
    fit_model(random_data(300, 0), ["x"], algorithm).save(tmp_path / "model")
    rows = [*random_data(200, 1).features, {"x.c": "unseen"}]
    model = WordModel.load(tmp_path / "model")
    np.testing.assert_allclose(model.predict(rows), estimator.predict(columns.matrix(rows)), atol=1e-12)


def test_a_logistic_model_is_calibrated_and_survives_storage(tmp_path):
    data = random_data(500, 0)
    data = replace(data, rates=1 / (1 + np.exp(2 - 4 * data.rates)))
    fit_model(data, ["x"], "logistic").save(tmp_path / "model")
    model = WordModel.load(tmp_path / "model")
    assert model.columns.names == ["x.a", "x.b"]
    np.testing.assert_allclose(model.predict(data.features), data.rates, atol=0.01)
    assert model.predict([{}])[0] == pytest.approx(0.5, abs=0.05)


def test_single_features_can_be_chosen():
    assert fit_trees(random_data(50, 0), ["x.a", "x.c"], "cart")[1].names == ["x.a", "x.c"]
    with pytest.raises(capl.CaplError, match="no feature 'x.aa'.*'x.a'"):
        fit_trees(random_data(50, 0), ["x.aa"], "cart")


def test_middling_rates_are_left_out_of_training():
    data = random_data(300, 0)
    estimator, _ = fit_trees(data, ["x"], "cart")
    assert estimator.tree_.n_node_samples[0] == ((data.rates < 0.4) | (data.rates > 0.6)).sum() < 300


@pytest.fixture
def listeners(tmp_path):
    """Made-up counts for the two example recordings."""
    rows = [
        (audio, text, speaker, word.strip(",."), 20, correct, proficiency)
        for audio, text, speaker, proficiency in (
            (NATIVE, NATIVE_TEXT, "n", 5),
            (LEARNER, LEARNER_TEXT + " yes", "l", 3),
        )
        for word in text.split()
        for correct in [1 if len(word) > 3 else 20]
    ]
    rows += [(LEARNER, LEARNER_TEXT + " no", "l", "no", 20, 0, 3)]
    return write_table(
        tmp_path / "t.csv", [("audio", "text", "speaker", "word", "responses", "correct", "proficiency"), *rows]
    )


def test_the_proficiency_filter(listeners):
    assert {heard.recording.speaker for heard in read_listeners(listeners, True, proficiency=(2.5, 4))} == {"l"}


@pytest.mark.slow
def test_a_plugins_features_reach_the_trained_model(run, listeners, tmp_path):
    plugin = ("--plugin", ROOT / "examples/capl-french/capl_french.py")
    assert run("train", "words", listeners, "-o", tmp_path / "model", *plugin).code == 0
    assert "rate.phones_per_second" in WordModel.load(tmp_path / "model").columns.names
    assess = ("assess", NATIVE, "--text", NATIVE_TEXT, "--words-model", tmp_path / "model", "--format", "json")
    words = json.loads(run(*assess, *plugin).out)["words"]
    assert words[-1]["intelligibility"] < 0.3 < words[0]["intelligibility"]
    assert "'rate'" in run(*assess).err


@pytest.mark.slow
def test_bench_words(run, listeners, tmp_path, monkeypatch):
    assert "too few examples" in run("bench", "words", listeners).err
    monkeypatch.setattr("capl.lab.experiment.word_models.MIN_WORDS", 2)
    monkeypatch.setattr("capl.lab.experiment.word_models._FOREST", {"n_estimators": 5, "random_state": 0})
    assert run("bench", "words", listeners, "--folds", 2, "-o", tmp_path).code == 0
    figures = json.loads((tmp_path / "words.json").read_text())
    assert len(figures["cross_validation"]) == 2 * 5 * 4 and figures["not_read"] == 2
    assert figures["cross_validation"][0]["very"].keys() == {"f1", "precision", "recall", "chance", "auc"}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a b,a,5,6,", "more correct answers"),
        ("a b,c,5,1,", "no word 'c'"),
        ("a b,a,,,1.5", "from 0 to 1"),
        ("a b,,5,1,", "needs a word or a position"),
    ],
)
def test_a_bad_row_is_named(row, message, tmp_path):
    (tmp_path / "t.csv").write_text(f"text,word,responses,correct,rate\n{row}\n")
    with pytest.raises(capl.CaplError, match=f"row 2: .*{message}"):
        read_listeners(tmp_path / "t.csv", False)


SENTENCE = "I can see the light over there"


def test_clear_words_are_understood_and_need_no_reason():
    words = make_result(SENTENCE).words
    assert np.mean([word.intelligibility for word in words]) > 0.9
    assert not any(word.reasons for word in words)


def test_a_word_that_became_another_says_so():
    light = make_result("light", {0: "R AY T"}).words[0]
    assert light.intelligibility < 0.5 < make_result("light").words[0].intelligibility
    assert (light.reasons[0].kind, light.reasons[0].heard_as) == ("other_word", "right")


@pytest.mark.parametrize("said", ["R AY T", "L AY T OW", "L EY T", "R EH D"])
def test_an_error_lowers_the_share_and_a_marked_word_says_why(said):
    light = make_result(SENTENCE, {4: said}).words[4]
    assert light.intelligibility < make_result(SENTENCE).words[4].intelligibility
    assert bool(light.reasons) == (light.intelligibility < 0.5)


def test_a_word_that_was_said_well_is_not_marked_however_low_its_prediction(monkeypatch):
    monkeypatch.setattr(WordModel, "predict", lambda _, rows: np.full(len(rows), 0.2))
    result = make_result(SENTENCE)
    words = [
        replace(word, errors=(), score=score) for word, score in zip(result.words, (99, 90, 75, *[99] * 4), strict=True)
    ]
    found = deaf_pipeline().analysis(WordAnalysis)(make_reading(SENTENCE), replace(result, words=tuple(words))).words
    assert [(word.intelligibility < 0.5, bool(word.reasons)) for word in found[:3]] == [(0, 0), (0, 0), (1, 1)]


@pytest.mark.parametrize(("status", "kinds"), [("replaced", ["replaced"]), ("skipped", []), ("unspoken", [])])
def test_a_word_that_was_not_read(status, kinds):
    result = make_result(SENTENCE)
    words = (*result.words[:4], replace(result.words[4], status=status, intelligibility=None), *result.words[5:])
    light = deaf_pipeline().analysis(WordAnalysis)(make_reading(SENTENCE), replace(result, words=words)).words[4]
    assert [reason.kind for reason in light.reasons] == kinds
    assert light.intelligibility < 0.1 if kinds else light.intelligibility is None


@pytest.mark.slow
def test_an_assessment_loads_only_what_its_model_reads():
    code = (
        "import sys; from factories import make_result; import capl;"
        "make_result('The red light', {2: 'R AY T'});"
        "print(capl.similar_words.cache_info().currsize, *{'textblob', 'nltk', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT / "tests", text=True).split() == ["0"]


def test_extractors_share_the_readings_contours():
    reading = make_reading(SENTENCE)
    assert spoken_utterance(reading, make_result(SENTENCE))[1].contours is reading.contours


@pytest.mark.slow
def test_a_model_for_another_recognizer_gets_the_command_to_refit_it(run, listeners, tmp_path):
    data = replace(random_data(50, 0), features=[{"scores.word": float(score)} for score in range(50)])
    fit_model(data, ["scores.word"], "cart", "an-earlier-one").save(tmp_path / "my words.safetensors")
    assess = ("assess", NATIVE, "--text", NATIVE_TEXT, "--words-model")
    message = run(*assess, tmp_path / "my words.safetensors").err
    command = shlex.split(message[message.index("capl train words") :])
    assert run(*(listeners if part == "TABLE" else part for part in command[1:])).code == 0
    refitted = WordModel.load(tmp_path / "my words-new.safetensors")
    assert (refitted.algorithm, refitted.columns.names) == ("cart", ["scores.word"])
    assert run(*assess, tmp_path / "my words-new.safetensors").code == 0
