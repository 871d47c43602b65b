"""Assesses one recording of a finished batch again, under a mended transcript."""

from dataclasses import replace
from pathlib import Path

from capl.batch.engine import Job, Settings, Success, assess, pipeline_for
from capl.batch.folder import Journal, claimed, stored_results
from capl.batch.run import record
from capl.core.errors import CaplError
from capl.core.files import digest
from capl.core.options import Options
from capl.core.result import Assessment
from capl.core.stored import REPLACED_FILE, Batch, read_results
from capl.corrections.labels import recording_of


def reassess(folder: Path, options: Options, result: Assessment, audio: Path, text: str | None) -> None:
    """The new result takes the place of `result`, which is set aside. With no `text`, the first result comes back."""
    with claimed(folder) as ledger:
        standing = {(own.id, own.fingerprint) for own in read_results(folder) if own.id != result.id}
        if text is None:
            fingerprint = _first_result(folder, result).fingerprint
        else:
            # It is no batch's, so the next run assesses the recording again, and brings the summaries up to date.
            fingerprint = digest(result.fingerprint, text)
            recording = replace(recording_of(result, audio), text=text, l1=result.l1)
            record([_assessed(folder, options, result, Job(recording, fingerprint, result.audio_digest))], ledger)
        standing.add((result.id, fingerprint))
        Journal(folder, lambda own: own if (own.id, own.fingerprint) in standing else None).tidy()


def _first_result(folder: Path, result: Assessment) -> Assessment:
    earlier = [own for own in stored_results(folder / REPLACED_FILE) if own.id == result.id and own.transcribed]
    same = [own for own in earlier if (own.audio_digest, own.models) == (result.audio_digest, result.models)]
    if not same:
        raise CaplError("that is undone; run capl batch --free again to transcribe the recording anew")
    return same[0]


def _assessed(folder: Path, options: Options, result: Assessment, job: Job) -> Success:
    l1 = Batch.read_state(folder).l1 or result.l1  # in a mixed class, --levels is for the batch's own pack
    settings = Settings(replace(options, l1=l1, accent=result.accent, free=True), "")
    if pipeline_for(settings, l1=result.l1).models != result.models:
        raise CaplError("the batch was assessed with other models; give capl review the options that capl batch had")
    (outcome,) = assess(settings, [job])
    if not isinstance(outcome, Success):
        raise CaplError(outcome.reason, outcome.code, **outcome.details)
    return outcome
