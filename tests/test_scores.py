"""Scores follow what was said, and agree with the errors beside them."""

from dataclasses import replace

import numpy as np
import pytest
from conftest import ROOT
from factories import deaf_pipeline, make_reading, make_result

from capl.analysis.scores.analysis import ScoreAnalysis
from capl.analysis.scores.errors import errors_of
from capl.analysis.scores.scorer import Scorer, forward, make_batch, scorer_inputs
from capl.core.frames import RATE
from capl.core.result import SiteResult
from capl.corpus.readers import read_corpus
from capl.corpus.speechocean import read_rated

SENTENCE = "Please bring the yellow basket from my little garden before dinner"


def with_site(word, phone, heard, probability, severity):
    is_marked = probability >= deaf_pipeline().analysis(ScoreAnalysis).mark
    site = SiteResult(
        "other", word.phones[phone].expected, heard, probability, phone, 0, 1, severity if is_marked else None
    )
    return replace(word, sites=(*word.sites, site), errors=(*word.errors, site) if is_marked else word.errors)


@pytest.mark.parametrize("seed", range(5))
def test_whatever_the_networks_learn_a_likelier_error_lowers_its_word(seed):
    rng, analysis, reading = (
        np.random.default_rng(seed),
        deaf_pipeline().analysis(ScoreAnalysis),
        make_reading(SENTENCE),
    )
    weights = {name: rng.normal(0, 0.1, own.shape) for name, own in analysis.scorer.weights.items()}
    inputs, words = scorer_inputs(reading, list(reading.parts)), make_result(SENTENCE).words
    errors = errors_of(words, analysis.mark)
    raised = errors.probabilities + 0.3 * (inputs.words == 4)[:, None] * rng.random(errors.probabilities.shape)
    before, after = (
        forward(weights, make_batch([inputs], [own])) for own in (errors, errors._replace(probabilities=raised))
    )
    assert (after[1][:, 4] < before[1][:, 4]).all()
    assert all((new <= old + 1e-6).all() for old, new in zip(before, after, strict=True))


@pytest.mark.parametrize("said", ["L IH T AH L", "R IY T OW"])
@pytest.mark.parametrize(("phone", "heard", "severity", "best"), [(0, "R", "serious", 75), (1, "IY", "slight", 90)])
def test_scores_fall_smoothly_through_a_mark(said, phone, heard, severity, best):
    analysis, reading = deaf_pipeline().analysis(ScoreAnalysis), make_reading("a little garden", {1: said})
    result = deaf_pipeline().analyse(reading)
    first, word, last = (replace(own, sites=(), errors=()) for own in result.words)
    probabilities = np.arange(0, 1, 0.01)
    results = [
        analysis(reading, replace(result, words=(first, with_site(word, phone, heard, p, severity), last)))
        for p in probabilities
    ]
    scores = np.array([(own.words[1].score, own.words[1].phones[phone].score, own.score) for own in results])
    assert (np.diff(scores, axis=0) <= 0).all() and np.diff(scores[:, 0]).min() > -4
    assert scores[probabilities < analysis.mark, 0].min() >= 70 and scores[probabilities >= 0.5, 0].max() < best


def test_plainly_wrong_words_cost_a_native_more_than_their_share(pipeline, native, native_result):
    result = pipeline(native, "I can't she it in that right, said the old lawyer.")
    assert sum(word.score < 75 for word in result.words) == 2
    assert result.score < native_result.score - 100 * 2 / len(result.words)


@pytest.mark.slow
def test_scores_follow_the_experts(shared, pipeline):
    words, sentences = [], []
    for rated in read_rated(shared("speechocean762/train"))[::50]:
        reading = pipeline.prepare(rated.recording.load(), rated.recording.text, rated.recording.phones)
        reading = pipeline.align(reading, pipeline.recognizer([reading.speech.samples])[0])
        result = pipeline.blank_result(reading)
        for analysis in (pipeline.analyses[0], pipeline.analysis(ScoreAnalysis)):
            result = analysis(reading, result)
        words += [(ours.score or 0, theirs.total) for ours, theirs in zip(result.words, rated.words, strict=True)]
        sentences.append((result.score, rated.total))
    assert np.corrcoef(np.transpose(words))[0, 1] > 0.6 and np.corrcoef(np.transpose(sentences))[0, 1] > 0.7


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_an_earlier_scorer_reads_the_errors_too(release):
    scorer, reading = Scorer.load(ROOT / f"tests/stored/{release}/model/scorer.safetensors"), make_reading(SENTENCE)
    inputs, clean = scorer_inputs(reading, list(reading.parts)), make_result(SENTENCE).words
    inputs = replace(inputs, embedding=inputs.embedding[:, :4])
    wrong = [with_site(word, 0, "T", 0.9, "serious") for word in clean]
    before, after = (scorer(inputs, errors_of(words, 0.3)) for words in (clean, wrong))
    assert (after[1] < 75).all() and (before[1] >= 70).all() and after[2] < before[2]


def test_pronunciation_is_of_the_words_that_were_read():
    result = make_result(f"{SENTENCE}. " * 2, dict.fromkeys(range(11, 22), ""))
    assert result.pronunciation > 90 and result.score == pytest.approx(result.pronunciation / 2, abs=0.1)


@pytest.mark.slow
def test_a_few_words_cut_out_of_a_natives_sentence_keep_their_score(shared, pipeline):
    losses = []
    for recording in [own for own in read_corpus(shared("librispeech/test")) if len(own.text.split()) >= 8][::20]:
        whole = pipeline(samples := recording.load(), recording.text)
        words = whole.words[2:6]
        cut = samples[round(words[0].start * RATE) : round(words[-1].end * RATE)]
        losses.append(whole.score - pipeline(cut, " ".join(word.text for word in words)).score)
    assert len(losses) >= 15 and abs(np.median(losses)) <= 5
