"""A drill's verdicts on speech that had no part in choosing its words."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import typer
from praatio import textgrid

import capl
from capl.audio.decoding import load_audio
from capl.core.frames import RATE
from capl.lab.experiment.cached import CachedPipeline
from capl.lab.train.drill_words import trials, verdict_on
from capl.packs.pack import OTHER
from capl.packs.pairs import minimal_pairs, practice_words
from capl.practice.drills import Drills, Focus
from capl.text.pronunciation import Pronunciation
from capl.voices.model_voice import ModelVoice

SHORTEST = 0.25  # seconds; a word in a drill is not hurried

app = typer.Typer()


@app.command()
def voice(l1: str = "ja", accent: str = "us", every: int = 1) -> None:
    """The drill's words and their partners, in the model voice."""
    pipeline = capl.load(l1, accent=accent, device="cpu")
    drills, speaker, verdicts = Drills.of(pipeline), ModelVoice(pipeline.dictionary), Counter[str]()
    for trial in [trial for name in pipeline.pack.types if name != OTHER for trial in trials(drills, name)][::every]:
        for who, sound in (("word", trial.word), ("partner", trial.partner)):
            samples = speaker.speak_word(Pronunciation.parse(sound.text, sound.phones))
            verdicts[f"{who} {verdict_on(CachedPipeline(pipeline), trial.exercise, samples)}"] += 1
    print(sorted(verdicts.items()))


def spoken_words(folder: Path) -> Iterator[tuple[str, np.ndarray]]:
    for audio in sorted(folder.rglob("*.opus")):
        samples = load_audio(audio)
        for start, end, word in textgrid.openTextgrid(str(audio.with_suffix(".TextGrid")), False).getTier("words"):
            if end - start >= SHORTEST:
                yield word.lower(), samples[int(start * RATE) : int(end * RATE)]


@app.command()
def natives(folder: Path) -> None:
    """Words cut from sentences by their TextGrids, under the right and the wrong prompt."""
    pipeline = capl.load(device="cpu")
    drills, prompts = Drills.of(pipeline), defaultdict(list)
    for error in pipeline.pack.errors:
        for word, partner in minimal_pairs(error, (), len(practice_words())):
            prompts[word].append(("word", error.type, word))
            prompts[partner].append(("partner", error.type, word))
    verdicts = Counter(
        f"{who} {verdict_on(CachedPipeline(pipeline), drills.exercise(Focus(name), prompt), samples)}"
        for word, samples in spoken_words(folder)
        for who, name, prompt in prompts[word]
    )
    print(sorted(verdicts.items()))


if __name__ == "__main__":
    app()
