"""The whole loop in Firefox, in Japanese, with a stand-in recognizer and voice."""

import time

import pytest
from firefox import firefox
from serving import scripted_app, serving, use_stand_ins

from capl.core.errors import CaplError

pytestmark = pytest.mark.slow

LIVE_MICROPHONES = "tracks.filter((track) => track.readyState === 'live').length"
RIGHT = "button.word[data-word='1']"


def record(page, taps=1):
    page.click("#record", taps)
    page.wait_for("$('#record.recording')")
    assert page.evaluate(LIVE_MICROPHONES) == 1
    time.sleep(1)
    page.click("#record")


def test_the_whole_loop(monkeypatch, tmp_path):
    script = use_stand_ins(monkeypatch)
    script.said = {"right": "L AY T", "light": "R AY T"}
    with serving(scripted_app()) as address, firefox(tmp_path) as page:
        page.visit(address)
        assert page.evaluate("$('#record').textContent") == "録音"
        page.click("#text")
        page.evaluate("document.execCommand('insertText', false, 'Turn right at the light.')")

        script.failure = CaplError("busy", "busy")
        record(page, taps=2)
        page.wait_for("$('#problem').textContent.includes('混み合って')")
        script.failure = None
        page.click("#again")
        page.click(RIGHT)
        page.wait_for(f'played[0]?.[0] === Number($("{RIGHT}").dataset.start)')
        assert page.evaluate(
            f"$('.detail').getBoundingClientRect().top >= $(\"{RIGHT}\").getBoundingClientRect().bottom"
        )

        page.click(".detail [data-action=retry]")
        page.click("#record")
        page.wait_for("$('#record.recording')")
        page.evaluate("history.back()")
        page.wait_for(f"$('#task').hidden && !{LIVE_MICROPHONES}")
        page.click(".detail [data-action=retry]")
        script.said = {}
        record(page)
        page.wait_for("$('.verdict.gone')")
        page.click("#next")
        page.click(".detail .close")
        page.wait_for("!$('.detail')")

        page.click(".priority [data-action=drill]")
        page.click(".choice[aria-disabled=false]")
        page.wait_for("$('.verdict')")
        page.click("#leave")
        page.wait_for("$('#task').hidden")
        script.said = {"right": "L AY T", "light": "R AY T"}  # the first recording is sent again
        page.evaluate("($('#lang').value = 'en', $('#lang').dispatchEvent(new Event('change')))")
        page.wait_for("$('#report').textContent.includes('R and L confused')")
        page.evaluate("history.back()")
        page.wait_for("$('#lang').value === 'ja' && $('#report').textContent.includes('R と L の混同')")

        page.visit(f"{address}/#drills")
        page.wait_for("$('.history:not(#levels *) tbody td:last-child')?.textContent === '0 / 1'")
        assert page.evaluate("$('#text').value") == "Turn right at the light."
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
