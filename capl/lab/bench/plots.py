"""The benchmarks' figures."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from capl.analysis.level.counts import Counts
from capl.analysis.level.fit import fit_levels, membership
from capl.analysis.level.model import LEVELS, POOLED_RATES
from capl.core.ledger import write_output
from capl.lab.bench.detection import NAMED
from capl.lab.bench.metrics import ratio


@contextmanager
def _figure(path: Path, title: str, x: str, y: str) -> Iterator[Axes]:
    with matplotlib.rc_context({"text.parse_math": False}):
        figure = Figure(figsize=(8, 4.8), layout="constrained")
        axes = figure.add_subplot(title=title, xlabel=x, ylabel=y)
        yield axes
        axes.legend(fontsize="small")
        figure.savefig(buffer := io.BytesIO(), format="png", dpi=110)
    write_output(path, buffer.getvalue())


def _bars(axes: Axes, labels: Sequence[str], series: Mapping[str, Sequence[float] | np.ndarray]) -> None:
    width = 0.8 / len(series)
    for index, (name, values) in enumerate(series.items()):
        axes.bar(np.arange(len(labels)) - 0.4 + (index + 0.5) * width, values, width, label=name)
    axes.set_xticks(range(len(labels)), labels, rotation=40, ha="right")


def plot_detection(name: str, figures: dict, folder: Path) -> None:
    rows = figures["types"]
    with _figure(folder / f"{name}-types.png", f"Detection: {name}", "", "share") as axes:
        _bars(axes, list(rows), {key: [row[key] for row in rows.values()] for key in ("recall", "false_rejection")})
    with _figure(
        folder / f"{name}-calibration.png", f"Calibration: {name}", "probability given", "share of true errors"
    ) as axes:
        axes.plot((0, 1), (0, 1), ":", color="grey", label="perfect")
        if NAMED in rows:
            axes.plot(*np.array(rows[NAMED]["reliability"]).T[1:], "o-", label=NAMED)


def plot_levels(
    counts: Counts, ratings: np.ndarray, figures: dict, folder: Path, speaker: int, error: int | None
) -> None:
    """The paper's four figures. With no `error`, the last two show the learner's first priority."""
    members, model = membership(ratings), fit_levels(counts, ratings)
    observed = ratio(np.nan_to_num(counts.rates).T @ members, (counts.sites > 0).T @ members)
    with _figure(folder / "rates-by-level.png", "Error rates at each level", "", "mean rate") as axes:
        _bars(axes, counts.types, {f"level {level}": observed[:, level - 1] for level in LEVELS})

    with _figure(folder / "correlations.png", "Correlation with the ratings", "", "r") as axes:
        series = {
            rater: [*(row["leave_one_out"] for row in rows.values()), rows["both"]["closed"]]
            for rater, rows in figures["correlations"].items()
        }
        _bars(axes, [*next(iter(figures["correlations"].values())), "both, closed"], series)

    expected = model.expected_rates(model.posterior(counts.errors, counts.sites))
    ranked = np.nan_to_num(counts.rates - expected)[speaker]
    if error is None:
        error = int(np.where(np.isin(counts.types, POOLED_RATES), -np.inf, ranked).argmax())
    name, rates = counts.types[error], counts.rates[:, error]
    with _figure(folder / "sigmoid.png", f"{name}: the fitted sigmoid", "level", "rate") as axes:
        axes.plot(ratings, rates, "o", alpha=0.4, label="speakers")
        axes.plot(LEVELS, model.means[error], "s-", label="fitted")
    title = f"{counts.speakers[speaker]}: priority {ranked[error]:.2f} for {name}"
    with _figure(folder / "priority.png", title, "level", "rate") as axes:
        axes.plot(LEVELS, model.means[error], "s--", label="level means")
        axes.axhline(rates[speaker], color="black", label="this learner")
        axes.vlines(LEVELS, model.means[error], rates[speaker], "red", label="priority at each level")
