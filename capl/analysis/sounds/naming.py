"""Which sounds may be named as said for another. A recognizer that is lost hears any sound, and no person says that."""

import numpy as np

from capl.analysis.sounds.changes import CONTEXTS, Changes
from capl.analysis.sounds.terms import CLEAR
from capl.core.phones import CLASSES, CONSONANTS, LABELS, VOWELS

_PLACES = {"labiodental": "labial", "dental": "alveolar", "palatal": "alveolar", "glottal": "velar"}  # near enough
_MANNERS = {"affricate": "stop", "lateral": "glide", "rhotic": "glide", "flap": "glide"}
_VOWEL_LIKE = {"R", "L", "W", "Y"}


def _is_near(expected: str, said: str) -> bool:
    """Dropped, added, a vowel for a vowel or for a sound like one, or a consonant of the same place or manner."""
    sounds = {expected, said}
    if not said or expected == "gap" or sounds <= {*VOWELS, *_VOWEL_LIKE} or sounds == {"ER", "DX"}:
        return True
    if not sounds <= CONSONANTS.keys() or (sounds & CLASSES["voiceless"] and sounds & CLASSES["sonorant"]):
        return sounds == {"T", "DX"}
    return any(
        len({near.get(CONSONANTS[sound][feature], CONSONANTS[sound][feature]) for sound in sounds}) == 1
        for feature, near in (("place", _PLACES), ("manner", _MANNERS))
    )


_EXPECTED = [context.split()[0] for context in CONTEXTS]
_IS_NEAR = np.array([[_is_near(expected, said) for said in LABELS] for expected in _EXPECTED])
_ARE_CONSONANTS = np.outer(np.isin(_EXPECTED, list(CONSONANTS)), np.isin(LABELS, list(CONSONANTS)))


def is_plausible(changes: Changes) -> np.ndarray:
    """[rows]: a near sound, one that the pack names, or a consonant that clearly makes another word of it."""
    cells = changes.context[changes.place], changes.said
    is_other_word = changes.makes_word & (changes.ratio > 0) & (changes.canonical > CLEAR / 2)
    return _IS_NEAR[cells] | (changes.typicality > 0) | (_ARE_CONSONANTS[cells] & is_other_word)
