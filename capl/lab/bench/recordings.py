"""Counts refusals and lost words on real recordings as they are, and then under each kind of damage."""

import subprocess
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from capl.analysis.level.tally import tally_speakers
from capl.analysis.takes import counted_results
from capl.audio import augment
from capl.audio.decoding import load_audio
from capl.core.errors import CaplError, did_you_mean
from capl.core.frames import RATE
from capl.core.result import Assessment, WordResult
from capl.corpus.listeners import read_listeners
from capl.corpus.readers import read_corpus
from capl.corpus.recording import Recording
from capl.lab.bench.altering import Alteration, Figures, Subject, described, measure_altered
from capl.lab.bench.delivery import delivery
from capl.lab.bench.misreadings import misreadings
from capl.lab.bench.running import Bench
from capl.lab.bench.tables import Table, table_of
from capl.lab.experiment.data import Data

Damage = Callable[[Subject, Assessment], Assessment | None]

_CLOSE = 5  # points of the score
_LEAST_WORDS = 5  # of a recording that is to be damaged
_SHARES = ("refused", "unheard", "skipped", "within 5", "over 5 higher", "new error", "newly skipped")


def _timed(result: Assessment) -> list[WordResult]:
    return [word for word in result.words if word.start is not None]


def _at(word: WordResult, share: float) -> int:
    """The sample that lies this far through the word."""
    return round(RATE * ((1 - share) * (word.start or 0) + share * (word.end or 0)))


def _trimmed(subject: Subject, plain: Assessment) -> np.ndarray:
    return subject.samples[_at(_timed(plain)[0], 0) : _at(_timed(plain)[-1], 1)]


def _joined(*parts: np.ndarray) -> np.ndarray:
    return np.concatenate([part / part.std() for part in parts])


def _model(subject: Subject, _: Assessment, order: int = 1) -> Assessment | None:
    """The model is Flite, which is synthetic."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.wav")
        subprocess.run(["flite", "-voice", "rms", "-t", subject.recording.text.lower(), "-o", path], check=True)
        return subject.assess(_joined(*(load_audio(path), subject.samples)[::order]))


def _partner(subject: Subject, _: Assessment) -> Assessment | None:
    turns = [("A", subject.one_of(subject.others)), ("B", subject.recording)][:: subject.one_of([1, -1])]
    text = "\n".join(f"{label}: {own.text}" for label, own in turns)
    return subject.assess(_joined(*(own.load() for _, own in turns)), text=text, role="B")


def _talker(subject: Subject, _: Assessment) -> Assessment | None:
    talker = augment.looped(subject.one_of(subject.others).load(), len(subject.samples), subject.rng)
    return subject.assess(augment.mix(subject.samples, talker, 10))


def _drop(subject: Subject, plain: Assessment, decibels: float = 15) -> Assessment | None:
    is_after = np.arange(len(subject.samples)) > _at(subject.one_of(_timed(plain)[1:] or plain.words), 0)
    return subject.assess(subject.samples * np.float32(10 ** (-decibels / 20)) ** is_after)


def with_bang(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A knock on the microphone, before or after, that starts 35 dB above the speech."""
    bang = 60 * samples.std() * rng.normal(size=round(0.3 * RATE))
    bang *= np.exp(-np.linspace(0, 2, len(bang)))
    return np.concatenate((bang, samples)[:: rng.choice([1, -1])], dtype=np.float32)


