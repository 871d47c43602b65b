"""Turns the machine listeners' chances into a share of listeners for each word."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from capl.corpus.listeners import Heard
from capl.corpus.recording import Recording

ITEMS, HEARD = "items.json", "heard"  # in the listeners' folder: what they listen to, and a file for each window

_CLEAR_WORD_ALONE = 0.9  # the share of people who get a clearly spoken word with no context
_POWERS = np.linspace(0.1, 1, 19)


class Item(NamedTuple):
    """A sentence or a single word."""

    kind: str  # "learner", "native", "cut" (a learner's word alone), "synthetic" or "synthetic-accented"
    audio: str
    text: str
    speaker: str | None
    l1: str  # a pack's code or a language's name
    id: str = ""  # in its corpus

    def recording(self, folder: Path = Path()) -> Recording:
        return Recording(self.id or self.audio, folder / self.audio, self.text, self.speaker)


def read_items(folder: Path) -> list[Item]:
    return [Item(*(row[name] for name in Item._fields)) for row in json.loads((folder / ITEMS).read_text("utf-8"))]


def read_chances(folder: Path, listener: int | str = "*") -> dict[int, np.ndarray]:
    """By the item's index, each word's highest chance: people do better than any one of these machines."""
    chances: dict[int, np.ndarray] = {}
    for path in folder.glob(f"{HEARD}/{listener}-*.json"):
        for index, own in json.loads(path.read_text()).items():
            chances[int(index)] = np.maximum(own, chances.get(int(index), 0))
    return chances


def labelled(folder: Path) -> list[tuple[Item, Heard]]:
    """Whisper expects sentences, so its chances for single words are raised until it matches people on clear ones."""
    items, chances = read_items(folder), read_chances(folder)
    clear = np.concatenate([own for index, own in chances.items() if items[index].kind == "synthetic"] or [np.ones(1)])
    power = min(_POWERS, key=lambda power: abs(np.mean(clear**power) - _CLEAR_WORD_ALONE))
    powers = {"learner": 1, "native": 0}  # what it misses of a native's reading is its own fault
    rates = [(items[index], chances[index] ** powers.get(items[index].kind, power)) for index in sorted(chances)]
    return [(item, Heard(item.recording(folder), dict(enumerate(own.tolist())))) for item, own in rates]
