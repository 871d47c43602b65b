"""Measures fluency and prosody, and scores both. They share most measures: raters judge rhythm by tempo too."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from capl.alignment.reading import AlignedReading
from capl.analysis.fluency import fluency_measures, measure_fluency, own_gaps, pause_cost
from capl.analysis.prosody import flat_cost, measure_prosody, prosody_measures
from capl.analysis.setup import Analysis, Setup
from capl.core.result import Assessment, Fluency, Prosody
from capl.models.storage import read_json, write_json

CURVE_FILES = {"fluency": "fluency.json", "prosody": "prosody.json"}


@dataclass(frozen=True)
class Curves:
    """A score as a sum of curves, one for each measure. Each curve only rises or only falls."""

    bias: float
    points: Mapping[str, tuple[list[float], list[float]]]  # for each measure: its values, and what they add
    recognizer: str | None

    def score(self, measures: Mapping[str, float]) -> float:
        """0 to 100. Beyond its last point a curve is level."""
        total = self.bias + sum(np.interp(measures[name], *points) for name, points in self.points.items())
        return float(100 / (1 + np.exp(-total)))

    def save(self, path: Path, kind: str) -> None:
        write_json(path, kind, vars(self))

    @classmethod
    def load(cls, path: Path, kind: str) -> Self:
        return cls(**read_json(path, kind))


class ScoreInputs(NamedTuple):
    measures: Mapping[str, float]
    kept: float  # the share of the fitted score that the rules on pauses and flatness leave


class Delivery(NamedTuple):
    fluency: Fluency  # these two have no score yet
    prosody: Prosody
    inputs: dict[str, ScoreInputs]  # of each score that the reading can have


def measure_delivery(reading: AlignedReading, result: Assessment) -> Delivery | None:
    """`result` has the words' scores. One word has no fluency or prosody."""
    if len(reading.parts) < 2:
        return None
    gaps = own_gaps(reading)
    fluency, prosody = measure_fluency(reading, gaps), measure_prosody(reading)
    measures = fluency_measures(reading, gaps, fluency, result)
    kept = 1 - pause_cost(measures)
    inputs = {"fluency": ScoreInputs(measures, kept)}
    if prosody.pitch_range is not None:
        kept *= 1 - flat_cost(reading, prosody.pitch_range)
        inputs["prosody"] = ScoreInputs(measures | prosody_measures(prosody), kept)
    return Delivery(fluency, prosody, inputs)


class DeliveryAnalysis(Analysis):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.curves = {
            kind: setup.folder.load(name, partial(Curves.load, kind=kind)) for kind, name in CURVE_FILES.items()
        }
        if missing := " or ".join(kind for kind, curves in self.curves.items() if not curves):
            self.notes = (f"No {missing} score is fitted for this recognizer, so it is null. Run: capl train delivery",)

    def __call__(self, reading: AlignedReading, result: Assessment) -> Assessment:
        if not (delivery := measure_delivery(reading, result)):
            return result
        fluency = replace(delivery.fluency, score=self._score("fluency", delivery))
        prosody = replace(delivery.prosody, score=self._score("prosody", delivery))
        return replace(result, fluency=fluency, prosody=prosody)

    def _score(self, kind: str, delivery: Delivery) -> float | None:
        curves, inputs = self.curves[kind], delivery.inputs.get(kind)
        return round(curves.score(inputs.measures) * inputs.kept, 1) if curves and inputs else None
