"""What every stage is given: the data, and a folder to work in."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np

from capl.audio.augment import Surroundings
from capl.core.errors import CaplError
from capl.core.files import digest
from capl.core.options import Options
from capl.corpus.recording import Recording
from capl.lab.experiment.cached import CachedPipeline
from capl.lab.experiment.data import Data
from capl.lab.experiment.own_packs import OwnPacks
from capl.lab.experiment.parallel import forkable, in_processes
from capl.pipeline import Pipeline

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Work:
    data: Data
    folder: Path
    options: Options = Options()  # the pack, plugins and device to fit with
    scale: float = 1.0  # of every amount of speech and training; tests use a tiny one
    jobs: int = 1
    teacher: Path | None = None  # the model that the recognizer starts from; by default that of 0.3.0
    cache_folder: Path | None = None  # for the recognizer's outputs, in place of the work folder's own

    @property
    def model(self) -> Path:
        """The model folder that the stages fill."""
        return self.folder / "model"

    @property
    def plugins(self) -> Path:
        """Fitted files that ship in a plugin, under the same paths as in plugins/."""
        return self.folder / "plugins"

    @property
    def speech(self) -> Path:
        """A folder of synthetic speech for each voice, with its table speech.jsonl."""
        return self.folder / "speech"

    @property
    def voices(self) -> Path:
        """Kokoro's voices, in the folders train, japanese, tuning and test."""
        return self.folder / "voices"

    @property
    def cache(self) -> Path:
        return self.cache_folder or self.folder / "cache"

    def claim_folder(self) -> None:
        """Stages delete their old outputs, so the folder must be the recipe's own."""
        if not (self.folder / "records").is_dir() and any(self.folder.glob("[!.]*")):
            raise CaplError(f"{self.folder} holds other files; choose a new or empty folder to work in")
        (self.folder / "records").mkdir(parents=True, exist_ok=True)

    def amount(self, full: int, least: int = 1) -> int:
        return max(least, round(full * self.scale))

    def cached(self, l1: str | None = None) -> CachedPipeline:
        """With the models that are fitted so far."""
        options = replace(forkable(self.options, self.jobs), l1=l1 or self.options.l1, model=str(self.model))
        return CachedPipeline(Pipeline(options), self.cache)

    def own_packs(self) -> OwnPacks:
        return OwnPacks(self.cached().pipeline, self.cache)

    def degraded(self, recording: Recording, copy: int = 0) -> np.ndarray:
        """The recording in a room, in noise or both. Every stage gets the same copy, so it is encoded once."""
        rng = np.random.default_rng(int(digest(recording.id, copy), 16))
        return self.surroundings.degrade(recording.load(), rng)

    @cached_property
    def surroundings(self) -> Surroundings:
        return self.data.surroundings("train")

    def map(self, function: Callable[[Item], Result], items: Sequence[Item], description: str) -> Iterator[Result]:
        return in_processes(function, items, self.jobs, description)
