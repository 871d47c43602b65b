"""A Hugging Face CTC phoneme checkpoint as the recognizer."""

import json
from collections.abc import Sequence
from pathlib import Path
from pickle import UnpicklingError

import numpy as np
import torch

from capl.core.emissions import Emissions
from capl.core.errors import SetupError
from capl.core.files import read_text
from capl.core.frames import frame_count
from capl.core.progress import say
from capl.recognizer.devices import Device
from capl.recognizer.vocabulary import Vocabulary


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
