"""A user's own folder, or a download from Moodle, Canvas or Teams.

A recording's speaker is whom the school's system names in the file's name, or else its subfolder or its own name.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePath

from capl.audio.container import starts_as_recording
from capl.core.errors import CaplError
from capl.core.files import path_text
from capl.core.names import listed, name_key, speaker_name, tagged
from capl.core.progress import say
from capl.core.students import PARTICIPANT
from capl.corpus.cells import is_json
from capl.corpus.layouts.files import (
    OTHER_SUFFIXES,
    TABLE_SUFFIXES,
    decoded_name,
    is_audio,
    is_visible,
    read_transcript,
    unreadable_name,
)
from capl.corpus.layouts.textgrids import Passage, read_passages
from capl.corpus.recording import Recording, Submission, with_usual_spellings

CANVAS_RECORDER = (
    "Canvas never puts what was made with its own recorder (Media Recording) in the ZIP; ask for a File Upload instead"
)

_TRANSCRIPTS = (".textgrid", ".txt", ".lab")  # a later one wins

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


def read_homework(root: Path, files: Sequence[Path], encoding: str, assignment: str | None = None) -> list[Recording]:
    """Recordings that have no text yet. A student who handed in only other files fails with each of them."""
    theirs = [file for file in files if not _is_teachers(root, file)]
    read_names = partial(read_submissions, folder=root.resolve().name)
    handed_in = of_one_assignment(list(_recordings(root, theirs, encoding, read_names)), assignment)
    system = next((own.submission.system for own in handed_in if own.submission), None)
    recorded = {name_key(own.speaker or "") for own in handed_in if is_audio(own.audio)}
    recordings, left_out = [], []
    for own in handed_in:
        if is_audio(own.audio):
            recordings.append(own)
        elif name_key(own.speaker or "") not in recorded and (own.submission or not system):
            recordings.append(replace(own, problem=_not_a_recording(own)))
        elif own.audio.suffix.lower() != ".txt" and own.audio.name != "onlinetext.html":
            left_out.append(own.id)
    if not recorded and not system:
        return []
    if system:
        say(f"read as a download from {system}; students: {len({own.speaker for own in recordings})}")
    if system == "Canvas":
        say(CANVAS_RECORDER)
    tops = {file.relative_to(root).parts[0] for file in files}
    if empty := [
        own.name for own in sorted(root.iterdir()) if own.is_dir() and is_visible(own) and own.name not in tops
    ]:
        say(f"these folders hold no recording: {listed(empty)}")
    if left_out:
        say(f"left out, as not audio or video: {listed(left_out)}")
    _point_out_one_subfolder(root, recordings)
    return with_usual_spellings(recordings)


def read_free_speech(root: Path, files: Sequence[Path], encoding: str, assignment: str | None) -> list[Recording]:
    """Homework, where a .txt file of a recording's own name is its mended transcript."""
    return [
        replace(own, text=read_transcript(mended, encoding))
        if is_audio(own.audio) and (mended := own.audio.with_suffix(".txt")).is_file()
        else own
        for own in read_homework(root, files, encoding, assignment)
    ]


def _is_teachers(root: Path, file: Path) -> bool:
    """The text, the class list and other files of their own may lie beside the homework."""
    if file.parent != root or is_audio(file) or read_submissions([PurePath(file.name)]):
        return False
    if file.suffix.lower() in OTHER_SUFFIXES or not file.is_file():
        return file.suffix.lower() in {".txt", ".md", *TABLE_SUFFIXES}
    with file.open("rb") as content:
        return not starts_as_recording(content)


def _not_a_recording(handed_in: Recording) -> CaplError | None:
    if handed_in.audio.suffix.lower() not in OTHER_SUFFIXES:
        return None  # the decoder will tell
    name = handed_in.id.rpartition("/")[2]
    return CaplError(
        f"{handed_in.id} is not a recording, and the student handed in none; ask for the audio file itself",
        "audio_undecodable",
        file=name.removeprefix(handed_in.submission.prefix) if handed_in.submission else name,
    )


def read_transcribed(root: Path, files: Sequence[Path], encoding: str) -> list[Recording]:
    """Audio with a transcript of the same name beside it."""
    transcripts = {file.with_suffix(""): file for kind in _TRANSCRIPTS for file in files if file.suffix.lower() == kind}
    whole = list(_recordings(root, list(filter(is_audio, files)), encoding, read_moodle))
    if whole and not any(recording.audio.with_suffix("") in transcripts for recording in whole):
        raise _unknown_layout(root, files)
    passages: dict[Recording, list[Passage]] = {}
    for recording in whole:
        try:
            passages[recording] = _passages(recording.audio, transcripts, encoding)
        except CaplError as problem:
            passages[replace(recording, problem=problem)] = [Passage(0, None, "")]
    if passages and all(recording.problem for recording in passages):
        raise next(r.problem for r in passages if r.problem and r.audio.with_suffix("") in transcripts)
    recordings = list(_segments(root, passages))
    _point_out_one_subfolder(root, recordings)
    return with_usual_spellings(recordings)


