"""Chromium with a fake microphone, and a page that tells what it played and whether its microphone is on."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

PHONE = {"width": 380, "height": 700}
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

SPIES = """
window.tracks = [];
window.played = [];
const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
navigator.mediaDevices.getUserMedia = async (wanted) => {
  await window.permission;
  const stream = await open(wanted);
  tracks.push(...stream.getTracks());
  return stream;
};
// Two takes of the fake tone can be equal to the sample, as no real ones are, and would then count as one recording.
let takes = 0;
window.MediaRecorder = class extends MediaRecorder {
  constructor(stream, options) {
    super(stream, { ...options, audioBitsPerSecond: 48_000 + 4_000 * takes++ });
  }
};
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (when, offset, duration) {
  if (duration > 0.01) played.push([offset, duration]);
  return start.call(this, when, offset, duration);
};
"""


@contextmanager
def chromium(microphone=None):
    """`microphone` is a WAV file to hear. Without one, it hears a tone."""
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program and not os.environ.get("CI"):
        pytest.skip("needs Chromium on the PATH")
    fake = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    fake += [f"--use-file-for-fake-audio-capture={microphone}%noloop"] if microphone else []
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[*QUIET, *fake])


@contextmanager
def phone_page(browser, address, locale="en-US"):
    with browser.new_context(viewport=PHONE, locale=locale, base_url=address) as context:
        context.set_default_timeout(60_000)
        context.add_init_script(SPIES)
        page = context.new_page()
        crashes = []
        page.on("pageerror", lambda error: crashes.append(error))
        page.goto("/")
        yield page
        assert not crashes


def live_microphones(page):
    return page.evaluate("tracks.filter((track) => track.readyState === 'live').length")


def start_recording(page):
    page.click("#record")
    page.wait_for_selector("#record.recording")


def record(page, seconds=0.7):
    start_recording(page)
    page.wait_for_timeout(1000 * seconds)
    page.click("#record")
