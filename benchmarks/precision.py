"""Measures what the fast arithmetic costs in phone-level r, on a tenth of the speakers' recordings.

Usage: python precision.py SPEECHOCEAN_SPLIT [MODEL_FOLDER]
"""

import sys
from functools import cache
from pathlib import Path

import torch

from capl.assessor import Assessor
from capl.bench.scores import bench_scores
from capl.corpus.recording import Recording
from capl.corpus.speechocean import Rated, read_rated
from capl.modelfolder import HEAD
from capl.options import Options
from capl.recognizer.builtin import HeadRecognizer
from capl.recognizer.dense import fastest_dtype
from capl.result import Assessment

CPU = torch.device("cpu")


def phone_r(corpus: list[Rated], assessor: Assessor, dtype: torch.dtype) -> float:
    siblings = assessor.folder.held_out()
    recognizer = cache(lambda folder: HeadRecognizer(folder.path / HEAD, CPU, dtype))

    def assess(recording: Recording) -> Assessment:
        reading = assessor.prepare(recording.load(), recording.text, recording.phones)
        hear = recognizer(siblings.get(recording.speaker or "", assessor.folder))
        return assessor.finish(reading, hear([reading.speech.samples])[0])

    return float(bench_scores(corpus, assess)["agreement"]["phone"]["r"])


def main(split: str, model: str | None = None) -> None:
    corpus, assessor = read_rated(Path(split))[::10], Assessor(Options(model=model))
    for dtype in (fastest_dtype(CPU), torch.float32):
        print(f"{dtype}: phone-level r = {phone_r(corpus, assessor, dtype):.3f} over {len(corpus)} recordings")


if __name__ == "__main__":
    main(*sys.argv[1:])
