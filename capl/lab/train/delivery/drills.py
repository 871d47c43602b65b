"""Synthetic speech in which words are stressed wrongly, so that the stress model cannot go by knowing the word."""

import json
from collections.abc import Iterator
from pathlib import Path

from capl.core.files import read_text
from capl.corpus.recording import Recording
from capl.lab.train.graph import Stage
from capl.lab.train.speech import synthetic
from capl.lab.train.work import Work
from capl.text.dictionary import Dictionary
from capl.voices.synthesis import stress_drills, write_speech

_FOLDER = "stress-drills"
_PARTS = (  # folder, voice and minutes
    ("piper", "piper:en_US-ljspeech-medium", 7),
    ("kokoro-1", "kokoro:{voices}/train", 1.3),
    ("kokoro-2", "kokoro:{voices}/train", 1.3),
)


def speak_drills(work: Work) -> None:
    texts = [recording.text for recording in (*work.data.natives, *(rated.recording for rated in work.data.learners))]
    for seed, (name, voice, minutes) in enumerate(_PARTS):
        if not (folder := work.folder / _FOLDER / name).joinpath("speech.jsonl").exists():
            write_speech(stress_drills(voice.format(voices=work.voices), texts, seed), minutes * work.scale, folder)


def moved_phrases(work: Work, dictionary: Dictionary) -> list[Recording]:
    """The drills, and those of the recognizer's Kokoro phrases that move a stress. A user's own run has none.

    Each has the phones that were spoken as its reference.
    """
    kokoro = [
        part for part in synthetic.PARTS if part.voice.startswith("kokoro") and part.style in ("phrases", "words")
    ]
    folders = [*(work.folder / _FOLDER / name for name, *_ in _PARTS), *(work.speech / part.folder for part in kokoro)]
    phrases = (phrase for folder in folders if folder.is_dir() for phrase in _phrases(folder))
    return [phrase for phrase in phrases if _moves_a_stress(phrase, dictionary)]


def _phrases(folder: Path) -> Iterator[Recording]:
    for row in map(json.loads, read_text(folder / "speech.jsonl").splitlines()):
        name, phones = f"{folder.name}/{row['audio']}", tuple(row["spoken"].split(" | "))
        if len(phones) == len(row["text"].split()):
            yield Recording(name, folder / row["audio"], row["text"], name, phones=phones)


def _moves_a_stress(phrase: Recording, dictionary: Dictionary) -> bool:
    for word, spoken in zip(phrase.text.split(), phrase.phones or (), strict=True):
        said = [int(symbol) for symbol in spoken or "" if symbol.isdigit()]
        usual = [level for level in dictionary.pronounce(word)[0].stress if level is not None]
        if len(said) == len(usual) > 1 and 1 in said and not usual[said.index(1)]:
            return True
    return False


DRILLS = Stage("drills", speak_drills, (_FOLDER,), ("speechocean762", "librispeech"), ("voices",), {"parts": _PARTS})
