"""Synthetic voices speak given phones, so any error can be spoken. These are Piper's, Flite's and eSpeak NG's."""

import io
import json
import shutil
import subprocess
from collections.abc import Sequence
from tempfile import NamedTemporaryFile
from typing import Any, Protocol

import numpy as np

from capl.audio.decoding import decode, resample
from capl.core.errors import CaplError
from capl.core.phones import TABLE, VOWELS
from capl.models.hub import fetched

Phrase = Sequence[Sequence[str]]  # words, each a sequence of ARPAbet symbols with stress digits

# ARPAbet has no symbols for these. Each is labelled with the phones that it sounds most like, so that no phone takes on
# a second sound: the vowel of "bird" has no R, and that of "lot" is rounded.
HEARD_AS = {"ɒ": "AO", "ɑː": "AA", "ɔː": "AO", "ɜː": "AH", "ɪə": "IH AH", "eə": "EH", "ʊə": "UH AH", "ə": "AH"}
STRESS_MARKS = {"1": "ˈ", "2": "ˌ"}
_REPOSITORY, _REVISION = "rhasspy/piper-voices", "787e2bde51f316fdd6727dbe37b765f37c766413"


class Voice(Protocol):
    has_flap: bool

    def speak(self, phrase: Phrase, slowness: float, rng: np.random.Generator | None) -> np.ndarray:
        """With no `rng`, the same phrase always sounds the same."""


def spell(word: Sequence[str], symbols: dict[str, str], stress_marks: dict[str, str]) -> list[str]:
    """Each phone's symbol, looked up with the next phone, then with its stress digit, then alone."""
    spelled = []
    for symbol, following in zip(word, [*word[1:], "#"], strict=True):
        phone = symbol.rstrip("012")
        keys = (f"{symbol} {following}", f"{phone} {following}", symbol, phone)
        spelled.append(stress_marks.get(symbol[-1], "") + next(symbols[key] for key in keys if key in symbols))
    return spelled


def downloaded_session(repository: str, filename: str, revision: str) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    with fetched(repository, filename, revision) as path:
        return onnxruntime.InferenceSession(path, options)


class Piper:
    """These voices learned from British transcriptions, even the American ones.

    They read ɑː and ɔː as "ar" and "or" and a final ə as "er", and they drop ɚ and ɾ.
    """

    has_flap = False
    _SYMBOLS = {phone: row["ipa"] for phone, row in TABLE.items()} | {
        "AA": "ɒ",
        "AA R": "ɑː",
        "AO": "ɒ",
        "AO R": "ɔː",
        "AO L": "ɔː",
        "AE": "a",
        "OW": "əʊ",
        "AH0": "ə",
        "AH0 #": "ɐ",
        "ER": "ɜː",
        "ER0": "əɹ",
        "IY": "iː",
        "IY0 #": "i",
        "UW": "uː",
        **{vowel: vowel for vowel in HEARD_AS},
        "ɪə": "iə",
    }

    def __init__(self, name: str) -> None:
        locale, _, rest = name.partition("-")
        path = f"{locale[:2]}/{locale}/{rest.replace('-', '/')}/{name}.onnx"
        with fetched(_REPOSITORY, f"{path}.json", _REVISION) as file:
            self._config = json.loads(file.read_text("utf-8"))
        self._session = downloaded_session(_REPOSITORY, path, _REVISION)

    def speak(self, phrase: Phrase, slowness: float, rng: np.random.Generator | None) -> np.ndarray:
        words = ["".join(spell(word, self._SYMBOLS, STRESS_MARKS)) for word in phrase]
        text = " ".join("ðə" if word == "ðɐ" else word for word in words)
        ids = self._config["phoneme_id_map"]
        tokens = [number for symbol in f"^{text}." for number in ids[symbol] + ids["_"]] + ids["$"]
        timbre, rhythm = (rng.uniform(0.4, 0.7), rng.uniform(0.3, 0.7)) if rng else (0, 0)
        scales = np.array([timbre, slowness, rhythm], np.float32)
        inputs = {"input": np.array([tokens]), "input_lengths": np.array([len(tokens)]), "scales": scales}
        return resample(self._session.run(None, inputs)[0].ravel(), self._config["audio"]["sample_rate"])


def _run(*command: str) -> np.ndarray:
    if not shutil.which(command[0]):
        raise CaplError(f"this voice needs the program {command[0]}; install it with your package manager")
    return decode(io.BytesIO(subprocess.run(command, check=True, capture_output=True).stdout), command[0])


class Flite:
    has_flap = False

    def __init__(self, name: str) -> None:
        self._name = name

    def speak(self, phrase: Phrase, slowness: float, rng: np.random.Generator | None) -> np.ndarray:
        # Made-up words in a lexicon of their own: given bare phones, flite finds no syllables and mumbles.
        names = [f"bab{chr(97 + index // 26)}a{chr(97 + index % 26)}a" for index in range(len(phrase))]
        entries = [f"{name} : {' '.join(map(self._symbol, word))}\n" for name, word in zip(names, phrase, strict=True)]
        with NamedTemporaryFile("w") as lexicon:
            lexicon.writelines(entries)
            lexicon.flush()
            options = ("-voice", self._name, "-add_lex", lexicon.name, "--setf", f"duration_stretch={slowness:.2f}")
            return _run("flite", *options, "-t", " ".join(names), "-o", "/dev/stdout")

    @staticmethod
    def _symbol(symbol: str) -> str:
        return "ax0" if symbol == "AH0" else symbol.lower().replace("2", "1")


class Espeak:
    has_flap = True
    _SYMBOLS = {phone: phone.lower() for phone in TABLE if phone not in VOWELS} | {
        "AA": "A:",
        "AE": "a",
        "AH": "V",
        "AH0": "@",
        "AO": "O:",
        "AW": "aU",
        "AY": "aI",
        "EH": "E",
        "ER": "3:",
        "ER0": "3",
        "EY": "eI",
        "IH": "I",
        "IY": "i:",
        "OW": "oU",
        "OY": "OI",
        "UH": "U",
        "UW": "u:",
        "DX": "*",
        "CH": "tS",
        "DH": "D",
        "HH": "h",
        "JH": "dZ",
        "NG": "N",
        "SH": "S",
        "TH": "T",
        "Y": "j",
        "ZH": "Z",
    }
    _TIMBRES = ("m1", "m2", "m3", "m4", "m7", "f1", "f2", "f3", "f4", "klatt", "klatt2")

    def __init__(self, name: str) -> None:
        self._name = name

    def speak(self, phrase: Phrase, slowness: float, rng: np.random.Generator | None) -> np.ndarray:
        text = " ".join("|".join(spell(word, self._SYMBOLS, {"1": "'", "2": ","})) for word in phrase)
        rng = rng or np.random.default_rng(0)
        voice = f"{self._name}+{rng.choice(self._TIMBRES)}"
        speed, pitch = str(round(165 / slowness)), str(rng.integers(25, 75))
        return _run("espeak-ng", "-v", voice, "-s", speed, "-p", pitch, "--stdout", f"[[{text}]]")
