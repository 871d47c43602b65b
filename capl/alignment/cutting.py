"""Cuts a long reading into pieces, because exact alignment grows with the square of the length."""

from collections.abc import Sequence

import numpy as np

from capl.core.errors import CaplError, require_extra
from capl.core.frames import FRAME
from capl.core.phones import BLANK, LABEL_OF, LABELS
from capl.text.words import Word

UNCUT_SECONDS = 200

_WINDOW_FRAMES = 6000
_PIECE_WORDS = 60
_TRUSTED_PHONES = 8  # on each side of a cut


def require_cutter(seconds: float) -> None:
    if seconds > UNCUT_SECONDS:
        require_extra("ctc_segmentation", "long", "A reading of more than three minutes", CaplError)


def cut_reading(words: Sequence[Word], log_probs: np.ndarray) -> list[tuple[slice, slice]]:
    """The words and the frames of each piece."""
    cuts = [(0, 0), (len(words), len(log_probs))]
    if len(log_probs) * FRAME > UNCUT_SECONDS and len(words) > 2 * _PIECE_WORDS:
        cuts[1:1] = _safe_cuts(words, log_probs)
    return [(slice(a[0], b[0]), slice(a[1], b[1])) for a, b in zip(cuts, cuts[1:], strict=False)]


def _safe_cuts(words: Sequence[Word], log_probs: np.ndarray) -> list[tuple[int, int]]:
    """Cuts at pauses around which the text clearly matches, so a skipped or added passage stays inside one piece."""
    from ctc_segmentation import CtcSegmentationParameters, ctc_segmentation

    phones = [
        [LABEL_OF[phone] for spoken in word.usual for phone in spoken.phones if not word.optional] for word in words
    ]
    labels = np.concatenate(phones).astype(int)
    if len(labels) + 2 > len(log_probs):
        return []
    # The library limits its window's speed by the frames that are left. Added silence lets it keep up with the reader.
    silence = np.where(np.arange(len(LABELS)) == BLANK, 0, -np.inf)
    padded = np.r_[log_probs, np.tile(silence, (len(log_probs) + _WINDOW_FRAMES, 1))]
    # Bounded losses let the path run through words that were never read.
    bounded = np.maximum(padded, -8).astype(np.float32)
    settings = CtcSegmentationParameters(
        char_list=list(LABELS),
        blank=BLANK,
        index_duration=1,
        min_window_size=_WINDOW_FRAMES,
        preamble_transition_cost_zero=False,
    )
    timings = ctc_segmentation(settings, bounded, np.r_[-1, labels, BLANK].astype(np.int64)[:, None])[0]
    frames = np.minimum(np.round(timings[1:-1]).astype(int), len(log_probs) - 1)
    matched = log_probs[frames, labels] > np.log(0.2)

    firsts = np.cumsum([0, *map(len, phones)])
    cuts = []
    for start in range(_PIECE_WORDS // 2, len(words) - _PIECE_WORDS, _PIECE_WORDS):
        candidates = [
            (frames[first] - frames[first - 1], word)
            for word, first in enumerate(firsts[start : start + _PIECE_WORDS], start)
            if matched[first - _TRUSTED_PHONES : first].mean() > 0.6
            and matched[first : first + _TRUSTED_PHONES].mean() > 0.6
        ]
        if candidates:
            gap, word = max(candidates)
            cuts.append((word, int(frames[firsts[word]] - gap // 2)))
    return cuts
