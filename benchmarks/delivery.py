"""Measures pauses, intonation comments and the two scores on native speech, as it is and with one thing changed."""

from functools import partial
from pathlib import Path

import numpy as np
import typer

from benchmarks.common import Figures, attempt, load, print_means
from benchmarks.speech_edits import flatten, splice_silence, transpose, whisper
from capl.core.progress import track
from capl.core.result import Assessment
from capl.corpus.readers import read_corpus
from capl.corpus.recording import Recording
from capl.lab.experiment.cached import CachedPipeline
from capl.packs.pack import STRESS

# Chosen here by spelling alone, so that the benchmark does not ask capl where a phrase goes on.
_INSIDE_A_PHRASE = ("the", "a", "an", "of", "to", "my", "his", "their", "with", "from", "very")
_MARKS = (",", ".")
_HALT = 6  # seconds


def as_spoken(result: Assessment) -> Figures:
    for word in result.words:
        yield from (("stress sites flagged", bool(site.severity)) for site in word.sites if site.type == STRESS)
    if not result.fluency or not result.prosody:
        return
    misplaced = {pause.after for pause in result.fluency.pauses if pause.misplaced}
    yield from (("joints with a misplaced pause", joint in misplaced) for joint in range(len(result.words) - 1))
    for ending in result.prosody.endings:
        comments = result.prosody.comments
        yield "sentences with a comment", any(own.first <= ending.word <= own.last for own in comments)
    for name, part in (("fluency", result.fluency), ("prosody", result.prosody)):
        if part.score is not None:
            yield f"{name} score", part.score


def edited(cached: CachedPipeline, recording: Recording, plain: Assessment, rng: np.random.Generator) -> Figures:
    samples, assess = recording.load(), partial(attempt, cached, recording, None)
    words = plain.words
    joints = [at for at in range(len(words) - 1) if words[at].status == words[at + 1].status == "read"]
    marked = [at for at in joints if plain.text[words[at].text_end :].startswith(_MARKS)]
    inside = [at for at in joints if words[at].text.lower() in _INSIDE_A_PHRASE and at not in marked]
    for place, choices in (("inside a phrase", inside), ("at a mark", marked)):
        if choices:
            joint = int(rng.choice(choices))
            at = ((words[joint].end or 0) + (words[joint + 1].start or 0)) / 2
            result = assess(splice_silence(samples, at))
            pauses = result.fluency.pauses if result and result.fluency else ()
            is_misplaced = any(pause.misplaced and pause.after == joint for pause in pauses)
            yield f"silence {place}: misplaced", is_misplaced
            if place == "inside a phrase":
                yield f"silence {place}: and a lower score", is_misplaced and _change(plain, result, "fluency") < 0
                halted = assess(splice_silence(samples, at, _HALT))
                yield f"{_HALT} s of silence {place}: change in fluency", _change(plain, halted, "fluency")

    result = assess(flatten(samples))
    yield (
        "flattened: a comment and a lower score",
        "flat" in _comments(result) and _change(plain, result, "prosody") < 0,
    )
    semitones = int(rng.choice([-6, 8]))
    if result := assess(transpose(samples, semitones)):
        yield f"transposed by {semitones}: a new comment", not _comments(result) <= _comments(plain)
        for score in ("fluency", "prosody"):
            yield f"transposed: change in {score}", abs(_change(plain, result, score))
    if result := assess(whisper(samples)):
        yield "whispered: a comment", bool(_comments(result))
        yield "whispered: a pitch range", bool(result.prosody and result.prosody.pitch_range is not None)


def _comments(result: Assessment | None) -> set[str]:
    return {comment.kind for comment in result.prosody.comments} if result and result.prosody else set()


def _change(plain: Assessment, result: Assessment | None, part: str) -> float:
    before, after = (getattr(getattr(own, part, None), "score", None) for own in (plain, result))
    return np.nan if before is None or after is None else after - before


def main(
    corpus: Path,
    count: int | None = None,
    edits: int = 50,
    longest: float = 8,
    model: str | None = None,
    cache: Path | None = None,
) -> None:
    """Hears --count of the natives' recordings as they are, and changes --edits of those up to --longest seconds."""
    cached, rng, recordings = load(model, cache), np.random.default_rng(0), read_corpus(corpus)
    figures: list[tuple[str, float]] = []
    for index in track(rng.permutation(len(recordings))[:count], "Assessing"):
        if plain := attempt(cached, recordings[index]):
            figures += as_spoken(plain)
            if edits and plain.fluency and plain.duration <= longest:
                figures += edited(cached, recordings[index], plain, rng)
                edits -= 1
    print_means(figures)


if __name__ == "__main__":
    typer.run(main)
