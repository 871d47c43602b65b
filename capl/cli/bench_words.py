"""`capl bench words`."""

from pathlib import Path
from typing import Annotated

import typer

from capl.cli import common as opt
from capl.cli.common import show_table
from capl.core.options import DEFAULT_L1, Options

_FIGURES = [(level, key) for level in ("very", "rather") for key in ("f1", "precision", "recall", "chance", "auc")]


def _show_models(title: str, models: dict[str, dict]) -> None:
    columns = ("", "r", *(f"{level} {key}" if key == "f1" else key for level, key in _FIGURES))
    rows = [(name, own["r"], *(own[level][key] for level, key in _FIGURES)) for name, own in models.items()]
    show_table(title, columns, rows)


def _show(figures: dict, folds: int) -> None:
    loaded = figures["loaded"]
    _show_models(f"The loaded models on {figures['words']} words, {figures['not_read']} not read", loaded)
    for name, own in loaded.items():
        rows = [(number, *fifth.values()) for number, fifth in enumerate(own["fifths"], 1)]
        show_table(f"Calibration: {name}", ("fifth", "predicted", "listeners"), rows)
    if "cross_validation" in figures:
        for grouping in ("speaker", "text"):
            fitted = [row for row in figures["cross_validation"] if row["folds_by"] == grouping]
            _show_models(f"{folds} folds by {grouping}", {f"{row['features']}: {row['model']}": row for row in fitted})
        show_table("Feature importances (ert)", ("feature", "importance"), figures["importances"].items())


def words(
    table: opt.Listeners,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="DIR", help="Write JSON here.")] = None,
    folds: Annotated[int, typer.Option(min=2)] = 10,
    fit: Annotated[
        bool, typer.Option(help="Cross-validate the paper's models, besides measuring the loaded ones.")
    ] = True,
    proficiency: opt.Proficiency = None,
    cache: opt.Cache = None,
    l1: opt.L1 = DEFAULT_L1,
    plugin: opt.PluginFiles = None,
    model: opt.Model = None,
    words_model: opt.WordsModel = None,
    device: opt.Device = "auto",
    encoding: opt.Encoding = "utf-8",
    sheet: opt.Sheet = None,
) -> None:
    """Measure the prediction of word intelligibility against listeners."""

    from capl.corpus.listeners import read_listeners
    from capl.lab.bench.tables import save_figures
    from capl.lab.bench.words import bench_words
    from capl.lab.experiment.cached import CachedPipeline
    from capl.pipeline import Pipeline

    heard = read_listeners(table, True, encoding, proficiency, sheet)
    pipeline = Pipeline(Options(l1, tuple(plugin or ()), model, device, words_model=words_model))
    figures = bench_words(heard, CachedPipeline(pipeline, cache), folds if fit else None)
    _show(figures, folds)
    save_figures(figures, output, "words")
