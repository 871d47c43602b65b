"""Tells an unrelated word from a word that was said badly.

It goes by the sound alone. The calibration expects a learner's changes, and is slow to believe those of another word.
It reads both heads: the spoken head finds fault with any accent, and the canonical one knows few accents.
"""

from collections.abc import Mapping

import numpy as np
from scipy.special import expit

from capl.alignment.evidence import Evidence
from capl.alignment.reading import AlignedReading
from capl.core.phones import GAPS, PHONE_POSITIONS, positions
from capl.packs.sites import Form

# The fit starts from these, and they serve a recognizer that has no fit.
START = {"bias": -14.0, "share changed": 3.0, "unexplained": 3.0, "canonical share changed": 4.0}
START |= {"canonical unexplained": 4.0}

_TOUCHING = 3  # frames
_LEAST_UNEXPLAINED = 1  # policy, in changes: a word that the pack explains is an accent, however much of it changed


def _counts(form: Form, evidence: Evidence) -> np.ndarray:
    """About how many phones changed at all, how many in a way that no rule explains, and how many were added so."""
    unnamed = evidence.strongest_unnamed
    named = np.zeros(len(unnamed))
    for site, outcomes in zip(form.sites, evidence.outcomes, strict=True):
        first, last = positions(site.start, site.end)
        named[first : last + 1] = named[first : last + 1].clip(min=outcomes.max())
    changed = expit(np.maximum(unnamed, named) - 3)
    unexplained = changed * expit(unnamed - named - 1)
    return np.array([changed[PHONE_POSITIONS].sum(), unexplained[PHONE_POSITIONS].sum(), unexplained[GAPS].sum()])


def _phones_beside(reading: AlignedReading, index: int) -> int:
    """The aligner takes what fits from a longer word, and leaves the rest as extra speech beside it."""
    parts = reading.parts[index]
    start, end = parts[0].start - _TOUCHING, parts[-1].end + _TOUCHING
    touching = [span for span in reading.alignment.extra if span[0] < end and span[1] > start]
    return sum(len(reading.phones_heard(*span)) for span in touching)


def word_measures(reading: AlignedReading, index: int) -> dict[str, float]:
    parts = reading.parts[index]
    phones = sum(len(part.form.pronunciation.phones) for part in parts)
    beside = min(_phones_beside(reading, index), 4)
    measures = {"bias": 1.0, "phones": float(np.log(phones)), "degradation": reading.conditions.degradation}
    for head, field in (("", "evidence"), ("canonical ", "canonical")):
        changed, unexplained, added = sum(_counts(part.form, getattr(part, field)) for part in parts).tolist()  # type: ignore[union-attr]
        measures[f"{head}share changed"] = changed / phones
        measures[f"{head}unexplained"] = float(np.log1p(unexplained + added + beside * min(unexplained, 1)))
    return measures


def is_replaced(reading: AlignedReading, index: int, weights: Mapping[str, float]) -> bool:
    # Nearly every word has no change that only another word would explain, and needs no sum.
    if all(part.canonical.strongest_unnamed.max() < 0 for part in reading.parts[index]):
        return False
    measures = word_measures(reading, index)
    if measures["canonical unexplained"] < np.log1p(_LEAST_UNEXPLAINED):
        return False
    return sum(weight * measures[name] for name, weight in (weights or START).items()) > 0
