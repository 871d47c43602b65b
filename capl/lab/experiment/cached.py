"""Runs a pipeline for training and benchmarks, which hear the same audio many times."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Self, TypeVar

import numpy as np
from pydantic import TypeAdapter

from capl.alignment.reading import AlignedReading
from capl.audio.decoding import load_audio
from capl.core.emissions import Emissions
from capl.core.errors import CaplError, PluginError, SetupError
from capl.core.files import digest, write_atomically
from capl.core.progress import say
from capl.core.result import Assessment
from capl.corpus.recording import Recording
from capl.pipeline import Pipeline
from capl.transcription.transcript import Draft, Transcriber

Result = TypeVar("Result")

_DRAFT = TypeAdapter(Draft)
_POOR_AUDIO = ("audio_noisy", "audio_clipped", "audio_silent", "no_speech")


class CachedPipeline:
    """Keeps the recognizer's outputs in `cache_folder`."""

    def __init__(self, pipeline: Pipeline, cache_folder: Path | None = None) -> None:
        self.pipeline, self._cache_folder = pipeline, cache_folder
        self._owner = pipeline  # of the recognizer, which it loads only when the cache lacks something
        self._samples = lru_cache(maxsize=1)(load_audio)
        self._latest: dict[str, Emissions] = {}

    def for_pack(self, l1: str) -> Self:
        """For another first language, with the same recognizer and cache."""
        other = copy(self)
        other.pipeline = Pipeline(replace(self.pipeline.options, l1=l1, levels=None))
        return other

    def align(self, recording: Recording, samples: np.ndarray | None = None) -> AlignedReading:
        """`samples` stand in for the recording's file, for audio that has been altered."""
        if samples is None:
            samples = self._samples(recording.audio, recording.start, recording.end)
        prepared = self.pipeline.prepare(samples, recording.text, recording.phones, recording.role)
        return self.pipeline.align(
            prepared, self.emissions(prepared.speech.samples), lambda own: list(map(self.emissions, own))
        )

    def assess(self, recording: Recording, samples: np.ndarray | None = None) -> Assessment:
        return self.pipeline.analyse(self.align(recording, samples))

    def assess_samples(self, samples: np.ndarray, text: str | None) -> Assessment:
        """With no text, as free speech."""
        prepared = self.pipeline.prepare(samples, text, free=text is None)
        emissions = self.emissions(prepared.speech.samples)
        if text is None:
            return self.pipeline.analyse(self.pipeline.transcribe(prepared, emissions, self.transcriber()))
        return self.pipeline.finish(prepared, emissions)

    def transcriber(self) -> Transcriber:
        """The pipeline's, with its drafts kept too."""
        name, folder = self._owner.options.transcriber, self._cache_folder

        def draft(clip: np.ndarray) -> Draft:
            path = folder and folder / "transcripts" / f"{digest(name, clip.tobytes())}.json"
            if path and path.exists():
                return _DRAFT.validate_json(path.read_bytes())
            (found,) = self._owner.transcriber([clip])
            if path:
                write_atomically(path, _DRAFT.dump_json(found))
            return found

        return lambda clips: list(map(draft, clips))

    def emissions(self, samples: np.ndarray) -> Emissions:
        key = digest(self.pipeline.folder.heard_by, samples.tobytes())
        if key not in self._latest:
            self._latest = {key: self._stored_or_heard(samples, key)}
        return self._latest[key]

    def _stored_or_heard(self, samples: np.ndarray, key: str) -> Emissions:
        path = self._cache_folder and self._cache_folder / "emissions" / f"{key}.npz"
        if path and path.exists():
            with np.load(path) as stored:
                return Emissions(**stored)
        emissions = self._owner.recognizer([samples])[0]
        if path:
            np.savez(buffer := io.BytesIO(), **vars(emissions))
            write_atomically(path, buffer.getvalue())
        return emissions


def aligned(cached: CachedPipeline, recording: Recording, samples: np.ndarray | None = None) -> AlignedReading | None:
    """For training: None for a recording that is too poor to assess, or in which no word of the text is found."""
    try:
        reading = cached.align(recording, samples)
    except CaplError as error:
        if error.code not in _POOR_AUDIO:
            raise
        return None
    return reading if reading.parts else None


@contextmanager
def unless_refused(name: str) -> Iterator[None]:
    """A recording that is refused is reported and passed over. A fault of the setup ends the run."""
    try:
        yield
    except (PluginError, SetupError):
        raise
    except CaplError as error:
        say(f"{name}: {error}")


def assess_or_none(assess: Callable[[Recording], Result], recording: Recording) -> Result | None:
    """A recording that fails counts against us."""
    with unless_refused(recording.id):
        return assess(recording)
    return None
