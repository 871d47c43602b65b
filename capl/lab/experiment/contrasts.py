"""Swaps one word of a text for an everyday word one phone away, so that real speech makes a known error."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from capl.core.errors import CaplError
from capl.core.phones import CLASSES, CONSONANTS, VOWELS
from capl.corpus.recording import Recording
from capl.packs.rules import Variant
from capl.packs.sites import SiteFinder, apply_variants, forms_in_context
from capl.text.dictionary import Dictionary
from capl.text.vocabulary import neighbours
from capl.text.words import read_words

_CHANGED = ("vowel", "voicing", "place", "manner", "nasal", "R, L, W")
KINDS = (*_CHANGED, "added consonant", "added last consonant", "dropped consonant", "dropped last consonant")

_APPROXIMANTS = {"R", "L", "W"}
_REPEATS = 2  # of one pair of words, while there are other pairs
_NATIVES = SiteFinder(())


class Contrast(NamedTuple):
    recording: Recording  # under the changed text
    word: int
    change: Variant  # turns the written word into the one that was said
    kind: str
    position: str  # first, middle or last


def contrast_kind(written: Sequence[str], change: Variant) -> str | None:
    """None for sounds that differ in several ways, which are too easy, and for an added or dropped vowel."""
    sounds = {*written[change.start : change.end], *change.phones}
    if len(sounds) == 1:
        how, is_last = "added" if change.phones else "dropped", change.end == len(written)
        return None if sounds <= VOWELS.keys() else f"{how} {'last ' * is_last}consonant"
    for kind, members in (("vowel", VOWELS.keys()), ("nasal", CLASSES["nasal"]), ("R, L, W", _APPROXIMANTS)):
        if sounds <= members:
            return kind
    if not sounds <= CONSONANTS.keys():
        return None
    first, second = map(CONSONANTS.__getitem__, sounds)
    kinds = {"voiced": "voicing", "place": "place", "manner": "manner"}
    differing = [kind for feature, kind in kinds.items() if first.get(feature) != second.get(feature)]
    return differing[0] if len(differing) == 1 else None


@cache
def _partners(said: tuple[str, ...], dictionary: Dictionary) -> list[tuple[str, Variant, str, str]]:
    """Each everyday word that one change turns into `said`, with that change, its kind and its position."""
    found = []
    for start, end, phones, words in neighbours(said):
        written = apply_variants(said, [Variant(start, end, phones)])
        change = Variant(start, start + len(phones), said[start:end])
        position = "first" if not start else "last" if change.end == len(written) else "middle"
        spelling = next((word.spelling for word in words if word.is_everyday), None)
        if spelling and (kind := contrast_kind(written, change)) and len(dictionary.pronounce(spelling)) == 1:
            found.append((spelling, change, kind, position))
    return found


def _candidates(recording: Recording, dictionary: Dictionary) -> Iterator[tuple[tuple[str, str], Contrast]]:
    """Each with its pair of words. Only where the dictionary leaves no doubt about what was said."""
    try:
        words = read_words(recording.text, dictionary)
    except CaplError:
        return
    texts = recording.text.split()
    for index, word in enumerate(words if len(words) == len(texts) else ()):
        said = word.usual[0]
        if len(word.usual) == 1 and len(_NATIVES.forms(word.readings[0][0])) == 1:
            for spelling, change, kind, position in _partners(said.phones, dictionary):
                text = " ".join([*texts[:index], spelling, *texts[index + 1 :]])
                swapped = replace(recording, text=text, phones=None)
                yield (said.spelling, spelling), Contrast(swapped, index, change, kind, position)


def _is_error(contrast: Contrast, dictionary: Dictionary) -> bool:
    """False where natives say the written word that way too."""
    forms = forms_in_context(read_words(contrast.recording.text, dictionary), contrast.word, 0, _NATIVES)[0]
    phones = forms[0].pronunciation.phones
    said = apply_variants(phones, [contrast.change])
    return len(forms) == 1 and all(apply_variants(phones, [variant]) != said for variant in forms[0].native)


def contrasts(recordings: Sequence[Recording], dictionary: Dictionary, per_kind: int) -> list[Contrast]:
    """Up to `per_kind` of each kind, over as many pairs of words as there are. Those of a recording come together."""
    by_kind = defaultdict(list)
    for recording in recordings:
        for pair, contrast in _candidates(recording, dictionary):
            by_kind[contrast.kind].append((pair, contrast))
    rng, chosen = np.random.default_rng(0), list[Contrast]()
    for own in map(by_kind.__getitem__, KINDS):
        seen, ranked = Counter[tuple[str, str]](), []
        for pair, contrast in (own[index] for index in rng.permutation(len(own))):
            ranked.append((seen[pair] // _REPEATS, contrast))
            seen[pair] += 1
        ranked.sort(key=lambda entry: entry[0])
        chosen += islice((contrast for _, contrast in ranked if _is_error(contrast, dictionary)), per_kind)
    return sorted(chosen, key=lambda contrast: contrast.recording.id)
