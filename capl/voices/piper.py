"""Piper's voices."""

import json

import numpy as np

from capl.audio.decoding import resample
from capl.core.phones import TABLE
from capl.models.hub import fetched
from capl.voices.voice import HEARD_AS, Phrase, spell

_REPOSITORY, _REVISION = "rhasspy/piper-voices", "787e2bde51f316fdd6727dbe37b765f37c766413"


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
        import onnxruntime

        locale, _, rest = name.partition("-")
        path = f"{locale[:2]}/{locale}/{rest.replace('-', '/')}/{name}.onnx"
        with fetched(_REPOSITORY, f"{path}.json", _REVISION) as file:
            self._config = json.loads(file.read_text("utf-8"))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        with fetched(_REPOSITORY, path, _REVISION) as file:
            self._session = onnxruntime.InferenceSession(file, options)

    def speak(self, phrase: Phrase, slowness: float, rng: np.random.Generator | None) -> np.ndarray:
        words = ["".join(spell(word, self._SYMBOLS, {"1": "ˈ", "2": "ˌ"})) for word in phrase]
        text = " ".join("ðə" if word == "ðɐ" else word for word in words)
        ids = self._config["phoneme_id_map"]
        tokens = [number for symbol in f"^{text}." for number in ids[symbol] + ids["_"]] + ids["$"]
        timbre, rhythm = (rng.uniform(0.4, 0.7), rng.uniform(0.3, 0.7)) if rng else (0, 0)
        scales = np.array([timbre, slowness, rhythm], np.float32)
        inputs = {"input": np.array([tokens]), "input_lengths": np.array([len(tokens)]), "scales": scales}
        return resample(self._session.run(None, inputs)[0].ravel(), self._config["audio"]["sample_rate"])
