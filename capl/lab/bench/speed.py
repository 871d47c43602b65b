"""`capl bench speed`: a start, a batch's throughput and memory, each step's share, and a GPU's agreement."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from capl.audio.decoding import encode
from capl.core.errors import CaplError, require_extra
from capl.core.frames import RATE
from capl.core.options import Options
from capl.core.result import Assessment
from capl.core.stored import RESULTS_FILE, read_results
from capl.corpus.recording import Recording
from capl.corpus.tables import write_csv
from capl.lab.bench.stability import movement, spread
from capl.lab.bench.tables import Report, table_of
from capl.lab.experiment.cached import assess_or_none
from capl.pipeline import Pipeline

_IN_ONE_PROCESS = 100  # recordings
_BATCH = "the batch"


def measure_speed(corpus: Sequence[Recording], options: Options, limit: int, scaling: bool, peers: bool) -> Report:
    if peers:
        require_extra("pocketsphinx", "bench", "--peers")
    recordings = spread(corpus, limit)
    # First, since a child's peak memory includes what its parent held.
    runs = {_BATCH: _batch(recordings, options), "one recording": _batch(recordings[:1], options)}
    if len(recordings) > 1:
        seconds, audio = (runs[_BATCH][key] - runs["one recording"][key] for key in ("seconds", "audio_seconds"))
        runs["the batch, less the start"] = _timing(seconds if seconds > 0 else np.nan, audio)
    runs.update(() if runs["one recording"]["failed"] else _starts(recordings[0], options))
    runs.update(_scaling(corpus, options) if scaling else ())

    pipeline, some = Pipeline(options), spread(recordings, _IN_ONE_PROCESS)
    steps, results = _steps(pipeline, some)
    figures: dict = {"device": str(pipeline.recognizer.device), "cores": os.cpu_count(), "runs": runs, "steps": steps}
    if figures["device"].startswith("cuda"):
        import torch

        figures["device"] = torch.cuda.get_device_name(pipeline.recognizer.device)
        runs[_BATCH]["GPU_MB"] = torch.cuda.max_memory_allocated(pipeline.recognizer.device) // 2**20
    if figures["device"] != "cpu":
        figures["against_the_cpu"] = _against(Pipeline(replace(options, device="cpu")), results)
    runs.update(_peers(recordings, pipeline.recognizer.device) if peers else ())

    timing = ("audio_seconds", "seconds", "times_real_time")
    title = f"capl batch on {figures['device']}, with {figures['cores']} cores"
    moved = {figures["device"]: figures["against_the_cpu"]} if "against_the_cpu" in figures else {}
    tables = [
        table_of(title, runs, (*timing, "failed", "peak_MB", "GPU_MB")),
        table_of("Each step, in one process", steps, (*timing, "ms_a_second", "share")),
        table_of("Against the CPU", moved, ("recordings", "overlap", "score_shift", "score_90%", "words_moved")),
    ]
    return tables, figures


def _timing(seconds: float, audio_seconds: float) -> dict:
    return {"audio_seconds": audio_seconds, "seconds": seconds, "times_real_time": audio_seconds / seconds}


def _command(options: Options, *arguments: str | Path, **variables: str) -> tuple[float, int | None]:
    """The seconds and the peak memory of capl as a user runs it."""
    chosen = ("--device", options.device, "--l1", options.l1, "--model", options.model or "default")
    command, start, peak = [sys.executable, "-m", "capl", *arguments, *chosen], time.perf_counter(), None
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, env=os.environ | variables) as process:
        if hasattr(os, "wait4"):  # Windows cannot tell the peak memory
            peak = os.wait4(process.pid, 0)[2].ru_maxrss // (2**20 if sys.platform == "darwin" else 2**10)
    return time.perf_counter() - start, peak


def _starts(recording: Recording, options: Options) -> Iterator[tuple[str, dict]]:
    """The first run compiles the alignment kernels."""
    with TemporaryDirectory() as scratch:
        (audio := Path(scratch, "a.flac")).write_bytes(encode(samples := recording.load(), "flac", "flac"))
        for name in ("capl assess, the first run", "capl assess"):
            seconds, peak = _command(options, "assess", audio, "--text", recording.text, NUMBA_CACHE_DIR=scratch)
            yield name, _timing(seconds, len(samples) / RATE) | {"peak_MB": peak}


def _batch(recordings: Sequence[Recording], options: Options) -> dict:
    """`capl batch` as a user runs it, from its start to its summaries. Only the audio that was assessed counts."""
    with TemporaryDirectory() as scratch:
        table, output = Path(scratch, "corpus.csv"), Path(scratch, "out")
        rows = [(r.id, r.audio.resolve(), r.text, r.speaker, r.start, r.end) for r in recordings]
        write_csv(table, [("id", "audio", "text", "speaker", "start", "end"), *rows])
        seconds, peak = _command(options, "batch", table, "-o", output)
        durations = [result.duration for result in read_results(output)] if (output / RESULTS_FILE).exists() else []
    if not durations and len(recordings) > 1:
        raise CaplError("the batch assessed no recording, so there is nothing to time")
    return _timing(seconds, sum(durations)) | {"failed": len(recordings) - len(durations), "peak_MB": peak}


def _scaling(corpus: Sequence[Recording], options: Options) -> Iterator[tuple[str, dict]]:
    for count in (100, 1000):
        yield f"{len(corpus[:count])} recordings", _batch(corpus[:count], options)
    yield f"{len(corpus[:100])} recordings, four packs", _batch(corpus[:100], replace(options, l1="ja,zh,ko,es"))
    for minutes in (1, 10):
        pieces: list[np.ndarray] = []
        while sum(map(len, pieces)) < 60 * minutes * RATE and len(pieces) < len(corpus):
            pieces.append(corpus[len(pieces)].load())
        with TemporaryDirectory() as scratch:
            joined = Recording("joined", Path(scratch, "a.flac"), ". ".join(r.text for r in corpus[: len(pieces)]))
            joined.audio.write_bytes(encode(np.concatenate(pieces), "flac", "flac"))
            yield f"{len(pieces)} recordings as one", _batch([joined], options)


def _steps(pipeline: Pipeline, recordings: Sequence[Recording]) -> tuple[dict, dict[Recording, Assessment]]:
    """Each step on all the recordings in turn, so that a GPU gets whole batches."""
    seconds: dict[str, float] = {}

    def step(name: str, function: Callable[[Recording], Any], waiting: Sequence[Recording] | dict) -> dict:
        start = time.perf_counter()
        done = {recording: assess_or_none(function, recording) for recording in waiting}
        seconds[name] = time.perf_counter() - start
        return {recording: value for recording, value in done.items() if value is not None}

    step("", lambda own: pipeline(own.load(), own.text), recordings[:1])  # loads and compiles what the steps need
    samples = step("decoding", Recording.load, recordings)
    prepared = step("text and pauses", lambda own: pipeline.prepare(samples[own], own.text), samples)
    start = time.perf_counter()
    emissions = dict(zip(prepared, pipeline.recognizer([own.speech.samples for own in prepared.values()]), strict=True))
    seconds["recognizer"] = time.perf_counter() - start
    readings = step("alignment", lambda own: pipeline.align(prepared[own], emissions[own]), prepared)
    results = step("analyses", lambda own: pipeline.analyse(readings[own]), readings)
    del seconds[""]
    seconds["all"], audio = sum(seconds.values()), sum(map(len, samples.values())) / RATE
    costs = {name: {"ms_a_second": 1000 * own / audio, "share": own / seconds["all"]} for name, own in seconds.items()}
    return {name: _timing(own, audio) | costs[name] for name, own in seconds.items()}, results


def _against(other: Pipeline, results: dict[Recording, Assessment]) -> dict:
    theirs = _steps(other, list(results))[1]
    pairs = [(result, results[recording]) for recording, result in theirs.items()]
    return {"recordings": len(pairs), **movement(pairs)}


def _peers(recordings: Sequence[Recording], device: Any) -> Iterator[tuple[str, dict]]:
    """Neither is timed loading its model or decoding the audio."""
    import pocketsphinx
    import torch
    import transformers

    audio = [recording.load() for recording in recordings]
    total = sum(map(len, audio)) / RATE
    model = transformers.Wav2Vec2Model(transformers.Wav2Vec2Config()).to(device).eval()  # untrained is as fast
    start = time.perf_counter()
    with torch.inference_mode():
        for samples in audio:
            model(torch.from_numpy(samples / samples.std())[None].to(device))[0].cpu()
    yield "wav2vec2's stock forward pass", _timing(time.perf_counter() - start, total)

    decoder = pocketsphinx.Decoder(lm=None, bestpath=False, loglevel="FATAL")  # with bestpath, it often fails
    failed, start = 0, time.perf_counter()
    for recording, samples in zip(recordings, audio, strict=True):
        try:
            for choose_pass in (partial(decoder.set_align_text, recording.text.lower()), decoder.set_alignment):
                choose_pass()
                decoder.start_utt()
                decoder.process_raw((samples.clip(-1, 1) * 32767).astype(np.int16).tobytes(), full_utt=True)
                decoder.end_utt()
        except RuntimeError:
            failed += 1
    yield "pocketsphinx's phone alignment", _timing(time.perf_counter() - start, total) | {"failed": failed}
