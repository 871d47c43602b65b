"""Speakers' names: which spellings are one person, and which only may be."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")  # pasted along from web pages
_COPY_NUMBER = re.compile(r"\(\d+\)\s*$")  # a second download is saved as "Aki (1)"
_SPACING = re.compile(r"(?<!\d)[\s_-]+|[\s_-]+(?!\d)")  # between digits it tells 1-11 from 11-1
_TAG = re.compile(r" \[[^\[\]]+\]$")
_SHOWN = 10


def speaker_name(written: str) -> str | None:
    """Without the differences that no one can see. macOS, for one, writes an accented letter as two characters."""
    visible = unicodedata.normalize("NFC", _INVISIBLE.sub("", written))
    return re.sub(r"[^\S\u3000]+", " ", visible).strip() or None  # the ideographic space can be seen, so it stays


def name_key(name: str) -> str:
    """Equal for the spellings of one person: they differ only in capitals, character width or the kind of space."""
    return " ".join(unicodedata.normalize("NFKC", _INVISIBLE.sub("", name)).casefold().replace("’", "'").split())


def name_words(name: str) -> list[str]:
    """Letters with their marks, and digits. An apostrophe, as in O'Neil, parts no words."""
    letters = name_key(name).replace("'", "")
    return "".join(own if unicodedata.category(own)[0] in "LMN" else " " for own in letters).split()


def usual_spellings(names: Iterable[str | None]) -> dict[str, str]:
    """Each spelling, with the one to show for that person: the commonest, and of equals the one written as a name."""
    counts = Counter(filter(None, names))
    usual: dict[str, str] = {}
    for group in _grouped(counts, name_key):
        usual |= dict.fromkeys(group, max(group, key=lambda name: (counts[name], name.istitle(), not name.islower())))
    return usual


def similar_names(names: Iterable[str | None]) -> list[list[str]]:
    """The groups of names that may be one person: they differ at most in spacing or a copy's number too."""
    groups = _grouped(dict.fromkeys(filter(None, names)), lambda name: _SPACING.sub("", without_copy_number(name)))
    return [group for group in groups if len(group) > 1]


def without_copy_number(name: str) -> str:
    return _COPY_NUMBER.sub("", name_key(name)).strip()


def tagged(name: str, tag: str) -> str:
    """A name that tells a student from another of the same name, by an id or an email address."""
    return f"{name} [{tag}]".strip()


def untagged(name: str) -> str:
    return _TAG.sub("", name)


def listed(names: Sequence[str], shown: int | None = _SHOWN) -> str:
    """The first few, for a message."""
    more = len(names) - len(names[:shown])
    return ", ".join(map(repr, names[:shown])) + (f" and {more} more" if more else "")


def _grouped(names: Iterable[str], key: Callable[[str], str]) -> Iterable[list[str]]:
    groups: dict[str, list[str]] = defaultdict(list)
    for name in names:
        groups[key(name)].append(name)
    return groups.values()
