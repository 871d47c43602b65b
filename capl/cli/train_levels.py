"""`capl train levels`."""

from pathlib import Path
from typing import Annotated

import typer

from capl.cli import common as opt
from capl.cli.common import emit
from capl.core.errors import CaplError, did_you_mean
from capl.core.files import refuse_overwrite, safe_name
from capl.core.ledger import saved, write_output


def levels(
    counts: opt.Counts,
    output: opt.ModelFile,
    ratings: Annotated[
        Path | None, typer.Argument(help="A table of ratings from 1 to 5. By default, the levels from 'capl review'.")
    ] = None,
    variant: Annotated[str, typer.Option(help="point, uncertain, sigmoid or both.")] = "both",
    normalise: opt.Normalise = False,
    per_rater: Annotated[bool, typer.Option("--per-rater", help="Also write a model for each rater.")] = False,
    general: Annotated[
        bool, typer.Option("--general", help="Fit on all errors together and on the scores, for use with any pack.")
    ] = False,
    name: Annotated[str | None, typer.Option(help="What results call the model; by default its file's name.")] = None,
    plugin: opt.PluginFiles = None,
    encoding: opt.Encoding = "utf-8",
    sheet: opt.Sheet = None,
) -> None:
    """Fit a level model to your own ratings."""
    from capl.analysis.level.fit import VARIANTS, fit_levels
    from capl.lab.experiment.rated_counts import read_rated_counts
    from capl.packs.hooks import Plugins

    if variant not in VARIANTS:
        raise CaplError(f"unknown variant {variant!r}; {did_you_mean(variant, VARIANTS)}")
    ratings = ratings or counts
    counted, rated = read_rated_counts(counts, ratings, Plugins(plugin or ()), encoding, sheet, general)
    fits = {output: (counted, rated.mean(normalise))}
    for rater, own, values in rated.each(counted) if per_rater else ():
        fits[output.with_stem(f"{output.stem}-{safe_name(rater)}")] = (own, values)
    refuse_overwrite(fits, [counts, ratings, *counts.glob("*.*"), *(plugin or ())])
    models = {path: fit_levels(*data, variant, name or path.stem) for path, data in fits.items()}
    for path, model in models.items():
        if not model.tells_levels_apart:
            raise CaplError(
                f"{path} would give everyone the same level, since no rate in {counts} falls as the ratings in "
                f"{ratings} rise. Check that the counts hold errors, and that 5 is the best rating"
            )
    for path, model in models.items():
        write_output(path, saved(model.save))
        emit(f"{path}\n")
