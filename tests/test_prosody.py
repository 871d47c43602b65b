from dataclasses import replace

import numpy as np
import pytest
from conftest import NATIVE_TEXT
from factories import make_reading

from capl.analysis.prosody import measure_prosody
from capl.audio.augment import whisper
from capl.core.frames import RATE
from capl.lab.bench.speech_edits import flatten, transpose


def sung(text, ending, hertz=150, wave=2.5):
    """A reading on a gently waving pitch, whose last word glides by `ending` semitones."""
    reading = make_reading(text)
    last = reading.word_span(len(reading.words) - 1)
    times = np.arange(len(reading.samples)) / RATE
    waving = wave * np.sin(2 * np.pi * (times - last.start)) * (times < last.start)
    semitones = waving + np.interp(times, (last.start + 0.3, last.end - 0.1), (0, ending))
    samples = np.sin(2 * np.pi * np.cumsum(hertz * 2 ** (semitones / 12)) / RATE)
    return measure_prosody(replace(reading, samples=samples.astype(np.float32)))


@pytest.mark.parametrize("hertz", [80, 150, 320])
@pytest.mark.parametrize(("change", "direction"), [(7, "rise"), (-6, "fall"), (0, "level")])
def test_the_ending_is_measured_in_any_voice(hertz, change, direction):
    (ending,) = sung("We are going to the station", change, hertz).endings
    assert (ending.word, ending.direction) == (5, direction)
    assert ending.change == pytest.approx(change, abs=1)


@pytest.mark.parametrize(
    ("text", "change", "comments"),
    [
        ("We are going to the station.", 8, ["should_fall"]),
        ("We are going to the station.", -6, []),
        ("We are going to the station.", 2, []),
        ("Are we going to the station?", -6, ["should_rise"]),
        ("Are we going to the station?", 8, []),
        ("Where is the station?", 8, ["should_fall"]),
        ("Where is the station?", -6, []),
        ("Is it the park or the station?", -6, []),
        ("We are going to the station?", 8, []),
        ("Isn't it a lovely station?", -6, []),
        ("We are going to the station", 8, []),
        ("We are going to the station...", 8, []),
        ("Are we going to the station.", 8, []),
    ],
)
def test_a_comment_needs_a_text_that_decides_the_tune(text, change, comments):
    assert [comment.kind for comment in sung(text, change).comments] == comments


def test_each_sentence_has_an_ending_and_a_comment_names_its_words():
    prosody = sung("It is late. We are going to the station.", 8)
    assert [ending.word for ending in prosody.endings] == [2, 8]
    assert [(comment.first, comment.last) for comment in prosody.comments] == [(3, 8)]


@pytest.mark.parametrize("change", [0, 2, -2, 8])
def test_a_sentence_is_flat_or_it_moves_but_never_both(change):
    prosody = sung("We are all going to walk with them to the railway station.", change, wave=0)
    comments = [comment.kind for comment in prosody.comments]
    assert (comments, prosody.endings[0].direction) == (
        (["should_fall"], "rise") if change == 8 else (["flat"], "level")
    )


@pytest.mark.slow
def test_a_native_gets_no_comment_until_the_voice_is_flattened(pipeline, native, native_result):
    plain, flat = native_result.prosody, pipeline(flatten(native), NATIVE_TEXT).prosody
    assert not plain.comments
    assert 1 < plain.stress_contrast < 3
    assert [comment.kind for comment in flat.comments] == ["flat"]
    assert flat.pitch_range < 1.5 < 4 < plain.pitch_range
    assert flat.score < plain.score - 10


@pytest.mark.parametrize("semitones", [-6, 7])
@pytest.mark.slow
def test_the_scores_do_not_follow_the_height_of_the_voice(pipeline, native, native_result, semitones):
    result = pipeline(transpose(native, semitones), NATIVE_TEXT)
    assert not result.prosody.comments
    assert result.prosody.score == pytest.approx(native_result.prosody.score, abs=5)
    assert result.fluency.score == pytest.approx(native_result.fluency.score, abs=5)


@pytest.mark.slow
def test_a_whisper_has_no_pitch_no_comment_and_no_stress(pipeline, native):
    result = pipeline(whisper(native), NATIVE_TEXT)
    assert (result.prosody.pitch_range, result.prosody.score, result.prosody.comments) == (None, None, ())
    assert [ending.direction for ending in result.prosody.endings] == [None]
    assert result.error_rates["stress"].sites == 0
    assert result.fluency.score is not None
