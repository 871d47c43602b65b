"""Reads Tofugu and WaniKani's recordings of Japanese words."""

import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from capl.core.errors import CaplError
from capl.corpus.tables import read_table

# Affixes start with a wave dash. Small vowels and rare kana spell sounds that have no labels here.
_NAME = re.compile(r"([^〜]+)【((?:(?![ぁぃぅぇぉぢゎゐゑを])[あ-んー])+)】")


class JapaneseWord(NamedTuple):
    audio: Path
    word: str
    kana: str


def read_japanese_words(folder: Path) -> list[JapaneseWord]:
    """From the table items.csv, or from the makers' files, such as lib/ogg/空【そら】.ogg."""
    if (folder / "items.csv").is_file():
        rows = read_table(folder / "items.csv", JapaneseWord._fields)
        return [JapaneseWord(row.path("audio"), row["word"], row["kana"]) for row in rows]
    names = {file: _NAME.fullmatch(unicodedata.normalize("NFC", file.stem)) for file in folder.glob("lib/ogg/*.ogg")}
    if not any(names.values()):
        raise CaplError(f"{folder} has neither items.csv nor recordings such as lib/ogg/空【そら】.ogg")
    return sorted(JapaneseWord(file, name[1], name[2]) for file, name in names.items() if name)
