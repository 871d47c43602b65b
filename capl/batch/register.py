"""Keeps track of a folder's students from run to run, so that nothing stays behind under a name that nobody has now."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from capl.batch.folder import copies, copy_folder
from capl.batch.intake import Intake
from capl.core.ledger import Ledger
from capl.core.stored import REPLACED_FILE, RESULTS_FILE, Batch, read_owners
from capl.core.students import Student, identify, with_ids
from capl.corrections.log import CORRECTIONS_FILE


def students_to_list(ledger: Ledger, intake: Intake) -> list[Student]:
    """The lines of students.jsonl. Call it while the earlier run's results still stand."""
    unlisted = (Student(name) for name in intake.speakers if name not in intake.students)
    now = {own.speaker: own for own in with_ids([*intake.students.values(), *unlisted])}
    gone, new = [], set(now)
    for person in identify([Batch(ledger.folder).everyone(), list(now.values())]):
        earlier, present = ([own for number, own in person.entries if number == side] for side in (0, 1))
        if earlier and present:
            new.discard(present[0].speaker)
            now[present[0].speaker] = _inheriting(present[0], earlier)
        else:
            gone += earlier
    heirs = _heirs(ledger, intake, {own.speaker for own in gone if not own.left}, new) if gone else {}
    left = []
    for student in gone:
        heir, is_same_file = heirs.get(student.speaker, ("", False))
        if heir and not student.left and (not student.ids or not now[heir].ids or (is_same_file and heir in new)):
            now[heir] = _inheriting(now[heir], [student])
        else:
            left.append(replace(student, on_roster=False, left=True))
    known = [own for own in now.values() if own.speaker in intake.students or own.ids or own.former]
    return known + _with_work_in(ledger, left) if left else known


def _inheriting(student: Student, earlier: Iterable[Student]) -> Student:
    for own in earlier:
        student = replace(student, ids=student.ids or own.ids)
        names = dict.fromkeys((*student.former, *own.former, own.speaker, *own.ids.values()))
        current = (student.speaker, *student.ids.values())
        student = replace(student, former=tuple(name for name in names if name not in current))
    return student


def _heirs(ledger: Ledger, intake: Intake, gone: set[str], new: set[str]) -> dict[str, tuple[str, bool]]:
    """Who has each one's recordings now, if one student does, and whether they have the same ids too.

    Under another id only a newcomer counts: one who was there before handed in a copy.
    """
    of_newcomers = defaultdict(set)
    for recording in intake.recordings:
        if recording.speaker in new:
            of_newcomers[intake.digest(recording)].add((recording.speaker, False))
    heirs = defaultdict(set)
    for line in read_owners(ledger.folder / RESULTS_FILE):
        if line.speaker in gone:
            same = intake.recordings.get(str(line.id))
            if same and same.speaker and line.audio_digest in (None, intake.digest(same)):
                heirs[line.speaker].add((same.speaker, True))
            elif line.audio_digest:
                heirs[line.speaker] |= of_newcomers[line.audio_digest]
    return {name: max(found) for name, found in heirs.items() if len(dict(found)) == 1}


def _with_work_in(ledger: Ledger, students: Iterable[Student]) -> list[Student]:
    files = (RESULTS_FILE, REPLACED_FILE, CORRECTIONS_FILE)
    stored = {line.speaker for name in files for line in read_owners(ledger.folder / name)}
    folders = {"/".join(name.split("/")[:2]) + "/" for name in copies(ledger)}
    return [
        own
        for own in students
        if any(name in stored or copy_folder(name) in folders for name in (own.speaker, *own.former))
    ]
