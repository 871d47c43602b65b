"""Synthetic voices, for training, benchmarks and the model voice."""

from collections.abc import Callable

from capl.core.errors import CaplError
from capl.voices.engines import Espeak, Flite, Piper, Voice
from capl.voices.kokoro import Kokoro

_ENGINES: dict[str, Callable[[str], Voice]] = {"kokoro": Kokoro, "piper": Piper, "flite": Flite, "espeak": Espeak}


def load_voice(name: str) -> Voice:
    engine, _, voice = name.partition(":")
    if engine not in _ENGINES or not voice:
        raise CaplError(
            f"unknown voice {name!r}; name one like piper:en_US-john-medium, flite:slt, espeak:en-us, "
            "or kokoro:PATH with a voice file or a folder of them"
        )
    return _ENGINES[engine](voice)
