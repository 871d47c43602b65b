"""`capl batch`: assesses what a folder does not hold yet, then pools the results by speaker."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from datetime import date
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import capl
from capl.analysis.takes import counted_results
from capl.batch import engine
from capl.batch.engine import Job, Outcome, Settings, Success
from capl.batch.folder import Journal, claimed, copies, copy_at, output_name, textgrid_name
from capl.batch.intake import Intake, students_to_list
from capl.batch.same_audio import same_audio
from capl.core import stored
from capl.core.errors import require_extra
from capl.core.files import digest, partial_path, refuse_overwrite, text_path
from capl.core.ledger import Ledger, saved
from capl.core.names import listed
from capl.core.options import Options
from capl.core.progress import say, track
from capl.core.result import Assessment, SpeakerSummary
from capl.core.stored import Batch, StoredSites, level_model_name, read_owners, read_results, stored_path
from capl.core.students import with_ids
from capl.corpus.archives import is_archive
from capl.corpus.readers import Source
from capl.corpus.recording import Recording
from capl.corpus.tables import csv_text
from capl.corrections.entries import key_of
from capl.corrections.log import Corrections
from capl.packs.extensions import OutputFormat
from capl.pipeline import Pipeline
from capl.report.textgrid import to_textgrid

BUILT_IN_FORMATS = ("json", "textgrid")

_GROUPS_SHOWN = 20
_ESTIMATE = ("rate", "low", "high")


def run_batch(
    source: Source,
    folder: Path,
    options: Options,
    format: str = "json",
    workers: int | None = None,
    scheduler: str | None = None,
) -> int:
    """Returns the number of recordings that failed."""
    with ExitStack() as held:
        # A bad corpus is refused before anything is loaded or written. Only a ZIP needs the folder for that.
        ledger = held.enter_context(claimed(folder)) if is_archive(source.corpus) else None
        scratch = partial_path(folder) if ledger else None
        if scratch:
            held.callback(shutil.rmtree, scratch, ignore_errors=True)
        earlier = with_ids(Batch(folder).listed()) if Ledger(folder, "batch").owns(stored.STUDENTS_FILE) else []
        intake = Intake(source, options.plugins, scratch, earlier)
        held.callback(intake.recordings.close)
        inputs = [source.corpus, source.roster, *options.files]
        refuse_overwrite([folder / name for name in (*stored.JOURNALS, *stored.SUMMARIES)], inputs)
        pipeline = Pipeline(options)
        by_plugin = None if format in BUILT_IN_FORMATS else pipeline.plugins.format(format, BUILT_IN_FORMATS)
        settings = Settings(options, pipeline.fingerprint(), format == "textgrid")
        pipeline = engine.pipeline_for(settings, pipeline)
        codes = sorted(intake.choose_packs(pipeline.plugins.pack_for))
        pipelines = {own.pack.l1: own for own in (pipeline, *map(pipeline.for_pack, codes))}
        run = _Run(intake, settings, pipelines, ledger or held.enter_context(claimed(folder)), by_plugin)
        return run.finish(workers, scheduler)


@dataclass
class _Run:
    """One run into a folder that it holds."""

    intake: Intake
    settings: Settings
    pipelines: Mapping[str, Pipeline]  # one for each pack, the batch's own first
    ledger: Ledger
    by_plugin: OutputFormat | None

    def __post_init__(self) -> None:
        self._pipeline, *others = self.pipelines.values()
        self._fingerprints = {self._pipeline.pack.l1: self.settings.fingerprint}
        self._fingerprints |= {own.pack.l1: own.fingerprint() for own in others}
        self._folder = self.ledger.folder
        self._sites = StoredSites(self._folder)
        self._transcripts = Corrections.read(self._folder).transcripts if self.settings.options.free else {}
        self._away: set[str] = set()

    def finish(self, workers: int | None, scheduler: str | None) -> int:
        journal = Journal(self._folder, self._current)
        done = journal.kept.keys() | journal.restored.keys()
        count = len(self.intake.recordings) - len(done)
        self.ledger.require_free(self._names_to_write(journal))

        students = students_to_list(self.ledger, self.intake)

        # In this order, a kill leaves nothing that looks finished, no summary of other results,
        # and no voice of a student whom `capl forget` cannot find.
        state = self._mark_unfinished(is_assessing=count > 0)
        _write_lines(self.ledger, stored.STUDENTS_FILE, (student.to_json() for student in students))
        self.intake.place_copies(self.ledger)
        kept = [*map(textgrid_name, journal.kept), *copies(self.ledger)]
        self.ledger.keep_only([*kept, stored.STUDENTS_FILE] if students else kept)
        (self._folder / stored.FAILURES_FILE).write_bytes(b"")
        journal.tidy()
        # The sources are stored so that `capl forget` can name the files that still list a speaker.
        named = {"corpus": self.intake.source.corpus, "roster": self.intake.source.roster}
        sources = {kind: stored_path(path) for kind, path in named.items() if path}
        state = replace(state, written_at=stored_path(self._folder), sources=sources)
        state.write_state()
        self._remove_unused_copies()
        if self.settings.textgrids:
            _write_missing_textgrids(self.ledger)

        waiting = (own for own in self.intake.recordings if own.id not in done)
        failed = self._assess(waiting, count, workers, scheduler) if count else 0
        if format := self.by_plugin:
            for result in read_results(self._folder):
                self.ledger.write(output_name(str(result.id), format.name, format.suffix), format.render(result))
        _write_summaries(self.ledger, self.pipelines, self.intake)
        replace(state, finished=True).write_state()

        if away := sorted(self._away & done):
            say(
                f"the audio of {len(away)} finished recordings cannot be read now, as for {away[0]}; "
                "their results are kept"
            )
        where = f"; see {self._folder / stored.FAILURES_FILE}" if failed else ""
        say(f"{count - failed} assessed, {len(done)} already done, {failed} failed{where}")
        return failed

    def _names_to_write(self, journal: Journal) -> Iterable[str]:
        yield from (*stored.SUMMARIES, *self.intake.copies)
        yield from (level_model_name(l1, self._pipeline.pack.l1) for l1 in self.pipelines)
        if self.settings.textgrids:
            yield from (textgrid_name(own.id) for own in self.intake.recordings if own.id not in journal.kept)
        if format := self.by_plugin:
            yield from (output_name(own.id, format.name, format.suffix) for own in self.intake.recordings)

    def _job(self, recording: Recording, audio_digest: str | None) -> Job:
        """The fingerprint leaves out the audio's path and the speaker, so that a move or a new name redoes nothing."""
        recording = self.intake.with_pack(recording)
        if mended := self._transcripts.get(key_of(audio_digest, recording.start)):
            recording = replace(recording, text=mended)
        models = self._fingerprints[recording.l1 or self._pipeline.pack.l1]
        about = (recording.start, recording.end, recording.text, recording.phones, recording.role)
        return Job(recording, digest(models, audio_digest, about), audio_digest)

    def _current(self, result: Assessment) -> Assessment | None:
        """The result with its present path and speaker, if assessing the recording again would give the same."""
        recording = self.intake.recordings.get(str(result.id))
        if not recording or not self._sites.has(result):
            return None
        audio_digest = self.intake.digest(recording)
        if not audio_digest and text_path(result.audio or "").name == recording.audio.name:
            self._away.add(recording.id)  # its drive may be unplugged, which is no reason to discard the work
            audio_digest = result.audio_digest
        if self._job(recording, audio_digest).fingerprint != result.fingerprint:
            return None
        return replace(result, audio=stored_path(recording.audio), speaker=recording.speaker)

    def _mark_unfinished(self, is_assessing: bool) -> Batch:
        earlier, pipeline = Batch.read_state(self._folder), self._pipeline
        state = replace(
            earlier,
            finished=False,
            l1=pipeline.pack.l1,
            models=pipeline.folder.fingerprint(),
            assessed=date.today() if is_assessing or not earlier.assessed else earlier.assessed,
            capl=capl.__version__,
            hashes=dict(pipeline.models),
            options=pipeline.options.described(),
        )
        state.write_state()
        return state

    def _remove_unused_copies(self) -> None:
        """A copy from an earlier ZIP stays as long as a replaced result refers to it: that ZIP may be gone."""
        if self.intake.copies:
            replaced = {copy_at(line.audio or "") for line in read_owners(self._folder / stored.REPLACED_FILE)}
            self.ledger.remove(set(copies(self.ledger)) - self.intake.copies - replaced)

    def _assess(self, waiting: Iterable[Recording], count: int, workers: int | None, scheduler: str | None) -> int:
        jobs = (self._job(recording, self.intake.digest(recording)) for recording in waiting)
        if scheduler:
            require_extra("distributed", "cluster", "--scheduler")
            from capl.batch.cluster import run_on_cluster

            outcomes = run_on_cluster(self.settings, jobs, count, scheduler, workers)
        else:
            outcomes = engine.run_locally(self.settings, jobs, workers or engine.default_workers(count))
        with closing(outcomes):
            return record(track(outcomes, "Assessing", count), self.ledger)


