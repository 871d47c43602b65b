"""Decides what a study compares, and tests each measure. The speaker is the unit."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import Self

import numpy as np

from capl.core.inference import Difference, between, holm, mean_change
from capl.export.rows import Cells
from capl.export.study import Condition

Figures = dict[str, dict[str, float]]  # by speaker, and then by measure

PAIRED, SEPARATE = "paired t", "two-sample t"
COMPARISON_COLUMNS: tuple[str, ...] = ("comparison", "measure", "difference", "low", "high", "effect_size", "p")
COMPARISON_COLUMNS += ("first", "second", "within", "n_first", "n_second", "mean_first", "mean_second")
COMPARISON_COLUMNS += ("sd_first", "sd_second", "test", "df", "p_uncorrected", "note")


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
