"""Counter-examples from native speech: under a perturbed text, a good voice makes known errors."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from capl.alignment.reading import AlignedReading
from capl.core.frames import RATE
from capl.core.phones import CONSONANTS, VOWELS
from capl.corpus.recording import Recording
from capl.packs.rules import Variant
from capl.packs.sites import apply_variants, native_variants
from capl.text.pronunciation import Pronunciation
from capl.voices.accents import native_flaps


class Perturbed(NamedTuple):
    recording: Recording  # with reference phones
    errors: dict[int, Variant]  # for each perturbed word, the change that turns it into what was said


def perturb_text(
    recording: Recording, reading: AlignedReading, share: float, rng: np.random.Generator
) -> Perturbed | None:
    """None where the true text's words were not all found as one spoken word each."""
    if [len(reading.parts.get(index, ())) for index in range(len(reading.words))] != [1] * len(reading.words):
        return None
    phones: list[str | None] = [None] * len(reading.words)
    errors = {}
    for index, (part,) in reading.parts.items():
        word, changed = part.form.pronunciation, None
        if len(word.phones) > 1 and rng.random() < share:
            changed = _flap_as_liquid(word, rng) or (None if part.evidence.native else _perturb_word(word, rng))
        if changed:
            phones[index], errors[index] = " ".join(changed[0]), changed[1]
    return Perturbed(replace(recording, phones=tuple(phones)), errors)


def word_alone(recording: Recording, reading: AlignedReading, index: int) -> tuple[Recording, np.ndarray]:
    """One word cut from its sentence, as a drill has it."""
    span, phones = reading.word_span(index), recording.phones and (recording.phones[index],)
    samples = np.pad(reading.samples[round(span.start * RATE) : round(span.end * RATE) + RATE // 50], RATE // 4)
    return replace(recording, text=reading.words[index].text, phones=phones), samples


def _flap_as_liquid(said: Pronunciation, rng: np.random.Generator) -> tuple[Sequence[str], Variant] | None:
    """An American's "city" is a real flap for the L of "silly"."""
    for flap in native_flaps(said):
        if said.stress[flap.start - 1] == 1:
            return apply_variants(said.symbols, [flap._replace(phones=(str(rng.choice(["L", "R"])),))]), flap
    return None


def _perturb_word(said: Pronunciation, rng: np.random.Generator) -> tuple[Sequence[str], Variant] | None:
    """Symbols with one phone changed, added or removed, and the change that undoes it."""
    at = int(rng.integers(len(said.phones)))
    kind = rng.choice(["changed", "added", "removed"], p=[0.6, 0.15, 0.25])
    pool = VOWELS if said.phones[at] in VOWELS and kind == "changed" else set(CONSONANTS) - {"DX"}
    new = () if kind == "removed" else (str(rng.choice(sorted(set(pool) - set(said.phones)))),)
    edit = Variant(at, at + (kind != "added"), new)
    symbols, back = apply_variants(said.symbols, [edit]), Variant(at, at + len(new), said.phones[at : edit.end])
    is_native = back in native_variants(Pronunciation.parse(said.spelling, symbols), None, None)
    return None if is_native else (symbols, back)
