"""A teacher's corrections: their file, what follows from them, and their use as labels."""

import json
import re
from dataclasses import replace

import pytest
from courses import MARKUP, gradebook, student_page, text_of
from reviews import (
    LIGHT,
    LOW,
    ON,
    RIGHT,
    ROAD,
    TEXT,
    TODAY,
    UNCLEAR,
    answer,
    read_as,
    recorded,
    session_of,
    write_batch,
    write_class,
    wrong,
)

from capl.core.errors import CaplError
from capl.core.result import Reason
from capl.core.stored import STUDENTS_FILE, Batch, results_with_sites
from capl.core.students import Student
from capl.corpus.transcribed import PhoneLabel, read_transcribed
from capl.corrections.apply import Corrector
from capl.corrections.labels import export_corrections, reviewed_readings, reviewers_agreement, teachers_levels
from capl.corrections.log import CORRECTIONS_FILE, forget_corrections, read_entries
from capl.report.classroom import Course, write_report
from capl.report.course import read_weeks
from capl.review.readings import review_order

FIRST = (0, 1)


@pytest.fixture
def batch(tmp_path):
    return write_class(tmp_path / "class")


@pytest.fixture
def session(batch):
    return session_of(batch)


@pytest.fixture
def reviewed(plugins):
    def reviewed(batch, name="Aki"):
        corrector = Corrector.of(Batch.open(batch), plugins)
        return next(corrector(result) for result in results_with_sites(batch) if result.speaker == name)

    return reviewed


def marks(result):
    return [(word.text, error.type, error.heard) for word in result.words for error in word.errors]


def test_a_rejected_mark_leaves_the_rates_and_raises_the_scores(batch, session, reviewed):
    answer(session, "Aki", LIGHT, FIRST, RIGHT)
    own, fixed = reviewed(batch).original, reviewed(batch).result
    assert marks(own) == [("light", "ja.r-l", "R"), ("road", "ja.r-l", "L")] and marks(fixed) == marks(own)[1:]
    assert (fixed.error_rates["ja.r-l"].errors, fixed.error_rates["ja.r-l"].sites) == (
        1,
        own.error_rates["ja.r-l"].sites,
    )
    assert fixed.words[LIGHT].score >= max(70, own.words[LIGHT].score) and fixed.score > own.score
    assert fixed.intelligibility.score > own.intelligibility.score
    assert fixed.words[LIGHT].heard_ipa == "laɪt" and own.priorities and not fixed.priorities  # one is no habit
    assert not reviewed(batch, "Ben").answers


def test_added_and_changed_marks_are_named_by_the_pack(batch, session, reviewed):
    answer(session, "Aki", LIGHT, (3, 3), wrong("OW"))
    answer(session, "Aki", ON, (0, 0), wrong("HH"))
    answer(session, "Aki", ROAD, FIRST, wrong("W"))
    answer(session, "Aki", LOW, FIRST, wrong("R"))
    answer(session, "Aki", TODAY, (3, 4), wrong(stressed=1), "stress")
    own, fixed = reviewed(batch).original, reviewed(batch).result
    assert marks(fixed) == [
        ("light", "ja.r-l", "R"),
        ("light", "ja.final-vowel", "OW"),
        ("on", "other", "HH"),
        ("road", "other", "W"),
        ("low", "ja.r-l", "R"),
        ("today", "stress", "EY"),
    ]
    assert fixed.words[ON].heard.startswith("HH ") and fixed.words[LIGHT].heard == "R AY T OW"
    assert fixed.words[LOW].errors[0].makes_word == "row" and fixed.words[LOW].score <= 74 < own.words[LOW].score
    assert fixed.score < own.score and all(rate.errors <= rate.sites for rate in fixed.error_rates.values())


def test_a_confirmed_mark_is_sure_and_an_unclear_one_stands(batch, session, reviewed):
    answer(session, "Aki", LIGHT, FIRST, wrong("R"))
    answer(session, "Aki", ROAD, FIRST, UNCLEAR)
    found = reviewed(batch)
    assert not found.changed and found.result.words[LIGHT].errors[0].probability == 1
    assert found.result.words[ROAD].errors == found.original.words[ROAD].errors


