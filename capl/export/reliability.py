"""Split-half reliability: how well a measure on half of each speaker's speech agrees with that on the other half."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np
from scipy import stats

from capl.analysis.level.diagnosis import Diagnoser
from capl.analysis.stored_words import scored_share
from capl.analysis.takes import part_of
from capl.core.result import Assessment
from capl.export.rows import Cells
from capl.export.speakers import measures
from capl.export.study import Sample

Halves = tuple[dict[str, float], dict[str, float]]

RELIABILITY_COLUMNS = ("batch", "measure", "reliability", "low", "high", "r", "speakers", "note")

_FEWEST_SPEAKERS = 4  # for an interval of a correlation
_OF_A_WHOLE_READING = ("fluency", "prosody", "words_per_minute")


def halves(sample: Sample) -> Halves:
    """Alternate recordings. A speaker's only recording is split into alternate words."""
    results = sample.counted
    diagnoser = sample.batch.diagnoser(results[0].l1)
    if len(results) > 1:
        return measures(diagnoser, results[::2]), measures(diagnoser, results[1::2])
    whole = sample.batch.with_sites(results[0])
    return _alternate_words(diagnoser, whole, 0), _alternate_words(diagnoser, whole, 1)


def _alternate_words(diagnoser: Diagnoser, whole: Assessment, start: int) -> dict[str, float]:
    """Both halves would share the reading's own scores, so the mean of their words' scores stands in."""
    half = part_of(whole, frozenset(range(start, len(whole.words), 2)))
    figures = measures(diagnoser, [replace(half, score=None, pronunciation=None, fluency=None, prosody=None)])
    if scores := [word.score for word in half.words if word.score is not None]:
        figures |= {"pronunciation": fmean(scores), "score": fmean(scores) * scored_share(half.words)}
    return figures


def reliability_rows(speakers: Sequence[Halves], names: Sequence[str]) -> Iterator[Cells]:
    """Spearman and Brown's formula steps the halves' correlation up to the whole length."""
    for name in names:
        pairs = np.array([(one[name], other[name]) for one, other in speakers if name in one and name in other])
        row: Cells = {"measure": name, "speakers": len(pairs)}
        if len(pairs) < _FEWEST_SPEAKERS:
            needs_two = name in _OF_A_WHOLE_READING
            yield row | {"note": "too few speakers" + (" with two recordings" if needs_two else "")}
        elif not np.ptp(pairs, axis=0).all():
            yield row | {"note": "does not vary"}
        else:
            found = stats.pearsonr(*pairs.T)
            r = np.array([found.statistic, *found.confidence_interval()])
            whole, low, high = (2 * r.clip(0) / (1 + r.clip(0))).tolist()  # halves that disagree have none
            yield row | {"reliability": whole, "low": low, "high": high, "r": float(r[0])}
