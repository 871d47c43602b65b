"""Finds out which layout a corpus has, and reads it. docs/corpora.md lists the layouts."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from capl.core.errors import CaplError
from capl.core.progress import say
from capl.corpus.layouts import folders, lhotse, manifests, published
from capl.corpus.layouts.files import visible_files
from capl.corpus.recording import Recording
from capl.packs.hooks import Plugins

# Each gives nothing for a folder that is not its own. The first ones look only at the top of the folder.
_BY_INDEX = (published.read_kaldi, lhotse.read_folder, manifests.read_folder)
_BY_FILES = (published.read_librispeech, published.read_libritts, published.read_l2_arctic)


def read_corpus(
    path: Path, encoding: str = "utf-8", text: str | None = None, sheet: str | None = None
) -> list[Recording]:
    """`text` is what every recording reads, whatever texts the corpus itself has."""
    recordings = list(stream_corpus(path, encoding, text, sheet))
    if repeated := [name for name, count in Counter(r.id for r in recordings).items() if count > 1]:
        raise duplicate_id(path, repeated[0])
    return recordings


def stream_corpus(
    path: Path,
    encoding: str,
    text: str | None,
    sheet: str | None,
    by_plugin: Iterable[Recording] = (),
    free: bool = False,
    assignment: str | None = None,
) -> Iterator[Recording]:
    """One at a time, so ids are not checked. `by_plugin` is what a plugin's layout has found there.

    `free` speech needs no text. `assignment` chooses among those of a download of homework.
    """
    if not path.exists():
        raise CaplError(f"no such corpus: {path}", "file_missing")
    if text is not None and not text.strip():
        raise CaplError("the text is empty", "text_empty")
    count = other_texts = 0
    for recording in by_plugin or _read(path, encoding, text, sheet, free, assignment):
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


def _read(
    path: Path, encoding: str, text: str | None, sheet: str | None, free: bool, assignment: str | None
) -> Iterable[Recording]:
    if not path.is_dir():
        if path.suffix.lower() == ".zip":
            raise CaplError(f"{path} is a ZIP, which only capl batch reads; unpack it, and give the folder")
        return lhotse.read_file(path, encoding) or manifests.read_file(path, encoding, text is None and not free, sheet)
    if text is not None:
        return folders.read_homework(path, visible_files(path), encoding, assignment)
    for read_index in _BY_INDEX:
        if recordings := read_index(path, encoding):
            return recordings
    files = visible_files(path)
    for read_files in _BY_FILES:
        if recordings := read_files(files):
            return recordings
    if free:
        return folders.read_free_speech(path, files, encoding, assignment)
    return folders.read_transcribed(path, files, encoding)


def read_by_plugin(path: Path, plugin_files: Iterable[Path] = ()) -> list[Recording]:
    """The recordings from the first layout that knows the corpus, or none."""
    for layout in Plugins(plugin_files).layouts.values():
        if recordings := layout.recordings(path):
            return [replace(own, id=str(own.id), audio=Path(own.audio)) for own in recordings]
    return []
