"""Decides what each site gets of the probabilities, and so which are errors."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from capl.analysis.sounds.calibration import Limits
from capl.analysis.sounds.changes import Changes
from capl.packs.pack import OTHER
from capl.packs.rules import Variant


class Verdict(NamedTuple):
    type: str
    variant: Variant  # its likeliest outcome
    probability: float
    is_error: bool


def verdicts(changes: Changes, probabilities: np.ndarray, mark: float = Limits.mark) -> list[list[Verdict]]:
    """For each spoken word, one for each site of the pack and one for each position.

    That a sound was wrong is often surer than how. So at each place the likeliest type answers for all that may
    have gone wrong there, and is an error if that reaches `mark`. The others keep their own share, short of a mark.
    """
    starts = [group.rows.start for group in changes.groups]
    shares, places = np.add.reduceat(probabilities, starts).tolist(), changes.place[starts].tolist()
    totals = changes.at_each_place(probabilities).tolist()
    leaders = {places[index]: index for index in np.argsort(shares, kind="stable").tolist()}
    by_part: dict[int, list[Verdict]] = defaultdict(list)
    for index, (group, place) in enumerate(zip(changes.groups, places, strict=True)):
        probability = round(totals[place] if leaders[place] == index else _short_of(mark, shares[index]), 4)
        probability = min(max(probability, 1e-4), 1 - 1e-4)  # 0 and 1 are for a teacher's word
        variant = changes.variant(group, int(probabilities[group.rows].argmax()))
        by_part[group.part].append(Verdict(group.type, variant, probability, probability >= mark))
    return [_without_overlaps(own, mark) for own in by_part.values()]


def _short_of(mark: float, probability: float) -> float:
    return min(probability, mark - 1e-3)


def _without_overlaps(found: list[Verdict], mark: float) -> list[Verdict]:
    """A site of several phones may overlap another error. The likelier one stands, and the other keeps what is left."""
    kept: list[Verdict] = []
    for index in sorted(range(len(found)), key=lambda index: -found[index].probability):
        if not found[index].is_error:
            break
        if rival := next((other for other in kept if other.variant.overlaps(found[index].variant)), None):
            left = round(_short_of(mark, (1 - rival.probability) / 2), 4)
            found[index] = found[index]._replace(probability=left, is_error=False)
        else:
            kept.append(found[index])
    return found


def as_sites(found: list[Verdict]) -> list[Verdict]:
    """The site of `other` is a phone, and it also answers for what is inserted after it."""
    unnamed: dict[int, Verdict] = {}
    for verdict in sorted((v for v in found if v.type == OTHER), key=lambda verdict: verdict.probability):
        unnamed[verdict.variant.phone] = verdict
    return [verdict for verdict in found if verdict.type != OTHER] + list(unnamed.values())
