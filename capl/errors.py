"""The exceptions that capl raises on purpose, and helpers that word them."""

import difflib
from collections.abc import Iterable
from importlib.util import find_spec


class CaplError(Exception):
    """Input that cannot be used. The message is one line, written for the user."""


class SetupError(CaplError):
    """A model or a device is missing, so no recording could be assessed."""


class PluginError(CaplError):
    """A plugin failed. The message names it."""


def did_you_mean(name: str, valid: Iterable[str]) -> str:
    nearest = difflib.get_close_matches(name, sorted(valid), n=1, cutoff=0)
    return f"the nearest valid name is {nearest[0]!r}" if nearest else "there are none to choose from"


def require_extra(module: str, extra: str, purpose: str) -> None:
    if find_spec(module) is None:
        raise CaplError(f"{purpose} needs the '{extra}' extra. In capl's folder, run: pip install \".[{extra}]\"")
