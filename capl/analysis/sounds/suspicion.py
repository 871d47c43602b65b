"""Lets a word's score speak for its likeliest error, so that a word that was said badly names what went wrong."""

from collections.abc import Mapping

import numpy as np

from capl.analysis.sounds.changes import Changes

_SCORES = (55, 85)  # what the experts would give the word
_SHIFTS = (2.5, 0)  # of the log odds, at those scores


def suspicion(changes: Changes, log_odds: np.ndarray, word_scores: Mapping[int, float]) -> np.ndarray:
    """[rows]: what to add to the log odds. Only one place in a word gains, so a word with an error gets no more."""
    doubts = changes.at_each_place(changes.probabilities(log_odds))
    shifts = np.zeros(len(doubts))
    for word, score in word_scores.items():
        places = np.flatnonzero(changes.word == word)
        shifts[places[doubts[places].argmax()]] = np.interp(score, _SCORES, _SHIFTS)
    return shifts[changes.place]
