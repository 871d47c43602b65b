"""A batch's results as its reviewers corrected them, each beside capl's own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from capl.analysis.level.diagnosis import Diagnoser
from capl.analysis.level.stored import StoredDiagnosers
from capl.analysis.level.tally import Tally
from capl.analysis.stored_words import completeness_of, rates_with
from capl.analysis.syllables import with_syllable_figures
from capl.core.result import Assessment, SiteResult
from capl.core.stored import Batch
from capl.corrections.entries import Answer, Note
from capl.corrections.log import Corrections
from capl.corrections.scores import with_corrected_scores
from capl.corrections.words import corrected_word, is_about, marks_of
from capl.packs.hooks import Plugins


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
