"""Assesses recordings, spread over this machine.

On CPUs, each core runs whole recordings in its own process, which beats threads inside one matrix product. With a
GPU, this process only runs the recognizer. A worker decodes a chunk of recordings, sends their speech here, and aligns
them when the emissions come back. All else that it knows of them stays with it.
"""

import os
import traceback
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from queue import SimpleQueue
from threading import Lock
from typing import NamedTuple

import numpy as np

from capl.alignment.reading import Prepared
from capl.core.emissions import Emissions, Recognizer
from capl.core.errors import CaplError, PluginError, SetupError
from capl.core.options import Options
from capl.core.stored import StoredFailure, sites_line, stored_path
from capl.core.workers import CAN_FORK, WorkerDied, Workers
from capl.corpus.recording import Recording
from capl.pipeline import Pipeline
from capl.report.textgrid import to_textgrid

_CALL_SECONDS = 120  # of audio, at which a worker stops decoding and calls the recognizer

_loading = Lock()
_loaded: dict[tuple[Options, str], Pipeline] = {}  # the latest one only

_RECORDINGS_FOR_A_WORKER = 3 if CAN_FORK else 12  # fewer do not repay its start
_WORKER_BYTES = 2**29
_DIED = "its worker died twice, for lack of memory or by a crash in a plugin or a decoder; try fewer --workers"


@dataclass(frozen=True)
class Settings:
    options: Options
    fingerprint: str  # so that a worker that outlives one run reloads what has changed
    textgrids: bool = False
    arithmetic: str | None = None  # of a recognizer that runs in another process


class Job(NamedTuple):
    recording: Recording
    fingerprint: str
    audio_digest: str | None = None


class Success(NamedTuple):
    id: str
    line: str
    sites: str
    textgrid: str | None


Outcome = Success | StoredFailure


def pipeline_for(settings: Settings, built: Pipeline | None = None, l1: str | None = None) -> Pipeline:
    """This process's pipeline for the settings, or for another `l1`. A first call takes `built`, or builds one."""
    key = (settings.options, settings.fingerprint)
    with _loading:
        if key not in _loaded:
            _loaded.clear()
            _loaded[key] = built or Pipeline(settings.options)
        return _loaded[key].for_pack(l1)


def assess(settings: Settings, jobs: Iterable[Job], recognizer: Recognizer | None = None) -> list[Outcome]:
    """Recordings go to `recognizer` together, which suits a GPU. By default it is the pipeline's own."""
    outcomes: list[Outcome] = []
    ready: list[tuple[Job, Prepared]] = []
    for job in jobs:
        own, pipeline = job.recording, pipeline_for(settings, l1=job.recording.l1)
        try:
            if own.problem:
                raise own.problem
            ready.append((job, pipeline.prepare(own.load(), own.text, own.phones, own.role)))
        except (Exception, SystemExit) as error:
            outcomes.append(_failure(own, error))
        if sum(prepared.speech.duration for _, prepared in ready) >= _CALL_SECONDS:
            outcomes += _recognize(settings, ready, recognizer)
            ready = []
    return outcomes + _recognize(settings, ready, recognizer) if ready else outcomes


def _recognize(settings: Settings, ready: list[tuple[Job, Prepared]], recognizer: Recognizer | None) -> list[Outcome]:
    if not recognizer:
        recognizer = own = pipeline_for(settings).recognizer
        settings = replace(settings, arithmetic=own.arithmetic)
    try:
        heard = recognizer([prepared.speech.samples for _, prepared in ready])
    except Exception as error:
        if len(ready) == 1:
            return [_failure(ready[0][0].recording, error)]
    else:
        return [_finish(settings, *item, emissions, recognizer) for item, emissions in zip(ready, heard, strict=True)]
    # Each alone, so that only the recording at fault fails.
    return [outcome for item in ready for outcome in _recognize(settings, [item], recognizer)]


def _finish(settings: Settings, job: Job, prepared: Prepared, emissions: Emissions, recognizer: Recognizer) -> Outcome:
    recording = job.recording
    try:
        result = replace(
            pipeline_for(settings, l1=recording.l1).finish(prepared, emissions, settings.arithmetic, recognizer),
            id=recording.id,
            speaker=recording.speaker,
            audio=stored_path(recording.audio),
            audio_digest=job.audio_digest,
            offset=recording.start,
            fingerprint=job.fingerprint,
        )
        textgrid = to_textgrid(result) if settings.textgrids else None
        return Success(recording.id, result.to_json(), sites_line(result), textgrid)
    except (Exception, SystemExit) as error:
        return _failure(recording, error)


def _failure(recording: Recording, error: BaseException) -> StoredFailure:
    """One odd file must not end a run of thousands of hours. Only what would fail every recording does."""
    if isinstance(error, SetupError):
        raise error
    if isinstance(error, SystemExit):
        error = PluginError(f"plugin {traceback.extract_tb(error.__traceback__)[-1].filename} failed: {error!r}")
    elif not isinstance(error, CaplError):
        error = CaplError(f"unexpected {error!r}", "unexpected")
    return StoredFailure(
        id=recording.id,
        speaker=recording.speaker,
        audio=stored_path(recording.audio),
        text=recording.text,
        reason=str(error),
        code=error.code,
        details=error.details,
    )


