"""Layouts of speech research: Kaldi's data folders, and LibriSpeech, LibriTTS and L2-ARCTIC by their files' names."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from capl.core.errors import CaplError
from capl.core.files import read_text
from capl.core.names import speaker_name
from capl.core.stored import absolute
from capl.corpus.layouts.files import is_audio, locate, recipe_roots, without_tags
from capl.corpus.recording import Recording

_SPEAKER_COLUMNS = ("gender", "age")

_SPONTANEOUS = "suitcase_corpus"  # L2-ARCTIC's one folder with a file for each speaker


def read_kaldi(root: Path, encoding: str) -> list[Recording]:
    """One data folder, or a folder of them."""
    lists = [root / "wav.scp"] if (root / "wav.scp").exists() else sorted(root.glob("*/wav.scp"))
    return [recording for file in lists for recording in _kaldi_recordings(file.parent, encoding)]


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


def _kaldi_recordings(folder: Path, encoding: str) -> Iterator[Recording]:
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


def read_librispeech(files: Sequence[Path]) -> list[Recording]:
    audio = {file.with_suffix(""): file for file in files if is_audio(file)}
    recordings = []
    for transcripts in (file for file in files if file.name.endswith(".trans.txt")):
        for name, text in read_pairs(transcripts, "utf-8").items():
            file = audio.get(transcripts.parent / name, transcripts.parent / f"{name}.flac")
            recordings.append(Recording(name, file, text, name.partition("-")[0]))
    return recordings


def read_libritts(files: Sequence[Path]) -> list[Recording]:
    """The normalized text is the one with numbers and abbreviations written as they were said."""
    texts: dict[str, str] = {}
    for table in (file for file in files if file.name.endswith(".trans.tsv")):
        texts |= {name: cells.split("\t")[-1] for name, cells in read_pairs(table, "utf-8").items()}
    for file in (file for file in files if file.name.endswith(".normalized.txt")):
        texts[file.name.removesuffix(".normalized.txt")] = read_text(file).strip()
    audio = filter(is_audio, files) if texts else ()
    return [_recording(file.stem, file, texts.get(file.stem), file.stem.partition("_")[0]) for file in audio]


def read_l2_arctic(files: Sequence[Path]) -> list[Recording]:
    """Each speaker's folder has wav/ and transcript/."""
    texts = {(file.parent.parent, file.stem): file for file in files if file.match("transcript/*.txt")}
    audio = [file for file in files if is_audio(file)]
    if not texts or any(file.parent.name != "wav" for file in audio):
        return []
    recordings = []
    for file in audio:
        folder = absolute(file).parent.parent.name
        transcript = texts.get((file.parent.parent, file.stem))
        text = without_tags(read_text(transcript)) if transcript else None
        speaker = file.stem.upper() if folder == _SPONTANEOUS else folder
        recordings.append(_recording(f"{folder}/{file.stem}", file, text, speaker))
    return recordings


def _recording(name: str, audio: Path, text: str | None, speaker: str) -> Recording:
    problem = CaplError(f"the corpus has no transcript of {audio}", "text_missing") if text is None else None
    return Recording(name, audio, text or "", speaker, problem=problem)
