"""Finds the student in the names that Moodle, Canvas and Teams give to the files that were handed in."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from capl.core.errors import CaplError
from capl.core.names import listed, name_key
from capl.core.progress import say
from capl.corpus.layouts.files import is_audio
from capl.corpus.recording import Recording, Submission

TEAMS_FOLDERS = ("submitted files", "working files")  # the second has drafts

# Name_123_assignsubmission_file, as a folder or a prefix. The number is new in each assignment.
_MOODLE = re.compile(r"(?P<name>.+?)(_(?P<number>\d+))?_assignsubmission_[a-z0-9]+_?")
# name[_LATE]_userid_fileid_original. The name is in small letters, family name first, with no spaces.
_CANVAS = re.compile(
    r"(?P<name>[^A-Z\s]*?)(?P<late>(^|_)(LATE|late))?(_|^(?=anon_))(?P<number>[1-9]\d*|anon_[A-Za-z0-9]{5})"
    r"_((?P<file>[1-9]\d*)_|(?=(text|link)\.html$))"
)
# A quiz's upload: family_given123_question_45_678_original. Its name keeps only ASCII, and runs into the user's id.
_QUIZ = re.compile(r"(?P<name>[-a-z0-9_]*?)(?P<number>\d+)_question_(?P<question>\d+)_\d+_")
_VERSION = re.compile(r"(?:versi[oó]n|バージョン|版本|버전) ?(\d+)", re.IGNORECASE)
_DATED = re.compile(r"\D*_20\d\d(_\d\d?_\d\d?\D|[01]\d[0-3]\d_\d{6}_)")  # aki_2024_10_12_a, aki_20241012_153000_1
_SEAT_DIGITS = 2  # in week_1_12_aki, the 12 is a place in the class and no id of a file


def read_submissions(names: Sequence[PurePath], folder: str = "") -> dict[PurePath, Submission]:
    """Those of the paths, from the homework's `folder`, that one of the systems has named."""
    return read_moodle(names) or _read_teams(names, folder) or _read_quiz(names) or _read_canvas(names)


def of_one_assignment(handed_in: Sequence[Recording], wanted: str | None) -> list[Recording]:
    """Teams' folder holds a whole term, and a quiz's ZIP all its questions. One text cannot be that of them all."""
    submitted = [(own, own.submission) for own in handed_in if own.submission]
    recorded = sorted({about.assignment for own, about in submitted if is_audio(own.audio)} - {""})
    if not wanted and (not recorded or submitted[0][1].system == "Moodle"):  # whose folders may as well be classes
        return list(handed_in)
    chosen = [name for name in recorded if not wanted or name_key(wanted) in (name_key(name), _question(name))]
    if not recorded:
        raise CaplError("these files are not sorted by assignment; leave out --assignment")
    if len(chosen) != 1:
        found = f"no recording for the assignment {wanted!r}, but" if wanted else "several assignments:"
        raise CaplError(f"the download has {found} {listed(recorded)}; choose one with --assignment NAME")
    submitted = [(own, about) for own, about in submitted if name_key(about.assignment) == name_key(chosen[0])]
    latest = {own.speaker: about.version for own, about in sorted(submitted, key=lambda pair: pair[1].version)}
    kept = [own for own, about in submitted if about.version == latest[own.speaker]]
    if len(kept) < len(handed_in):
        say(f"only the latest version of {chosen[0]!r} is read; other files left out: {len(handed_in) - len(kept)}")
    return kept


def _question(assignment: str) -> str:
    return assignment.removeprefix("question ")


def _read_teams(names: Sequence[PurePath], folder: str) -> dict[PurePath, Submission]:
    """Submitted files/student/assignment/Version 1/file. Where the first folder has another name, the last tells."""
    paths = {name: (folder, *name.parts[:-1]) for name in names}
    present = {name_key(part) for parts in paths.values() for part in parts}
    top = next((own for own in TEAMS_FOLDERS if own in present), None)
    found = {}
    for name, parts in paths.items():
        starts = [at + 1 for at, part in enumerate(parts) if name_key(part) == top]
        if not top:
            starts = [at - 2 for at, part in enumerate(parts) if at > 2 and _VERSION.fullmatch(part)]
        if starts and len(parts) > starts[0] + 1:
            student, assignment, *below = parts[starts[0] :]
            version = _VERSION.fullmatch(below[0]) if below else None
            found[name] = Submission("Teams", student, "", "", assignment, version=int(version[1]) if version else 0)
    return found if top or 2 * len(found) > len(names) else {}


def _read_quiz(names: Sequence[PurePath]) -> dict[PurePath, Submission]:
    found = {}
    for name in names:
        if match := _QUIZ.match(name.name):
            letters = re.sub("[-_]", "", match["name"])
            found[name] = Submission("Canvas", letters, match["number"], match[0], f"question {match['question']}")
    return found


def read_moodle(names: Sequence[PurePath]) -> dict[PurePath, Submission]:
    found = {}
    for name in names:
        for depth, part in enumerate(name.parts):
            if match := _MOODLE.match(part):
                assignment = "/".join(name.parts[:depth])
                found[name] = Submission("Moodle", match["name"], match["number"] or "", match[0], assignment)
                break
    return found


def _read_canvas(names: Sequence[PurePath]) -> dict[PurePath, Submission]:
    matches = {name: match for name in names if (match := _CANVAS.match(name.name)) and not _DATED.match(name.name)}
    in_one_folder = len({name.parent for name in matches}) == 1
    if 2 * len(matches) <= len(names) or not in_one_folder or not _are_ids(list(matches.values())):
        return {}
    return {
        name: Submission("Canvas", match["name"], match["number"], match[0], is_late=bool(match["late"]))
        for name, match in matches.items()
    }


def _are_ids(matches: Sequence[re.Match[str]]) -> bool:
    """People's own names for files may fit Canvas's pattern too, but their numbers do not behave as ids."""
    users = {(match["number"], match["name"]) for match in matches}
    files = {(match["file"], match["number"]) for match in matches if match["file"]}
    if len(dict(users)) < len(users) or len(dict(files)) < len(files):  # a number with two owners
        return False
    names_repeat = len({match["name"] for match in matches}) < len(matches)
    return not (names_repeat and any(len(file) <= _SEAT_DIGITS for file, _ in files))
