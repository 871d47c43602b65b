"""Runs the recognizer for training and benchmarks, where the same audio is heard many times."""

import io
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from capl.assessor import Assessor, Reading
from capl.audio import load_audio
from capl.corpus.recording import Recording
from capl.files import digest, write_atomically
from capl.modelfolder import HELD_OUT, ModelFolder
from capl.recognizer.emissions import Emissions
from capl.result import Assessment


class Listener:
    """A speaker whom the phone head learned from is heard by the sibling head that held them out."""

    def __init__(self, assessor: Assessor, cache_folder: Path | None = None) -> None:
        self.assessor, self._cache_folder = assessor, cache_folder
        self.held_out = assessor.folder.held_out()
        self._recognizer = cache(lambda folder: folder.load_recognizer(assessor.options.device))
        self._samples = lru_cache(maxsize=1)(load_audio)
        self._latest: dict[str, Emissions] = {}

    def hear(self, recording: Recording) -> tuple[Reading, Emissions]:
        samples = self._samples(recording.audio, recording.start, recording.end)
        reading = self.assessor.prepare(samples, recording.text, recording.phones)
        return reading, self.emissions(reading.speech.samples, recording.speaker)

    def assess(self, recording: Recording) -> Assessment:
        return self.assessor.finish(*self.hear(recording))

    def emissions(self, samples: np.ndarray, speaker: str | None) -> Emissions:
        folder = self.held_out.get(speaker or "", self.assessor.folder)
        key = digest(folder.recognizer, folder.path.parent.name == HELD_OUT and folder.path.name, samples.tobytes())
        if key not in self._latest:
            self._latest = {key: self._stored_or_heard(folder, samples, key)}
        return self._latest[key]

    def _stored_or_heard(self, folder: ModelFolder, samples: np.ndarray, key: str) -> Emissions:
        path = self._cache_folder and self._cache_folder / "emissions" / f"{key}.npz"
        if path and path.exists():
            with np.load(path) as stored:
                return Emissions(**stored)
        emissions = self._recognizer(folder)([samples])[0]
        if path:
            np.savez(buffer := io.BytesIO(), **vars(emissions))
            write_atomically(path, buffer.getvalue())
        return emissions
