"""`capl export` and `capl compare`."""

from pathlib import Path
from typing import Annotated

import typer

from capl.cli import common as opt
from capl.core.progress import say

Batches = Annotated[list[Path], typer.Argument(metavar="BATCH...", help="Folders written by 'capl batch', in order.")]
By = Annotated[str | None, typer.Option(metavar="COLUMN", help="The column that names the groups.")]
Speakers = Annotated[
    Path | None, typer.Option(metavar="TABLE", help="Further columns, such as a group, for each 'speaker'.")
]


def export(
    folders: Batches,
    output: opt.OutputFolder,
    acoustics: Annotated[
        bool, typer.Option("--acoustics", help="Also measure vowels and rhythm, and draw vowel charts.")
    ] = False,
    ceiling: Annotated[
        int | None, typer.Option(min=4000, max=8000, metavar="HZ", help="Of five formants; by default by the pitch.")
    ] = None,
    by: By = None,
    speakers: Speakers = None,
    plugin: opt.PluginFiles = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Write batches as CSV tables of speakers, recordings, words and sounds, for pandas or R."""
    from capl.export.study import Study
    from capl.export.tables import export_study

    study = Study(folders, plugin or (), by, speakers, encoding)
    for table, rows in export_study(study, output, acoustics, ceiling).items():
        say(f"{output / table}: {rows:,} rows")


def compare(
    folders: Batches,
    output: opt.OutputFolder,
    by: By = None,
    speakers: Speakers = None,
    plugin: opt.PluginFiles = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Test the differences between batches, between groups, or both, and draw them."""
    from capl.export.compare import compare_study
    from capl.export.study import Study

    compare_study(Study(folders, plugin or (), by, speakers, encoding), output)
    opt.emit(f"{output / 'index.html'}\n")
