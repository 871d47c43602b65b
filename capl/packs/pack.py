"""Error types, the L1 packs that hold them, and the keys of a pack's TOML file."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field

from capl.core.errors import CaplError, PluginError
from capl.core.phones import PHONES
from capl.packs.rules import Rule, Variant, parse_rule
from capl.text.accents import Accent
from capl.text.names import NameRules
from capl.text.pronunciation import Pronunciation
from capl.text.user_files import Table, Texts, check_name, located, read_toml

NO_L1 = "none"  # the code of the pack for all languages that have none of their own
OTHER = "other"  # a wrong sound that no pattern names
STRESS = "stress"  # stress on the wrong syllable

Finder = Callable[[Pronunciation], Iterable[Variant]]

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

PACK_FORMAT = 4  # each only adds to the one before: 2 "spelled", "names"; 3 "aliases", "accents"; 4 "rate", "cost"

Filled = Annotated[str, Field(min_length=1)]


@contextmanager
def blaming(function: Callable, what: str) -> Iterator[None]:
    """Names the plugin whose function fails. Its own CaplError is about the user's input, and passes unchanged."""
    try:
        yield
    except CaplError:
        raise
    except (Exception, SystemExit) as error:
        raise PluginError(f"plugin {getattr(function, '__module__', '')}: {what} failed: {error!r}") from error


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

    def found_in(self, word: Pronunciation) -> list[Variant]:
        """What `find` gives, checked."""
        if not self.find:
            return []
        with blaming(self.find, f"on {word.spelling!r}, error type {self.type}"):
            variants = [Variant(start, end, tuple(phones)) for start, end, phones in self.find(word)]
            for own in variants:
                if not 0 <= own.start <= own.end <= len(word.phones) or not set(own.phones).issubset(PHONES):
                    raise ValueError(f"{own} does not fit {word.phones}")
            return variants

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

    @cached_property
    def types(self) -> tuple[str, ...]:
        """Everything that a result counts."""
        return (*(error.type for error in self.errors), STRESS, OTHER)

    def wording(self, error_type: str, language: str = "en") -> dict[str, str]:
        """A type's title and advice. A type that this pack lacks has its own name as the title."""
        if error_type in _GENERAL_WORDING:
            translated = self.interface.get(language, {})
            return {part: translated.get(text, text) for part, text in _GENERAL_WORDING[error_type].items()}
        own = (error.wording(language) for error in self.errors if error.type == error_type)
        return next(own, {"title": error_type, "advice": ""})


class Translation(Table):
    title: str = ""
    advice: str = ""


class AccentWording(Translation):
    translations: dict[str, Translation] = {}


class ErrorTable(Table):
    id: Filled
    title: Filled
    advice: str = ""
    rules: Texts = ()
    examples: Texts = ()
    source: str = ""
    translations: dict[str, Translation] = {}
    accents: dict[str, AccentWording] = {}
    level_shape: Annotated[tuple[float, ...], Field(strict=False)] = ()
    rate: float | None = None
    cost: float | None = None


class PackTable(Table):
    format: int = PACK_FORMAT
    l1: Filled
    name: str | None = None
    aliases: Texts = ()
    error: Annotated[list[ErrorTable], Field(min_length=1)]
    passage: str | None = None
    levels: str | None = None
    interface: dict[str, dict[str, str]] = {}
    names: dict[str, Any] | None = None


def load_pack(path: str | Path, finders: Mapping[str, Finder] | None = None) -> Pack:
    """Read a TOML pack. A Python plugin passes `finders` for the ids whose errors no rule can express."""
    stored = read_toml(path := Path(path))
    with located(path):
        return _pack(PackTable.from_table(stored), path.parent, finders or {})


def _pack(table: PackTable, folder: Path, finders: Mapping[str, Finder]) -> Pack:
    check_name(table.l1)
    errors: dict[str, ErrorType] = {}
    for entry in table.error:
        with located(f"error {entry.id!r}"):
            if entry.id in errors:
                raise CaplError("duplicate id; give each error its own")
            fields: dict = entry.model_dump(exclude_unset=True) | {"rules": tuple(map(parse_rule, entry.rules))}
            errors[entry.id] = ErrorType(table.l1, find=finders.get(entry.id), **fields)
    with located("[names]"):
        names = None if table.names is None else NameRules.from_table(table.names)
    return Pack(
        l1=table.l1,
        name=table.name or table.l1,
        errors=tuple(errors.values()),
        passage=table.passage,
        levels=folder / table.levels if table.levels else None,
        interface=table.interface,
        names=names,
        aliases=table.aliases,
    )


@cache
def neutral_pack() -> Pack:
    return load_pack(Path(__file__).with_name("neutral.toml"))
