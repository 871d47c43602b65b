"""Makes the scores agree with the errors on the same page, whatever the scorer's networks say."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from capl.core.result import SiteResult, WordResult
from capl.packs.pack import STRESS

_BEST = {"slight": 89, "serious": 74}  # a word's best possible score, by its worst error
_KEPT = 0.97  # of that, for each further error
_CLEAN_FLOOR, _CLEAN_KNEE = 70, 85  # with no error to name, scores under the knee are squeezed above the floor
_REPLACED_WORD = 30
_LOST_WORD = 40  # the best score of a word with most of its phones seriously wrong
_STRICTNESS = 1.8  # the experts forgive much, so every point that they would take off counts this many
_WORD_WEIGHT, _WORD_GAIN = 0.2, 1.8  # the words' part in the overall score, and what each of their lost points costs
_MAX_ABOVE, _MAX_BELOW = 1, 30  # how far the overall score may lie from the words' mean


def _ceiling(errors: Sequence[SiteResult]) -> float:
    if not errors:
        return 100.0
    return min(_BEST[error.severity or "slight"] for error in errors) * _KEPT ** (len(errors) - 1)


def _stricter(predicted: float) -> float:
    return max(0.0, 100 - _STRICTNESS * (100 - predicted))


def word_score(word: WordResult, predicted: float) -> float:
    score = _stricter(predicted)
    if word.status == "replaced":
        return min(score, _REPLACED_WORD)
    if not word.errors:
        return max(score, _CLEAN_FLOOR + (_CLEAN_KNEE - _CLEAN_FLOOR) * min(1, score / _CLEAN_KNEE))
    serious = sum(error.severity == "serious" and error.type != STRESS for error in word.errors)
    is_lost = serious > 1 and 2 * serious >= len(word.phones)
    return min(score, _ceiling(word.errors), _LOST_WORD if is_lost else 100)


def scored_word(word: WordResult, predicted: float, by_phone: Sequence[float]) -> WordResult:
    """`predicted` and `by_phone` are what the experts would give."""
    phones = []
    for index, (phone, own) in enumerate(zip(word.phones, by_phone, strict=True)):
        errors = [error for error in word.errors if error.type != STRESS and index in range(*word.span_of(error))]
        phones.append(replace(phone, score=round(min(own, _ceiling(errors)), 1)))
    return replace(word, score=round(word_score(word, predicted), 1), phones=tuple(phones))


def overall_score(words: Sequence[WordResult], predicted: float) -> float:
    scores = [word.score for word in words if word.score is not None]
    mean = fmean(scores)
    from_words = 100 - _WORD_GAIN * (100 - mean)
    blend = _WORD_WEIGHT * from_words + (1 - _WORD_WEIGHT) * predicted
    is_one_word = len(scores) == 1  # the prediction is for sentences
    score = mean if is_one_word else min(max(blend, mean - _MAX_BELOW, 0), mean + _MAX_ABOVE, 100)
    # Words that were left out earn nothing.
    skipped = sum(word.status == "skipped" for word in words)
    return round(score * len(scores) / (len(scores) + skipped), 1)
