"""The practice page at a phone's size, in Chromium, with a stand-in recognizer and voice."""

import json
import re
from datetime import date, timedelta
from itertools import count

import numpy as np
import pytest
from browsers import PHONE, chromium, live_microphones, phone_page, record, start_recording
from playwright.sync_api import expect
from serving import TONE, WAV, ScriptedPipeline, scripted_app, serving, use_stand_ins

from capl.core.errors import CaplError, SetupError
from capl.core.frames import RATE
from capl.voices import model_voice

pytestmark = pytest.mark.slow

TEXT = "Turn right at the light. The road is very long."
MISREAD = {"right": "L AY T", "road": "L OW D"}
RECORDINGS = count(100)
COUNTS = "[data-history='ja.r-l'] tbody tr:not(.rate) td"
MARKUP = "<img src=x onerror=alert(1)>"

# Safari's audio session, which tells each type that it is given, and whether a tap itself started the sound.
SAFARI = """() => {
  window.sessions = [];
  navigator.audioSession = {
    get type() { return sessions.at(-1) ?? "auto"; },
    set type(type) { if (type !== this.type) sessions.push(type); },
  };
  const decode = AudioContext.prototype.decodeAudioData;
  AudioContext.prototype.decodeAudioData = function (data) {
    window.soundInTap ??= window.event?.type === "click";
    return decode.call(this, data);
  };
}"""

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def address():
    with serving(scripted_app()) as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def script(monkeypatch):
    script = use_stand_ins(monkeypatch)
    script.said = MISREAD
    return script


@pytest.fixture
def page(browser, address, script):
    with phone_page(browser, address) as page:
        page.fill("#text", TEXT)
        yield page


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def upload(page, number=None):
    """Each is another recording, unless its `number` is given."""
    audio = WAV[:-2] + (next(RECORDINGS) if number is None else number).to_bytes(2)
    page.evaluate(
        """(bytes) => {
          const [input, files] = [document.querySelector("#upload"), new DataTransfer()];
          files.items.add(new File([Uint8Array.from(bytes, (byte) => byte.charCodeAt(0))], "a.wav"));
          input.files = files.files;
          input.dispatchEvent(new Event("change"));
        }""",
        audio.decode("latin-1"),
    )


def get_report(page):
    upload(page)
    word = page.locator("button.word", has_text="right")
    word.wait_for()
    return word


def wait_for_priorities(page, readings, course="ja"):
    pooled = "([course, count]) => JSON.parse(localStorage['capl.1.progress'] ?? '{}').pooled?.[course] === count"
    page.wait_for_function(pooled, arg=[course, readings])


def last_played(page, action):
    page.evaluate("played.length = 0")
    action()
    page.wait_for_function("() => played.length")
    return page.evaluate("played.at(-1)")


def fits_the_phone(page):
    return page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_read_hear_retry_and_see_the_error_go(page, script):
    page.fill("#speaker", MARKUP)
    record(page)
    expect(page.locator("#report h1")).to_have_text(MARKUP)
    word = page.locator("button.word", has_text="right")
    start, end = (float(word.get_attribute(name)) for name in ("data-start", "data-end"))
    assert last_played(page, word.click) == pytest.approx([start, end - start])
    assert page.evaluate("document.querySelector('audio').played.length") == 0  # nothing rests on seeking

    panel, box = page.locator(".detail"), word.bounding_box()
    assert panel.bounding_box()["y"] >= box["y"] + box["height"] and fits_the_phone(page)
    last_played(page, lambda: press(page, "Model"))
    assert script.spoken == ["ɹˈIt."]

    press(page, "Retry this sentence")
    start_recording(page)
    expect(page.locator("#step .prompt")).to_have_text("Turn right at the light.")
    expect(page.locator("#step .prompt")).to_be_in_viewport()
    page.wait_for_timeout(700)
    press(page, "Stop")
    expect(page.locator("#verdict h2")).to_have_text("The error is still there")
    script.said = {}
    record(page)
    expect(page.locator("#verdict h2")).to_have_text("The error is gone")
    for sound in ("Your voice", "Your first reading", "Slow"):
        last_played(page, lambda name=sound: press(page, name))

    press(page, "Done")
    expect(word).to_be_in_viewport()
    page.click(".detail .close")
    expect(panel).to_have_count(0)
    assert live_microphones(page) == 0


