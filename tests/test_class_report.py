"""What `capl report` makes of homework as it comes: several takes, poor rooms, class lists and mixed classes."""

from dataclasses import replace
from functools import cache

import pytest
from courses import failure, gradebook, homework, rate_of, student_page, text_of, write_week
from factories import deaf_pipeline, make_result

from capl.analysis.takes import counted_results, counted_words
from capl.core.inference import between
from capl.core.result import Rate, RecordingConditions
from capl.core.stored import STUDENTS_FILE, Student
from capl.report.classroom import Course, write_report
from capl.report.course import read_weeks
from capl.report.progress import figure_verdict, progress_of, rate_verdicts

PASSAGE = "The old man walked along the road, and then he sat down under a tree to eat his lunch."
LENGTH = 19
POOR = RecordingConditions(0.8, 0.5, False, True)


@cache
def whole():
    return make_result(PASSAGE, {6: "L OW D"}, speaker="Aki")


def take(name, start=0, end=LENGTH):
    """As capl reports a reading of only these words."""
    unread = {"status": "skipped", "start": None, "end": None, "score": None, "errors": (), "sites": ()}
    words = tuple(word if start <= at < end else replace(word, **unread) for at, word in enumerate(whole().words))
    rates = {
        kind: Rate(
            *(sum(site.type == kind for word in words for site in getattr(word, own)) for own in ("errors", "sites"))
        )
        for kind in whole().error_rates
    }
    share = (end - start) / LENGTH
    figures = {"score": 80 * share, "pronunciation": 80.0, "completeness": round(share, 3)}
    return replace(whole(), id=name, audio=f"Aki/{name}.m4a", words=words, error_rates=rates, **figures)


@pytest.fixture
def report(tmp_path, plugins):
    def report(*folders, language="en"):
        return write_report(Course("", read_weeks(folders, plugins, None), language), tmp_path / "out").parent

    return report


def with_students(folder, *students):
    (folder / STUDENTS_FILE).write_text("".join(student.to_json() + "\n" for student in students), "utf-8")
    return folder


@pytest.mark.parametrize(
    "takes, counted",
    [
        ([(0, 5), (0, 19)], [[], None]),
        ([(0, 19), (0, 5)], [None, []]),
        ([(0, 19), (0, 19)], [[], None]),
        ([(0, 4), (0, 12)], [[], None]),
        ([(0, 12), (0, 4)], [None, []]),
        ([(0, 10), (7, 19)], [range(7), range(7, 19)]),
        ([(0, 7), (0, 7), (7, 16)], [[], range(7), range(7, 19)]),
    ],
)
def test_the_last_whole_take_counts_or_else_each_word_once(takes, counted):
    found = counted_words([take(f"take {9 + number}", *own) for number, own in enumerate(takes)])
    assert [found.get(at) for at in range(len(takes))] == [own if own is None else frozenset(own) for own in counted]


def test_a_stray_match_in_a_later_part_overrides_nothing():
    second = take("part 2", 10, 19)
    strays = [replace(whole().words[at], score=20.0) if at in (1, 9) else own for at, own in enumerate(second.words)]
    found = counted_words([take("part 1", 0, 10), replace(second, words=tuple(strays))])
    assert found == {0: frozenset(range(10)), 1: frozenset(range(10, 19))}


def test_a_complete_take_is_not_given_up_for_one_that_leaves_words_out():
    words = [take("", 0, 1).words[at] if at in (5, 11) else own for at, own in enumerate(whole().words)]
    assert counted_words([take("take 1"), replace(take("take 2"), words=tuple(words))]) == {1: frozenset()}


def test_other_texts_other_roles_and_unnamed_speakers_still_pool():
    def role(name, start, end):
        part = take(name, start, end)
        words = [replace(word, status="unspoken") if word.status == "skipped" else word for word in part.words]
        return replace(part, words=tuple(words))

    assert not counted_words([take("a"), *homework("Aki", 1, 3)])
    assert not counted_words([replace(take(name), speaker=None) for name in "ab"])
    assert not counted_words([role("a", 0, 7), role("b", 7, 19)])


