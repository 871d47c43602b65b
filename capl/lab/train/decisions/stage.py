"""Fits the calibration and its limits. It also writes one without each quarter of the archive, for measuring."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from capl.analysis.sounds.calibration import Calibration, Limits
from capl.analysis.sounds.stored import load_calibration
from capl.core.progress import say
from capl.lab.experiment.data import FOLDS
from capl.lab.train.decisions import limits
from capl.lab.train.decisions.fit import Source, Spreads, first_guess, fit_calibration
from capl.lab.train.decisions.labelled import Labelled
from capl.lab.train.decisions.limits import Outcomes
from capl.lab.train.decisions.priors import fit_priors
from capl.lab.train.evidence import ARCHIVE, L2_ARCTIC, OWN, US_NATIVES, read_evidence
from capl.lab.train.graph import Stage
from capl.lab.train.work import Work
from capl.models.folder import CALIBRATION, DEFAULT_FOLDER, ModelFolder

SPREADS = Spreads(
    offsets=0.5, by_context=(0.4, 0.15, 0.15)
)  # no frames: in the archive, they would tell which word it is
SOURCES = {
    ARCHIVE: Source(0.8, -1),  # all of it is one passage
    L2_ARCTIC: Source(2.0, 1),
    US_NATIVES: Source(3.0, -1),
    "natives": Source(0.8),
    # Known errors in good voices, so that a native accent is no excuse for a clear one.
    "perturbed": Source(0.3),
    "cases": Source(3.0),
}

_LEARNERS = (ARCHIVE, L2_ARCTIC, OWN)


def fit(items: Sequence[Labelled], recognizer: str) -> Calibration:
    """Without the recipe's corpora, the priors are the shipped ones: what learners say depends on no recognizer."""
    if learners := [item for item in items if item.source in (ARCHIVE, L2_ARCTIC) and not item.is_degraded]:
        priors = fit_priors(learners)
    else:
        assert isinstance(shipped := load_calibration(DEFAULT_FOLDER / CALIBRATION), Calibration)
        priors = shipped.priors
    return fit_calibration(items, first_guess(priors, recognizer), SPREADS, SOURCES)


def run(work: Work) -> None:
    items = list(map(Labelled.from_record, read_evidence(work, "labelled")))
    recognizer = ModelFolder.find(work.model).recognizer
    fold_of = {item.speaker: number % FOLDS for number, item in enumerate(work.data.archive)} | {
        speaker: number % FOLDS for number, speaker in enumerate(sorted({own.speaker for own in work.data.l2_arctic}))
    }
    folds = [None, *range(FOLDS)] if fold_of else [None]
    kept = [[item for item in items if fold_of.get(item.speaker, -1) != fold] for fold in folds]  # type: ignore[arg-type]
    whole, *partial = work.map(lambda own: fit(own, recognizer), kept, "Fitting the decisions")

    def outcomes(source: str) -> Outcomes:
        """Of the clean readings, each under a fit that left its speaker out where there is one."""
        own = [item for item in items if item.source == source and not item.is_degraded]
        return Outcomes.of([(i, partial[fold_of[i.speaker]] if i.speaker in fold_of else whole) for i in own])

    learners = {source: own for source in _LEARNERS if (own := outcomes(source)).is_wrong.any()}
    natives = outcomes(US_NATIVES if work.data.archive else "natives")
    mark = limits.tune_mark(list(learners.values()), natives, Limits.mark)
    figures = ", ".join(f"{source} F1 {own.f1(mark):.3f}" for source, own in learners.items())
    say(f"A mark needs a probability of {mark}. Natives marked: {natives.false_marks(mark):.2%}. {figures}")

    words = {kind: read_evidence(work, kind) for kind in ("read words", "unrelated words")}
    read, unrelated = ([measures for record in own for measures in record["measures"]] for own in words.values())
    matches = (np.array([record["match"] for record in own if record["match"] is not None]) for own in words.values())
    tuned = Limits(mark, limits.fit_text_match(*matches), limits.fit_replaced(read, unrelated))
    replace(whole, limits=tuned).save(work.model / CALIBRATION)
    for fold, calibration in enumerate(partial):
        replace(calibration, limits=tuned).save(work.folder / "cross-fitted" / f"{fold}.json")


STAGE = Stage(
    "decisions",
    run,
    (f"model/{CALIBRATION}", "cross-fitted"),
    after=("recognizer", "evidence"),
    settings={
        "spreads": SPREADS,
        "sources": SOURCES,
        "limits": (limits.NATIVES_MARKED, limits.WORDS_REPLACED, limits.REFUSAL_COST),
    },
)
