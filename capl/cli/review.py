"""`capl review`."""

from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from capl.cli import common as opt
from capl.core.errors import CaplError
from capl.core.options import Options


def review(
    folder: Annotated[Path, typer.Argument(metavar="BATCH", help="A folder written by 'capl batch'.")],
    reviewer: Annotated[
        str | None, typer.Option(metavar="NAME", help="Kept with each answer. By default, your login name.")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="By default, any free one.")] = 0,
    lang: opt.Language = "en",
    plugin: opt.PluginFiles = None,
    model: opt.Model = None,
    levels: opt.Levels = None,
    words_model: opt.WordsModel = None,
    lexicon: opt.Lexicon = None,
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
    if export:
        _export(folder, export)
    if export or agreement:
        _show_agreement(folder, required=agreement)
    else:
        options = Options(
            plugins=tuple(plugin or ()), model=model, levels=levels, words_model=words_model, lexicon=lexicon
        )
        _serve(folder, reviewer, port, lang, options)


def _serve(folder: Path, reviewer: str | None, port: int, language: str, options: Options) -> None:
    import getpass
    import secrets
    import socket

    import uvicorn

    from capl.batch.mending import reassess
    from capl.core.names import speaker_name
    from capl.core.progress import say
    from capl.packs.hooks import Plugins
    from capl.review.app import HOST, create_app
    from capl.review.session import Session

    if not (name := speaker_name(getpass.getuser() if reviewer is None else reviewer)):
        raise CaplError("--reviewer needs a name")
    token = secrets.token_urlsafe(24)
    app = create_app(
        Session(folder, name, Plugins(options.plugins), language, partial(reassess, folder, options)), token
    )
    with socket.create_server((HOST, port)) as listener:
        say(f"Open http://{HOST}:{listener.getsockname()[1]}/{token}/ in a browser.")
        say(f"Each answer is saved at once, as {name}'s. Ctrl+C stops the review; then run capl report again.")
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


def _export(folder: Path, output: Path) -> None:
    from capl.core.progress import say
    from capl.corrections.labels import export_corrections

    for table, rows in export_corrections(folder, output).items():
        say(f"{output / table}: {rows:,} rows")


def _show_agreement(folder: Path, required: bool) -> None:
    from capl.corrections.labels import reviewers_agreement

    if pairs := reviewers_agreement(folder):
        columns = ("Reviewers", "Sounds", "Agreed", "Kappa", "Same wrong sound", "Students", "Levels apart")
        opt.show_table("Agreement", columns, ([" and ".join(own.reviewers), *astuple(own)[1:]] for own in pairs))
    elif required:
        raise CaplError(f"agreement needs two reviewers; have another run: capl review {folder} --reviewer NAME")