def _recordings(
    root: Path, files: Sequence[Path], encoding: str, read_names: Callable[[list[PurePath]], dict[PurePath, Submission]]
) -> Iterator[Recording]:
    """An id is the path within the folder. A recording's has no ending, unless that tells two apart."""
    names = {file: _name_within(root, file, encoding) for file in files}
    submissions = read_names(list(names.values()))
    speakers = _speakers(set(submissions.values()))
    stems = Counter(file.with_suffix("") for file in files if is_audio(file))
    for file, name in names.items():
        stem, submission = name.with_suffix(""), submissions.get(name)
        yield Recording(
            id=(stem if is_audio(file) and stems[file.with_suffix("")] == 1 else name).as_posix(),
            audio=file,
            text="",
            speaker=speakers[submission] if submission else speaker_name(stem.parts[0]),
            columns={"late": "TRUE"} if submission and submission.is_late else {},
            submission=submission,
        )


def _name_within(root: Path, file: Path, encoding: str) -> PurePath:
    """The first part names the student, so it must be legible."""
    parts = list(map(os.fsencode, file.relative_to(root).parts))
    if not decoded_name(parts[0], encoding):
        raise unreadable_name(root, parts[0])
    return PurePath(*(decoded_name(part, encoding) or path_text(os.fsdecode(part)) for part in parts))


def _speakers(submissions: set[Submission]) -> dict[Submission, str | None]:
    """Canvas's number lasts, so it is part of the name. Moodle's is only where the name alone tells too little."""
    numbers = defaultdict(set)
    for own in submissions:
        numbers[own.assignment, name_key(own.name)].add(own.number)
    if twins := sorted({own.name for own in submissions if len(numbers[own.assignment, name_key(own.name)]) > 1}):
        say(f"several students are named {listed(twins)}, and are kept apart")
    return {
        own: speaker_name(tagged(own.name, own.number))
        if own.system == "Canvas" or own.name in twins or (own.number and PARTICIPANT.fullmatch(own.name))
        else speaker_name(own.name)
        for own in submissions
    }


def _passages(audio: Path, transcripts: dict[Path, Path], encoding: str) -> list[Passage]:
    transcript = transcripts.get(audio.with_suffix(""))
    if not transcript:
        raise CaplError(f"{audio} has no .lab or .txt file beside it, and no TextGrid", "text_missing")
    if transcript.suffix.lower() == ".textgrid":
        return read_passages(transcript)
    return [Passage(0, None, read_transcript(transcript, encoding))]


def _segments(root: Path, passages: dict[Recording, list[Passage]]) -> Iterator[Recording]:
    # One tier name in every file, such as Praat's "Mary", names no person.
    tiers_differ = len({passage.speaker for own in passages.values() for passage in own} - {None}) > 1
    for recording, own in passages.items():
        has_several = len({passage.speaker for passage in own}) > 1
        by_tier = has_several or (tiers_differ and recording.audio.parent == root)
        for start, end, text, tier in own:
            name = recording.id + (f"/{tier}" if has_several else "") + (f"@{start:g}" if len(own) > 1 else "")
            speaker = speaker_name(tier) if tier and by_tier else recording.speaker
            yield replace(recording, id=name, text=text, speaker=speaker, start=start, end=end)


def _unknown_layout(root: Path, files: Sequence[Path]) -> CaplError:
    tables = [
        file.name for file in files if file.parent == root and (is_json(file) or file.suffix.lower() in TABLE_SUFFIXES)
    ]
    found = f" (this folder has {listed(tables)})" if tables else ""
    return CaplError(
        f"{root} is in no layout that capl knows: no recording has a .txt, .lab or TextGrid of its name beside it. "
        "If all read one text, give it to capl batch with --text-file, and if they speak freely, give --free. "
        f"Otherwise give a table with the columns audio and text{found}",
        "text_missing",
    )


def _point_out_one_subfolder(root: Path, recordings: Sequence[Recording]) -> None:
    """Unpacking an archive often puts one more folder around a class."""
    speakers = {recording.speaker for recording in recordings}
    if len(speakers) == 1 and len({recording.audio for recording in recordings}) > 1:
        first = recordings[0].audio.relative_to(root)
        if len(first.parts) > 1 and not recordings[0].submission:
            say(
                f"all recordings are in the subfolder {first.parts[0]!r}, so they count as one speaker; "
                "if it holds several, give that subfolder itself"
            )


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