def test_a_drill_and_its_progress_across_visits(page, script, monkeypatch):
    voices = set()
    monkeypatch.setattr(model_voice, "_speak_phrase", lambda symbols, slow, voice: voices.add(voice) or TONE[:RATE])
    get_report(page)
    last_played(page, lambda: press(page, "light"))
    press(page, "Start the drill")
    for _ in range(4):
        page.locator(".choice[aria-disabled=false]").first.click()
        expect(page.locator("#verdict h2")).to_have_text(re.compile("Right|the other one"))
        press(page, "Next")
    assert len(voices) == 3
    expect(page.locator("#step .prompt")).to_have_text("right")
    expect(page.locator("#mouths figcaption")).to_have_text(["Expected /ɹ/", "Not like this /l/"])
    script.failure = CaplError("another text", "other_text")  # it counts neither way
    record(page)
    expect(page.locator("#verdict h2")).to_have_text("Unclear. Try once more")
    script.failure = None
    record(page)
    expect(page.locator("#verdict h2")).to_have_text("That sound is not right yet")
    expect(page.locator("#mouths figcaption")).to_have_text(["Expected /ɹ/", "Heard /l/"])
    assert fits_the_phone(page)
    script.said = {}
    record(page)
    expect(page.locator("#verdict h2")).to_have_text("That sound was right")
    for _ in range(4):
        page.click("#next")
    expect(page.locator("#step h2")).to_have_text("Say this sentence")
    press(page, "Skip")
    expect(page.locator("#step")).to_contain_text("Speaking 1 of 2 were right")
    press(page, "Done")

    press(page, "Drills and progress")
    page.reload()
    counts = page.locator(COUNTS)
    expect(counts).to_have_text([re.compile(r"^2 / \d"), re.compile(r"\d / 4"), "1 / 2"])
    expect(page.locator("[data-planned='ja.r-l']")).to_contain_text("Done today")
    assert fits_the_phone(page)
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Erase my progress and text")
    expect(counts).to_have_count(0)
    assert page.evaluate("localStorage.length") == 0


def test_the_microphone_is_on_only_while_stop_shows(page):
    page.dblclick("#record")
    expect(page.locator("#record")).to_have_text("Stop")
    assert page.evaluate("tracks.length") == 1
    press(page, "Cancel")
    assert live_microphones(page) == 0

    get_report(page).click()
    press(page, "Retry this word")
    start_recording(page)
    expect(page.locator("button.word:visible, nav:visible")).to_have_count(0)
    expect(page.locator("#record")).to_be_in_viewport()
    page.evaluate("history.back()")
    expect(page.locator("#record")).to_have_text("Record")
    assert live_microphones(page) == 0

    # The view changes while the browser is still asking for permission.
    page.evaluate("() => { window.permission = new Promise((resolve) => (window.allow = resolve)); }")
    with page.expect_response("**/page/text*"):
        page.click("#record")
    press(page, "Check a manuscript")
    page.evaluate("allow()")
    page.wait_for_function("() => tracks.length === 3 && tracks[2].readyState === 'ended'")


