"""Worker processes, and how they feed one recognizer."""

import os
import signal
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from capl.batch import engine
from capl.batch.engine import SharedRecognizer
from capl.core.emissions import Emissions
from capl.core.errors import CaplError
from capl.core.frames import RATE
from capl.core.stored import StoredFailure
from capl.core.workers import WorkerDied, Workers
from capl.corpus.recording import Recording
from capl.recognizer.batching import BatchedRecognizer


@pytest.mark.slow
def test_a_dead_worker_is_replaced():
    with closing(Workers(1)) as pool:
        victim = pool.submit(os.getpid).result()
        os.kill(victim, signal.SIGKILL)
        while not pool.deaths:  # with no call to show it
            time.sleep(0.05)
        assert pool.submit(os.getpid).result() not in (victim, os.getpid())
        assert isinstance(pool.submit(os._exit, 1).exception(), WorkerDied)
        assert pool.submit(os.getenv, "VECLIB_MAXIMUM_THREADS").result() == "1"


def test_a_recording_that_kills_workers_fails_alone_and_at_once():
    def submit(_step, _settings, chunk, in_parent):
        future, ids = Future(), [job.recording.id for job in chunk]
        future.set_exception(WorkerDied()) if "1" in ids else future.set_result(ids)
        return future

    jobs = [engine.Job(Recording(str(index), Path(), "hello"), "") for index in range(500)]
    outcomes = list(engine.run_batched(engine.Settings(None, ""), jobs, SimpleNamespace(count=1, submit=submit), None))
    [(place, failure)] = [(place, own) for place, own in enumerate(outcomes) if isinstance(own, StoredFailure)]
    assert failure.id == "1" and "died twice" in failure.reason and place < 100
    assert sorted(int(own) for own in outcomes if own is not failure) == [0, *range(2, 500)]


def test_calls_that_wait_share_a_batch_but_not_a_failure():
    batches, is_busy, go_on = [], threading.Event(), threading.Event()

    def recognizer(recordings):
        batches.append(sorted(recordings))
        is_busy.set()
        go_on.wait(60)
        return [1 / own for own in recordings]

    shared = SharedRecognizer(recognizer)
    with ThreadPoolExecutor(3) as pool:
        first = pool.submit(shared, [1])
        is_busy.wait(60)
        good, bad = pool.submit(shared, [2, 4]), pool.submit(shared, [0])
        while shared._waiting.qsize() < 2:
            time.sleep(0.01)
        go_on.set()
    assert batches[:2] == [[1], [0, 2, 4]] and (first.result(), good.result()) == ([1], [0.5, 0.25])
    assert isinstance(bad.exception(), ZeroDivisionError)


def emitting(value):
    return Emissions(*[np.full((1, 1), value, float)] * 4)


def test_batches_hold_little_padding():
    padded = []

    def recognizer(recordings):
        padded.append(len(recordings) * max(map(len, recordings)))
        return [emitting(len(own)) for own in recordings]

    lengths = np.random.default_rng(0).integers(2 * RATE, 15 * RATE, 150)
    heard = BatchedRecognizer(recognizer, 600)([np.broadcast_to(0.0, length) for length in lengths])
    assert [own.log_probs.item() for own in heard] == lengths.tolist()
    assert sum(padded) < 1.1 * lengths.sum() and len(padded) < 10


def test_an_overflow_is_no_result():
    with pytest.raises(CaplError, match="overflowed"):
        BatchedRecognizer(lambda _: [emitting(np.nan)], 0)([np.zeros(RATE)])
