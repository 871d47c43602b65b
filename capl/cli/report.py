"""`capl report`."""

from pathlib import Path
from typing import Annotated

import typer

from capl.cli import common as opt
from capl.cli.common import emit
from capl.core.options import DEFAULT_ACCENT
from capl.packs.hooks import Plugins


def report(
    folders: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="A folder written by 'capl batch', or one a week, in order.")
    ],
    output: opt.OutputFolder,
    title: Annotated[str, typer.Option(help="The name of the class, for the top of each page.")] = "",
    lang: opt.Language = "en",
    voice: Annotated[bool, typer.Option("--voice", help="Add the model voice for the words to practise.")] = False,
    out_of: Annotated[
        float | None, typer.Option(metavar="N", min=1, help="The full mark in gradebook-import.csv; by default 100.")
    ] = None,
    plugin: opt.PluginFiles = None,
    levels: opt.Levels = None,
) -> None:
    """Write a class overview, a page for each student and a gradebook, with their progress over the weeks."""
    from capl.report.classroom import Course, write_report
    from capl.report.course import read_weeks
    from capl.report.pages import model_voice

    weeks = read_weeks(folders, Plugins(plugin or ()), levels)
    spoken = model_voice(weeks[-1].accent or DEFAULT_ACCENT) if voice else None
    emit(f"{write_report(Course(title, weeks, lang, spoken, out_of), output)}\n")
