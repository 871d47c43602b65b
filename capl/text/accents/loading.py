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

from pydantic import BaseModel, ConfigDict, ValidationError

from capl.core.errors import CaplError, did_you_mean
from capl.core.files import read_text
from capl.text.accents.accent import Accent
from capl.text.accents.british import BritishRules, BritishWords
from capl.text.cmudict import cmudict
from capl.text.pronunciation import Pronunciation
from capl.text.tokens import plain_spelling
from capl_lexicon import read_data

Entries = dict[str, list[str]]

ACCENT_FORMAT = 1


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


class _UsWords(Mapping[str, list[str]]):
    """CMUdict, with the weak forms in place of its function words, and the extra entries after its own."""

    def __init__(self) -> None:
        self.weak: Entries = read_entries(read_data("weak.dict"))
        self._extra: Entries = read_entries(read_data("extra.dict"))

    def __getitem__(self, word: str) -> list[str]:
        if entries := [*(self.weak.get(word) or cmudict().get(word, [])), *self._extra.get(word, ())]:
            return entries
        raise KeyError(word)

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys([*cmudict(), *self._extra]))

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _rules(*files: str) -> tuple[str, ...]:
    lines = (line for name in files for line in read_data(name).splitlines())
    return tuple(line for line in lines if line and not line.startswith(";"))


@cache
def _us_words() -> _UsWords:
    return _UsWords()


@cache
def us_accent() -> Accent:
    return Accent("us", "US English", _rules("us/native.rules", "native.rules"), _us_words())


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
    listed = BritishWords(by_rule, without=_us_words().weak)
    gb = replace(by_rule, words=ChainMap(read_entries(read_data("gb/words.dict")), listed))  # type: ignore[arg-type]
    both = tuple(dict.fromkeys([*us.native_rules, *gb.native_rules]))
    either = Accent("either", "US or British English", both, gradient_rules=gb.gradient_rules, members=(us, gb))
    return {"us": us, "gb": gb, "either": either}


class _AccentTable(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    format: int = ACCENT_FORMAT
    accent: str
    name: str | None = None
    extends: str = "us"
    native: list[str] = []
    gradient: list[str] = []
    dictionary: str | None = None
    words: dict[str, str | list[str]] = {}
    sounds: dict[str, str] = {}
    ipa: dict[str, str] = {}
    voice: str | None = None


def load_accent(path: str | Path, derive: Callable[[Pronunciation], Iterable[str]] | None = None) -> Accent:
    """Read a TOML accent. `derive` gives the entries of a word that it lacks, from the accent that it extends."""
    path = Path(path)
    text = read_text(path, max_bytes=1_000_000)
    try:
        return _accent(_validated(tomllib.loads(text)), path, derive)
    except tomllib.TOMLDecodeError as error:
        raise CaplError(f"{path} is not valid TOML: {error}") from error
    except CaplError as error:
        raise CaplError(f"{path}: {error}") from error


def _validated(stored: dict) -> _AccentTable:
    if stored.get("format", ACCENT_FORMAT) != ACCENT_FORMAT:
        raise CaplError(f"this capl reads accent format {ACCENT_FORMAT}, not {stored['format']!r}; upgrade capl")
    for key in stored.keys() - _AccentTable.model_fields:
        raise CaplError(f"unknown key {key!r}; {did_you_mean(key, _AccentTable.model_fields)}")
    try:
        table = _AccentTable.model_validate(stored)
    except ValidationError as invalid:
        fault = invalid.errors()[0]
        raise CaplError(f"{fault['loc'][0]!r}: {fault['msg']}") from invalid
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]*", table.accent):
        raise CaplError(f"{table.accent!r} cannot name an accent; use letters, digits and hyphens")
    if table.extends not in ("us", "gb"):
        raise CaplError(f"'extends' must be 'us' or 'gb', not {table.extends!r}")
    return table


def _accent(table: _AccentTable, path: Path, derive: Callable[[Pronunciation], Iterable[str]] | None) -> Accent:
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
        try:
            accent.parse(word, entry)
        except CaplError as error:
            raise CaplError(f"{place}: {error}") from error
        words.setdefault(plain_spelling(word).lower(), []).append(entry)
    return replace(accent, words=words)


def _listed(table: _AccentTable, dictionaries: Iterable[Path]) -> Iterable[tuple[str, str, str]]:
    """Each entry, after where it stands and its word."""
    for word, entries in table.words.items():
        yield from (("[words]", word, entry) for entry in ([entries] if isinstance(entries, str) else entries))
    for file in dictionaries:
        for number, word, entry in user_lines(read_text(file)):
            yield f"{file.name}, line {number}", word, entry
