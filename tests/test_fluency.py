import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from conftest import NATIVE_TEXT
from factories import deaf_pipeline, make_reading, make_result

from capl.analysis.delivery import Curves, ScoreInputs
from capl.core.frames import FRAME, RATE
from capl.core.options import Options
from capl.core.result import Span
from capl.lab.bench.speech_edits import resynthesise, splice_silence
from capl.lab.train.delivery.curves import Marked, fit_curves
from capl.models.folder import ModelFolder
from capl.pipeline import Pipeline
from capl.text.phrasing import joints
from capl.text.words import read_words


def joint_at_bar(marked_text, dictionary):
    text = marked_text.replace("|", "")
    words = read_words(text, dictionary)
    return joints(text, words)[sum(word.offset < marked_text.index("|") for word in words) - 1]


@pytest.mark.parametrize(
    "text",
    [
        "Cross the |road.",
        "CROSS THE |ROAD",
        "We went to |school.",
        "She |can swim.",
        "She can |swim.",
        "I don't |know.",
        "It is a big |dog.",
        "It is very |cold.",
        "Give |me the book.",
        "I met Mr. |Smith.",
        "I have 26 |books.",
        "This is Tom's |bag.",
        "Meet her at the train |station.",
        "She opened |the door.",
        "a cup |of tea",
    ],
)
def test_a_pause_may_not_break_a_phrase(text, dictionary):
    assert joint_at_bar(text, dictionary) in ("tight", "loose")


@pytest.mark.parametrize(
    "text",
    [
        "It was big, |red and loud.",
        "Look at the\n|road",
        "Look at the\r\n|road",
        "I saw the — |road",
        "It is what I came for. |Dogs bark.",
        "We left at 5 p.m. |Dogs barked.",
        "I stayed home |because it rained",
        "i stayed home |and she went out",
        "when it rains |we stay home",
        "PLEASE CALL STELLA |ASK HER TO COME",
        "fresh snow peas |five thick slabs",
        "apples |pears and plums",
        "The old man from the village |walked home.",
        "We waited for an hour |at the station.",
    ],
)
def test_marks_and_clause_joints_allow_a_pause(text, dictionary):
    assert joint_at_bar(text, dictionary) in ("marked", "free")


def spliced_after(word, pipeline, native, native_result):
    left, right = native_result.words[word : word + 2]
    return pipeline(splice_silence(native, (left.end + right.start) / 2), NATIVE_TEXT).fluency, left.end


@pytest.mark.slow
def test_silence_inside_a_phrase_is_a_misplaced_pause(pipeline, native, native_result):
    fluency, at = spliced_after(9, pipeline, native, native_result)  # "the old | lawyer"
    (pause,) = [pause for pause in fluency.pauses if pause.misplaced]
    assert pause.after == 9
    assert (pause.start, pause.end) == pytest.approx((at, at + 0.5), abs=0.12)
    assert fluency.words_per_minute < native_result.fluency.words_per_minute
    assert fluency.articulation_rate == pytest.approx(native_result.fluency.articulation_rate, rel=0.06)
    assert fluency.score < native_result.fluency.score - 1


@pytest.mark.slow
def test_silence_at_a_comma_is_a_good_pause(pipeline, native, native_result):
    fluency, _ = spliced_after(6, pipeline, native, native_result)
    assert [(pause.after, pause.misplaced) for pause in fluency.pauses] == [(6, False)]
    assert fluency.score == pytest.approx(native_result.fluency.score, abs=2)


@pytest.mark.slow
def test_a_long_pause_keeps_its_length(pipeline, native, native_result):
    at = (native_result.words[6].end + native_result.words[7].start) / 2
    fluency = pipeline(splice_silence(native, at, 4), NATIVE_TEXT).fluency
    assert fluency.seconds == pytest.approx(native_result.fluency.seconds + 4, abs=0.15)
    assert fluency.pauses[0].end - fluency.pauses[0].start > 3.9


