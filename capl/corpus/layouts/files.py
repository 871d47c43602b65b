"""Finds a corpus's files, and tells a transcript's words from the marks that corpora put among them."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from capl.core.errors import CaplError
from capl.core.files import read_text
from capl.core.ledger import LEDGER_FILE

AUDIO_SUFFIXES = {".wav", ".wave", ".flac", ".mp3", ".mp2", ".m4a", ".m4b", ".aac", ".ogg", ".oga", ".opus", ".weba"}
AUDIO_SUFFIXES |= {".aif", ".aiff", ".aifc", ".caf", ".amr", ".wma", ".sph", ".au", ".mka", ".qta"}
AUDIO_SUFFIXES |= {".webm", ".mp4", ".m4v", ".mov", ".mkv", ".3gp", ".3gpp", ".3g2", ".avi", ".wmv"}

TABLE_SUFFIXES = {".csv", ".tsv", ".xlsx", ".xls", ".ods"}
# What students hand in by mistake. A file of any other unknown kind may still be a recording.
OTHER_SUFFIXES = {".doc", ".docx", ".odt", ".pages", ".rtf", ".pdf", ".txt", ".md", ".htm", ".html", ".ppt", ".pptx"}
OTHER_SUFFIXES |= {".key", ".jpg", ".jpeg", ".png", ".gif", ".heic", ".webp", ".bmp", ".tif", ".tiff", ".url", ".lnk"}
OTHER_SUFFIXES |= {".webloc", ".gdoc", ".zip", ".rar", ".7z", ".gz", ".tar", ".aup", ".aup3", *TABLE_SUFFIXES}

_SYSTEM_NAMES = {"__macosx", "thumbs.db", "desktop.ini"}

_TAG = re.compile(
    r"""<[^<>]*> | \[[^\[\]]*\] | \{[^{}]*\}   # <UNK>, [noise], {breath}
      | \(\(\s*\)\)                            # unintelligible speech
      | (?<!\S) (?: !SIL | \+\+\S+\+\+ | %[A-Za-z]+ ) (?!\S)
      | (?<=[A-Za-z]) \(\d\) (?!\S)            # the number of a pronunciation, as in "the(2)"
    """,
    re.VERBOSE,
)
_RECOGNIZER_TAG = re.compile(r"<(?:unk|sil|eps|noise|spoken_noise)>", re.IGNORECASE)
_TIME = r"\d+(?:[.,]\d+)?"
_TIMED_LINE = re.compile(rf"\s*({_TIME})\s+({_TIME})\s+[^\d\s]")
_SUBTITLE_TIMES = re.compile(r"\d:\d\d[.,]\d+ --> \d")
_FEWEST_SAMPLES = 1000


def is_audio(path: Path) -> bool:
    return path.suffix.lower() in AUDIO_SUFFIXES


def is_visible(path: Path) -> bool:
    """Not hidden, not the operating system's or Office's, and not a folder of capl's own output."""
    is_hidden = path.name.startswith((".", "~$")) or path.name.lower() in _SYSTEM_NAMES
    return not is_hidden and not os.path.lexists(path / LEDGER_FILE)


def visible_files(root: Path) -> list[Path]:
    """Also those in linked folders, each folder once."""
    files: list[Path] = []
    seen: set[Path] = set()
    for name, subfolders, names in os.walk(root, onerror=_stop, followlinks=True):
        folder = Path(name)
        if folder.resolve() in seen:
            subfolders.clear()
            continue
        seen.add(folder.resolve())
        subfolders[:] = sorted(own for own in subfolders if is_visible(folder / own))
        files += filter(is_visible, (folder / own for own in names))
    return sorted(files)


def _stop(error: OSError) -> None:
    """A folder that cannot be listed may hold a student's work."""
    raise error


def decoded_name(name: bytes, encoding: str) -> str | None:
    """A file's name, or None if it is in neither UTF-8 nor the user's encoding."""
    for candidate in ("utf-8", encoding):
        with suppress(UnicodeError, LookupError):
            return name.decode(candidate)
    return None


def unreadable_name(where: Path, name: bytes) -> CaplError:
    return CaplError(
        f"{where} has file names that are not UTF-8, such as {name.decode(errors='backslashreplace')}. Rename them, "
        "or name the encoding of the Windows that made them, such as --encoding cp932 or cp437"
    )


def locate(location: str, roots: Iterable[Path]) -> Path:
    """A listed file under the first root that has it, or else under the first root."""
    candidates = [root / location.replace("\\", "/") for root in roots]
    return next((path for path in candidates if os.path.isfile(path)), candidates[0])  # noqa: PTH113


def recipe_roots(folder: Path) -> tuple[Path, ...]:
    """Recipes run above their data folders, so their paths may start at any of these."""
    return folder, folder / "..", folder / "../..", Path()


def without_tags(transcript: str) -> str:
    """A speech corpus's words. What a tag stood for is then speech outside the text."""
    return " ".join(_TAG.sub(" ", transcript).split())


def without_recognizer_tags(text: str) -> str:
    """A person's own text keeps its brackets and line breaks."""
    return _RECOGNIZER_TAG.sub("", text).strip()


def read_transcript(path: Path, encoding: str) -> str:
    """The text of a file that belongs to one recording. Times and ids would be read as words, so they are refused."""
    text = read_text(path, encoding)
    if _has_times(text):
        raise CaplError(
            f"{path} has times or sample numbers among its words, as TIMIT, label files and subtitles do, and capl "
            "does not know that layout; keep only the words, or list the recordings in a table"
        )
    if _starts_with_id(text, path.stem):
        raise CaplError(f"{path} starts with its own id, which would be read as words; keep only the words")
    return without_tags(text) if path.suffix.lower() == ".lab" else without_recognizer_tags(text)


def _has_times(text: str) -> bool:
    lines = [line for line in text.splitlines() if line.strip()]
    timed = [match for match in map(_TIMED_LINE.match, lines) if match]
    if len(lines) == len(timed) == 1:
        # A sentence may start with two numbers, but not with a fraction or with 0 and thousands.
        start, end = timed[0].groups()
        return not (start + end).isdigit() or (start == "0" and int(end) >= _FEWEST_SAMPLES)
    return 2 * len(timed) > len(lines) or bool(_SUBTITLE_TIMES.search(text))


def _starts_with_id(text: str, stem: str) -> bool:
    """A short number may be a word of the text, or its place in a list."""
    looks_like_id = len(stem) > 4 and any(character.isdigit() for character in stem)
    return looks_like_id and len(text.split()) > 1 and text.split()[0] == stem
