"""Published corpora that are known by their files' names: LibriSpeech, LibriTTS and L2-ARCTIC."""

from collections.abc import Sequence
from pathlib import Path

from capl.core.errors import CaplError
from capl.core.files import read_text
from capl.core.stored import absolute
from capl.corpus.layouts.files import is_audio, without_tags
from capl.corpus.layouts.kaldi import read_pairs
from capl.corpus.recording import Recording

_SPONTANEOUS = "suitcase_corpus"  # L2-ARCTIC's one folder with a file for each speaker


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