@pytest.mark.slow
def test_silence_around_the_reading_counts_for_nothing(pipeline, native, native_result):
    padded, plain = pipeline(np.pad(native, 3 * RATE), NATIVE_TEXT), native_result
    assert padded.fluency.words_per_minute == pytest.approx(plain.fluency.words_per_minute, abs=1)
    assert padded.fluency.score == pytest.approx(plain.fluency.score, abs=0.3)
    assert padded.prosody.score == pytest.approx(plain.prosody.score, abs=0.3)


@pytest.mark.slow
@pytest.mark.parametrize(
    "slowness", [3, pytest.param(2, marks=pytest.mark.xfail(reason="130 words a minute cost only 3 points"))]
)
def test_a_native_who_drawls_scores_lower(slowness, pipeline, native, native_result):
    slow = pipeline(resynthesise(native, lambda time, hertz: hertz, slowness=slowness), NATIVE_TEXT).fluency
    assert native_result.fluency.score > 85
    assert slow.score < native_result.fluency.score - 5


@pytest.mark.parametrize(
    ("said", "kind"),
    [
        ("R OW D R OW D", "repeat"),
        ("R OW D DH AH R OW D", "repeat"),
        ("R OW D B IH S AY", "repeat"),
        ("R OW D AH M", "filler"),
    ],
)
def test_repeats_and_fillers_are_told_apart(said, kind):
    fluency = make_result("We crossed the road beside the school.", {3: said}).fluency
    assert [hesitation.kind for hesitation in fluency.hesitations] == [kind]
    assert (fluency.repeats, fluency.fillers) == (kind == "repeat", kind == "filler")
    assert not fluency.pauses


def test_each_filler_is_counted_however_long_and_before_the_first_word_too():
    said = {0: "AH M W IY", 3: "R OW D AH AH AH AH M", 4: "B IH S AY D EH M"}
    fluency = make_result("We crossed the road beside this school.", said).fluency
    assert [(own.kind, own.after) for own in fluency.hesitations] == [("filler", -1), ("filler", 3), ("filler", 4)]


@pytest.mark.parametrize(
    ("said", "fillers"),
    [("AE N D AA T", 1), ("AE N D AH M M AH AH M", 2), ("AE N D W EH R IH Z M AY P EY JH", 0)],
)
def test_a_filler_is_no_start_on_the_next_word_and_two_together_are_two(said, fillers):
    fluency = make_result("We went and bought tickets for the show.", {2: said}).fluency
    assert (fluency.fillers, fluency.repeats) == (fillers, 0)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("flite"), reason="needs Flite")
def test_a_spoken_um_and_uh_are_two_fillers(pipeline, tmp_path):
    said = "I went to the, um, station and, uh, bought a ticket."
    subprocess.run(["flite", "-voice", "rms", "-t", said, "-o", tmp_path / "um.wav"], check=True)
    fluency = pipeline(tmp_path / "um.wav", "I went to the station and bought a ticket.").fluency
    assert [(own.kind, own.after) for own in fluency.hesitations] == [("filler", 3), ("filler", 5)]


SENTENCE = "We crossed the road beside the school."


def with_gap(seconds, text=SENTENCE, said=None):
    """A reading with this much more time after its fourth word, and that gap."""
    reading = make_reading(text, said)
    speech, at = reading.speech, reading.parts[3][-1].end * FRAME
    cuts = np.array([*speech.cuts, (at, speech.original_time(at) + seconds)])
    samples = np.insert(reading.samples, round(speech.original_time(at) * RATE), np.zeros(seconds * RATE))
    reading = replace(reading, samples=samples, speech=replace(speech, cuts=cuts, duration=speech.duration + seconds))
    return reading, Span(reading.word_span(3).end, reading.word_span(min(set(reading.parts) - {0, 1, 2, 3})).start)


def test_a_halt_costs_more_the_longer_it_is():
    plain, short, long, longer = (deaf_pipeline().analyse(with_gap(seconds)[0]) for seconds in (0, 2, 6, 12))
    assert plain.fluency.score > short.fluency.score > long.fluency.score > longer.fluency.score
    assert long.fluency.score < 0.8 * plain.fluency.score
    assert long.prosody.score < 0.8 * plain.prosody.score


