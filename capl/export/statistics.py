"""What a study compares, the test of each measure, and its split-half reliability. The speaker is the unit.

That reliability is how well a measure on half of each speaker's speech agrees with that on the other half.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from statistics import fmean
from typing import Self

import numpy as np
from scipy import stats

from capl.analysis.level.diagnosis import Diagnoser
from capl.analysis.stored_words import scored_share
from capl.analysis.takes import part_of
from capl.core.inference import Difference, between, holm, mean_change
from capl.core.result import Assessment
from capl.export.rows import Cells, measures
from capl.export.study import Condition, Sample

Figures = dict[str, dict[str, float]]  # by speaker, and then by measure

PAIRED, SEPARATE = "paired t", "two-sample t"
COMPARISON_COLUMNS: tuple[str, ...] = ("comparison", "measure", "difference", "low", "high", "effect_size", "p")
COMPARISON_COLUMNS += ("first", "second", "within", "n_first", "n_second", "mean_first", "mean_second")
COMPARISON_COLUMNS += ("sd_first", "sd_second", "test", "df", "p_uncorrected", "note")

Halves = tuple[dict[str, float], dict[str, float]]

RELIABILITY_COLUMNS = ("batch", "measure", "reliability", "low", "high", "r", "speakers", "note")

_FEWEST_SPEAKERS = 4  # for an interval of a correlation
_OF_A_WHOLE_READING = ("fluency", "prosody", "words_per_minute")


@dataclass(frozen=True)
class Contrast:
    """The second side less the first. The sides have either the same speakers, or none in common."""

    names: tuple[str, str]
    within: str  # the batch or the group that both sides lie in
    sides: tuple[Figures, Figures]
    left_out: tuple[str, ...] = ()

    @classmethod
    def of(cls, names: tuple[str, str], within: str, first: Figures, second: Figures) -> Self:
        """Paired if most speakers of the smaller side are on both. Those who do not fit are left out."""
        both, either = first.keys() & second.keys(), first.keys() | second.keys()
        kept = both if 2 * len(both) > min(len(first), len(second)) else either - both
        first, second = ({name: own for name, own in side.items() if name in kept} for side in (first, second))
        return cls(names, within, (first, second), tuple(sorted(either - kept)))

    @property
    def title(self) -> str:
        return f"{self.names[1]} − {self.names[0]}" + (f" ({self.within})" if self.within else "")

    @property
    def is_paired(self) -> bool:
        return self.sides[0].keys() == self.sides[1].keys()

    @property
    def speakers(self) -> int:
        """On the smaller side."""
        return min(map(len, self.sides))

    def changes(self) -> Figures:
        first, second = self.sides
        return {
            speaker: {name: second[speaker][name] - before for name, before in own.items() if name in second[speaker]}
            for speaker, own in first.items()
        }

    def values(self, measure: str) -> list[np.ndarray]:
        first, second = ({name: own[measure] for name, own in side.items() if measure in own} for side in self.sides)
        if self.is_paired:
            return [np.array([side[name] for name in first if name in second]) for side in (first, second)]
        return [np.array(list(side.values())) for side in (first, second)]


def contrasts_of(figures: Mapping[Condition, Figures]) -> Iterator[Contrast]:
    """Each two batches within a group, each two groups' changes, and each two groups within a batch."""
    pairs = list(combinations(sorted(figures), 2))
    changes: dict[tuple[str, str], dict[str, Figures]] = defaultdict(dict)
    for one, other in (pair for pair in pairs if pair[0].group == pair[1].group):
        contrast = Contrast.of((one.batch, other.batch), one.group, figures[one], figures[other])
        if contrast.is_paired:
            changes[contrast.names][one.group] = contrast.changes()
        yield contrast
    for (before, after), groups in changes.items():
        for names in combinations(groups, 2):
            yield Contrast.of(names, f"change from {before} to {after}", groups[names[0]], groups[names[1]])
    has_batches = len({condition.batch for condition in figures}) > 1
    for one, other in (pair for pair in pairs if pair[0].batch == pair[1].batch):
        yield Contrast.of((one.group, other.group), one.batch if has_batches else "", figures[one], figures[other])


def comparison_rows(contrasts: Iterable[Contrast], measures: Sequence[str], rare: Container[str] = ()) -> list[Cells]:
    """`p` is corrected for every test in the table, and the intervals are not. `rare` errors are not tested."""
    rows = []
    for contrast, measure in product(contrasts, measures):
        first, second = contrast.values(measure)
        if len(first) and len(second):
            found = mean_change(second - first) if contrast.is_paired else between(first, second)
            test = {"note": "hardly ever marked"} if measure in rare else _test_cells(found)
            rows.append({"measure": measure} | _described(contrast, first, second) | test)
    tested = [row for row in rows if "p_uncorrected" in row]
    for row, p in zip(tested, holm(np.array([row["p_uncorrected"] for row in tested])), strict=True):
        row["p"] = p
    return rows


def _described(contrast: Contrast, first: np.ndarray, second: np.ndarray) -> Cells:
    cells: Cells = {"comparison": contrast.title, "within": contrast.within}
    cells |= {"difference": float(second.mean() - first.mean()), "test": PAIRED if contrast.is_paired else SEPARATE}
    for side, name, values in zip(("first", "second"), contrast.names, (first, second), strict=True):
        cells |= {side: name, f"n_{side}": len(values), f"mean_{side}": float(values.mean())}
        cells[f"sd_{side}"] = float(values.std(ddof=1)) if len(values) > 1 else None
    return cells


def _test_cells(found: Difference | None) -> Cells:
    if not found or not (interval := found.interval):
        return {"note": "does not vary" if found else "too few speakers"}
    cells: Cells = {"low": interval[0], "high": interval[1], "effect_size": found.estimate / found.spread}
    return cells | {"df": found.freedom, "p_uncorrected": found.p, "spread": found.spread}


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
