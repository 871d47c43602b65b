"""Synthetic phrases with one error each, and their clean twins."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from capl.audio.decoding import encode
from capl.core.files import write_atomically
from capl.core.progress import track
from capl.corpus.cases import Case, Label
from capl.corpus.recording import Recording
from capl.packs.sites import Form, Site, SiteFinder
from capl.text.cmudict import cmudict
from capl.text.dictionary import Dictionary
from capl.text.tokens import split_words
from capl.voices import load_voice
from capl.voices.accents import with_stress
from capl.voices.synthesis import natural_forms

_PHRASE_WORDS = 5
_MAX_PHRASES = 4000


def _phrases(texts: Sequence[str], rng: np.random.Generator) -> list[str]:
    phrases = []
    for text in texts:
        words = [token.text.lower() for token in split_words(text)]
        stretches = [words[start : start + _PHRASE_WORDS] for start in range(0, len(words), _PHRASE_WORDS)]
        phrases += [" ".join(s) for s in stretches if all(w in cmudict() and w.replace("'", "").isalpha() for w in s)]
    return [phrases[index] for index in rng.permutation(len(phrases))[:_MAX_PHRASES]]


def sayable(site: Site, has_flap: bool) -> list[int]:
    return [index for index, said in enumerate(site.outcomes) if has_flap or "DX" not in said]


def speak_twins(voice_name: str, texts: Sequence[str], finder: SiteFinder, per_type: int, folder: Path) -> list[Case]:
    """The recordings are written to `folder`. No word is used twice for one error."""
    voice, dictionary, rng = load_voice(voice_name), Dictionary(), np.random.default_rng(0)
    chosen: dict[str, dict[str, tuple[str, list[Form], int, Site]]] = {error.type: {} for error in finder.errors}
    for text in _phrases(texts, rng):
        forms = natural_forms(text, dictionary, finder)
        for index, form in enumerate(forms):
            for site in form.sites:
                if len(chosen[site.type]) < per_type and sayable(site, voice.has_flap):
                    chosen[site.type].setdefault(form.pronunciation.spelling, (text, forms, index, site))
    cases: list[Case] = []
    for text, forms, index, site in track([item for own in chosen.values() for item in own.values()], "Speaking"):
        clean = [form.pronunciation.symbols for form in forms]
        wrong = with_stress(forms[index].pronunciation, [site.variant(sayable(site, voice.has_flap)[0])])
        slowness, labels = rng.uniform(1.0, 1.25), (Label(index, site.type),)
        for phrase, known in (([*clean[:index], wrong, *clean[index + 1 :]], (labels, ())), (clean, ((), labels))):
            audio = folder / f"{len(cases):05}.flac"
            write_atomically(audio, encode(voice.speak(phrase, slowness, rng), "flac", "flac"))
            cases.append(Case(Recording(audio.stem, audio, text, voice_name), *known))
    return cases
