"""capl's own pronunciation data: the phone table, each accent's words and native variants, and readings."""

import tomllib
from pathlib import Path

VENDOR = Path(__file__).with_name("vendor")  # other people's data; the README there gives its sources and licences


def read_data(name: str) -> str:
    return Path(__file__).parent.joinpath(name).read_text("utf-8")


PHONE_TABLE = tomllib.loads(read_data("phones.toml"))
READINGS = tomllib.loads(read_data("readings.toml"))
HOMOGRAPHS = tomllib.loads(read_data("homographs.toml"))
UNSUITABLE_WORDS = frozenset(read_data("unsuitable.txt").partition("\n")[2].split())
