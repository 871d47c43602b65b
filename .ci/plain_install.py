"""Uses each command that a plain install promises. It runs in such an install, in a folder that has the examples."""

import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from urllib.request import Request, urlopen

CAPL = Path(sys.executable).with_name("capl")
AUDIO, TEXT = "examples/learner.opus", "You thought the dreadful place had you once more."
HOMEWORK = "examples/homework"


def capl(*arguments: str) -> None:
    subprocess.run([CAPL, *arguments], check=True)


@contextmanager
def serving(*arguments: str) -> Iterator[str]:
    """The address that the command prints."""
    with subprocess.Popen([CAPL, *arguments, "--port", "0"], stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(found[0] for line in server.stderr or () if (found := re.search(r"http://\S+", line)))
        finally:
            server.terminate()


def upload(address: str) -> Request:
    field = '--edge\r\nContent-Disposition: form-data; name="{}"{}\r\n\r\n'
    opening = field.format("text", "") + f"{TEXT}\r\n" + field.format("audio", '; filename="a.opus"')
    body = opening.encode() + Path(AUDIO).read_bytes() + b"\r\n--edge--\r\n"
    return Request(address, body, {"Content-Type": "multipart/form-data; boundary=edge"})


assert not find_spec("torch") and not find_spec("transformers")
capl("assess", AUDIO, "--text", TEXT)
capl("batch", "examples/class.csv", "-o", "results", "--workers", "2")
capl("report", "results", "-o", "report")
capl("export", "results", "-o", "tables")
week = (f"{HOMEWORK}/week1.zip", "--text-file", f"{HOMEWORK}/week1.txt", "--roster", f"{HOMEWORK}/roster.csv")
capl("batch", *week, "-o", "week1")
capl("report", "week1", "-o", "class")
assert "s003" in Path("class/gradebook.csv").read_text("utf-8")
with serving("review", "results", "--reviewer", "teacher") as page:
    assert b"<html" in urlopen(page).read()
with serving("serve") as page:
    assert b"<html" in urlopen(page).read()
    assert b'"dreadful"' in urlopen(upload(f"{page}api/assess")).read()
capl("say", "Hello there.", "-o", "hello.wav")
assert Path("hello.wav").stat().st_size > 10_000
