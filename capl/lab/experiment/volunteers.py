"""Reads the corpora that volunteers recorded on their own microphones: Common Voice and Speech Commands."""

import re
from pathlib import Path
from typing import Literal

from capl.core.files import digest
from capl.corpus.readers import read_corpus
from capl.corpus.recording import Recording

Use = Literal["heard", "unheard", "test"]

_USES: tuple[Use, ...] = ("heard", "heard", "heard", "unheard", "test")
_COMMAND = re.compile(r"(?:(?P<word>[a-z]+)_)?(?P<speaker>[0-9a-f]{8})_nohash_\d+")


def use_of(recording: Recording) -> Use:
    """By the speaker's name alone, so that a larger or smaller copy of the corpus is split alike."""
    return _USES[int(digest(recording.speaker), 16) % len(_USES)]


def read_common_voice(folder: Path) -> list[Recording]:
    """The validated clips of one language that are there."""
    return [own for own in read_corpus(folder / "validated.tsv") if own.audio.exists()]


def read_commands(folder: Path) -> list[Recording]:
    """A word names its folder, or in _unknown_ starts its file's name."""
    names = {file: _COMMAND.match(file.name) for file in sorted(folder.glob("*/*.wav"))}
    return [
        Recording(f"{file.parent.name}/{name[0]}", file, name["word"] or file.parent.name, name["speaker"])
        for file, name in names.items()
        if name and file.parent.name != "_silence_"
    ]