def test_a_word_can_be_called_read_or_not(tmp_path, reviewed):
    result = recorded(tmp_path, "Aki", read_as({LIGHT: "R AY T"}))
    words = [replace(word, status="replaced", sites=()) if word.text == "low" else word for word in result.words]
    batch = write_batch(tmp_path / "results", [replace(result, words=tuple(words), completeness=0.875)])
    answer(session_of(batch), "Aki", LOW, (0, 0), RIGHT, "word")
    assert reviewed(batch).result.completeness == 1
    answer(session_of(batch), "Aki", LIGHT, (0, 0), wrong(status="skipped"), "word")
    fixed = reviewed(batch).result
    assert fixed.completeness == 0.875 and not marks(fixed) and fixed.words[LIGHT].score is None
    assert fixed.score < fixed.pronunciation


def test_a_word_that_was_right_as_a_whole_has_nothing_left_against_it(batch, session, reviewed):
    answer(session, "Aki", LIGHT, (3, 3), wrong("OW"))
    answer(session, "Aki", LIGHT, None, RIGHT, "word")
    light = reviewed(batch).result.words[LIGHT]
    assert (light.errors, light.heard_ipa, light.score, light.intelligibility) == ((), "laɪt", 100, None)
    assert {label.verdict for label in reviewed_readings(batch)[0].item.words[LIGHT].labels} == {"right"}
    assert session.question()["answered"] >= 1
    answer(session, "Aki", LIGHT, FIRST, wrong("W"))
    light = reviewed(batch).result.words[LIGHT]
    assert light.heard == "W AY T" and light.score <= 74


def test_an_earlier_releases_answer_about_a_whole_word_says_only_that_it_was_read(batch, session, reviewed):
    answer(session, "Aki", LIGHT, None, RIGHT, "word")
    line = json.loads((batch / CORRECTIONS_FILE).read_text())
    (batch / CORRECTIONS_FILE).write_text(json.dumps(line | {"end": 0}))
    assert not reviewed(batch).changed


def test_a_sound_that_was_right_takes_back_what_capl_suspected(tmp_path, reviewed):
    result = recorded(tmp_path, "Aki")
    doubted = {"score": 80.0, "intelligibility": 0.3, "reasons": (Reason("similar", heard_as="toe"),)}
    words = [replace(word, **doubted) if word.text == "low" else word for word in result.words]
    batch = write_batch(tmp_path / "results", [replace(result, words=tuple(words))])
    answer(session_of(batch), "Aki", LOW, FIRST, RIGHT)
    low = reviewed(batch).result.words[LOW]
    assert (low.intelligibility, low.reasons, low.phones[0].score) == (None, (), 100)


def test_undo_goes_back_one_step_at_a_time_and_only_over_ones_own(batch, session, reviewed):
    answer(session, "Aki", LIGHT, FIRST, RIGHT)
    answer(session, "Aki", LIGHT, FIRST, wrong("W"))
    answer(session_of(batch, "Other"), "Ben", ROAD, FIRST, RIGHT)
    heard = []
    while session.undo()["undone"]:
        heard.append(reviewed(batch).result.words[LIGHT].heard)
    assert heard == ["L AY T", "R AY T"] and reviewed(batch, "Ben").changed == {ROAD}


def test_corrections_outlive_a_kill_a_move_a_new_name_and_a_new_model(tmp_path, batch, session, reviewed):
    answer(session, "Aki", LIGHT, FIRST, RIGHT)
    with (batch / CORRECTIONS_FILE).open("ab") as file:
        file.write('{"version":1,"reviewer":"森'.encode()[:-1])
    answer(session, "Aki", LOW, FIRST, wrong("R"))
    session.note("Aki", "level", 2)
    moved = (tmp_path / "class").rename(tmp_path / "moved")
    other_model = recorded(moved, "Aki", read_as({LIGHT: "DX AY T"}))
    write_batch(moved / "results", [replace(other_model, id="renamed", speaker="Aki Sato")])
    assert marks(reviewed(moved / "results", "Aki Sato").result) == [("low", "ja.r-l", "R")]
    assert teachers_levels(moved / "results") == {"Mori": {"Aki Sato": 2}}


