"""Fits word stress, fluency and prosody from one pass over rated learners, natives and synthetic speech."""

from collections.abc import Sequence
from copy import copy
from typing import NamedTuple

from capl.alignment.reading import AlignedReading
from capl.analysis.delivery import CURVE_FILES, ScoreInputs, measure_delivery
from capl.analysis.scores.analysis import ScoreAnalysis
from capl.analysis.sounds.analysis import SoundAnalysis
from capl.analysis.stress import STRESS_FILE
from capl.corpus.recording import Recording
from capl.corpus.speechocean import Rated
from capl.lab.experiment.cached import aligned
from capl.lab.train.delivery import curves, prominence, stress
from capl.lab.train.delivery.drills import DRILLS, moved_phrases
from capl.lab.train.graph import Stage
from capl.lab.train.scores.networks import left_out_by, member
from capl.lab.train.work import Work
from capl.pipeline import Pipeline

_NATIVE_MARK = 9.7  # of 10: the rubric's top band, which the experts seldom use in full


class Item(NamedTuple):
    source: stress.Source
    recording: Recording
    rated: Rated | None = None

    def mark(self, kind: str) -> float | None:
        """For "fluency" or "prosody", from 0 to 10."""
        if not self.rated:
            return _NATIVE_MARK
        return self.rated.fluency if kind == "fluency" else self.rated.prosodic


class Found(NamedTuple):
    item: Item
    words: list[stress.KnownWord]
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
                found.words.extend(stress.known_words(reading, item.source, speaker, item.rated, pipeline.dictionary))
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


def marked_readings(found: Sequence[Found], kind: str) -> list[curves.Marked]:
    return [
        curves.Marked(copies, mark / 10)
        for own in found
        if (mark := own.item.mark(kind)) is not None
        and (copies := [inputs[kind] for inputs in own.copies if kind in inputs])
    ]


def run(work: Work) -> None:
    """A model that the corpora hold nothing for is left out, and results then say that it is missing."""
    found, recognizer = gather(work), work.cached().pipeline.folder.recognizer
    if model := stress.fit_stress([word for own in found for word in own.words], recognizer):
        model.save(work.model / STRESS_FILE)
    for kind, name in CURVE_FILES.items():
        if marked_readings([own for own in found if own.item.rated], kind):
            curves.fit_curves(marked_readings(found, kind), curves.LEAST_SLOPES, recognizer).save(
                work.model / name, kind
            )


STAGE = Stage(
    "delivery",
    run,
    outputs=tuple(f"model/{name}" for name in (STRESS_FILE, *CURVE_FILES.values())),
    data=("speechocean762", "librispeech", "rooms", "noise"),
    after=("speech", DRILLS.name, "scores"),
    settings={
        "ridges": prominence.RIDGES,
        "natives": (_NATIVE_MARK, stress.NATIVES_FLAGGED),
        "curves": (curves.LEAST_SLOPES, curves.STEADINESS),
    },
)
