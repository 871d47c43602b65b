"""`capl review`: its server, and its page in a browser."""

import re
import threading
from contextlib import contextmanager
from dataclasses import replace

import pytest
from browsers import PHONE, chromium
from conftest import ROOT
from fastapi.testclient import TestClient
from playwright.sync_api import expect
from reviews import LIGHT, LOW, RIGHT, ROAD, TEXT, answer, recorded, session_of, write_batch, write_class, wrong
from serving import serving

from capl.core.errors import CaplError
from capl.core.stored import results_with_sites
from capl.corrections.log import Corrections, read_entries
from capl.report.course import read_weeks
from capl.review.app import create_app
from capl.review.session import Session

TOKEN = "a-token"


@pytest.fixture
def batch(tmp_path):
    return write_class(tmp_path)


@pytest.fixture
def client(batch):
    return TestClient(create_app(session_of(batch), TOKEN), base_url=f"http://127.0.0.1/{TOKEN}")


def answer_to(question, **choice):
    word = question["word"]
    place = {"reading": word["reading"], "index": word["index"], "place": question["place"]}
    return place | {"position": question["position"], "choice": choice}


def test_nothing_is_served_without_the_token_or_under_another_name(client):
    reading = client.get("/question").json()["word"]["reading"]
    assert client.get(f"/audio?reading={reading}&start=0.5&end=1").content.startswith(b"RIFF")
    for address in ("/", f"/audio?reading={reading}", f"/a-toke/audio?reading={reading}", "/openapi.json", "/é/"):
        refused = client.get(f"http://127.0.0.1{address}")
        assert refused.status_code == 403 and "Aki" not in refused.text
    assert client.get("/", headers={"Host": "school.example"}).status_code == 400
    assert client.get("/").headers["Cache-Control"] == "no-store"


def test_every_question_comes_once_and_is_saved_with_how_it_was_offered(client, batch):
    while (question := client.get("/question").json())["word"]:
        assert len(read_entries(batch)) == question["answered"] < question["total"]
        assert client.post("/answer", json=answer_to(question, verdict="right")).status_code == 200
    assert [entry.offer for entry in read_entries(batch)] == ["mark", "mark", "random"] * 2


def test_a_reviewer_does_not_see_anothers_answers(client, batch):
    answer(session_of(batch, "Other"), "Aki", LIGHT, (0, 1), RIGHT)
    assert client.get("/question").json()["answered"] == 0
    assert client.get("/student?name=Aki").json()["readings"][0]["words"][LIGHT]["mark"] == "serious"


def test_bad_answers_are_refused_and_nothing_is_saved(client, batch):
    question = client.get("/question").json()
    good = answer_to(question, verdict="right")
    bad = [good | change for change in ({"reading": "x"}, {"index": -1}, {"index": 99}, {"place": 99})]
    bad += [answer_to(question, verdict="wrong", said="QQ"), answer_to(question, verdict="wrong", stressed=0)]
    assert {client.post("/answer", json=own).status_code for own in bad} == {422}
    notes = [("Aki", "level", 6), ("Aki", "level", "high"), ("Nobody", "grade", "A"), ("Aki", "comment", "x" * 10_001)]
    for student, kind, value in notes:
        assert client.post("/note", json={"student": student, "kind": kind, "value": value}).status_code == 422
    for part in ("start=99", "start=nan", "start=1&end=0.5"):
        assert client.get(f"/audio?reading={good['reading']}&{part}").status_code == 422
    assert not read_entries(batch)


def test_a_student_who_was_forgotten_meanwhile_cannot_be_answered_for(client, batch):
    question = client.get("/question").json()
    write_batch(
        batch, [result for result in results_with_sites(batch) if result.speaker != question["word"]["student"]]
    )
    assert "reload the page" in client.post("/answer", json=answer_to(question, verdict="right")).json()["detail"]