def test_overlapping_parts_give_what_one_whole_reading_gives():
    takes = [take("part 1", 0, 10), take("part 2", 5, 19)]
    (joined,) = deaf_pipeline().pool(counted_results(lambda: takes, lambda result: result))
    assert (joined.score, joined.pronunciation, joined.completeness) == (80, 80, 1)
    counts = [{kind: (rate.errors, rate.sites) for kind, rate in own.error_rates.items()} for own in (joined, whole())]
    assert counts[0] == counts[1]


def test_a_false_start_is_shown_and_not_counted(tmp_path, report):
    out = report(write_week(tmp_path / "w", [take("take 1", 0, 5), take("take 2")]))
    row = gradebook(out)["Aki"]
    assert (row["w score"], row["w completeness"]) == ("80.0", "1.0") and "takes not counted: 1" in row["w note"]
    shown = text_of(student_page(out, "Aki"))
    assert "take 2.m4a: counted" in shown and "take 1.m4a Text read: 26%" in shown.partition("Not counted")[2]


def test_joined_parts_show_each_word_once(tmp_path, report):
    page = student_page(report(write_week(tmp_path / "w", [take("a", 0, 7), take("b", 7, 19)])), "Aki")
    assert page.read_text("utf-8").count(" data-word=") == LENGTH
    assert "skipped" not in text_of(page) and "need not be read" not in text_of(page)


@pytest.mark.parametrize("stored", [80.0, None], ids=["stored", "from an earlier release"])
def test_pronunciation_stands_beside_how_much_was_read(tmp_path, report, stored):
    less = replace(take("a", 0, 6), pronunciation=stored)
    out = report(write_week(tmp_path / "1", [take("a")]), write_week(tmp_path / "2", [less]))
    shown, row = text_of(student_page(out, "Aki")), gradebook(out)["Aki"]
    assert "Pronunciation no clear change 80 → 80" in shown and "Text read 100% → 32%" in shown
    assert (row["2 pronunciation"], row["2 score"]) == ("80.0", "25.3")


def test_a_failed_week_says_why_and_an_absent_student_is_in_every_week(tmp_path, report):
    first = write_week(tmp_path / "1", failures=[replace(failure("Aki"), id="Aki", audio="in/Aki.wav")])
    out = report(first, write_week(tmp_path / "2", homework("Aki", 1, 1) + homework("Ben", 1, 1)))
    assert "1: No recording could be assessed · The recording is silent" in text_of(student_page(out, "Aki"))
    assert "The recording is silent" in gradebook(out)["Aki"]["1 note"]
    (earlier,) = out.glob("weeks/*/index.html")
    assert "Ben No homework this week" in text_of(earlier)
    assert text_of(earlier).rpartition("Recordings that failed")[2].count("Aki") == 1


def test_a_japanese_report_adds_a_gradebook_with_japanese_headings(tmp_path, report):
    out = report(write_week(tmp_path / "w", homework("Aki", 1, 1)), language="ja")
    plain, translated = (
        (out / name).read_text("utf-8-sig").split("\n") for name in ("gradebook.csv", "gradebook-ja.csv")
    )
    assert plain[0].startswith("speaker,w level,") and translated[0].startswith("speaker,w レベル,")
    assert plain[1:] == translated[1:]


def test_a_poor_room_is_shown_everywhere(tmp_path, report, plugins):
    weeks = [
        write_week(tmp_path / "1", homework("Aki", 8)),
        write_week(tmp_path / "2", homework("Aki", 0, conditions=POOR)),
    ]
    out = report(*weeks)
    assert [("noise or echo" in gradebook(out)["Aki"][f"{week} note"]) for week in "12"] == [False, True]
    assert "Aki noise or echo" in text_of(out / "index.html")
    assert "only a larger change counts" in text_of(student_page(out, "Aki"))
    assert progress_of(read_weeks(weeks, plugins, None), ["Aki"]).widened


