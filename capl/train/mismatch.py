"""Fits the refusal of other texts: recordings under their own texts against the same under others'."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from capl.alignment.align import SHORT_TEXT
from capl.analysis.mismatch import match_measures
from capl.core.progress import say, track
from capl.corpus.hearing import Hearing, aligned
from capl.corpus.recording import Recording
from capl.models.manifest import Mismatch

_OF_PHONES = ("right", "near", "far", "dropped", "added", "surely right", "surely far")
_FITTED = (*_OF_PHONES, "skipped", "skipped on the way", "extra")
_SCATTER_WEIGHT = 2.0  # not fitted: it is for texts far longer than these sentences
_RIGHT_REFUSED, _WRONG_REFUSED = 0.002, 0.96  # at the most
_SHORT_TEXT_MARGIN = 10.0
_WRONG_EVERY, _UNFINISHED_EVERY = 2, 8


def _trials(hearing: Hearing, recordings: Sequence[Recording]) -> Iterator[tuple[dict[str, float], bool]]:
    """Each recording's measures under its own text and under others, and whether the text is wrong."""
    rng = np.random.default_rng(0)
    corpus = [replace(r, phones=None) for r in recordings if len(r.text.split()) >= SHORT_TEXT]
    for index, recording in enumerate(track(corpus, "Aligning right and wrong texts")):
        other = corpus[rng.integers(len(corpus))].text
        texts = {recording.text: False}
        if index % _WRONG_EVERY == 0:
            texts.setdefault(other, True)
        if index % _UNFINISHED_EVERY == 1:
            texts[f"{recording.text} {other}"] = False
        for text, is_other in texts.items():
            if reading := aligned(hearing, replace(recording, text=text)):
                yield match_measures(reading), is_other


def fit_mismatch(hearing: Hearing, learners: Sequence[Recording], natives: Sequence[Recording]) -> Mismatch:
    """The natives' sentences are longer, and a rule that knew only short ones would let long wrong texts pass."""
    trials = [*_trials(hearing, learners), *_trials(hearing, natives)]
    rows, wrong = [row for row, _ in trials], [is_other for _, is_other in trials]
    if len(set(wrong)) < 2:
        return Mismatch.cautious()

    measures, is_wrong = np.array([[row[name] for name in _FITTED] for row in rows]), np.array(wrong)
    fitted = LogisticRegression(C=3, max_iter=1000).fit(measures, is_wrong).coef_[0].round(3)
    scores = measures @ fitted + _SCATTER_WEIGHT * np.array([row["scatter"] for row in rows])
    # So few right texts lie near the limit that they alone would set it by chance, and too low for a new speaker.
    limits = (np.quantile(scores[~is_wrong], 1 - _RIGHT_REFUSED), np.quantile(scores[is_wrong], 1 - _WRONG_REFUSED))
    limit = round(float(max(limits)), 2)
    say(f"Wrong texts refused: {np.mean(scores[is_wrong] > limit):.1%} of those in which any word was found")
    weights = dict(zip(_FITTED, fitted.tolist(), strict=True)) | {"scatter": _SCATTER_WEIGHT}
    return Mismatch(weights, limit, limit + _SHORT_TEXT_MARGIN)
