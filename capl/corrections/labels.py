"""Corrections as labels, their tables for training, and how far two reviewers' agree.

A sound that nobody answered for has no label.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from statistics import fmean

from capl.analysis.stored_words import pronunciation_of
from capl.core.errors import CaplError
from capl.core.ledger import claim
from capl.core.progress import say
from capl.core.result import Assessment, WordResult
from capl.core.stored import Batch
from capl.core.students import KEY_COLUMN
from capl.corpus.recording import Recording
from capl.corpus.tables import csv_text
from capl.corpus.transcribed import PhoneLabel, Transcribed, TranscribedWord, pronunciations
from capl.corrections.entries import Answer, Offer
from capl.corrections.log import Corrections
from capl.corrections.words import is_all_right, said_for_each, standing
from capl.text.dictionary import Dictionary
from capl.text.words import read_words

Place = tuple[int, bool]  # a label's index, and whether it is of an added sound

READINGS, LABELS, RATINGS = "readings.csv", "labels.csv", "ratings.csv"

Rows = Iterator[Sequence[object]]


@dataclass(frozen=True)
class ReviewedReading:
    item: Transcribed
    l1: str  # the pack and the accent under which it was assessed
    accent: str
    offers: Mapping[tuple[int, PhoneLabel], Offer]  # how each label came to be looked at, by its word's index
    symbols: Mapping[int, str]  # each labelled word's phones, with their stress


def reviewed_readings(folder: Path) -> list[ReviewedReading]:
    """The recordings of a batch that have an answer about a sound, and whose audio is still there."""
    batch, corrections = Batch.open(folder), Corrections.read(folder)
    readings = []
    for result in batch.results() if corrections else ():
        labelled = {at: word_labels(result.words[at], own) for at, own in corrections.answers(result).items()}
        if not (labelled := {at: own for at, own in labelled.items() if own}):
            continue
        if not (audio := batch.audio_of(result)):
            say(f"{result.id} is left out: {result.audio} is gone, or has changed since it was assessed")
            continue
        words = {at: _transcribed(result.words[at], list(own)) for at, own in labelled.items()}
        offers = {(at, label): offer for at, own in labelled.items() for label, offer in own.items()}
        item = Transcribed(recording_of(result, audio), words, result.l1)
        symbols = {at: " ".join(pronunciation_of(result.words[at], result.accent).symbols) for at in labelled}
        readings.append(ReviewedReading(item, result.l1, result.accent, offers, symbols))
    return readings


def recording_of(result: Assessment, audio: Path) -> Recording:
    """What was assessed, where its audio is now."""
    end = round(result.offset + result.duration, 3)
    return Recording(str(result.id), audio, result.text, result.speaker, result.offset, end, role=result.role)


def _transcribed(word: WordResult, labels: Sequence[PhoneLabel]) -> TranscribedWord:
    in_order = sorted(labels, key=lambda label: (label.at, bool(label.expected)))
    return TranscribedWord(word.text, tuple(phone.expected for phone in word.phones), tuple(in_order))


def word_labels(word: WordResult, answers: Sequence[Answer]) -> dict[PhoneLabel, Offer]:
    """One label a place. Where reviewers differ on whether it was wrong, it is unclear."""
    answers = standing(answers)
    if any(answer.status for answer in answers):
        return {}
    at_place: dict[Place, list[tuple[PhoneLabel, Offer]]] = defaultdict(list)
    for answer in answers:
        for label in labels_of(answer, word):
            at_place[label.at, not label.expected].append((label, answer.offer))
    labels = {}
    for given in at_place.values():
        decided = [(label, offer) for label, offer in given if label.verdict != "unclear"]
        label, offer = (decided or given)[-1]
        differ = len({own.verdict for own, _ in decided}) > 1
        labels[label._replace(verdict="unclear") if differ else label] = offer
    return labels


def labels_of(answer: Answer, word: WordResult) -> Iterator[PhoneLabel]:
    if not (answer.kind == "sound" or is_all_right(answer)) or not (span := answer.span_in(word)):
        return
    start, end = span
    if start == end:
        # A label must name a sound. One that was denied with none in question is the likeliest to be added: a schwa.
        yield PhoneLabel(start, None, (answer.said or "AH").split()[0], answer.verdict)
        return
    expected = [phone.expected for phone in word.phones[start:end]]
    said = said_for_each(len(expected), answer.said) if answer.verdict == "wrong" else expected
    for at, (phone, sounds) in enumerate(zip(expected, said, strict=True), start):
        first, *more = sounds.split() if sounds else [None]
        is_kept = answer.verdict == "wrong" and first == phone
        yield PhoneLabel(at, phone, first, "right" if is_kept else answer.verdict)
        if is_kept and more:
            yield PhoneLabel(at + 1, None, more[0], "wrong")


def teachers_levels(folder: Path) -> dict[str, dict[str, float]]:
    """Each reviewer's level for each student whom they rated."""
    levels: dict[str, dict[str, float]] = defaultdict(dict)
    for speaker, notes in Corrections.read(folder).notes_by_speaker(Batch.open(folder).results()).items():
        for note in notes:
            if note.kind == "level" and note.readings and speaker is not None and note.value is not None:
                levels[note.reviewer][speaker] = float(note.value)
    return dict(levels)


