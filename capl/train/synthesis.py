"""Makes synthetic speech with known errors, labelled as spoken."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from capl.audio import RATE, encode
from capl.files import write_atomically
from capl.patterns.rules import Variant
from capl.patterns.sites import Form, Site, SiteFinder, apply_variants
from capl.phones import CONSONANTS, VOWELS
from capl.progress import track
from capl.text.dictionary import Dictionary, cmudict
from capl.text.words import read_words
from capl.train.voices import Phrase, load_voice

_ERROR_RATES = (0.0, 0.15, 0.3, 0.3, 0.6, 0.9)
_TARGET_RATE = 0.7
_UNNAMED_RATE = 0.04
_USUALLY_WEAK = {"a", "an", "and", "the", "to", "of", "was", "for", "can", "from", "as", "at"}


class Utterance(NamedTuple):
    samples: np.ndarray
    speaker: str | None
    text: str
    phrase: Phrase


def spoken_symbols(form: Form, variants: Iterable[Variant], stress: int = 0) -> tuple[str, ...]:
    """The changed word with stress digits. A new vowel keeps the stress of the one it replaces, or takes `stress`."""
    word = form.pronunciation

    def marked(variant: Variant) -> Variant:
        digit = next(filter(None, word.stress[variant.start : variant.end]), stress)
        return variant._replace(phones=tuple(f"{p}{digit}" if p in VOWELS else p for p in variant.phones))

    return apply_variants(word.symbols, map(marked, variants))


def natural_forms(text: str, dictionary: Dictionary, finder: SiteFinder) -> list[Form]:
    """One form for each spoken word, with the commonest function words in their weak forms."""
    spoken = [alternatives for word in read_words(text, dictionary) for alternatives in word.readings[0]]
    forms = []
    for alternatives in spoken:
        options = finder.forms(alternatives)
        is_weak = len(spoken) > 1 and alternatives[0].spelling in _USUALLY_WEAK
        forms.append(next((f for f in options if is_weak and not any(f.pronunciation.stress)), options[0]))
    return forms


def sayable(site: Site, has_flap: bool) -> list[int]:
    return [index for index, said in enumerate(site.outcomes) if has_flap or "DX" not in said]


def _accented(form: Form, rates: dict[str, float], has_flap: bool, rng: np.random.Generator) -> tuple[str, ...]:
    chosen = []
    for site in form.sites:
        if (outcomes := sayable(site, has_flap)) and rng.random() < rates[site.type]:
            chosen.append(site.variant(int(rng.choice(outcomes[:2] if rng.random() < 0.8 else outcomes))))
    for index, phone in enumerate(form.pronunciation.phones):
        if any(rates.values()) and rng.random() < _UNNAMED_RATE:
            others = [p for p in (VOWELS if phone in VOWELS else CONSONANTS) if has_flap or p != "DX"]
            chosen.append(Variant(index, index + 1, () if rng.random() < 0.2 else (str(rng.choice(others)),)))
    variants: list[Variant] = []
    for variant in chosen:
        if not any(map(variant.overlaps, variants)):
            variants.append(variant)
    return spoken_symbols(form, variants, int(rng.choice([0, 0, 2]))) or form.pronunciation.symbols


def _prompt(texts: Sequence[str], vocabulary: Sequence[str], rng: np.random.Generator) -> str:
    """Part of a sentence, or unrelated words, which break the habit of guessing from context."""
    if rng.random() < 0.3:
        return " ".join(vocabulary[index] for index in rng.integers(len(vocabulary), size=rng.integers(1, 5)))
    words = texts[int(rng.integers(len(texts)))].lower().split()
    length = int(rng.integers(3, 10))
    start = int(rng.integers(max(1, len(words) - length + 1)))
    return " ".join(words[start : start + length])


def _prompts_by_type(texts: Sequence[str], dictionary: Dictionary, finder: SiteFinder) -> dict[str, list[list[str]]]:
    """For each error and each word with a site of it, short prompts around that word."""
    found: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for words in (text.lower().split() for text in texts):
        for index, word in enumerate(words):
            for site in finder.forms(dictionary.pronounce(word))[0].sites if word in cmudict() else ():
                found[site.type][word].append(" ".join(words[max(0, index - 2) : index + 3]))
    return {name: list(prompts.values()) for name, prompts in found.items()}


def _utterances(
    voice_name: str, texts: Sequence[str], finder: SiteFinder, balanced: bool, rng: np.random.Generator
) -> Iterator[Utterance]:
    voice, dictionary = load_voice(voice_name), Dictionary()
    vocabulary = sorted({word for text in texts for word in text.lower().split() if word in cmudict()} or cmudict())
    by_type = _prompts_by_type(texts, dictionary, finder) if balanced else {}
    while True:
        text = _prompt(texts, vocabulary, rng)
        overall = rng.choice(_ERROR_RATES)
        rates = {error.type: overall * rng.choice([0.3, 1, 1]) for error in finder.errors}
        if by_type:
            name = rng.choice(list(by_type))
            text = str(rng.choice(by_type[name][rng.integers(len(by_type[name]))]))
            rates = {other: _TARGET_RATE if other == name else rate / 2 for other, rate in rates.items()}
        phrase = [_accented(form, rates, voice.has_flap, rng) for form in natural_forms(text, dictionary, finder)]
        yield Utterance(voice.speak(phrase, rng.uniform(0.9, 1.45), rng), voice_name, text, phrase)


def synthesise(
    voice_name: str, texts: Sequence[str], finder: SiteFinder, minutes: float, folder: Path, seed: int, balanced: bool
) -> Path:
    """`balanced` builds each prompt around one error, so that errors with few sites are heard as often as the rest."""
    return write_speech(_utterances(voice_name, texts, finder, balanced, np.random.default_rng(seed)), minutes, folder)


def write_speech(utterances: Iterable[Utterance], minutes: float, folder: Path) -> Path:
    """Write recordings, and return a table whose `spoken` column holds the phones that were said."""
    rows: list[str] = []
    seconds = 0.0
    for samples, speaker, text, phrase in track(utterances, f"Making {minutes:g} minutes of speech"):
        name, spoken = f"{len(rows):06}.flac", " | ".join(map(" ".join, phrase))
        write_atomically(folder / name, encode(samples, "flac", "flac"))
        rows.append(json.dumps({"audio": name, "speaker": speaker, "text": text, "spoken": spoken}) + "\n")
        if (seconds := seconds + len(samples) / RATE) >= 60 * minutes:
            break
    write_atomically(folder / "speech.jsonl", "".join(rows))
    return folder / "speech.jsonl"
