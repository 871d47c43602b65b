"""Free speech: the confidence of each word, the result, and mending the transcript."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from conftest import LEARNER, NATIVE, NATIVE_TEXT, errors_of, write_table
from courses import homework, text_of, write_week
from factories import deaf_pipeline, make_reading
from fastapi.testclient import TestClient
from reviews import RIGHT, answer

import capl
from capl.analysis.free import allowing_for_transcript
from capl.analysis.level.diagnosis import credible_range
from capl.audio.augment import music, noise_without_speech
from capl.audio.speech import find_speech
from capl.batch.mending import reassess
from capl.core.errors import CaplError
from capl.core.frames import RATE
from capl.core.options import Options
from capl.core.stored import read_results
from capl.corrections.log import Corrections
from capl.lab.train.free_speech import fit_grades
from capl.pipeline import Pipeline
from capl.report.course import read_weeks
from capl.report.progress import progress_of
from capl.review.session import Session
from capl.text.phrasing import joints
from capl.text.words import read_words
from capl.transcription.model import FreeSpeechModel
from capl.transcription.transcript import Draft, DraftWord, clips_of
from capl.web.app import create_app

SMALLEST = "openai/whisper-tiny"


def draft(text, english=1.0, **probabilities):
    """A transcriber is sure of every word, but for those whose probability is given."""
    marked = [(spelling := written.rstrip(",.?"), written[len(spelling) :]) for written in text.split()]
    return Draft(tuple(DraftWord(word, mark, probabilities.get(word, 0.95)) for word, mark in marked), english)


def spoken(meant, said, *drafts):
    """The result for `meant`, with some words `said` otherwise, where the transcriber writes each draft in turn."""
    reading, pipeline, waiting = make_reading(meant, said), deaf_pipeline(), iter(drafts)
    prepared = pipeline.prepare(reading.samples, None, free=True)
    transcription = pipeline.transcription(lambda clips: [next(waiting, draft(""))])
    return pipeline.analyse(transcription(prepared, reading.emissions))


def test_a_word_that_was_understood_keeps_its_error():
    meant = "I would like a glass of water."
    result = spoken(meant, {2: "R AY K"}, draft(meant, like=0.9))
    assert result.text == meant and errors_of(result) == [("like", "ja.r-l", 0, "R")]
    assert result.transcribed and result.completeness is None and result.score == result.pronunciation


def test_an_unrelated_word_is_doubtful_and_counts_toward_no_rate():
    meant = "We walked to the river after school today."
    result = spoken(meant, {}, draft(meant.replace("river", "giraffe"), giraffe=0.05))
    (word,) = (word for word in result.words if word.doubtful)
    assert (word.text, word.status, word.errors, word.score) == ("giraffe", "read", (), None)
    assert result.error_rates["other"].sites == sum(len(own.phones) for own in result.words if not own.doubtful)


def test_a_transcript_in_doubt_lowers_and_widens_the_level():
    """The score's allowance is fitted too, and may be 0."""
    meant = "We walked to the river after school today. " * 4
    sure, unsure = (
        spoken(meant, {}, draft(meant, **dict.fromkeys(["walked", "river", "school"], p))) for p in (1, 0.01)
    )
    assert 0 < sure.mistranscribed < 0.1 < unsure.mistranscribed and unsure.score <= sure.score
    assert unsure.intelligibility.score < sure.intelligibility.score - 0.3
    assert unsure.intelligibility.margin > sure.intelligibility.margin
    assert deaf_pipeline().pool([unsure])[0].intelligibility == unsure.intelligibility


def test_a_level_moves_and_widens_as_far_as_is_asked():
    moved = allowing_for_transcript(np.array([0, 0, 0, 1.0, 0]), 0.7, 0.6)
    assert moved.sum() == pytest.approx(1) and moved @ np.arange(1, 6) == pytest.approx(3.3, abs=0.01)
    assert credible_range(moved) == (2, 4)
    assert allowing_for_transcript(moved, 0, 0) == pytest.approx(moved)


def test_the_fit_finds_what_transcripts_hide():
    rng = np.random.default_rng(0)
    mistranscribed, read = rng.uniform(0, 0.4, 3000), rng.uniform((40, 1), (90, 4), (3000, 2))
    hidden = mistranscribed[:, None] * np.c_[np.full(3000, 10), rng.normal(1.2, 0.8, 3000)]
    model = fit_grades(FreeSpeechModel(), mistranscribed, read + hidden, read)
    assert (*model.level, model.spread) == pytest.approx((1.2, 0, 0, 0.8), abs=0.15)
    assert model.score == pytest.approx((10, 0, 0), abs=0.5)


def test_invented_words_go_and_hesitations_reach_fluency():
    meant = "I went to the um station with with my friend."
    result = spoken(meant, {}, draft("I went to the, um, station with with my friend. Thanks for watching."))
    assert result.text == "I went to the, station with my friend."
    assert (result.fluency.fillers, result.fluency.repeats) == (1, 1) and result.fluency.fillers_per_minute > 0
    assert result.fluency.mean_length_of_run == 4.5  # nine syllables, in two runs


def test_a_sentence_that_the_transcriber_passed_over_is_heard_again():
    meant = "We like music. My brother plays the piano every morning. It is loud."
    again = draft("My brother plays the piano every morning.")
    assert spoken(meant, {}, draft("We like music. It is loud."), again).text == meant


def test_another_language_is_refused_and_a_strong_accent_is_not():
    meant = "We walked to the river after school today."
    assert spoken(meant, {}, draft(meant, english=0.1)).text == meant
    with pytest.raises(CaplError) as refused:
        spoken("konnichiwa sayonara arigato gozaimasu", {}, draft("Hello, goodbye, thank you very much.", english=0.1))
    assert refused.value.code == "other_language"


