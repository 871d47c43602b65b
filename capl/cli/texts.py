"""The commands that work on one text: `capl assess`, `capl passage`, `capl say` and `capl script`."""

import gc
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from capl.cli import common as opt
from capl.cli.common import emit, given_text
from capl.core.errors import CaplError
from capl.core.files import refuse_overwrite
from capl.core.ledger import write_output
from capl.core.options import DEFAULT_L1, Options

_FORMATS = {  # a file's ending: its container and codec
    ".wav": ("wav", "pcm_s16le"),
    ".flac": ("flac", "flac"),
    ".mp3": ("mp3", "libmp3lame"),
    ".m4a": ("ipod", "aac"),
    ".ogg": ("ogg", "libopus"),
    ".opus": ("ogg", "libopus"),
}
_BIT_RATE = 64_000

ScriptFormat = StrEnum("ScriptFormat", ("text", "json", "html"))


@opt.takes(*opt.EVERY_OPTION)
def assess(
    options: Options,
    audio: Annotated[Path, typer.Argument(help="An audio or video file.")],
    text: opt.Text = None,
    text_file: Annotated[Path | None, typer.Option(metavar="FILE", help="A file that holds the text.")] = None,
    speaker: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    role: opt.Role = None,
    format: Annotated[
        str, typer.Option(metavar="NAME", help="text, json, html, textgrid, azure, or a plugin's.")
    ] = "text",
    output: opt.OutputFile = None,
    lang: opt.Language = "en",
    voice: Annotated[
        bool, typer.Option("--voice", help="In HTML, add the model voice for the words to practise.")
    ] = False,
) -> None:
    """Assess one recording of a text, or of free speech."""
    opt.start_quickly()
    from capl.packs.hooks import BUILT_IN_FORMATS
    from capl.pipeline import Pipeline
    from capl.report.wording import Wording

    refuse_overwrite([output], [audio, text_file, *options.files])
    if not options.free or text is not None or text_file:
        text = given_text(text, text_file, options.encoding)
    pipeline = Pipeline(options)
    gc.freeze()  # decoding collects garbage, and would walk through all that has been loaded
    say = Wording(pipeline.pack, lang, options.accent, list(pipeline.plugins.packs.values()))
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
        spoken = model_voice(options.accent) if voice else None
        emit(learner_page(takes, pipeline.diagnoser, say, voice=spoken), output)
    elif format == "textgrid":
        from capl.report.textgrid import to_textgrid

        emit(to_textgrid(result), output)
    else:
        from capl.report.terminal import assessment_text

        emit(assessment_text(result, say), output)


def passage(l1: opt.L1 = DEFAULT_L1, plugin: opt.PluginFiles = None, output: opt.OutputFile = None) -> None:
    """Print the pack's diagnostic passage."""
    refuse_overwrite([output], plugin or ())
    text = opt.load_plugins(plugin).pack(l1).passage
    if not text:
        raise CaplError(f"the pack {l1!r} has no passage; 'capl script' counts the sites of any text that you choose")
    emit(text.strip() + "\n", output)


@opt.takes("l1", "accent", "plugins", "lexicon", "encoding")
def say(
    options: Options,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help=f"Ends in {', '.join(_FORMATS)}.")],
    text: Annotated[str | None, typer.Argument(help="The English text to speak.")] = None,
    text_file: Annotated[Path | None, typer.Option(metavar="FILE", help="Read the text from this file.")] = None,
    slow: Annotated[bool, typer.Option("--slow", help="Speak slowly.")] = False,
) -> None:
    """Speak a text in the model voice, US or British. Its model downloads on first use."""
    from capl.audio.decoding import encode
    from capl.text.dictionary import Dictionary
    from capl.voices.model_voice import ModelVoice

    if (text is None) == (text_file is None):
        raise CaplError("give the text once: either after 'capl say' or with --text-file")
    if output.suffix.lower() not in _FORMATS:
        raise CaplError(f"cannot tell which audio format {output} should have; end its name in {', '.join(_FORMATS)}")
    refuse_overwrite([output], [text_file, *options.files])
    plugins = opt.load_plugins(options.plugins)
    pack, accent = plugins.pack(options.l1), plugins.accent(options.accent)
    dictionary = Dictionary(options.lexicon, options.encoding, pack.names, accent)
    samples = ModelVoice(dictionary).speak(given_text(text, text_file, options.encoding), slow)
    write_output(output, encode(samples, *_FORMATS[output.suffix.lower()], _BIT_RATE))


@opt.takes("l1", "accent", "plugins", "words_model", "lexicon", "encoding")
def script(
    options: Options,
    file: Annotated[Path | None, typer.Argument(help="A file that holds the manuscript.")] = None,
    text: opt.Text = None,
    format: ScriptFormat = ScriptFormat.text,
    output: opt.OutputFile = None,
    lang: opt.Language = "en",
) -> None:
    """Make a manuscript's pronunciation sheet: the words that listeners may miss, and how to say them."""
    from pydantic_core import to_json

    from capl.analysis.words.script import ScriptChecker
    from capl.report.script import script_page, script_text
    from capl.report.wording import Wording
    from capl.text.dictionary import Dictionary

    refuse_overwrite([output], [file, *options.files])
    plugins = opt.load_plugins(options.plugins)
    pack = plugins.pack(options.l1, options.accent)
    say = Wording(pack, lang, options.accent)
    dictionary = Dictionary(options.lexicon, options.encoding, pack.names, plugins.accent(options.accent))
    checker = ScriptChecker(plugins, dictionary, options.words_model)
    check = checker.check(given_text(text, file, options.encoding), options.l1)
    if format == ScriptFormat.json:
        emit(to_json(check, indent=2).decode() + "\n", output)
    else:
        emit(script_page(check, say) if format == ScriptFormat.html else script_text(check, say), output)
