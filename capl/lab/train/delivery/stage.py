"""Fits word stress, fluency and prosody from one pass over rated learners, natives and synthetic speech.

In the synthetic speech words are stressed wrongly, so that the stress model cannot go by knowing the word.
"""

import json
from collections.abc import Iterator, Sequence
from copy import copy
from pathlib import Path
from typing import NamedTuple

from capl.alignment.reading import AlignedReading
from capl.analysis.delivery import CURVE_FILES, ScoreInputs, measure_delivery
from capl.analysis.scores.analysis import ScoreAnalysis
from capl.analysis.sounds.analysis import SoundAnalysis
from capl.analysis.stress import STRESS_FILE
from capl.core.files import read_text
from capl.corpus.recording import Recording
from capl.corpus.speechocean import Rated
from capl.lab.experiment.cached import aligned
from capl.lab.train.delivery.curves import LEAST_SLOPES, STEADINESS, Marked, fit_curves
from capl.lab.train.delivery.stress import NATIVES_FLAGGED, RIDGES, KnownWord, Source, fit_stress, known_words
from capl.lab.train.graph import Stage
from capl.lab.train.scores.fit import left_out_by, member
from capl.lab.train.speech.synthetic import PARTS
from capl.lab.train.work import Work
from capl.pipeline import Pipeline
from capl.text.dictionary import Dictionary
from capl.voices.synthesis import stress_drills, write_speech

_FOLDER = "stress-drills"
_PARTS = (  # folder, voice and minutes
    ("piper", "piper:en_US-ljspeech-medium", 7),
    ("kokoro-1", "kokoro:{voices}/train", 1.3),
    ("kokoro-2", "kokoro:{voices}/train", 1.3),
)

_NATIVE_MARK = 9.7  # of 10: the rubric's top band, which the experts seldom use in full


def speak_drills(work: Work) -> None:
    texts = [recording.text for recording in (*work.data.natives, *(rated.recording for rated in work.data.learners))]
    for seed, (name, voice, minutes) in enumerate(_PARTS):
        if not (folder := work.folder / _FOLDER / name).joinpath("speech.jsonl").exists():
            write_speech(stress_drills(voice.format(voices=work.voices), texts, seed), minutes * work.scale, folder)


def moved_phrases(work: Work, dictionary: Dictionary) -> list[Recording]:
    """The drills, and those of the recognizer's Kokoro phrases that move a stress. A user's own run has none.

    Each has the phones that were spoken as its reference.
    """
    kokoro = [part for part in PARTS if part.voice.startswith("kokoro") and part.style in ("phrases", "words")]
    folders = [*(work.folder / _FOLDER / name for name, *_ in _PARTS), *(work.speech / part.folder for part in kokoro)]
    phrases = (phrase for folder in folders if folder.is_dir() for phrase in _phrases(folder))
    return [phrase for phrase in phrases if _moves_a_stress(phrase, dictionary)]


def _phrases(folder: Path) -> Iterator[Recording]:
    for row in map(json.loads, read_text(folder / "speech.jsonl").splitlines()):
        name, phones = f"{folder.name}/{row['audio']}", tuple(row["spoken"].split(" | "))
        if len(phones) == len(row["text"].split()):
            yield Recording(name, folder / row["audio"], row["text"], name, phones=phones)


def _moves_a_stress(phrase: Recording, dictionary: Dictionary) -> bool:
    for word, spoken in zip(phrase.text.split(), phrase.phones or (), strict=True):
        said = [int(symbol) for symbol in spoken or "" if symbol.isdigit()]
        usual = [level for level in dictionary.pronounce(word)[0].stress if level is not None]
        if len(said) == len(usual) > 1 and 1 in said and not usual[said.index(1)]:
            return True
    return False


DRILLS = Stage("drills", speak_drills, (_FOLDER,), ("speechocean762", "librispeech"), ("voices",), {"parts": _PARTS})


class Item(NamedTuple):
    source: Source
    recording: Recording
    rated: Rated | None = None

    def mark(self, kind: str) -> float | None:
        """For "fluency" or "prosody", from 0 to 10."""
        if not self.rated:
            return _NATIVE_MARK
        return self.rated.fluency if kind == "fluency" else self.rated.prosodic


class Found(NamedTuple):
    item: Item
    words: list[KnownWord]
    copies: list[dict[str, ScoreInputs]]  # of the clean reading, and of any degraded one


def gather(work: Work) -> list[Found]:
    """Of speakers whom the recognizer never learned from, since it is surer of the others than of any user."""
    data, cached = work.data, work.cached()
    pipeline = cached.pipeline
    items = [Item("learner", rated.recording, rated) for rated in data.unheard_learners]
    items += [Item("native", recording) for recording in data.unheard_natives]
    items += [Item("synthetic", recording) for recording in moved_phrases(work, pipeline.dictionary)]

    def read(item: Item) -> Found:
        found = Found(item, [], [])
        for is_degraded in (False,) if item.source == "synthetic" else (False, True):
            if reading := aligned(cached, item.recording, work.degraded(item.recording) if is_degraded else None):
                speaker = str(item.recording.speaker)
                found.words.extend(known_words(reading, item.source, speaker, item.rated, pipeline.dictionary))
                if item.source != "synthetic":
                    found.copies.append(_score_inputs(pipeline, reading, item))
        return found

    return list(work.map(read, items, "Measuring delivery"))


def _score_inputs(pipeline: Pipeline, reading: AlignedReading, item: Item) -> dict[str, ScoreInputs]:
    """A learner's sounds are scored by the network that left them out, as a new speaker's would be."""
    scores = copy(pipeline.analysis(ScoreAnalysis))
    if item.rated and scores.scorer:
        members = len(scores.scorer.weights["identity"])
        scores.scorer = member(scores.scorer, left_out_by(item.recording.speaker) % members)
    result = scores(reading, pipeline.analysis(SoundAnalysis)(reading, pipeline.blank_result(reading)))
    return delivery.inputs if (delivery := measure_delivery(reading, result)) else {}


def marked_readings(found: Sequence[Found], kind: str) -> list[Marked]:
    return [
        Marked(copies, mark / 10)
        for own in found
        if (mark := own.item.mark(kind)) is not None
        and (copies := [inputs[kind] for inputs in own.copies if kind in inputs])
    ]


def run(work: Work) -> None:
    """A model that the corpora hold nothing for is left out, and results then say that it is missing."""
    found, recognizer = gather(work), work.cached().pipeline.folder.recognizer
    if model := fit_stress([word for own in found for word in own.words], recognizer):
        model.save(work.model / STRESS_FILE)
    for kind, name in CURVE_FILES.items():
        if marked_readings([own for own in found if own.item.rated], kind):
            fit_curves(marked_readings(found, kind), LEAST_SLOPES, recognizer).save(work.model / name, kind)


STAGE = Stage(
    "delivery",
    run,
    outputs=tuple(f"model/{name}" for name in (STRESS_FILE, *CURVE_FILES.values())),
    data=("speechocean762", "librispeech", "rooms", "noise"),
    after=("speech", DRILLS.name, "scores"),
    settings={
        "ridges": RIDGES,
        "natives": (_NATIVE_MARK, NATIVES_FLAGGED),
        "curves": (LEAST_SLOPES, STEADINESS),
    },
)
