"""Measures the detection of each named error, on cases whose errors are known and on transcribed learners."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from capl.core.phones import VOWELS
from capl.core.result import Assessment, SiteResult
from capl.corpus.cases import Case, Label
from capl.lab.bench.metrics import ratio
from capl.lab.bench.tables import Table, draw_bars, plot, table_of
from capl.lab.bench.transcribed import (
    Outcome,
    PhoneTrial,
    Trial,
    calibration_figures,
    detection_figures,
    without_precision,
)
from capl.packs.pack import OTHER, STRESS
from capl.packs.sites import Form, forms_in_context
from capl.pipeline import Pipeline
from capl.text.words import read_words

NAMED = "all named"
ANY_TYPE = "any type"  # is the phone wrong, whatever the error is called? Published figures count so
ADDED_VOWEL = "an added vowel"

_RATES = ("precision", "recall", "f1", "false_acceptance", "false_rejection")


@dataclass(frozen=True, kw_only=True)
class TypeTrial(Trial):
    type: str
    noticed: bool = False  # an error of some type was reported at this true error's place
    twin: bool = False


def _likeliest(sites: Iterable[SiteResult]) -> SiteResult | None:
    return max(sites, key=lambda site: (bool(site.severity), site.probability), default=None)


def _is_at(label: Label, word: int, site: SiteResult) -> bool:
    return word == label.word and label.phone in (None, site.phone)


def _trials(case: Case, result: Assessment | None) -> Iterator[TypeTrial]:
    """One for each label, by its likeliest site. Other sites count only where the labels are known to be all."""
    speaker = case.recording.speaker or case.recording.id
    words = enumerate(result.words if result else ())
    sites = [(index, site) for index, word in words if case.only_word in (None, index) for site in word.sites]
    labels = (*case.errors, *case.twins)
    for label in labels:
        here, wrong = [site for word, site in sites if _is_at(label, word, site)], label in case.errors
        noticed = wrong and any(site.severity for site in here if (site.type == STRESS) == (label.type == STRESS))
        best = _likeliest(site for site in here if site.type == label.type)
        yield TypeTrial(speaker=speaker, wrong=wrong, site=best, type=label.type, noticed=noticed, twin=not wrong)
    for word, site in sites if case.is_whole else ():
        if not any(site.type == label.type and _is_at(label, word, site) for label in labels):
            yield TypeTrial(speaker=speaker, wrong=False, site=site, type=site.type)

    # Once more for each phone, with what is added after it. A label may stand for a whole word.
    places = {(label.word, label.phone) for label in case.errors if label.type != STRESS}
    by_place: dict[tuple[int, int | None], list[SiteResult]] = defaultdict(list, {place: [] for place in places})
    for word, site in sites:
        place = (word, None if (word, None) in places else site.phone)
        if site.type != STRESS and (case.is_whole or place in places):
            by_place[place].append(site)
    for place, here in by_place.items():
        yield TypeTrial(speaker=speaker, wrong=place in places, site=_likeliest(here), type=ANY_TYPE)


def _summary(trials: Sequence[TypeTrial]) -> dict:
    figures = without_precision(detection_figures(trials)) | calibration_figures(trials)
    twins = [trial.marked for trial in trials if trial.twin]
    figures["twins_flagged"] = float(ratio(sum(twins), len(twins)))
    figures["diagnosis"] = float(ratio(figures["found"], sum(trial.noticed for trial in trials)))
    return figures


def _by_type(cases: Sequence[Case], results: Sequence[Assessment | None], types: Sequence[str]) -> dict:
    """Figures for each of `types`, for their sounds together, for `other`, and for wrong phones of any type."""
    found = [trial for pair in zip(cases, results, strict=True) for trial in _trials(*pair)]
    groups = {name: [name] for name in types}
    if sounds := [name for name in types if name != STRESS]:
        groups |= {NAMED: sounds, OTHER: [OTHER], ANY_TYPE: [ANY_TYPE]}
    if any(label.type == STRESS for case in cases for label in (*case.errors, *case.twins)):
        groups[STRESS] = [STRESS]
    chosen = {name: [trial for trial in found if trial.type in members] for name, members in groups.items()}
    rows = {name: _summary(own) for name, own in chosen.items() if own}
    recalls = [rows[name]["recall"] for name in sounds or types if name in rows and rows[name]["errors"]] or [np.nan]
    speakers = {trial.speaker for trial in found}
    about = {"recordings": len(cases), "failed": sum(result is None for result in results), "speakers": len(speakers)}
    return about | {"mean_recall": float(np.mean(recalls)), "worst_recall": min(recalls), "types": rows}


def figures_by_labels(
    source: str, cases: Sequence[Case], results: Sequence[Assessment | None], types: Sequence[str]
) -> dict[str, dict]:
    """A corpus that also marks what natives may say is reported both ways: without those labels, and with them."""
    figures = {source: _by_type(cases, results, types)}
    if any(case.excused is not None for case in cases):
        strict = [replace(case, errors=(*case.errors, *(case.excused or ()))) for case in cases]
        figures[f"{source}-all-labels"] = _by_type(strict, results, types)
    return figures


def errors_marked(outcomes: Sequence[Outcome], pipeline: Pipeline) -> dict[str, list[bool]]:
    """Whether each transcribed error is marked, by the pack's name for it. A speaker's own pack may use another."""
    marked = defaultdict(list)
    for item, _, trials in outcomes:
        words = read_words(item.recording.text, pipeline.dictionary, item.recording.phones)
        for trial in (trial for trial in trials if trial.wrong):
            forms = forms_in_context(words, trial.word, 0, pipeline.finder)[0]
            labelled = [form for form in forms if form.pronunciation.phones == item.words[trial.word].phones]
            for name in _names(trial, labelled[:1]):
                marked[name].append(trial.marked)
    return marked


def _names(trial: PhoneTrial, forms: Sequence[Form]) -> Iterator[str]:
    at, expected, said, _ = trial.label
    for site in (site for form in forms for site in form.sites):
        if (site.start, site.end) == (at, at + bool(expected)) and ((said,) if said else ()) in site.outcomes:
            yield site.type
    if expected and said:
        yield f"{expected} as {said}"
    elif said in VOWELS:
        yield ADDED_VOWEL


def detection_table(source: str, figures: dict) -> Table:
    title = f"{source}: {figures['recordings']} recordings, {figures['failed']} failed, {figures['speakers']} speakers"
    keys = ["false_rejection"]
    if any(row["errors"] for row in figures["types"].values()):
        title += f"; recall: mean {figures['mean_recall']:.3f}, worst {figures['worst_recall']:.3f}"
        keys = [*_RATES, "twins_flagged", "diagnosis"]
    return table_of(title, figures["types"], ("sites", "errors", *keys, "calibration_error"), intervals=_RATES)


def plot_detection(name: str, figures: dict, folder: Path) -> None:
    rows = figures["types"]
    with plot(folder / f"{name}-types.png", f"Detection: {name}", "", "share") as axes:
        draw_bars(axes, list(rows), {key: [row[key] for row in rows.values()] for key in ("recall", "false_rejection")})
    labels = "probability given", "share of true errors"
    with plot(folder / f"{name}-calibration.png", f"Calibration: {name}", *labels) as axes:
        axes.plot((0, 1), (0, 1), ":", color="grey", label="perfect")
        if NAMED in rows:
            axes.plot(*np.array(rows[NAMED]["reliability"]).T[1:], "o-", label=NAMED)
