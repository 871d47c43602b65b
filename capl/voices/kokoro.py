"""Kokoro's voices. Each is a file of style vectors, whose name starts with a letter for its language."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from capl.audio.decoding import resample
from capl.core.errors import CaplError
from capl.core.frames import HOP, RATE
from capl.core.phones import TABLE
from capl.models.hub import fetched
from capl.voices.engines import HEARD_AS, STRESS_MARKS, Phrase, downloaded_session, spell

_REPOSITORY, _REVISION = "onnx-community/Kokoro-82M-v1.0-ONNX", "1939ad2a8e416c0acfeecc08a694d14ef25f2231"
_RATE = 24_000
_STYLE_SIZE = 256
_US, _BRITISH, _KANA_VOICE = "a", "b", "j"

SHORT_PHRASE = 16  # symbols; a shorter one needs `speak_alone`
# The voices that pause after a sentence. In the others, `speak_alone` may cut into the word.
PAUSING = {"af_alloy", "af_bella", "af_heart", "af_nicole", "af_sky", "am_echo", "am_santa"}
PAUSING |= {"bm_george", "bm_lewis"}
_LEAD_IN, _LEAD_IN_FRAMES = "ˈOnli wˈʌn mˈɔɹ.", 60  # "Only one more.", and the most frames that it and its pause take
_MARGIN = RATE // 8  # samples of silence kept around each phrase

_ENGLISH = {phone: row["ipa"] for phone, row in TABLE.items()}
_ENGLISH |= {"EY": "A", "AY": "I", "OW": "O", "AW": "W", "OY": "Y", "CH": "ʧ", "JH": "ʤ"}
_ENGLISH |= {"AH0": "ə", "ER": "ɜɹ", "ER0": "əɹ"}
_BRITISH_ENGLISH = _ENGLISH | {vowel: vowel for vowel in HEARD_AS}
_BRITISH_ENGLISH |= {"AE": "a", "OW": "Q", "eə": "ɛː", "IY": "iː", "IY0": "i", "UW": "uː"}
# Most languages have plain vowels where English glides, and some trill their r.
_FOREIGN = _ENGLISH | {"AA": "a", "EY": "e", "OW": "o", "AY": "aɪ", "AW": "aʊ"}
_TRILLED = _FOREIGN | {"DX": "r"}
_KANA = _FOREIGN | {"EH": "e", "EY": "eː", "AY": "ai", "AW": "aɯ", "OY": "oi", "UH": "ɯ", "UW": "ɯ", "IH": "i"}
_KANA |= {"SH": "ɕ", "CH": "ʨ", "JH": "ʥ", "F": "ɸ"}


@cache
def _model() -> tuple[Any, dict[str, int]]:
    with fetched(_REPOSITORY, "tokenizer.json", _REVISION) as path:
        vocabulary = json.loads(path.read_text("utf-8"))["model"]["vocab"]
    return downloaded_session(_REPOSITORY, "onnx/model.onnx", _REVISION), vocabulary


def read_styles(path: Path) -> np.ndarray:
    """[token counts, 256]: a voice has a style for each length of text."""
    return np.fromfile(path, np.float32).reshape(-1, _STYLE_SIZE)


def _written(phrase: Phrase, symbols: dict[str, str], stress_marks: dict[str, str]) -> str:
    return " ".join("".join(spell(word, symbols, stress_marks)) for word in phrase) + "."


def speak_symbols(symbols: str, styles: np.ndarray, slowness: float) -> np.ndarray:
    """16 kHz speech for a text in Kokoro's own symbols, with punctuation, of up to 510 characters."""
    session, vocabulary = _model()
    inputs = {
        "input_ids": np.array([[0, *(vocabulary[symbol] for symbol in symbols), 0]]),
        "style": styles[None, len(symbols) - 1].astype(np.float32),
        "speed": np.array([1 / slowness], np.float32),
    }
    return resample(session.run(None, inputs)[0].ravel(), _RATE)


def speak_alone(symbols: str, styles: np.ndarray) -> np.ndarray:
    """Given a word alone, Kokoro says "seat-uh" for "seat". After another sentence, it says the word well."""
    samples = speak_symbols(f"{_LEAD_IN} {symbols}", styles, 1)
    return trimmed(samples[_end_of_lead_in(samples) :])


def _end_of_lead_in(samples: np.ndarray) -> int:
    """The bottom of the first pause. The lead-in has no stop consonant that could be taken for one."""
    levels = samples[: len(samples) // HOP * HOP].reshape(-1, HOP).std(axis=1)
    first, last = np.flatnonzero(levels > 0.2 * levels.max())[[0, -1]]
    after = levels[first : min(first + _LEAD_IN_FRAMES, last + 1)]  # the silence after the word is no pause
    at = first + int(np.argmax(after <= max(0.02 * levels.max(), after.min())))
    while at + 1 < len(levels) and levels[at + 1] < levels[at]:
        at += 1
    return at * HOP


def trimmed(samples: np.ndarray) -> np.ndarray:
    first, last = np.flatnonzero(np.abs(samples) >= 0.003 * np.abs(samples).max())[[0, -1]]
    return np.pad(samples[first : last + 1], _MARGIN)


class Kokoro:
    """One voice file, a folder of them, or a pattern such as b*.bin. Each phrase gets a new blend of two voices."""

    has_flap = True

    def __init__(self, name: str) -> None:
        path = Path(name)
        pattern = path / "*.bin" if path.is_dir() else path
        files = [path] if path.is_file() else sorted(pattern.parent.glob(pattern.name))
        if not files:
            raise CaplError(f"{name} is neither a Kokoro voice file, such as af_heart.bin, nor a folder of them")
        self._styles = {file.stem: read_styles(file) for file in files}

    def speak(self, phrase: Phrase, slowness: float, rng: np.random.Generator | None) -> np.ndarray:
        rng = rng or np.random.default_rng(0)
        # A British voice would drop the r that its label promises.
        names = [name for name in self._styles if name[0] != _BRITISH] or list(self._styles)
        if is_short := len(_written(phrase, _BRITISH_ENGLISH, STRESS_MARKS)) < SHORT_PHRASE:
            names = [name for name in names if name in PAUSING] or names
        first = str(rng.choice([name for name in names if name[0] == _US] or names))
        second, share = str(rng.choice(names)), rng.uniform(0.2, 1)
        styles = (1 - share) * self._styles[first] + share * self._styles[second]

        symbols, marks = _ENGLISH, STRESS_MARKS
        if first[0] == _KANA_VOICE:
            symbols, marks = _KANA, {}
        elif first[0] == _BRITISH:
            symbols = _BRITISH_ENGLISH
        elif second[0] not in (_US, _BRITISH) and rng.random() < share:
            symbols = _TRILLED if rng.random() < 0.4 else _FOREIGN
        text = _written(phrase, symbols, marks)
        return speak_alone(text, styles) if is_short else speak_symbols(text, styles, slowness)