@pytest.mark.parametrize(
    ("words", "english"), [("kyowa totemo atsuikara mizuo nomimashita", 0.1), ("no me gusta", 1e-3)]
)
def test_another_language_is_refused_though_it_is_spelled_as_it_sounds(words, english):
    with pytest.raises(CaplError) as refused:
        spoken(words, {}, draft(words, english))
    assert refused.value.code == "other_language"


def test_guessed_commas_neither_excuse_nor_blame_a_pause(dictionary):
    text = "I saw the, dog and I bought apples oranges and milk."
    words = read_words(text, dictionary)
    assert [joints(text, words)[at] for at in (2, 7)] == ["marked", "loose"]
    assert [joints(text, words, is_guessed=True)[at] for at in (2, 7)] == ["tight", "free"]


def test_a_long_talk_is_cut_at_its_pauses(native):
    speech = find_speech(np.tile(native, 20))
    clips = clips_of(speech)
    assert (
        len(clips) > 1 and max(map(len, clips)) <= 30 * RATE and len(speech.samples) - sum(map(len, clips)) < RATE / 50
    )
    assert all(clip[-RATE // 20 :].std() < 0.1 for clip in clips)


def test_free_and_read_weeks_are_not_compared(run, tmp_path, plugins):
    free = [replace(result, transcribed=True, completeness=None) for result in homework("Aki", 0)]
    folders = [write_week(tmp_path / "read", homework("Aki", 8)), write_week(tmp_path / "free", free)]
    assert progress_of(read_weeks(folders, plugins, None), ["Aki"]).compared is None
    assert run("report", *folders, "-o", tmp_path / "out").code == 0
    pages = " ".join(text_of(page.read_text("utf-8")) for page in (tmp_path / "out").rglob("*.html"))
    assert "different tasks" in pages and "different models" not in pages


def test_without_free_a_missing_text_is_refused(pipeline, run):
    with pytest.raises(CaplError) as refused:
        pipeline(NATIVE)
    assert refused.value.code == "text_missing" and run("assess", NATIVE).code == 2


@pytest.fixture(scope="module")
def listening():
    return capl.load(device="cpu", transcriber=SMALLEST)


@pytest.mark.slow
def test_whisper_transcribes_and_its_text_given_back_gives_the_same_words(listening):
    result = listening(NATIVE, free=True)
    assert "in that light" in result.text and not errors_of(result) and result.options["transcriber"] == SMALLEST
    again = listening(NATIVE, result.text, free=True)
    assert again.transcribed and again.words == result.words and "transcriber" not in again.options
    assert again.score == pytest.approx(result.score, abs=3) and again.level_shift is None


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_music_and_noise_get_no_words(listening, seed):
    rng = np.random.default_rng(seed)
    for samples in (music(5 * RATE, rng), noise_without_speech(rng)):
        with pytest.raises(CaplError):
            listening(samples, free=True)


@pytest.mark.slow
def test_the_server_takes_free_speech(listening):
    with TestClient(create_app(listening), base_url="http://127.0.0.1") as client:
        files = {"audio": NATIVE.read_bytes()}
        assert client.post("/api/assess", files=files).status_code == 422
        result = client.post("/api/assess", data={"free": "true"}, files=files).json()
    assert result["transcribed"] and result["completeness"] is None and "light" in result["text"]


@pytest.mark.slow
def test_a_batch_needs_no_text_and_a_reviewer_mends_its_transcript(run, tmp_path, plugins, monkeypatch):
    wrong = NATIVE_TEXT.replace("I can't", "Eye can't").replace("light", "right")
    monkeypatch.setattr(Pipeline, "transcriber", staticmethod(lambda clips: [draft(wrong, right=1.0)]))
    table = write_table(tmp_path / "talks.csv", [("audio", "speaker"), (shutil.copy(NATIVE, tmp_path), "Aki")])
    command = ("batch", table, "-o", batch := tmp_path / "out")
    assert "text" in run(*command).err and run(*command, "--free").code == 0
    (first,) = read_results(batch)

    session = Session(batch, "Mori", plugins, "en", lambda *given: reassess(batch, Options(), *given))
    answer(session, "Aki", 10, (0, 1), RIGHT)
    session.note("Aki", "grade", "A")
    with pytest.raises(CaplError):
        session.mend(key := session.readings.all[0].key, "Something else altogether was spoken about yesterday.")
    session.mend(key, NATIVE_TEXT)
    assert [own.text for own in read_results(batch)] == [NATIVE_TEXT] != [first.text]
    assert session.student("Aki")["grade"] == "A" and list(Corrections.read(batch).answers(*read_results(batch))) == [
        10
    ]

    session.undo()
    assert list(read_results(batch)) == [first]
    session.mend(key, NATIVE_TEXT)
    assert run(*command, "--free").code == 0 and [own.text for own in read_results(batch)] == [NATIVE_TEXT]
    assert json.loads((batch / "speakers.jsonl").read_text())["completeness"] is None


@pytest.mark.slow
def test_a_folder_of_free_speech_takes_a_mended_transcript_beside_a_recording(run, tmp_path):
    (folder := tmp_path / "homework").mkdir()
    shutil.copy(NATIVE, folder / "Aki.opus")
    shutil.copy(LEARNER, folder / "Ben.opus")
    (folder / "Ben.txt").write_text(text := "You thought the dreadful place had you once more.")
    assert run("batch", folder, "--free", "--transcriber", SMALLEST, "-o", tmp_path / "out").code == 0
    aki, ben = sorted(read_results(tmp_path / "out"), key=lambda result: result.speaker)
    assert aki.transcribed and "lawyer" in aki.text and ben.transcribed and ben.text == text
