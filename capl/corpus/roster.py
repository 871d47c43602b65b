"""Reads a class list: a teacher's own, or an export of Moodle's or Canvas's gradebook."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from capl.core.errors import CaplError
from capl.core.names import name_key, speaker_name, tagged
from capl.core.students import EMAIL_HEADER, ID_HEADER, PARTICIPANT, Student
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
