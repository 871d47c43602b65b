"""Fetches the earlier, larger recognizer that the new one is cut from, and learns from."""

import io
import subprocess
import tarfile
from pathlib import Path

from capl.core.errors import CaplError
from capl.core.files import write_atomically
from capl.lab.train.graph import Stage
from capl.lab.train.work import Work
from capl.models.folder import ModelFolder

_RELEASE = "1938aa6:capl/models/default"  # 0.2.0's models, whose own recipe starts from nothing


def teacher_folder(work: Work) -> ModelFolder:
    return ModelFolder.find(work.folder / "teacher")


def run(work: Work) -> None:
    if work.teacher:
        ModelFolder.find(work.teacher).copy_recognizer(work.folder / "teacher")
        return
    archive = subprocess.run(["git", "archive", _RELEASE], cwd=Path(__file__).parents[4], capture_output=True)
    if archive.returncode:
        raise CaplError(
            "the recognizer starts from that of 0.2.0, which is in the history of capl's repository. "
            f"Unpack `git archive {_RELEASE}` from a full clone, and give that folder to --teacher"
        )
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        for member in files:
            if file := files.extractfile(member):
                write_atomically(work.folder / "teacher" / member.name, file.read())


STAGE = Stage(
    "teacher",
    run,
    ("teacher",),
    settings={"release": _RELEASE},
    choices=lambda work: work.teacher and ModelFolder.find(work.teacher).weights,
)
