"""Decides what each site gets of the probabilities, and so which are errors, and what may have been said."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from capl.analysis.habits import log_odds_of
from capl.analysis.sounds.calibration import Limits, Weighed
from capl.analysis.sounds.changes import Changes
from capl.analysis.sounds.naming import is_plausible
from capl.core.phones import LABELS
from capl.packs.pack import OTHER
from capl.packs.rules import Variant

Candidates = list[tuple[str | None, float]]  # sounds with their probabilities

_MARGIN = 1e-4  # a probability of 0 or 1 is a teacher's word
_NAMED_SHARE = 0.3  # of all that may have gone wrong at a place: under it, to name one sound would mostly mislead
_LEAST_CANDIDATE = 0.01


class Verdict(NamedTuple):
    type: str
    variant: Variant  # its likeliest plausible outcome
    probability: float
    is_error: bool
    identified: bool
    prior: float
    evidence: float


def verdicts(changes: Changes, weighed: Weighed, mark: float = Limits.mark) -> list[list[Verdict]]:
    """For each spoken word, one for each site of the pack and one for each position.

    That a sound was wrong is often surer than how. So at each place the likeliest type answers for all that may
    have gone wrong there, and is an error if that reaches `mark`. The others keep their own share, short of a mark.
    """
    probabilities, starts = changes.probabilities(weighed.log_odds), np.array([g.rows.start for g in changes.groups])
    shares, alone, prior = np.add.reduceat([probabilities, weighed.alone, weighed.prior], starts, axis=1)
    places, leaders = changes.place[starts], np.zeros(len(changes.context), int)
    by_share = np.argsort(shares, kind="stable")
    leaders[places[by_share]] = by_share  # the last one stays
    totals = changes.at_each_place(probabilities)[places]
    own = np.where(leaders[places] == np.arange(len(starts)), totals, np.minimum(shares, _short_of(mark, 1)))
    own, alone, prior = own.round(4).clip(_MARGIN, 1 - _MARGIN), alone.clip(1e-6, 1 - 1e-6), prior.clip(max=0.9)

    plausible = np.where(is_plausible(changes), probabilities, -1)
    best = np.lexsort((-plausible, np.repeat(np.arange(len(starts)), np.diff(starts, append=len(plausible)))))[starts]
    is_identified = (changes.type[best] > 0) | (plausible[best] >= _NAMED_SHARE * totals) | (own < mark)
    outcomes = np.where(plausible[best] < 0, -1, best - starts).tolist()
    columns = (own, own >= mark, is_identified, prior.round(4), (log_odds_of(alone) - log_odds_of(prior)).round(2))
    by_part: dict[int, list[Verdict]] = defaultdict(list)
    for group, outcome, *fields in zip(changes.groups, outcomes, *(own.tolist() for own in columns), strict=True):
        variant = changes.variant(group, outcome) if outcome >= 0 else Variant(group.start, group.end, ())
        by_part[group.part].append(Verdict(group.type, variant, *fields))
    return [_without_overlaps(own, mark) for own in by_part.values()]


def candidates(changes: Changes, log_odds: np.ndarray) -> list[Candidates]:
    """For each phone in turn: the plausible sounds that may have been said for it, after "" for the right one."""
    probabilities = changes.probabilities(log_odds)
    table = np.zeros((len(changes.context), len(LABELS)))
    np.add.at(table, (changes.place, changes.said), probabilities * is_plausible(changes))
    table, right = table[changes.is_phone].round(3), 1 - changes.at_each_place(probabilities)[changes.is_phone]
    found: list[Candidates] = [[("", own)] for own in right.round(3).tolist()]
    for phone, label in np.argwhere(table >= _LEAST_CANDIDATE).tolist():
        found[phone].append((LABELS[label] or None, float(table[phone, label])))
    return found


def _short_of(mark: float, probability: float) -> float:
    return min(probability, mark - 1e-3)


def _without_overlaps(found: list[Verdict], mark: float) -> list[Verdict]:
    """A site of several phones may overlap another error. The likelier one stands, and the other keeps what is left."""
    kept: list[Verdict] = []
    errors = [index for index, verdict in enumerate(found) if verdict.is_error]
    for index in sorted(errors, key=lambda index: -found[index].probability):
        if rival := next((other for other in kept if other.variant.overlaps(found[index].variant)), None):
            left = max(round(_short_of(mark, (1 - rival.probability) / 2), 4), _MARGIN)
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
