"""Measures synthetic katakana English, in which every vowel is added: refusals, the errors found, and the level.

The voice reads the packs' passages into FOLDER, and later runs reuse that speech.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import typer

from benchmarks.common import load
from capl.core.phones import VOWELS
from capl.corpus.layouts.manifests import table_recording
from capl.corpus.tables import read_table
from capl.lab.experiment.cached import assess_or_none
from capl.pipeline import Pipeline
from capl.voices import load_voice
from capl.voices.accents import Accent
from capl.voices.synthesis import SpokenPhrase, natural_forms, write_speech

R_L, V_B, FINAL_VOWEL = TYPES = ("ja.r-l", "ja.v-b", "ja.final-vowel")


def katakana_sentences(voice_name: str, pipeline: Pipeline) -> Iterator[SpokenPhrase]:
    voice, accent, rng = load_voice(voice_name), Accent.katakana(), np.random.default_rng(0)
    packs = [pipeline.pack, *pipeline.plugins.packs.values()]
    passages = " ".join(dict.fromkeys(pack.passage or "" for pack in packs))
    for sentence in re.split("[.?!]", passages):
        # Letters only, so that each written word is one spoken word.
        if words := re.findall("[A-Za-z]+(?:'[a-z]+)?", sentence):
            text = " ".join(words).lower()
            forms = natural_forms(text, pipeline.dictionary)
            phrase = [accent.say(form.pronunciation, voice.has_flap, rng) for form in forms]
            yield SpokenPhrase(voice.speak(phrase, rng.uniform(1.0, 1.2), rng), voice_name, text, phrase)


def errors_made(phones: Sequence[str], spoken: Sequence[str]) -> Counter[str]:
    ends_in_added_vowel = phones[-1] not in (*VOWELS, "R") and spoken[-1].rstrip("012") in VOWELS
    return Counter({R_L: spoken.count("DX"), V_B: phones.count("V"), FINAL_VOWEL: int(ends_in_added_vowel)})


def main(voice: str, folder: Path, minutes: float = 2.5, model: str | None = None, cache: Path | None = None) -> None:
    cached, table = load(model, cache), folder / "speech.jsonl"
    pipeline = cached.pipeline
    if not table.exists():
        write_speech(katakana_sentences(voice, pipeline), minutes, folder)

    rows, results = read_table(table, ("audio", "text", "spoken")), []
    made, found = Counter[str](), Counter[str]()
    for row in rows:
        result = assess_or_none(cached.assess, table_recording(row))
        results += [replace(result, speaker=voice)] if result else []
        forms = natural_forms(row["text"], pipeline.dictionary)
        for index, (form, spoken) in enumerate(zip(forms, row["spoken"].split("|"), strict=True)):
            own = errors_made(form.pronunciation.phones, spoken.split())
            errors = result.words[index].errors if result else ()
            made += own
            found += own & Counter(error.type for error in errors if error.expected != "B")
    print(f"{len(rows) - len(results)} of {len(rows)} sentences refused")
    for name in TYPES:
        print(f"{name}: {found[name]} of {made[name]} found ({found[name] / max(made[name], 1):.0%})")
    for summary in pipeline.pool(results):
        level = summary.intelligibility.score if summary.intelligibility else None
        print(f"level {level}, score {summary.score}, completeness {summary.completeness}")
        print("priorities:", *(priority.type for priority in summary.priorities[:5]))


if __name__ == "__main__":
    typer.run(main)
