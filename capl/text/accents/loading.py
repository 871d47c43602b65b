"""Loads accents: those that capl ships, those of TOML files, and their dictionaries of a word and its phones a line.

The shipped data is in `capl_lexicon`, and a dictionary is read when it is first needed.
"""

import re
import tomllib
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from capl.core.errors import CaplError
from capl.core.files import read_text
from capl.text.accents.accent import Accent
from capl.text.accents.british import BritishRules, BritishWords
from capl.text.cmudict import cmudict
from capl.text.pronunciation import Pronunciation
from capl.text.tokens import plain_spelling
from capl.text.user_files import Table, Texts, check_name, located, read_toml
from capl_lexicon import read_data

Entries = dict[str, list[str]]


def _lines(text: str) -> Iterator[tuple[int, str, str]]:
    """Each line's number, word and phones. A mark such as the "(2)" of a second entry is left out."""
    for number, line in enumerate(text.splitlines(), 1):
        fields = line.partition("#")[0].split(None, 1)
        if fields and not line.startswith(";"):
            yield number, fields[0].partition("(")[0], fields[1].strip() if fields[1:] else ""


def user_lines(text: str) -> Iterator[tuple[int, str, str]]:
    """The same for a file that a person saved, perhaps from a spreadsheet."""
    for number, word, symbols in _lines(re.sub(r"(?<=\S)[,;]", " ", text.replace('"', ""))):
        yield number, plain_spelling(word).lower(), symbols


def read_entries(text: str) -> Entries:
    entries: Entries = {}
    for _, word, symbols in _lines(text):
        entries.setdefault(word, []).append(symbols)
    return entries


def _rules(*files: str) -> tuple[str, ...]:
    lines = (line for name in files for line in read_data(name).splitlines())
    return tuple(line for line in lines if line and not line.startswith(";"))


@cache
def us_accent() -> Accent:
    """CMUdict, with the weak forms in place of its function words, and the extra entries after its own."""
    own = read_entries(read_data("weak.dict"))
    words: ChainMap[str, list[str]] = ChainMap(own, cmudict())  # type: ignore[arg-type]
    for word, entries in read_entries(read_data("extra.dict")).items():
        own[word] = [*words.get(word, ()), *entries]
    return Accent("us", "US English", _rules("us/native.rules", "native.rules"), words)


@cache
def built_in_accents() -> Mapping[str, Accent]:
    us, table = us_accent(), tomllib.loads(read_data("gb/sounds.toml"))
    by_rule = Accent(
        "gb",
        "British English",
        _rules("gb/native.rules", "native.rules"),
        gradient_rules=_rules("gb/gradient.rules"),
        base=us,
        derive=BritishRules(table["spellings"]),
        sounds=table["sounds"],
        ipa=table["ipa"],
        voice="gb",
        british_figures=True,
    )
    # The dictionary lists few weak forms, so function words are derived from the US ones.
    listed = BritishWords(by_rule, without=read_entries(read_data("weak.dict")))
    gb = replace(by_rule, words=ChainMap(read_entries(read_data("gb/words.dict")), listed))  # type: ignore[arg-type]
    both = tuple(dict.fromkeys([*us.native_rules, *gb.native_rules]))
    either = Accent("either", "US or British English", both, gradient_rules=gb.gradient_rules, members=(us, gb))
    return {"us": us, "gb": gb, "either": either}


class _AccentTable(Table):
    format: int = 1
    accent: str
    name: str | None = None
    extends: str = "us"
    native: Texts = ()
    gradient: Texts = ()
    dictionary: str | None = None
    words: dict[str, str | list[str]] = {}
    sounds: dict[str, str] = {}
    ipa: dict[str, str] = {}
    voice: str | None = None


def load_accent(path: str | Path, derive: Callable[[Pronunciation], Iterable[str]] | None = None) -> Accent:
    """Read a TOML accent. `derive` gives the entries of a word that it lacks, from the accent that it extends."""
    stored = read_toml(path := Path(path))
    with located(path):
        return _accent(_AccentTable.from_table(stored), path, derive)


def _accent(table: _AccentTable, path: Path, derive: Callable[[Pronunciation], Iterable[str]] | None) -> Accent:
    check_name(table.accent, "an accent")
    if table.extends not in ("us", "gb"):
        raise CaplError(f"'extends' must be 'us' or 'gb', not {table.extends!r}")
    base = built_in_accents()[table.extends]
    files = (path, path.parent / table.dictionary) if table.dictionary else (path,)
    accent = Accent(
        code=table.accent,
        name=table.name or table.accent,
        native_rules=(*base.native_rules, *table.native),
        gradient_rules=(*base.gradient_rules, *table.gradient),
        base=base,
        derive=derive,
        sounds={**{base.ipa.get(own, own): phones for own, phones in base.sounds.items()}, **table.sounds},
        ipa=table.ipa,
        voice=table.voice or base.voice,
        british_figures=base.british_figures,
        files=files,
    )
    for symbol in table.sounds:
        accent.parse(symbol, symbol)
    words: dict[str, list[str]] = {}
    for place, word, entry in _listed(table, files[1:]):
        with located(place):
            accent.parse(word, entry)
        words.setdefault(plain_spelling(word).lower(), []).append(entry)
    return replace(accent, words=words)


def _listed(table: _AccentTable, dictionaries: Iterable[Path]) -> Iterable[tuple[str, str, str]]:
    """Each entry, after where it stands and its word."""
    for word, entries in table.words.items():
        yield from (("[words]", word, entry) for entry in ([entries] if isinstance(entries, str) else entries))
    for file in dictionaries:
        for number, word, entry in user_lines(read_text(file)):
            yield f"{file.name}, line {number}", word, entry
