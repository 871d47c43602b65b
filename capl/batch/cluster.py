"""Spreads recordings over a Dask cluster. Every worker must see the audio and the models at the same paths."""

import itertools
import logging
import multiprocessing
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker, NannyPlugin, WorkerPlugin
from distributed.system import MEMORY_LIMIT

from capl.batch import engine
from capl.batch.engine import Job, Outcome, Settings
from capl.core.errors import SetupError
from capl.core.progress import say
from capl.core.workers import Workers

_MAX_CHUNK = 512
_TIMEOUT_SECONDS = 15

_NEEDED_BYTES = 8 * 2**30  # for the models and a recording of the greatest length


@cache
def _lasting_workers(count: int) -> Workers:
    # A Dask worker under a nanny is a daemon, which may start no processes.
    return Workers(0 if multiprocessing.current_process().daemon else count)


def assess_chunk(settings: Settings, workers: int | None, jobs: list[Job]) -> list[Outcome]:
    """Runs on a Dask worker, whose pipeline stays loaded between chunks."""
    if engine.uses_gpu(settings):
        pool = _lasting_workers(workers or engine.default_workers(_MAX_CHUNK))
        return list(engine.run_batched(settings, jobs, pool, engine.pipeline_for(settings).recognizer))
    return engine.assess(settings, jobs)


def _with_absolute_paths(settings: Settings) -> Settings:
    options = settings.options
    files: dict[str, Any] = {"levels": options.levels, "words_model": options.words_model, "lexicon": options.lexicon}
    files = {name: path.absolute() for name, path in files.items() if path}
    models = {"model": options.model, "transcriber": options.transcriber}  # each a folder, or a name on a hub
    files |= {name: str(Path(own).absolute()) for name, own in models.items() if own and Path(own).exists()}
    plugins = tuple(path.absolute() for path in options.plugins)
    return replace(settings, options=replace(options, plugins=plugins, **files))


def run_on_cluster(
    settings: Settings, jobs: Iterable[Job], count: int, address: str, workers: int | None
) -> Generator[Outcome, None, None]:
    for name in ("distributed", "distributed.client", "tornado", "asyncio"):
        logging.getLogger(name).setLevel(logging.CRITICAL)  # they would bury our one line in tracebacks
    try:
        client = Client(address, timeout=_TIMEOUT_SECONDS)
    except (OSError, ValueError) as error:
        raise SetupError(f"cannot reach a Dask scheduler at {address}; start one with 'dask scheduler'") from error
    queue = (job._replace(recording=replace(job.recording, audio=job.recording.audio.absolute())) for job in jobs)
    with client:
        try:
            client.register_plugin(RoomInNanny())
            client.register_plugin(RoomInWorker())
            if not client.nthreads():
                say(f"waiting for a worker; start one with 'dask worker {address} --nthreads 1'")
            yield from _run_chunks(client, _with_absolute_paths(settings), queue, count, workers)
        except ModuleNotFoundError as error:
            raise SetupError(f"the Dask cluster lacks {error.name}; install capl on all of its machines") from error
        except Exception as error:  # Dask raises many kinds, by what it was doing at that moment
            if client.status == "running" and not isinstance(error, OSError | CancelledError):
                raise
            raise SetupError(
                f"lost the Dask scheduler at {address}; start it again and run the same command to go on"
            ) from error


def _run_chunks(
    client: Client, settings: Settings, jobs: Iterator[Job], count: int, workers: int | None
) -> Iterator[Outcome]:
    def slots() -> int:
        return max(1, sum(client.nthreads().values()))

    def next_chunk() -> list[Job]:
        return list(itertools.islice(jobs, min(_MAX_CHUNK, max(1, count // (8 * slots())))))

    submit = partial(client.submit, assess_chunk, settings, workers, pure=False)
    return engine.as_finished(submit, iter(next_chunk, []), slots, KilledWorker)


def _make_room(manager: Any) -> None:
    """Dask allows a worker of one thread one core's share of the memory: 1 GB on a machine with 16 cores and 16 GB.

    Near that limit it pauses the worker until memory is freed, which a loaded model never is, and a nanny restarts it.
    """
    if manager.memory_limit:
        manager.memory_limit = max(manager.memory_limit, min(_NEEDED_BYTES, MEMORY_LIMIT))


class RoomInWorker(WorkerPlugin):
    name = "capl-room-in-worker"

    def setup(self, worker: Any) -> None:
        _make_room(worker.memory_manager)


class RoomInNanny(NannyPlugin):
    name = "capl-room-in-nanny"

    def setup(self, nanny: Any) -> None:
        _make_room(nanny.memory_manager)
