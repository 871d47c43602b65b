"""Reads the TOML files of packs and accents against their keys, with a one-line message for one that does not fit."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from capl.core.errors import CaplError, did_you_mean
from capl.core.files import read_text

Texts = Annotated[tuple[str, ...], Field(strict=False)]  # TOML gives a list

_KINDS = {
    "string_type": "text in quotes",
    "int_type": "a whole number",
    "float_type": "a number",
    "list_type": "a list",
    "tuple_type": "a list",
    "dict_type": "a table",
    "model_type": "a table",
}


@contextmanager
def located(place: object) -> Iterator[None]:
    """Starts the message of any refusal with where the fault lies."""
    try:
        yield
    except CaplError as error:
        raise CaplError(f"{place}: {error}") from error


def check_name(name: str, what: str = "an error or an L1") -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]*", name):
        raise CaplError(f"{name!r} cannot name {what}; use letters, digits and hyphens")


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path, max_bytes=1_000_000)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        hint = "; use straight quotes, not curly ones" if re.search("=\\s*\\[?[“”]", text) else ""
        raise CaplError(f"{path} is not valid TOML: {error}{hint}") from error


class Table(BaseModel):
    """Its fields are the keys that a table may have. The default of a `format` is the newest that capl reads."""

    model_config = ConfigDict(strict=True)

    @classmethod
    def from_table(cls, stored: Mapping[str, Any]) -> Self:
        if (own := cls.model_fields.get("format")) and stored.get("format", 1) not in range(1, own.default + 1):
            raise CaplError(f"this capl reads formats up to {own.default}, not {stored['format']!r}; upgrade capl")
        try:
            return cls.model_validate(stored)
        except ValidationError as invalid:
            fault = invalid.errors()[0]
            raise CaplError(_place(stored, fault["loc"]) + _problem(fault)) from invalid

    @model_validator(mode="before")
    @classmethod
    def _has_known_keys(cls, stored: object) -> object:
        """A misspelled key also leaves a key missing, and the misspelling is what the writer must fix."""
        for key in stored.keys() - cls.model_fields if isinstance(stored, dict) else ():
            raise ValueError(f"unknown key {key!r}; {did_you_mean(key, cls.model_fields)}")
        return stored


def _place(stored: Mapping[str, Any], path: tuple[Any, ...]) -> str:
    """The error of a pack that holds the fault, by its id or else its number."""
    if len(path) < 2 or path[0] != "error" or not isinstance(entry := stored["error"][path[1]], dict):
        return ""
    return f"error {entry.get('id', path[1] + 1)!r}: "


def _problem(fault: Mapping[str, Any]) -> str:
    kind, path = fault["type"], fault["loc"]
    if kind == "value_error":
        return str(fault["ctx"]["error"])
    key = next(step for step in reversed(path) if isinstance(step, str))
    if kind in ("missing", "string_too_short", "too_short"):
        return f"the key {key!r} is missing or empty"
    subject = f"each item of {key!r}" if isinstance(path[-1], int) else repr(key)
    return f"{subject} must be {_KINDS[kind]}" if kind in _KINDS else f"{subject}: {fault['msg']}"
