"""`capl compare`: from batches to a paper's table and figures.

The figures are SVG at a journal's full width of seven inches. They read in grey too.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from textwrap import wrap
from typing import Any

import numpy as np

from capl import __version__
from capl.core.errors import CaplError
from capl.core.inference import FEWEST_VALUES, mean_change
from capl.core.ledger import Ledger, claim
from capl.core.names import listed
from capl.core.progress import say, track
from capl.export import statistics
from capl.export.acoustics import COLOURS
from capl.export.rows import SCORE_MEASURES, WHOSE, Cells, measures
from capl.export.statistics import PAIRED, Contrast, Figures, Halves, halves, reliability_rows
from capl.export.study import Condition, Sample, Study, whose
from capl.export.tables import table_writer
from capl.packs.pack import OTHER
from capl.report.course import is_poor
from capl.report.pages import render

_FEW_SPEAKERS = 10  # with fewer, even one test misses most effects under a standard deviation
_MUCH_POOR = 0.1  # of the recordings
_UNEVEN = 1.5  # times as many words
_FEWEST_MARKS = 5  # of an error in the whole study
_DIGITS = 5

_MOST_PANELS = 6  # what fits on a page
_MOST_STEPS = 4


class Measured:
    """Every speaker's figures. Their results are not kept."""

    def __init__(self, study: Study) -> None:
        self.figures: dict[Condition, Figures] = defaultdict(dict)
        self.rows: list[Cells] = []  # the same, as a table
        self.halves: dict[str, list[Halves]] = {batch.name: [] for batch in study.batches}
        self.titles = {name: name.replace("_", " ").capitalize() for name in SCORE_MEASURES}
        examples = [result for batch in study.batches for result in batch.examples.values()]
        self.packs = {result.l1 for result in examples}
        known = {name: pack.wording(name)["title"] for pack in study.plugins.packs.values() for name in pack.types}
        self.titles |= {name: known.get(name, name) for result in examples for name in result.error_rates}
        self.left_out: dict[str, list[str]] = defaultdict(list)  # the speakers, by the reason
        self._marks: Counter[str] = Counter()
        self._words: Counter[Condition] = Counter()
        self._poor: Counter[Condition] = Counter()
        self._recordings: Counter[Condition] = Counter()
        for samples in track(study.speakers(), "Pooling speakers"):
            packs = {result.l1 for sample in samples for result in sample.counted}
            if samples[0].speaker and len(packs) > 1:
                raise CaplError(
                    f"{samples[0].speaker!r} was assessed with the packs {listed(sorted(packs))}, which are different "
                    "models of their errors; run the batches again with one --l1 for each speaker"
                )
            for sample in samples:
                self._add(sample, study.by)
        if len(self.packs) > 1:
            self.titles.pop(OTHER, None)  # it is whatever the speaker's pack does not name

    def _add(self, sample: Sample, by: str | None) -> None:
        if not sample.speaker:
            self.left_out[f"recordings in {sample.batch.name} name no speaker"] += sample.recordings
        elif not sample.counted:
            self.left_out[f"speakers have no assessed recording in {sample.batch.name}"].append(sample.speaker)
        elif by and not sample.group:
            self.left_out[f"speakers have no {by} in {sample.batch.name}"].append(sample.speaker)
        else:
            diagnoser = sample.batch.diagnoser(sample.counted[0].l1)
            own = self.figures[sample.condition][sample.speaker] = measures(diagnoser, sample.counted)
            self.rows.append(whose(sample.person, sample.batch.name) | {"group": sample.group, **own})
            self._words[sample.condition] += sum(word.status == "read" for one in sample.counted for word in one.words)
            self.halves[sample.batch.name].append(halves(sample))
            for result in sample.counted:
                self._marks.update({name: rate.errors for name, rate in result.error_rates.items()})
            self._poor[sample.condition] += sum(map(is_poor, sample.counted))
            self._recordings[sample.condition] += len(sample.counted)

    @property
    def rare(self) -> set[str]:
        """The estimate of an error that hardly anyone makes only echoes the speakers' other errors."""
        return {name for name, marks in self._marks.items() if marks < _FEWEST_MARKS}

    def cautions(self) -> Iterator[str]:
        if len(self.packs) > 1:
            yield (
                f"The speakers were assessed with different packs ({', '.join(sorted(self.packs))}), which move scores "
                "and levels a little. To compare first languages, assess everyone with one pack, such as none."
            )
        lengths = [self._words[condition] / len(speakers) for condition, speakers in self.figures.items()]
        if max(lengths) > _UNEVEN * min(lengths):
            yield (
                f"A speaker read {min(lengths):.0f} words on one side and {max(lengths):.0f} on another. Rates and "
                "levels from less speech stay nearer to a typical learner's, which may pass for a difference."
            )
        for condition in sorted(self.figures):
            if (share := self._poor[condition] / self._recordings[condition]) > _MUCH_POOR:
                name = condition.name_among(self.figures)
                yield f"{share:.0%} of the recordings of {name} have noise or echo, which may pass for a difference."


