"""A Hugging Face CTC phoneme checkpoint as the recognizer. Its tokens' probabilities become those of our phones."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path
from pickle import UnpicklingError

import numpy as np
import torch

from capl.core.emissions import Emissions
from capl.core.errors import SetupError
from capl.core.files import read_text
from capl.core.frames import frame_count
from capl.core.phones import BLANK, LABEL_OF, LABELS, PHONES, from_symbol
from capl.core.progress import say
from capl.recognizer.devices import Device

_SILENCES = {"|", "", "sil", "sp", "spn", "h#", "pau", "epi", "ˈ", "ˌ", "ː", "bcl", "dcl", "gcl", "kcl", "pcl", "tcl"}
# Vocabularies often lack these. The nearest phone then answers for them.
_STAND_INS = {"AO": "AA", "ZH": "SH"}
_AS_IN_THE_DICTIONARY = {"oːɹ": ("AO", "R"), "əl": ("AH", "L")}  # eSpeak's "more" and "little"
_FLOOR = -30.0
_FAINT = 0.01  # a token of several phones is spread out only where its probability is higher


class CheckpointRecognizer:
    def __init__(self, folder: Path, name: str, device: Device) -> None:
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.device, self.arithmetic = device, "float32"
        try:
            blank = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False).pad_token_id or 0
            self._vocabulary = Vocabulary(json.loads(read_text(folder / "vocab.json")), blank)
            # The one pickle that capl opens. Weights-only loading builds tensors, and runs none of a file's code.
            model = transformers.AutoModelForCTC.from_pretrained(folder, weights_only=True, trust_remote_code=False)
        except UnpicklingError as error:
            raise SetupError(f"cannot use the model {name}: its weights file holds more than plain weights") from error
        except Exception as error:  # each kind of damage has its own, from several libraries
            reason = str(error).strip().partition("\n")[0] or repr(error)
            raise SetupError(f"cannot use the model {name}: {reason}") from error
        self._model = model.to(device).eval()
        if foreign := self._vocabulary.foreign:
            say(f"{name}: these tokens are no English sounds, so the next likeliest stand in: {' '.join(foreign)}")

    @torch.no_grad()
    def __call__(self, recordings: Sequence[np.ndarray]) -> list[Emissions]:
        # One at a time: padding changes the output of checkpoints that normalise over time.
        return [self._recognize(samples) for samples in recordings]

    def _recognize(self, samples: np.ndarray) -> Emissions:
        logits = self._model(torch.from_numpy(samples)[None].to(self.device, self._model.dtype)).logits[0].float()
        frames = frame_count(len(samples))
        nearest = np.arange(frames) * len(logits) // frames
        token_probs = logits.softmax(dim=1).cpu().numpy()[nearest]
        log_probs = self._vocabulary.log_probs(token_probs)
        return Emissions(log_probs, log_probs, np.zeros((frames, 0), np.float16), np.zeros((frames, 3)))


class Vocabulary:
    def __init__(self, tokens: Mapping[str, int], blank: int) -> None:
        is_arpabet = {"aa", "iy", "sh"} <= {token.lower().rstrip("012") for token in tokens}
        self.columns: list[list[int]] = [[] for _ in LABELS]  # for each of our labels, those that stand for it
        self.sequences: dict[int, list[int]] = {}  # the labels of each column that stands for several phones
        self.foreign: list[str] = []  # tokens that are no English sounds
        for token, column in tokens.items():
            if column == blank or token.strip().lower() in _SILENCES or token[0] + token[-1] in ("<>", "[]"):
                self.columns[BLANK].append(column)
                continue
            labels = [LABEL_OF[phone] for phone in token_phones(token, is_arpabet)]
            if not labels:
                self.foreign.append(token)
            elif len(labels) == 1:
                self.columns[labels[0]].append(column)
            else:
                self.sequences[column] = labels
        self.columns[BLANK] = sorted({blank, *self.columns[BLANK]})
        for phone, stand_in in _STAND_INS.items():
            self.columns[LABEL_OF[phone]] = self.columns[LABEL_OF[phone]] or self.columns[LABEL_OF[stand_in]]
        if missing := [phone for phone in PHONES if not self.columns[LABEL_OF[phone]] and phone != "DX"]:
            raise SetupError(
                f"its vocabulary cannot be mapped to English phones: it has no symbol for {' '.join(missing)}. "
                "Choose a checkpoint that emits whole IPA or ARPAbet phonemes, not letters"
            )

    def log_probs(self, token_probs: np.ndarray) -> np.ndarray:
        """[frames, tokens] -> [frames, labels]. A foreign token's share goes to the sounds that were next likeliest."""
        probs = np.stack([token_probs[:, own].sum(axis=1) for own in self.columns], axis=1)
        for column, labels in self.sequences.items():
            _spread(token_probs[:, column], labels, probs)
        probs = probs.clip(min=np.exp(_FLOOR))
        return np.log(probs / probs.sum(axis=1, keepdims=True)).astype(np.float32)


def token_phones(token: str, is_arpabet: bool = False) -> list[str]:
    """Empty if any part of the token is no English phone."""
    if is_arpabet:
        parts = [from_symbol(part) or "" for part in re.split(r"[\s_+-]+", token.strip().upper())]
        return parts if all(parts) else []
    if len(token) > 1 and token != token.lower() and not from_symbol(token):
        return []  # SAMPA, in which "tS" is not T and S
    phones = _AS_IN_THE_DICTIONARY.get(token) or _fewest_phones(token.strip())
    return [phone for phone, _ in groupby(phones)]  # a doubled symbol is one long sound


@cache
def _fewest_phones(symbols: str) -> tuple[str, ...]:
    if phone := from_symbol(symbols):
        return (phone,)
    cuts = ((from_symbol(symbols[:cut]), _fewest_phones(symbols[cut:])) for cut in range(len(symbols) - 1, 0, -1))
    return min(((first, *rest) for first, rest in cuts if first and rest), key=len, default=())


def _spread(own: np.ndarray, labels: list[int], probs: np.ndarray) -> None:
    """Adds a token's probabilities to `probs`, where each of its phones needs a frame to itself.

    A CTC model gives a token one spike among blank frames, so its phones take the blank frames beside the spike.
    """
    is_heard = (own > _FAINT) & (len(own) >= len(labels))
    probs[~is_heard, labels[0]] += own[~is_heard]
    edges = np.flatnonzero(np.diff(is_heard, prepend=False, append=False))
    for start, end in edges.reshape(-1, 2):
        peak = start + int(own[start:end].argmax())
        room = probs[:, BLANK] + own
        places = range(min(peak, len(own) - len(labels)), max(0, peak - len(labels) + 1) - 1, -1)
        first = max(places, key=lambda place: room[place : place + len(labels)].sum())
        after = first + len(labels)
        probs[start:first, labels[0]] += own[start:first]
        probs[after:end, labels[-1]] += own[after:end]
        probs[first:after, BLANK] = (room[first:after] - own[peak]).clip(min=0)
        probs[np.arange(first, after), labels] += own[peak]
