"""Draws docs/annotated.png: the example learner's page, with the six parts that the guide for teachers numbers."""

import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

import capl
from capl.audio.decoding import load_audio
from capl.report.pages import learner_page, make_take
from capl.report.wording import Wording

ROOT = Path(__file__).parent.parent
AUDIO, TEXT = ROOT / "examples/learner.opus", "You thought the dreadful place had you once more."

_NUMBER_THE_PARTS = """() => {
  const heading = (text) => [...document.querySelectorAll("h2")].find((own) => own.textContent === text);
  const [words, panel] = [".text", ".detail"].map((selector) => document.querySelector(selector));
  const figures = ["Intelligibility level", "Pronunciation", "Practise first"].map(heading);
  [...figures, words, panel, heading("Words to work on")].forEach((part, index) => {
    const { left, top } = part.getBoundingClientRect();
    const badge = Object.assign(document.createElement("b"), { textContent: index + 1 });
    badge.style = `position: absolute; left: ${left - 30}px; top: ${top + scrollY}px; width: 26px; line-height: 26px;
      text-align: center; border-radius: 50%; color: #fff; background: #e8590c`;
    document.body.append(badge);
  });
  return heading("Words to work on").parentElement.getBoundingClientRect().bottom + scrollY;
}"""


def draw() -> None:
    pipeline = capl.load(device="cpu")
    take = make_take(pipeline(AUDIO, TEXT), load_audio(AUDIO), plotted=False)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 900, "height": 2400})
        page.set_content(learner_page([take], pipeline.diagnoser, Wording(pipeline.pack)))
        page.add_style_tag(content=".figures { grid-template-columns: 12rem repeat(4, 1fr); }")
        page.locator("button.word", has_text="dreadful").click()
        bottom = page.evaluate(_NUMBER_THE_PARTS)
        page.screenshot(path=ROOT / "docs/annotated.png", clip={"x": 0, "y": 0, "width": 900, "height": bottom + 8})


if __name__ == "__main__":
    draw()
