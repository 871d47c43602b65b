"""`capl say`."""

from pathlib import Path
from typing import Annotated

import typer

from capl.cli import common as opt
from capl.core.errors import CaplError
from capl.core.files import refuse_overwrite
from capl.core.ledger import write_output
from capl.core.options import DEFAULT_ACCENT, DEFAULT_L1

_FORMATS = {  # a file's ending: its container and codec
    ".wav": ("wav", "pcm_s16le"),
    ".flac": ("flac", "flac"),
    ".mp3": ("mp3", "libmp3lame"),
    ".m4a": ("ipod", "aac"),
    ".ogg": ("ogg", "libopus"),
    ".opus": ("ogg", "libopus"),
}
_BIT_RATE = 64_000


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
