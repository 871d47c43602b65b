"""`capl assess`."""

import gc
from pathlib import Path
from typing import Annotated

import typer

from capl.cli import common as opt
from capl.cli.common import emit, given_text
from capl.core.files import refuse_overwrite
from capl.core.options import DEFAULT_ACCENT, DEFAULT_L1, DEFAULT_TRANSCRIBER, Options


def assess(
    audio: Annotated[Path, typer.Argument(help="An audio or video file.")],
    text: opt.Text = None,
    text_file: Annotated[Path | None, typer.Option(metavar="FILE", help="A file that holds the text.")] = None,
    speaker: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    role: opt.Role = None,
    free: opt.Free = False,
    format: Annotated[
        str, typer.Option(metavar="NAME", help="text, json, html, textgrid, azure, or a plugin's.")
    ] = "text",
    output: opt.OutputFile = None,
    lang: opt.Language = "en",
    voice: Annotated[
        bool, typer.Option("--voice", help="In HTML, add the model voice for the words to practise.")
    ] = False,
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
    """Assess one recording of a text, or of free speech."""
    opt.start_quickly()
    from capl.packs.hooks import BUILT_IN_FORMATS
    from capl.pipeline import Pipeline
    from capl.report.wording import Wording

    options = Options(
        l1, tuple(plugin or ()), model, device, levels, words_model, lexicon, encoding, accent, free, transcriber
    )
    refuse_overwrite([output], [audio, text_file, *options.files])
    if not free or text is not None or text_file:
        text = given_text(text, text_file, encoding)
    pipeline = Pipeline(options)
    gc.freeze()  # decoding collects garbage, and would walk through all that has been loaded
    say = Wording(pipeline.pack, lang, accent, list(pipeline.plugins.packs.values()))
    plugin_format = None if format in BUILT_IN_FORMATS else pipeline.plugins.format(format, BUILT_IN_FORMATS)
    result = pipeline.assess(audio, text, speaker=speaker, role=role)
    if plugin_format:
        emit(plugin_format.render(result), output)
    elif format == "json":
        emit(result.to_json(indent=2) + "\n", output)
    elif format == "html":
        from capl.audio.decoding import load_audio
        from capl.report.pages import learner_page, make_take, model_voice

        takes = [make_take(result, load_audio(audio))]
        emit(learner_page(takes, pipeline.diagnoser, say, voice=model_voice(accent) if voice else None), output)
    elif format == "textgrid":
        from capl.report.textgrid import to_textgrid

        emit(to_textgrid(result), output)
    else:
        from capl.report.terminal import assessment_text

        emit(assessment_text(result, say), output)
