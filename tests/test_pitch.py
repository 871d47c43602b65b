import numpy as np
import pytest

from capl.audio.augment import whisper
from capl.audio.contours import measure_contours
from capl.audio.pitch import track_pitch
from capl.core.frames import RATE
from capl.lab.bench.speech_edits import transpose


def voice(hertz, harmonics=range(1, 9)):
    phase = 2 * np.pi * np.cumsum(np.broadcast_to(hertz, RATE)) / RATE
    return sum(np.sin(number * phase) / number for number in harmonics).astype(np.float32)


@pytest.mark.parametrize("hertz", [58, 75, 120, 220, 330, 480, 600])
def test_a_steady_voice_is_tracked_from_a_bass_to_a_child(hertz):
    assert track_pitch(voice(hertz))[5:-5] == pytest.approx(hertz, rel=0.02)


def test_a_glide_is_followed_in_time():
    hertz = np.geomspace(100, 300, RATE)
    assert track_pitch(voice(hertz))[5:-5] == pytest.approx(hertz[80::160][5:-5], rel=0.02)


def test_a_telephone_voice_keeps_its_missing_fundamental():
    assert track_pitch(voice(110, harmonics=range(3, 12)))[5:-5] == pytest.approx(110, rel=0.02)


def test_noise_and_a_faint_hum_have_no_pitch():
    noise = np.random.default_rng(0).normal(size=RATE).astype(np.float32)
    pitch = track_pitch(np.r_[noise, voice(200), voice(60) / 300])
    assert np.isnan(pitch[:95]).all()
    assert np.isfinite(pitch[105:195]).all()
    assert np.isnan(pitch[205:]).all()


@pytest.mark.parametrize("length", [100, 160, 500])
def test_a_scrap_of_sound_has_a_value_for_each_step(length):
    contours = measure_contours(voice(200)[:length])
    assert len(contours.pitch) == len(contours.energy) == length // 160


def test_real_speech_is_tracked_when_it_is_transposed(native):
    shift = 12 * np.log2(np.nanmedian(track_pitch(transpose(native, 7))) / np.nanmedian(track_pitch(native)))
    assert shift == pytest.approx(7, abs=0.7)
    assert np.isfinite(track_pitch(whisper(native))).mean() < 0.15
