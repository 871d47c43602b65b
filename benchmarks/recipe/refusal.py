"""Fits the refusal of other texts, into the manifest."""

from dataclasses import replace

from benchmarks.recipe.work import Work
from capl.models.folder import MANIFEST
from capl.train.mismatch import fit_mismatch


def run(work: Work) -> None:
    hearing = work.hearing()
    mismatch = fit_mismatch(hearing, [rated.recording for rated in work.unheard_learners], work.unheard_natives)
    replace(hearing.pipeline.folder.manifest, mismatch=mismatch).save(work.model / MANIFEST)
