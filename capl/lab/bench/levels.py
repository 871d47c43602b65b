"""The evaluation of Raux and Kawahara: closed and leave-one-speaker-out correlations."""

import itertools
from collections.abc import Callable
from pathlib import Path

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from capl.analysis.level.counts import Counts
from capl.analysis.level.fit import VARIANTS, fit_levels, membership
from capl.analysis.level.model import LEVELS, POOLED_RATES
from capl.core.errors import CaplError, did_you_mean
from capl.core.progress import track
from capl.corpus.ratings import Ratings
from capl.lab.bench.metrics import pearson, ratio
from capl.lab.bench.tables import Report, Table, draw_bars, plot

Method = Callable[[Counts, np.ndarray, Counts], np.ndarray]  # fit on the first two, and score the third


def _beta(variant: str) -> Method:
    return lambda train, ratings, test: fit_levels(train, ratings, variant).score(test.errors, test.sites)


def _ridge(train: Counts, ratings: np.ndarray, test: Counts) -> np.ndarray:
    model = make_pipeline(
        SimpleImputer(keep_empty_features=True), StandardScaler(), RidgeCV(np.geomspace(0.1, 1000, 9))
    )
    return model.fit(train.rates, ratings).predict(test.rates)


def _correlations(method: Method, counts: Counts, ratings: np.ndarray) -> dict[str, float]:
    rows = np.arange(len(ratings))
    left_out = [method(counts.select(rows != row), ratings[rows != row], counts.select(rows == row))[0] for row in rows]
    return {"closed": pearson(ratings, method(counts, ratings, counts)), "leave_one_out": pearson(ratings, left_out)}


def measure_levels(
    counts: Counts, ratings: Ratings, normalise: bool, output: Path | None, speaker: str | None, error: str | None
) -> Report:
    """With an `output` folder, it also draws the plots, which show `speaker` and `error`."""
    for name, known in ((speaker, counts.speakers), (error, counts.types)):
        if name and name not in known:
            raise CaplError(f"the counts have no {name!r}; {did_you_mean(name, known)}")
    methods = {variant: _beta(variant) for variant in VARIANTS} | {"ridge": _ridge}
    raters = list(ratings.each(counts))
    if len(raters) > 1:
        raters.append(("mean of raters", counts, ratings.mean(normalise)))
    correlations: dict[str, dict] = {rater: {} for rater, _, _ in raters}
    for (rater, own, values), name in track(list(itertools.product(raters, methods)), "Leaving speakers out"):
        correlations[rater][name] = _correlations(methods[name], own, values)
    between = {}
    for (first, a), (second, b) in itertools.combinations(zip(ratings.raters, ratings.values.T, strict=True), 2):
        both = ~np.isnan(a + b)
        between[f"{first} and {second}"] = pearson(a[both], b[both])

    if output:
        shown = counts.speakers.index(speaker) if speaker else 0, counts.types.index(error) if error else None
        _plot_levels(counts, ratings.mean(normalise), correlations, output, *shown)
    title = f"Correlation over {len(counts.speakers)} speakers"
    rows = [(rater, name, *row.values()) for rater, own in correlations.items() for name, row in own.items()]
    tables = [
        Table(title, ("rater", "variant", "closed", "leave one out"), rows),
        Table("Between raters", ("raters", "r"), list(between.items())),
    ]
    return tables, {"speakers": len(counts.speakers), "correlations": correlations, "inter_rater": between}


def _plot_levels(
    counts: Counts, ratings: np.ndarray, correlations: dict, folder: Path, speaker: int, error: int | None
) -> None:
    """The paper's four figures. With no `error`, the last two show the learner's first priority."""
    members, model = membership(ratings), fit_levels(counts, ratings)
    observed = ratio(np.nan_to_num(counts.rates).T @ members, (counts.sites > 0).T @ members)
    with plot(folder / "rates-by-level.png", "Error rates at each level", "", "mean rate") as axes:
        draw_bars(axes, counts.types, {f"level {level}": observed[:, level - 1] for level in LEVELS})

    with plot(folder / "correlations.png", "Correlation with the ratings", "", "r") as axes:
        series = {
            rater: [*(row["leave_one_out"] for row in rows.values()), rows["both"]["closed"]]
            for rater, rows in correlations.items()
        }
        draw_bars(axes, [*next(iter(correlations.values())), "both, closed"], series)

    expected = model.expected_rates(model.posterior(counts.errors, counts.sites))
    ranked = np.nan_to_num(counts.rates - expected)[speaker]
    if error is None:
        error = int(np.where(np.isin(counts.types, POOLED_RATES), -np.inf, ranked).argmax())
    name, rates = counts.types[error], counts.rates[:, error]
    with plot(folder / "sigmoid.png", f"{name}: the fitted sigmoid", "level", "rate") as axes:
        axes.plot(ratings, rates, "o", alpha=0.4, label="speakers")
        axes.plot(LEVELS, model.means[error], "s-", label="fitted")
    title = f"{counts.speakers[speaker]}: priority {ranked[error]:.2f} for {name}"
    with plot(folder / "priority.png", title, "level", "rate") as axes:
        axes.plot(LEVELS, model.means[error], "s--", label="level means")
        axes.axhline(rates[speaker], color="black", label="this learner")
        axes.vlines(LEVELS, model.means[error], rates[speaker], "red", label="priority at each level")
