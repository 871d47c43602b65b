import random
import wave
from collections import Counter

import numpy as np
import pytest
from browsers import chromium, phone_page, record
from conftest import NATIVE_TEXT, errors_of
from playwright.sync_api import expect
from serving import serving, use_stand_ins

from capl.audio.decoding import encode, load_audio
from capl.core.frames import RATE
from capl.lab.experiment.cached import CachedPipeline
from capl.lab.train.drill_words import trials, verdict_on
from capl.packs.hooks import Plugins
from capl.practice.drills import Drills
from capl.text.dictionary import Dictionary
from capl.text.pronunciation import Pronunciation
from capl.voices.model_voice import VOICES, ModelVoice, _styles
from capl.web.app import create_app


@pytest.fixture
def script(monkeypatch):
    return use_stand_ins(monkeypatch)


def test_it_speaks_sentence_by_sentence_with_weak_forms(dictionary):
    assert list(ModelVoice(dictionary).phrases("Is it 26, Ken? I think I can")) == [
        "ɪz ɪt twˈɛnti sˈɪks, kˈɛn?",
        "I θˈɪŋk I kˈæn.",
    ]


def test_the_british_voice_has_its_own_vowels_and_links_its_r(run, script, plugins, tmp_path):
    assert run("say", "A hot car is far, Anna", "--accent", "gb", "-o", tmp_path / "a.wav").code == 0
    voice = ModelVoice(Dictionary(accent=plugins.accent("gb")))
    for spelling, phones in [("hot", "HH AA1 T"), ("heart", "HH AA1 T"), ("lock", "R AA1 K")]:
        voice.speak_word(Pronunciation.parse(spelling, phones))
    assert script.spoken == ["ə hˈɒt kˈɑːɹ ɪz fˈɑː, ˈanə.", "hˈɒt.", "hˈɑːt.", "ɹˈɒk."]
    assert voice.name == "bm_george"


def test_every_speaker_has_a_style_of_their_own_for_any_length():
    styles = [_styles(name) for names in VOICES.values() for name in names]
    assert {own.shape for own in styles} == {(510, 256)} and len({own[20].tobytes() for own in styles}) == len(styles)


def test_a_sentence_of_any_length_fits_the_model(dictionary):
    phrases = list(ModelVoice(dictionary).phrases("road " * 500))
    assert max(map(len, phrases)) < 510 and "".join(phrases).count("ɹˈOd") == 500


@pytest.mark.parametrize("ending", ["wav", "flac", "mp3", "m4a", "ogg"])
def test_the_files_ending_chooses_its_format(run, script, tmp_path, ending):
    assert run("say", "The road", "-o", tmp_path / f"a.{ending}").code == 0
    assert len(load_audio(tmp_path / f"a.{ending}")) / RATE == pytest.approx(0.5, abs=0.15)


def test_it_follows_the_users_lexicon_and_spares_their_files(run, script, tmp_path):
    (tmp_path / "mine.dict").write_text("tomato T AH0 M AA1 T OW0\n")
    run("say", "a tomato", "--lexicon", tmp_path / "mine.dict", "-o", tmp_path / "a.wav")
    assert "təmˈɑtO" in script.spoken[0]
    assert "audio format" in run("say", "hello", "-o", tmp_path / "mine.dict").err
    assert run("say", "...", "-o", tmp_path / "b.wav").code == 2 and not (tmp_path / "b.wav").exists()


@pytest.mark.slow
def test_the_real_voice_says_the_text_at_both_speeds(run, pipeline, tmp_path):
    seconds = []
    for speed in ([], ["--slow"]):
        assert run("say", "The red light", *speed, "-o", tmp_path / "a.wav").code == 0
        with wave.open(str(tmp_path / "a.wav")) as file:
            seconds.append(file.getnframes() / file.getframerate())
        found = errors_of(pipeline(tmp_path / "a.wav", "The led light"))
        assert [word for word, error_type, *_ in found if error_type == "ja.r-l"] == ["led"]
    assert seconds[1] > 1.2 * seconds[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("accent", "number"), [(accent, n) for accent in VOICES for n in range(1, len(VOICES[accent]))]
)
def test_a_listening_voice_says_the_whole_word(pipeline, accent, number):
    own = pipeline.for_pack(accent=accent)
    for word in ("heard", "like", "three"):
        result = own(ModelVoice(own.dictionary, number).speak(word), word)
        assert result.words[0].status == "read" and not result.extra


@pytest.mark.slow
def test_drills_can_be_passed_and_failed_in_a_voice_that_did_not_choose_their_words(pipeline):
    """The recipe tries the words in other voices. A word takes seconds to speak, so this draws three from each pack."""
    voice, rng, verdicts = ModelVoice(), random.Random(0), Counter()
    for own in map(pipeline.for_pack, Plugins().packs):
        for error in rng.sample(own.pack.errors, 3):
            trial = rng.choice(list(trials(Drills.of(own), error.type)))
            for who, sound in (("word", trial.word), ("partner", trial.partner)):
                samples = voice.speak_word(Pronunciation.parse(sound.text, sound.phones))
                verdicts[who, verdict_on(CachedPipeline(own), trial.exercise, samples)] += 1
    assert min(verdicts["word", "gone"], verdicts["partner", "still"]) >= 0.75 * verdicts.total() / 2, verdicts


@pytest.mark.slow
def test_the_page_with_the_real_recognizer_and_voice(pipeline, native, tmp_path):
    microphone = tmp_path / "speech.wav"
    microphone.write_bytes(encode(np.pad(native, RATE // 2), "wav", "pcm_s16le"))
    seconds = len(native) / RATE + 1.5
    with (
        serving(create_app(pipeline)) as address,
        chromium(microphone) as browser,
        phone_page(browser, address) as page,
    ):
        page.fill("#text", NATIVE_TEXT.replace("light", "right"))
        record(page, seconds)
        page.locator("button.word", has_text="right").click()
        expect(page.locator(".detail")).to_contain_text("/ɹ/ said as /l/")
        page.get_by_role("button", name="Model").first.click()
        page.wait_for_function("() => played.length === 2")
        page.get_by_role("button", name="Retry this sentence").click()
        record(page, seconds)
        expect(page.locator("#verdict li.still", has_text="right")).to_contain_text("/ɹ/ said as /l/", timeout=60_000)
