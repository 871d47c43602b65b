"""The one orchestration, and the Python API: load a pipeline once, then call it on recordings."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import BinaryIO, Self, TypeVar

import numpy as np

import capl_lexicon
from capl import __version__
from capl.alignment.cutting import require_cutter
from capl.alignment.reading import AlignedReading, Prepared
from capl.alignment.recording import align_recording
from capl.alignment.rehearing import at_one_level
from capl.alignment.roles import in_role
from capl.analysis.free import FreeSpeechAnalysis
from capl.analysis.level.analysis import LevelAnalysis
from capl.analysis.level.tally import tally_speakers
from capl.analysis.order import ANALYSES
from capl.analysis.refusal import (
    check_noise_floor,
    check_reading,
    check_sound,
    check_text_length,
    check_voices,
    usual_least_match,
)
from capl.analysis.setup import Analysis, Setup
from capl.analysis.sounds.analysis import SoundAnalysis
from capl.audio.decoding import decode, from_array, load_audio
from capl.audio.judged import Judged
from capl.audio.speech import find_speech
from capl.core.emissions import Emissions, Recognizer
from capl.core.errors import CaplError, require_extra
from capl.core.files import digest, file_digest, path_text
from capl.core.frames import RATE
from capl.core.options import DEFAULT_ACCENT, DEFAULT_L1, DEFAULT_TRANSCRIBER, Options, accent_code, public_name
from capl.core.result import Assessment, SpeakerSummary
from capl.models.folder import DEFAULT_FOLDER
from capl.models.storage import stale_note
from capl.packs.sites import SiteFinder
from capl.recognizer.batching import BatchedRecognizer, load_recognizer
from capl.recognizer.devices import choose_device
from capl.text.dictionary import Dictionary
from capl.text.words import ReferencePhones, read_words
from capl.transcription.transcript import Transcriber, Transcription

File = str | PathLike[str]
Audio = File | bytes | BinaryIO | np.ndarray
Kind = TypeVar("Kind", bound=Analysis)

_SOURCE_SUFFIXES = (".py", ".toml", ".rules", ".dict", ".txt", ".json", ".safetensors", ".npz")


class Pipeline:
    """`assess` is `prepare`, the recognizer, `align` and `analyse`.

    Workers can run the other steps while the recognizer is on a GPU.
    """

    def __init__(self, options: Options) -> None:
        setup = Setup.load(options)
        options = replace(options, l1=setup.pack.l1)
        self.options, self.plugins, self.pack, self.folder = options, setup.plugins, setup.pack, setup.folder
        self.accent = setup.accent
        self.finder = SiteFinder(self.pack.errors, self.accent)
        self.dictionary = Dictionary(options.lexicon, options.encoding, self.pack.names, self.accent)
        self.analyses = tuple(kind(setup) for kind in ANALYSES)
        notes = (stale_note(self.folder.path), *(note for analysis in self.analyses for note in analysis.notes))
        self._notes = tuple(filter(None, notes))
        self.diagnoser = self.analysis(LevelAnalysis).diagnoser
        fitted = self.analysis(SoundAnalysis).calibration.limits.text_match
        self._least_match = usual_least_match(self.folder.has_canonical_head) if fitted is None else fitted
        self._limits = self.folder.recording_limits()
        self.models = self._model_hashes()  # now, while the files are the ones that were loaded
        self._described_options = options.described()
        self._origin: Pipeline | None = None  # the pipeline whose recognizer this one shares
        self._variants: dict[tuple[str, str], Self] = {}

    @cached_property
    def recognizer(self) -> BatchedRecognizer:
        """Loaded on first use, so that bad input is refused without the wait."""
        return self._origin.recognizer if self._origin else load_recognizer(self.folder, self.options.device)

    @cached_property
    def transcriber(self) -> Transcriber:
        """Loaded, and the first time downloaded, when free speech needs it."""
        require_extra("transformers", "free", "free speech")
        from capl.transcription.whisper import Whisper

        return self._origin.transcriber if self._origin else Whisper(self.options.transcriber, self.recognizer.device)

    def transcription(self, transcriber: Transcriber) -> Transcription:
        model = self.analysis(FreeSpeechAnalysis).model
        return Transcription(transcriber, self.align, self.dictionary, model, self._least_match)

    @cached_property
    def device_kind(self) -> str:
        """Such as "cpu" or "cuda", found without loading the recognizer. It decides the recognizer's arithmetic."""
        if self.options.device != "auto":
            return self.options.device.partition(":")[0]
        return choose_device("auto").type

    def for_pack(self, l1: str | None = None, accent: str | None = None) -> Self:
        """A pipeline for another first language or native accent that shares this one's recognizer."""
        l1, accent = self.plugins.l1_code(l1) if l1 else self.pack.l1, accent_code(accent or self.options.accent)
        if (l1, accent) == (self.pack.l1, self.options.accent):
            return self
        if (l1, accent) not in self._variants:
            levels = self.options.levels if l1 == self.pack.l1 else None  # a level model is fitted for one pack
            other = type(self)(replace(self.options, l1=l1, accent=accent, levels=levels))
            other._origin = self
            self._variants[l1, accent] = other
        return self._variants[l1, accent]

    def analysis(self, kind: type[Kind]) -> Kind:
        return next(analysis for analysis in self.analyses if isinstance(analysis, kind))

    def assess(
        self,
        audio: Audio,
        text: str | None = None,
        *,
        sample_rate: int = RATE,
        speaker: str | None = None,
        phones: ReferencePhones | None = None,
        role: str | None = None,
        free: bool | None = None,
    ) -> Assessment:
        """Assess a file by its path, bytes or file object, or an array sampled at `sample_rate`.

        `phones` gives each written word's reference phones in ARPAbet or IPA, or None to look the word up.
        `role` is the speaker label of a dialogue whose lines are graded.
        `free` speech needs no text. One that is given is its mended transcript.
        Input that cannot be assessed raises CaplError.
        """
        result = self.finish(self.prepare(_samples(audio, sample_rate), text, phones, role, free))
        if isinstance(audio, str | PathLike):
            result = replace(result, id=path_text(Path(audio).stem), audio=path_text(Path(audio)))
        return replace(result, speaker=speaker)

    __call__ = assess

    def prepare(
        self,
        samples: np.ndarray,
        text: str | None,
        phones: ReferencePhones | None = None,
        role: str | None = None,
        free: bool | None = None,
    ) -> Prepared:
        free = self.options.free if free is None else free
        if text is None and not free:
            raise CaplError("give the text that was read, or assess the recording as free speech", "text_missing")
        text = text or ""
        if free and (role or (phones and not text.strip())):
            raise CaplError("free speech has no roles, and reference phones need its transcript")
        words = () if free and not text.strip() else read_words(text, self.dictionary, phones)
        if role:
            in_role(text, words, role)  # refuses an unknown one before the recognizer runs
        speech = find_speech(samples)
        if not self.folder.hears_room:
            check_noise_floor(speech)
        check_text_length(speech, words)
        require_cutter(speech.seconds)
        return Prepared(text, words, samples, speech, role=role or None, transcribed=free)

    def finish(
        self,
        prepared: Prepared,
        emissions: Emissions | None = None,
        arithmetic: str | None = None,
        recognizer: Recognizer | None = None,
    ) -> Assessment:
        """Every step after `prepare`. A batch brings its `recognizer` along, with its `emissions` and `arithmetic`."""
        if emissions is None:
            recognizer, arithmetic = self.recognizer, self.recognizer.arithmetic
            emissions = recognizer([prepared.speech.samples])[0]
        options: dict = {"arithmetic": arithmetic}
        if prepared.words:
            result = self.analyse(self.align(prepared, emissions, recognizer))
        else:
            prepared, emissions = at_one_level(prepared, emissions, recognizer)
            result = self.analyse(self.transcribe(prepared, emissions))
            options["transcriber"] = public_name(self.options.transcriber)
        return replace(result, options=result.options | options)

    def align(self, prepared: Prepared, emissions: Emissions, recognizer: Recognizer | None = None) -> AlignedReading:
        return align_recording(prepared, emissions, self.finder, self.folder.manifest.costs, self._limits, recognizer)

    def transcribe(
        self, prepared: Prepared, emissions: Emissions, transcriber: Transcriber | None = None
    ) -> AlignedReading:
        """In place of `align`, for free speech with no text."""
        check_sound(Judged.of(prepared.speech, emissions), emissions, self._limits)
        return self.transcription(transcriber or self.transcriber)(prepared, emissions)

    def analyse(self, reading: AlignedReading) -> Assessment:
        check_reading(reading, self._limits, self._least_match)
        result, other = self._analysed(reading), reading.other_voice
        if other and other.parts and not other.alignment.match.is_below(self._least_match):
            check_voices(result, self._analysed(other))
        return result

    def _analysed(self, reading: AlignedReading) -> Assessment:
        result = self.blank_result(reading)
        for analysis in self.analyses:
            result = analysis(reading, result)
        return result

    def blank_result(self, reading: AlignedReading) -> Assessment:
        """What the analyses fill in. It says what made it, so that a study can cite that."""
        return Assessment(
            text=reading.text,
            duration=round(reading.speech.duration, 3),
            l1=self.pack.l1,
            accent=self.options.accent,
            capl=__version__,
            recognizer=self.folder.recognizer,
            models=dict(self.models),
            options=dict(self._described_options),
            notes=self._notes,
        )

    def pool(self, results: Iterable[Assessment]) -> list[SpeakerSummary]:
        """One summary for each speaker, from the counts of all their recordings."""
        return [self.diagnoser.summary(*entry) for entry in tally_speakers(results).items()]

    def fingerprint(self) -> str:
        """Changes with anything but the recording that could change a result."""
        packages = (Path(__file__).parent, Path(capl_lexicon.__file__).parent)
        files = (path for package in packages for path in package.rglob("*.*") if path.suffix in _SOURCE_SUFFIXES)
        code = sorted(path for path in files if path.parent != DEFAULT_FOLDER)  # `models` has the folder that is in use
        transcriber = self.options.free and self.options.transcriber
        parts = (self.pack.l1, self.options.accent, self.device_kind, self.models, transcriber)
        return digest(*parts, *map(file_digest, [*self.options.plugins, *code]))

    def _model_hashes(self) -> dict[str, str]:
        levels, words_model, lexicon = self.diagnoser.model, self.options.words_model, self.options.lexicon
        hashes = {
            "recognizer": self.folder.recognizer,
            "folder": self.folder.fingerprint(),
            "plugins": self.plugins.fingerprint(),
            "levels": digest(levels.describe()) if levels else None,
            "words_model": file_digest(words_model) if words_model else None,
            "lexicon": file_digest(lexicon) if lexicon else None,
        }
        return {name: value for name, value in hashes.items() if value}


