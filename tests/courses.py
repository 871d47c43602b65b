"""Batch folders made without the encoder, for the tests of reports."""

import csv
import html
import re
from dataclasses import replace
from datetime import date
from functools import cache

from factories import deaf_pipeline, make_result

from capl.analysis.habits import estimated
from capl.core.files import file_digest
from capl.core.result import Rate
from capl.core.stored import FAILURES_FILE, LEVEL_MODEL_FILE, RESULTS_FILE, Batch, StoredFailure

TEXT = "The light on the road was very low."
ERRORS = {1: "R AY T", 4: "L OW D", 7: "R OW"}
MARKUP = "<img src=x onerror=alert(1)>"


@cache
def reading(wrong):
    return make_result(TEXT, ERRORS if wrong else None)


def homework(speaker, wrong, count=8, **fields):
    """A student's readings of TEXT and others like it. In the first `wrong`, R and L are confused three times."""
    readings = [_of_another_text(reading(n < wrong), n) if n else reading(n < wrong) for n in range(count)]
    return [replace(own, id=f"{speaker}/{n}", speaker=speaker, **fields) for n, own in enumerate(readings)]


def _of_another_text(result, number):
    """Readings of one text would be takes, of which only the last counts."""
    words = [replace(word, text=f"v{number:03}") if word.text == "very" else word for word in result.words]
    return replace(result, text=result.text.replace("very", f"v{number:03}"), words=tuple(words))


def rate_of(errors, sites):
    """As it is estimated from counts that are sure."""
    return estimated({"a": Rate(int(errors), sites)})["a"]


def with_audio(result, path):
    return replace(result, audio=str(path), audio_digest=file_digest(path))


def failure(speaker, number=0, text=TEXT):
    name = f"{speaker}-{number}.wav"
    return StoredFailure(id=name, speaker=speaker, audio=name, text=text, reason="it is silent", code="audio_silent")


def write_week(folder, results=(), failures=(), **state):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / RESULTS_FILE).write_text("".join(result.to_json() + "\n" for result in results), "utf-8")
    (folder / FAILURES_FILE).write_text("".join(failure.to_json() + "\n" for failure in failures), "utf-8")
    deaf_pipeline().diagnoser.model.save(folder / LEVEL_MODEL_FILE)
    Batch(folder, l1="ja", assessed=date(2026, 4, 8), written_at=str(folder), **state).write_state()
    return folder


def student_page(report, name):
    (page,) = report.glob(f"speakers/{name}-*.html")
    return page


def text_of(page):
    """What a page says, with its word panels."""
    source = page if isinstance(page, str) else page.read_text("utf-8")
    body = re.sub(r"<(style|script)>.*?</\1>", "", source, flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", body)).split())


def gradebook(report):
    with (report / "gradebook.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["speaker"]: row for row in csv.DictReader(file)}
