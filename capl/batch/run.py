"""`capl batch`: assesses what a folder does not hold yet, then pools the results by speaker."""

import os
import shutil
from collections.abc import Generator, Iterable, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import BinaryIO

import capl
from capl.batch import engine, stages
from capl.batch.cluster import run_on_cluster
from capl.batch.folder import JOURNALS, SUMMARIES, Journal, claimed, copies, copy_at, output_name, textgrid_name
from capl.batch.intake import Intake, Source
from capl.batch.register import students_to_list
from capl.batch.stages import Job, Outcome, Settings, Success
from capl.batch.summaries import write_lines, write_summaries
from capl.core.files import digest, partial_path, path_text, refuse_overwrite, text_path
from capl.core.ledger import Ledger
from capl.core.options import Options
from capl.core.progress import say, track
from capl.core.result import Assessment
from capl.core.stored import (
    FAILURES_FILE,
    REPLACED_FILE,
    RESULTS_FILE,
    STUDENTS_FILE,
    Batch,
    absolute,
    level_model_name,
    read_owners,
    read_results,
)
from capl.core.stored_sites import SITES_FILE, StoredSites
from capl.core.students import with_ids
from capl.corpus.archives import is_archive
from capl.corpus.recording import Recording
from capl.corrections.entries import key_of
from capl.corrections.log import Corrections
from capl.packs.extensions import OutputFormat
from capl.pipeline import Pipeline
from capl.report.textgrid import to_textgrid

BUILT_IN_FORMATS = ("json", "textgrid")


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
        earlier = with_ids(Batch(folder).listed()) if Ledger(folder, "batch").owns(STUDENTS_FILE) else []
        intake = Intake(source, options, scratch, earlier)
        held.callback(intake.recordings.close)
        inputs = [source.corpus, source.roster, *options.files]
        refuse_overwrite([folder / name for name in (*JOURNALS, *SUMMARIES)], inputs)
        pipeline = Pipeline(options)
        by_plugin = None if format in BUILT_IN_FORMATS else pipeline.plugins.format(format, BUILT_IN_FORMATS)
        settings = Settings(options, pipeline.fingerprint(), format == "textgrid")
        pipeline = stages.pipeline_for(settings, pipeline)
        codes = sorted(intake.choose_packs(pipeline.plugins.pack_for))
        pipelines = {own.pack.l1: own for own in (pipeline, *map(pipeline.for_pack, codes))}
        run = _Run(intake, settings, pipelines, ledger or held.enter_context(claimed(folder)), by_plugin)
        return run.finish(workers, scheduler)


