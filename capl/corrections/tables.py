"""`capl review --export`: corrections as the tables that benchmarks and training read."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from capl.core.errors import CaplError
from capl.core.ledger import claim
from capl.core.stored import Batch
from capl.core.students import KEY_COLUMN
from capl.corpus.tables import csv_text
from capl.corrections.labels import ReviewedReading, reviewed_readings, teachers_levels
from capl.text.dictionary import Dictionary
from capl.text.words import Word, read_words

READINGS, LABELS, RATINGS = "readings.csv", "labels.csv", "ratings.csv"

Rows = Iterator[Sequence[object]]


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
        words = read_words(own.text, dictionary)
        # A label must follow the dictionary or the table. So the table gives what only a lexicon or an accent had.
        given = [
            reading.symbols[at] if at in reading.symbols and not _lists(word, reading.item.words[at].phones) else ""
            for at, word in enumerate(words)
        ]
        phones = " | ".join(given) if any(given) else ""
        who = own.id, own.speaker, keys.get(own.speaker)
        yield *who, str(own.audio), own.text, reading.l1, reading.accent, own.start, own.end, own.role, phones


def _lists(word: Word, phones: tuple[str, ...]) -> bool:
    choices = (choice for reading in word.readings for choice in itertools.product(*reading))
    return not word.guessed and phones in (tuple(p for spoken in own for p in spoken.phones) for own in choices)


def _labels(readings: Sequence[ReviewedReading]) -> Rows:
    yield "id", "speaker", "word", "spelling", "phone", "expected", "said", "verdict", "offered"
    for reading in readings:
        item = reading.item
        for index, word in sorted(item.words.items()):
            for label in word.labels:
                place = (item.recording.id, item.speaker, index + 1, word.text, label.at + bool(label.expected))
                yield *place, label.expected, label.said, label.verdict, reading.offers[index, label]
