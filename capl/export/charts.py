"""Vowel charts as SVG. A template draws them, since a plotting library would cost more than the measuring does."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from textwrap import wrap

import numpy as np
from jinja2 import ChoiceLoader, Environment, PackageLoader

from capl.core.files import safe_name
from capl.core.ledger import Ledger
from capl.core.phones import to_ipa
from capl.export.acoustics import Vowel
from capl.export.study import Condition

Series = dict[str, list[np.ndarray]]  # each vowel's points

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#000000")  # Okabe and Ito's, for any eye
_MOST_SERIES = 4  # more cannot be told apart on one chart


@cache
def templates() -> Environment:
    loader = ChoiceLoader([PackageLoader("capl.export"), PackageLoader("capl.report")])
    made = Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    made.globals |= {"colours": _COLOURS, "wrap": wrap}
    return made


class VowelCharts:
    """A speaker's chart shows their tokens. A group's shows its speakers' medians, so that each weighs alike."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._medians: dict[Condition, Series] = defaultdict(lambda: defaultdict(list))
        self.written: list[str] = []

    def add_speaker(self, speaker: str | None, vowels: Iterable[Vowel]) -> None:
        tokens: dict[Condition, Series] = defaultdict(lambda: defaultdict(list))
        for vowel in vowels:
            if vowel.point is not None:
                tokens[vowel.sample.condition][str(vowel.cells["expected"])].append(vowel.point)
        for condition, series in tokens.items():
            for phone, points in series.items():
                self._medians[condition][phone].append(np.median(points, axis=0))
        self._write(f"charts/{safe_name(speaker or '')}.svg", speaker or "No speaker", tokens, "tokens")

    def finish(self) -> None:
        if len(self._medians) <= _MOST_SERIES:
            self._write("vowel_chart.svg", "All speakers", self._medians, "speakers")
        for group in filter(None, {condition.group for condition in self._medians}):
            own = {condition: series for condition, series in self._medians.items() if condition.group == group}
            self._write(f"charts/groups/{safe_name(group)}.svg", group, own, "speakers")

    def _write(self, name: str, title: str, drawn: Mapping[Condition, Series], unit: str) -> None:
        if drawn:
            series = [(condition.name_among(drawn), _marks(drawn[condition])) for condition in sorted(drawn)]
            chart = templates().get_template("vowels.svg")
            self._ledger.write(name, chart.render(title=title, series=series, unit=unit))
            self.written.append(name)


def _marks(series: Series) -> Sequence[tuple[str, list[float], list[float]]]:
    """Each vowel's symbol, its median, and half of its interquartile range."""
    quartiles = {phone: np.percentile(points, (25, 50, 75), axis=0) for phone, points in series.items()}
    return [(to_ipa(phone), own[1].tolist(), ((own[2] - own[0]) / 2).tolist()) for phone, own in quartiles.items()]
