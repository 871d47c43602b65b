"""A comparison's figures, as SVG at a journal's full width of seven inches. They read in grey too."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from capl.core.inference import mean_change
from capl.export.acoustics import templates
from capl.export.rows import SCORE_MEASURES
from capl.export.statistics import Figures
from capl.export.study import Condition

_MOST_PANELS = 6  # what fits on a page
_MOST_STEPS = 4


class Axis:
    """Runs from one round number to another, and holds all the values."""

    def __init__(self, values: Sequence[float]) -> None:
        low, high = min(values), max(values)
        least = (high - low or 1) / _MOST_STEPS
        power = 10 ** math.floor(math.log10(least))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
        first = math.floor(low / step)
        self.ticks = [round(step * at, 9) for at in range(first, max(math.ceil(high / step), first + 1) + 1)]

    def __call__(self, value: float, length: float) -> float:
        return round(length * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)


def draw_figures(
    rows: Sequence[Mapping[str, Any]], speakers: Mapping[Condition, Figures], titles: Mapping[str, str]
) -> dict[str, str]:
    """Of the measures that were tested, by each file's name."""
    tested = [row for row in rows if "p" in row]
    titles = {name: title for name, title in titles.items() if any(row["measure"] == name for row in tested)}
    files = {"figures/effects.svg": _effects(tested, titles)} if tested else {}
    for kind, is_rate in (("scores", False), ("rates", True)):
        if own := {name: title for name, title in titles.items() if (name not in SCORE_MEASURES) == is_rate}:
            files[f"figures/{kind}.svg"] = _means(speakers, own, is_rate)
    return files


def _effects(tested: Sequence[Mapping[str, Any]], titles: Mapping[str, str]) -> str:
    """A forest plot for each of the first comparisons."""
    comparisons = list(dict.fromkeys(row["comparison"] for row in tested))[:_MOST_PANELS]
    panels = {name: [row for row in tested if row["comparison"] == name] for name in comparisons}
    ends = (row[end] / row["spread"] for own in panels.values() for row in own for end in ("low", "high"))
    figure = templates().get_template("effects.svg")
    return figure.render(panels=panels, titles=titles, axis=Axis([0, *ends]))


def _means(speakers: Mapping[Condition, Figures], titles: Mapping[str, str], is_rate: bool) -> str:
    """A panel for each measure: a line for each group over the batches, or else the groups side by side."""
    has_batches = len({condition.batch for condition in speakers}) > 1
    places = list(dict.fromkeys(own.batch if has_batches else own.group for own in speakers))
    lines = list(dict.fromkeys(own.group if has_batches else "" for own in speakers))
    panels = []
    for name, title in titles.items():
        points: dict[str, list[tuple[float, ...]]] = {line: [] for line in lines}  # place, mean, low and high
        for condition, figures in speakers.items():
            values = np.array([own[name] for own in figures.values() if name in own]) * (100 if is_rate else 1)
            if found := mean_change(values):
                place, line = (condition.batch, condition.group) if has_batches else (condition.group, "")
                at = places.index(place) + 0.35 + 0.3 * (lines.index(line) + 0.5) / len(lines)
                points[line].append((at / len(places), found.estimate, *(found.interval or [found.estimate] * 2)))
        panels.append((title, Axis([end for own in points.values() for point in own for end in point[2:]]), points))
    figure, unit = templates().get_template("means.svg"), "%" if is_rate else ""
    return figure.render(panels=panels, places=places, lines=lines, joined=has_batches, unit=unit)
