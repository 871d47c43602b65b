"""Pools what a speaker's recordings show. It reads only what a stored result keeps."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from capl.analysis.habits import USUAL, estimated, evidence_of
from capl.analysis.level.model import ALL_ERRORS, OVERALL_LOST, POINTS_LOST, WEAK_PHONES
from capl.analysis.stored_words import pronunciation_score
from capl.audio.conditions import Conditions
from capl.core.result import Assessment, Rate, SiteResult, WordResult
from capl.packs.pack import OTHER, STRESS
from capl.packs.sound_change import SoundChange

ENOUGH_PHONES = 150  # to judge a speaker by: about a quarter of a minute of reading
WEAK_SCORE = 97  # a phone under this is not quite a native's, though it need not be an error


@dataclass
class Share:
    """A running ratio, which also serves as a weighted mean."""

    part: float = 0
    whole: float = 0

    def add(self, value: float | None, weight: float = 1) -> None:
        if value is not None:
            self.part += value * weight
            self.whole += weight

    def mean(self, digits: int) -> float | None:
        return round(self.part / self.whole, digits) if self.whole else None


@dataclass
class Flags:
    """What the results say about the errors of one type, beyond their number."""

    words: Counter[str] = field(default_factory=Counter)
    changes: Counter[SoundChange] = field(default_factory=Counter)
    slight: int = 0
    false: float = 0  # how many are expected to be false alarms

    def add(self, word: WordResult, error: SiteResult) -> None:
        self.words[word.text] += 1
        if error.type not in (STRESS, OTHER) and word.phones:
            self.changes[SoundChange.of_error(error, word)] += 1
        self.slight += error.severity == "slight"
        self.false += 1 - error.probability


@dataclass
class Tally:
    """Running counts for one speaker."""

    errors: Counter[str] = field(default_factory=Counter)
    sites: Counter[str] = field(default_factory=Counter)
    expected: dict[str, float] = field(default_factory=lambda: defaultdict(float))  # flags stand in where unknown
    has_expected: bool = False
    usual: dict[str, Share] = field(default_factory=lambda: defaultdict(Share))
    evidence: dict[str, Counter[int]] = field(default_factory=lambda: defaultdict(Counter))
    has_evidence: bool = False
    flags: dict[str, Flags] = field(default_factory=lambda: defaultdict(Flags))
    weak_phones: Share = field(default_factory=Share)
    points_lost: Share = field(default_factory=Share)
    overall_lost: Share = field(default_factory=Share)
    recordings: int = 0
    degradation: Share = field(default_factory=Share)
    level_shift: Share = field(default_factory=Share)  # these two allow for a transcript that capl wrote
    level_spread: Share = field(default_factory=Share)
    score: Share = field(default_factory=Share)
    pronunciation: Share = field(default_factory=Share)
    completeness: Share = field(default_factory=Share)
    fluency: Share = field(default_factory=Share)
    prosody: Share = field(default_factory=Share)
    words_per_minute: Share = field(default_factory=Share)
    _rates: dict[str, Rate] | None = field(default=None, repr=False, compare=False)

    def add(self, result: Assessment) -> Self:
        self.add_words(result.error_rates, result.words, result.pronunciation)
        self.recordings += 1
        to_read = [word for word in result.words if word.status not in ("unspoken", "unheard")]
        read = sum(word.status == "read" for word in to_read)
        self.score.add(result.score, len(to_read))
        self.pronunciation.add(pronunciation_score(result), read)
        self.level_shift.add(result.level_shift or 0, read)
        self.level_spread.add(result.level_spread or 0, read)
        if conditions := result.conditions:
            self.degradation.add(Conditions(conditions.noise or 0, conditions.echo or 0).degradation, read)
        if result.completeness is None and not result.transcribed:  # as in the first schema
            for word in to_read:
                self.completeness.add(word.status == "read")
        self.completeness.add(result.completeness, sum(word.status != "unspoken" for word in result.words))
        if fluency := result.fluency:
            self.fluency.add(fluency.score, fluency.words)
            self.words_per_minute.add(fluency.words_per_minute, fluency.seconds)
        if result.prosody:
            self.prosody.add(result.prosody.score, fluency.words if fluency else len(to_read))
        return self

    def add_words(self, rates: Mapping[str, Rate], words: Iterable[WordResult], overall: float | None = None) -> Self:
        counted, self._rates = [word for word in words if word.counts_toward_rates], None
        # Counts that someone has corrected or replaced no longer belong with these words' scores and probabilities.
        is_intact = sum(len(word.errors) for word in counted) == sum(rate.errors for rate in rates.values())
        for name, rate in rates.items():
            rate = rate if is_intact else Rate(rate.errors, rate.sites)
            expected = rate.expected
            self.errors[name] += rate.errors
            self.sites[name] += rate.sites
            self.expected[name] += rate.errors if expected is None else min(max(expected, 0), rate.sites)
            self.has_expected |= expected is not None
            self.usual[name].add(rate.usual or USUAL, rate.sites)
            self.evidence[name].update(evidence_of(rate))
            self.has_evidence |= bool(rate.evidence)
        for word in counted:
            for error in word.errors:
                self.flags[error.type].add(word, error)
        if is_intact:
            self._add_scores(counted, overall)
        return self

    def _add_scores(self, words: Sequence[WordResult], overall: float | None) -> None:
        if overall is not None:
            self.overall_lost.add(1 - overall / 100, len(words))
        for word in words:
            if word.score is not None:
                self.points_lost.add(1 - word.score / 100)
            for phone in word.phones:
                if phone.score is not None:
                    self.weak_phones.add(phone.score < WEAK_SCORE)

    def rates(self) -> dict[str, Rate]:
        """Each type's counts, with its rate and interval from all the recordings together."""
        if self._rates is None:
            self._rates = estimated(self._pooled())
        return self._rates

    def _pooled(self) -> dict[str, Rate]:
        return {
            name: Rate(
                self.errors[name],
                sites,
                round(self.expected[name], 3) if self.has_expected else None,
                usual=self.usual[name].mean(4),
                evidence={whole: count for whole, count in sorted(self.evidence[name].items()) if count},
            )
            for name, sites in self.sites.items()
        }

    def counts(self, types: Iterable[str], expected: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The errors and the sites of each type or pooled rate. Noise thins out flags, but not `expected` errors.

        Those follow from the estimated rates, or in results before release 0.4.0 from the sites' probabilities.
        """
        phones = self.sites[OTHER]
        errors: Mapping[str, float] = self.expected if expected else self.errors
        # Not from the rates: the types overlap, and each leans on the others, so their sum would count errors twice.
        in_all = sum(count for name, count in errors.items() if name != STRESS)
        if expected and self.has_evidence:
            errors = {name: (own.rate or 0) * own.sites for name, own in self.rates().items()}
        pooled = {
            ALL_ERRORS: (min(in_all, phones), phones),
            WEAK_PHONES: (self.weak_phones.part, self.weak_phones.whole),
            POINTS_LOST: (self.points_lost.part, self.points_lost.whole),
            OVERALL_LOST: (self.overall_lost.part, self.overall_lost.whole),
        }
        pairs = [pooled.get(name) or (errors.get(name, 0), self.sites[name]) for name in types]
        counts, sites = np.array(pairs, float).reshape(-1, 2).T
        return counts, sites


def tally_speakers(results: Iterable[Assessment]) -> dict[str | None, Tally]:
    tallies: dict[str | None, Tally] = defaultdict(Tally)
    for result in results:
        tallies[result.speaker].add(result)
    return dict(sorted(tallies.items(), key=lambda item: item[0] or ""))
