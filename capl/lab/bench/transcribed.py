"""Measures error detection against transcriptions of what was said.

A trial is one place whose truth is known, with what capl reported there. Every detection figure counts trials.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from capl.alignment.reading import AlignedReading
from capl.core.phones import BLANK, LABEL_OF, VOWELS
from capl.core.result import Assessment, SiteResult, WordResult
from capl.corpus.transcribed import Paired, PhoneLabel, Transcribed, TranscribedWord, pair_labels
from capl.lab.bench.metrics import (
    auc,
    bootstrap,
    calibration_error,
    confusion,
    detection_rates,
    ratio,
    reliability,
    sum_by_group,
)
from capl.lab.bench.tables import Table, table_of
from capl.packs.pack import STRESS

ADDED, DROPPED, VOWEL, CONSONANT = KINDS = ("added", "dropped", "vowel changed", "consonant changed")

LEARNERS, US_NATIVES, NARROW_NATIVES, OTHER_NATIVES = "learners", "US natives", "US natives at 8 kHz", "other natives"

_COMMON_CHANGES = 25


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


class Outcome(NamedTuple):
    item: Transcribed
    result: Assessment | None  # None where the recording was refused
    trials: list[PhoneTrial]  # none for an item with no labels


def _confusion(trials: Sequence[Trial]) -> np.ndarray:
    return confusion(*np.array([(trial.wrong, trial.marked) for trial in trials], bool).reshape(-1, 2).T)


def detection_figures(trials: Sequence[Trial]) -> dict:
    """With 95% intervals over speakers."""
    counts = _confusion(trials)
    hits, misses, alarms, _ = counts.sum(axis=0).tolist()
    by_speaker = sum_by_group([trial.speaker for trial in trials], counts)
    return {
        "sites": len(trials),
        "errors": hits + misses,
        "found": hits,
        "false_alarms": alarms,
        **{name: float(rate) for name, rate in detection_rates(counts.sum(axis=0)).items()},
        "intervals": bootstrap(by_speaker, detection_rates),
    }


def calibration_figures(trials: Sequence[Trial]) -> dict:
    wrong, probabilities = np.array([(trial.wrong, trial.probability) for trial in trials]).reshape(-1, 2).T
    return {
        "calibration_error": calibration_error(wrong, probabilities),
        "reliability": reliability(wrong, probabilities).tolist(),
    }


def without_precision(figures: dict) -> dict:
    """Labels that call nothing right cannot show a false alarm, so a precision of 1 would mean nothing."""
    if figures["sites"] > figures["errors"]:
        return figures
    unknown = ("precision", "f1")
    return figures | dict.fromkeys(unknown, math.nan) | {"intervals": figures["intervals"] | dict.fromkeys(unknown)}


def _column_of(said: str | None) -> int:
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
    evidence = float(np.logaddexp.reduce(np.delete(ratios, [_column_of(phone) for phone in right])))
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


def by_group(outcomes: Sequence[Outcome], narrow: Sequence[Outcome] = ()) -> dict[str, list[Outcome]]:
    """`narrow` are the US natives again, cut to 8 kHz, so that a narrow band cannot pass for an accent."""
    groups = {LEARNERS: [], US_NATIVES: [], NARROW_NATIVES: list(narrow), OTHER_NATIVES: []}
    for own in outcomes:
        groups[LEARNERS if own.item.is_learner else US_NATIVES if own.item.is_us_native else OTHER_NATIVES].append(own)
    return {name: own for name, own in groups.items() if own}


def transcribed_figures(outcomes: Sequence[Outcome], narrow: Sequence[Outcome] = ()) -> dict:
    """The figures by kind, change and language are of the learners."""
    groups, by_kind, by_l1 = by_group(outcomes, narrow), defaultdict(list), defaultdict(list)
    for outcome in groups.get(LEARNERS, ()):
        by_l1[outcome.item.l1 or "not given"].append(outcome)
    trials = [trial for outcome in groups.get(LEARNERS, ()) for trial in outcome.trials]
    for trial in trials:
        by_kind[trial.kind].append(trial)
    languages = {name: summary(by_l1[name]) for name in sorted(by_l1)}
    return {
        "groups": {name: summary(own) for name, own in groups.items()},
        "kinds": {kind: _counted(by_kind[kind]) for kind in KINDS if by_kind[kind]},
        "changes": _changes(trials),
        "languages": dict(sorted(languages.items(), key=lambda entry: -entry[1]["speakers"])),
    }


def transcribed_tables(figures: dict) -> list[Table]:
    found = ("errors", "precision", "recall", "f1", "heard_right")
    speakers = ("speakers", "refused", *found, "right_flagged", "auc", "calibration_error")
    return [
        table_of("Learners, by first language", figures["languages"], speakers),
        table_of("Learners' commonest changes", figures["changes"], (*found, "false_alarms", "auc")),
        table_of("Learners, by kind of change", figures["kinds"], (*found, "false_alarms")),
        table_of("Against the transcriptions", figures["groups"], speakers, intervals=("precision", "recall", "f1")),
        Table("Habits", ("", "share"), list(figures["habits"].items())),
    ]


def pack_figures(packs: Sequence[str], first: Sequence[Outcome], second: Sequence[Outcome]) -> dict:
    """Two packs on the same recordings. Each resample of the speakers serves both, so the interval is paired."""
    speakers = {name: row for row, name in enumerate(dict.fromkeys(outcome.item.speaker for outcome in first))}
    counts = np.zeros((len(speakers), 2, 4))
    for side, outcomes in enumerate((first, second)):
        for item, _, trials in outcomes:
            counts[speakers[item.speaker], side] += _confusion(trials).sum(axis=0)

    def gains(summed: np.ndarray) -> dict[str, np.ndarray]:
        before, after = detection_rates(summed[..., :4]), detection_rates(summed[..., 4:])
        return {name: after[name] - before[name] for name in before}

    by_speaker = counts.reshape(-1, 8)
    difference = {name: float(gain) for name, gain in gains(by_speaker.sum(axis=0)).items()}
    return {
        "speakers": len(speakers),
        "packs": {packs[0]: summary(first), packs[1]: summary(second)},
        "difference": difference | {"intervals": bootstrap(by_speaker, gains)},
    }


def pack_table(figures: dict) -> Table:
    first, second = figures["packs"]
    rows = figures["packs"] | {f"{second} less {first}": figures["difference"]}
    rates = ("precision", "recall", "f1", "false_rejection")
    return table_of(f"Two packs on the same {figures['speakers']} speakers", rows, rates, intervals=rates)


def mistakes(groups: dict[str, list[Outcome]]) -> Iterator[Sequence[object]]:
    """A header, then a row for each miss and false alarm. Words and phones count from 1, as in the labels."""
    place = ("group", "id", "speaker", "l1", "word", "spelling", "status", "phone")
    yield (*place, "outcome", "kind", "expected", "said", "heard", "type", "probability", "start", "end")
    for group, outcomes in groups.items():
        for item, _, trials in outcomes:
            for trial in (trial for trial in trials if trial.wrong != trial.marked):
                label, error = trial.label, trial.site
                word = (trial.word + 1, item.words[trial.word].text, trial.status)
                phone = label.at + 1 if label.expected else error.phone + 1 if error else label.at
                outcome = ("false alarm" if error else "miss", trial.kind, label.expected, label.said)
                reported = (trial.heard, error.type, error.probability, error.start, error.end) if error else [""] * 5
                yield (group, item.recording.id, item.speaker, item.l1, *word, phone, *outcome, *reported)


def summary(outcomes: Sequence[Outcome]) -> dict:
    """A refused recording misses its errors, and does not count toward the right phones that are spared."""
    trials = [trial for outcome in outcomes for trial in outcome.trials]
    right = [t.marked for t in trials if t.label.expected and not t.wrong and t.status not in ("refused", "unheard")]
    weighed = [trial for trial in trials if trial.ratios is not None]
    return {
        "speakers": len({outcome.item.speaker for outcome in outcomes}),
        "refused": sum(not outcome.result for outcome in outcomes),
        "words": Counter(status for own in outcomes for _, status in {(t.word, t.status) for t in own.trials}),
        **without_precision(_counted(trials)),
        **calibration_figures([trial for trial in trials if trial.marked]),
        "right_flagged": float(ratio(sum(right), len(right))),
        "auc": auc(np.array([trial.wrong for trial in weighed], bool), np.array([t.evidence for t in weighed])),
    }


def _counted(trials: Sequence[PhoneTrial]) -> dict:
    figures = detection_figures(trials)
    heard_right = sum(trial.wrong and trial.marked and trial.heard == trial.label.said for trial in trials)
    return figures | {"heard_right": float(ratio(heard_right, figures["found"]))}


def _changes(trials: Sequence[PhoneTrial]) -> dict[str, dict]:
    """Each common change of a phone, against the places where that phone was said right."""
    by_phone = defaultdict(list)
    for trial in trials:
        by_phone[trial.label.expected].append(trial)
    counts = Counter((t.label.expected, t.label.said) for t in trials if t.wrong and t.label.expected)
    rows = {}
    for (expected, said), _ in counts.most_common(_COMMON_CHANGES):
        changed = [trial for trial in by_phone[expected] if trial.wrong and trial.label.said == said]
        right = [trial for trial in by_phone[expected] if not trial.wrong]
        weighed = [(t.wrong, t.ratios[_column_of(said)]) for t in (*changed, *right) if t.ratios is not None]
        truth, ratios = np.array(weighed).reshape(-1, 2).T
        invented = [trial for trial in right if trial.marked and trial.heard == said]
        name = f"{expected} as {said}" if said else f"{expected} dropped"
        rows[name] = _counted([*changed, *invented]) | {"auc": auc(truth > 0, ratios)}
    return rows
