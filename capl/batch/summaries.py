"""The files that a finished batch holds beside its results."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

from capl.analysis.takes import counted_results
from capl.batch.folder import SPEAKERS_FILE, SPEAKERS_TABLE
from capl.batch.intake import Intake
from capl.batch.same_audio import same_audio
from capl.core.ledger import Ledger, saved
from capl.core.names import listed
from capl.core.progress import say
from capl.core.result import Assessment
from capl.core.stored import COLUMNS_FILE, SAME_AUDIO, level_model_name, read_results
from capl.core.stored_sites import StoredSites
from capl.core.summary import SpeakerSummary
from capl.corpus.tables import csv_text
from capl.pipeline import Pipeline

_GROUPS_SHOWN = 20
_ESTIMATE = ("rate", "low", "high")


def write_summaries(ledger: Ledger, pipelines: Mapping[str, Pipeline], intake: Intake) -> None:
    """`pipelines` has one for each pack, the batch's own first."""
    sites = StoredSites(ledger.folder)
    speakers = [(summary, own) for own in pipelines.values() for summary in _pooled(ledger.folder, own, sites)]
    speakers.sort(key=lambda entry: entry[0].speaker or "")
    ledger.write(SPEAKERS_FILE, "".join(summary.to_json() + "\n" for summary, _ in speakers))
    ledger.write(SPEAKERS_TABLE, csv_text(_speaker_rows(speakers, pipelines)))
    shared = _same_audio_cells(ledger.folder)
    columns = ({"id": own.id, "columns": {**own.columns, **shared.get(own.id, {})}} for own in intake.recordings)
    write_lines(ledger, COLUMNS_FILE, (json.dumps(own) for own in columns if own["columns"]))
    for l1, pipeline in pipelines.items():
        if model := pipeline.diagnoser.model:
            ledger.write(level_model_name(l1, next(iter(pipelines))), saved(model.save))


def _same_audio_cells(folder: Path) -> dict[str, dict[str, str]]:
    """Recordings that are one get one number."""
    groups = same_audio(read_results(folder))
    for group in groups[:_GROUPS_SHOWN]:
        say(f"{listed(sorted(set(group.values())))} handed in the same audio: {listed(list(group))}")
    if groups[_GROUPS_SHOWN:]:
        say(f"{len(groups) - _GROUPS_SHOWN} more recordings are shared; see {SAME_AUDIO} in {COLUMNS_FILE}")
    return {name: {SAME_AUDIO: str(number)} for number, group in enumerate(groups, 1) for name in group}


def _pooled(folder: Path, pipeline: Pipeline, sites: StoredSites) -> list[SpeakerSummary]:
    def read() -> Iterator[Assessment]:
        return (result for result in read_results(folder) if result.l1 == pipeline.pack.l1)

    return pipeline.pool(counted_results(read, sites.restore))


def write_lines(ledger: Ledger, name: str, lines: Iterator[str]) -> None:
    """With none, it writes no file."""
    if first := next(lines, None):
        with ledger.writing(name) as file:
            file.writelines(f"{line}\n".encode(errors="backslashreplace") for line in chain([first], lines))


def _speaker_rows(
    speakers: Sequence[tuple[SpeakerSummary, Pipeline]], pipelines: Mapping[str, Pipeline]
) -> Iterator[list[object]]:
    in_use: Iterable[Pipeline] = dict.fromkeys(pipeline for _, pipeline in speakers) or pipelines.values()
    types = list(dict.fromkeys(name for pipeline in in_use for name in pipeline.pack.types))
    yield [
        *("speaker", "recordings", "score", "level", "level low", "level high", "priorities"),
        *("completeness", "fluency", "prosody", "words per minute", "pronunciation", "l1", "accent"),
        *(f"{name} {part}" for name in types for part in ("errors", "sites")),
        *(f"{name} {part}" for name in types for part in _ESTIMATE),
    ]
    for summary, pipeline in speakers:
        level = summary.intelligibility
        rates = list(map(summary.error_rates.get, types))
        yield [
            *(summary.speaker, summary.recordings, summary.score),
            *((level.score, level.low, level.high) if level else (None,) * 3),
            " ".join(priority.type for priority in summary.priorities[:3]),
            *(summary.completeness, summary.fluency, summary.prosody, summary.words_per_minute),
            *(summary.pronunciation, pipeline.pack.l1, pipeline.options.accent),
            *(count for rate in rates for count in ((rate.errors, rate.sites) if rate else (0, 0))),
            *(getattr(rate, part, None) for rate in rates for part in _ESTIMATE),
        ]
