"""Tries each drill word in synthetic voices. The word must pass its drill, and its partner must fail."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from capl.core.errors import CaplError
from capl.core.files import digest, write_atomically
from capl.core.frames import RATE
from capl.core.progress import say
from capl.lab.experiment.cached import CachedPipeline
from capl.lab.train.graph import Stage
from capl.lab.train.work import Work
from capl.packs.hooks import Plugins
from capl.packs.pack import OTHER, STRESS
from capl.practice.drills import UNFIT_FILE, Drills, Focus, Sound, UnfitWords
from capl.practice.exercises import Exercise, Verdict, judge
from capl.report.wording import Wording
from capl.text.pronunciation import Pronunciation
from capl.voices import load_voice
from capl.voices.model_voice import ModelVoice

# Flite speaks thirty times as fast as Kokoro. A word has several tries, so that one voice's flaw does not rule it out.
_QUICK_VOICES = ("flite:slt", "flite:rms")
_SLOW_VOICE = "listening"  # for what Flite cannot say. It is not the model voice, which is kept for measuring.
_SLOWNESS = 1.15  # of a word said with care


@dataclass(frozen=True)
class Trial:
    type: str
    exercise: Exercise
    word: Sound
    partner: Sound

    def is_fair(self, cached: CachedPipeline, speak: Callable[[Sound], np.ndarray]) -> bool:
        verdict = partial(verdict_on, cached, self.exercise)
        return verdict(speak(self.word)) == "gone" and verdict(speak(self.partner)) == "still"

    @property
    def voices(self) -> tuple[str, ...]:
        """In the order of trying. Flite has no flap, hardly moves a stress, and blurs some vowels."""
        return (_SLOW_VOICE,) if self.type == STRESS or "DX" in self.partner.phones else (*_QUICK_VOICES, _SLOW_VOICE)


def trials(drills: Drills, name: str) -> Iterator[Trial]:
    for word, partner in drills.all_words(name):
        yield Trial(name, drills.exercise(Focus(name), word.text), word, partner)


def verdict_on(cached: CachedPipeline, exercise: Exercise, samples: np.ndarray) -> Verdict:
    try:
        result = cached.assess_samples(np.pad(samples, RATE // 4), exercise.text)
    except CaplError:
        result = None
    return judge(exercise, result, Wording(cached.pipeline.pack, accent=cached.pipeline.options.accent)).verdict


def _spoken(cache: Path, voice: str, sound: Sound) -> np.ndarray:
    """Kept, since the packs share words."""
    path = cache / "drill-words" / f"{digest(voice, sound.phones)}.npy"
    if not path.exists():
        if voice == _SLOW_VOICE:
            samples = ModelVoice(voice=2).speak_word(Pronunciation.parse(sound.text, sound.phones))
        else:
            samples = load_voice(voice).speak([sound.phones.split()], _SLOWNESS, None)
        np.save(buffer := io.BytesIO(), samples)
        write_atomically(path, buffer.getvalue())
    return np.load(path)


def _unfit(cached: CachedPipeline, name: str, cache: Path) -> list[str]:
    """Another word takes the place of each unfit one, and is tried in the next round."""
    pipeline, is_fit = cached.pipeline, dict[str, bool]()
    while True:
        unfit = sorted(word for word in is_fit if not is_fit[word])
        drills = Drills(pipeline.pack, pipeline.finder, pipeline.dictionary, UnfitWords(by_error={name: unfit}))
        if not (new := [trial for trial in trials(drills, name) if trial.word.text not in is_fit]):
            return unfit
        for trial in new:
            speakers = (partial(_spoken, cache, voice) for voice in trial.voices)
            is_fit[trial.word.text] = any(trial.is_fair(cached, speak) for speak in speakers)


def run(work: Work) -> None:
    first = work.cached()
    packs = map(first.for_pack, first.pipeline.plugins.packs)
    owners = {name: own for own in packs for name in own.pipeline.pack.types if name != OTHER}
    names = list(owners)[:: max(1, round(1 / work.scale))]
    found = work.map(lambda name: _unfit(owners[name], name, work.cache), names, "Trying drills")
    by_error = {name: words for name, words in zip(names, found, strict=True) if words}
    say(f"{sum(map(len, by_error.values()))} words of {len(names)} drills are unfit")
    UnfitWords(first.pipeline.folder.recognizer, by_error).save(work.model / UNFIT_FILE)


STAGE = Stage(
    "drill-words",
    run,
    (f"model/{UNFIT_FILE}",),
    after=("decisions", "delivery"),
    settings={"voices": (*_QUICK_VOICES, _SLOW_VOICE), "slowness": _SLOWNESS},
    choices=lambda work: Plugins().fingerprint(),
)
