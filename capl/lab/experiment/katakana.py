"""Synthetic katakana English, in which every vowel is added, and the Japanese errors that are known to be in it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from capl.core.phones import VOWELS
from capl.core.result import Assessment
from capl.corpus.layouts.manifests import table_recording
from capl.corpus.recording import Recording
from capl.corpus.tables import read_table
from capl.pipeline import Pipeline
from capl.text.dictionary import Dictionary
from capl.voices import load_voice
from capl.voices.accents import Accent
from capl.voices.synthesis import SpokenPhrase, natural_forms, write_speech

TEST_VOICE = "voices/test/jf_tebukuro.bin"  # in the recipe's work folder; no model learns from it
R_L, V_B, FINAL_VOWEL = TYPES = ("ja.r-l", "ja.v-b", "ja.final-vowel")

_MINUTES = 0.8


def _sentences(voice_name: str, pipeline: Pipeline) -> Iterator[SpokenPhrase]:
    voice, accent, rng = load_voice(voice_name), Accent.katakana(), np.random.default_rng(0)
    for sentence in re.split("[.?!]", pipeline.pack.passage or ""):
        # Letters only, so that each written word is one spoken word.
        if words := re.findall("[A-Za-z]+(?:'[a-z]+)?", sentence):
            text = " ".join(words).lower()
            forms = natural_forms(text, pipeline.dictionary)
            phrase = [accent.say(form.pronunciation, voice.has_flap, rng) for form in forms]
            yield SpokenPhrase(voice.speak(phrase, rng.uniform(1.0, 1.2), rng), voice_name, text, phrase)


def katakana_speech(voice: str, pipeline: Pipeline, folder: Path) -> dict[Recording, str]:
    """The pack's passage, with the phones that were said. Speech that is in `folder` already is used again."""
    if not (table := folder / "speech.jsonl").exists():
        write_speech(_sentences(voice, pipeline), _MINUTES, folder)
    return {table_recording(row): row["spoken"] for row in read_table(table, ("audio", "text", "spoken"))}


def _errors_made(phones: Sequence[str], spoken: Sequence[str]) -> Counter[str]:
    ends_in_added_vowel = phones[-1] not in (*VOWELS, "R") and spoken[-1].rstrip("012") in VOWELS
    return Counter({R_L: spoken.count("DX"), V_B: phones.count("V"), FINAL_VOWEL: int(ends_in_added_vowel)})


def katakana_errors(
    speech: dict[Recording, str], results: Sequence[Assessment | None], dictionary: Dictionary
) -> dict[str, list[bool]]:
    """For each type, whether each error was found and given its name. A refused sentence misses all its errors."""
    found: dict[str, list[bool]] = {name: [] for name in TYPES}
    for (recording, said), result in zip(speech.items(), results, strict=True):
        forms = natural_forms(recording.text, dictionary)
        for index, (form, spoken) in enumerate(zip(forms, said.split("|"), strict=True)):
            errors = result.words[index].errors if result else ()
            marks = Counter(error.type for error in errors if error.expected != "B")
            for name, made in _errors_made(form.pronunciation.phones, spoken.split()).items():
                found[name] += [number < marks[name] for number in range(made)]
    return found
