"""What the benchmark scripts share. `typer.run` makes each one's `main` a command, so --help lists its arguments."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from capl.core.errors import CaplError
from capl.core.options import DEFAULT_L1, Options
from capl.core.result import Assessment
from capl.corpus.recording import Recording
from capl.lab.experiment.cached import CachedPipeline
from capl.pipeline import Pipeline

Figures = Iterator[tuple[str, float]]  # each name comes once for each trial


def load(model: str | None, cache: Path | None, l1: str = DEFAULT_L1) -> CachedPipeline:
    return CachedPipeline(Pipeline(Options(l1, model=model)), cache)


def attempt(
    cached: CachedPipeline, recording: Recording, text: str | None = None, samples: np.ndarray | None = None
) -> Assessment | None:
    """Under another text, or with other audio. None where it is refused."""
    try:
        return cached.assess(replace(recording, text=text or recording.text), samples)
    except CaplError:
        return None


def print_means(figures: Iterable[tuple[str, float]]) -> None:
    by_name = defaultdict(list)
    for name, value in figures:
        by_name[name].append(value)
    for name, values in sorted(by_name.items()):
        print(f"{name}: {np.nanmean(values):.4f} of {len(values)}")
