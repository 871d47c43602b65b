"""`capl report`: the folder that it writes, progress and the gradebook."""

import re
import shutil
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
from conftest import LEARNER, NATIVE
from courses import MARKUP, TEXT, failure, gradebook, homework, rate_of, student_page, text_of, with_audio, write_week

from capl.core.errors import CaplError
from capl.core.result import Rate
from capl.core.stored import STUDENTS_FILE
from capl.core.students import Student
from capl.report import classroom
from capl.report.course import read_weeks, week_names
from capl.report.marks import shade
from capl.report.progress import progress_of, rate_verdicts

GONE = "The recording is gone"


@pytest.fixture
def report(run, tmp_path):
    def report(*arguments):
        finished = run("report", *arguments, "-o", tmp_path / "out")
        assert finished.code == 0, finished.err
        return tmp_path / "out"

    return report


@pytest.fixture
def term(tmp_path):
    """Aki gets better, Ben slips once less, and Cho misses the second week."""
    first = write_week(tmp_path / "week1", homework("Aki", 8) + homework("Ben", 3) + homework("Cho", 8))
    return first, write_week(tmp_path / "week2", homework("Aki", 0) + homework("Ben", 2))


def test_a_change_is_real_only_when_the_counts_support_it(term, plugins):
    weeks = read_weeks(term, plugins, None)
    aki, ben, cho = (progress_of(weeks, [name]) for name in ("Aki", "Ben", "Cho"))
    assert aki.rates["ja.r-l"].change.verdict == "better"
    assert progress_of(weeks[::-1], ["Aki"]).rates["ja.r-l"].change.verdict == "worse"
    assert ben.figures.pop("completeness").change.verdict is None
    assert {trend.change.verdict for trend in (ben.rates["ja.r-l"], *ben.figures.values())} == {"unclear"}
    assert cho.compared is None and cho.figures["pronunciation"].values[1] is None


def test_the_class_does_not_improve_by_its_weakest_staying_away(tmp_path, plugins):
    steady = [result for name in "ABC" for result in homework(name, 1)]
    folders = [write_week(tmp_path / "1", steady + homework("Weak", 8, 30)), write_week(tmp_path / "2", steady)]
    progress = progress_of(read_weeks(folders, plugins, None), [*"ABC", "Weak"])
    change = progress.rates["ja.r-l"].change
    assert (progress.students, change.verdict, change.before) == (3, "unclear", change.after)


def test_one_recording_a_week_can_show_a_change_in_delivery(tmp_path, plugins):
    def verdicts(before, after, words):
        (result,) = homework("Aki", 0, 1)
        weeks = []
        for name, score in (("1", before), ("2", after)):
            fluency, prosody = replace(result.fluency, score=score, words=words), replace(result.prosody, score=score)
            weeks.append(write_week(tmp_path / name, [replace(result, fluency=fluency, prosody=prosody)]))
        figures = progress_of(read_weeks(weeks, plugins, None), ["Aki"]).figures
        assert figures["level"].change.verdict == "untested"  # eight words are too few
        return {figures[measure].change.verdict for measure in ("fluency", "prosody")}

    assert (verdicts(76, 88, 69), verdicts(88, 76, 69)) == ({"better"}, {"worse"})
    assert verdicts(76, 80, 69) == verdicts(76, 88, 8) == {"unclear"}


def test_a_missing_or_short_first_week_hides_no_later_change(tmp_path, report, plugins):
    names = ["Aki", "Ben", "Cho", "Dai"]
    weeks = [write_week(tmp_path / "week1", homework("Aki", 1, 1))]
    for week, wrong in (("week2", 8), ("week3", 0)):
        weeks.append(write_week(tmp_path / week, [own for name in names for own in homework(name, wrong)]))
    read = read_weeks(weeks, plugins, None)
    for students in (["Aki"], ["Ben"], names):
        progress = progress_of(read, students)
        assert progress.students == len(students) and progress.rates["ja.r-l"].change.verdict == "better"
    assert "The change is from week2 to week3" in text_of(student_page(report(*weeks), "Aki"))


def test_a_student_who_left_the_class_list_is_not_absent(term, report):
    for week, names in zip(term, (["Aki", "Ben", "Cho", "Dai"], ["Aki", "Ben", "Dai"]), strict=True):
        (week / STUDENTS_FILE).write_text("".join(Student(name, True).to_json() + "\n" for name in names))
    out = report(*term)
    assert [gradebook(out)[name]["week2 note"] for name in ("Cho", "Dai")] == ["not on the class list", ""]
    shown = text_of(out / "index.html")
    assert "Cho not on the class list Dai No homework this week" in shown and "Students: 3" in shown


