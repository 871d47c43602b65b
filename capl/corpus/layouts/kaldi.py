"""Kaldi's data folders."""

from collections.abc import Iterator
from pathlib import Path

from capl.core.errors import CaplError
from capl.core.files import read_text
from capl.core.names import speaker_name
from capl.corpus.layouts.files import locate, recipe_roots, without_tags
from capl.corpus.recording import Recording

_SPEAKER_COLUMNS = ("gender", "age")


def read_folder(root: Path, encoding: str) -> list[Recording]:
    """One data folder, or a folder of them."""
    lists = [root / "wav.scp"] if (root / "wav.scp").exists() else sorted(root.glob("*/wav.scp"))
    return [recording for file in lists for recording in _recordings(file.parent, encoding)]


def read_pairs(path: Path, encoding: str) -> dict[str, str]:
    """Each line's id, with the rest of the line."""
    pairs: dict[str, str] = {}
    for line in read_text(path, encoding).split("\n"):
        if fields := line.split(None, 1):
            if fields[0] in pairs:
                raise CaplError(f"{path}: duplicate id {fields[0]!r}")
            pairs[fields[0]] = "".join(fields[1:]).strip()
    return pairs


def _optional_pairs(path: Path, encoding: str) -> dict[str, str]:
    return read_pairs(path, encoding) if path.exists() else {}


def _recordings(folder: Path, encoding: str) -> Iterator[Recording]:
    files, texts = read_pairs(folder / "wav.scp", encoding), read_pairs(folder / "text", encoding)
    speakers = _optional_pairs(folder / "utt2spk", encoding)
    facts = {column: _optional_pairs(folder / f"spk2{column}", encoding) for column in _SPEAKER_COLUMNS}
    spans = _segments(folder / "segments", encoding) or {name: (name, 0.0, None) for name in files}
    for name in spans | texts:
        source, start, end = spans.get(name, ("", 0.0, None))
        location, speaker = files.get(source, ""), speakers.get(name, "")
        problem = None
        if not location:
            problem = CaplError(f"{folder} lists no audio for {name}", "file_missing")
        elif name not in texts:
            problem = CaplError(f"{folder} lists no text for {name}", "text_missing")
        elif location.endswith("|"):
            problem = CaplError(f"wav.scp gives a command for {source}, and capl runs none; list the audio file itself")
        yield Recording(
            id=name,
            audio=locate(location, recipe_roots(folder)),
            text=without_tags(texts.get(name, "")),
            speaker=speaker_name(speaker),
            start=start,
            end=end,
            problem=problem,
            columns={column: values[speaker] for column, values in facts.items() if speaker in values},
        )


def _segments(path: Path, encoding: str) -> dict[str, tuple[str, float, float | None]]:
    spans = {}
    for name, fields in _optional_pairs(path, encoding).items():
        try:
            source, start, end = fields.split()[:3]
            spans[name] = (source, float(start), float(end) if float(end) >= 0 else None)
        except ValueError as error:
            raise CaplError(f"{path}: the line of {name} must give a recording, a start and an end") from error
    return spans
