"""Who a student is: their key, and which entries of several class lists are one person. See docs/students.md."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from itertools import combinations

from capl.core.names import name_key, name_words, tagged, untagged, usual_spellings

KEY_COLUMN = "speaker_key"  # of exported tables
EMAIL = "email"
SHORTEST_ID = 4  # a shorter one may be a seat in the class, or count takes

# Headers in small letters, in English and in the languages of the built-in packs.
EMAIL_HEADER = re.compile(
    r"e-? ?mail( address)?|mail|メール(アドレス)?|이메일( 주소)?|电子邮件地址|(dirección de )?correo( electrónico)?"
)
ID_HEADER = re.compile(
    r"((student|user|sis user|sis login|login|integration) ?)?id( number|number)?|student (number|no\.?)|identifier"
    r"|user ?name|login|学[籍生]番号|idナンバー?|ユーザー?名|学号|학번|número de id|student|speaker( key)?|学生"
)
# Moodle's name for a student in one assignment.
PARTICIPANT = re.compile(r"(?:participante?|参加者|参与者|참가자) ?(\d*)", re.IGNORECASE)
_NO_ID = re.compile(r"\W*|n/?a|nan|none|null|unknown|tbd|なし|#.*|[\d.]+e\+\d+")  # the last is one that Excel rounded
_CANVAS, _FROM_CANVAS = "canvas", re.compile(r"[^A-Z\s]+ \[(\d+)\]")  # a name made of a Canvas file's


@dataclass(frozen=True)
class Student:
    """A line of students.jsonl: what a roster or a corpus says about a speaker."""

    speaker: str  # as in the results; a roster's students have the roster's name
    on_roster: bool = False
    l1: str | None = None  # their first language as it was written, if it was given
    has_pack: bool = True  # false where that language has no pack, so that the neutral one was used
    columns: dict[str, str] = field(default_factory=dict)  # the roster's name, id and email cells, by their headers
    ids: dict[str, str] = field(default_factory=dict)  # those that are theirs alone, by kind, the key first
    former: tuple[str, ...] = ()  # the names and keys under which this folder knew them before
    left: bool = False  # they are in neither the corpus nor the roster now, but the folder still holds their work

    @property
    def key(self) -> str:
        return next(iter(self.ids.values()), self.speaker)

    def to_json(self) -> str:
        return json.dumps({"key": self.key, **asdict(self)}, ensure_ascii=False)


def with_ids(students: Iterable[Student]) -> list[Student]:
    """One class's, with the ids that their cells hold. What two of them share, such as a parent's address, is none."""
    students = list(students)
    has_roster = any(own.columns for own in students)
    written = [own.ids or _written_ids(own, has_roster) for own in students]
    counts = Counter(item for own, ids in zip(students, written, strict=True) if not own.left for item in ids.items())
    return [
        replace(own, ids={kind: value for kind, value in ids.items() if counts[kind, value] < 2})
        for own, ids in zip(students, written, strict=True)
    ]


def _written_ids(student: Student, has_roster: bool) -> dict[str, str]:
    ids = {}
    for header, cell in student.columns.items():
        kind, value = name_key(header.replace("_", " ")), name_key(cell)
        is_name = value in (name_key(student.speaker), name_key(untagged(student.speaker)))
        is_id = EMAIL_HEADER.fullmatch(kind) or ID_HEADER.fullmatch(kind)
        if is_id and not _NO_ID.fullmatch(value) and not is_name and not PARTICIPANT.fullmatch(value):
            ids[EMAIL if "@" in value and EMAIL not in ids else kind] = value
    if not has_roster and (number := _FROM_CANVAS.fullmatch(student.speaker)):
        ids[_CANVAS] = number[1]
    return dict(sorted(ids.items(), key=lambda item: item[0] != EMAIL))  # all of a system's exports have the address


@dataclass(eq=False)
class Person:
    """One student in all the lists. No other has their `name` or their `key`."""

    entries: list[tuple[int, Student]] = field(default_factory=list)  # each with its list's number
    ids: dict[str, set[str]] = field(default_factory=dict)
    name: str = ""  # the latest
    key: str = ""

    def add(self, number: int, student: Student) -> None:
        self.entries.append((number, student))
        for kind, value in student.ids.items():
            self.ids.setdefault(kind, set()).add(value)

    def differs_from(self, other: "Person") -> bool:
        """Whether two who share no id are surely two people, whatever their names."""
        in_one_list = {number for number, _ in self.entries} & {number for number, _ in other.entries}
        return bool(in_one_list or self.ids.keys() & other.ids.keys())


_Holder = tuple[int, str, Person]  # with the list's number and the kind of id


def identify(lists: Sequence[Sequence[Student]], by_name: bool = True) -> list[Person]:
    """`lists` are in the order of time. Ids decide; where they cannot, a name does, if `by_name`."""
    people: list[Person] = []
    holders: dict[str, list[_Holder]] = defaultdict(list)  # of each id
    without_ids: dict[str, Person] = {}
    for number, students in enumerate(lists):
        known = _by_ids(students, holders)
        for index, student in enumerate(students):
            person = known.get(index) or Person()
            if not student.ids:
                person = without_ids.setdefault(name_key(student.speaker), person)
            if not person.entries:
                people.append(person)
            person.add(number, student)
            for kind, value in student.ids.items():
                holders[value].append((number, kind, person))
    return _named(_joined_by_name(people) if by_name else people)


def _by_ids(students: Sequence[Student], holders: Mapping[str, Iterable[_Holder]]) -> dict[int, Person]:
    """Two classes may both count from 1, so a column of ids holds only as far as its names bear it out."""
    likeness = cache(lambda index, person: _likeness(students[index], person))
    columns = defaultdict(list)
    for index, student in enumerate(students):
        for kind, value in student.ids.items():
            for number, known_kind, person in holders.get(value, ()):
                vote = likeness(index, person)
                columns[number, kind, known_kind].append((vote, len(value), index, person))
    fitting = []
    for kinds, pairs in columns.items():
        total, best = sum(pair[0] for pair in pairs), max(pair[0] for pair in pairs)
        for vote, length, index, person in pairs:
            if EMAIL in kinds:
                holds = vote > 0
            elif length >= SHORTEST_ID and _CANVAS not in kinds:  # a group's file bears a member's number
                holds = min(vote, total) >= -1
            else:
                holds = min(vote, total) >= 0 and best > 0 and not _has_other(EMAIL, students[index], person)
            fitting += [((vote, total), index, person)] * holds
    found: dict[Person, int] = {}
    taken: set[int] = set()
    for _, index, person in sorted(fitting, key=lambda pair: pair[0], reverse=True):
        if index not in taken and person not in found:
            found[person] = index
            taken.add(index)
    return {index: person for person, index in found.items()}


def _likeness(student: Student, person: Person) -> int:
    """1 for the same name or address, 0 for a name that may have changed, and less for signs of another person."""
    name = max(_name_likeness(student.speaker, own) for own in {own.speaker for _, own in person.entries})
    if student.ids.get(EMAIL) in person.ids.get(EMAIL, ()):
        return int(name > 0 or not any(_has_other(kind, student, person) for kind in student.ids))  # or a sibling
    return name - _has_other(EMAIL, student, person)


def _has_other(kind: str, student: Student, person: Person) -> bool:
    return kind in student.ids and kind in person.ids and student.ids[kind] not in person.ids[kind]


def _name_likeness(one: str, other: str) -> int:
    words = name_words(untagged(one)), name_words(untagged(other))
    first, second = map("".join, words)
    if sorted(first) == sorted(second):
        return 1
    part = 3 if first.isascii() else 2  # the letters of a short given name
    share_a_part = set(words[0]) & set(words[1]) or first[:part] == second[:part] or first[-part:] == second[-part:]
    return 0 if share_a_part or first.isascii() != second.isascii() else -1


def _joined_by_name(people: Sequence[Person]) -> list[Person]:
    """Only where everyone who bears the name can be one person."""
    bearers: dict[str, dict[Person, None]] = defaultdict(dict)
    for person in people:
        for _, own in person.entries:
            bearers[name_key(untagged(own.speaker) if own.columns else own.speaker)][person] = None
    joined: dict[Person, Person] = {}
    for group in bearers.values():
        first, *others = dict.fromkeys(joined.get(person, person) for person in group)
        if others and not any(one.differs_from(other) for one, other in combinations([first, *others], 2)):
            for entry in (entry for other in others for entry in other.entries):
                first.add(*entry)
            joined = {old: first if new in others else new for old, new in joined.items()}
            joined |= dict.fromkeys(others, first)
    return [person for person in people if person not in joined]


def _named(people: list[Person]) -> list[Person]:
    usual = usual_spellings(own.speaker for person in people for _, own in person.entries)
    keys: Counter[str] = Counter()
    for person in people:
        in_order = [own for _, own in sorted(person.entries, key=lambda entry: entry[0])]
        person.name = usual[in_order[-1].speaker]
        key = next((own.key for own in in_order if own.ids), person.name)  # the first, so that it stays
        keys[key] += 1
        person.key = key if keys[key] == 1 else f"{key} ({keys[key]})"
    names = Counter(name_key(person.name) for person in people)
    for person in people:
        if person.ids and names[name_key(person.name)] > 1:
            person.name = tagged(untagged(person.name), person.key)
    return people
