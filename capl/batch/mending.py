"""Assesses one recording of a finished batch again, under a mended transcript."""

from dataclasses import replace
from pathlib import Path

from capl.batch.engine import Job, Settings, Success, assess, pipeline_for
from capl.batch.folder import REPLACED_FILE, Journal, claimed, stored_results
from capl.batch.run import append_success
from capl.core.errors import CaplError
from capl.core.files import digest
from capl.core.options import Options
from capl.core.result import Assessment
from capl.core.stored import RESULTS_FILE, SITES_FILE, read_results
from capl.corpus.recording import Recording


def reassess(folder: Path, options: Options, result: Assessment, audio: Path, text: str | None) -> None:
    """The new result takes the place of `result`, which is set aside. With no `text`, the first result comes back."""
    with claimed(folder):
        standing = {(own.id, own.fingerprint) for own in read_results(folder) if own.id != result.id}
        if text is None:
            standing.add((result.id, _first_result(folder, result).fingerprint))
        else:
            outcome = _assessed(options, result, audio, text)
            with (folder / SITES_FILE).open("ab") as sites, (folder / RESULTS_FILE).open("ab") as results:
                append_success(outcome, sites, results)
            standing.add((result.id, _fingerprint(result, text)))
        Journal(folder, lambda own: own if (own.id, own.fingerprint) in standing else None).tidy()


def _fingerprint(result: Assessment, text: str) -> str:
    """It is no batch's, so the next run assesses the recording again, and brings the summaries up to date."""
    return digest(result.fingerprint, text)


def _first_result(folder: Path, result: Assessment) -> Assessment:
    earlier = [own for own in stored_results(folder / REPLACED_FILE) if own.id == result.id and own.transcribed]
    same = [own for own in earlier if (own.audio_digest, own.models) == (result.audio_digest, result.models)]
    if not same:
        raise CaplError("that is undone; run capl batch --free again to transcribe the recording anew")
    return same[0]


def _assessed(options: Options, result: Assessment, audio: Path, text: str) -> Success:
    settings = Settings(replace(options, l1=result.l1, accent=result.accent, free=True), "")
    if pipeline_for(settings).models != result.models:
        raise CaplError("the batch was assessed with other models; give capl review the options that capl batch had")
    end = result.offset + result.duration
    recording = Recording(str(result.id), audio, text, result.speaker, result.offset, end)
    (outcome,) = assess(settings, [Job(recording, _fingerprint(result, text), result.audio_digest)])
    if not isinstance(outcome, Success):
        raise CaplError(outcome.reason, outcome.code, **outcome.details)
    return outcome