def with_music(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Five seconds of chords come first, 6 dB above the speech."""
    times, overtones = np.arange(RATE // 2) / RATE, np.array([1, 2, 3])
    pitches = 220 * 2 ** (rng.integers(12, size=(10, 3, 1, 1)) / 12)  # [chords, notes, times, overtones]
    notes = np.sin(2 * np.pi * pitches * times[:, None] * overtones) @ (1 / overtones)
    music = (notes.sum(axis=1) * np.exp(-3 * times)).ravel()
    return np.concatenate([2 * samples.std() / music.std() * music, samples], dtype=np.float32)


def _late_start(subject: Subject, plain: Assessment) -> Assessment | None:
    waking = _at(_timed(plain)[0], 0) + RATE * subject.rng.uniform(0.2, 0.8)
    return subject.assess(subject.samples * (np.arange(len(subject.samples)) > waking))


def _cut(subject: Subject, plain: Assessment) -> Assessment | None:
    is_end, words = subject.rng.random() < 0.6, _timed(plain)
    at = _at(subject.one_of(words[-2:] if is_end else words[:2]), subject.rng.uniform(0.25, 0.75))
    return subject.assess(subject.samples[:at] if is_end else subject.samples[at:])


def _dropout(subject: Subject, plain: Assessment) -> Assessment | None:
    samples, start = subject.samples.copy(), _at(subject.one_of(_timed(plain)), subject.rng.uniform(0.25, 0.75))
    samples[start : start + round(RATE * subject.rng.uniform(0.08, 0.4))] = 0
    return subject.assess(augment.through_codec(samples, "ogg", "libopus", 32_000))


def _started_again(subject: Subject, _: Assessment) -> Assessment | None:
    """The whole reading, and then a little over half of it."""
    return subject.assess(np.r_[subject.samples, subject.samples[: len(subject.samples) * 3 // 5]])


def compared(subject: Subject, before: Assessment, after: Assessment | None) -> Figures:
    yield from described(subject, after)
    change = (after.score or 0) - (before.score or 0) if after else np.nan
    words = ([word for word in own.words if word.status != "unspoken"] for own in (before, after or before))
    pairs = list(zip(*words, strict=True))
    yield from (("within 5", abs(change) <= _CLOSE), ("over 5 higher", change > _CLOSE))
    yield "new error", any(len(b.errors) > len(a.errors) or b.status == "replaced" != a.status for a, b in pairs)
    yield "newly skipped", any(b.status == "skipped" != a.status for a, b in pairs)


def _damaged(damage: Damage) -> Alteration:
    return lambda subject, plain: compared(subject, plain, damage(subject, plain))


def _padding(subject: Subject, plain: Assessment) -> Figures:
    """Against the recording trimmed to its words."""
    if trimmed := subject.assess(samples := _trimmed(subject, plain)):
        yield from compared(subject, trimmed, subject.assess(augment.add_noise(np.pad(samples, RATE), 55, subject.rng)))


def _halves(subject: Subject, plain: Assessment) -> Figures:
    words = _timed(plain)
    at = (_at(words[len(words) // 2 - 1], 1) + _at(words[len(words) // 2], 0)) // 2
    halves = [subject.assess(own) for own in np.split(subject.samples, [at])]
    takes = [replace(own, id=str(number), speaker="one") for number, own in enumerate(halves) if own]
    joined = tally_speakers(counted_results(lambda: takes, lambda own: own))["one"].score.mean(1) if takes else None
    yield from described(subject, None) if len(takes) < len(halves) else [("refused", False)]
    yield "within 5", abs((joined or 0) - (plain.score or 0)) <= _CLOSE


_RATES = (16 / 44.1, 1 / 2, 16 / 24, 24 / 16, 2, 44.1 / 16)
_DAMAGE: dict[str, Damage] = {
    "model": _model,
    "model-last": partial(_model, order=-1),
    "partner": _partner,
    "talker": _talker,
    "again": _started_again,
    "drop": _drop,
    "deep-drop": partial(_drop, decibels=30),
    "deepest-drop": partial(_drop, decibels=45),
    "bang": lambda own, _: own.assess(with_bang(own.samples, own.rng)),
    "music": lambda own, _: own.assess(with_music(own.samples, own.rng)),
    "late-start": _late_start,
    "cut": _cut,
    "dropout": _dropout,
    "gate": lambda own, _: own.assess(own.samples * augment.gate(own.samples, own.rng.uniform(-18, 2))),
    "sample-rate": lambda own, _: own.assess(augment.shift_voice(own.samples, own.one_of(_RATES))),
    "double-speed": lambda own, _: own.assess(augment.change_tempo(own.samples, 2)),
    "slow": lambda own, _: own.assess(augment.change_tempo(own.samples, 0.55)),
}
DAMAGE = {name: _damaged(own) for name, own in _DAMAGE.items()} | {"padding": _padding, "halves": _halves}
_TRIMMED: dict[str, Alteration] = {"trimmed": lambda own, plain: described(own, own.assess(_trimmed(own, plain)))}
_ON_REQUEST: dict[str, Alteration] = {"misreadings": misreadings, "delivery": delivery}


def corpora(source: Path, is_test: bool, encoding: str, sheet: str | None) -> tuple[dict, dict]:
    """The recordings to assess as they are, and those to damage, each by the name of their group."""
    if not (data := Data(source)).path("speechocean762"):
        return ({source.name: read_corpus(source, encoding, sheet=sheet)},) * 2
    listeners = folder / "items.csv" if (folder := data.path("listeners")) and is_test else None
    learners = [rated.recording for rated in (data.learners_test if is_test else data.unheard_learners)]
    real = {
        "Common Voice": data.volunteers("test" if is_test else "unheard"),
        "Speech Commands": data.words_alone("test" if is_test else "unheard"),
        "listeners' words": [own.recording for own in read_listeners(listeners, True)] if listeners else [],
        "speechocean762": learners,
        "L2-ARCTIC": [item.recording for item in (data.l2_arctic_test if is_test else data.l2_arctic)],
    }
    return real, {"natives": data.natives_test if is_test else data.unheard_natives, "learners": learners}


def measure_recordings(
    bench: Bench, real: dict, to_damage: dict, only: Sequence[str], limits: tuple[int, int], jobs: int
) -> Iterator[tuple[str, dict[str, dict]]]:
    """Each table's title and rows. `only` has "real" and the names of alterations, and `limits` is for each in turn."""
    known = DAMAGE | _ON_REQUEST
    if unknown := [name for name in only if name not in ("real", *known)]:
        raise CaplError(f"there is no damage {unknown[0]!r}; {did_you_mean(unknown[0], known)}")
    rows: dict[str, dict] = {}
    for group, corpus in real.items() if "real" in only else ():
        found = measure_altered(bench, corpus, limits[0], _TRIMMED if _sentences(corpus) else {}, jobs)
        rows |= {f"{group}, {name}": _shares(own) for name, own in found.items()}
    yield "Real recordings", rows
    chosen = {name: known[name] for name in only if name in known}
    for group, corpus in to_damage.items() if chosen else ():
        found = measure_altered(bench, _sentences(corpus), limits[1], chosen, jobs)
        yield f"Damage: {group}", {name: _shares(own) for name, own in found.items() if name not in _ON_REQUEST}
        for name in _ON_REQUEST.keys() & found.keys():
            means = {key: {"trials": len(own), "mean": np.nanmean(own)} for key, own in sorted(found[name].items())}
            yield f"{name.capitalize()}: {group}", means


def _sentences(corpus: Sequence[Recording]) -> list[Recording]:
    return [own for own in corpus if len(own.text.split()) >= _LEAST_WORDS]


def _shares(values: dict[str, list[float]]) -> dict:
    """Of all the recordings, whether refused or not."""
    count = len(values["refused"])
    causes = {name: round(sum(own)) for name, own in values.items() if name not in _SHARES}
    shares = {name: sum(values[name]) / count for name in _SHARES if name in values}
    return {"recordings": count, **shares, "causes": ", ".join(f"{name} {n}" for name, n in sorted(causes.items()))}


def recordings_table(title: str, rows: dict[str, dict]) -> Table:
    return table_of(title, rows, ("recordings", *_SHARES, "causes", "trials", "mean"))
