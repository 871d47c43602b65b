"""Gives a lone consonant between two words to the word that it was added to, as in "plays" for "play"."""

from collections.abc import Sequence

import numpy as np

from capl.alignment.graph import ANY
from capl.alignment.network import EXTRA, NATIVE, Place
from capl.core.phones import CONSONANTS, LABELS
from capl.text.ngrams import ngram_score
from capl.text.vocabulary import known_words

_JOINED = 9  # frames from one peak to the next, at most, within a word
_HUMMED = ("M", "N")  # before a word, this is a filler
_ENDINGS = ("S", "Z", "T", "D")
_ENDING_ODDS = 1.0  # policy, in log10: readers add a grammatical ending far more often than any other sound


def attach_lone_consonants(
    tokens: np.ndarray, places: Sequence[Place], log_probs: np.ndarray, silent: np.ndarray
) -> None:
    """Changes `tokens`, which has a row for each phone heard: place, arc in its form, label and first frame."""
    place, arcs, _, onsets = tokens.T
    is_outermost = np.diff(place, prepend=EXTRA).astype(bool) | np.diff(place, append=EXTRA).astype(bool)
    for token in np.flatnonzero(is_outermost | (place == EXTRA)):
        if place[token] != EXTRA and not _is_added_at_edge(places[place[token]], arcs[token]):
            continue
        phone = LABELS[1 + log_probs[onsets[token], 1:].argmax()]
        gaps = {}  # to the word before, -1, and to the word after, 1
        for side in (-1, 1):
            if 0 <= token + side < len(place):
                first, last = sorted(onsets[[token, token + side]])
                quiet = np.count_nonzero(silent[first:last])
                if last - first - quiet <= 2 * _JOINED and quiet <= _JOINED:
                    gaps[side] = last - first
        if phone not in CONSONANTS or not gaps or any(place[token + side] == EXTRA for side in gaps):
            continue
        words = {side: places[place[token + side]] for side in gaps}
        owner = _by_word(phone, words) or (place[token] == EXTRA and _by_time(phone, gaps))
        if owner and place[token] != place[token + owner]:
            word = words[owner].offered
            edge = (word.graph.label == ANY) & (word.first == (0 if owner > 0 else word.last.max()))
            place[token], arcs[token] = place[token + owner], np.flatnonzero(edge)[0]


def _is_added_at_edge(place: Place, arc: int) -> bool:
    word = place.offered
    is_at_edge = word.first[arc] == word.last[arc] and word.first[arc] in (0, word.position_count - 1)
    return is_at_edge and word.site[arc] != NATIVE and len(word.said[arc]) == 1


def _by_word(phone: str, words: dict[int, Place]) -> int | None:
    """The side on which it makes the likelier word, as a listener would hear it: "she told", and not "sheet old"."""
    odds = {}
    for side, place in words.items():
        word = place.form.pronunciation
        if side > 0 and word.phones[0] != phone and word.spelling[:1] in CONSONANTS[phone]["letters"]:
            return side  # a silent letter was said
        if made := known_words((phone, *word.phones) if side > 0 else (*word.phones, phone)):
            odds[side] = (
                made[0].frequency - ngram_score(word.spelling) + _ENDING_ODDS * (side < 0 and phone in _ENDINGS)
            )
    return max(odds, key=odds.__getitem__, default=None)


def _by_time(phone: str, gaps: dict[int, int]) -> int | None:
    side = -1 if -1 in gaps and phone in _ENDINGS else min(gaps, key=gaps.__getitem__)
    return None if side > 0 and phone in _HUMMED else side
