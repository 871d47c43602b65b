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
from capl.analysis.level.fit import VARIANTS, fit_levels
from capl.core.errors import CaplError, did_you_mean
from capl.core.progress import track
from capl.corpus.ratings import Ratings
from capl.lab.bench.metrics import pearson
from capl.lab.bench.plots import plot_levels
from capl.lab.bench.tables import Table

RIDGE = "ridge"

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


def bench_levels(counts: Counts, ratings: Ratings, normalise: bool) -> dict:
    methods = {variant: _beta(variant) for variant in VARIANTS} | {RIDGE: _ridge}
    raters = list(ratings.each(counts)) + [("mean of raters", counts, ratings.mean(normalise))] * (
        len(ratings.raters) > 1
    )
    correlations: dict[str, dict] = {rater: {} for rater, _, _ in raters}
    for (rater, own, values), name in track(list(itertools.product(raters, methods)), "Leaving speakers out"):
        correlations[rater][name] = _correlations(methods[name], own, values)
    between = {}
    for (first, a), (second, b) in itertools.combinations(zip(ratings.raters, ratings.values.T, strict=True), 2):
        both = ~np.isnan(a + b)
        between[f"{first} and {second}"] = pearson(a[both], b[both])
    return {"speakers": len(counts.speakers), "correlations": correlations, "inter_rater": between}


def measure_levels(
    counts: Counts, ratings: Ratings, normalise: bool, output: Path | None, speaker: str | None, error: str | None
) -> dict:
    """With an `output` folder, it also draws the plots, which show `speaker` and `error`."""
    for name, known in ((speaker, counts.speakers), (error, counts.types)):
        if name and name not in known:
            raise CaplError(f"the counts have no {name!r}; {did_you_mean(name, known)}")
    figures = bench_levels(counts, ratings, normalise)
    if output:
        shown = counts.speakers.index(speaker) if speaker else 0, counts.types.index(error) if error else None
        plot_levels(counts, ratings.mean(normalise), figures, output, *shown)
    return figures


def level_tables(figures: dict) -> list[Table]:
    title = f"Correlation over {figures['speakers']} speakers"
    rows = [(rater, name, *row.values()) for rater, own in figures["correlations"].items() for name, row in own.items()]
    return [
        Table(title, ("rater", "variant", "closed", "leave one out"), rows),
        Table("Between raters", ("raters", "r"), list(figures["inter_rater"].items())),
    ]
