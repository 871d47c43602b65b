"""Whether scores follow what was said: natives under altered texts, and single words under the wrong prompt."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import typer

from benchmarks.common import Figures, attempt, load, print_means
from capl.audio.augment import noise_without_speech
from capl.core.frames import RATE
from capl.core.result import Assessment
from capl.corpus.recording import Recording
from capl.lab.experiment.cached import CachedPipeline
from capl.lab.experiment.data import Data
from capl.text.word_classes import is_function_word

# What the archive's passage says, and what we write in its place.
_MINIMAL_PAIRS = {"bring": "bling", "things": "sings", "snow": "slow", "peas": "fees", "thick": "sick", "blue": "brew"}
_MINIMAL_PAIRS |= {"cheese": "she's", "snack": "smack", "big": "pig", "frog": "flog", "red": "led", "meet": "mitt"}
_OTHER_WORDS = {"spoons": "baskets", "plastic": "yellow", "Wednesday": "tomorrow"}
_PASSAGE_READERS, _SENTENCES = 12, 80
_SHORTEST_WORD = 0.25  # seconds
_HIGH_SCORE = 40


def altered_passages(natives: Sequence[Recording], cached: CachedPipeline) -> Figures:
    for recording in natives:
        plain = cached.assess(recording).score or 0
        for name, swaps in (("12 minimal pairs", _MINIMAL_PAIRS), ("3 other words", _OTHER_WORDS)):
            text = recording.text
            for said, written in swaps.items():
                text = text.replace(said, written, 1)
            yield f"points lost for {name}", plain - (cached.assess(replace(recording, text=text)).score or 0)


def single_words(natives: Sequence[Recording], cached: CachedPipeline) -> Figures:
    """Each word is cut from its sentence, and heard under its own text and under the last word's."""
    rng, last = np.random.default_rng(0), "strawberry"
    for recording in natives:
        whole = attempt(cached, recording)
        read = [word for word in whole.words if word.status == "read"] if whole else []
        long = [
            w for w in read if (w.end or 0) - (w.start or 0) >= _SHORTEST_WORD and not is_function_word(w.text.lower())
        ]
        if not long:
            continue
        word = long[rng.integers(len(long))]
        cut = np.pad(recording.load()[round((word.start or 0) * RATE) : round((word.end or 0) * RATE)], RATE // 4)
        alone, unrelated = (attempt(cached, recording, text, cut) for text in (word.text, last))
        noise = attempt(cached, recording, word.text, noise_without_speech(rng))
        yield "points between a word alone and in its sentence", abs(_word_score(alone) - (word.score or 0))
        yield "a word alone is refused or replaced", not alone or alone.words[0].status != "read"
        yield f"an unrelated word scores over {_HIGH_SCORE}", _word_score(unrelated) > _HIGH_SCORE
        yield f"noise scores over {_HIGH_SCORE}", _word_score(noise) > _HIGH_SCORE
        last = word.text


def _word_score(result: Assessment | None) -> float:
    return (result.words[0].score or 0) if result else 0


def main(data: Path, cache: Path, model: str | None = None) -> None:
    cached, corpora = load(model, cache), Data(data)
    readers, sentences = [item.recording for item in corpora.archive if item.is_us_native], corpora.natives_test
    print_means(altered_passages(readers[:_PASSAGE_READERS], cached))
    print_means(single_words(sentences[:: max(1, len(sentences) // _SENTENCES)], cached))


if __name__ == "__main__":
    typer.run(main)
