"""Tables with a row for each recording: the user's own, Common Voice's and NeMo's."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from capl.core.errors import CaplError
from capl.core.names import speaker_name
from capl.corpus.cells import is_json, read_objects
from capl.corpus.layouts.files import is_visible, locate, recipe_roots, without_recognizer_tags, without_tags
from capl.corpus.recording import Recording, with_usual_spellings
from capl.corpus.tables import Row, stream_table, without_repeats

_OWN = ("audio", "text", "id", "speaker", "start", "end", "phones", "role")
_COMMON_VOICE = ("client id", "path", "sentence")
_NEMO = ("audio filepath", "text")
_SPLITS = ("train.tsv", "dev.tsv", "test.tsv")  # parts of Common Voice's validated.tsv


def read_file(path: Path, encoding: str, needs_text: bool = True, sheet: str | None = None) -> Iterator[Recording]:
    """One row at a time, since Common Voice's English has millions."""
    required = ("audio", "text") if needs_text else ("audio",)
    rows = stream_table(path, (required, _COMMON_VOICE, _NEMO), encoding, sheet)
    first = next(rows)
    if "audio" in first.cells:
        distinct = without_repeats(filter(_names_something, chain([first], rows)))
        yield from with_usual_spellings([_recording(row, path.parent) for row in distinct])
    else:
        clips = path.parent / "clips" if (path.parent / "clips").is_dir() else path.parent
        yield from (_recording(row, clips) for row in chain([first], rows))


def _recording(row: Row, clips: Path) -> Recording:
    if "audio" in row.cells:
        return table_recording(row)
    return _nemo_recording(row) if "audio filepath" in row.cells else _common_voice_recording(row, clips)


def _names_something(row: Row) -> bool:
    """A row of sums with no label does not."""
    return any(row[column] for column in ("audio", "text", "id", "speaker", "audio filepath"))


def read_folder(root: Path, encoding: str) -> Iterable[Recording]:
    """A language of Common Voice, or a folder with one NeMo manifest."""
    languages = [clips.parent for pattern in ("clips", "*/clips", "*/*/clips") for clips in root.glob(pattern)]
    releases = [tables for tables in map(_common_voice_tables, languages) if tables]
    if len(releases) > 1:
        raise CaplError(f"{root} holds several parts of Common Voice; give one, such as {releases[0][0].parent}")
    manifests = [file for file in root.glob("*manifest*") if _is_nemo_manifest(file)]
    tables = releases[0] if releases else manifests if len(manifests) == 1 else []
    return (recording for table in tables for recording in read_file(table, encoding)) if tables else []


def _is_nemo_manifest(path: Path) -> bool:
    """Other programs leave files of that name too."""
    try:
        return is_json(path) and is_visible(path) and "audio_filepath" in next(read_objects(path))[1]
    except (CaplError, StopIteration):
        return False


def _common_voice_tables(folder: Path) -> list[Path]:
    names = ["validated.tsv"] if (folder / "validated.tsv").exists() else _SPLITS
    return [folder / name for name in names if (folder / name).exists()]


def table_recording(row: Row) -> Recording:
    start, end = row.number("start") if row["start"] else 0, row.number("end") if row["end"] else None
    if end is not None and end <= start:
        raise row.error("the end is not after the start")
    return Recording(
        id=row["id"] or _default_id(row, "audio", start, end) + (f"/{row['role']}" if row["role"] else ""),
        audio=row.path("audio"),
        text=without_recognizer_tags(row["text"]),
        speaker=speaker_name(row["speaker"]),
        start=start,
        end=end,
        phones=tuple(word.strip() or None for word in row["phones"].split("|")) if row["phones"] else None,
        problem=_audio_problem(row, "audio"),
        columns=row.cells_besides(_OWN),
        l1=row.l1 or None,
        role=row["role"] or None,
    )


def _common_voice_recording(row: Row, clips: Path) -> Recording:
    clip = clips / (row["path"] if "." in row["path"] else f"{row['path']}.mp3")  # the first release gave no suffix
    return Recording(
        id=clip.stem if row["path"] else f"row {row.line}",
        audio=clip,
        text=row["sentence"],
        speaker=speaker_name(row["client id"]),
        problem=_audio_problem(row, "path"),
        columns=row.cells_besides(_COMMON_VOICE),
    )


def _nemo_recording(row: Row) -> Recording:
    # With no offset, the duration only repeats the file's own.
    start = row.number("offset") if row["offset"] else 0
    duration = row.number("duration") if row["offset"] and row["duration"] else 0
    end = round(start + duration, 6) if duration else None
    return Recording(
        id=row["id"] or _default_id(row, "audio filepath", start, end),
        audio=locate(row["audio filepath"], recipe_roots(row.table.parent)),
        text=without_tags(row["text"]),
        speaker=speaker_name(row["speaker"] or row["speaker id"]),
        start=start,
        end=end,
        problem=_audio_problem(row, "audio filepath"),
        columns=row.cells_besides((*_NEMO, "id", "speaker", "speaker id", "offset", "duration")),
    )


def _default_id(row: Row, column: str, start: float, end: float | None) -> str:
    return row[column].replace("\\", "/") + (f"@{start:g}" if start or end else "") or f"row {row.line}"


def _audio_problem(row: Row, column: str) -> CaplError | None:
    return None if row[column] else CaplError(str(row.error("the audio is missing")), "file_missing")