def test_nothing_is_lost(page, script):
    word = get_report(page)
    script.failure = CaplError("too noisy", "audio_noisy")
    upload(page)
    expect(page.locator("#problem")).to_contain_text("too much noise")
    expect(word).to_be_hidden()  # it is not this recording's report
    expect(page.locator("#again")).to_be_hidden()
    press(page, "Show my last report")
    expect(word).to_be_visible()

    script.failure = None
    page.evaluate("() => { const real = fetch; window.fetch = () => ((window.fetch = real), Promise.reject()); }")
    page.fill("#speaker", "Aki")
    upload(page)
    expect(page.locator("#problem")).to_contain_text("did not answer")
    press(page, "Send again")
    expect(page.locator("#report h1")).to_have_text("Aki")

    wait_for_priorities(page, readings=2)
    progress = page.evaluate("localStorage['capl.1.progress']")
    page.select_option("#lang", "ja")
    expect(page.locator("#report")).to_contain_text("R と L の混同")
    assert page.evaluate("localStorage['capl.1.progress']") == progress

    page.click("#passage")
    page.reload()
    expect(page.locator("#text")).to_have_value(re.compile("^Last year"))
    page.click("#earlier")
    expect(page.locator("#text")).to_have_value(TEXT)


def test_of_two_overlapping_requests_only_the_later_shows(page, script):
    script.answer.clear()
    script.failure = CaplError("too noisy", "audio_noisy")
    upload(page)
    while not script.assessed:
        page.wait_for_timeout(50)
    script.failure = None
    upload(page)
    script.answer.set()
    expect(page.locator("#report .text")).to_be_visible()
    expect(page.locator("#problem")).to_be_empty()


def test_the_passage_and_stop_are_both_on_screen(page):
    page.click("#passage")
    start_recording(page)
    assert 0 <= page.locator("#prompt").bounding_box()["y"] < 50 and fits_the_phone(page)
    page.evaluate("scrollTo(0, 9999)")
    expect(page.locator("#record")).to_be_in_viewport()
    prompt = page.locator("#prompt").bounding_box()
    assert prompt["y"] + prompt["height"] <= page.locator("#dock").bounding_box()["y"]


def test_retry_is_a_few_keys_away(page):
    page.fill("#text", f"{TEXT} " * 10)
    upload(page)
    expect(page.locator("#report")).to_be_focused()
    keys = 0
    while page.evaluate("document.activeElement.dataset.action") != "retry" and keys < 20:
        on_a_closed_word = page.evaluate("document.activeElement.matches('.word[aria-expanded=false]')")
        page.keyboard.press("Enter" if on_a_closed_word else "Tab")
        keys += 1
    assert keys < 20
    page.keyboard.press("Escape")
    expect(page.locator(".detail")).to_have_count(0)


def test_back_and_bad_addresses(page):
    page.select_option("#lang", "ja")
    expect(page.locator("#record")).to_have_text("録音")
    page.select_option("#l1", "ko")
    expect(page.locator("#record")).to_have_text("Record")
    page.evaluate("history.back()")
    expect(page.locator("#record")).to_have_text("録音")
    assert [page.input_value(selector) for selector in ("#l1", "#lang")] == ["ja", "ja"]
    page.goto("/?l1=xx&lang=en")
    expect(page.locator("#problem")).to_contain_text("first language is not available")
    expect(page.locator("#l1")).to_have_value("ja")


def test_a_japanese_browser_is_refused_in_japanese_before_it_records(browser, address, script):
    with phone_page(browser, address, "ja-JP") as page:
        page.fill("#text", "I like 寿司")
        press(page, "録音")
        expect(page.locator("#problem")).to_contain_text("「寿司」はアルファベットで")
        assert page.evaluate("tracks.length") == 0
        page.fill("#text", "I think that the clown is here")
        press(page, "原稿をチェック")
        press(page, "チェック")
        expect(page.locator("#sheet")).to_contain_text("crown")
        assert fits_the_phone(page)