@pytest.mark.parametrize("change", [{"audio_digest": "other"}, {"text": TEXT.replace(".", "!")}, {"offset": 2.0}])
def test_a_replaced_recording_inherits_nothing(batch, session, reviewed, plugins, capsys, change):
    answer(session, "Aki", LIGHT, FIRST, RIGHT)
    session.note("Aki", "grade", "A")
    write_batch(batch, [replace(result, **change) for result in results_with_sites(batch)])
    assert not reviewed(batch).answers and not read_weeks([batch], plugins, None)[0].is_reviewed
    assert "are not used" in capsys.readouterr().err and len(read_entries(batch)) == 2


def test_an_answer_follows_its_sound_into_another_pronunciation(batch, session):
    answer(session, "Aki", TODAY, (2, 3), wrong("T"))
    (given,) = read_entries(batch)
    word = next(results_with_sites(batch)).words[TODAY]
    assert given.span_in(replace(word, phones=(word.phones[0], *word.phones[2:]))) == (1, 2)


def test_a_later_version_and_a_foreign_line_are_refused(batch, session):
    answer(session, "Aki", LIGHT, FIRST, RIGHT)
    line = json.loads((batch / CORRECTIONS_FILE).read_text())
    assert line["reviewer"] == "Mori" and line["time"][:2] == "20"
    for other, message in (
        (line | {"version": 2}, "upgrade capl"),
        (line | {"verdict": "fine"}, "line 1"),
        ([], "line 1"),
    ):
        (batch / CORRECTIONS_FILE).write_text(json.dumps(other))
        with pytest.raises(CaplError, match=message):
            read_entries(batch)


def test_forgetting_leaves_no_trace_of_the_student(batch, session):
    for name in ("Aki", "Ben"):
        answer(session, name, LIGHT, FIRST, RIGHT)
        session.note(name, "comment", f"Well done, {name}")
        session.undo()
    with (batch / CORRECTIONS_FILE).open("ab") as file:
        file.write(b'{"speaker":"Aki"')
    assert forget_corrections(batch, {"Aki"}) == 3
    assert "Aki" not in (batch / CORRECTIONS_FILE).read_text() and len(read_entries(batch)) == 3


def test_forgetting_follows_a_new_name_but_not_an_id_that_passed_to_another_student(batch, session):
    for name in ("Aki", "Ben"):
        answer(session, name, LIGHT, FIRST, RIGHT)
    aki, ben = results_with_sites(batch)
    write_batch(batch, [replace(aki, speaker="Aki Sato"), replace(ben, id="another")])
    forget_corrections(batch, {"Aki Sato"}, {"Aki", "Ben"})
    assert [entry.speaker for entry in read_entries(batch)] == ["Ben"]


def test_pages_and_gradebook_follow_and_keep_capls_verdict_beside(tmp_path, batch, session, plugins):
    answer(session, "Aki", LIGHT, FIRST, RIGHT)
    for kind, value in (("level", 2), ("grade", "=B+"), ("comment", MARKUP)):
        session.note("Aki", kind, value)
    out = write_report(Course("", read_weeks([batch], plugins, None), "en"), tmp_path / "out").parent
    aki, ben = gradebook(out).values()
    assert (aki["results level"], aki["results grade"], aki["results capl level"]) == (
        "2.0",
        "'=B+",
        ben["results level"],
    )
    assert float(aki["results score"]) > float(aki["results capl score"]) == float(ben["results score"])
    page = student_page(out, "Aki")
    for sentence in (
        "2.0 / 5",
        "Your teacher set this level",
        "light /l/ said as /ɹ/: it sounds like “right” no error",
        MARKUP,
    ):
        assert sentence in text_of(page)
    assert MARKUP not in page.read_text("utf-8") and "words corrected: 1" in text_of(out / "index.html")
    assert "teacher" not in text_of(student_page(out, "Ben"))


def test_the_mean_at_a_students_level_follows_the_teachers(tmp_path, batch, session, plugins):
    means = []
    for level in (1, 5):
        session.note("Aki", "level", level)
        out = write_report(Course("", read_weeks([batch], plugins, None), "en"), tmp_path / "out").parent
        means.append(int(re.search(r'<b style="left: (\d+)%', student_page(out, "Aki").read_text("utf-8"))[1]))
    assert means[0] > means[1]


