"""Readings in which it is known what was right and what was wrong. The decision layer is fitted on them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from capl.alignment.reading import AlignedReading
from capl.analysis.sounds.changes import Changes, list_changes
from capl.audio.conditions import Conditions
from capl.core.phones import LABEL_OF, positions
from capl.corpus.cases import Case
from capl.corpus.transcribed import Transcribed, pair_labels
from capl.lab.train.perturbing import Perturbed

RIGHT, UNKNOWN = -1, -2  # in place of the label that was said


class Source(NamedTuple):
    weight: float = 1.0
    strictness: float = 0.0  # +1 and -1 for two corpora whose annotators mark more and less. Results lie halfway
    is_native: bool = False
    has_flap: bool = True  # where annotators had no symbol for one, "right" does not say that there was none


@dataclass(frozen=True)
class Labelled:
    changes: Changes
    conditions: Conditions
    truth: np.ndarray  # [places]: the label that was wrongly said there, RIGHT or UNKNOWN
    source: str = ""  # a key of the fit's weights
    speaker: str | None = None
    is_degraded: bool = False

    def record(self) -> dict[str, Any]:
        arrays = {name: own for name, own in vars(self.changes).items() if name != "groups"}
        small = {
            name: own.astype(np.float16 if name == "embedding" else {"f": "f4", "i": "i4", "b": "?"}[own.dtype.kind])
            for name, own in arrays.items()
        }
        return vars(self) | small | {"changes": list(arrays)}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        changes = Changes((), **{name: record.pop(name) for name in record.pop("changes")})
        return cls(changes, Conditions(*record.pop("conditions")), **record)


def _blank(reading: AlignedReading, truth: int) -> tuple[Labelled, dict[int, int]]:
    """One truth for all places, and the first place of each spoken word by its id."""
    changes = list_changes(reading.alignment.spoken, reading.emissions.embedding)
    firsts = {id(part): int(first) for part, first in zip(reading.alignment.spoken, changes.first_place, strict=False)}
    return Labelled(changes, reading.conditions, np.full(len(changes.context), truth)), firsts


def from_transcription(item: Transcribed, reading: AlignedReading) -> Labelled:
    labelled, firsts = _blank(reading, UNKNOWN)
    for index, word in item.words.items():
        for part in reading.parts.get(index, ()) if word.is_whole else ():
            labelled.truth[firsts[id(part)] : firsts[id(part)] + len(part.spans) : 2] = RIGHT  # a gap with no label
        for label, part, position, _ in pair_labels(word, reading.parts[index]) if index in reading.parts else ():
            if position is not None:
                known = {"right": RIGHT, "wrong": LABEL_OF[label.said or ""]}
                labelled.truth[firsts[id(part)] + position] = known.get(label.verdict, UNKNOWN)
    return replace(labelled, speaker=item.speaker)


def all_right(reading: AlignedReading) -> Labelled:
    return _blank(reading, RIGHT)[0]


def from_perturbed(perturbed: Perturbed, reading: AlignedReading) -> Labelled:
    """Only the errors count, since the rest is known under the true text."""
    labelled, firsts = _blank(reading, UNKNOWN)
    for index, error in perturbed.errors.items():
        for part in reading.parts.get(index, ()):
            if error.end <= len(part.form.pronunciation.phones):
                place = firsts[id(part)] + positions(error.start, error.end)[0]
                labelled.truth[place] = LABEL_OF["".join(error.phones)]
    return labelled


def from_case(case: Case, reading: AlignedReading) -> Labelled:
    """A label names a word and a type. Its place is taken to be the site of that type that fits best."""
    labelled, _ = _blank(reading, RIGHT if case.only_word is None and case.is_whole else UNKNOWN)
    changes, truth = labelled.changes, labelled.truth
    for label in case.errors:
        truth[changes.word == label.word] = UNKNOWN
    for label in (*case.twins, *case.errors):
        if rows := list(_rows_of(changes, label.word, label.type, label.phone)):
            best = max(rows, key=changes.ratio.__getitem__)
            truth[changes.place[best]] = changes.said[best] if label in case.errors else RIGHT
    return labelled


def _rows_of(changes: Changes, word: int, name: str, phone: int | None) -> Iterator[int]:
    for group in changes.groups:
        is_here = changes.word[changes.place[group.rows.start]] == word
        if is_here and group.type == name and phone in (None, changes.variant(group, 0).phone):
            yield from range(group.rows.start, group.rows.stop)
