"""`capl batch`, and the commands that work on its folders: report, review, forget, export and compare."""

from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from capl.cli import common as opt
from capl.cli.common import emit
from capl.core.errors import CaplError
from capl.core.options import DEFAULT_ACCENT, Options
from capl.core.progress import say

Batches = Annotated[list[Path], typer.Argument(metavar="BATCH...", help="Folders written by 'capl batch', in order.")]
By = Annotated[str | None, typer.Option(metavar="COLUMN", help="The column that names the groups.")]
Speakers = Annotated[
    Path | None, typer.Option(metavar="TABLE", help="Further columns, such as a group, for each 'speaker'.")
]


@opt.takes(*opt.EVERY_OPTION)
def batch(
    options: Options,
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
    format: Annotated[
        str,
        typer.Option(metavar="NAME", help="textgrid, or a plugin's format, also writes a file for each recording."),
    ] = "json",
    workers: Annotated[int | None, typer.Option(min=1, help="Processes to use; by default one for each core.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
) -> None:
    """Assess a corpus, and pool the results by speaker. Run it again to resume."""
    opt.start_quickly()
    from capl.batch.run import run_batch
    from capl.corpus.readers import Source

    if options.free and (text_file or role):
        raise CaplError("free speech has no shared text and no roles; leave out --free, or --text-file and --role")
    text = opt.given_text(None, text_file, options.encoding) if text_file else None
    source = Source(corpus, options.encoding, text, sheet, options.free, assignment, roster, roster_sheet, role)
    try:
        failed = run_batch(source, output, options, format, workers, scheduler)
    except KeyboardInterrupt:
        say("stopped; run the same command to go on")
        raise typer.Exit(130) from None
    if failed:
        raise typer.Exit(1)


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

    weeks = read_weeks(folders, opt.load_plugins(plugin), levels)
    spoken = model_voice(weeks[-1].accent or DEFAULT_ACCENT) if voice else None
    emit(f"{write_report(Course(title, weeks, lang, spoken, out_of), output)}\n")


@opt.takes("plugins", "model", "levels", "words_model", "lexicon", "encoding")
def review(
    options: Options,
    folder: Annotated[Path, typer.Argument(metavar="BATCH", help="A folder written by 'capl batch'.")],
    reviewer: Annotated[
        str | None, typer.Option(metavar="NAME", help="Kept with each answer. By default, your login name.")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="By default, any free one.")] = 0,
    lang: opt.Language = "en",
    export: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Serve nothing, and write the corrections as tables of labels.")
    ] = None,
    agreement: Annotated[
        bool, typer.Option("--agreement", help="Serve nothing, and show how far the reviewers agree.")
    ] = False,
) -> None:
    """Listen to a batch's marks and correct them, on a page that only this computer can open.

    A mended transcript of free speech is assessed at once, so give the models that the batch had.
    """
    from capl.corrections.labels import export_corrections, reviewers_agreement

    if not export and not agreement:
        _serve(folder, reviewer, port, lang, options)
        return
    if export:
        _say_rows(export, export_corrections(folder, export))
    if pairs := reviewers_agreement(folder):
        columns = ("Reviewers", "Sounds", "Agreed", "Kappa", "Same wrong sound", "Students", "Levels apart")
        opt.show_table("Agreement", columns, ([" and ".join(own.reviewers), *astuple(own)[1:]] for own in pairs))
    elif agreement:
        raise CaplError(f"agreement needs two reviewers; have another run: capl review {folder} --reviewer NAME")


def _serve(folder: Path, reviewer: str | None, port: int, language: str, options: Options) -> None:
    import getpass
    import secrets
    import socket

    import uvicorn

    from capl.batch.mending import reassess
    from capl.core.names import speaker_name
    from capl.review.app import HOST, create_app
    from capl.review.session import Session

    if not (name := speaker_name(getpass.getuser() if reviewer is None else reviewer)):
        raise CaplError("--reviewer needs a name")
    token = secrets.token_urlsafe(24)
    session = Session(folder, name, opt.load_plugins(options.plugins), language, partial(reassess, folder, options))
    app = create_app(session, token)
    with socket.create_server((HOST, port)) as listener:
        say(f"Open http://{HOST}:{listener.getsockname()[1]}/{token}/ in a browser.")
        say(f"Each answer is saved at once, as {name}'s. Ctrl+C stops the review; then run capl report again.")
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


def _say_rows(output: Path, counts: dict[str, int]) -> None:
    for table, rows in counts.items():
        say(f"{output / table}: {rows:,} rows")


def forget(
    name: Annotated[str, typer.Argument(help="Their email address or id on the roster, or their name.")],
    folders: Annotated[
        list[Path],
        typer.Argument(metavar="FOLDER...", help="Batch, report and export folders, or a folder that holds them."),
    ],
) -> None:
    """Take a speaker out of capl's folders for good, and name the files that only you may delete."""
    from capl.forget.run import forget

    outcome = forget(name, folders)
    for folder, counts in outcome.removed.items():
        say(f"Removed from {folder}: {', '.join(f'{kind} ({count})' for kind, count in counts.items())}.")
    if outcome.left:
        say("capl may not change these files. Delete them yourself, or take the speaker out of them:")
    for path, what in outcome.left.items():
        say(f"  {path}: {what}")
    for note in outcome.notes:
        say(note)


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
    _say_rows(output, export_study(study, output, acoustics, ceiling))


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
    emit(f"{output / 'index.html'}\n")
