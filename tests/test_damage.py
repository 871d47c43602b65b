"""Real speech through the shipped models: whole recordings are graded whole, and damage costs only what it took."""

import json
from dataclasses import replace

import numpy as np
import pytest
from conftest import LEARNER, LEARNER_TEXT, NATIVE, NATIVE_TEXT, errors_of

from capl import CaplError
from capl.analysis.takes import counted_results
from capl.audio.augment import add_noise, change_tempo, gate, looped, mix, shift_voice
from capl.audio.decoding import load_audio
from capl.core.frames import RATE
from capl.lab.bench.recordings import with_bang, with_music


def statuses(result):
    return [word.status for word in result.words]


def refusal(pipeline, samples, text):
    with pytest.raises(CaplError) as caught:
        pipeline(samples, text)
    return caught.value.code


def in_turn(*voices):
    return np.concatenate([own / own.std() for own in voices])


@pytest.mark.parametrize("decibels", [-12, -18, 15])
def test_a_reader_whose_level_moves_loses_nothing(decibels, real, pipeline):
    samples, text = real("8455-210777-0006")
    result = pipeline(np.r_[samples[: 2 * RATE], samples[2 * RATE :] * 10 ** (decibels / 20)], text)
    assert result.completeness == 1 and result.score == pytest.approx(pipeline(samples, text).score, abs=5)


def hearings(pipeline, samples, text):
    """The result, and the seconds of sound that the recognizer was given each time."""
    seconds = []

    def recognizer(clips):
        seconds.extend(len(own) / RATE for own in clips)
        return pipeline.recognizer(clips)

    prepared = pipeline.prepare(samples, text)
    return pipeline.finish(prepared, recognizer([prepared.speech.samples])[0], recognizer=recognizer), seconds


@pytest.mark.parametrize("text", [NATIVE_TEXT, f"{NATIVE_TEXT} Then he left."])
def test_a_clean_recording_is_heard_once_even_if_it_lacks_words(text, native, pipeline):
    assert len(hearings(pipeline, native, text)[1]) == 1


@pytest.mark.parametrize("seed", range(3))
def test_a_bang_does_not_drown_the_reading(seed, native, native_result, pipeline):
    result = pipeline(with_bang(native, np.random.default_rng(seed)), NATIVE_TEXT)
    assert result.completeness == 1 and result.score == pytest.approx(native_result.score, abs=5)


def test_music_before_the_reading_is_left_out(native, native_result, pipeline):
    result, seconds = hearings(pipeline, with_music(native, np.random.default_rng(0)), NATIVE_TEXT)
    assert seconds[-1] < len(native) / RATE + 1 and result.score == pytest.approx(native_result.score, abs=5)
    assert result.words[-1].start == pytest.approx(native_result.words[-1].start + 5, abs=0.1)


@pytest.mark.parametrize(("decibels", "word"), [(-35, 7), (-40, 4), (-45, 8)])
def test_words_too_faint_for_the_first_hearing_are_graded(decibels, word, native, native_result, pipeline):
    is_after = np.arange(len(native)) > RATE * native_result.words[word].start
    assert pipeline(native * np.float32(10 ** (decibels / 20)) ** is_after, NATIVE_TEXT).completeness == 1


def test_a_faint_voice_that_says_something_else_supplies_no_missing_words(native, pipeline):
    samples = np.r_[in_turn(native), 0.01 * in_turn(load_audio(LEARNER))]
    result = pipeline(samples, f"{NATIVE_TEXT} Six big ducks swim by.")
    assert statuses(result)[-5:] == ["skipped"] * 5 and not result.extra


def test_the_words_before_a_headset_wakes_are_unheard(real, pipeline):
    samples, text = real("5639-40744-0011")
    result = pipeline(samples * (np.arange(len(samples)) > 0.9 * RATE), text)
    assert statuses(result)[0] == "unheard" and set(statuses(result)) == {"unheard", "read"}
    assert result.score == pytest.approx(pipeline(samples, text).score, abs=5)


def test_a_slow_reading_gains_no_error(real, pipeline):
    samples, text = real("5639-40744-0007")
    assert set(errors_of(pipeline(change_tempo(samples, 0.55), text))) <= set(errors_of(pipeline(samples, text)))


@pytest.mark.parametrize("tempo", [0.6, 1.4])
def test_a_learners_pronunciation_score_does_not_follow_the_players_speed(tempo, real_learner, pipeline):
    plain, played = (pipeline(own, LEARNER_TEXT) for own in (real_learner, change_tempo(real_learner, tempo)))
    assert played.score == pytest.approx(plain.score, abs=5)