@pytest.mark.parametrize("cause", ["retakes", "partner"])
def test_another_reading_or_a_partners_turn_is_not_the_readers_time(cause):
    reading, gap = with_gap(6)
    fluency, plain = deaf_pipeline().analyse(replace(reading, **{cause: (gap,)})).fluency, make_result(SENTENCE).fluency
    assert (fluency.pauses, fluency.hesitations) == ((), ())
    assert (fluency.seconds, fluency.score) == pytest.approx((plain.seconds, plain.score), abs=0.1)


def test_a_lost_word_is_no_pause_and_a_skipped_one_is():
    reading, _ = with_gap(2, said={4: ""})
    lost = replace(reading, alignment=replace(reading.alignment, unheard=frozenset({4})))
    skipped, unheard = (deaf_pipeline().analyse(own).fluency for own in (reading, lost))
    assert (len(skipped.pauses), len(unheard.pauses)) == (1, 0)
    assert unheard.seconds == pytest.approx(skipped.seconds - 2, abs=0.1)
    assert unheard.score > skipped.score


def test_a_folder_without_delivery_models_says_so(tmp_path):
    ModelFolder.find().copy_recognizer(tmp_path)
    result = Pipeline(Options(model=str(tmp_path))).analyse(make_reading(SENTENCE))
    notes = [note for note in result.notes if note.endswith("Run: capl train delivery")]
    assert all(any(name in note for note in notes) for name in ("stress", "fluency", "prosody"))
    assert (result.fluency.score, result.prosody.score, result.fluency.words) == (None, None, 7)


def test_two_words_are_enough_and_one_is_not():
    one, two = make_result("Hello."), make_result("Hello there.")
    assert (one.fluency, one.prosody) == (None, None)
    assert two.fluency.words == 2
    assert two.fluency.score is not None
    assert two.prosody.score is not None


def test_a_number_counts_as_the_words_that_are_said():
    fluency = make_result("I have 26 books.").fluency
    assert fluency.words == 5
    assert fluency.words_per_minute == pytest.approx(60 * 5 / fluency.seconds, abs=0.1)


def test_fitted_curves_only_fall_and_survive_their_file(tmp_path):
    rng = np.random.default_rng(0)
    rows = [{"pauses": pauses, "luck": luck, "fixed": 1.0} for pauses, luck in rng.random((300, 2))]
    readings = [Marked([ScoreInputs(row, 1)], 0.8 - 0.5 * row["pauses"] + 0.1 * row["luck"]) for row in rows]
    curves = fit_curves(readings, {"luck": 0.2}, "a recognizer")
    curves.save(tmp_path / "fluency.json", "fluency")
    loaded = Curves.load(tmp_path / "fluency.json", "fluency")
    assert replace(loaded, points={}) == replace(curves, points={})
    assert loaded.score({"pauses": 0.5, "luck": 0.5}) == pytest.approx(60, abs=3)
    assert loaded.score({"pauses": 0.5, "luck": 0.9}) < loaded.score({"pauses": 0.5, "luck": 0.1})


def test_the_fit_prefers_the_measure_that_a_room_leaves_alone():
    rng = np.random.default_rng(0)

    def copies(fault, blur):
        return [ScoreInputs({"steady": fault + blur, "fickle": fault + room}, 1) for room in (0, 0.4)]

    readings = []
    for fault, blur in zip(rng.random(300), rng.normal(0, 0.1, 300), strict=True):
        readings.append(Marked(copies(fault, blur), 0.9 - 0.5 * fault))
    curves = fit_curves(readings, {}, "a recognizer")
    clean, degraded = np.mean([[curves.score(own.measures) for own in reading.copies] for reading in readings], axis=0)
    assert clean - degraded < 3  # by the fickle measure alone, which is exact when clean, it would be 20
