"""Replays real readers to the follower of /api/listen, on a clock that adds its measured CPU time to their own pace."""

import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import typer

import capl
from capl.core.errors import CaplError
from capl.core.frames import HOP, RATE
from capl.corpus.readers import read_corpus
from capl.corpus.recording import Recording
from capl.practice.following import Event, Follower

CHUNK = RATE // 10  # samples in each message
QUIET = 3 * RATE  # the microphone stays on after the reading


def with_room_tone(samples: np.ndarray) -> np.ndarray:
    """16-bit PCM that goes on with noise at the level of the recording's pauses."""
    level = np.percentile(samples[: len(samples) // HOP * HOP].reshape(-1, HOP).std(axis=1), 5)
    return (np.r_[samples, np.random.default_rng(0).normal(0, level, QUIET)].clip(-1, 1) * 32767).astype("<i2")


def replay(follower: Follower, pcm: np.ndarray, readers: int) -> list[tuple[float, Event]]:
    """Each event with its time. At worst, a step waits for one of every other reader's."""
    events, clock, arrived = [], 0.0, 0
    while arrived < len(pcm):
        arrived = max(arrived + CHUNK, int(clock * RATE) // CHUNK * CHUNK)
        if follower.is_behind(audio := pcm[:arrived].tobytes()):
            began = time.process_time()
            own = follower.hear(audio)
            clock = max(clock, arrived / RATE) + readers * (time.process_time() - began)
            events += [(clock, event) for event in own]
    return events


def figures(pipeline: capl.Pipeline, recording: Recording, readers: int) -> Iterator[tuple[str, float]]:
    """The words' times are those of the final result."""
    samples, began = recording.load(), time.process_time()
    try:
        result = pipeline(samples, recording.text)
    except CaplError:
        yield "refused", 1
        return
    wait = time.process_time() - began
    events = replay(Follower(pipeline, recording.text), with_room_tone(samples), readers)
    yield "CPU seconds for each second of audio, with the result", (time.process_time() - began) / result.duration
    yield "seconds to wait for the result", wait
    times = [(index, own.start, own.end) for index, own in enumerate(result.words) if own.start and own.end]
    for index, start, end in times:
        at = min((at for at, event in events if event == Event("word", index)), default=np.inf)
        yield "words announced within 0.7 s of their end", at <= end + 0.7
        yield "words announced before their start", at < start
    if times and times[-1][0] == len(result.words) - 1:
        ended = min((at for at, event in events if event.event == "end"), default=np.inf) - times[-1][2]
        yield "readings ended before the last word's end", ended < 0
        yield "readings ended within 1.5 s of it", 0 <= ended <= 1.5


def main(corpus: Path, count: int = 200, readers: int = 8, l1: str = "zh") -> None:
    """`readers` share one core: run it under `taskset -c 0`."""
    pipeline, recordings = capl.load(l1, device="cpu"), read_corpus(corpus)
    chosen = recordings[:: max(1, len(recordings) // count)][:count]
    by_name = defaultdict(list)
    for name, value in (figure for recording in chosen for figure in figures(pipeline, recording, readers)):
        by_name[name].append(value)
    for name, values in sorted(by_name.items()):
        print(f"{name}: {np.mean(values):.3f} of {len(values)}")


if __name__ == "__main__":
    typer.run(main)