def test_practice_goes_on_without_a_microphone_or_a_voice(page, script, monkeypatch):
    def offline(*_):
        raise SetupError("cannot download the model")

    monkeypatch.setattr(model_voice, "_speak_phrase", offline)
    page.evaluate("() => { navigator.mediaDevices.getUserMedia = () => Promise.reject({ name: 'NotAllowedError' }); }")
    get_report(page).click()
    press(page, "Model")
    expect(page.locator("#problem")).to_contain_text("model voice is not available")
    press(page, "Retry this word")
    press(page, "Record")
    expect(page.locator("#problem")).to_contain_text("upload a file instead")
    expect(page.locator("#choose")).to_be_visible()
    upload(page)
    expect(page.locator("#verdict h2")).to_have_text("The error is still there")


def planned(page):
    return page.locator("[data-planned]").evaluate_all("(items) => items.map((item) => item.dataset.planned)")


def test_priorities_accumulate_and_each_accent_and_language_has_its_own(page, script):
    word = get_report(page)
    wait_for_priorities(page, readings=1)
    page.fill("#text", "Thank you")
    upload(page)
    wait_for_priorities(page, readings=2)
    press(page, "Drills and progress")
    assert "ja.r-l" in planned(page)
    expect(page.locator("#drills")).to_contain_text("From your last 2 readings together.")

    press(page, "Read aloud")
    script.answer.clear()
    page.select_option("#l1", "ko")
    expect(page.locator("#report")).to_be_hidden()  # until it has been made again under the new pack
    script.answer.set()
    expect(page.locator("#report")).to_be_visible()
    expect(word).to_have_count(0)

    page.select_option("#l1", "ja")
    expect(page.locator("#lang option")).to_have_count(2)
    page.select_option("#accent", "gb")
    wait_for_priorities(page, readings=1, course="ja gb")
    page.goto("/#drills")
    expect(page.locator("#drills")).to_contain_text("British English")
    assert "ja.r-l" not in planned(page)
    expect(page.locator("#drills [data-type='ja.r-deletion']")).to_have_count(0)
    last_played(page, page.locator("#drills [data-type='ja.er-a']").click)
    expect(page.locator(".choices")).to_contain_text("ɜː")


def test_the_plan_brings_back_failures_spaces_passes_and_retires_what_is_mastered(page):
    def plan_after(*rows, priorities=(), missed=None):
        """Each row is a type, how many days ago, and its counts. The form is that of release 0.2.0."""
        days = [
            {"day": str(date.today() - timedelta(ago)), "type": name, "model": "m", **own} for name, ago, own in rows
        ]
        progress = {"days": days, "priorities": {"ja": [{"type": name, "words": []} for name in priorities]}}
        page.evaluate(
            """(progress) => {
              localStorage["capl.1.progress"] = progress;
              dispatchEvent(new StorageEvent("storage", { key: "capl.1.progress", newValue: progress }));
            }""",
            json.dumps(progress | ({"missed": missed} if missed else {})),
        )
        return planned(page)

    def passes(*days_ago):
        return [("ja.v-b", ago, {"heard": [0, 4], "said": [1, 5]}) for ago in days_ago]

    failed = ("ja.v-b", 1, {"heard": [0, 4], "said": [3, 5]})
    new = ["ja.r-l", "ja.th-s", "ja.er-a", "ja.f-h"]
    press(page, "Drills and progress")
    assert plan_after(priorities=new) == new[:3]
    assert plan_after(failed, priorities=new) == ["ja.v-b", *new[:2]]
    for last_passes in ([2], [6, 4], [14, 12, 8]):  # due today, so not if they were a day later
        assert plan_after(*passes(*last_passes)) == ["ja.v-b"]
        assert plan_after(*passes(*(ago - 1 for ago in last_passes))) == []
    assert plan_after(*passes(5, 4, 3, 2, 1)) == []
    expect(page.locator("[data-history='ja.v-b']")).to_contain_text("Next drill")  # daily passes are no mastery
    assert plan_after(*passes(60, 58, 54, 46), priorities=["ja.v-b"]) == []
    expect(page.locator("[data-history='ja.v-b']")).to_contain_text("Mastered")
    assert plan_after(*passes(60, 58, 54, 46), ("ja.v-b", 0, {"read": [4, 9]})) == ["ja.v-b"]

    plan_after(failed, missed={"ja.v-b": [{"word": "village", "day": "2020-01-01"}]})
    with page.expect_response("**/page/drill*") as drill:
        page.click("[data-planned] button")
    assert drill.value.json()["exercises"][0]["text"] == "village"