def _write_missing_textgrids(ledger: Ledger) -> None:
    for result in read_results(ledger.folder):
        name = textgrid_name(str(result.id))
        if not os.path.lexists(ledger.folder / name):
            ledger.write(name, to_textgrid(result))


def record(outcomes: Iterable[Outcome], ledger: Ledger) -> int:
    """Stores each as it comes. Returns the number of failures."""
    failed = 0
    with (
        (ledger.folder / stored.SITES_FILE).open("ab") as sites,
        (ledger.folder / stored.RESULTS_FILE).open("ab") as results,
        (ledger.folder / stored.FAILURES_FILE).open("ab") as failures,
    ):
        for outcome in outcomes:
            if isinstance(outcome, Success):
                if outcome.textgrid:
                    ledger.write(textgrid_name(outcome.id), outcome.textgrid)
                _append(sites, outcome.sites)
                _append(results, outcome.line)  # last, since it is what marks the recording as done
            else:
                _append(failures, outcome.to_json())
                failed += 1
    return failed


def _append(file: BinaryIO, line: str) -> None:
    file.write(line.encode(errors="backslashreplace") + b"\n")
    file.flush()


def _write_summaries(ledger: Ledger, pipelines: Mapping[str, Pipeline], intake: Intake) -> None:
    """`pipelines` has one for each pack, the batch's own first."""
    sites = StoredSites(ledger.folder)
    speakers = [(summary, own) for own in pipelines.values() for summary in _pooled(ledger.folder, own, sites)]
    speakers.sort(key=lambda entry: entry[0].speaker or "")
    ledger.write(stored.SPEAKERS_FILE, "".join(summary.to_json() + "\n" for summary, _ in speakers))
    ledger.write(stored.SPEAKERS_TABLE, csv_text(_speaker_rows(speakers, pipelines)))
    shared = _same_audio_cells(ledger.folder)
    columns = ({"id": own.id, "columns": {**own.columns, **shared.get(own.id, {})}} for own in intake.recordings)
    _write_lines(ledger, stored.COLUMNS_FILE, (json.dumps(own) for own in columns if own["columns"]))
    for l1, pipeline in pipelines.items():
        if model := pipeline.diagnoser.model:
            ledger.write(level_model_name(l1, next(iter(pipelines))), saved(model.save))


def _same_audio_cells(folder: Path) -> dict[str, dict[str, str]]:
    """Recordings that are one get one number."""
    groups = same_audio(read_results(folder))
    for group in groups[:_GROUPS_SHOWN]:
        say(f"{listed(sorted(set(group.values())))} handed in the same audio: {listed(list(group))}")
    if more := len(groups[_GROUPS_SHOWN:]):
        say(f"{more} more recordings are shared; see {stored.SAME_AUDIO} in {stored.COLUMNS_FILE}")
    return {name: {stored.SAME_AUDIO: str(number)} for number, group in enumerate(groups, 1) for name in group}


def _pooled(folder: Path, pipeline: Pipeline, sites: StoredSites) -> list[SpeakerSummary]:
    def read() -> Iterator[Assessment]:
        return (result for result in read_results(folder) if result.l1 == pipeline.pack.l1)

    return pipeline.pool(counted_results(read, sites.restore))


def _write_lines(ledger: Ledger, name: str, lines: Iterator[str]) -> None:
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
