"""Measures error detection against transcriptions of what was said."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from capl.lab.bench.metrics import auc, bootstrap, confusion, detection_rates, ratio
from capl.lab.bench.running import Outcome
from capl.lab.bench.tables import Table, table_of
from capl.lab.bench.trials import (
    KINDS,
    PhoneTrial,
    calibration_figures,
    column_of,
    detection_figures,
    without_precision,
)

LEARNERS, US_NATIVES, NARROW_NATIVES, OTHER_NATIVES = "learners", "US natives", "US natives at 8 kHz", "other natives"

_COMMON_CHANGES = 25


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
            wrong, marked = np.array([(trial.wrong, trial.marked) for trial in trials], bool).reshape(-1, 2).T
            counts[speakers[item.speaker], side] += confusion(wrong, marked).sum(axis=0)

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
        weighed = [(t.wrong, t.ratios[column_of(said)]) for t in (*changed, *right) if t.ratios is not None]
        truth, ratios = np.array(weighed).reshape(-1, 2).T
        invented = [trial for trial in right if trial.marked and trial.heard == said]
        name = f"{expected} as {said}" if said else f"{expected} dropped"
        rows[name] = _counted([*changed, *invented]) | {"auc": auc(truth > 0, ratios)}
    return rows
