"""Tries each drill word in the model voice. The word must pass its drill, and its partner must fail."""

import io
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from capl.core.errors import CaplError
from capl.core.files import digest, write_atomically
from capl.core.frames import RATE
from capl.core.progress import say
from capl.lab.train.graph import Stage
from capl.lab.train.work import Work
from capl.packs.hooks import Plugins
from capl.packs.pack import OTHER
from capl.pipeline import Pipeline
from capl.report.wording import Wording
from capl.text.pronunciation import Pronunciation
from capl.voices.model_voice import ModelVoice
from capl.web.drills import Drills, Focus, Sound
from capl.web.exercises import Exercise
from capl.web.unfit_words import UNFIT_FILE, UnfitWords
from capl.web.verdicts import Verdict, judge

Verdicts = tuple[Verdict, Verdict]  # on a word, and on its partner
FAIR: Verdicts = ("gone", "still")


def verdict_on(pipeline: Pipeline, exercise: Exercise, samples: np.ndarray) -> Verdict:
    try:
        result = pipeline(np.pad(samples, RATE // 4), exercise.text)
    except CaplError:
        result = None
    return judge(exercise, result, Wording(pipeline.pack, accent=pipeline.options.accent)).verdict


@dataclass(frozen=True)
class Trial:
    pipeline: Pipeline
    type: str
    exercise: Exercise
    word: Sound
    partner: Sound

    def verdicts(self, cache: Path, voice: int = 0) -> Verdicts:
        speaker = ModelVoice(self.pipeline.dictionary, voice)
        spoken = (_spoken(speaker, sound, cache) for sound in (self.word, self.partner))
        word, partner = (verdict_on(self.pipeline, self.exercise, samples) for samples in spoken)
        return word, partner


def _spoken(voice: ModelVoice, sound: Sound, cache: Path) -> np.ndarray:
    """Kept, since a word takes a second or two to speak, and the packs share words."""
    path = cache / "drill-words" / f"{digest(voice.name, sound.ipa)}.npy"
    if not path.exists():
        np.save(buffer := io.BytesIO(), voice.speak_word(Pronunciation.parse(sound.text, sound.phones)))
        write_atomically(path, buffer.getvalue())
    return np.load(path)


def trials(pipeline: Pipeline, drills: Drills) -> Iterator[Trial]:
    for name in (name for name in pipeline.pack.types if name != OTHER):
        for word, partner in drills.all_words(name):
            yield Trial(pipeline, name, drills.exercise(Focus(name), word.text), word, partner)


def summary(verdicts: Sequence[Verdicts]) -> str:
    counts = Counter(
        f"{who} {verdict}" for own in verdicts for who, verdict in zip(("word", "partner"), own, strict=True)
    )
    return f"Of {len(verdicts)}: " + ", ".join(f"{name} {n / len(verdicts):.1%}" for name, n in sorted(counts.items()))


def run(work: Work) -> None:
    """Another word takes the place of each unfit one, and is tried in the next round."""
    first, tried = work.cached().pipeline, dict[tuple[str, str], Verdicts]()
    unfit = UnfitWords(first.folder.recognizer)
    while True:
        offered = {
            (trial.type, trial.word.text): trial
            for own in map(first.for_pack, first.plugins.packs)
            for trial in trials(own, Drills(own.pack, own.finder, own.dictionary, unfit))
        }
        if not (new := [key for key in list(offered)[:: max(1, round(1 / work.scale))] if key not in tried]):
            break
        verdicts = list(work.map(lambda own: own.verdicts(work.cache), [offered[key] for key in new], "Trying drills"))
        say(summary(verdicts))
        tried |= zip(new, verdicts, strict=True)
        by_error = defaultdict(list)
        for name, word in sorted(key for key, own in tried.items() if own != FAIR):
            by_error[name].append(word)
        unfit = replace(unfit, by_error=by_error)
    unfit.save(work.model / UNFIT_FILE)


STAGE = Stage(
    "drill-words",
    run,
    (f"model/{UNFIT_FILE}",),
    after=("decisions", "delivery"),
    choices=lambda work: Plugins().fingerprint(),
)
