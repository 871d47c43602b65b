"""`capl passage`, `capl say` and `capl script`: the commands that take no recording."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from capl.cli import common as opt
from capl.cli.common import emit, given_text
from capl.core.errors import CaplError
from capl.core.files import refuse_overwrite
from capl.core.ledger import write_output
from capl.core.options import DEFAULT_ACCENT, DEFAULT_L1
from capl.packs.hooks import Plugins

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


def passage(l1: opt.L1 = DEFAULT_L1, plugin: opt.PluginFiles = None, output: opt.OutputFile = None) -> None:
    """Print the pack's diagnostic passage."""
    refuse_overwrite([output], plugin or ())
    text = Plugins(plugin or ()).pack(l1).passage
    if not text:
        raise CaplError(f"the pack {l1!r} has no passage; 'capl script' counts the sites of any text that you choose")
    emit(text.strip() + "\n", output)


def say(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help=f"Ends in {', '.join(_FORMATS)}.")],
    text: Annotated[str | None, typer.Argument(help="The English text to speak.")] = None,
    text_file: Annotated[Path | None, typer.Option(metavar="FILE", help="Read the text from this file.")] = None,
    slow: Annotated[bool, typer.Option("--slow", help="Speak slowly.")] = False,
    l1: opt.L1 = DEFAULT_L1,
    accent: opt.Accent = DEFAULT_ACCENT,
    plugin: opt.PluginFiles = None,
    lexicon: opt.Lexicon = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Speak a text in the model voice, US or British. Its model downloads on first use."""
    from capl.audio.decoding import encode
    from capl.packs.hooks import Plugins
    from capl.text.dictionary import Dictionary
    from capl.voices.model_voice import ModelVoice

    if (text is None) == (text_file is None):
        raise CaplError("give the text once: either after 'capl say' or with --text-file")
    if output.suffix.lower() not in _FORMATS:
        raise CaplError(f"cannot tell which audio format {output} should have; end its name in {', '.join(_FORMATS)}")
    refuse_overwrite([output], [text_file, lexicon])
    plugins = Plugins(plugin or ())
    dictionary = Dictionary(lexicon, encoding, plugins.pack(l1).names, plugins.accent(accent))
    samples = ModelVoice(dictionary).speak(opt.given_text(text, text_file, encoding), slow)
    write_output(output, encode(samples, *_FORMATS[output.suffix.lower()], _BIT_RATE))


def script(
    file: Annotated[Path | None, typer.Argument(help="A file that holds the manuscript.")] = None,
    text: opt.Text = None,
    format: ScriptFormat = ScriptFormat.text,
    output: opt.OutputFile = None,
    lang: opt.Language = "en",
    l1: opt.L1 = DEFAULT_L1,
    accent: opt.Accent = DEFAULT_ACCENT,
    plugin: opt.PluginFiles = None,
    words_model: opt.WordsModel = None,
    lexicon: opt.Lexicon = None,
    encoding: opt.Encoding = "utf-8",
) -> None:
    """Make a manuscript's pronunciation sheet: the words that listeners may miss, and how to say them."""
    from pydantic_core import to_json

    from capl.analysis.words.script import ScriptChecker
    from capl.report.script import script_page, script_text
    from capl.report.wording import Wording
    from capl.text.dictionary import Dictionary

    refuse_overwrite([output], [file, words_model, lexicon, *(plugin or ())])
    plugins = Plugins(plugin or ())
    pack = plugins.pack(l1, accent)
    say = Wording(pack, lang, accent)
    checker = ScriptChecker(plugins, Dictionary(lexicon, encoding, pack.names, plugins.accent(accent)), words_model)
    check = checker.check(given_text(text, file, encoding), l1)
    if format == ScriptFormat.json:
        emit(to_json(check, indent=2).decode() + "\n", output)
    else:
        emit(script_page(check, say) if format == ScriptFormat.html else script_text(check, say), output)
