"""Runs stages in order, each only when its data, its settings or an earlier stage's output has changed.

joblib's cache stores pickles and cannot resume inside a call, so the few lines that are needed stand here.
"""

import shutil
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from capl.core.errors import CaplError, did_you_mean
from capl.core.files import digest, file_digest
from capl.core.progress import say
from capl.lab.train.work import Work
from capl.models.folder import GRAPH
from capl.models.storage import read_json, stamp, write_json


@dataclass(frozen=True)
class Stage:
    """`run` may be killed and called again, so a long one keeps what it has finished and passes over that."""

    name: str
    run: Callable[[Work], None]
    outputs: tuple[str, ...]  # files and folders, relative to the work folder
    data: tuple[str, ...] = ()  # the corpora that it reads
    after: tuple[str, ...] = ()  # the stages whose outputs it reads
    settings: Mapping[str, object] = field(default_factory=dict)  # plain values, which are compared by their repr
    choices: Callable[[Work], object] = lambda work: None  # what it reads of the user's choices


def run_stages(stages: Sequence[Stage], work: Work, until: str | None = None, redo: Collection[str] = ()) -> list[str]:
    """Returns the names of those that ran. What `after` names and `stages` lacks must be in the model folder."""
    names = [stage.name for stage in stages]
    if unknown := [name for name in (until, *redo) if name and name not in names]:
        raise CaplError(f"there is no stage {unknown[0]!r}; {did_you_mean(unknown[0], names)}")
    chosen = stages[: names.index(until) + 1] if until else stages
    work.data.require({stage.name: stage.data for stage in chosen})

    ran, made, given = [], dict[str, str](), _given_digest(stages, work)
    for stage in chosen:
        inputs = [*map(work.data.digest, stage.data), *(made.get(name, given) for name in stage.after)]
        key = digest(inputs, dict(stage.settings), work.scale, *filter(None, [stage.choices(work)]))
        record_path = work.folder / "records" / f"{stage.name}.json"
        record = read_json(record_path, "stage") if record_path.exists() else {}
        is_same = record.get("key") == key and stage.name not in redo
        if is_same and record["outputs"] == _outputs_digest(stage, work):
            say(f"{stage.name}: current")
        else:
            is_resumed = is_same and record["outputs"] is None
            say(f"{stage.name}: {'resuming' if is_resumed else 'running'}")
            if not is_resumed:
                _remove(work.folder / name for name in stage.outputs)
                write_json(record_path, "stage", {"key": key, "outputs": None})
            seconds = _run(stage, stages, work)
            write_json(record_path, "stage", {"key": key, "outputs": _outputs_digest(stage, work), "seconds": seconds})
            ran.append(stage.name)
        made[stage.name] = _outputs_digest(stage, work)
    return ran


def _run(stage: Stage, stages: Sequence[Stage], work: Work) -> int:
    # A pipeline loads every model in the folder, and would refuse one that was fitted on the old outputs.
    later = _dependants(stage, stages)
    _remove(file for own in later for file in _files(own, work) if file.parent == work.model)
    start = time.monotonic()
    stage.run(work)
    sources = [file for own in _sources(stage, stages) for file in _files(own, work) if file.parent == work.model]
    for file in _files(stage, work):
        if file.name != GRAPH and (file.is_relative_to(work.model) or file.is_relative_to(work.plugins)):
            stamp(file, [*sources, *_given_files(stages, work)])
    return round(time.monotonic() - start)


def _sources(stage: Stage, stages: Sequence[Stage]) -> list[Stage]:
    """Every stage that it rests on, directly or through others."""
    wanted, found = set(stage.after), []
    for other in reversed(stages):
        if other.name in wanted:
            wanted.update(other.after)
            found.append(other)
    return found


def _dependants(stage: Stage, stages: Sequence[Stage]) -> list[Stage]:
    return [other for other in stages if stage in _sources(other, stages)]


def _files(stage: Stage, work: Work) -> list[Path]:
    paths = [work.folder / name for name in stage.outputs]
    return sorted(file for path in paths for file in (path, *path.rglob("[!.]*")) if file.is_file())


def _outputs_digest(stage: Stage, work: Work) -> str:
    return digest([(file.relative_to(work.folder).as_posix(), file_digest(file)) for file in _files(stage, work)])


def _given_files(stages: Sequence[Stage], work: Work) -> list[Path]:
    """The model's files that none of these stages makes, such as the recognizer that a user brings."""
    own = {work.folder / name for stage in stages for name in stage.outputs}
    return sorted(file for file in work.model.glob("[!.]*") if file not in own)


def _given_digest(stages: Sequence[Stage], work: Work) -> str:
    return digest(*map(file_digest, _given_files(stages, work)))


def _remove(paths: Iterable[Path]) -> None:
    for path in list(paths):
        if path.is_dir():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)
