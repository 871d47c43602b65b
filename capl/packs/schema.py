"""The keys of a pack's TOML file, and a one-line message for a file that does not fit them."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from capl.core.errors import CaplError, did_you_mean

PACK_FORMAT = 4  # each only adds to the one before: 2 "spelled", "names"; 3 "aliases", "accents"; 4 "rate", "cost"

Filled = Annotated[str, Field(min_length=1)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Translation(_Table):
    title: str = ""
    advice: str = ""


class AccentWording(Translation):
    translations: dict[str, Translation] = {}


class ErrorTable(_Table):
    id: Filled
    title: Filled
    advice: str = ""
    rules: list[str] = []
    examples: list[str] = []
    source: str = ""
    translations: dict[str, Translation] = {}
    accents: dict[str, AccentWording] = {}
    level_shape: list[float] = []
    rate: float | None = None
    cost: float | None = None


class PackTable(_Table):
    format: int = PACK_FORMAT
    l1: Filled
    name: str | None = None
    aliases: list[str] = []
    error: Annotated[list[ErrorTable], Field(min_length=1)]
    passage: str | None = None
    levels: str | None = None
    interface: dict[str, dict[str, str]] = {}
    names: dict[str, Any] | None = None


_KINDS = {
    "string_type": "text in quotes",
    "int_type": "a whole number",
    "float_type": "a number",
    "list_type": "a list",
    "dict_type": "a table",
    "model_type": "a table",
}


def validate_pack(table: dict[str, Any]) -> PackTable:
    if table.get("format", PACK_FORMAT) not in range(1, PACK_FORMAT + 1):
        raise CaplError(f"this capl reads pack formats 1 to {PACK_FORMAT}, not {table['format']!r}; upgrade capl")
    try:
        return PackTable.model_validate(table)
    except ValidationError as invalid:
        # A misspelled key also leaves a key missing, and the misspelling is what the writer must fix.
        fault = min(invalid.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise CaplError(_place(table, fault["loc"]) + _problem(fault)) from invalid


def _place(table: dict[str, Any], path: tuple[Any, ...]) -> str:
    """The error that holds the fault, by its id or else its number."""
    if path[0] != "error" or len(path) < 3:
        return ""
    return f"error {table['error'][path[1]].get('id', path[1] + 1)!r}: "


def _problem(fault: Mapping[str, Any]) -> str:
    kind, path = fault["type"], fault["loc"]
    key = next(step for step in reversed(path) if isinstance(step, str))
    if kind == "extra_forbidden":
        owner = PackTable if len(path) == 1 else ErrorTable if len(path) == 3 else Translation
        return f"unknown key {key!r}; {did_you_mean(key, owner.model_fields)}"
    if kind in ("missing", "string_too_short", "too_short"):
        return f"the key {key!r} is missing or empty"
    subject = f"each item of {key!r}" if isinstance(path[-1], int) else repr(key)
    return f"{subject} must be {_KINDS[kind]}" if kind in _KINDS else f"{subject}: {fault['msg']}"
