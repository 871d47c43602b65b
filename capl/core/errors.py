"""The exceptions that capl raises on purpose, and helpers that word them."""

import difflib
from collections.abc import Iterable
from importlib.util import find_spec
from typing import Literal

# Programs and translations rely on these, so a code is never renamed or given another meaning.
Code = Literal[
    "bad_input",
    "setup",
    "plugin",
    "unexpected",
    "file_missing",
    "text_missing",
    "audio_empty",
    "audio_undecodable",
    "audio_truncated",
    "audio_too_long",
    "audio_too_short",
    "audio_low_rate",
    "audio_silent",
    "audio_clipped",
    "audio_noisy",
    "audio_echo",
    "audio_speed",
    "audio_gated",
    "second_voice",
    "two_voices",
    "no_speech",
    "other_language",
    "text_empty",
    "text_too_long",
    "text_foreign_word",
    "text_longer_than_audio",
    "other_text",
    "stopped_early",
    "unknown_l1",
    "unknown_accent",
    "unknown_role",
    "upload_too_large",
    "forbidden",
    "busy",
]


class CaplError(Exception):
    """Input that cannot be used. The message is one line, written for the user.

    `code` names the kind of problem, and `details` holds what a translation of the message needs, such as a word.
    """

    code: Code = "bad_input"

    def __init__(self, message: str, code: Code | None = None, **details: str | float) -> None:
        super().__init__(message)
        self.code, self.details = code or self.code, details


class SetupError(CaplError):
    """A model or a device is missing, so no recording could be assessed."""

    code: Code = "setup"


class PluginError(CaplError):
    """A plugin failed. The message names it."""

    code: Code = "plugin"


def did_you_mean(name: str, valid: Iterable[str]) -> str:
    nearest = difflib.get_close_matches(name, sorted(valid), n=1, cutoff=0)
    return f"the nearest valid name is {nearest[0]!r}" if nearest else "there are none to choose from"


def install_advice(extra: str) -> str:
    return f"needs the '{extra}' extra. In capl's folder, run: pip install \".[{extra}]\""


def require_extra(module: str, extra: str, purpose: str, kind: type[CaplError] = SetupError) -> None:
    if find_spec(module) is None:
        raise kind(f"{purpose} {install_advice(extra)}")
