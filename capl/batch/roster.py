"""Reads a class list, a teacher's own or a gradebook of Moodle or Canvas, and finds each recording's student on it.

Where that is in doubt, it finds none and says so.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from capl.core.errors import CaplError
from capl.core.names import listed, name_key, name_words, speaker_name, tagged, untagged, without_copy_number
from capl.core.progress import say
from capl.core.students import EMAIL_HEADER, ID_HEADER, PARTICIPANT, SHORTEST_ID, Student, identify, with_ids
from capl.corpus.recording import Recording
from capl.corpus.tables import L1_COLUMNS, Row, stream_table, without_repeats

# Headers as `column_name` gives them, in English and in the languages of the built-in packs.
_FULL_NAME: tuple[str, ...] = ("full name", "fullname", "student name", "nombre completo")
_FULL_NAME += ("氏名", "学生氏名", "フルネーム", "姓名", "성명")
_FAMILY_NAME: tuple[str, ...] = ("last name", "lastname", "surname", "family name", "姓", "姓氏", "성")
_FAMILY_NAME += ("apellido", "apellidos", "apellido(s)")
_GIVEN_NAME = ("name", "first name", "firstname", "given name", "名", "名前", "名字", "이름", "nombre")
_PERSON = ("student", "speaker", "学生")  # a name, or an id where there is a name too
_WORKSHEET = ("identifier", "id")  # all that names a student in Moodle's worksheet, when marking is blind
_PLACE = ("section", "root account")  # Canvas imports no file that lacks them
_NOT_STUDENTS = ("points possible", "student, test", "test student", "student test")  # rows of Canvas's own

_DATE_OR_TIME = re.compile(r"\d{4}|(20)?\d\d[01]\d[0-3]\d")
# What students add to a file's name that names nobody.
_NO_NAME = re.compile(
    r"\d*|(read(ing)?|record(ing)?|homework|hw|week|w|take|unit|lesson|task|assignment|audio|voice|final|my|english)\d*"
)


@dataclass(frozen=True, eq=False)
class Listed:
    """A student of the roster, with all that a file's name may know them by."""

    student: Student
    name: str
    ids: tuple[str, ...]  # and email addresses
    numbers: dict[str, str]  # the number that a system puts in a file's name, if the roster is that system's


def read_roster(path: Path, encoding: str = "utf-8", sheet: str | None = None) -> list[Listed]:
    choices = [(header,) for header in (*_GIVEN_NAME, *_FULL_NAME, *_FAMILY_NAME, *_PERSON, *_WORKSHEET)]
    namesakes: dict[str, list[Row]] = defaultdict(list)
    rows = without_repeats(_students(stream_table(path, choices, encoding, sheet, _is_used)))
    for row in rows:
        namesakes[name_key(_name(row))].append(row)
    return [_listed(row, namesakes[name_key(_name(row))]) for row in rows]


def _is_used(column: str) -> bool:
    return _is_handed_back(column) or column in L1_COLUMNS


def _is_handed_back(column: str) -> bool:
    names = (*_FULL_NAME, *_FAMILY_NAME, *_GIVEN_NAME, *_PLACE)
    return column in names or bool(EMAIL_HEADER.fullmatch(column) or ID_HEADER.fullmatch(column))


def _students(rows: Iterator[Row]) -> Iterator[Row]:
    """Without the marks and other columns that are none of capl's business."""
    for row in rows:
        if _name(row) and name_key(_name(row)) not in _NOT_STUDENTS:
            yield Row(row.table, row.line, {name: row[name] for name in row.cells if _is_used(name)}, row.headers)


def _name_columns(row: Row) -> list[str]:
    """A name's parts stand in the order of their columns."""
    for kinds in (_FULL_NAME, (*_FAMILY_NAME, *_GIVEN_NAME), _PERSON):
        if columns := [name for name in row.cells if name in kinds]:
            return columns if _FAMILY_NAME[0] in kinds else columns[:1]
    if not _participant(row):
        raise CaplError(f"{row.table} needs a header with the column name, or first name and last name; it lacks name")
    return [name for name in _WORKSHEET if row[name]][:1]


def _participant(row: Row) -> str | None:
    found = PARTICIPANT.fullmatch(row["identifier"] or row["id"])
    return found[1] if found else None


def _name(row: Row) -> str:
    return speaker_name(" ".join(row[column] for column in _name_columns(row))) or ""