def test_a_poor_room_needs_a_larger_change():
    fewer, none = ({"a": [(rate_of(100, 200), rate_of(errors, 200))]} for errors in (65, 5))
    assert [rate_verdicts(fewer, poor)["a"] for poor in (0, 1)] == ["better", "unclear"]
    assert rate_verdicts(none, 1)["a"] == "better"
    before = [60, 70, 80] * 30
    gains = [
        figure_verdict("pronunciation", between(before, [own + gain for own in before]), poor)
        for gain, poor in ((8, 0), (8, 1), (20, 1))
    ]
    assert gains == ["better", "unclear", "better"]


def test_weeks_under_different_accents_are_not_compared(tmp_path, report):
    out = report(
        write_week(tmp_path / "1", homework("Aki", 8)), write_week(tmp_path / "2", homework("Aki", 0, accent="gb"))
    )
    for page in (out / "index.html", student_page(out, "Aki")):
        assert "A: US English · B: British English" in text_of(page) and "different models" not in text_of(page)
        assert "Reference accent: British English" in text_of(page) and "change better" not in page.read_text("utf-8")
    assert [gradebook(out)["Aki"][f"{week} accent"] for week in "12"] == ["us", "gb"]


def test_a_class_list_gives_its_columns_and_its_absentees(tmp_path, report):
    listed = [
        Student(name, True, columns={"Student": name, "ID": number}) for name, number in (("Aki", "07"), ("Ben", "8"))
    ]
    essay = replace(failure("Cho"), code="audio_undecodable", details={"file": "essay.docx"})
    first = write_week(tmp_path / "1", homework("AKI", 1, 1))
    out = report(first, with_students(write_week(tmp_path / "2", homework("Aki", 1, 1), [essay]), *listed))
    rows = gradebook(out)
    assert list(rows) == ["Aki", "Ben", "Cho"] and list(rows["Aki"])[:3] == ["Student", "ID", "speaker"]
    assert rows["Aki"]["ID"] == "07" and rows["Aki"]["1 score"] != "" and rows["Ben"]["2 score"] == ""
    assert rows["Cho"]["2 note"] == "not on the class list; not a recording: essay.docx"
    assert "Ben No homework this week" in text_of(out / "index.html")


def test_one_report_serves_a_mixed_class(tmp_path, report):
    others = [
        make_result("The light is low.", {1: "R AY T"}, l1, id=name, speaker=name)
        for name, l1 in (("Min", "ko"), ("Nok", "none"))
    ]
    students = [Student("Min", l1="Korean"), Student("Nok", l1="Thai", has_pack=False)]
    first = write_week(tmp_path / "1", homework("Aki", 8))
    second = with_students(write_week(tmp_path / "2", homework("Aki", 0) + others), *students)
    out = report(first, second)
    for page in (out / "index.html", student_page(out, "Nok")):
        assert "There is no pack for Thai" in text_of(page)
    assert "no pack" not in text_of(student_page(out, "Min")) and "ko." not in text_of(out / "index.html")
    assert "R and L confused better" in text_of(student_page(out, "Aki")), "newcomers do not change the scale"
    assert "あなたの音読" in text_of(student_page(report(first, second, language="ja"), "Min"))


@pytest.mark.parametrize("chance", [0.9, 0.3])
def test_the_hardest_words_count_no_mark_that_is_more_likely_right(report, tmp_path, chance):
    words = tuple(
        replace(word, errors=tuple(replace(error, probability=chance) for error in word.errors))
        for word in whole().words
    )
    results = [replace(whole(), id=name, speaker=name, words=words) for name in ("Aki", "Ben")]
    shown = text_of(report(write_week(tmp_path / "week", results)) / "index.html")
    assert ("road 2/2 R and L confused" in shown) == ("Hardest words" in shown) == (chance > 0.5)
