"""The page follows a recorded microphone, in Chromium, with the real recognizer."""

import numpy as np
import pytest
from browsers import chromium, live_microphones, phone_page, start_recording
from conftest import NATIVE_TEXT
from playwright.sync_api import expect
from serving import serving, use_stand_ins

from capl.audio.decoding import encode
from capl.core.frames import RATE
from capl.web.app import create_app

pytestmark = pytest.mark.slow

# Each highlighted word, with whether it was in sight above the buttons.
SPY = """() => {
  window.reached = [];
  new MutationObserver(() => {
    const word = document.querySelector("#prompt .reached");
    const { top, bottom } = word?.getBoundingClientRect() ?? {};
    const isInSight = top >= 0 && bottom <= document.querySelector("#dock").getBoundingClientRect().top;
    if (word && word.textContent !== reached.at(-1)?.[0]) reached.push([word.textContent, isInSight]);
  }).observe(document.querySelector("#prompt"), { subtree: true, attributes: true });
  const send = WebSocket.prototype.send;
  WebSocket.prototype.send = function (data) {
    window.socket = this;
    send.call(this, data);
  };
}"""


def test_the_page_follows_a_text_and_a_dialogue_and_outlives_its_connection(pipeline, native, tmp_path, monkeypatch):
    use_stand_ins(monkeypatch)
    microphone = tmp_path / "speech.wav"
    microphone.write_bytes(encode(np.tile(np.pad(native, (RATE, 6 * RATE)), 2), "wav", "pcm_s16le"))
    expect.set_options(timeout=60_000)
    with (
        serving(create_app(pipeline, key="open sesame")) as address,
        chromium(microphone) as browser,
        phone_page(browser, address) as page,
    ):
        page.fill("#key", "open sesame")
        page.press("#key", "Enter")
        page.evaluate(SPY)
        report = page.locator("#report .text")

        page.fill("#text", NATIVE_TEXT.replace(" ", "\n\n"))  # two screens long
        start_recording(page)
        expect(report).to_be_visible()
        reached = page.evaluate("reached.splice(0)")
        assert [word for word, _ in reached][-3:] == ["the", "old", "lawyer"] and len(reached) > 8
        assert all(is_in_sight for _, is_in_sight in reached) and live_microphones(page) == 0

        page.fill("#text", f"Ken: {NATIVE_TEXT}\nMia: Why not?\nKen: {NATIVE_TEXT}\nMia: I see.")
        page.select_option("#role", "Ken")
        page.evaluate("played.length = 0")
        start_recording(page)
        expect(report).to_contain_text("Mia")
        assert len(page.evaluate("played")) == 2 and report.locator(".skipped").count() == 0

        page.fill("#text", NATIVE_TEXT)
        start_recording(page)
        page.wait_for_selector("#prompt .reached")
        page.evaluate("socket.close()")
        expect(page.locator("#status")).to_have_text("Recording. Read aloud, then press Stop.")
        page.wait_for_timeout(4000)
        page.click("#record")
        expect(report.locator("button.word:not(.skipped, .unheard)")).to_have_count(len(NATIVE_TEXT.split()))