@dataclass(frozen=True)
class Agreement:
    reviewers: tuple[str, str]
    sounds: int  # that both called right or wrong
    agreed: float | None  # the share of those with the same verdict
    kappa: float | None  # Cohen's; None where neither ever gave the other verdict
    same_sound: float | None  # of the sounds that both called wrong, the share that they heard alike
    students: int  # to whom both gave a level
    level_gap: float | None  # the mean distance between their levels


def reviewers_agreement(folder: Path) -> list[Agreement]:
    """For each pair of reviewers."""
    corrections, levels = Corrections.read(folder), teachers_levels(folder)
    labels: dict[str, dict[tuple, PhoneLabel]] = defaultdict(dict)
    for result in Batch.open(folder).results():
        for index, answers in corrections.answers(result).items():
            for answer in answers:
                for label in labels_of(answer, result.words[index]) if answer.verdict != "unclear" else ():
                    labels[answer.reviewer][result.id, index, label.at, label.expected] = label
    pairs = []
    for one, other in combinations(sorted({*labels, *levels}), 2):
        both = [(label, labels[other][place]) for place, label in labels[one].items() if place in labels[other]]
        verdicts = [(first.verdict == "wrong", second.verdict == "wrong") for first, second in both]
        alike = [first.said == second.said for first, second in both if first.verdict == second.verdict == "wrong"]
        others = levels.get(other, {})
        gaps = [abs(level - others[name]) for name, level in levels.get(one, {}).items() if name in others]
        agreed = _mean([first == second for first, second in verdicts])
        pairs.append(Agreement((one, other), len(both), agreed, _kappa(verdicts), _mean(alike), len(gaps), _mean(gaps)))
    return pairs


def _mean(values: list[float] | list[bool]) -> float | None:
    return fmean(values) if values else None


def _kappa(verdicts: list[tuple[bool, bool]]) -> float | None:
    if not verdicts:
        return None
    one, other = (fmean(own) for own in zip(*verdicts, strict=True))
    by_chance = one * other + (1 - one) * (1 - other)
    observed = fmean(first == second for first, second in verdicts)
    return (observed - by_chance) / (1 - by_chance) if by_chance < 1 else None


def export_corrections(folder: Path, output: Path) -> dict[str, int]:
    """Returns each table's number of rows."""
    readings, levels = reviewed_readings(folder), teachers_levels(folder)
    if not readings and not levels:
        raise CaplError(f"no sound or level in {folder} has been reviewed; run capl review {folder} first")
    keys: dict[str | None, str] = {own.speaker: own.key for own in Batch(folder).everyone() if not own.left}
    ratings = [(name, keys[name], rater, level) for rater, own in levels.items() for name, level in own.items()]
    tables: dict[str, list[Sequence[object]]] = {
        READINGS: list(_readings(readings, keys)),
        LABELS: list(_labels(readings)),
        RATINGS: [("speaker", KEY_COLUMN, "rater", "rating"), *ratings],
    }
    with claim(output, "review") as ledger:
        ledger.require_free(tables)
        for name, rows in tables.items():
            ledger.write(name, csv_text(rows))
    return {name: len(rows) - 1 for name, rows in tables.items()}


def _readings(readings: Sequence[ReviewedReading], keys: Mapping[str | None, str]) -> Rows:
    yield "id", "speaker", KEY_COLUMN, "audio", "text", "l1", "accent", "start", "end", "role", "phones"
    dictionary = Dictionary()
    for reading in readings:
        own = reading.item.recording
        listed = [() if word.guessed else pronunciations(word) for word in read_words(own.text, dictionary)]
        # A label must follow the dictionary or the table. So the table gives what only a lexicon or an accent had.
        unlisted = {at for at, word in reading.item.words.items() if word.phones not in listed[at]}
        given = (reading.symbols[at] if at in unlisted else "" for at in range(len(listed)))
        phones = " | ".join(given) if unlisted else ""
        who = own.id, own.speaker, keys.get(own.speaker)
        yield *who, str(own.audio), own.text, reading.l1, reading.accent, own.start, own.end, own.role, phones


def _labels(readings: Sequence[ReviewedReading]) -> Rows:
    yield "id", "speaker", "word", "spelling", "phone", "expected", "said", "verdict", "offered"
    for reading in readings:
        item = reading.item
        for index, word in sorted(item.words.items()):
            for label in word.labels:
                place = (item.recording.id, item.speaker, index + 1, word.text, label.at + bool(label.expected))
                yield *place, label.expected, label.said, label.verdict, reading.offers[index, label]