def test_erasing_reaches_every_tab(page):
    get_report(page)
    wait_for_priorities(page, readings=1)
    other = page.context.new_page()
    other.goto("/#drills")
    other.once("dialog", lambda dialog: dialog.accept())
    press(other, "Erase my progress and text")
    expect(page.locator("#text")).to_have_value("")
    expect(page.locator("#report")).to_be_empty()
    page.fill("#speaker", "Mia")
    assert "right" not in page.evaluate("JSON.stringify(localStorage)")


def test_a_skipped_word_a_homograph_and_the_pitch_of_a_sentence(page, script, monkeypatch):
    def speak_a_rise(symbols, slow, voice):
        script.spoken.append(symbols)
        return np.sin(np.cumsum(np.linspace(0.06, 0.12, 4 * RATE))).astype(np.float32)

    monkeypatch.setattr(model_voice, "_speak_phrase", speak_a_rise)
    script.said = {"very": "", "live": "R AY V", "club": "K R AH B"}
    page.fill("#text", "We saw a live show at a very small club.")
    upload(page)
    last_played(page, page.locator(".priority button", has_text="live").first.click)
    assert script.spoken == ["lˈIv."]
    page.locator("button.word", has_text="live").click()
    page.get_by_text("How to make the sound").click()
    expect(page.locator(".detail figcaption")).to_have_text(["Expected /l/", "Heard /ɹ/"])

    page.locator("button.word", has_text="very").click()
    press(page, "Retry this word")
    script.said = {}
    record(page)
    expect(page.locator("#verdict h2")).to_have_text("It was heard this time")
    press(page, "Done")

    press(page, "Retry this sentence")
    expect(page.locator(".melody figure")).to_have_count(10)
    heights = """(paths) => paths.map((path) => path.getBBox()).filter((box) => box.width).map((box) => box.y)"""
    model, own = (page.locator(f".melody .{name}").evaluate_all(heights) for name in ("model", "own"))
    assert model[0] > model[-1] + 30 and max(own) - min(own) < 5  # a rise, under a flat tone
    assert fits_the_phone(page)


def test_the_page_speaks_the_other_role(page, script, monkeypatch):
    roles, assess = [], ScriptedPipeline.assess
    monkeypatch.setattr(ScriptedPipeline, "assess", lambda *given, role, **_: roles.append(role) or assess(*given))
    page.evaluate(SAFARI)
    page.fill("#text", "Ken: Turn right.\nMia: Is it far?\nKen: No (smiles), it is near.\nMia: Thank you.")
    page.select_option("#role", "Mia")
    start_recording(page)
    current = page.locator("#prompt [aria-current=true]")
    expect(current).to_have_text("Mia: Is it far?")
    page.wait_for_timeout(700)
    press(page, "Next line")
    expect(current).to_have_text("Mia: Thank you.")
    assert len(page.evaluate("played")) == 2 and script.spoken[0] == "tˈɜɹn ɹˈIt."
    press(page, "Stop")
    expect(page.locator("#report .text")).to_be_visible()
    assert roles == ["Mia"] and live_microphones(page) == 0
    assert page.evaluate("sessions") == ["play-and-record", "auto"] and page.evaluate("soundInTap")

    page.locator("button.word", has_text="far").click()
    press(page, "Retry this sentence")
    expect(page.locator("#step .prompt")).to_have_text("Is it far?")


