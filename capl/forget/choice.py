"""Decides whom a name or an id means in each folder. Nobody's results are erased on a guess."""

import difflib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from capl.core.errors import CaplError
from capl.core.names import listed, name_key, similar_names, tagged, untagged
from capl.core.students import Person, Student, identify


class Place(NamedTuple):
    """What one command wrote in one folder."""

    folder: Path
    command: str


class Choice:
    def __init__(self, given: str, lists: Mapping[Place, Sequence[Student]]) -> None:
        self._given, self._lists = given, lists
        people = identify(list(lists.values()), by_name=False)
        chosen = _meant(given, people)
        self.is_found = bool(chosen)
        self._theirs: dict[Place, list[Student]] = defaultdict(list)
        for place, student in self._entries(chosen):
            self._theirs[place].append(student)
        self._names = {name for own in self._theirs.values() for name in _names_of(own)} or {given}
        keys = {name_key(untagged(name)) for name in self._names} | set(map(name_key, self._names))
        alike = [own for own in people if own not in chosen and keys & _spellings(own)]
        self._unsure = [own for own in alike if not any(own.ids.keys() & other.ids.keys() for other in chosen)]
        has_namesake = len(self._unsure) < len(alike)
        in_batches = [(place, own) for place, own in self._entries(self._unsure) if place.command == "batch"]
        has_namesake |= not all(own.left and place in self._theirs for place, own in in_batches)
        # With no namesake anywhere, a name will do for what can be made again, or what their own batch set aside.
        self._by_name = not has_namesake
        for place, student in self._entries(self._unsure) if self._by_name else ():
            self._theirs[place].append(student)

    def _entries(self, people: Sequence[Person]) -> Iterator[tuple[Place, Student]]:
        places = list(self._lists)
        return ((places[number], student) for person in people for number, student in person.entries)

    def students(self, place: Place) -> list[Student]:
        return self._theirs.get(place, [])

    def classmates(self, place: Place) -> set[str]:
        return {own.speaker for own in self._lists.get(place, ()) if own not in self.students(place)}

    def names(self, place: Place) -> set[str]:
        """What stands under these names there is theirs."""
        anywhere = self._names if self._by_name else set()
        present = {own.speaker for own in self.students(place) if not own.left}
        return present | ((_names_of(self.students(place)) | anywhere) - self.classmates(place))

    def advice(self) -> str:
        known = {own.speaker for students in self._lists.values() for own in students}
        nearest = difflib.get_close_matches(self._given, known, n=1, cutoff=0.5)
        return f"; the nearest name is {nearest[0]!r}" if nearest else ""

    def notes(self) -> Iterator[str]:
        unsure = [] if self._by_name else list(self._entries(self._unsure))
        for place, own in unsure:
            yield (
                f"{own.speaker!r} in {place.folder} was kept, since no id shows that it is the same student. "
                f'If it is, run: capl forget "{own.speaker}" "{place.folder}"'
            )
        others = {name for place in self._lists for name in self.classmates(place)} - {own.speaker for _, own in unsure}
        if alike := sorted(name for name in others if any(_is_alike(name, own) for own in self._names)):
            yield f"These names are alike, and were kept: {listed(alike)}."


def _meant(given: str, people: Sequence[Person]) -> list[Person]:
    """Those who may all be one student. If some are surely two, the user must say which."""
    key = name_key(given)
    found = [own for own in people if key in _spellings(own) or any(key in values for values in own.ids.values())]
    found = found or [own for own in people if key in {name_key(untagged(name)) for name in _spellings(own)}]
    found = found or [own for own in people if key == name_key(_told_apart(own))]
    if any(one.differs_from(other) for one, other in combinations(found, 2)):
        raise CaplError(
            f"{given!r} may be any of {listed(sorted(map(_told_apart, found)))}; give one of these names, "
            "an email address, or only that student's folders"
        )
    return found


def _told_apart(person: Person) -> str:
    return tagged(untagged(person.name), person.key) if person.ids else person.name


def _spellings(person: Person) -> set[str]:
    """A tag that tells namesakes on a roster apart is no part of a name."""
    names = _names_of([own for _, own in person.entries])
    return set(map(name_key, names | set(map(untagged, names)) if person.ids else names))


def _names_of(students: Sequence[Student]) -> set[str]:
    return {name for own in students for name in (own.speaker, *own.former)}


def _is_alike(one: str, other: str) -> bool:
    return untagged(one) == untagged(other) or bool(similar_names([one, other]))
