"""Whisper's transcript, with its probability for each word."""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
import transformers
from torch import Tensor

from capl.core.errors import CaplError
from capl.core.frames import RATE
from capl.models.hub import snapshot
from capl.recognizer.devices import Device
from capl.transcription.transcript import Draft, DraftWord

PROMPT = ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]
# With no digits, Whisper spells a number as it was said. With no brackets, it cannot write "[music]".
_PLAIN = re.compile(r" ?[A-Za-z']+|[,.?-]")
_LEVEL = 0.05  # the usual standard deviation of the samples that it was trained on
_TOKENS_A_SECOND, _SPARE_TOKENS = 7, 8  # more than anyone says, so this only stops a loop
_GUESSES = 8  # tokens, among which the chosen one may stand again in another letter case
_CLIPS_AT_ONCE = 4


class _Step(NamedTuple):
    token: int
    probability: float


def fastest_dtype(device: Device) -> torch.dtype:
    """bfloat16 halves the time on a processor that has instructions for it, and is far slower on any other."""
    if device.type == "cuda":
        return torch.float16
    return torch.bfloat16 if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported() else torch.float32


class Whisper:
    def __init__(self, name: str, device: Device) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        folder = Path(name) if Path(name).is_dir() else snapshot(name)
        self._dtype = fastest_dtype(device)
        try:
            processor = transformers.WhisperProcessor.from_pretrained(folder)
            self._model = transformers.WhisperForConditionalGeneration.from_pretrained(folder).to(device, self._dtype)
            self._languages = self._model.generation_config.lang_to_id
        except (OSError, ValueError, AttributeError) as error:
            raise CaplError(f"{name} is not a multilingual Whisper model, such as openai/whisper-small") from error
        tokenizer, self._features = processor.tokenizer, processor.feature_extractor
        self._prompt, self._end = tokenizer.convert_tokens_to_ids(PROMPT), tokenizer.eos_token_id
        self._pieces = [token.replace("Ġ", " ") for token in tokenizer.convert_ids_to_tokens(list(range(self._end)))]
        self._is_barred = torch.ones(self._model.config.vocab_size, dtype=torch.bool, device=device)
        self._is_barred[[self._end, *(at for at, own in enumerate(self._pieces) if _PLAIN.fullmatch(own))]] = False

    def __call__(self, clips: Sequence[np.ndarray]) -> list[Draft]:
        """Each clip has unit variance, and lasts at most 30 seconds."""
        starts = range(0, len(clips), _CLIPS_AT_ONCE)
        return [draft for start in starts for draft in self._drafts(clips[start : start + _CLIPS_AT_ONCE])]

    @torch.inference_mode()
    def _drafts(self, clips: Sequence[np.ndarray]) -> list[Draft]:
        model, device = self._model, self._model.device
        spectra = self._features([_LEVEL * clip for clip in clips], sampling_rate=RATE, return_tensors="pt")
        encoded = model.model.encoder(spectra.input_features.to(device, self._dtype))
        prompt = torch.tensor([self._prompt] * len(clips), device=device)
        room = [_SPARE_TOKENS + _TOKENS_A_SECOND * len(clip) // RATE for clip in clips]
        steps: list[list[_Step]] = [[] for _ in clips]

        def note_step(written: Tensor, logits: Tensor) -> Tensor:
            log_probs = logits.masked_fill(self._is_barred, -np.inf).log_softmax(dim=1)
            log_probs[torch.tensor(room, device=device) <= written.shape[1] - len(self._prompt), self._end] = 1
            best = log_probs.topk(_GUESSES)
            for row, (tokens, values) in enumerate(zip(best.indices.tolist(), best.values.exp().tolist(), strict=True)):
                if self._end not in (tokens[0], written[row, -1]):
                    steps[row].append(self._step(tokens, values))
            return log_probs

        # Whisper's own generate() would add its prompts, timestamps and retries to plain greedy decoding.
        transformers.GenerationMixin.generate(
            model,
            encoder_outputs=encoded,
            decoder_input_ids=prompt,
            max_new_tokens=max(room) + 1,
            logits_processor=transformers.LogitsProcessorList([note_step]),
        )
        english = self._english(model(encoder_outputs=encoded, decoder_input_ids=prompt[:, :1]).logits[:, 0].float())
        return [Draft(tuple(self._words(own)), share) for own, share in zip(steps, english, strict=True)]

    def _step(self, tokens: Sequence[int], probabilities: Sequence[float]) -> _Step:
        spellings = [self._pieces[token].lower() if token < self._end else "" for token in tokens]
        return _Step(tokens[0], float(np.dot(probabilities, [own == spellings[0] for own in spellings])))

    def _english(self, logits: Tensor) -> list[float]:
        return (logits[:, self._prompt[1]] - logits[:, list(self._languages.values())].logsumexp(dim=1)).exp().tolist()

    def _words(self, steps: Sequence[_Step]) -> Iterator[DraftWord]:
        """A hyphen parts two words, so that each is judged alone."""
        pieces = [self._pieces[step.token] for step in steps]
        step_at = np.repeat(np.arange(len(pieces)), list(map(len, pieces)))
        for match in re.finditer(r"([A-Za-z]+(?:'[A-Za-z]+)*)'?([,.?]?)", "".join(pieces)):
            own = steps[step_at[match.start(1)] : step_at[match.end(1) - 1] + 1]
            yield DraftWord(match[1], match[2], math.prod(step.probability for step in own))
