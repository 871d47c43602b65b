"""The commands for learners and teachers."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from capl.cli import common as opt
from capl.cli.common import emit, given_text
from capl.errors import CaplError
from capl.files import refuse_overwrite
from capl.options import Options
from capl.plugins import DEFAULT_L1, Plugins

Format = StrEnum("Format", ("text", "json", "html", "textgrid"))
ScriptFormat = StrEnum("ScriptFormat", ("text", "json", "html"))
BatchFormat = StrEnum("BatchFormat", ("json", "textgrid"))


def assess(
    audio: Annotated[Path, typer.Argument(help="An audio or video file.")],
    text: opt.Text = None,
    text_file: Annotated[Path | None, typer.Option(metavar="FILE", help="A file that holds the text.")] = None,
    speaker: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    format: Format = Format.text,
    output: opt.OutputFile = None,
    lang: opt.Language = "en",
    l1: opt.L1 = DEFAULT_L1,
    plugin: opt.PluginFiles = None,
    model: opt.Model = None,
    device: opt.Device = "auto",
    levels: opt.Levels = None,
    words_model: opt.WordsModel = None,
    lexicon: opt.Lexicon = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Assess one recording of a text."""
    from capl.audio import load_audio
    from capl.pipeline import Pipeline
    from capl.report import pages, terminal, textgrid
    from capl.report.wording import Wording

    options = Options(l1, tuple(plugin or ()), model, device, levels, words_model, lexicon, encoding)
    refuse_overwrite([output], [audio, text_file, *options.files])
    text = given_text(text, text_file, encoding)
    pipeline = Pipeline(options)
    say = Wording(pipeline.assessor.pack, lang)
    result = pipeline.assess(audio, text, speaker=speaker)
    if format == Format.html:
        emit(pages.learner_page([pages.make_take(result, load_audio(audio))], pipeline.assessor.diagnoser, say), output)
    elif format == Format.json:
        emit(result.to_json(indent=2) + "\n", output)
    else:
        emit(
            textgrid.to_textgrid(result) if format == Format.textgrid else terminal.assessment_text(result, say), output
        )


def batch(
    corpus: Annotated[Path, typer.Argument(help="A table with the columns audio and text, or a corpus folder.")],
    output: opt.OutputFolder,
    format: Annotated[
        BatchFormat, typer.Option(help="textgrid also writes a TextGrid for each recording.")
    ] = BatchFormat.json,
    workers: Annotated[int | None, typer.Option(min=1, help="Processes to use; by default one for each core.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    l1: opt.L1 = DEFAULT_L1,
    plugin: opt.PluginFiles = None,
    model: opt.Model = None,
    device: opt.Device = "auto",
    levels: opt.Levels = None,
    words_model: opt.WordsModel = None,
    lexicon: opt.Lexicon = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Assess a corpus, and pool the results by speaker. Run it again to resume."""
    from capl.batch.run import run_batch

    options = Options(l1, tuple(plugin or ()), model, device, levels, words_model, lexicon, encoding)
    if run_batch(corpus, output, options, format == BatchFormat.textgrid, workers, scheduler):
        raise typer.Exit(1)


def report(
    folder: Annotated[Path, typer.Argument(help="A folder written by 'capl batch'.")],
    output: opt.OutputFolder,
    lang: opt.Language = "en",
    plugin: opt.PluginFiles = None,
    levels: opt.Levels = None,
) -> None:
    """Write a class overview, and a page for each speaker."""
    from capl.report.classroom import write_report

    emit(f"{write_report(folder, output, Plugins(plugin or ()), levels, lang)}\n")


def script(
    file: Annotated[Path | None, typer.Argument(help="A file that holds the manuscript.")] = None,
    text: opt.Text = None,
    format: ScriptFormat = ScriptFormat.text,
    output: opt.OutputFile = None,
    lang: opt.Language = "en",
    l1: opt.L1 = DEFAULT_L1,
    plugin: opt.PluginFiles = None,
    words_model: opt.WordsModel = None,
    lexicon: opt.Lexicon = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Mark the words of a manuscript that listeners may miss, and count its sites of each error."""
    from pydantic_core import to_json

    from capl.report import pages, terminal
    from capl.report.wording import Wording
    from capl.text.dictionary import Dictionary
    from capl.words.script import ScriptChecker

    refuse_overwrite([output], [file, words_model, lexicon, *(plugin or ())])
    plugins = Plugins(plugin or ())
    say = Wording(plugins.pack(l1), lang)
    check = ScriptChecker(plugins, Dictionary(lexicon, encoding), words_model).check(
        given_text(text, file, encoding), l1
    )
    if format == ScriptFormat.json:
        emit(to_json(check, indent=2).decode() + "\n", output)
    else:
        emit(pages.script_page(check, say) if format == ScriptFormat.html else terminal.script_text(check, say), output)


def passage(l1: opt.L1 = DEFAULT_L1, plugin: opt.PluginFiles = None) -> None:
    """Print the pack's diagnostic passage."""
    text = Plugins(plugin or ()).pack(l1).passage
    if not text:
        raise CaplError(f"the pack {l1!r} has no passage; 'capl script' counts the sites of any text that you choose")
    emit(text.strip() + "\n")


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A further host name to answer to.")
    ] = None,
    lang: opt.Language = "en",
    l1: opt.L1 = DEFAULT_L1,
    plugin: opt.PluginFiles = None,
    model: opt.Model = None,
    device: opt.Device = "auto",
    levels: opt.Levels = None,
    words_model: opt.WordsModel = None,
    lexicon: opt.Lexicon = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Serve the practice page and a JSON API on this machine."""
    import socket

    import uvicorn

    from capl.pipeline import Pipeline
    from capl.progress import say
    from capl.web.app import create_app

    options = Options(l1, tuple(plugin or ()), model, device, levels, words_model, lexicon, encoding)
    app = create_app(Pipeline(options), [host, *(allow_host or ())], lang)
    with socket.create_server((host, port)) as listener:
        say(f"Open http://{host}:{listener.getsockname()[1]}/ in a browser. Ctrl+C stops the server.")
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
