"""Error types, the L1 packs that hold them, and the TOML form of a pack."""

import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from capl.core.errors import CaplError
from capl.core.files import read_text
from capl.packs.rules import Rule, Variant, parse_rule
from capl.packs.schema import ErrorTable, PackTable, validate_pack
from capl.text.accents import Accent
from capl.text.names import NameRules
from capl.text.pronunciation import Pronunciation

OTHER = "other"  # a wrong sound that no pattern names
STRESS = "stress"  # stress on the wrong syllable

Finder = Callable[[Pronunciation], Iterable[Variant]]

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]*")

# The types that every pack has. A pack translates their wording in its `interface`.
_GENERAL_WORDING = {
    STRESS: {
        "title": "Stress on the wrong syllable",
        "advice": "Say the stressed syllable longer, louder and higher than the others. Tap the table on it.",
    },
    OTHER: {
        "title": "Other sounds",
        "advice": "Listen to each marked word, compare the marked sound with your own, and say the word again slowly.",
    },
}


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise CaplError(f"{name!r} cannot name an error or an L1; use letters, digits and hyphens")


@dataclass(frozen=True)
class ErrorType:
    """An error is found by its `rules`, by a Python function `find`, or by both."""

    l1: str
    id: str
    title: str
    advice: str = ""
    rules: tuple[Rule, ...] = ()
    find: Finder | None = None
    examples: tuple[str, ...] = ()
    source: str = ""
    translations: Mapping[str, Mapping[str, str]] = field(default_factory=dict, hash=False)  # language -> title, advice
    level_shape: tuple[float, ...] = ()  # relative rates at levels 1 to 5, a prior for fitting levels
    # accent -> the title, advice and translations that replace the above under it
    accents: Mapping[str, Mapping[str, Any]] = field(default_factory=dict, hash=False)
    rate: float | None = None  # how much more often than learners in general its speakers err at its sites
    cost: float | None = None  # to a listener, from 0 to 1; by default that of its marks' severities

    def __post_init__(self) -> None:
        check_name(self.l1)
        check_name(self.id)
        if not self.rules and not self.find:
            raise CaplError("it has no rules")
        if self.level_shape and [isinstance(rate, int | float) and rate > 0 for rate in self.level_shape] != [True] * 5:
            raise CaplError("'level_shape' must be five positive numbers")
        if not all(0 <= share <= 1 for share in (self.rate or 0, self.cost or 0)):
            raise CaplError("'rate' and 'cost' must lie between 0 and 1")

    @property
    def type(self) -> str:
        return f"{self.l1}.{self.id}"

    def wording(self, language: str) -> dict[str, str]:
        return {"title": self.title, "advice": self.advice, **self.translations.get(language, {})}

    def for_accent(self, accent: Accent) -> Self:
        """With the wording for an accent, or for the nearest one that it extends."""
        if accent.code not in self.accents:
            return self.for_accent(accent.base) if accent.base else self
        own = dict(self.accents[accent.code])
        changed = own.pop("translations", {})
        languages = {*self.translations, *changed}
        translations = {code: {**self.translations.get(code, {}), **changed.get(code, {})} for code in languages}
        return replace(self, **own, translations=translations)


@dataclass(frozen=True)
class Pack:
    """Where two errors describe the same change, the earlier one has it."""

    l1: str
    name: str
    errors: tuple[ErrorType, ...]
    passage: str | None = None
    levels: Path | None = None
    interface: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # language -> English text -> translation
    names: NameRules | None = None  # how its language's romanised names are said
    aliases: tuple[str, ...] = ()  # what else a class list may call the language

    def for_accent(self, accent: Accent) -> Self:
        return replace(self, errors=tuple(error.for_accent(accent) for error in self.errors))

    @property
    def types(self) -> tuple[str, ...]:
        """Everything that a result counts."""
        return (*(error.type for error in self.errors), STRESS, OTHER)

    @property
    def sound_types(self) -> tuple[str, ...]:
        """The types that change a word's phones."""
        return tuple(name for name in self.types if name != STRESS)

    def wording(self, error_type: str, language: str = "en") -> dict[str, str]:
        """A type's title and advice. A type that this pack lacks has its own name as the title."""
        if error_type in _GENERAL_WORDING:
            translated = self.interface.get(language, {})
            return {part: translated.get(text, text) for part, text in _GENERAL_WORDING[error_type].items()}
        own = (error.wording(language) for error in self.errors if error.type == error_type)
        return next(own, {"title": error_type, "advice": ""})


def load_pack(path: str | Path, finders: Mapping[str, Finder] | None = None) -> Pack:
    """Read a TOML pack. A Python plugin passes `finders` for the ids whose errors no rule can express."""
    path = Path(path)
    text = read_text(path, max_bytes=1_000_000)
    try:
        return _pack(validate_pack(tomllib.loads(text)), path.parent, finders or {})
    except tomllib.TOMLDecodeError as error:
        hint = "; use straight quotes, not curly ones" if re.search("=\\s*\\[?[“”]", text) else ""
        raise CaplError(f"{path} is not valid TOML: {error}{hint}") from error
    except CaplError as error:
        raise CaplError(f"{path}: {error}") from error


def _pack(table: PackTable, folder: Path, finders: Mapping[str, Finder]) -> Pack:
    check_name(table.l1)
    errors: dict[str, ErrorType] = {}
    for entry in table.error:
        try:
            if entry.id in errors:
                raise CaplError("duplicate id; give each error its own")
            errors[entry.id] = _error(entry, table.l1, finders.get(entry.id))
        except CaplError as problem:
            raise CaplError(f"error {entry.id!r}: {problem}") from problem
    return Pack(
        l1=table.l1,
        name=table.name or table.l1,
        errors=tuple(errors.values()),
        passage=table.passage,
        levels=folder / table.levels if table.levels else None,
        interface=table.interface,
        names=None if table.names is None else NameRules.from_table(table.names),
        aliases=tuple(table.aliases),
    )


def _error(entry: ErrorTable, l1: str, find: Finder | None) -> ErrorType:
    return ErrorType(
        l1=l1,
        id=entry.id,
        title=entry.title,
        advice=entry.advice,
        rules=tuple(map(parse_rule, entry.rules)),
        find=find,
        examples=tuple(entry.examples),
        source=entry.source,
        translations={code: texts.model_dump(exclude_unset=True) for code, texts in entry.translations.items()},
        level_shape=tuple(entry.level_shape),
        rate=entry.rate,
        cost=entry.cost,
        accents={code: texts.model_dump(exclude_unset=True) for code, texts in entry.accents.items()},
    )
