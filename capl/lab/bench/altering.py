"""What most benchmarks do: assess a recording, alter its sound or its text, assess it again, and compare."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from capl.core.errors import CaplError, PluginError, SetupError
from capl.core.files import digest
from capl.core.result import Assessment
from capl.corpus.recording import Recording
from capl.corpus.transcribed import Transcribed
from capl.lab.bench.running import Bench
from capl.lab.experiment.parallel import in_processes

Item = TypeVar("Item")
Figures = Iterator[tuple[str, float]]  # a name comes once for each trial


@dataclass
class Subject:
    """One recording. Its `rng` is the same for an alteration in every run, so a cache serves the next."""

    bench: Bench
    recording: Recording
    samples: np.ndarray
    others: Sequence[Recording]  # by other speakers
    rng: np.random.Generator
    refusal: str | None = None  # the code of the latest one

    def assess(self, samples: np.ndarray | None = None, **changes: Any) -> Assessment | None:
        """With other `samples`, or `changes` to the recording such as another text. None where it is refused."""
        item = Transcribed(replace(self.recording, phones=None, **changes))
        try:
            return self.bench.assess(item, self.samples if samples is None else samples)[1]
        except (PluginError, SetupError):
            raise
        except CaplError as error:
            self.refusal = error.code
            return None

    def one_of(self, items: Sequence[Item]) -> Item:
        return items[int(self.rng.integers(len(items)))]


Alteration = Callable[[Subject, Assessment], Figures]  # it is given the result of the recording as it is


def spread(items: Sequence[Item], count: int) -> list[Item]:
    """At most `count`, evenly from first to last."""
    return [items[index] for index in np.linspace(0, len(items) - 1, min(count, len(items))).astype(int)]


def described(subject: Subject, result: Assessment | None) -> Figures:
    yield "refused", not result
    if result:
        statuses = {word.status for word in result.words}
        yield from ((status, status in statuses) for status in ("unheard", "skipped"))
    else:
        yield str(subject.refusal), True


def measure_altered(
    bench: Bench, corpus: Sequence[Recording], limit: int, alterations: Mapping[str, Alteration], jobs: int = 1
) -> dict[str, dict[str, list[float]]]:
    """Each figure's values, under each alteration and "as it is". What is refused as it is goes no further."""

    def figures(recording: Recording) -> list[tuple[str, str, float]]:
        others = [other for other in corpus if other.speaker != recording.speaker] or corpus
        try:
            subject = Subject(bench, recording, recording.load(), others, np.random.default_rng(0))
        except CaplError as error:
            return [("as it is", "refused", 1), ("as it is", error.code, 1)]
        plain = subject.assess()
        found = [("as it is", *figure) for figure in described(subject, plain)]
        for name, alter in alterations.items():
            subject.rng = np.random.default_rng(int(digest(recording.id, name), 16))
            found += [(name, *figure) for figure in alter(subject, plain)] if plain else []
        return found

    values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for found in in_processes(figures, spread(corpus, limit), jobs, "Assessing"):
        for name, figure, value in found:
            values[name][figure].append(float(value))
    return values