def test_chance_seldom_looks_like_a_change():
    rng = np.random.default_rng(0)

    def unchanged():
        sites = int(rng.integers(5, 120))
        return [tuple(rate_of(errors, sites) for errors in rng.binomial(sites, rng.uniform(0, 0.6), 2))]

    students = [rate_verdicts({str(error): unchanged() for error in range(20)}) for _ in range(300)]
    assert np.mean([bool({"better", "worse"} & set(verdicts.values())) for verdicts in students]) <= 0.05
    assert rate_verdicts({"a": [(rate_of(2, 2), rate_of(0, 2))]}) == {"a": "untested"}


def test_a_run_of_doubtful_marks_is_no_change():
    """Eight marks came, but the rate that the page shows hardly moved."""
    before, after = Rate(0, 18, rate=0.01, low=0, high=0.03), Rate(8, 18, rate=0.02, low=0, high=0.1)
    assert rate_verdicts({"a": [(before, after)]}) == {"a": "unclear"}
    assert rate_verdicts({"a": [(rate_of(0, 18), rate_of(8, 18))]}) == {"a": "worse"}


def test_the_gradebook_has_a_row_for_each_speaker_and_blanks_for_missing_homework(term, report):
    out = report(*term)
    rows = gradebook(out)
    assert list(rows) == ["Aki", "Ben", "Cho"]
    assert float(rows["Aki"]["week1 level"]) < float(rows["Aki"]["week2 level"])
    assert rows["Cho"]["week1 score"] == rows["Aki"]["week1 score"] != ""
    assert {cell for column, cell in rows["Cho"].items() if column.startswith("week2")} == {""}
    assert "Cho No homework this week" in text_of(out / "index.html")
    assert "R and L confused better" in text_of(student_page(out, "Aki"))


@pytest.mark.parametrize("state, fields", [({"models": "other"}, {}), ({}, {"schema": 1})])
def test_weeks_of_different_models_are_not_compared(tmp_path, report, state, fields):
    first = write_week(tmp_path / "a", homework("Aki", 8, **fields), **state)
    out = report(first, write_week(tmp_path / "b", homework("Aki", 0)))
    for page in (out / "index.html", student_page(out, "Aki")):
        assert "different models" in text_of(page) and 'class="change better"' not in page.read_text("utf-8")
    assert [gradebook(out)["Aki"][f"{week} models"] for week in "ab"] == ["A", "B"]


def test_week_names():
    assert week_names([Path("t/week1/results"), Path("t/week2/results")]) == ["week1", "week2"]
    assert week_names([Path("spring/1"), Path("spring/2"), Path("autumn/1")]) == ["spring/1", "spring/2", "autumn/1"]
    with pytest.raises(CaplError, match="given twice"):
        week_names([Path("a"), Path("b/../a")])


def test_a_habit_is_shaded_and_a_slip_is_paler(tmp_path, plugins):
    (week,) = read_weeks(
        [write_week(tmp_path, homework("Aki", 8) + homework("Ben", 1) + homework("Cho", 0))], plugins, None
    )
    aki, ben, cho = (shade(own.summary.error_rates["ja.r-l"]) for own in week.homework.values())
    assert aki > ben >= cho == 0


def test_a_short_reading_is_marked(tmp_path, report):
    out = report(write_week(tmp_path / "w", homework("Aki", 0, 1)))
    assert "too short to judge" in text_of(out / "index.html") and "too short" in gradebook(out)["Aki"]["w note"]


def test_names_stay_text_and_inside_the_folder_and_every_link_leads_somewhere(tmp_path, report):
    names = ["../../up", "Aki", "Aki (1)", "a/b", "a_b", "=1+1", "田中 100%", MARKUP, None]
    results = [result for name in names for result in homework(name, 1, 1)]
    weeks = [write_week(tmp_path / name, results, [failure(MARKUP, text=MARKUP)]) for name in ("=A1", "#2 & b")]
    out = report(*weeks, "--title", MARKUP)
    pages = list(tmp_path.rglob("*.html"))
    assert len({str(page).lower() for page in pages if page.is_relative_to(out)}) == len(pages) == 20
    for page in pages:
        source = page.read_text("utf-8")
        links = re.findall(r'<a [^>]*href="([^#].*?)"', source)
        assert MARKUP not in source and "2026-04-08" in source
        assert all((page.parent / unquote(link).removesuffix("#failures")).is_file() for link in links)
        assert bool(links) == (page.name == "index.html"), "a student's page is sent alone"
    assert "'=A1 level" in gradebook(out)["'=1+1"]
    assert "nearly the same, but are shown as different students: “Aki”, “Aki (1)”" in text_of(out / "index.html")


