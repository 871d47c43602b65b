"""Moves a result's scores as its corrected marks would have moved them.

The stored scores also rest on the audio. So both forms of the result are scored from their marks alone, and each stored
score moves by the difference.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from statistics import fmean

from capl.analysis.scores.analysis import mark_of, rescored
from capl.analysis.scores.errors import errors_of
from capl.analysis.stored_words import pronunciation_score, scored_share
from capl.core.result import Assessment, WordResult
from capl.models.folder import ModelFolder


@cache
def _mark() -> float:
    return mark_of(ModelFolder.find())


def with_corrected_scores(original: Assessment, fixed: Assessment) -> Assessment:
    if original.score is None:
        return fixed
    before, after = rescored(original, _mark()), rescored(fixed, _mark())
    words = tuple(map(_moved_word, fixed.words, before.words, after.words))
    own = pronunciation_score(original)
    pronunciation = _moved(own, before.pronunciation, after.pronunciation)
    if own is not None and pronunciation is not None and (left := _lost(words)) < (lost := _lost(original.words)):
        # It wins back no less of what it lost than its words do, so that with every word right it is 100.
        pronunciation = max(pronunciation, round(100 - (100 - own) * left / lost, 1))
    score = round((pronunciation or 0) * scored_share(words), 1)
    return replace(fixed, words=words, score=score, pronunciation=pronunciation)


def _lost(words: Sequence[WordResult]) -> float:
    return fmean([100 - word.score for word in words if word.score is not None] or [0])


def _moved_word(word: WordResult, before: WordResult, after: WordResult) -> WordResult:
    if before == after:
        return word
    score = _moved(word.score, before.score, after.score)
    if score is not None and after.score is not None:
        # A score must still agree with the marks beside it: a word with none left is not a bad word.
        bounds = errors_of([replace(word, sites=())], _mark())
        floor, ceiling = 100 * bounds.floor.item(), 100 * bounds.ceiling.item()
        agreeing = min(max(score, floor), ceiling) if word.status == "read" else min(score, after.score)
        score = round(agreeing, 1)
    phones = zip(word.phones, before.phones, after.phones, strict=True)
    moved = tuple(replace(own, score=_moved(own.score, old.score, new.score)) for own, old, new in phones)
    return replace(word, score=score, phones=moved)


def _moved(score: float | None, before: float | None, after: float | None) -> float | None:
    if score is None or before is None or after is None:
        return None
    return round(min(max(score + after - before, 0), 100), 1)