def test_the_key_is_asked_for_once(browser, script):
    with serving(scripted_app(key="open sesame")) as address, phone_page(browser, address) as page:
        expect(page.locator("#key")).to_be_visible()
        expect(page.locator("#text")).to_be_hidden()
        page.fill("#key", "let me in")
        press(page, "Open the page")
        expect(page.locator("#wrong-key")).to_be_visible()
        page.fill("#key", "open sesame")
        with page.expect_response(lambda response: response.ok):
            press(page, "Open the page")
        page.wait_for_function("() => localStorage['capl.1.key']")
        page.reload()
        page.fill("#text", TEXT)
        get_report(page)
        expect(page.locator("#key")).to_be_hidden()


def test_free_speech_has_a_question_and_a_transcript_that_can_be_mended(page, script):
    press(page, "Speak freely")
    first = page.locator("#question").inner_text()
    press(page, "Another question")
    expect(page.locator("#question")).not_to_have_text(first)
    expect(page.locator("#text")).to_be_hidden()

    script.transcript, script.said = "Turn light here.", {}
    upload(page)
    expect(page.locator("#transcript")).to_have_value("Turn light here.")
    script.said = MISREAD
    page.fill("#transcript", "Turn right here.")
    press(page, "Assess with these words")
    expect(page.locator("button.word.serious")).to_have_text("right")
    assert script.assessed == ["", "Turn right here."]
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]

    press(page, "Read aloud")
    expect(page.locator("#report")).to_be_hidden()
    press(page, "Drills and progress")
    expect(page.locator(COUNTS)).to_have_text(["–", "1 / 2", "–", "–"])


def progress(page):
    return page.evaluate("JSON.parse(localStorage['capl.1.progress'])")


def counts_of(page, kind, accent="us"):
    return [row.get(kind) for row in progress(page)["days"] if (row["type"], row.get("accent")) == ("ja.r-l", accent)]


def test_only_a_drill_that_was_spoken_in_is_done(page, script):
    page.evaluate(
        """() => localStorage["capl.1.progress"] = JSON.stringify({ priorities: {}, days: [
          { day: "2020-01-01", type: "ja.r-l", model: "m", said: [4, 4] }] })"""
    )
    get_report(page).click()
    press(page, "Retry this word")
    for number in (1, 1, 2, 3, 4):
        with page.expect_response("**/page/attempt*"):
            upload(page, number)
        expect(page.locator("#verdict h2")).to_be_visible()
    assert counts_of(page, "said")[-1] == [4, 4]  # one file was sent twice
    press(page, "Done")
    press(page, "Drills and progress")
    item = page.locator("[data-planned='ja.r-l']")
    for spoken in (0, 3):
        expect(item).to_contain_text("It went wrong last time")
        item.get_by_role("button").click()
        for _ in range(4):
            page.locator(".choice[aria-disabled=false]").first.click()
            press(page, "Next")
        for _ in range(spoken):
            upload(page)
            expect(page.locator("#verdict h2")).to_be_visible()
            press(page, "Next")
        if not spoken:
            for _ in range(5):
                press(page, "Skip")
        page.click("#leave")
    expect(item).to_contain_text("Done today")


def test_a_recording_counts_once_and_its_report_and_level_outlive_a_reload(page, script):
    page.fill("#text", f"{TEXT} " * 12)
    for _ in range(2):
        with page.expect_response("**/page/priorities*"):
            upload(page, 1)
    wait_for_priorities(page, readings=1)
    assert counts_of(page, "read") == [[24, 60]]
    level = page.locator("#report .big").first.inner_text()

    page.evaluate(
        """() => { for (const name of ["capl.1.progress", "capl.1.readings"])
          localStorage[name] = localStorage[name].replaceAll(/"day":"[-0-9]+"/g, '"day":"2020-01-02"'); }"""
    )
    page.reload()
    expect(page.locator("#report")).to_contain_text("Jan 2 · This is your last report")
    expect(page.locator("#report .big").first).to_have_text(level)
    page.locator("button.word", has_text="right").first.click()
    expect(page.locator(".detail")).to_contain_text("/ɹ/ said as /l/")
    expect(page.get_by_role("button", name="Your voice")).to_have_count(0)
    assert "data:audio" not in page.evaluate("JSON.stringify(localStorage)")

    script.said = {}
    upload(page)
    wait_for_priorities(page, readings=2)
    press(page, "Drills and progress")
    expect(page.locator("#levels tbody tr")).to_have_count(2)
    expect(page.locator("#levels tbody td").first).to_have_text(level.split()[0])
    expect(page.locator("#levels")).to_contain_text(re.compile("(Higher than on|No clear change since) Jan 2"))
    before, after = (int(own[:-1]) for own in page.locator("[data-history='ja.r-l'] .rate th").all_inner_texts())
    assert before > 20 > after