def test_every_failure_is_listed_whole_in_the_language_of_the_page(tmp_path, report, plugins):
    long_text = "word " * 400 + "end."
    failures = [failure("Ben", number) for number in range(250)] + [failure("Ben", 250, long_text)]
    out = report(write_week(tmp_path / "w", homework("Aki", 1), failures), "--lang", "ja")
    advice = plugins.pack("ja").interface["ja"]["The recording is silent. Check the microphone and record again."]
    for page in (out / "index.html", student_page(out, "Ben")):
        assert text_of(page).count(advice) == 251 and long_text in text_of(page) and TEXT in text_of(page)
    assert gradebook(out)["Ben"]["w score"] == ""


def test_a_failed_file_whose_name_is_not_unicode(tmp_path, report):
    week = write_week(tmp_path / "w")
    (week / "failures.jsonl").write_bytes(failure("Jos\udce9").to_json().encode(errors="backslashreplace"))
    assert list(gradebook(report(week))) == ["Jos?"]


def test_a_class_in_which_every_recording_failed(tmp_path, report):
    out = report(write_week(tmp_path / "w", failures=[failure("Aki"), failure("Ben")]))
    assert "Aki No recording could be assessed Ben No recording" in text_of(out / "index.html")
    assert list(gradebook(out)) == ["Aki", "Ben"]


def test_an_unfinished_batch_says_so(tmp_path, run):
    finished = run("report", write_week(tmp_path / "w", homework("Aki", 1), finished=False), "-o", tmp_path / "out")
    assert finished.code == 2 and "unfinished" in finished.err and not (tmp_path / "out").exists()


def test_only_what_was_assessed_is_played_wherever_the_class_folder_moves(tmp_path, report):
    (tmp_path / "class").mkdir()
    audio = Path(shutil.copy(NATIVE, tmp_path / "class/aki.opus"))
    write_week(tmp_path / "class/results", [with_audio(homework("Aki", 1)[0], audio)])
    moved = (tmp_path / "class").rename(tmp_path / "moved")
    page = student_page(report(moved / "results"), "Aki").read_text("utf-8")
    assert "data:audio" in page and GONE not in page
    shutil.copy(LEARNER, moved / "aki.opus")
    page = student_page(report(moved / "results"), "Aki").read_text("utf-8")
    assert "data:audio" not in page and GONE in page


def test_a_long_term_carries_the_audio_of_its_first_and_latest_weeks(tmp_path, report, monkeypatch):
    monkeypatch.setattr(classroom, "_MOST_AUDIO", 1)
    out = report(*(write_week(tmp_path / name, [with_audio(homework("Aki", 1)[0], NATIVE)]) for name in "abc"))
    pages = [page.read_text("utf-8") for page in (*sorted(out.glob("weeks/*/Aki-*")), student_page(out, "Aki"))]
    assert ["data:audio" in page for page in pages] == [True, False, True]
    assert "make a report of it alone" in pages[1] and GONE not in pages[1]


def test_a_removed_student_goes_and_the_teachers_own_files_stay(term, report):
    out = report(*term)
    own = [out / "notes.html", out / "speakers/mine-0123456789.html"]
    for path in own:
        path.write_text("mine")
    report(write_week(term[1], homework("Ben", 2)))
    assert set(out.rglob("*.html")) == {*own, out / "index.html", student_page(out, "Ben")}
    assert list(gradebook(out)) == ["Ben"]


@pytest.mark.parametrize("name", ["gradebook.csv", "index.html"])
def test_an_edited_file_is_not_overwritten(term, report, run, name):
    out = report(term[0])
    (out / name).write_text("my marks")
    finished = run("report", *term, "-o", out)
    assert finished.code == 2 and name in finished.err
    assert (out / name).read_text() == "my marks" and not (out / "weeks").exists()


def test_the_first_releases_report_folder_is_taken_over(term, report, tmp_path):
    (tmp_path / "out/speakers").mkdir(parents=True)
    for name in ("index.html", "speakers/Left-0123456789.html", "speakers/Left-0123456789 copy.html"):
        (tmp_path / "out" / name).write_text("<title>Left · capl</title>\n<style>:root { }", "utf-8")
    assert [page.name for page in report(term[0]).glob("speakers/Left*")] == ["Left-0123456789 copy.html"]


def test_a_folder_of_mixed_results_is_refused(tmp_path, plugins):
    results = homework("Aki", 1, 2)
    with pytest.raises(CaplError, match="different packs or models"):
        read_weeks([write_week(tmp_path, [results[0], replace(results[1], recognizer="x")])], plugins, None)