class _Run:
    """One run into a folder that it holds. `pipelines` has one for each pack, the batch's own first."""

    def __init__(
        self,
        intake: Intake,
        settings: Settings,
        pipelines: Mapping[str, Pipeline],
        ledger: Ledger,
        by_plugin: OutputFormat | None,
    ) -> None:
        self._intake, self._settings, self._pipelines = intake, settings, pipelines
        self._ledger, self._folder, self._by_plugin = ledger, ledger.folder, by_plugin
        self._pipeline = next(iter(pipelines.values()))
        self._fingerprints = {l1: own.fingerprint() for l1, own in pipelines.items()}
        self._sites = StoredSites(self._folder)
        self._transcripts = Corrections.read(self._folder).transcripts if settings.options.free else {}
        self._away: set[str] = set()

    def finish(self, workers: int | None, scheduler: str | None) -> int:
        journal = Journal(self._folder, self._current)
        done = journal.kept.keys() | journal.restored.keys()
        count = len(self._intake.recordings) - len(done)
        self._ledger.require_free(self._names_to_write(journal))

        students = students_to_list(self._ledger, self._intake)

        # In this order, a kill leaves nothing that looks finished, no summary of other results,
        # and no voice of a student whom `capl forget` cannot find.
        state = self._mark_unfinished(is_assessing=count > 0)
        write_lines(self._ledger, STUDENTS_FILE, (student.to_json() for student in students))
        self._intake.place_copies(self._ledger)
        kept = [*map(textgrid_name, journal.kept), *copies(self._ledger)]
        self._ledger.keep_only([*kept, STUDENTS_FILE] if students else kept)
        (self._folder / FAILURES_FILE).write_bytes(b"")
        journal.tidy()
        state = replace(state, written_at=path_text(absolute(self._folder)), sources=self._intake.source.paths())
        state.write_state()
        self._remove_unused_copies()
        if self._settings.textgrids:
            _write_missing_textgrids(self._ledger)

        waiting = (own for own in self._intake.recordings if own.id not in done)
        failed = _record(self._outcomes(waiting, count, workers, scheduler), count, self._ledger) if count else 0
        if format := self._by_plugin:
            for result in read_results(self._folder):
                self._ledger.write(output_name(str(result.id), format.name, format.suffix), format.render(result))
        write_summaries(self._ledger, self._pipelines, self._intake)
        replace(state, finished=True).write_state()

        if away := sorted(self._away & done):
            say(
                f"the audio of {len(away)} finished recordings cannot be read now, as for {away[0]}; "
                "their results are kept"
            )
        where = f"; see {self._folder / FAILURES_FILE}" if failed else ""
        say(f"{count - failed} assessed, {len(done)} already done, {failed} failed{where}")
        return failed

    def _names_to_write(self, journal: Journal) -> Iterable[str]:
        yield from (*SUMMARIES, *self._intake.copies)
        yield from (level_model_name(l1, self._pipeline.pack.l1) for l1 in self._pipelines)
        if self._settings.textgrids:
            yield from (textgrid_name(own.id) for own in self._intake.recordings if own.id not in journal.kept)
        if format := self._by_plugin:
            yield from (output_name(own.id, format.name, format.suffix) for own in self._intake.recordings)

    def _job(self, recording: Recording, audio_digest: str | None) -> Job:
        """The fingerprint leaves out the audio's path and the speaker, so that a move or a new name redoes nothing."""
        recording = self._intake.with_pack(recording)
        if mended := self._transcripts.get(key_of(audio_digest, recording.start)):
            recording = replace(recording, text=mended)
        models = self._fingerprints[recording.l1 or self._pipeline.pack.l1]
        about = (recording.start, recording.end, recording.text, recording.phones, recording.role)
        return Job(recording, digest(models, audio_digest, about), audio_digest)

    def _current(self, result: Assessment) -> Assessment | None:
        """The result with its present path and speaker, if assessing the recording again would give the same."""
        recording = self._intake.recordings.get(str(result.id))
        if not recording or not self._sites.has(result):
            return None
        audio_digest = self._intake.digest(recording)
        if not audio_digest and text_path(result.audio or "").name == recording.audio.name:
            self._away.add(recording.id)  # its drive may be unplugged, which is no reason to discard the work
            audio_digest = result.audio_digest
        if self._job(recording, audio_digest).fingerprint != result.fingerprint:
            return None
        return replace(result, audio=path_text(absolute(recording.audio)), speaker=recording.speaker)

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
        if self._intake.copies:
            replaced = {copy_at(line.audio or "") for line in read_owners(self._folder / REPLACED_FILE)}
            self._ledger.remove(set(copies(self._ledger)) - self._intake.copies - replaced)

    def _outcomes(
        self, waiting: Iterable[Recording], count: int, workers: int | None, scheduler: str | None
    ) -> Generator[Outcome, None, None]:
        jobs = (self._job(recording, self._intake.digest(recording)) for recording in waiting)
        if scheduler:
            return run_on_cluster(self._settings, jobs, count, scheduler, workers)
        return engine.run_locally(self._settings, jobs, workers or engine.default_workers(count))


def _write_missing_textgrids(ledger: Ledger) -> None:
    for result in read_results(ledger.folder):
        name = textgrid_name(str(result.id))
        if not os.path.lexists(ledger.folder / name):
            ledger.write(name, to_textgrid(result))


def _record(outcomes: Generator[Outcome, None, None], count: int, ledger: Ledger) -> int:
    failed = 0
    with (
        closing(outcomes),
        (ledger.folder / SITES_FILE).open("ab") as sites,
        (ledger.folder / RESULTS_FILE).open("ab") as results,
        (ledger.folder / FAILURES_FILE).open("ab") as failures,
    ):
        for outcome in track(outcomes, "Assessing", count):
            if isinstance(outcome, Success):
                if outcome.textgrid:
                    ledger.write(textgrid_name(outcome.id), outcome.textgrid)
                append_success(outcome, sites, results)
            else:
                failure = replace(outcome.stored(), audio=path_text(absolute(outcome.recording.audio)))
                _append(failures, failure.to_json())
                failed += 1
    return failed


def append_success(outcome: Success, sites: BinaryIO, results: BinaryIO) -> None:
    _append(sites, outcome.sites)
    _append(results, outcome.line)  # last, since it is what marks the recording as done


def _append(file: BinaryIO, line: str) -> None:
    file.write(line.encode(errors="backslashreplace") + b"\n")
    file.flush()
