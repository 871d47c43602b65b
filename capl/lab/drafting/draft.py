"""Writes suggested rules as a pack."""

import json
from collections.abc import Sequence

from capl.lab.drafting.suggest import Suggestion
from capl.packs.schema import PACK_FORMAT


def draft_pack(suggestions: Sequence[Suggestion], l1: str, is_transcribed: bool = False) -> str:
    lines = ["# A draft: check each pattern by ear, drop the doubtful ones, and write the advice that is missing."]
    lines += [f"format = {PACK_FORMAT}", f"l1 = {_toml(l1)}", f"name = {_toml(l1)}"]
    for suggestion in suggestions:
        known = suggestion.known
        keys = {
            "id": suggestion.id,
            "title": suggestion.title,
            "rules": suggestion.rules,
            "advice": known.advice if known else "",
            "examples": known.examples if known else suggestion.words,
            "source": _source(suggestion, is_transcribed),
            **{f"accents.{code}.advice": own["advice"] for code, own in (known.accents if known else {}).items()},
        }
        lines += ["", "[[error]]", *(f"{key} = {_toml(value)}" for key, value in keys.items())]
    return "\n".join(lines) + "\n"


def _toml(value: object) -> str:
    """TOML writes texts and lists of them as JSON does."""
    return json.dumps(value, ensure_ascii=False)


def _source(suggestion: Suggestion, is_transcribed: bool) -> str:
    how = "Transcribed" if is_transcribed else "Heard by capl about"
    found = f"{how} {suggestion.count:.0f} times at {suggestion.sites} sites ({suggestion.rate:.1%})"
    natives = "" if suggestion.native_rate is None else f"; in natives at {suggestion.native_rate:.1%}"
    return f"{found}, in {suggestion.speakers} speaker{'s' * (suggestion.speakers > 1)}{natives}"
