"""Finds the earlier recognizer, whose low layers the new one keeps, and whose timing it learns."""

from capl.core.errors import CaplError
from capl.core.files import file_digest
from capl.lab.train.graph import Stage
from capl.lab.train.work import Work
from capl.models.folder import RECOGNIZER, ModelFolder

_RELEASE = "capl-0.3.0"
_SHA256 = "2491c3e73176ccf02ab438a8aede2c0e3b25ad8ef8a58c00e047ce901c6209ba"


def teacher_folder(work: Work) -> ModelFolder:
    return ModelFolder.find(work.folder / "teacher")


def run(work: Work) -> None:
    folder = work.teacher
    if not folder:
        work.data.require({"teacher": [_RELEASE]})
        folder = (work.data.path(_RELEASE) or work.folder) / "capl/models/default"
        if not _SHA256.startswith(file_digest(folder / RECOGNIZER)):
            raise CaplError(f"{folder / RECOGNIZER} is not the recognizer of release 0.3.0, whose SHA-256 is {_SHA256}")
    ModelFolder.find(folder).copy_recognizer(work.folder / "teacher")


STAGE = Stage(
    "teacher",
    run,
    ("teacher",),
    settings={"release": _SHA256},
    choices=lambda work: work.teacher and ModelFolder.find(work.teacher).weights,
)
