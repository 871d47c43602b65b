"""`capl export`: batches as flat tables."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path

from capl.core.ledger import Ledger, claim
from capl.core.progress import say, track
from capl.corpus.tables import safe_cells
from capl.export.acoustics import RHYTHM_COLUMNS, VOWEL_COLUMNS, VowelCharts, measure_vowels, rhythm
from capl.export.rows import COLUMNS, REVIEW_COLUMNS, Cells, failure_row, result_rows, speaker_rows, varying_cells
from capl.export.study import Columns, Study, StudyBatch, whose

Row = tuple[str, Cells, Columns]  # its table, capl's cells and the user's own

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def export_study(study: Study, output: Path, acoustics: bool = False, ceiling: int | None = None) -> Counter[str]:
    """Returns each table's number of rows. `ceiling` is that of the formants, in place of each speaker's own."""
    own_columns = _own_columns(study, acoustics)
    if reason := study.mismatch():
        say(f"{reason}, so do not compare their figures")
    counts = Counter(dict.fromkeys(own_columns, 0))
    with claim(output, "export") as ledger:
        ledger.require_free(own_columns)
        renamed, charts = _extra_names(study.headers, own_columns.values()), VowelCharts(ledger)
        with ExitStack() as files:
            writers = {}
            for table, own in own_columns.items():
                keys = own.index("batch") + 1  # the user's own columns come right after those that say whose a row is
                header = [*own[:keys], *renamed.values(), *own[keys:]]
                writers[table] = files.enter_context(table_writer(ledger, table, header))
            rows = [_recording_rows(study, batch) for batch in study.batches]
            for table, cells, extras in chain(*rows, _speaker_rows(study, charts if acoustics else None, ceiling)):
                writers[table](cells | {renamed[column]: cell for column, cell in extras.items()})
                counts[table] += 1
        ledger.keep_only([*own_columns, *charts.written])
    for batch in study.batches:
        if batch.without_audio:
            say(f"{batch.name}: {batch.without_audio} audio files are gone or changed, and have no formants or pitch")
    return counts


@contextmanager
def table_writer(ledger: Ledger, name: str, header: Sequence[str]) -> Iterator[Callable[[Cells], object]]:
    with ledger.writing(name) as file:
        writer = csv.writer(codecs.getwriter("utf-8-sig")(file, "backslashreplace"))
        writer.writerow(safe_cells(header))
        yield lambda row: writer.writerow([_written(row.get(column)) for column in header])


def _own_columns(study: Study, acoustics: bool) -> dict[str, list[str]]:
    tables = {table: list(columns) for table, columns in COLUMNS.items()}
    if any(batch.corrector for batch in study.batches):
        for table, columns in REVIEW_COLUMNS.items():
            tables[table] += columns
    # The pack's types and the plugins' features add columns.
    varying: Cells = {}
    features: set[str] = set()
    for result in (result for batch in study.batches for result in batch.batch.results()):
        varying |= varying_cells(result)
        features.update(name for word in result.words for name in word.features)
    tables["recordings.csv"] += varying
    tables["words.csv"] += sorted(features)
    if acoustics:
        tables["vowels.csv"] = [*tables["phones.csv"], *VOWEL_COLUMNS]
        tables["speaker_scores.csv"] += RHYTHM_COLUMNS
    return tables


def _extra_names(headers: Iterable[str], own_columns: Iterable[Sequence[str]]) -> dict[str, str]:
    """Each of the corpus's columns, with the one name that it has in all tables."""
    own = {column for columns in own_columns for column in columns}
    names = {column: column for column in headers}
    for column in [column for column in names if column in own]:
        free = column
        while free in own or free in names.values():
            free = f"corpus_{free}"
        names[column] = free
        say(f"the corpus's column {column!r} is exported as {free!r}, since capl has a column of that name")
    return names


def _teachers_cells(batch: StudyBatch, recording: str) -> Cells:
    if not batch.corrector:
        return {}
    view = batch.corrector.about(batch.speaker_of[recording])
    return {"teacher_level": view.level, "grade": view.grade}


def _recording_rows(study: Study, batch: StudyBatch) -> Iterator[Row]:
    """In the order of the ids, whatever order they were assessed in."""
    without_sites = 0
    for name in track(sorted(batch.speaker_of), f"Exporting {batch.name}"):
        if name in batch.offsets:
            result = batch.result(name)
            without_sites += not batch.sites.has(result)
            rows = result_rows(batch.corrector(batch.sites.restore(result)))
        else:
            rows = iter([("recordings.csv", failure_row(batch.failures[name]))])
        keys = whose(study.person(batch, name), batch.name) | {"id": name} | _teachers_cells(batch, name)
        extras = study.cells(batch, name)
        yield from ((table, cells | keys, extras) for table, cells in rows)
    if without_sites:
        say(
            f"sites.csv has only the flagged sites of {without_sites} recordings, whose other sites were not stored, "
            "as by release 0.1.0; run capl batch again for all of them"
        )


def _speaker_rows(study: Study, charts: VowelCharts | None, ceiling: int | None) -> Iterator[Row]:
    for samples in track(study.speakers(), "Pooling speakers"):
        for sample in samples:
            keys = whose(sample.person, sample.batch.name) | _teachers_cells(sample.batch, sample.recordings[0])
            keys |= rhythm(sample.counted) if charts else {}
            extras = study.shared_cells(sample)
            yield from ((table, cells | keys, extras) for table, cells in speaker_rows(sample))
        if charts:
            vowels = measure_vowels(samples, ceiling)
            for vowel in vowels:
                batch, name = vowel.sample.batch, vowel.recording
                keys = whose(vowel.sample.person, batch.name) | {"id": name}
                yield "vowels.csv", vowel.cells | keys, study.cells(batch, name)
            charts.add_speaker(samples[0].speaker, vowels)
    if charts:
        charts.finish()


def _written(cell: object) -> object:
    """As both pandas and R read it. A negative number in the corpus's columns must stay a number."""
    if isinstance(cell, bool):
        return "TRUE" if cell else "FALSE"
    if not isinstance(cell, str) or _NUMBER.fullmatch(cell):
        return cell
    return safe_cells([cell])[0]
