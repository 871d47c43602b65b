"""lhotse's manifests: cuts, or supervisions with their recordings."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from capl.core.errors import CaplError
from capl.core.names import speaker_name
from capl.corpus.cells import is_json, read_objects
from capl.corpus.layouts.files import is_visible, locate, recipe_roots, without_tags
from capl.corpus.recording import Recording

_KEEP_TIMES = ("Resample", "Volume")  # transforms under which times still count in the file
_END_TOLERANCE = 0.01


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


def read_folder(root: Path, encoding: str) -> list[Recording]:
    """Cuts are made from supervisions, so a folder with both is read by its supervisions."""
    for kind in ("supervisions", "cuts"):
        if files := sorted(file for file in root.glob(f"*{kind}*") if is_json(file) and is_visible(file)):
            return [recording for file in files for recording in read_file(file, encoding)]
    return []


def read_file(path: Path, encoding: str) -> list[Recording]:
    """Nothing, if it is not lhotse's."""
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
    return [_recording(segment, in_use[segment.supervision.recording_id], path) for segment in segments]


def _partner(path: Path, own: str, other: str) -> Path:
    partner = path.with_name(path.name.replace(own, other))
    if partner == path or not partner.is_file():
        raise CaplError(f"{path} holds lhotse's {own}; its {other} must lie beside it, named alike but with '{other}'")
    return partner


def _read(path: Path, kind: type[M], encoding: str) -> Iterator[M]:
    for row, fields in read_objects(path, encoding):
        if "tracks" in fields:
            raise CaplError(f"{path}, row {row}: a mixed or padded cut is in no audio file; give the plain cuts")
        try:
            yield kind.model_validate(fields)
        except ValidationError as invalid:
            fault = invalid.errors()[0]
            raise CaplError(f"{path}, row {row}: {'.'.join(map(str, fault['loc']))}: {fault['msg']}") from invalid


def _paired_segments(supervisions: Path, recordings: Path, encoding: str) -> list[_Segment]:
    audio = {own.id: own for own in _read(recordings, _Audio, encoding)}
    return [
        _Segment(own, audio.get(own.recording_id), own.start) for own in _read(supervisions, _Supervision, encoding)
    ]


def _cut_segments(path: Path, encoding: str) -> Iterator[_Segment]:
    """A supervision that reaches into several cuts is one segment."""
    seen = set()
    for cut in _read(path, _Cut, encoding):
        for supervision in cut.supervisions:
            start = round(cut.start + supervision.start, 3)
            if (supervision.id, cut.recording.id, start) not in seen:
                seen.add((supervision.id, cut.recording.id, start))
                yield _Segment(supervision, cut.recording, start)


def _recording(segment: _Segment, channels_in_use: set[frozenset[int]], manifest: Path) -> Recording:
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
        problem=_problem(segment, source, channels_in_use),
        columns={name: str(value) for name, value in facts.items() if isinstance(value, str | int | float)},
    )


def _problem(segment: _Segment, source: _Source | None, channels_in_use: set[frozenset[int]]) -> CaplError | None:
    own, audio, _ = segment
    if not audio or not source:
        return CaplError(f"the manifest lists no audio for {own.id}", "file_missing")
    if not own.text:
        return CaplError(f"the manifest lists no text for {own.id}", "text_missing")
    if source.type != "file":
        return CaplError(f"the audio of {own.id} is a {source.type!r} source, and capl opens only files")
    if any(transform.get("name") not in _KEEP_TIMES for transform in audio.transforms or ()):
        return CaplError(f"{own.id} is an augmented copy, which is in no audio file; give the plain manifest")
    if any(not other & own.channels and other & set(source.channels) for other in channels_in_use):
        return CaplError(f"{source.source} has a speaker on each channel, and capl would mix them; split the file")
    return None
