"""Corpora that list their recordings, a row each: the user's own table, Common Voice's, NeMo's and lhotse's."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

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

_KEEP_TIMES = ("Resample", "Volume")  # transforms under which times still count in the file
_END_TOLERANCE = 0.01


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
        row=row,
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
        row=row,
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
        row=row,
    )


def _default_id(row: Row, column: str, start: float, end: float | None) -> str:
    return row[column].replace("\\", "/") + (f"@{start:g}" if start or end else "") or f"row {row.line}"


def _audio_problem(row: Row, column: str) -> CaplError | None:
    return None if row[column] else CaplError(str(row.error("the audio is missing")), "file_missing")


class _Manifest(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True)


class _Source(_Manifest):
    type: str
    channels: list[int] = [0]
    source: str


class _Audio(_Manifest):
    id: str
    sources: list[_Source]
    duration: float
    transforms: list[dict[str, Any]] | None = None


class _Supervision(_Manifest):
    id: str
    recording_id: str
    start: float
    duration: float
    channel: int | list[int] = 0
    text: str | None = None
    speaker: str | None = None
    language: str | None = None
    gender: str | None = None
    custom: dict[str, Any] | None = None

    @property
    def channels(self) -> frozenset[int]:
        return frozenset(self.channel if isinstance(self.channel, list) else [self.channel])


class _Cut(_Manifest):
    start: float
    supervisions: list[_Supervision]
    recording: _Audio


class _Segment(NamedTuple):
    supervision: _Supervision
    audio: _Audio | None
    start: float  # in the audio file; a cut's supervision counts from the cut


M = TypeVar("M", bound=_Manifest)


def read_lhotse_folder(root: Path, encoding: str) -> list[Recording]:
    """Cuts are made from supervisions, so a folder with both is read by its supervisions."""
    for kind in ("supervisions", "cuts"):
        if files := sorted(file for file in root.glob(f"*{kind}*") if is_json(file) and is_visible(file)):
            return [recording for file in files for recording in read_lhotse(file, encoding)]
    return []


def read_lhotse(path: Path, encoding: str) -> list[Recording]:
    """Cuts, or supervisions with their recordings. Nothing, if the file is not lhotse's."""
    keys = next((set(fields) for _, fields in read_objects(path, encoding)), set()) if is_json(path) else set()
    if "tracks" in keys or {"supervisions", "start"} <= keys:
        segments = list(_cut_segments(path, encoding))
    elif {"recording_id", "start", "duration"} <= keys and not {"audio", "audio_filepath"} & keys:
        segments = _paired_segments(path, _partner(path, "supervisions", "recordings"), encoding)
    elif {"sources", "sampling_rate"} <= keys:
        segments = _paired_segments(_partner(path, "recordings", "supervisions"), path, encoding)
    else:
        return []
    if not segments:
        raise CaplError(f"{path} has no supervisions, so its recordings have no texts", "text_missing")
    in_use: dict[str, set[frozenset[int]]] = defaultdict(set)
    for segment in segments:
        in_use[segment.supervision.recording_id].add(segment.supervision.channels)
    return [_lhotse_recording(segment, in_use[segment.supervision.recording_id], path) for segment in segments]


def _partner(path: Path, own: str, other: str) -> Path:
    partner = path.with_name(path.name.replace(own, other))
    if partner == path or not partner.is_file():
        raise CaplError(f"{path} holds lhotse's {own}; its {other} must lie beside it, named alike but with '{other}'")
    return partner


def _records(path: Path, kind: type[M], encoding: str) -> Iterator[M]:
    for row, fields in read_objects(path, encoding):
        if "tracks" in fields:
            raise CaplError(f"{path}, row {row}: a mixed or padded cut is in no audio file; give the plain cuts")
        try:
            yield kind.model_validate(fields)
        except ValidationError as invalid:
            fault = invalid.errors()[0]
            raise CaplError(f"{path}, row {row}: {'.'.join(map(str, fault['loc']))}: {fault['msg']}") from invalid


def _paired_segments(supervisions: Path, recordings: Path, encoding: str) -> list[_Segment]:
    audio = {own.id: own for own in _records(recordings, _Audio, encoding)}
    return [
        _Segment(own, audio.get(own.recording_id), own.start) for own in _records(supervisions, _Supervision, encoding)
    ]


def _cut_segments(path: Path, encoding: str) -> Iterator[_Segment]:
    """A supervision that reaches into several cuts is one segment."""
    seen = set()
    for cut in _records(path, _Cut, encoding):
        for supervision in cut.supervisions:
            start = round(cut.start + supervision.start, 3)
            if (supervision.id, cut.recording.id, start) not in seen:
                seen.add((supervision.id, cut.recording.id, start))
                yield _Segment(supervision, cut.recording, start)


def _lhotse_recording(segment: _Segment, channels_in_use: set[frozenset[int]], manifest: Path) -> Recording:
    own, audio, start = segment
    source = next((s for s in audio.sources if own.channels & set(s.channels)), None) if audio else None
    end = round(start + own.duration, 6)
    facts = {"language": own.language, "gender": own.gender, **(own.custom or {})}
    return Recording(
        id=own.id,
        audio=locate(source.source, recipe_roots(manifest.parent)) if source and source.type == "file" else manifest,
        text=without_tags(own.text or ""),
        speaker=speaker_name(own.speaker or ""),
        start=max(start, 0),
        end=None if audio and end > audio.duration - _END_TOLERANCE else end,
        problem=_lhotse_problem(segment, source, channels_in_use),
        columns={name: str(value) for name, value in facts.items() if isinstance(value, str | int | float)},
    )


def _lhotse_problem(segment: _Segment, source: _Source | None, in_use: set[frozenset[int]]) -> CaplError | None:
    own, audio, _ = segment
    if not audio or not source:
        return CaplError(f"the manifest lists no audio for {own.id}", "file_missing")
    if not own.text:
        return CaplError(f"the manifest lists no text for {own.id}", "text_missing")
    if source.type != "file":
        return CaplError(f"the audio of {own.id} is a {source.type!r} source, and capl opens only files")
    if any(transform.get("name") not in _KEEP_TIMES for transform in audio.transforms or ()):
        return CaplError(f"{own.id} is an augmented copy, which is in no audio file; give the plain manifest")
    if any(not other & own.channels and other & set(source.channels) for other in in_use):
        return CaplError(f"{source.source} has a speaker on each channel, and capl would mix them; split the file")
    return None
