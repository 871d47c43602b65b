"""Words said alone by a synthetic voice: under their own text, and under that of a minimal partner."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from capl.audio.decoding import encode
from capl.core.files import digest, safe_name, write_atomically
from capl.core.progress import track
from capl.core.result import Assessment
from capl.corpus.recording import Recording
from capl.lab.bench.metrics import mean
from capl.lab.bench.running import Bench
from capl.packs.pairs import minimal_pairs, practice_words
from capl.text.dictionary import Dictionary
from capl.voices import load_voice
from capl.voices.model_voice import ModelVoice

_COMMONEST = 10  # words such as "the", which are in no pair


def words_alone(bench: Bench, voice: str, per_type: int, folder: Path) -> dict:
    """The words are the practice page's pairs. Their audio stays in `folder`. A refusal always counts against us."""
    pairs = [pair for error in bench.pipeline.pack.errors for pair in minimal_pairs(error, (), per_type)]
    words = dict.fromkeys([*list(practice_words())[:_COMMONEST], *(word for pair in pairs for word in pair)])
    speak, folder = _speaker(voice), folder / safe_name(voice)
    said = {word: Recording(word, folder / f"{digest(word)}.flac", word) for word in words}
    for recording in track([own for own in said.values() if not own.audio.exists()], "Speaking"):
        write_atomically(recording.audio, encode(speak(recording.text), "flac", "flac"))

    swapped = [replace(said[partner], id=f"{partner} for {prompt}", text=prompt) for prompt, partner in pairs]
    recordings = [*said.values(), *swapped]
    results = bench.results(recordings)
    passed = [_is_right(result, own in swapped) for own, result in zip(recordings, results, strict=True)]
    return {
        "words": len(said),
        "right_with_no_mark": mean(passed[: len(said)]),
        "partners": len(swapped),
        "partner_marked": mean(passed[len(said) :]),
        "refused": results.count(None),
        "failed": ", ".join(own.id for own, is_passed in zip(recordings, passed, strict=True) if not is_passed),
    }


def _is_right(result: Assessment | None, should_mark: bool) -> bool:
    if not result or (word := result.words[0]).status not in ("read", "replaced"):
        return False
    return (word.status == "replaced" or bool(word.errors)) == should_mark


def _speaker(name: str) -> Callable[[str], np.ndarray]:
    if name == "model":
        return ModelVoice().speak
    voice, dictionary = load_voice(name), Dictionary()
    return lambda word: voice.speak([dictionary.pronounce(word)[0].symbols], 1, None)
