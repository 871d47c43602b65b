"""Against an automatic aligner's TextGrids of natives. Run it with -s for the figures."""

import numpy as np
import pytest
from praatio import textgrid

from capl.core.phones import VOWELS


@pytest.mark.slow
def test_words_and_phones_lie_where_another_aligner_puts_them(pipeline, shared):
    words, phones, is_vowel = [], [], []  # each as the reference's start and end, and then ours
    for path in sorted(shared("librispeech-timed").glob("*.TextGrid"))[::3]:
        grid = textgrid.openTextgrid(str(path), includeEmptyIntervals=False)
        entries = grid.getTier("words").entries
        result = pipeline(path.with_suffix(".opus"), " ".join(entry.label for entry in entries))
        for entry, word in zip(entries, result.words, strict=True):
            words.append((entry.start, entry.end, word.start, word.end))
            own = [one for one in grid.getTier("phones").entries if entry.start < (one.start + one.end) / 2 < entry.end]
            if len(own) == len(word.phones) and word.start is not None:
                phones += [(a.start, a.end, b.start, b.end) for a, b in zip(own, word.phones, strict=True)]
                is_vowel += [phone.expected in VOWELS for phone in word.phones]
    words, phones = np.array(words, float), np.array(phones)
    near_words, near_phones = ((abs(t[:, :2] - t[:, 2:]) <= s).mean() for t, s in ((words, 0.05), (phones, 0.025)))
    durations = np.corrcoef(np.diff(phones[is_vowel])[:, ::2].T)[0, 1]
    print(f"words within 50 ms {near_words:.0%}, phones within 25 ms {near_phones:.0%}, durations r {durations:.2f}")
    assert near_words > 0.88 and near_phones > 0.78 and durations > 0.78
