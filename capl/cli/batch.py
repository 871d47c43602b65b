"""`capl batch`."""

from pathlib import Path
from typing import Annotated

import typer

from capl.cli import common as opt
from capl.core.errors import CaplError
from capl.core.options import DEFAULT_ACCENT, DEFAULT_L1, DEFAULT_TRANSCRIBER, Options
from capl.core.progress import say


def batch(
    corpus: Annotated[
        Path, typer.Argument(help="A folder or ZIP of homework, a table with the columns audio and text, or a corpus.")
    ],
    output: opt.OutputFolder,
    text_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The one text that every recording reads, as in homework.")
    ] = None,
    roster: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The class list, such as Moodle's or Canvas's gradebook export.")
    ] = None,
    sheet: opt.Sheet = None,
    roster_sheet: Annotated[
        str | None, typer.Option(metavar="NAME", help="The roster's sheet, where --sheet is the corpus's.")
    ] = None,
    assignment: Annotated[
        str | None, typer.Option(metavar="NAME", help="The one to read, of several from Teams or in a Canvas quiz.")
    ] = None,
    role: opt.Role = None,
    free: opt.Free = False,
    format: Annotated[
        str,
        typer.Option(metavar="NAME", help="textgrid, or a plugin's format, also writes a file for each recording."),
    ] = "json",
    workers: Annotated[int | None, typer.Option(min=1, help="Processes to use; by default one for each core.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    l1: opt.L1 = DEFAULT_L1,
    accent: opt.Accent = DEFAULT_ACCENT,
    plugin: opt.PluginFiles = None,
    model: opt.Model = None,
    transcriber: opt.Transcriber = DEFAULT_TRANSCRIBER,
    device: opt.Device = "auto",
    levels: opt.Levels = None,
    words_model: opt.WordsModel = None,
    lexicon: opt.Lexicon = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Assess a corpus, and pool the results by speaker. Run it again to resume."""
    opt.start_quickly()
    from capl.batch.intake import Source
    from capl.batch.run import run_batch

    options = Options(
        l1, tuple(plugin or ()), model, device, levels, words_model, lexicon, encoding, accent, free, transcriber
    )
    if free and (text_file or role):
        raise CaplError("free speech has no shared text and no roles; leave out --free, or --text-file and --role")
    text = opt.given_text(None, text_file, encoding) if text_file else None
    source = Source(corpus, text, roster, sheet, roster_sheet, role, assignment)
    try:
        failed = run_batch(source, output, options, format, workers, scheduler)
    except KeyboardInterrupt:
        say("stopped; run the same command to go on")
        raise typer.Exit(130) from None
    if failed:
        raise typer.Exit(1)
