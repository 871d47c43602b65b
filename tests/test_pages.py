"""The reports in a browser: on a phone, and on paper."""

import re
from dataclasses import replace

import pytest
from browsers import chromium
from conftest import NATIVE
from courses import failure, homework, student_page, with_audio, write_week
from factories import deaf_pipeline, make_result
from playwright.sync_api import expect
from pypdf import PdfReader

from capl.analysis.words.script import check_script
from capl.packs.hooks import Plugins
from capl.report.classroom import Course, write_report
from capl.report.course import read_weeks
from capl.report.script import script_page
from capl.report.wording import Wording

pytestmark = pytest.mark.slow

PHONE = {"width": 380, "height": 700}
ACCENT = (0x17 / 255, 0x59 / 255, 0x9C / 255)
WATCH_PLAYING = """window.played = [];
    const start = AudioBufferSourceNode.prototype.start;
    AudioBufferSourceNode.prototype.start = function (when, offset, length) {
        played.push([offset, offset + length, this.buffer.duration]);
        start.apply(this, arguments);
    };"""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Thirteen weeks. In the last, Cho makes every error, and Dai's recording fails."""
    folder = tmp_path_factory.mktemp("term")
    (plain,) = homework("Cho", 1, 1)
    everything = {name: replace(rate, errors=7, sites=19) for name, rate in plain.error_rates.items()}
    long = make_result("A tree stood by the old house on the hill. " * 6, id="Aki/long", speaker="Aki")
    aki = [with_audio(homework("Aki", 1, 1)[0], NATIVE), long]
    last = [*aki, *homework("Ben", 0), replace(plain, error_rates=everything)]
    weeks = [write_week(folder / f"week{number:02}", homework("Aki", 1, 1)) for number in range(1, 13)]
    weeks.append(write_week(folder / "week13", last, [failure("Dai")]))
    return write_report(Course("English 1A", read_weeks(weeks, Plugins(), None), "en"), folder / "out").parent


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    problems = []
    with browser.new_context(viewport=PHONE) as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or problems.append(request.url))
        page.add_init_script(WATCH_PLAYING)
        yield page
    assert problems == []


def on_paper(page, tmp_path):
    """The PDF that a browser's default settings give, and its text without spaces."""
    page.pdf(path=tmp_path / "page.pdf", format="A4")
    sheets = PdfReader(tmp_path / "page.pdf").pages
    return sheets, re.sub(r"\s", "", "".join(sheet.extract_text() for sheet in sheets))


def test_a_word_plays_its_own_span_without_seeking(page, report):
    page.goto(student_page(report, "Aki").as_uri())
    word = page.locator("button.word", has_text="light")
    word.click()
    start, end, whole = page.wait_for_function("played[0]").json_value()
    assert [start, end] == pytest.approx([float(word.get_attribute(f"data-{edge}")) for edge in ("start", "end")])
    assert end < whole and page.evaluate("document.querySelector('audio').currentTime") == 0
    expect(page.locator(".detail")).to_contain_text("/l/ said as /ɹ/")


def test_the_panel_covers_no_word_and_closes(page, report):
    page.goto(student_page(report, "Aki").as_uri())
    words, panel = page.locator(".take").last.locator("button.word"), page.locator(".detail")
    covered = """() => { const panel = document.querySelector(".detail").getBoundingClientRect();
        return [...document.querySelectorAll(".word")].map((word) => word.getBoundingClientRect())
            .filter((box) => box.bottom > panel.top && box.top < panel.bottom).length; }"""
    closings = {0: panel.get_by_label("Close").click, 31: lambda: page.keyboard.press("Escape"), 59: words.last.click}
    for index, close in closings.items():
        words.nth(index).click()
        expect(words.nth(index)).to_be_in_viewport()
        expect(panel).to_be_in_viewport()
        assert page.evaluate(covered) == 0
        close()
        expect(panel).to_have_count(0)
        expect(words.nth(index)).to_be_focused()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_a_text_is_one_tab_stop(page, report):
    page.goto(student_page(report, "Aki").as_uri())
    page.locator("button.word").first.focus()
    for key in ("ArrowRight", "Enter", "Tab"):
        page.keyboard.press(key)
    expect(page.locator(".detail h3")).to_contain_text("light")
    expect(page.locator(".detail .again, .detail .close").first).to_be_focused()


def test_the_overview_sorts(page, report):
    page.goto((report / "index.html").as_uri())
    table = page.locator("table.students")
    names = table.locator("tbody th")
    table.get_by_role("button", name="Student").click()
    table.get_by_role("button", name="Student").click()
    expect(names).to_have_text(["Dai", "Cho", "Ben", "Aki"])
    for ends in (["Cho", "Dai"], ["Cho", "Dai"][::-1]):
        table.get_by_role("button", name="Level").click()
        order = names.all_inner_texts()
        assert order[-1] == "Dai" and order.index("Cho") == 2 * ends.index("Cho"), "no level sorts last"


def test_no_table_is_clipped_on_a_phone(page, report):
    clipped = """() => { for (const details of document.querySelectorAll("details")) details.open = true;
        return [...document.querySelectorAll("th, td")]
            .filter((cell) => cell.getBoundingClientRect().right > innerWidth).map((cell) => cell.innerText); }"""
    for file in (report / "index.html", student_page(report, "Aki")):
        page.goto(file.as_uri())
        assert page.evaluate(clipped) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_the_sheet_labels_its_percentages_on_a_phone_and_splits_no_word(page):
    check = check_script("They're twelfths of a light rate; we record the record.")
    page.set_content(script_page(check, Wording(deaf_pipeline().pack)))
    labels = page.evaluate(
        "[...document.querySelectorAll('td.number')].map((cell) => getComputedStyle(cell, '::before').content)"
    )
    assert labels and all("Understood" in label for label in labels)
    assert page.evaluate(
        "[...document.querySelectorAll('[data-say]')].every((word) => word.getClientRects().length === 1)"
    )
    assert page.locator("[data-say=light][data-phones]").first.get_attribute("data-phones") == "L AY1 T"


def test_the_handout_prints_its_bars_and_sounds_and_no_panel(page, report, tmp_path):
    page.goto(student_page(report, "Aki").as_uri())
    page.locator("button.word", has_text="light").click()
    sheets, text = on_paper(page, tmp_path)
    assert "/laɪt/" in text and "/ɹaɪt/" in text and "▶Yourvoice" not in text and "2026-04-08" in text

    bars, colour = [], []

    def note(operator, operands, *_):
        if operator == b"rg":
            colour[:] = map(float, operands)
        elif operator == b"f" and colour == pytest.approx(ACCENT, abs=0.01):
            bars.append(operator)

    (chart,) = [sheet for sheet in sheets if "Eachbarshows" in re.sub(r"\s", "", sheet.extract_text())]
    chart.extract_text(visitor_operand_before=note)
    assert bars


def test_the_overview_prints_every_column(page, report, tmp_path):
    page.goto((report / "index.html").as_uri())
    _, text = on_paper(page, tmp_path)
    assert text.count("(7/19)") >= len(deaf_pipeline().pack.types)
    assert all(f"week{number:02}" in text for number in range(1, 14))
    page.emulate_media(media="print")
    page.set_viewport_size({"width": round((210 - 2 * 14) / 25.4 * 96), "height": 1000})
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), "a table is wider than A4"
