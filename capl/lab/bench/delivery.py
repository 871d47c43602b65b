"""Measures pauses, intonation comments and the two scores on native speech, as it is and with one thing changed."""

import numpy as np

from capl.audio.augment import whisper
from capl.core.result import Assessment
from capl.lab.bench.altering import Figures, Subject
from capl.lab.bench.speech_edits import flatten, splice_silence, transpose
from capl.packs.pack import STRESS

# Chosen here by spelling alone, so that the benchmark does not ask capl where a phrase goes on.
_INSIDE_A_PHRASE = ("the", "a", "an", "of", "to", "my", "his", "their", "with", "from", "very")
_MARKS = (",", ".")
_HALT, _LONGEST = 6, 8  # seconds: of a silence, and of a recording that is changed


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


def delivery(subject: Subject, plain: Assessment) -> Figures:
    yield from as_spoken(plain)
    if not plain.fluency or plain.duration > _LONGEST:
        return
    samples, assess, words = subject.samples, subject.assess, plain.words
    joints = [at for at in range(len(words) - 1) if words[at].status == words[at + 1].status == "read"]
    marked = [at for at in joints if plain.text[words[at].text_end :].startswith(_MARKS)]
    inside = [at for at in joints if words[at].text.lower() in _INSIDE_A_PHRASE and at not in marked]
    for place, choices in (("inside a phrase", inside), ("at a mark", marked)):
        if choices:
            joint = subject.one_of(choices)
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
    semitones = subject.one_of([-6, 8])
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
