"""Fits the calibration and its limits. It also writes one without each quarter of the archive, for measuring."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from capl.analysis.sounds.calibration import Calibration, Limits
from capl.analysis.sounds.stored import load_calibration
from capl.analysis.sounds.terms import Priors
from capl.core.progress import say
from capl.lab.experiment.data import FOLDS, Data
from capl.lab.train import evidence
from capl.lab.train.decisions import limits
from capl.lab.train.decisions.fit import Spreads, first_guess, fit_habits, fit_sounds
from capl.lab.train.decisions.labelled import Labelled, Source
from capl.lab.train.decisions.limits import Outcomes
from capl.lab.train.decisions.priors import fit_priors
from capl.lab.train.evidence import read_evidence
from capl.lab.train.graph import Stage
from capl.lab.train.work import Work
from capl.models.folder import CALIBRATION, DEFAULT_FOLDER, ModelFolder

SPREADS = Spreads(offsets=0.5, by_context=(0.4, 0.15, 0.15))  # no frames: in the archive, they would tell the word
SOURCES = {
    evidence.ARCHIVE: Source(0.8, -1),  # all of it is one passage
    evidence.L2_ARCTIC: Source(2.0, 1, has_flap=False),
    evidence.US_NATIVES: Source(2.0, -1, is_native=True),
    **dict.fromkeys((evidence.NATIVES, evidence.VOLUNTEERS, evidence.WORDS), Source(1.5, is_native=True)),
    # Known errors in good voices, so that a native accent is no excuse for a clear one.
    **dict.fromkeys((evidence.SWAPS, evidence.SWAPS_ALONE), Source(0.5, is_native=True)),
    evidence.PERTURBED: Source(0.15, is_native=True),
    evidence.CASES: Source(3.0),
}

_LEARNERS = (evidence.ARCHIVE, evidence.L2_ARCTIC, evidence.OWN)
_NATIVES = {evidence.US_NATIVES: limits.NATIVES, evidence.VOLUNTEERS: limits.VOLUNTEERS, evidence.WORDS: limits.ALONE}
_SWAPS = (evidence.SWAPS, evidence.SWAPS_ALONE)


def _priors(items: Iterable[Labelled]) -> Priors:
    """Without the recipe's corpora, they are the shipped ones: what learners say depends on no recognizer."""
    if learners := [item for item in items if item.source in _LEARNERS[:2] and not item.is_degraded]:
        return fit_priors(learners, SOURCES)
    assert isinstance(shipped := load_calibration(DEFAULT_FOLDER / CALIBRATION), Calibration)
    return shipped.priors


def fit(items: Sequence[Labelled], folds: np.ndarray, recognizer: str) -> list[Calibration]:
    """On all items, and without each fold. An item of the fold -1 is in every fit."""
    parts = [items, *(compress(items, folds != fold) for fold in range(FOLDS * (folds.max() >= 0)))]
    fits = fit_sounds(items, [first_guess(_priors(own), recognizer) for own in parts], folds, SPREADS, SOURCES)
    return fit_habits([(item, fits[fold + 1]) for item, fold in zip(items, folds, strict=True)], fits, SOURCES)


def tuned(items: Sequence[Labelled], folds: np.ndarray, fits: Sequence[Calibration]) -> list[Calibration]:
    """With the mark and the slips' bias, from the clean readings, each under a fit that left its speaker out."""
    pairs = defaultdict(list)
    for item, fold in zip(items, folds, strict=True):
        if not item.is_degraded and item.source != evidence.PERTURBED:
            pairs[item.source].append((item, fits[fold + 1]))
    found = {source: Outcomes.of(own) for source, own in pairs.items()}
    learners, natives, swaps = (
        {source: found[source] for source in sources if source in found}
        for sources in (_LEARNERS, _NATIVES if found.keys() & _NATIVES else [evidence.NATIVES], _SWAPS)
    )
    allowed = [(own, _NATIVES.get(source, limits.NATIVES)) for source, own in natives.items()]
    mark, shift = limits.tune_mark([*learners.values()], Limits.mark, allowed, [*swaps.values()])
    figures = [f"{name} F1 {own.with_slips(shift).f1(mark):.3f}" for name, own in learners.items()]
    figures += [f"{name} marked {own.with_slips(shift).false_marks(mark):.2%}" for name, own in natives.items()]
    figures += [f"{name} found {own.with_slips(shift).recall(mark):.0%}" for name, own in swaps.items()]
    say(f"A mark needs a probability of {mark}: {', '.join(figures)}")
    bias = fits[0].slip.get("habit bias", 0) + shift
    return [replace(own, slip={**own.slip, "habit bias": bias}, limits=Limits(mark)) for own in fits]


def folds_of(items: Sequence[Labelled], data: Data) -> np.ndarray:
    speakers = [[item.speaker for item in data.archive], sorted({item.speaker for item in data.l2_arctic})]
    fold_of = {speaker: number % FOLDS for own in speakers for number, speaker in enumerate(own)}
    return np.array([fold_of.get(item.speaker or "", -1) for item in items])


def run(work: Work) -> None:
    items = list(map(Labelled.from_record, read_evidence(work, "labelled")))
    folds = folds_of(items, work.data)
    whole, *partial = tuned(items, folds, fit(items, folds, ModelFolder.find(work.model).recognizer))

    words = {kind: read_evidence(work, kind) for kind in ("read words", "unrelated words")}
    read, unrelated = ([measures for record in own for measures in record["measures"]] for own in words.values())
    matches = (np.array([record["match"] for record in own if record["match"] is not None]) for own in words.values())
    final = Limits(whole.limits.mark, limits.fit_text_match(*matches), limits.fit_replaced(read, unrelated))
    replace(whole, limits=final).save(work.model / CALIBRATION)
    for fold, calibration in enumerate(partial):
        replace(calibration, limits=final).save(work.folder / "cross-fitted" / f"{fold}.json")


STAGE = Stage(
    "decisions",
    run,
    (f"model/{CALIBRATION}", "cross-fitted"),
    after=("recognizer", "evidence"),
    settings={
        "spreads": SPREADS,
        "sources": SOURCES,
        "limits": (_NATIVES, limits.SWAPS_WORTH, limits.RECALL_WORTH, limits.WORDS_REPLACED, limits.REFUSAL_COST),
    },
)