def _listed(row: Row, namesakes: Sequence[Row]) -> Listed:
    name = _name(row)
    # The address first, since all of a system's exports have it.
    id_columns = [*filter(EMAIL_HEADER.fullmatch, row.cells), *filter(ID_HEADER.fullmatch, row.cells)]
    id_columns = [column for column in id_columns if column not in _name_columns(row)]
    speaker = name
    if len(namesakes) > 1:
        telling = [column for column in id_columns if len({own[column] for own in namesakes} - {""}) == len(namesakes)]
        if not telling:
            raise row.error(
                f"{name!r} is listed {len(namesakes)} times; give each an id or an email address of their own"
            )
        speaker = tagged(name, row[telling[0]])
    numbers = {"Canvas": row["id"]} if {"sis login id", "sis user id"} & set(row.cells) else {}
    if participant := _participant(row):
        numbers["Moodle"] = participant
    columns = {row.headers[column]: cell for column, cell in row.cells.items() if _is_handed_back(column)}
    student = Student(speaker, True, row.l1 or None, columns=columns)
    return Listed(student, name, tuple(filter(None, (row[column] for column in id_columns))), numbers)


class _Sender(NamedTuple):
    """Whoever handed a recording in, as the corpus knows them."""

    speaker: str
    name: str
    system: str = ""
    number: str = ""
    assignment: str = ""


class _Found(NamedTuple):
    students: list[Listed]  # who may have sent it
    is_guess: bool = False

    @property
    def student(self) -> Listed | None:
        return self.students[0] if len(self.students) == 1 and not self.is_guess else None


def with_roster_names(
    recordings: Sequence[Recording], roster: Sequence[Listed], earlier: Sequence[Student] = ()
) -> list[Recording]:
    """`earlier` are the students of the folder's last run. A file may still bear the name that one had then."""
    index, renamed_since = _Index(roster), dict(_under_former_names(roster, earlier))
    candidates = {sender: index.find(sender) for sender in dict.fromkeys(map(_sender, recordings))}
    former = _Index(renamed_since)
    for sender, found in candidates.items():
        if (not found.students or found.is_guess) and (own := former.find(sender).student):
            candidates[sender] = _Found([renamed_since[own]])
            say(f"{sender.speaker!r} is taken for {own.student.speaker!r}, whose name it was on an earlier roster")
    # Two accounts in one download are two people, so at most one of them is the student of that name.
    accounts = defaultdict(set)
    for sender, found in candidates.items():
        if sender.system and found.student:
            accounts[found.student, sender.assignment].add(sender.number)
    names, taken = {}, {name_key(own.name) for own in roster}
    for sender, found in candidates.items():
        own = found.student
        if own and (len(accounts[own, sender.assignment]) < 2 or own.numbers.get(sender.system) == sender.number):
            names[sender] = own.student.speaker
        elif found.students:
            tag = sender.number or ("unmatched" if name_key(sender.name) in taken else "")
            names[sender] = tagged(sender.name, tag) if tag else sender.speaker
            _tell_of_doubt(names[sender], sender, found)

    renamed, strays, strangers = [], [], set()
    for recording in recordings:
        sender = _sender(recording)
        if sender in names:
            renamed.append(replace(recording, speaker=names[sender]))
        elif recording.problem and "file" in recording.problem.details and not sender.system:
            strays.append(recording.id)  # a document of the teacher's own
        else:
            renamed.append(recording)
            strangers.add(sender.speaker)
    strangers.discard("")
    if strangers:
        say(f"not on the roster, so reported under the name that they came with: {listed(sorted(strangers))}")
    if strays:
        say(f"left out, as not audio or video: {listed(strays)}")
    return renamed


def _under_former_names(roster: Sequence[Listed], earlier: Sequence[Student]) -> Iterator[tuple[Listed, Listed]]:
    by_speaker = {own.student.speaker: own for own in roster}
    for person in identify([earlier, with_ids(own.student for own in roster)], by_name=False):
        if len(person.entries) == 2 and person.ids:
            (_, then), (_, now) = person.entries
            own = by_speaker[now.speaker]
            names = {untagged(name) for name in (then.speaker, *then.former)} - {own.name}
            yield from ((replace(own, name=name, ids=()), own) for name in names)


def _tell_of_doubt(name: str, sender: _Sender, found: _Found) -> None:
    students = listed([own.student.speaker for own in found.students])
    if sender.number and found.students[0].numbers.get(sender.system) == sender.number:
        advice = "That student has its number but another name, as when it is a group's work or the roster is old"
    elif sender.system == "Moodle":
        advice = "Give Moodle's grading worksheet of this assignment as the roster"
    elif sender.system == "Canvas":
        advice = "Give Canvas's gradebook export as the roster"
    else:
        advice = "Give the file that student's name or id alone, and run again"
    say(
        f"the roster does not show which student handed in as {name!r}, so it is reported apart. "
        f"It may be {students}. {advice}"
    )


def _sender(recording: Recording) -> _Sender:
    speaker = recording.speaker or ""
    if own := recording.submission:
        return _Sender(speaker, own.name, own.system, own.number, own.assignment)
    return _Sender(speaker, speaker)