def compare_study(study: Study, output: Path) -> list[Cells]:
    """Returns the rows of comparison.csv."""
    if len(study.batches) < 2 and not study.by:
        raise CaplError("give two batches or more, or name the column that holds the groups with --by")
    if reason := study.mismatch():
        raise CaplError(f"{reason}. Run capl batch on them all with one release, one model and the same options")
    measured = Measured(study)
    contrasts, notes = _testable(measured)
    rows = statistics.comparison_rows(contrasts, list(measured.titles), measured.rare)
    names = [name for name in measured.titles if any(row["measure"] == name for row in rows)]
    reliability = [
        row | {"batch": batch} for batch, own in measured.halves.items() for row in reliability_rows(own, names)
    ]
    shown = {condition: own for condition, own in sorted(measured.figures.items()) if len(own) >= FEWEST_VALUES}
    files = draw_figures(rows, shown, measured.titles)
    example = next(result for batch in study.batches for result in batch.examples.values())
    about = {"study": study, "result": example, "version": __version__, "titles": measured.titles, "notes": notes}
    about |= {"rows": rows, "reliability": reliability, "scores": SCORE_MEASURES, "paired": PAIRED}
    files["index.html"] = render("comparison.html", None, files=files, **about)
    tables = {
        "comparison.csv": (statistics.COMPARISON_COLUMNS, rows),
        "reliability.csv": (statistics.RELIABILITY_COLUMNS, reliability),
        "speaker_measures.csv": ((*WHOSE, "group", *names), measured.rows),
    }
    with claim(output, "compare") as ledger:
        ledger.require_free([*tables, *files])
        for name, table in tables.items():
            _write_table(ledger, name, *table)
        for name, content in files.items():
            ledger.write(name, content)
        ledger.keep_only([*tables, *files])
    return rows


def _testable(measured: Measured) -> tuple[list[Contrast], list[str]]:
    """With what a reader must know of them. Only the terminal names speakers, so that the page may be shared."""
    contrasts = list(statistics.contrasts_of(measured.figures))
    kept = [contrast for contrast in contrasts if contrast.speakers >= FEWEST_VALUES]
    left_out = dict(measured.left_out)
    for contrast in (contrast for contrast in contrasts if contrast.left_out):
        why = "are on only one side" if contrast.is_paired else "are on both sides"
        left_out[f"speakers {why} of {contrast.title}"] = list(contrast.left_out)
    for reason, names in left_out.items():
        say(f"{len(names)} {reason}, and are left out: {listed(names)}")
    sizes = [f"{own.name_among(measured.figures)} has {len(measured.figures[own])}" for own in sorted(measured.figures)]
    if not kept:
        raise CaplError(
            f"too few speakers: a comparison needs two batches or groups with {FEWEST_VALUES} speakers each, "
            f"and {', '.join(sizes[:10]) or 'none was assessed'}"
        )
    notes = list(measured.cautions())
    if untested := [contrast.title for contrast in contrasts if contrast.speakers < FEWEST_VALUES]:
        notes.append(f"Too few speakers, under {FEWEST_VALUES} on a side, to test {listed(untested)}.")
    if (fewest := min(contrast.speakers for contrast in kept)) < _FEW_SPEAKERS:
        notes.append(
            f"With as few as {fewest} speakers on a side, only very large differences can be found. "
            "That is too few speakers to show that there is none."
        )
    if any(not own.is_paired for own in kept if own.names[0] in measured.halves and own.names[1] in measured.halves):
        notes.append("The batches' speakers have different names, so they are compared as separate groups.")
    for note in notes:
        say(note)
    return kept, [*(f"{len(names)} {reason}, and are left out." for reason, names in left_out.items()), *notes]


def _write_table(ledger: Ledger, name: str, header: Sequence[str], rows: Iterable[Cells]) -> None:
    with table_writer(ledger, name, header) as write:
        for row in rows:
            write({key: float(f"{own:.{_DIGITS}g}") if isinstance(own, float) else own for key, own in row.items()})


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
    return render("effects.svg", panels=panels, titles=titles, axis=Axis([0, *ends]), wrap=wrap)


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
    style: dict[str, Any] = {"unit": "%" if is_rate else "", "colours": COLOURS, "wrap": wrap}
    return render("means.svg", panels=panels, places=places, lines=lines, joined=has_batches, **style)