def test_the_command_says_what_is_missing(run, batch, tmp_path):
    assert "has been reviewed" in run("review", batch, "--export", tmp_path / "labels").err
    assert "two reviewers" in run("review", batch, "--agreement").err
    for reviewer in ("Mori", "Ito"):
        answer(session_of(batch, reviewer), "Aki", LIGHT, (0, 1), RIGHT)
    assert "Ito and Mori" in run("review", batch, "--export", tmp_path / "labels").out
    for audio in tmp_path.glob("*.opus"):
        audio.unlink()
    assert "can still be played" in run("review", batch).err


def test_undo_passes_over_what_the_page_cannot_show(batch):
    session = session_of(batch)
    answer(session, "Aki", LIGHT, (0, 1), RIGHT)
    answer(session, "Ben", ROAD, (0, 1), RIGHT)
    session.note("Ben", "grade", "A")
    aki, ben = results_with_sites(batch)
    write_batch(batch, [aki, recorded(batch.parent, "Ben again", ben)])
    assert session.undo()["undone"] == "Undone for Aki: your answer on “light”"
    assert not session.undo()["undone"] and [own.speaker for own in Corrections.read(batch).history] == ["Ben", "Ben"]


def test_a_word_that_was_not_read_has_no_sounds_to_answer_for(batch):
    answer(session := session_of(batch), "Aki", LOW, None, wrong(status="replaced"), "word")
    with pytest.raises(CaplError):
        answer(session, "Aki", LOW, (0, 1), RIGHT)


def test_a_reading_whose_every_word_was_right_has_full_marks(tmp_path, plugins):
    batch = write_batch(tmp_path / "results", [replace(recorded(tmp_path, "Aki"), score=50.0, pronunciation=50.0)])
    session = session_of(batch)
    for index in range(len(TEXT.split())):
        answer(session, "Aki", index, None, RIGHT, "word")
    assert read_weeks([batch], plugins, None)[0].homework["Aki"].figure("score") == 100


def test_the_reviews_refusals_are_translated(plugins):
    paths = [*(ROOT / "capl/review").glob("*.py"), ROOT / "capl/batch/mending.py"]
    messages = {
        own
        for path in paths
        for own in re.findall(r'(?:CaplError\(|[A-Z] = )"([a-z][^"]+)"[)\n]', path.read_text("utf-8"))
    }
    assert messages and not messages - plugins.pack("ja").interface["ja"].keys()


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=60_000)
    with chromium() as browser:
        yield browser


@contextmanager
def review_page(browser, session):
    with serving(create_app(session, TOKEN)) as address, browser.new_context(viewport=PHONE, has_touch=True) as context:
        page, crashes = context.new_page(), []
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: crashes.append(error))
        page.goto(f"{address}/{TOKEN}/")
        page.wait_for_selector("#card")
        yield page
        assert not crashes


def press(page, keys):
    """Each key when the page has dealt with the one before."""
    for key in keys.split():
        page.wait_for_function("() => !waitingSteps")
        page.keyboard.press(key)
    page.wait_for_function("() => !waitingSteps")


def notes_in(batch):
    return {(note.speaker, note.kind): note.value for note in Corrections.read(batch).notes}


@pytest.mark.slow
def test_a_review_by_keyboard_and_by_touch(browser, batch):
    with review_page(browser, session_of(batch)) as page:
        progress = page.locator("#progress")
        expect(page.locator("#question")).to_contain_text("capl marked")
        page.wait_for_function("() => player.duration > 0.1 && player.duration < 1")
        press(page, "1 2")
        third = page.inner_text("#context b")
        press(page, "3 ArrowRight")
        place = page.locator("#choices :focus").bounding_box()
        press(page, "ArrowDown")
        below = page.locator("#choices :focus").bounding_box()
        assert below["x"] == place["x"] and page.locator("#choices :focus").evaluate("(own) => own.offsetTop") > (
            page.locator("#choices button").first.evaluate("(own) => own.offsetTop")
        )
        press(page, "ArrowUp")
        expect(page.locator("#choices button").nth(1)).to_be_focused()
        press(page, "Enter")
        expect(progress).to_have_text("3 of 6 answered")
        assert [own.verdict for own in Corrections.read(batch).history] == ["right", "wrong", "wrong"]
        press(page, "z")
        expect(progress).to_have_text("2 of 6 answered")
        expect(page.locator("#context b")).to_have_text(third)
        expect(page.locator("#status")).to_contain_text(f"your answer on “{third}”")

        page.get_by_role("button", name="By student").tap()
        page.locator("#texts button", has_text="low").tap()
        expect(page.locator("#context b")).to_have_text("low")
        page.get_by_role("button", name="Wrong…").tap()
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        page.locator("#choices button", has_text="red").tap()
        expect(page.locator("#texts .serious.checked", has_text="low")).to_be_visible()
        added = Corrections.read(batch).history[-1]
        assert (added.spelling, added.said, added.offer) == ("low", "R", "own")
        page.get_by_role("button", name="Whole word").tap()
        page.get_by_role("button", name="The student was right").tap()
        expect(page.locator("#texts [aria-current]")).to_have_class(" checked")
        assert page.inner_text("#problem") == ""


