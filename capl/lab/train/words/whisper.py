"""Whisper as a listener: the probability that it writes each word of a known text.

One transcript would give one vote for a word. The probability is the share of all the transcripts that Whisper might
sample, given the right words so far, and it takes a single pass of the decoder (teacher forcing).
"""

import itertools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
import transformers

from capl.core.frames import RATE
from capl.models.hub import snapshot
from capl.recognizer.devices import CPU
from capl.text.cmudict import cmudict
from capl.transcription.whisper import PROMPT, fastest_dtype

_NO_STRESS = str.maketrans("", "", "012")


def _sound(token: str) -> str:
    """Equal for homophones, and for one spelling in any letter case."""
    phones = cmudict().get(token.strip().lower()) if token.startswith(" ") else None
    return phones[0].translate(_NO_STRESS) if phones else token.lower()


class Whisper:
    def __init__(self, size: str) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        folder = snapshot(f"openai/whisper-{size}")
        processor = transformers.WhisperProcessor.from_pretrained(folder)
        self._features, self._tokenizer = processor.feature_extractor, processor.tokenizer
        self._model = transformers.WhisperForConditionalGeneration.from_pretrained(folder).to(fastest_dtype(CPU))

        self._pieces = self._tokenizer.batch_decode([[token] for token in range(self._tokenizer.eos_token_id)])
        self._alike = defaultdict(list)
        for token, piece in enumerate(self._pieces):
            self._alike[_sound(piece)].append(token)
        # Punctuation and digits are left out of every choice.
        has_letters = np.array([any(map(str.isalpha, piece)) for piece in self._pieces])
        self._starts_word = has_letters & [piece.startswith(" ") for piece in self._pieces]
        self._continues_word = has_letters & ~self._starts_word

    def _spell(self, word: str, is_first: bool) -> list[int]:
        """In the letter case that takes fewer tokens, which gives most names their capital."""
        cases = (
            [word.capitalize(), word.lower()] if is_first or word.upper() == "I" else [word.lower(), word.capitalize()]
        )
        return min((self._tokenizer.encode(f" {case}", add_special_tokens=False) for case in cases), key=len)

    @torch.no_grad()
    def __call__(self, clip: np.ndarray, sentences: Sequence[Sequence[str]]) -> list[list[float]]:
        """The clip has unit variance, lasts at most 30 seconds, and holds the sentences one after another."""
        tokens, spans = self._tokenizer.convert_tokens_to_ids(PROMPT), []
        for words in sentences:
            for index, word in enumerate(words):
                spans.append((len(tokens), len(tokens := tokens + self._spell(word, index == 0))))
            tokens += self._tokenizer.encode(".", add_special_tokens=False)
        features = self._features(0.05 * clip, sampling_rate=RATE, return_tensors="pt").input_features
        features = features.to(self._model.dtype)
        logits = self._model(features, decoder_input_ids=torch.tensor([tokens]), use_cache=False).logits[0]
        after = logits[:, : len(self._pieces)].float().softmax(dim=1).numpy()  # [token, the next token]

        def chance(start: int, end: int) -> float:
            begins = after[start - 1, self._alike[_sound(self._pieces[tokens[start]])]].sum()
            goes_on = np.prod([after[place - 1, tokens[place]] for place in range(start + 1, end)])
            stops = 1 - after[end - 1] @ self._continues_word
            return float(np.clip(begins / (after[start - 1] @ self._starts_word) * goes_on * stops, 0, 1))

        chances = itertools.starmap(chance, spans)
        return [list(itertools.islice(chances, len(words))) for words in sentences]
