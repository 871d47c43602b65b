"""Finds the pack for a first language as a class list names it, and has the pack for all other languages."""

import re
import unicodedata
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from capl.packs.pack import Pack, load_pack

NO_L1 = "none"

_OTHER_THAN = {"non", "not", "no", "other", "except", "sign", "以外"}


@cache
def neutral_pack() -> Pack:
    return load_pack(Path(__file__).with_name("neutral.toml"))


def language_code(language: str, packs: Mapping[str, Pack]) -> str:
    """The code of the pack that has this code, name or alias, or else NO_L1.

    A region does not matter, as in "es-MX" and "Spanish (Mexico)". Of two languages, the first counts.
    "Non-Spanish" names none.
    """
    codes = {_plain(name): code for code, pack in packs.items() for name in (*pack.aliases, pack.name)}
    codes |= {_plain(code): code for code in packs}
    whole = _plain(language)
    words = re.findall(r"[^\s,;/()&+_‐–-]+", whole)
    # "Chinese (Cantonese)" is not Mandarin, so only a word that can be a region is dropped after an alias.
    is_region = len(words) > 1 and all(len(word) == 2 or word in ("hans", "hant", "419") for word in words[1:])
    first = re.split(r"[,;/(&+]| and ", whole)[0].replace("-", " ").split()
    names = {_plain(pack.name) for pack in packs.values()}
    named = [word for word in (words if " ".join(first) in codes else first) if word in names]
    candidates = [whole] if _OTHER_THAN.intersection(words) else [whole, *(words[:1] if is_region else named)]
    return next((codes[name] for name in candidates if name in codes), NO_L1)


def _plain(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
