"""Takes hold of a batch folder, without touching any file that capl did not write."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from capl.batch.journal import stored_results
from capl.core.errors import CaplError
from capl.core.files import file_digest, safe_name
from capl.core.ledger import Ledger, claim
from capl.core.stored import (
    COLUMNS_FILE,
    FAILURES_FILE,
    LEVEL_MODEL_FILE,
    REPLACED_FILE,
    RESULTS_FILE,
    STATE_FILE,
    STUDENTS_FILE,
    Batch,
)
from capl.core.stored_sites import SITES_FILE

SPEAKERS_FILE, SPEAKERS_TABLE = "speakers.jsonl", "speakers.csv"
# Written whole by each run, through the ledger.
SUMMARIES = (SPEAKERS_FILE, SPEAKERS_TABLE, LEVEL_MODEL_FILE, COLUMNS_FILE, STUDENTS_FILE)
# Appended to during a run. They are capl's if the folder is a batch folder.
JOURNALS = (RESULTS_FILE, REPLACED_FILE, FAILURES_FILE, SITES_FILE)

_COPIES = "recordings"  # unpacked from a ZIP
_LONGEST_STEM = 40  # so that a copy's path stays within Windows's limit


def output_name(recording_id: str, kind: str, suffix: str) -> str:
    return f"{kind}/{safe_name(recording_id)}{suffix}"


def textgrid_name(recording_id: str) -> str:
    return output_name(recording_id, "textgrids", ".TextGrid")


def copy_folder(speaker: str | None) -> str:
    return f"{_COPIES}/{safe_name(speaker or '')}/"


def copy_name(speaker: str | None, file: Path) -> str:
    """Its content is in its path, so that a second attempt never overwrites the first."""
    return f"{copy_folder(speaker)}{file_digest(file)[:8]}/{file.stem[-_LONGEST_STEM:]}{file.suffix}"


def copy_at(stored_path: str) -> str:
    """The name that a result's audio has if it is a copy, wherever the folder lay."""
    return "/".join(re.split(r"[/\\]", stored_path)[-4:])


def copies(ledger: Ledger) -> list[str]:
    return [name for name in ledger.names if name.startswith(f"{_COPIES}/")]


def is_batch_folder(folder: Path) -> bool:
    try:
        return Batch.read_state(folder).assessed is not None or _holds_batch_results(folder)
    except CaplError:
        if (folder / RESULTS_FILE).exists():
            raise
        return False  # another program's batch.json


@contextmanager
def claimed(folder: Path) -> Iterator[Ledger]:
    """Refuses a folder that has the user's own files under a batch's names, before it changes anything."""
    has_state = Batch.read_state(folder).assessed is not None
    is_from_first_release = not has_state and _holds_batch_results(folder)
    if not has_state:
        names = [SITES_FILE] if is_from_first_release else [*JOURNALS, *SUMMARIES, STATE_FILE]
        Ledger(folder, "batch").require_free(names)
    with claim(folder, "batch") as ledger:
        if is_from_first_release:
            adopt_first_release(ledger)
        yield ledger


def _holds_batch_results(folder: Path) -> bool:
    """Release 0.1.0 left no state, but only a batch gives results a fingerprint. If all failed, there are none."""
    path = folder / RESULTS_FILE
    if path.is_file() and not path.stat().st_size:
        return (folder / FAILURES_FILE).is_file() and (folder / ".lock").is_file()
    return path.is_file() and any(result.fingerprint for result in stored_results(path))


def adopt_first_release(ledger: Ledger) -> None:
    """Release 0.1.0 kept no ledger, so its files are known by their names, and its table by its header."""
    folder = ledger.folder
    names = [SPEAKERS_FILE, LEVEL_MODEL_FILE]
    for journal in (RESULTS_FILE, REPLACED_FILE):
        names += [textgrid_name(str(result.id)) for result in stored_results(folder / journal)]
    if (folder / SPEAKERS_TABLE).is_file():
        header = (folder / SPEAKERS_TABLE).read_text("utf-8-sig", "replace").partition("\n")[0]
        if header.startswith("speaker,recordings,score,level,") and header.endswith(",other sites"):
            names.append(SPEAKERS_TABLE)
    for name in names:
        ledger.adopt(name)