class SharedRecognizer:
    """Calls that come while it is busy run together next. So the slower the device, the larger its batches."""

    def __init__(self, recognizer: Recognizer) -> None:
        self._recognizer = recognizer
        self._waiting: SimpleQueue[tuple[Sequence[np.ndarray], Future]] = SimpleQueue()
        self._thread = ThreadPoolExecutor(1)  # always the same, since CUDA's libraries keep their plans by thread

    def __call__(self, recordings: Sequence[np.ndarray]) -> list[Emissions]:
        answer: Future = Future()
        self._waiting.put((recordings, answer))
        self._thread.submit(self._run_waiting)
        return answer.result()

    def _run_waiting(self) -> None:
        calls = [self._waiting.get() for _ in range(self._waiting.qsize())]
        if calls:
            self._run(calls)

    def _run(self, calls: Sequence[tuple[Sequence[np.ndarray], Future]]) -> None:
        try:
            heard = iter(self._recognizer([samples for recordings, _ in calls for samples in recordings]))
            answers = [[next(heard) for _ in recordings] for recordings, _ in calls]
        except Exception as error:
            if len(calls) == 1:
                calls[0][1].set_exception(error)
            else:  # each alone, so that only the caller at fault gets the error
                for call in calls:
                    self._run([call])
        else:
            for (_, answer), emissions in zip(calls, answers, strict=True):
                answer.set_result(emissions)


def default_workers(recordings: int) -> int:
    from joblib import cpu_count  # knows containers' limits

    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else 8 * 2**30
    return max(1, min(cpu_count(), recordings // _RECORDINGS_FOR_A_WORKER, int(memory / _WORKER_BYTES)))


def run_locally(settings: Settings, jobs: Iterable[Job], workers: int) -> Generator[Outcome, None, None]:
    on_gpu = uses_gpu(settings)
    if on_gpu and not settings.options.free:
        with closing(Workers(workers)) as pool:
            yield from run_batched(settings, jobs, pool, pipeline_for(settings).recognizer)
    elif on_gpu or workers == 1:  # on a GPU, each worker would load its own transcriber
        for job in jobs:
            yield from assess(settings, [job])
    else:
        if CAN_FORK:
            pipeline = pipeline_for(settings)
            _ = pipeline.recognizer, settings.options.free and pipeline.transcriber  # loaded once, for all of them
        else:
            settings = replace(settings, options=replace(settings.options, device="cpu"))
        with closing(Workers(workers, CAN_FORK)) as pool:
            chunks = ([job] for job in jobs)
            yield from as_finished(partial(pool.submit, assess, settings), chunks, lambda: workers)


def run_batched(settings: Settings, jobs: Iterable[Job], pool: Workers, recognizer: Recognizer) -> Iterator[Outcome]:
    """`recognizer` runs in this process, and everything else in the pool."""
    settings = replace(settings, arithmetic=getattr(recognizer, "arithmetic", None))
    submit = partial(pool.submit, assess, settings, in_parent=SharedRecognizer(recognizer))
    return as_finished(submit, _chunks(jobs), lambda: pool.count)


def uses_gpu(settings: Settings) -> bool:
    """Under "auto", a GPU can still turn out too small for the model."""
    pipeline = pipeline_for(settings)
    return pipeline.device_kind != "cpu" and pipeline.recognizer.device.type != "cpu"


def _chunks(jobs: Iterable[Job]) -> Iterator[list[Job]]:
    """Runs of about one recognizer call's audio. Before decoding, only a text tells how long its recording is."""
    chunk: list[Job] = []
    seconds = 0.0
    for job in jobs:
        chunk.append(job)
        seconds += 1 + len(job.recording.text) / 12
        if seconds >= _CALL_SECONDS / 2:
            yield chunk
            chunk, seconds = [], 0.0
    if chunk:
        yield chunk


def as_finished(
    submit: Callable, chunks: Iterator[list[Job]], workers: Callable[[], int], died: type = WorkerDied
) -> Iterator[Outcome]:
    """Outcomes in the order that they finish, with two chunks under way for each worker that there is now.

    `submit` gives a chunk's future, of our pool or of Dask. It fails with `died` if the chunk kills its workers.
    """
    running: dict[Future, list[Job]] = {}
    finished: SimpleQueue[Future] = SimpleQueue()

    def start(chunk: list[Job]) -> None:
        running[future := submit(chunk)] = chunk
        future.add_done_callback(finished.put)

    while True:
        while len(running) < max(1, 2 * workers()) and (chunk := next(chunks, None)):
            start(chunk)
        if not running:
            return
        future = finished.get()
        chunk = running.pop(future)
        if not isinstance(future.exception(), died):
            yield from future.result()
        elif len(chunk) == 1:
            yield _failure(chunk[0].recording, CaplError(_DIED, "unexpected"))
        else:  # each alone, so that only the recording at fault fails
            for job in chunk:
                start([job])
