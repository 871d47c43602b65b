"""Measures how like a text the heard phones are, by an edit distance in which a long gap has one price.

The network's best path cannot tell, since it finds a few words of any text in any recording.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from capl.alignment.graph import kernel
from capl.core.phones import BLANK, LABEL_OF, LABELS
from capl.packs.sites import Form

_KEPT, _ACCENTED, _ANY = 0.72, 0.15, 0.13  # a phone is heard as itself, as the pack's errors have it, or as any other
_TEMPERATURE, _BLANK_SHARE = 1.5, 0.5  # the recognizer is too sure, and passes over a faint phone
SLIP = 1.0  # the cost of a phone that is added or dropped
_JUMP = 14.0  # of any length of speech that is not in the text, or of text that is passed over
_EARLY_END = 2.0
_SURE_END = 10.0  # by which an earlier end must beat the text's own; less would lose a last word after a skip
_SENTENCE_PHONES, _PASSAGE_SHARE = 40, 0.55  # the wrong passages of training speakers all stay under that share


class TextMatch(NamedTuple):
    log_odds: float  # that this is a reading of the text, against the same reader saying something else
    heard: int  # these four count phones
    written: int
    reached: int  # of the text, where the reading ends
    begun: int = 0  # and where it starts

    @property
    def per_phone(self) -> float:
        """For each phone that could have matched: about 2 for a reading of the text, and about 0 for another text."""
        return self.log_odds / max(1, min(self.heard, self.written))

    def is_below(self, limit: float) -> bool:
        """`limit` is for a sentence. Chance matches even out over a passage, so less is asked of one."""
        return self.per_phone < limit * min(1, max(_PASSAGE_SHARE, (_SENTENCE_PHONES / max(1, self.heard)) ** 0.5))


class HeardPhones(NamedTuple):
    """What the recognizer hears with no text to go by: each run of frames that have one likeliest phone."""

    probabilities: np.ndarray  # [phones, labels]
    frames: np.ndarray  # [phones, 2]: the first, and the one after the last


def match_text(words: Sequence[Form], log_probs: np.ndarray) -> TextMatch:
    labels, gains = written_labels(words), match_gains(words, heard_phones(log_probs))
    late_start = max(_EARLY_END, math.log1p(len(labels)) - 1)  # the more places to start, the likelier a chance match
    reached = _reach(by_end := _best_matches(gains, labels, late_start))
    begun = reached - _reach(_best_matches(gains[::-1], labels[:reached][::-1]))
    log_odds = max(float(by_end[-1]), float(by_end.max()) - _EARLY_END)
    return TextMatch(log_odds, len(gains), len(labels), reached, begun)


def stops_short(gains: np.ndarray, labels: np.ndarray) -> bool:
    """Whether these phones are more like an opening of the text than like its ending."""
    return bool(_best_matches(gains, labels).max() > _best_matches(gains[::-1], labels[::-1]).max())


def _reach(by_length: np.ndarray) -> int:
    return int(by_length.argmax()) if by_length.max() - by_length[-1] > _SURE_END else len(by_length) - 1


def written_labels(words: Sequence[Form]) -> np.ndarray:
    return np.array([LABEL_OF[phone] for word in words for phone in word.pronunciation.phones], int)


def heard_phones(log_probs: np.ndarray) -> HeardPhones:
    probabilities = np.exp(log_probs / _TEMPERATURE, dtype=np.float64)
    probabilities[:, BLANK] *= _BLANK_SHARE
    likeliest = probabilities.argmax(axis=1)
    probabilities[:, BLANK] = 0
    edges = np.flatnonzero(np.diff(likeliest, prepend=-1, append=-1))
    is_phone = likeliest[edges[:-1]] != BLANK
    sums = np.add.reduceat(probabilities, edges[:-1])[is_phone]
    return HeardPhones(sums / sums.sum(axis=1, keepdims=True), np.stack([edges[:-1], edges[1:]], axis=1)[is_phone])


def match_gains(words: Sequence[Form], heard: HeardPhones) -> np.ndarray:
    """[phones heard, labels]: the log odds that each is a try at that label, against chance."""
    counts = heard.probabilities.sum(axis=0) + 1
    against_chance = heard.probabilities / (counts / counts.sum())
    return np.log(_KEPT * against_chance + _ACCENTED * against_chance @ _accent(words).T + _ANY)


def _accent(words: Sequence[Form]) -> np.ndarray:
    """[labels, labels]: an equal share for each phone that a site of these words puts in another's place."""
    swaps = np.zeros((len(LABELS), len(LABELS)))
    for word in words:
        for site in word.sites:
            if site.end == site.start + 1:
                said = [LABEL_OF[outcome[0]] for outcome in site.outcomes if len(outcome) == 1]
                swaps[LABEL_OF[word.pronunciation.phones[site.start]], said] = 1
    return swaps / swaps.sum(axis=1, keepdims=True).clip(min=1)


def _best_matches(gains: np.ndarray, labels: np.ndarray, late_start: float = _JUMP) -> np.ndarray:
    """The best score of all that was heard against each opening of the text. `gains` is [heard phones, labels]."""
    best = -np.minimum(SLIP * np.arange(len(labels) + 1), late_start)
    _match(np.ascontiguousarray(gains), np.ascontiguousarray(labels), best, np.full(len(best), -np.inf))
    return best


@kernel()
def _match(gains: np.ndarray, labels: np.ndarray, best: np.ndarray, off_text: np.ndarray) -> None:
    """`off_text` is `best` for the paths that are inside speech that is not in the text."""
    for heard in range(len(gains)):
        matched = passing_over = one_shorter = -np.inf
        for length in range(len(best)):
            before = best[length]
            off_text[length] = max(off_text[length], before - _JUMP)
            passing_over = max(passing_over, one_shorter - _JUMP)
            slipped = max(before, one_shorter) - SLIP
            best[length] = one_shorter = max(matched, slipped, off_text[length], passing_over)
            if length < len(labels):
                matched = before + gains[heard, labels[length]]
