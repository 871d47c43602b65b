"""Invents accents for synthetic speech. They cover many first languages, so that no pack needs training."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from capl.core.phones import CONSONANTS, VOWELS
from capl.packs.rules import Rule, Variant, parse_rule
from capl.packs.sites import with_stress
from capl.text.pronunciation import Pronunciation


def _rules(text: str) -> tuple[Rule, ...]:
    return tuple(parse_rule(rule) for line in text.strip().splitlines() for rule in line.split(";"))


_COMMON = _rules("""
    DH -> D; TH -> T; IH -> IY; R<onset> -> DX; Z -> S; W -> V; ER -> AA|AH|EH; G -> K; B -> P; AO -> OW
    L<onset> -> R|DX; R<onset> -> L; V -> B; TH -> S; CH -> SH; F -> HH; IY -> IH
    W -> 0 / # _ UH|UW; Y -> 0 / # _ IY|IH; T|D -> 0 / _ #; <consonant> -> 0 / _ #
""")
_OCCASIONAL = _rules("""
    DH -> Z; DH -> L|V|T|DX; TH -> F; V -> F; V -> W; B -> V; F -> P; P -> B|F; T -> D|S|CH; K -> G; D -> T; S -> Z
    S -> SH; SH -> S|CH; JH -> ZH|CH|Y|Z; Z -> JH; ZH -> SH|JH; Y -> JH; HH -> 0; HH -> F / _ UH|UW; S -> TH; D -> DH
    R<coda> -> 0|AH|AA; R<coda> -> DX|L; R<onset> -> W|HH; L<coda> -> 0|OW|UW; L<onset> -> N; N<onset> -> L
    N<coda> -> NG|0; NG -> N; M<coda> -> N; 0 -> K|G / NG _ #; ER -> EH DX|AH DX|AO; ER -> AA
    AE -> EH; AE -> AA|AH; EH -> AE|EY|IH; AH<stressed> -> AA|AO|UH; AA -> OW|AO|AH; OW -> AO|AA|UH; EY -> EH|IY|AY
    UH -> UW; UW -> UH|OW; IH -> EH|AY; IY -> EH|EY; AY -> AA|IH|EY; AW -> AA|OW; AO -> AH|AW; OY -> AO
    <obstruent><coda> -> 0; <obstruent> -> 0 / <consonant> _ #; 0 -> S|Z / <sonorant>|<vowel>|<stop> _ #
    0 -> EH|IH|AH / # _ S <consonant>; 0 -> HH / # _ <vowel>; 0 -> T|D|K|N|R / <vowel> _ #; 0 -> K|G|P / # _ N|S
    0 -> AH|UH|IH / <consonant> _ #; 0 -> OW|UW|IY / <consonant> _ #
    0 -> AH|UH|IH / <consonant> _ <consonant>; 0 -> OW|UW / <consonant> _ <consonant>
""")
_KATAKANA_VOWELS = _rules("""
    0 -> OW / T|D _ #; 0 -> OW / T|D _ <consonant>; 0 -> IY / CH|JH _ #; 0 -> IY / CH|JH _ <consonant>
    0 -> UW / <obstruent>|L|M _ #; 0 -> UW / <obstruent>|L _ <consonant><!glide>
""")
_KATAKANA_SOUNDS = _rules("""
    R<coda> -> AA|0; R|L -> DX; ER -> AA; V -> B; TH -> S; DH -> Z; S -> SH / _ IY|IH; Z -> JH / _ IY|IH
    AE|AH<stressed> -> AA; IH -> IY; UH -> UW; AO -> OW; W -> 0 / # _ UH|UW; Y -> 0 / # _ IY|IH
""")
_FLAPPING = parse_rule("T|D -> DX / <vowel>|R _ AH0|IH0|IY0|ER0")
_SPELLED_VOWELS = {"a": "AA", "e": "EH", "i": "IY", "o": "OW", "u": "UW"}

_STRENGTHS = (0.0, 0.3, 0.6, 0.6, 1.0, 1.0)
_KATAKANA_SHARE = 0.1
_STRAY_RATE = 0.03
_MOVED_STRESS_RATE = 0.15


def move_stress(word: Pronunciation, vowel: int) -> Pronunciation:
    """The same phones, with the stress on the phone of this index and on no other."""
    stress = tuple(None if level is None else int(index == vowel) for index, level in enumerate(word.stress))
    return Pronunciation(word.spelling, word.phones, stress)


def native_flaps(word: Pronunciation) -> list[Variant]:
    # The T of "button" is a glottal stop, not a flap.
    return [] if word.phones[-1] == "N" else _FLAPPING.apply(word)


@dataclass(frozen=True)
class Accent:
    habits: tuple[tuple[Rule, float], ...]  # each with the share of its places where it applies; earlier ones win
    unreduced: float  # the share of schwas said as they are spelled
    strength: float  # scales stray changes and moved stress

    @classmethod
    def katakana(cls, rate: float = 1.0) -> Self:
        """English in the sounds and open syllables of kana."""
        return cls(tuple((rule, rate) for rule in (*_KATAKANA_SOUNDS, *_KATAKANA_VOWELS)), rate, 0)

    @classmethod
    def random(cls, rng: np.random.Generator) -> Self:
        if rng.random() < _KATAKANA_SHARE:
            return cls.katakana(rng.uniform(0.3, 1))
        strength = rng.choice(_STRENGTHS)
        chances = [(rule, 0.45) for rule in _COMMON] + [(rule, 0.16) for rule in _OCCASIONAL]
        # Within one phrase a habit comes and goes, so that the voice is no clue to the phone.
        habits = [(rule, rng.uniform(0.3, 0.8)) for rule, chance in chances if rng.random() < chance * strength]
        shuffled = tuple(habits[index] for index in rng.permutation(len(habits)))
        return cls(shuffled, strength * rng.choice([0, 0.4, 0.8]), strength)

    def say(self, word: Pronunciation, has_flap: bool, rng: np.random.Generator) -> tuple[str, ...]:
        """The word in this accent, as ARPAbet with stress digits."""
        if rng.random() < _MOVED_STRESS_RATE * self.strength:
            weak = [index for index, stress in enumerate(word.stress) if stress in (0, 2)]
            word = move_stress(word, rng.choice(weak)) if weak and 1 in word.stress else word
        variants: list[Variant] = []
        for variant in self.changes(word, rng):
            if (has_flap or "DX" not in variant.phones) and not any(map(variant.overlaps, variants)):
                variants.append(variant)
        return with_stress(word, variants) or word.symbols

    def changes(self, word: Pronunciation, rng: np.random.Generator) -> Iterator[Variant]:
        """Where two overlap, the earlier one is meant."""
        for rule, rate in self.habits:
            variants = rule.apply(word)
            for place in sorted({variant[:2] for variant in variants}):
                outcomes = [variant for variant in variants if variant[:2] == place]
                if rng.random() < rate:
                    yield outcomes[rng.integers(len(outcomes))]
        for index, symbol in enumerate(word.symbols):
            if symbol == "AH0" and rng.random() < self.unreduced:
                yield Variant(index, index + 1, (_SPELLED_VOWELS.get(word.letters[index][-1:], "AA"),))
            if rng.random() < _STRAY_RATE * self.strength:
                others = list(VOWELS if word.phones[index] in VOWELS else CONSONANTS)
                yield Variant(index, index + 1, (str(rng.choice(others)),))
        if not self.unreduced:
            yield from native_flaps(word)
