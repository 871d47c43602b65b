"""Finds out which layout a corpus has, and reads it. docs/corpora.md lists the layouts.

The short readers are here: Kaldi's data folders, and LibriSpeech, LibriTTS and L2-ARCTIC by their files' names.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from capl.core.errors import CaplError
from capl.core.files import read_text
from capl.core.names import speaker_name
from capl.core.progress import say
from capl.core.stored import absolute
from capl.corpus.layouts import folders, manifests
from capl.corpus.layouts.files import is_audio, locate, recipe_roots, visible_files, without_tags
from capl.corpus.recording import Recording
from capl.packs.hooks import Plugins

_SPEAKER_COLUMNS = ("gender", "age")

_SPONTANEOUS = "suitcase_corpus"  # L2-ARCTIC's one folder with a file for each speaker


@dataclass(frozen=True)
class Source:
    """A corpus, and how to read it. Only a batch uses the roster and the role."""

    corpus: Path
    encoding: str = "utf-8"
    text: str | None = None  # what every recording reads, whatever texts the corpus itself has
    sheet: str | None = None  # of the corpus, or else of the roster
    free: bool = False  # free speech needs no text
    assignment: str | None = None  # of those in a download from Teams, or a quiz's question
    roster: Path | None = None
    roster_sheet: str | None = None
    role: str | None = None  # of the recordings that have none


def read_corpus(
    path: Path, encoding: str = "utf-8", text: str | None = None, sheet: str | None = None
) -> list[Recording]:
    recordings = list(stream_corpus(Source(path, encoding, text, sheet)))
    if repeated := [name for name, count in Counter(r.id for r in recordings).items() if count > 1]:
        raise duplicate_id(path, repeated[0])
    return recordings


def stream_corpus(source: Source, by_plugin: Iterable[Recording] = ()) -> Iterator[Recording]:
    """One at a time, so ids are not checked. `by_plugin` is what a plugin's layout has found there."""
    path, text = source.corpus, source.text
    if not path.exists():
        raise CaplError(f"no such corpus: {path}", "file_missing")
    if text is not None and not text.strip():
        raise CaplError("the text is empty", "text_empty")
    count = other_texts = 0
    for recording in by_plugin or _read(source):
        count += 1
        if text is None:
            yield recording
        else:
            other_texts += recording.text.split() not in ([], text.split())
            yield replace(recording, text=text.strip())
    if not count:
        advice = f". {folders.CANVAS_RECORDER}" if path.is_dir() and not any(path.iterdir()) else ""
        raise CaplError(f"{path} holds no recordings{advice}")
    if other_texts:
        say(f"{other_texts} recordings have another text in the corpus; the given text is used for them too")


def duplicate_id(path: Path, name: str) -> CaplError:
    return CaplError(f"{path}: duplicate id {name!r}; give each recording its own id")


def _read(source: Source) -> Iterable[Recording]:
    """Each reader gives nothing for a corpus that is not its own. The first ones look only at the top of a folder."""
    path, encoding = source.corpus, source.encoding
    if not path.is_dir():
        if path.suffix.lower() == ".zip":
            raise CaplError(f"{path} is a ZIP, which only capl batch reads; unpack it, and give the folder")
        needs_text = source.text is None and not source.free
        return manifests.read_lhotse(path, encoding) or manifests.read_file(path, encoding, needs_text, source.sheet)
    if source.text is not None:
        return folders.read_homework(path, visible_files(path), encoding, source.assignment)
    for read_index in (_read_kaldi, manifests.read_lhotse_folder, manifests.read_folder):
        if recordings := read_index(path, encoding):
            return recordings
    files = visible_files(path)
    if recordings := _read_librispeech(files) or _read_libritts(files) or _read_l2_arctic(files):
        return recordings
    if source.free:
        return folders.read_free_speech(path, files, encoding, source.assignment)
    return folders.read_transcribed(path, files, encoding)


def read_by_plugin(path: Path, plugin_files: Iterable[Path] = ()) -> list[Recording]:
    """The recordings from the first layout that knows the corpus, or none."""
    for layout in Plugins(plugin_files).layouts.values():
        if recordings := layout.recordings(path):
            return [replace(own, id=str(own.id), audio=Path(own.audio)) for own in recordings]
    return []


def _read_kaldi(root: Path, encoding: str) -> list[Recording]:
    """One data folder, or a folder of them."""
    lists = [root / "wav.scp"] if (root / "wav.scp").exists() else sorted(root.glob("*/wav.scp"))
    return [recording for file in lists for recording in _kaldi_recordings(file.parent, encoding)]


def _read_pairs(path: Path, encoding: str) -> dict[str, str]:
    """Each line's id, with the rest of the line."""
    pairs: dict[str, str] = {}
    for line in read_text(path, encoding).split("\n"):
        if fields := line.split(None, 1):
            if fields[0] in pairs:
                raise CaplError(f"{path}: duplicate id {fields[0]!r}")
            pairs[fields[0]] = "".join(fields[1:]).strip()
    return pairs


def _optional_pairs(path: Path, encoding: str) -> dict[str, str]:
    return _read_pairs(path, encoding) if path.exists() else {}


def _kaldi_recordings(folder: Path, encoding: str) -> Iterator[Recording]:
    files, texts = _read_pairs(folder / "wav.scp", encoding), _read_pairs(folder / "text", encoding)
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


def _read_librispeech(files: Sequence[Path]) -> list[Recording]:
    audio = {file.with_suffix(""): file for file in files if is_audio(file)}
    recordings = []
    for transcripts in (file for file in files if file.name.endswith(".trans.txt")):
        for name, text in _read_pairs(transcripts, "utf-8").items():
            file = audio.get(transcripts.parent / name, transcripts.parent / f"{name}.flac")
            recordings.append(Recording(name, file, text, name.partition("-")[0]))
    return recordings


def _read_libritts(files: Sequence[Path]) -> list[Recording]:
    """The normalized text is the one with numbers and abbreviations written as they were said."""
    texts: dict[str, str] = {}
    for table in (file for file in files if file.name.endswith(".trans.tsv")):
        texts |= {name: cells.split("\t")[-1] for name, cells in _read_pairs(table, "utf-8").items()}
    for file in (file for file in files if file.name.endswith(".normalized.txt")):
        texts[file.name.removesuffix(".normalized.txt")] = read_text(file).strip()
    audio = filter(is_audio, files) if texts else ()
    return [_recording(file.stem, file, texts.get(file.stem), file.stem.partition("_")[0]) for file in audio]


def _read_l2_arctic(files: Sequence[Path]) -> list[Recording]:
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
