"""Options and output that several commands share."""

import atexit
import functools
import gc
import inspect
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from capl.core.errors import CaplError
from capl.core.files import read_text
from capl.core.ledger import write_output
from capl.core.options import Options, accent_code

if TYPE_CHECKING:
    from rich.console import RenderableType

    from capl.packs.hooks import Plugins

MAX_TEXT_BYTES = 2_000_000

L1 = Annotated[
    str, typer.Option("--l1", metavar="CODE", help="The learner's first language, or none; see 'capl plugins'.")
]
Accent = Annotated[
    str, typer.Option(metavar="CODE", callback=accent_code, help="us or en-US, gb or en-GB, either, or a plugin's.")
]
PluginFiles = Annotated[
    list[Path] | None, typer.Option("--plugin", metavar="FILE", help="A TOML pack or a Python plugin.")
]
Model = Annotated[
    str | None, typer.Option(metavar="NAME_OR_DIR", help="A capl model folder, or a CTC phoneme checkpoint.")
]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:N or mps.")]
Levels = Annotated[Path | None, typer.Option(metavar="FILE", help="A level model from 'capl train levels'.")]
WordsModel = Annotated[Path | None, typer.Option(metavar="FILE", help="A word model from 'capl train words'.")]
Lexicon = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Your own pronunciations, a word and its phones a line.")
]
Encoding = Annotated[str, typer.Option(help="Of your tables, texts and file names, such as cp932 or utf-16.")]
Sheet = Annotated[
    str | None, typer.Option(metavar="NAME", help="The sheet to read, where a workbook has several that fit.")
]
Role = Annotated[str | None, typer.Option(metavar="NAME", help="In a dialogue, grade only this speaker label's lines.")]
Free = Annotated[
    bool, typer.Option("--free", help="Free speech, with no text. A text that is given is its mended transcript.")
]
Transcriber = Annotated[str, typer.Option(metavar="NAME_OR_DIR", help="The Whisper model for free speech.")]
Language = Annotated[
    str, typer.Option("--lang", metavar="CODE", help="The language of the wording, if the pack has it.")
]
Text = Annotated[str | None, typer.Option(help="The text itself.")]
OutputFile = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write here, not to standard output.")
]
OutputFolder = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write to.")]
ModelFile = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The model file to write.")]
Cache = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Keep the recognizer's outputs here, for the next run.")
]
Proficiency = Annotated[
    tuple[float, float] | None,
    typer.Option(metavar="LOW HIGH", help="Keep only speakers in this range; the paper keeps 2.5 4."),
]
Counts = Annotated[Path, typer.Argument(help="A batch folder, or a table of error counts.")]
Ratings = Annotated[Path, typer.Argument(help="A table of ratings from 1 to 5.")]
Normalise = Annotated[bool, typer.Option("--normalise-raters", help="Remove each rater's bias before averaging.")]
Listeners = Annotated[Path, typer.Argument(help="A table of how many listeners got each word.")]

Command = Callable[..., None]

_OF_OPTIONS = {
    "l1": L1,
    "accent": Accent,
    "plugins": PluginFiles,
    "model": Model,
    "free": Free,
    "transcriber": Transcriber,
    "device": Device,
    "levels": Levels,
    "words_model": WordsModel,
    "lexicon": Lexicon,
    "encoding": Encoding,
}
EVERY_OPTION = tuple(_OF_OPTIONS)


def takes(*fields: str) -> Callable[[Command], Command]:
    """Gives a command the option for each of these fields of `Options`. It gets them as its first parameter."""

    def with_options(command: Command) -> Command:
        @functools.wraps(command)
        def run(**given: Any) -> None:
            chosen = {name: given.pop(name) for name in fields}
            chosen["plugins"] = tuple(chosen.get("plugins") or ())
            command(Options(**chosen), **given)

        _, *parameters = inspect.signature(command).parameters.values()
        for name in fields:
            kind, default = inspect.Parameter.KEYWORD_ONLY, None if name == "plugins" else getattr(Options, name)
            parameters.append(inspect.Parameter(name, kind, default=default, annotation=_OF_OPTIONS[name]))
        vars(run)["__signature__"] = inspect.Signature(parameters)  # which typer reads
        return run

    return with_options


def group(description: str, needs_command: bool = True) -> typer.Typer:
    return typer.Typer(
        help=description, no_args_is_help=needs_command, add_completion=False, pretty_exceptions_enable=False
    )


def start_quickly() -> None:
    """Importing numba and SciPy makes many lasting objects. Spare them the collector's passes, also at exit."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def load_plugins(files: Iterable[Path] | None) -> "Plugins":
    from capl.packs.hooks import Plugins

    return Plugins(files or ())


def given_text(text: str | None, file: Path | None, encoding: str) -> str:
    if (text is None) == (file is None):
        raise CaplError("give the text once: either with --text or in a file")
    if file and file.suffix.lower() in (".docx", ".doc", ".pdf", ".rtf", ".odt"):
        raise CaplError(f"{file} is not plain text; copy its text into a .txt file")
    return read_text(file, encoding, MAX_TEXT_BYTES) if file else text or ""


def emit(content: "str | bytes | RenderableType", output: Path | None = None) -> None:
    from rich.console import Console

    from capl.report.terminal import render

    if not isinstance(content, str | bytes):
        # An old Windows console would show the colour codes as text.
        content = render(content, colour=not output and sys.stdout.isatty() and not Console().legacy_windows)
    # UTF-8 whatever the locale, since IPA fits no other encoding.
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    if output:
        write_output(output, data)
    else:
        sys.stdout.buffer.write(data)
        sys.stdout.flush()


def show_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from capl.report.terminal import table

    def shown(cell: object) -> object:
        return "-" if cell is None or cell != cell else f"{cell:.3f}" if isinstance(cell, float) else cell

    emit(table(columns, ([shown(cell) for cell in row] for row in rows), title))
    emit("\n")
