"""Assesses the same readings clean and degraded, and measures how far marks, scores and levels move."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from capl.audio import augment
from capl.audio.augment import Surroundings
from capl.audio.decoding import resample
from capl.core.errors import CaplError, did_you_mean
from capl.core.files import digest
from capl.core.frames import RATE
from capl.core.progress import say
from capl.core.result import Assessment
from capl.corpus.sounds import load_sound, sound_files
from capl.corpus.transcribed import Transcribed, read_transcribed, read_unlabelled
from capl.lab.bench.altering import spread
from capl.lab.bench.metrics import mean, ratio
from capl.lab.bench.running import Bench, Outcome
from capl.lab.bench.tables import Table, table_of
from capl.lab.bench.transcribed import summary
from capl.lab.experiment.data import Data
from capl.packs.pack import STRESS
from capl.text.dictionary import Dictionary

Step = Callable[[np.ndarray, Surroundings, np.random.Generator], np.ndarray]

CLEAN = "clean"

_TALKERS = 6
_BIG_MOVE = 15  # points of a word's score


def _one_of(sounds: Sequence[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    return sounds[int(rng.integers(len(sounds)))]


def _room(samples: np.ndarray, place: Surroundings, rng: np.random.Generator) -> np.ndarray:
    if not place.rooms:
        return _echo(samples, place, rng, seconds=0.5)
    return augment.reverberate(samples, augment.from_direct_sound(_one_of(place.rooms, rng)))


def _echo(samples: np.ndarray, _: Surroundings, rng: np.random.Generator, seconds: float = 1) -> np.ndarray:
    """Simulated, and as loud as the direct sound, as at a metre or two from the microphone."""
    return augment.reverberate(samples, augment.room_response(seconds, 0, rng))


def _noise(samples: np.ndarray, place: Surroundings, rng: np.random.Generator) -> np.ndarray:
    if not place.noises:
        return augment.add_noise(samples, 15, rng)
    return augment.mix(samples, augment.looped(_one_of(place.noises, rng), len(samples), rng), 15)


def _babble(samples: np.ndarray, place: Surroundings, rng: np.random.Generator, snr: float = 15) -> np.ndarray:
    return augment.mix(samples, augment.babble(len(samples), _TALKERS, place.talkers, rng), snr)


CONDITIONS: dict[str, Sequence[Step]] = {
    "room": [_room],
    "noise": [_noise],
    "room+noise": [_room, _noise],
    "babble": [_babble],
    "room+babble": [_room, _babble],
    "loud-babble": [partial(_babble, snr=5)],
    "long-echo": [_echo],
    "music": [lambda samples, _, rng: augment.mix(samples, augment.music(len(samples), rng), 10)],
    "aac": [lambda samples, *_: augment.through_codec(samples, "mp4", "aac", 32_000)],
    "opus": [lambda samples, *_: augment.through_codec(samples, "ogg", "libopus", 20_000)],
    "narrow": [lambda samples, *_: augment.cut_to_8_khz(samples)],
    "speed": [lambda samples, *_: resample(samples, round(1.005 * RATE))],
}


def degraded(condition: str, place: Surroundings, item: Transcribed) -> np.ndarray:
    """A recording gets the same room and noise in every condition and every run, so a cache serves the next."""
    samples = item.recording.load()
    for step in CONDITIONS[condition]:
        samples = step(samples, place, np.random.default_rng(int(digest(item.recording.id), 16)))
    return (0.5 * samples / np.abs(samples).max()).astype(np.float32)


def read_readings(
    corpus: Path, labels: Path | None, are_natives: bool, encoding: str, sheet: str | None
) -> tuple[list[Transcribed], Surroundings]:
    """A folder of corpora gives its accent archive, with the rooms and noises that nothing is fitted on."""
    if (data := Data(corpus)).path("accent-archive"):
        return data.archive, data.surroundings("test")
    read = partial(read_transcribed, table=labels, dictionary=Dictionary()) if labels else read_unlabelled
    items = read(corpus, encoding=encoding, sheet=sheet)
    return [replace(item, l1="english", country="") if are_natives else item for item in items], Surroundings([])


def with_sounds(place: Surroundings, rooms: Path | None, noises: Path | None) -> Surroundings:
    given = {"rooms": rooms, "noises": noises}
    return replace(place, **{name: list(map(load_sound, sound_files(own))) for name, own in given.items() if own})


def measure_stability(
    bench: Bench, items: Sequence[Transcribed], place: Surroundings, conditions: Sequence[str], limit: int
) -> dict:
    """For learners and US natives apart. Natives of other countries count only where there is no US native."""
    if unknown := [name for name in conditions if name not in CONDITIONS]:
        raise CaplError(f"there is no condition {unknown[0]!r}; {did_you_mean(unknown[0], CONDITIONS)}")
    if not (place.rooms and place.noises):
        say("with no --rooms the room is simulated, and with no --noise the noise is a steady hiss")
    natives = [item for item in items if item.is_us_native] or [item for item in items if not item.is_learner]
    groups = {"learners": [item for item in items if item.is_learner], "natives": natives}
    clean = {name: bench.run(spread(own, limit)) for name, own in groups.items() if own}
    return {name: stability(bench, own, place, conditions) for name, own in clean.items()}


def stability(bench: Bench, clean: Sequence[Outcome], place: Surroundings, conditions: Sequence[str]) -> dict:
    """The figures of each condition. With no talkers in `place`, babble is made of the other speakers."""
    voices = {} if place.talkers else {own.item.speaker: own.item.recording.load() for own in clean if own.result}

    def degrade(condition: str, item: Transcribed) -> np.ndarray:
        others = [samples for speaker, samples in voices.items() if speaker != item.speaker]
        return degraded(condition, replace(place, talkers=place.talkers or others or [item.recording.load()]), item)

    runs = bench.run_under([own.item for own in clean], [partial(degrade, name) for name in conditions])
    figures = {CLEAN: _on_its_own(clean)}
    for name, outcomes in zip(conditions, runs, strict=True):
        own = _on_its_own(outcomes)
        own |= {f"{key}_kept": float(ratio(own[key], figures[CLEAN][key])) for key in ("f1", "recall")}
        pairs = [(a.result, b.result) for a, b in zip(clean, outcomes, strict=True) if a.result and b.result]
        figures[name] = own | movement(pairs)
    return figures


def _on_its_own(outcomes: Sequence[Outcome]) -> dict:
    results, labelled = [own.result for own in outcomes if own.result], summary(outcomes)
    return {
        "recordings": len(outcomes),
        "refused": mean([not own.result for own in outcomes]),
        "phones_marked": marked_share(results),
        **{key: labelled[key] for key in ("right_flagged", "precision", "recall", "f1")},
        "score": mean([result.score for result in results if result.score is not None]),
        "lowest_level": min((own.intelligibility.score for own in results if own.intelligibility), default=np.nan),
    }


def marked_share(results: Sequence[Assessment]) -> float:
    phones = sum(len(word.phones) for result in results for word in result.words if word.status == "read")
    return float(ratio(sum(len(_marks(result, of_stress=False)) for result in results), phones))


def _marks(result: Assessment, of_stress: bool) -> set[tuple[int, int, bool]]:
    """By place, whatever the error is called: the word, the phone, and whether the sound was added."""
    errors = [(index, error) for index, word in enumerate(result.words) for error in word.errors]
    return {(index, own.phone, not own.expected) for index, own in errors if (own.type == STRESS) == of_stress}


def movement(pairs: Sequence[tuple[Assessment, Assessment]]) -> dict[str, float]:
    """From the first of each pair of results to the second."""

    def shifts(name: str, own: Sequence[tuple] = pairs) -> np.ndarray:
        values = [[getattr(each, name) for each in pair] for pair in own]
        scores = [[getattr(value, "score", value) for value in pair] for pair in values]
        return np.array([after - before for before, after in scores if None not in (before, after)])

    def marks(of_stress: bool) -> np.ndarray:
        """How many there are before, after, and in both."""
        sets = [(_marks(before, of_stress), _marks(after, of_stress)) for before, after in pairs]
        return np.array([(len(a), len(b), len(a & b)) for a, b in sets]).reshape(-1, 3).sum(axis=0)

    words = [pair for before, after in pairs for pair in zip(before.words, after.words, strict=True)]
    (before, after, both), (stress_before, _, stress_both), scores = marks(False), marks(True), shifts("score")
    return {
        "overlap": float(ratio(2 * both, before + after)),
        "stress_kept": float(ratio(stress_both, stress_before)),
        "score_shift": mean(scores),
        "score_90%": float(np.percentile(np.abs(scores), 90)) if len(scores) else np.nan,
        "words_moved": mean(np.abs(shifts("score", words)) >= _BIG_MOVE),
        "level_shift": mean(shifts("intelligibility")),
        "fluency_shift": mean(shifts("fluency")),
        "intelligibility_shift": mean(shifts("intelligibility", words)),
    }


def stability_tables(group: str, figures: dict) -> list[Table]:
    marks = ("refused", "phones_marked", "right_flagged", "overlap", "stress_kept", "f1", "f1_kept", "recall_kept")
    scores = ("score", "score_shift", "score_90%", "words_moved", "level_shift", "lowest_level")
    title = f"{group.capitalize()}' recordings ({figures[CLEAN]['recordings']})"
    return [
        table_of(f"{title}: marks", figures, marks),
        table_of(f"{title}: grades", figures, (*scores, "fluency_shift", "intelligibility_shift")),
    ]
