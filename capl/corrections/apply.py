"""A batch's results as its reviewers corrected them, each beside capl's own.

The stored scores also rest on the audio. So both forms of a result are scored from their marks alone, and each stored
score moves by the difference.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from statistics import fmean
from typing import Any, Self

from capl.analysis.level.diagnosis import Diagnoser
from capl.analysis.level.stored import StoredDiagnosers
from capl.analysis.level.tally import Tally
from capl.analysis.scores.analysis import mark_of, rescored
from capl.analysis.scores.errors import errors_of
from capl.analysis.stored_words import completeness_of, pronunciation_score, rates_with, scored_share
from capl.analysis.syllables import with_syllable_figures
from capl.core.result import Assessment, SiteResult, WordResult
from capl.core.stored import Batch
from capl.corrections.entries import Answer, Note
from capl.corrections.log import Corrections
from capl.corrections.words import corrected_word, is_about, marks_of
from capl.models.folder import ModelFolder
from capl.packs.hooks import Plugins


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


@dataclass(frozen=True)
class Reviewed:
    result: Assessment  # with the corrections
    original: Assessment
    answers: Mapping[int, Sequence[Answer]] = field(default_factory=dict)  # by the word's index

    @cached_property
    def changed(self) -> set[int]:
        """The words whose marks are no longer capl's."""
        return {at for at in self.answers if marks_of(self.result.words[at]) != marks_of(self.original.words[at])}

    def answer_at(self, word: int, site: SiteResult) -> Answer | None:
        """The latest answer about a site of either result."""
        own = self.result.words[word]
        return next((answer for answer in reversed(self.answers.get(word, ())) if is_about(answer, own, site)), None)

    def own_site(self, word: int, site: SiteResult) -> SiteResult | None:
        """capl's verdict on a site of the corrected result. None where a reviewer marked a place that had no site."""
        own = self.original.words[word]
        same = (other for other in own.sites if (other.type, own.span_of(other)) == (site.type, own.span_of(site)))
        return next(same, None)


@dataclass(frozen=True)
class TeachersView:
    """What was set for a student. Of several reviewers' values, the latest stands."""

    level: float | None = None
    grade: str | None = None
    comment: str | None = None

    @classmethod
    def of(cls, notes: Sequence[Note]) -> Self:
        values: dict[str, Any] = {note.kind: note.value for note in notes}
        return cls(**values)


def correct(result: Assessment, answers: Mapping[int, Sequence[Answer]], diagnoser: Diagnoser) -> Reviewed:
    """`result` must have its sites."""
    words = tuple(
        corrected_word(word, answers[index], diagnoser.pack, result.accent) if index in answers else word
        for index, word in enumerate(result.words)
    )
    fixed = replace(result, words=words)
    if not result.transcribed and [word.status for word in words] != [word.status for word in result.words]:
        fixed = replace(fixed, completeness=completeness_of(words))
    fixed = with_corrected_scores(result, replace(fixed, error_rates=rates_with(result, words)))
    fixed = with_syllable_figures(fixed)
    tally = Tally().add(fixed)
    fixed = replace(fixed, intelligibility=diagnoser.level(tally), priorities=diagnoser.priorities(tally))
    return Reviewed(fixed, result, answers)


class Corrector:
    """Applies the corrections of one batch folder. It is false where there are none."""

    def __init__(self, batch: Batch, diagnosers: StoredDiagnosers) -> None:
        self._batch, self._diagnosers = batch, diagnosers
        self.corrections = Corrections.read(batch.folder)

    @classmethod
    def of(cls, batch: Batch, plugins: Plugins | None = None, levels: Path | None = None) -> Self:
        return cls(batch, StoredDiagnosers(batch, plugins, levels))

    def __bool__(self) -> bool:
        return bool(self.corrections)

    def __call__(self, result: Assessment) -> Reviewed:
        """A result that has answers must have its sites."""
        answers = self.corrections.answers(result) if self else {}
        return correct(result, answers, self._diagnosers.of(result)) if answers else Reviewed(result, result)

    @cached_property
    def notes(self) -> dict[str | None, list[Note]]:
        return self.corrections.notes_by_speaker(self._batch.results())

    def about(self, speaker: str | None) -> TeachersView:
        return TeachersView.of(self.notes.get(speaker, ()))
