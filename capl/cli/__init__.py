"""The command line. Commands import what they need when they run, so that --help answers at once."""

import sys
from typing import Annotated

import typer

from capl import __version__
from capl.cli import batches, bench, plugins, serve, texts, train
from capl.cli.common import group
from capl.core import progress
from capl.core.errors import CaplError, install_advice

# The lab imports these wherever it needs them. Assessing says what it lacks itself, before it imports.
_EXTRAS = dict.fromkeys(("torch", "transformers", "onnx", "sklearn", "matplotlib"), "train")
_EXTRAS["pocketsphinx"] = "bench"

app = group("Diagnose English pronunciation: errors, intelligibility, and what to practise first.")
for command in (
    texts.assess,
    batches.batch,
    batches.report,
    batches.review,
    batches.export,
    batches.compare,
    batches.forget,
    texts.script,
    texts.say,
    texts.passage,
    serve.serve,
):
    app.command()(command)
app.add_typer(plugins.app, name="plugins")
app.add_typer(bench.app, name="bench")
app.add_typer(train.app, name="train")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"capl {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="capl")
    except ModuleNotFoundError as error:
        if not (extra := _EXTRAS.get((error.name or "").partition(".")[0])):
            raise
        progress.say(f"capl: this command {install_advice(extra)}")
        sys.exit(2)
    except (CaplError, OSError) as error:
        problem = (
            error if isinstance(error, CaplError) else f"{error.filename or 'cannot go on'}: {error.strerror or error}"
        )
        progress.say(" ".join(["capl:", *str(problem).split("\n")]))
        sys.exit(2)