def test_a_cut_between_two_words_is_no_skip_but_stopping_there_is(real_native, pipeline):
    last = pipeline(real_native, NATIVE_TEXT).words[-1]
    cut = real_native[: round(last.start * RATE)]
    assert statuses(pipeline(cut, NATIVE_TEXT))[-1] == "unheard"
    assert statuses(pipeline(real_native, f"{NATIVE_TEXT} Goodbye."))[-1] == "skipped"


def test_a_clip_that_is_trimmed_to_its_words_is_graded_whole_with_or_without_padding(real, pipeline):
    samples, text = real("LXC_arctic_a0010")
    trimmed = samples[round(0.072 * RATE) : round(3.969 * RATE)]
    tight, padded = pipeline(trimmed, text), pipeline(np.pad(trimmed, RATE), text)
    assert "unheard" not in statuses(tight) and (padded.score, statuses(padded)) == (tight.score, statuses(tight))
    hissing = pipeline(add_noise(np.pad(trimmed, RATE), 55, np.random.default_rng(0)), text)
    assert hissing.score == pytest.approx(tight.score, abs=5)


def test_one_speaker_is_no_second_voice(real, flite, pipeline):
    assert pipeline(*real("km2ew02_down")).score is not None
    assert pipeline(flite("We had lice, sorry, rice for dinner."), "We had rice for dinner.").completeness == 1


@pytest.mark.parametrize("name", ["korean4", "mandarin5"])
def test_two_halves_give_the_grade_of_the_whole(name, real, pipeline):
    samples, text = real(name)
    whole = pipeline(samples, text)
    at = [word.text for word in whole.words].index("We")
    halves = np.split(samples, [round(RATE * (whole.words[at - 1].end + whole.words[at].start) / 2)])
    takes = [replace(pipeline(own, text, speaker="Min"), id=f"part {number}") for number, own in enumerate(halves)]
    (joined,) = pipeline.pool(counted_results(lambda: takes, lambda result: result))
    assert joined.score == pytest.approx(whole.score, abs=5) and joined.completeness >= whole.completeness - 0.02


def test_a_passage_that_is_cut_off_is_graded_as_the_share_that_was_read(real, pipeline):
    samples, text = real("korean12")
    result = pipeline(samples[: 17 * RATE], text)
    assert "unheard" not in statuses(result) and result.completeness == pytest.approx(0.51, abs=0.05)


def test_a_model_is_set_aside_before_the_learner_and_never_graded_after_them(real, flite, pipeline):
    samples, text = real("LXC_arctic_a0010")
    model = flite(text)
    assert pipeline(in_turn(model, samples), text).score == pytest.approx(pipeline(samples, text).score, abs=5)
    assert refusal(pipeline, in_turn(samples, model), text) == "two_voices"


def test_a_reader_who_does_better_the_second_time_is_one_voice(flite, pipeline):
    text = "The red light is over the long road."
    result = pipeline(in_turn(flite("The led right is ober the wrong load."), flite(text)), text)
    assert len(result.ungraded) == 1 and result.score == pytest.approx(pipeline(flite(text), text).score, abs=5)


@pytest.mark.parametrize(("change", "factor"), [(shift_voice, 0.5), (shift_voice, 2), (change_tempo, 2)])
def test_a_wrong_speed_is_refused(change, factor, real_native, pipeline):
    assert refusal(pipeline, change(real_native, factor), NATIVE_TEXT) == "audio_speed"


def test_a_gate_and_a_talker_are_refused(real_native, real_learner, pipeline):
    assert refusal(pipeline, real_native * gate(real_native, -3), NATIVE_TEXT) == "audio_gated"
    talker = looped(real_native, len(real_learner), np.random.default_rng(0))
    assert refusal(pipeline, mix(real_learner, talker, 6), LEARNER_TEXT) == "second_voice"


def test_the_benchmark_counts_by_cause(run, tmp_path):
    (tmp_path / "corpus.csv").write_text(
        f"audio,text\n{NATIVE},{NATIVE_TEXT.replace(',', '')}\n{LEARNER},Six big ducks swim by me\n"
    )
    finished = run("bench", "recordings", tmp_path / "corpus.csv", "--only", "real,drop,misreadings", "-o", tmp_path)
    figures = json.loads((tmp_path / "recordings.json").read_text())
    real = figures["Real recordings"]["corpus.csv, as it is"]
    assert (finished.code, real["refused"], real["causes"]) == (0, 0.5, "other_text 1")
    assert figures["Damage: corpus.csv"]["drop"]["recordings"] == 1
    assert figures["Misreadings: corpus.csv"]["wrong text refused"] == {"trials": 1, "mean": 1}
    assert "'drop'" in run("bench", "recordings", tmp_path / "corpus.csv", "--only", "dropp").err