def test_a_student_who_handed_nothing_in_can_be_given_a_comment(tmp_path, batch, plugins):
    (batch / STUDENTS_FILE).write_text("".join(Student(name, True).to_json() + "\n" for name in ("Aki", "Ben", "Cho")))
    session = session_of(batch)
    assert [own["name"] for own in session.students()] == ["Aki", "Ben", "Cho"]
    session.note("Cho", "comment", "Please hand it in.")
    assert session.student("Cho")["comment"] == "Please hand it in."
    out = write_report(Course("", read_weeks([batch], plugins, None), "en"), tmp_path / "out").parent
    assert "Please hand it in." in text_of(student_page(out, "Cho"))
    assert gradebook(out)["Cho"]["results comment"] == "Please hand it in."


def test_exported_labels_are_only_what_was_answered_and_the_benchmark_reads_them(tmp_path, batch, session, dictionary):
    answer(session, "Aki", LIGHT, FIRST, RIGHT)
    answer(session, "Aki", LIGHT, (3, 3), wrong("OW"))
    answer(session, "Aki", ROAD, (2, 3), wrong())
    answer(session, "Aki", LOW, FIRST, UNCLEAR)
    session.note("Ben", "level", 4)
    assert export_corrections(batch, tmp_path / "out") == {"readings.csv": 1, "labels.csv": 4, "ratings.csv": 1}
    (item,) = read_transcribed(tmp_path / "out/readings.csv", tmp_path / "out/labels.csv", dictionary)
    assert {index: word.labels for index, word in item.words.items()} == {
        LIGHT: (PhoneLabel(0, "L", "L", "right"), PhoneLabel(3, None, "OW", "wrong")),
        ROAD: (PhoneLabel(2, "D", None, "wrong"),),
        LOW: (PhoneLabel(0, "L", "L", "unclear"),),
    }
    assert item.words == reviewed_readings(batch)[0].item.words and len(item.recording.load())


def test_a_pronunciation_that_only_a_lexicon_had_is_exported_with_its_labels(tmp_path, dictionary):
    result = recorded(tmp_path, "Aki")
    road = result.words[ROAD]
    odd = replace(road, phones=(road.phones[0], replace(road.phones[1], expected="UW"), road.phones[2]))
    batch = write_batch(
        tmp_path / "results", [replace(result, words=(*result.words[:ROAD], odd, *result.words[ROAD + 1 :]))]
    )
    answer(session_of(batch), "Aki", ROAD, (1, 2), RIGHT)
    export_corrections(batch, tmp_path / "out")
    (item,) = read_transcribed(tmp_path / "out/readings.csv", tmp_path / "out/labels.csv", dictionary)
    assert item.words[ROAD].phones == ("R", "UW", "D")


def test_two_reviewers_agreement_and_their_disputed_labels(batch, session):
    other = session_of(batch, "Other")
    verdicts = [(RIGHT, RIGHT), (RIGHT, RIGHT), (wrong("W"), wrong("W")), (RIGHT, wrong("W"))]
    for (name, word), choices in zip(
        [(name, word) for name in ("Aki", "Ben") for word in (LIGHT, ROAD)], verdicts, strict=True
    ):
        for reviewer, choice in zip((session, other), choices, strict=True):
            answer(reviewer, name, word, FIRST, choice)
    answer(session, "Aki", LOW, FIRST, RIGHT)
    session.note("Aki", "level", 2)
    other.note("Aki", "level", 3)
    (found,) = reviewers_agreement(batch)
    assert (found.sounds, found.agreed, found.kappa, found.same_sound, found.level_gap) == (4, 0.75, 0.5, 1, 1)
    assert reviewed_readings(batch)[1].item.words[ROAD].labels[0].verdict == "unclear"


def test_doubtful_marks_that_decide_a_priority_come_first_with_unmarked_sounds_among_them():
    result = read_as({LIGHT: "R AY T", ROAD: "L OW D", LOW: "R OW"}, speaker="Aki")
    words = list(result.words)
    for index, fields in {
        LIGHT: {"probability": 0.99},
        ROAD: {"probability": 0.5, "type": "other"},
        LOW: {"probability": 0.6},
    }.items():
        words[index] = replace(words[index], errors=(replace(words[index].errors[0], **fields),))
    results = [replace(result, words=tuple(words))]
    questions = review_order(results, {"Aki": ["ja.r-l"]})
    assert [own.offer for own in questions] == ["mark", "mark", "random", "mark", "random"]
    assert [own.word for own in questions if own.offer == "mark"] == [LOW, ROAD, LIGHT]
    assert questions == review_order(results, {"Aki": ["ja.r-l"]})