def _samples(audio: Audio, sample_rate: int) -> np.ndarray:
    if isinstance(audio, str | PathLike):
        return load_audio(Path(audio))
    if hasattr(audio, "read"):
        audio = audio.read()  # an upload or a pipe may not be able to seek
    if isinstance(audio, bytes | bytearray | memoryview):
        return decode(BytesIO(audio), "the recording")
    return from_array(audio, sample_rate)


def load(
    l1: str = DEFAULT_L1,
    *,
    accent: str = DEFAULT_ACCENT,
    plugins: Iterable[File] = (),
    model: File | None = None,
    device: str = "auto",
    levels: File | None = None,
    words_model: File | None = None,
    lexicon: File | None = None,
    free: bool = False,
    transcriber: File = DEFAULT_TRANSCRIBER,
) -> Pipeline:
    """Load the models. The arguments are those of the command line's options."""
    options = Options(
        l1=l1,
        accent=accent,
        plugins=tuple(map(Path, plugins)),
        model=str(model) if model else None,
        device=device,
        levels=Path(levels) if levels else None,
        words_model=Path(words_model) if words_model else None,
        lexicon=Path(lexicon) if lexicon else None,
        free=free,
        transcriber=str(transcriber),
    )
    pipeline = Pipeline(options)
    _ = pipeline.recognizer
    return pipeline
