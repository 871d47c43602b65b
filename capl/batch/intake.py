"""What a batch is to assess: the corpus's recordings, who their speakers are and were, and which pack each one gets."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from capl.batch.folder import copies, copy_folder, copy_name
from capl.batch.roster import read_roster, with_roster_names
from capl.core.errors import CaplError
from capl.core.files import digest_if_readable
from capl.core.ledger import Ledger
from capl.core.names import listed, similar_names
from capl.core.progress import say
from capl.core.stored import REPLACED_FILE, RESULTS_FILE, Batch, read_owners
from capl.core.students import Student, identify, with_ids
from capl.corpus.archives import unpack
from capl.corpus.cells import is_workbook
from capl.corpus.readers import Source, duplicate_id, read_by_plugin, stream_corpus
from capl.corpus.recording import Recording
from capl.corrections.log import CORRECTIONS_FILE
from capl.packs.pack import NO_L1

_PLAIN_FIELDS = ("id", "text", "speaker", "start", "end", "l1", "role")

_GROUPS_SHOWN = 20


class Spool:
    """Keeps their order, and finds one by its id."""

    def __init__(self, recordings: Iterable[Recording], corpus: Path) -> None:
        self._database = sqlite3.connect("")  # SQLite unlinks such a file at once, so not even a kill leaves it
        self._database.execute("CREATE TABLE recordings (id UNIQUE, fields)")
        self._count = 0
        for recording in recordings:
            try:
                self._database.execute(
                    "INSERT INTO recordings VALUES (?, ?)", (ascii(recording.id), _packed(recording))
                )
            except sqlite3.IntegrityError as error:
                raise duplicate_id(corpus, recording.id) from error
            except sqlite3.OperationalError as error:
                raise CaplError(f"cannot list {corpus} in the folder for temporary files: {error}") from error
            self._count += 1
        self._database.commit()

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Recording]:
        return (_unpacked(*row) for row in self._database.execute("SELECT fields FROM recordings ORDER BY rowid"))

    def get(self, name: str) -> Recording | None:
        row = self._database.execute("SELECT fields FROM recordings WHERE id = ?", (ascii(name),)).fetchone()
        return _unpacked(*row) if row else None

    def close(self) -> None:
        self._database.close()


def _packed(own: Recording) -> str:
    problem = own.problem and (str(own.problem), own.problem.code, own.problem.details)
    plain = [getattr(own, name) for name in _PLAIN_FIELDS]
    return json.dumps([str(own.audio), own.phones, problem, dict(own.columns), plain], separators=(",", ":"))


def _unpacked(packed: str) -> Recording:
    audio, phones, problem, columns, plain = json.loads(packed)
    return Recording(
        audio=Path(audio),
        phones=phones and tuple(phones),
        problem=problem and CaplError(*problem[:2], **problem[2]),
        columns=columns,
        **dict(zip(_PLAIN_FIELDS, plain, strict=True)),
    )


class Intake:
    """A ZIP is unpacked in `scratch`, within the batch folder. Its recordings stay only if `place_copies` is called."""

    def __init__(
        self, source: Source, plugins: Sequence[Path] = (), scratch: Path | None = None, earlier: Sequence[Student] = ()
    ) -> None:
        self.source, self._plugins, self._earlier = source, plugins, earlier
        sheet = source.roster_sheet or (None if is_workbook(source.corpus) and not scratch else source.sheet)
        self._roster = read_roster(source.roster, source.encoding, sheet) if source.roster else []
        self._languages: dict[str | None, set[str]] = {}  # of each speaker, as written
        self.students = {own.student.speaker: own.student for own in self._roster}
        self.copies: set[str] = set()  # the files in the batch folder that this corpus needs
        self._unpacked: dict[Path, Path] = {}  # where each lies until it is placed
        recordings = self._from_archive(scratch) if scratch else self._read(source.corpus)
        self.recordings = Spool(self._noting_speakers(recordings), source.corpus)
        _point_out_similar_names([name for name in self._languages if name not in self.students])
        if absent := [name for name in self.students if name not in self._languages]:
            say(f"{len(absent)} of the roster's {len(self._roster)} handed in nothing: {listed(absent)}")

    @property
    def speakers(self) -> list[str]:
        return list(filter(None, self._languages))

    def digest(self, recording: Recording) -> str | None:
        return digest_if_readable(self._unpacked.get(recording.audio, recording.audio))

    def place_copies(self, ledger: Ledger) -> None:
        for name in sorted(self.copies):
            unpacked = self._unpacked.pop(ledger.folder / name)
            if not ledger.owns(name):
                ledger.take(unpacked, name)

    def choose_packs(self, pack_for: Callable[[str], str]) -> set[str]:
        """Returns the packs that speakers' own languages call for. A corpus's cell goes before the roster's."""
        self._pack_for = cache(pack_for)
        for speaker in filter(None, dict.fromkeys([*self.students, *self._languages])):
            student = self.students.get(speaker, Student(speaker))
            written = sorted(self._languages.get(speaker) or filter(None, [student.l1]))
            if len(set(map(self._pack_for, written))) > 1:
                raise CaplError(f"{speaker!r} has several first languages ({listed(written)}); give each speaker one")
            if written:
                has_pack = self._pack_for(written[0]) != NO_L1 or written[0].lower() == NO_L1
                self.students[speaker] = replace(student, l1=written[0], has_pack=has_pack)
        if unknown := sorted({own.l1 for own in self.students.values() if own.l1 and not own.has_pack}):
            say(f"there is no pack for {listed(unknown)}, so those speakers get the neutral one, {NO_L1!r}")
        spoken = {own.l1 for own in self.students.values() if own.speaker in self._languages}
        return set(map(self._pack_for, filter(None, spoken | self._languages.get(None, set()))))

    def with_pack(self, recording: Recording) -> Recording:
        """Its `l1` becomes a pack's code, or None for the batch's own."""
        student = self.students.get(recording.speaker or "")
        written = student.l1 if student else recording.l1
        return replace(recording, l1=self._pack_for(written)) if written else recording

    def _read(self, path: Path) -> Iterable[Recording]:
        by_plugin = read_by_plugin(path, self._plugins) if path.exists() else ()
        recordings = stream_corpus(replace(self.source, corpus=path), by_plugin)
        return with_roster_names(list(recordings), self._roster, self._earlier) if self._roster else recordings

    def _noting_speakers(self, recordings: Iterable[Recording]) -> Iterator[Recording]:
        for recording in recordings:
            self._languages.setdefault(recording.speaker, set()).update(filter(None, [recording.l1]))
            yield replace(recording, role=self.source.role) if self.source.role and not recording.role else recording

    def _from_archive(self, scratch: Path) -> list[Recording]:
        """Messages name the archive in place of the scratch folder."""
        archive, folder = self.source.corpus, scratch.parent
        copies: dict[Path, str] = {}

        def in_users_terms(error: CaplError) -> CaplError:
            return CaplError(str(error).replace(str(scratch), str(archive)), error.code, **error.details)

        def kept(own: Recording) -> Recording:
            if not own.audio.is_relative_to(scratch) or not own.audio.resolve().is_relative_to(scratch.resolve()):
                return own
            if own.audio not in copies and not own.problem and own.audio.is_file():
                copies[own.audio] = copy_name(own.speaker, own.audio)
            if own.audio in copies:
                return replace(own, audio=folder / copies[own.audio])
            problem = own.problem and in_users_terms(own.problem)
            return replace(own, audio=archive / own.audio.relative_to(scratch), problem=problem)

        try:
            recordings = list(map(kept, list(self._read(unpack(archive, scratch, self.source.encoding)))))
        except CaplError as error:
            raise in_users_terms(error) from error
        self.copies = set(copies.values())
        self._unpacked = {folder / name: unpacked for unpacked, name in copies.items()}
        return recordings


def _point_out_similar_names(names: Iterable[str | None]) -> None:
    groups = similar_names(names)
    for group in groups[:_GROUPS_SHOWN]:
        say(
            f"the names {' and '.join(map(repr, group))} differ only in case, spacing or a copy's number, but count as "
            "different speakers; if they are one person, give them one name or one folder and run again"
        )
    if len(groups) > _GROUPS_SHOWN:
        say(f"{len(groups) - _GROUPS_SHOWN} more groups of names are as alike")


def students_to_list(ledger: Ledger, intake: Intake) -> list[Student]:
    """The lines of students.jsonl, so that nothing stays behind under a name that nobody has now.

    Call it while the earlier run's results still stand.
    """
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
