"""A trial is one place whose truth is known, with what capl reported there. Every detection figure counts trials."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from capl.alignment.reading import AlignedReading
from capl.core.phones import BLANK, LABEL_OF, VOWELS
from capl.core.result import Assessment, SiteResult, WordResult
from capl.corpus.transcribed import Paired, PhoneLabel, Transcribed, TranscribedWord, pair_labels
from capl.lab.bench import metrics
from capl.packs.pack import STRESS

ADDED, DROPPED, VOWEL, CONSONANT = KINDS = ("added", "dropped", "vowel changed", "consonant changed")


@dataclass(frozen=True, kw_only=True)
class Trial:
    speaker: str
    wrong: bool
    site: SiteResult | None = None

    @property
    def marked(self) -> bool:
        return bool(self.site and self.site.severity)

    @property
    def probability(self) -> float:
        return self.site.probability if self.site else 0.0


@dataclass(frozen=True, kw_only=True)
class PhoneTrial(Trial):
    """One transcribed phone, or all of a word's added sounds. Its `site` is the error reported there."""

    word: int
    label: PhoneLabel  # for added sounds, the one that best matches what was reported
    status: str  # of the word in the result, or "refused"
    heard: str | None = None
    ratios: np.ndarray | None = None  # [labels]: the log likelihood ratio of each other phone; column 0 is a deletion
    evidence: float = math.nan  # the same for any change that a native would not make

    @property
    def kind(self) -> str | None:
        """Of the true change, else of the reported one, else None."""
        if not self.wrong and not self.marked:
            return None
        if not self.label.expected:
            return ADDED
        if not (self.label.said if self.wrong else self.heard):
            return DROPPED
        return VOWEL if self.label.expected in VOWELS else CONSONANT


def detection_figures(trials: Sequence[Trial]) -> dict:
    """With 95% intervals over speakers."""
    wrong, marked = np.array([(trial.wrong, trial.marked) for trial in trials], bool).reshape(-1, 2).T
    counts = metrics.confusion(wrong, marked)
    hits, misses, alarms, _ = counts.sum(axis=0).tolist()
    by_speaker = metrics.sum_by_group([trial.speaker for trial in trials], counts)
    return {
        "sites": len(trials),
        "errors": hits + misses,
        "found": hits,
        "false_alarms": alarms,
        **{name: float(rate) for name, rate in metrics.detection_rates(counts.sum(axis=0)).items()},
        "intervals": metrics.bootstrap(by_speaker, metrics.detection_rates),
    }


def calibration_figures(trials: Sequence[Trial]) -> dict:
    wrong, probabilities = np.array([(trial.wrong, trial.probability) for trial in trials]).reshape(-1, 2).T
    return {
        "calibration_error": metrics.calibration_error(wrong, probabilities),
        "reliability": metrics.reliability(wrong, probabilities).tolist(),
    }


def without_precision(figures: dict) -> dict:
    """Labels that call nothing right cannot show a false alarm, so a precision of 1 would mean nothing."""
    if figures["sites"] > figures["errors"]:
        return figures
    unknown = ("precision", "f1")
    return figures | dict.fromkeys(unknown, math.nan) | {"intervals": figures["intervals"] | dict.fromkeys(unknown)}


def column_of(said: str | None) -> int:
    return LABEL_OF[said] if said else BLANK


def phone_trials(item: Transcribed, assessed: tuple[AlignedReading, Assessment] | None) -> Iterator[PhoneTrial]:
    """Where the recording was refused (None), or a word was not taken as read, nothing counts as reported."""
    for index, transcribed in item.words.items():
        word = assessed[1].words[index] if assessed else None
        parts = assessed[0].parts.get(index) if assessed else None
        pairs = {paired.label: paired for paired in pair_labels(transcribed, parts)} if parts else {}
        status = word.status if word else "refused"
        clear = [(label, None) for label in transcribed.labels if label.expected and label.verdict != "unclear"]
        for label, error in (*clear, *_added_sound(transcribed, word)):
            wrong, heard = label.verdict == "wrong", error.heard if error else None
            trial = PhoneTrial(
                speaker=item.speaker, wrong=wrong, site=error, word=index, label=label, status=status, heard=heard
            )
            yield _as_heard(trial, pairs[label], word) if word and label.expected and pairs else trial


def _as_heard(trial: PhoneTrial, paired: Paired, word: WordResult) -> PhoneTrial:
    if paired.position is None or paired.phone is None:
        return trial
    form, at = paired.part.form, paired.position // 2
    native = [variant.phones for variant in form.native if (variant.start, variant.end) == (at, at + 1)]
    right = [form.pronunciation.phones[at], paired.label.expected]
    right += [said[0] if said else None for said in native if len(said) < 2]
    ratios = paired.part.evidence.ratios[paired.position].copy()
    evidence = float(np.logaddexp.reduce(np.delete(ratios, [column_of(phone) for phone in right])))
    here = (own for own in word.errors if own.type != STRESS and paired.phone in range(*word.span_of(own)))
    error = next(here, None)
    heard = word.phones[paired.phone].heard if error else None
    return replace(trial, ratios=ratios, evidence=evidence, site=error, heard=heard)


def _added_sound(labelled: TranscribedWord, word: WordResult | None) -> list[tuple[PhoneLabel, SiteResult | None]]:
    """The word's one label and report for added sounds, or nothing where the labels do not tell."""
    added = [label for label in labelled.labels if not label.expected]
    reported = [error for error in word.errors if not error.expected and error.type != STRESS] if word else []
    labels = [label for label in added if label.verdict == "wrong"]
    if not labels and any(label.verdict == "unclear" for label in added):
        return []
    if not labels and labelled.is_whole:
        labels = [PhoneLabel(0, None, None, "right")]
    elif not labels:  # only the gaps that are labelled right are known
        labels, gaps = added, {label.at for label in added}
        reported = [error for error in reported if word and word.span_of(error)[0] in gaps]
    if pairs := [(label, error) for label in labels for error in reported]:
        return [max(pairs, key=lambda pair: (pair[0].said == pair[1].heard, pair[1].probability))]
    return [(label, None) for label in labels[:1]]