class _Index:
    def __init__(self, roster: Iterable[Listed]) -> None:
        self._by: dict[tuple[str, str], list[Listed]] = defaultdict(list)
        self._systems: set[str] = set()
        for own in roster:
            turns = {"".join(turn) for turn in _turns(name_words(own.name))}
            keys = {("speaker", name_key(own.student.speaker)), *own.numbers.items()}
            keys |= {("id", name_key(key)) for address in own.ids for key in (address, address.partition("@")[0])}
            keys |= {("name", turn) for turn in turns} | {("plain", _without_accents(turn)) for turn in turns}
            keys |= {("word", word) for word in _plain_words(own.name)}
            if "Canvas" in own.numbers:
                keys.add(("quiz", _quiz_letters(own.name) + own.numbers["Canvas"]))
            for key in keys:
                self._by[key].append(own)
            self._systems |= own.numbers.keys()

    def _get(self, *signs: tuple[str, str]) -> list[Listed]:
        return next(filter(None, map(self._by.get, signs)), [])

    def find(self, sender: _Sender) -> _Found:
        """Those who fit by the surest sign that anyone fits by."""
        if sender.system == "Canvas" and (found := self._get(("quiz", sender.name + sender.number))):
            return _Found(found)  # a quiz joins the two, and a name may end in a digit
        if found := self._get((sender.system, sender.number)):
            return _Found(found, not _is_named(found[0], sender.name))
        if sender.system == "Canvas" and "Canvas" in self._systems and sender.number.isdigit():
            return _Found([])  # its numbers last, so this is someone else
        written = without_copy_number(sender.name)
        if found := self._get(("speaker", name_key(sender.name)), ("speaker", written)):
            return _Found(found)
        if found := self._get(("id", written)):  # "aki" may be one's address and another's name
            return _Found(list(dict.fromkeys(found + self._get(("word", written)) + self._get(("name", written)))))
        return self._by_name(sender) or self._by_id_among(name_words(written))

    def _by_name(self, sender: _Sender) -> _Found | None:
        words = name_words(untagged(without_copy_number(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", sender.name))))
        letters = "".join(words)
        plain = _without_accents(letters)
        if not (found := self._get(("name", letters), ("plain", plain))):
            return None
        # Accents are left out in typing, but other accents make another name.
        fitting = found if self._get(("name", letters)) or plain == letters else list(filter(_has_no_accents, found))
        if sender.system != "Canvas" and plain.isascii():  # Canvas drops all spaces, and other scripts need none
            fitting = [own for own in fitting if _is_spaced_as(own, words)]
        return _Found(fitting) if fitting else _Found(found, is_guess=True)

    def _by_id_among(self, words: Sequence[str]) -> _Found:
        """As in "20240123 Aki Sato". The other words must not point to someone else."""
        numbered = [word for word in words if len(word) >= SHORTEST_ID and re.search(r"\d", word)]
        ids = [word for word in numbered if ("id", word) in self._by]
        found = list(dict.fromkeys(own for word in ids for own in self._get(("id", word))))
        if len(found) != 1:
            return _Found(found)
        others = [_without_accents(word) for word in words if word not in ids and not _NO_NAME.fullmatch(word)]
        shared: dict[Listed, int] = defaultdict(int)
        for word in others:
            for own in self._get(("plain", word), ("word", word)):
                shared[own] += len(word)
        if rivals := [own for own, letters in shared.items() if letters > shared.get(found[0], 0)]:
            return _Found(found + rivals)
        is_latin = _without_accents(name_key(found[0].name)).isascii()
        names_a_stranger = not shared and any(word.isascii() == is_latin for word in others)
        return _Found(found, names_a_stranger and bool(_DATE_OR_TIME.fullmatch(ids[0])))


def _is_named(student: Listed, name: str) -> bool:
    """A group's files bear its own number in Moodle, and one member's in Canvas. Only the name shows that."""
    if PARTICIPANT.fullmatch(name) or set(_plain_words(student.name)) <= set(_plain_words(name)):
        return True
    spellings = "".join(_plain_words(student.name)), _quiz_letters(student.name)
    return sorted("".join(_plain_words(name))) in map(sorted, spellings)


def _is_spaced_as(student: Listed, words: Sequence[str]) -> bool:
    """Xiaoming Li is Xiao Ming Li. But Lina is not Li Na, nor Li Nan Lin An."""
    plain = list(map(_without_accents, words))
    gaps = set(accumulate(map(len, plain[:-1])))
    for turn in _turns(_plain_words(student.name)):
        own = set(accumulate(map(len, turn[:-1])))
        if "".join(turn) == "".join(plain) and bool(own) == bool(gaps) and (own <= gaps or gaps <= own):
            return True
    return False


def _turns(words: list[str]) -> Iterator[list[str]]:
    """With the family name first or last."""
    return (words[start:] + words[:start] for start in range(len(words)))


def _quiz_letters(name: str) -> str:
    return re.sub("[^a-z0-9]", "", name.lower())


def _has_no_accents(student: Listed) -> bool:
    return name_words(student.name) == _plain_words(student.name)


def _plain_words(name: str) -> list[str]:
    return list(map(_without_accents, name_words(name)))


def _without_accents(name: str) -> str:
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", name)))