def test_mending_under_another_accent_spares_other_answers(page, script):
    script.transcript = "Turn right here."
    press(page, "Speak freely")
    page.select_option("#accent", "gb")
    expect(page.locator("#accent")).to_have_value("gb")
    upload(page)
    wait_for_priorities(page, readings=1, course="ja gb")
    [first] = counts_of(page, "free", "gb")
    page.select_option("#accent", "us")
    wait_for_priorities(page, readings=1)
    upload(page)
    wait_for_priorities(page, readings=2)
    page.select_option("#accent", "gb")
    wait_for_priorities(page, readings=2, course="ja gb")
    page.fill("#transcript", "Turn now.")
    with page.expect_response("**/page/priorities*"):
        press(page, "Assess with these words")
    assert counts_of(page, "free", "gb") == [first] and first[0] == 1


# The pieces of text that run over their cell, or that are broken over two lines where there is no space.
BROKEN = """() => [...document.querySelectorAll("nav button, #dock button, .history tr > *")].filter((cell) => {
  const range = new Range();
  range.selectNodeContents(cell.querySelector("span") ?? cell);
  const lines = new Set([...range.getClientRects()].map(({ top }) => top)).size;
  const isPlain = !cell.querySelector("div, small");
  return cell.scrollWidth > cell.clientWidth || (isPlain && lines > cell.textContent.split(" ").length);
}).map((cell) => cell.textContent)"""


def test_tabs_and_tables_fit_narrow_phones_and_a_missing_extra_is_named(browser, address, script, monkeypatch):
    monkeypatch.setattr("capl.web.page.find_spec", lambda module: None)
    counts = dict.fromkeys(("read", "free", "heard", "said"), [12, 104])
    days = [{"day": "2020-12-28", "type": "ja.r-l", "model": "m", "rate": [0.3, 0.2, 0.4], **counts}]
    with phone_page(browser, address) as page:
        press(page, "Speak freely")
        expect(page.locator("#no-free")).to_contain_text('pip install ".[free]"')
        expect(page.locator("#record")).to_be_hidden()
        page.evaluate("(days) => localStorage['capl.1.progress'] = JSON.stringify({ days })", days)
        for language in ("en", "ja"):
            page.goto(f"/?lang={language}#drills")
            page.wait_for_selector(".history")
            for width in (320, 390):
                page.set_viewport_size({"width": width, "height": 700})
                assert page.evaluate(BROKEN) == [] and page.evaluate("document.documentElement.scrollWidth") <= width
        page.set_viewport_size({"width": 320, "height": 700})
        page.click("[data-view=read]")
        page.fill("#text", "Ken: Turn right.\nMia: Is it far?")
        page.select_option("#role", "Ken")
        start_recording(page)
        assert page.evaluate(BROKEN) == []


def test_a_weak_form_does_not_spoil_a_sentence(page, script):
    script.said = {"that": "DH EH T", "cat": "K AA T"}
    page.fill("#text", "Look at that cat.")
    upload(page)
    page.locator("button.word", has_text="cat").click()
    press(page, "Retry this sentence")
    script.said = {"at": "AH T", "that": "DH AH T"}
    upload(page)
    expect(page.locator("#verdict h2")).to_have_text("The error is gone")
