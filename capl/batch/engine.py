"""Spreads recordings over this machine.

On CPUs, each core runs whole recordings in its own process, which beats threads inside one matrix product. With a
GPU, this process only runs the recognizer. A worker decodes a chunk of recordings, sends their speech here, and aligns
them when the emissions come back. All else that it knows of them stays with it.
"""

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from queue import SimpleQueue

import numpy as np

from capl.batch import stages
from capl.batch.stages import Failure, Job, Outcome, Settings
from capl.core.emissions import Emissions, Recognizer
from capl.core.errors import CaplError
from capl.core.workers import CAN_FORK, InParent, WorkerDied, Workers

_RECORDINGS_FOR_A_WORKER = 3 if CAN_FORK else 12  # fewer do not repay its start
_WORKER_BYTES = 2**29
_DIED = "its worker died twice, for lack of memory or by a crash in a plugin or a decoder; try fewer --workers"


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
            yield from run_batched(settings, jobs, pool, stages.pipeline_for(settings).recognizer)
    elif on_gpu or workers == 1:  # on a GPU, each worker would load its own transcriber
        for job in jobs:
            yield from stages.assess(settings, [job])
    else:
        if CAN_FORK:
            pipeline = stages.pipeline_for(settings)
            _ = pipeline.recognizer, settings.options.free and pipeline.transcriber  # loaded once, for all of them
        else:
            settings = replace(settings, options=replace(settings.options, device="cpu"))
        with closing(Workers(workers, CAN_FORK)) as pool:
            chunks = ([job] for job in jobs)
            yield from _as_finished(lambda chunk: pool.submit(stages.assess, settings, chunk), chunks, 2 * workers)


def run_batched(settings: Settings, jobs: Iterable[Job], pool: Workers, recognizer: Recognizer) -> Iterator[Outcome]:
    """`recognizer` runs in this process, and everything else in the pool."""
    shared = InParent(SharedRecognizer(recognizer))
    settings = replace(settings, arithmetic=getattr(recognizer, "arithmetic", None))
    limit = max(1, 2 * pool.count)
    return _as_finished(lambda chunk: pool.submit(stages.assess, settings, chunk, shared), _chunks(jobs), limit)


def uses_gpu(settings: Settings) -> bool:
    """Under "auto", a GPU can still turn out too small for the model."""
    pipeline = stages.pipeline_for(settings)
    return pipeline.device_kind != "cpu" and pipeline.recognizer.device.type != "cpu"


def _chunks(jobs: Iterable[Job]) -> Iterator[list[Job]]:
    """Runs of about one recognizer call's audio. Before decoding, only a text tells how long its recording is."""
    chunk: list[Job] = []
    seconds = 0.0
    for job in jobs:
        chunk.append(job)
        seconds += 1 + len(job.recording.text) / 12
        if seconds >= stages.CALL_SECONDS / 2:
            yield chunk
            chunk, seconds = [], 0.0
    if chunk:
        yield chunk


def _as_finished(submit: Callable[[list[Job]], Future], chunks: Iterator[list[Job]], limit: int) -> Iterator[Outcome]:
    """Outcomes in the order that they finish, with `limit` chunks under way."""
    running: dict[Future, list[Job]] = {}
    finished: SimpleQueue[Future] = SimpleQueue()

    def start(chunk: list[Job]) -> None:
        running[future := submit(chunk)] = chunk
        future.add_done_callback(finished.put)

    while True:
        while len(running) < limit and (chunk := next(chunks, None)):
            start(chunk)
        if not running:
            return
        future = finished.get()
        chunk = running.pop(future)
        if not isinstance(future.exception(), WorkerDied):
            yield from future.result()
        elif len(chunk) == 1:
            yield Failure(chunk[0].recording, CaplError(_DIED, "unexpected"))
        else:  # each alone, so that only the recording at fault fails
            for job in chunk:
                start([job])
