"""Speaks the training texts in many synthetic voices and invented accents."""

from typing import NamedTuple

from capl.lab.train.graph import Stage
from capl.lab.train.work import Work
from capl.voices.synthesis import Style, accented_phrases, write_speech

_KOKORO, _PIPER = "kokoro:{voices}/train", "piper:en_US-ljspeech-medium"


class Part(NamedTuple):
    """A few minutes each, so that a kill loses little."""

    seed: int
    voice: str
    minutes: float
    style: Style = "phrases"

    @property
    def folder(self) -> str:
        return f"{self.seed:02}"


PARTS = (
    *(Part(seed, _KOKORO, 3) for seed in range(3)),
    *(Part(seed, _KOKORO, 2, "words") for seed in (3, 4)),
    *(Part(seed, "kokoro:{voices}/japanese", 2, "katakana") for seed in (5, 6)),
    Part(7, _KOKORO, 2, "katakana"),
    Part(8, f"{_KOKORO}/b*.bin", 3, "british"),
    Part(9, _PIPER, 6),
    Part(10, _PIPER, 4, "words"),
    Part(11, _PIPER, 2, "katakana"),
    Part(12, "piper:en_GB-cori-high", 3, "british"),
    Part(13, "flite:slt", 2),
    Part(14, "flite:rms", 2),
    Part(15, "flite:awb", 2),
    Part(16, "espeak:en-us", 2),
    Part(17, "flite:slt", 2, "words"),
    Part(18, "flite:rms", 2, "words"),
    Part(19, "flite:awb", 1, "words"),
)


def run(work: Work) -> None:
    texts = [recording.text for recording in (*work.data.natives, *(rated.recording for rated in work.data.learners))]

    def speak(part: Part) -> None:
        if not (work.speech / part.folder / "speech.jsonl").exists():
            phrases = accented_phrases(part.voice.format(voices=work.voices), texts, part.style, part.seed)
            write_speech(phrases, part.minutes * work.scale, work.speech / part.folder)

    list(work.map(speak, PARTS, "Speaking"))


STAGE = Stage("speech", run, ("speech",), ("speechocean762", "librispeech"), ("voices",), {"parts": PARTS})
