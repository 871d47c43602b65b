"""The Python API: load a pipeline once, then call it on recordings."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from capl.assessor import Assessor
from capl.audio import RATE, from_array, load_audio
from capl.levels.diagnosis import tally_speakers
from capl.options import Options
from capl.plugins import DEFAULT_L1
from capl.result import Assessment, SpeakerSummary
from capl.text.words import ReferencePhones

if TYPE_CHECKING:
    from capl.recognizer.batching import BatchedRecognizer

File = str | PathLike[str]


class Pipeline:
    def __init__(self, options: Options) -> None:
        self.assessor = Assessor(options)

    @cached_property
    def recognizer(self) -> "BatchedRecognizer":
        """Loaded on first use, so that bad input is refused without the wait."""
        return self.assessor.folder.load_recognizer(self.assessor.options.device)

    def assess(
        self,
        audio: File | np.ndarray,
        text: str,
        *,
        sample_rate: int = RATE,
        speaker: str | None = None,
        phones: ReferencePhones | None = None,
    ) -> Assessment:
        """Assess a file, or an array sampled at `sample_rate`. Input that cannot be assessed raises CaplError.

        `phones` gives each written word's reference phones in ARPAbet, or None to look the word up.
        """
        if isinstance(audio, str | PathLike):
            path, samples = Path(audio), load_audio(Path(audio))
        else:
            path, samples = None, from_array(audio, sample_rate)
        reading = self.assessor.prepare(samples, text, phones)
        result = self.assessor.finish(reading, self.recognizer([reading.speech.samples])[0])
        return replace(result, id=path.stem if path else None, audio=str(path) if path else None, speaker=speaker)

    __call__ = assess

    def pool(self, results: Iterable[Assessment]) -> list[SpeakerSummary]:
        """One summary for each speaker, from the counts of all their recordings."""
        return [self.assessor.diagnoser.summary(*entry) for entry in tally_speakers(results).items()]


def load(
    l1: str = DEFAULT_L1,
    *,
    plugins: Iterable[File] = (),
    model: File | None = None,
    device: str = "auto",
    levels: File | None = None,
    words_model: File | None = None,
    lexicon: File | None = None,
) -> Pipeline:
    """Load the models. The arguments are those of the command line's options."""
    files = [Path(file) if file else None for file in (levels, words_model, lexicon)]
    pipeline = Pipeline(Options(l1, tuple(map(Path, plugins)), str(model) if model else None, device, *files))  # type: ignore[arg-type]
    _ = pipeline.recognizer
    return pipeline
