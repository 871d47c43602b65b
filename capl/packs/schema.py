"""The keys of a pack's TOML file."""

from typing import Annotated, Any

from pydantic import Field

from capl.text.user_files import Table, Texts

PACK_FORMAT = 4  # each only adds to the one before: 2 "spelled", "names"; 3 "aliases", "accents"; 4 "rate", "cost"

Filled = Annotated[str, Field(min_length=1)]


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