@pytest.mark.slow
def test_an_edit_is_one_step_and_a_late_recording_opens_its_own_student(browser, batch):
    with review_page(browser, session_of(batch)) as page:
        write_batch(batch, [recorded(batch.parent, "Abe"), *results_with_sites(batch)])
        while page.inner_text("#speaker") != "Ben":
            press(page, "n")
        page.get_by_role("button", name="By student").click()
        expect(page.locator("#name option:checked")).to_have_text("Ben")
        expect(page.locator("#name option")).to_have_text(["Abe", "Aki", "Ben"])

        comment = page.locator("[data-note=comment]")
        comment.fill("Good.")
        comment.blur()
        comment.press("End")
        for part in (" 1 z is not", " bad."):  # keys that would answer and undo
            comment.press_sequentially(part)
            page.wait_for_function("() => !unsent.size")
        assert notes_in(batch) == {("Ben", "comment"): "Good. 1 z is not bad."}
        page.select_option("#name", label="Aki")
        page.get_by_role("button", name="Undo").click()
        expect(page.locator("#status")).to_have_text("Undone for Ben: Comment “Good. 1 z is not bad.”")
        expect(page.locator(".undone")).to_have_value("Good.")
        assert notes_in(batch) == {("Ben", "comment"): "Good."}


@pytest.mark.slow
def test_free_speech_is_mended_in_japanese_and_nothing_goes_to_another_student(browser, tmp_path, plugins):
    talks = [replace(recorded(tmp_path, name), transcribed=True) for name in ("Aki", "Ben")]
    batch, may_finish = write_batch(tmp_path / "results", talks), threading.Event()

    def reassess(result, audio, text):
        may_finish.wait(60)
        if "Other" in text:
            raise CaplError("it does not sound like the text", "other_text")

    with review_page(browser, Session(batch, "Mori", plugins, "ja", reassess)) as page:
        press(page, "3")
        expect(page.locator("#choices button", has_text="ɾ")).to_contain_text("ラ行")
        page.click("[data-do=students]")
        page.select_option("#name", label="Aki")
        page.fill(".transcript", "Other words")
        page.select_option("#name", label="Ben")
        expect(page.locator("#unsaved")).to_contain_text("Aki")
        expect(page.locator(".transcript")).to_have_value(TEXT)
        page.select_option("#name", label="Aki")
        expect(page.locator(".transcript")).to_have_value("Other words")

        page.click(".mend")
        expect(page.locator("#working")).to_contain_text("Aki")
        page.fill("[data-note=grade]", "B")
        page.click("[data-do=students]")  # asks for Aki's fields again, which must not come once Ben is chosen
        page.select_option("#name", label="Ben")
        expect(page.locator("[data-note=comment]")).to_have_count(0)
        may_finish.set()
        page.fill("[data-note=comment]", "For Ben")
        assert re.fullmatch("[^A-Za-z]{20,}", page.inner_text("#problem"))
        page.wait_for_function("() => !unsent.size")
        assert notes_in(batch) == {("Aki", "grade"): "B", ("Ben", "comment"): "For Ben"}
        expect(page.locator("#unsaved")).to_contain_text("Aki")
