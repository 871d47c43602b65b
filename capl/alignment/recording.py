"""Aligns a whole recording with its text: only the learner's own last reading, and only the words that it kept."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from capl.alignment.align import align
from capl.alignment.reading import AlignedReading, Prepared
from capl.alignment.rehearing import at_one_level, with_drowned_speech
from capl.alignment.roles import in_role
from capl.alignment.takes import Aside, clauses, find_asides
from capl.alignment.unheard import without_unheard
from capl.audio.judged import Judged, RecordingLimits, slices, voice_of
from capl.core.costs import Costs
from capl.core.emissions import Emissions, Recognizer
from capl.core.frames import FRAME
from capl.core.result import Span
from capl.packs.sites import SiteFinder, usual_forms

_STRAY = 1  # so many words may be found anywhere
_AS_WELL = 0.5  # midway between following the text as the rest of the reading does, and not at all


def align_recording(
    prepared: Prepared,
    emissions: Emissions,
    finder: SiteFinder,
    costs: Costs,
    limits: RecordingLimits,
    recognizer: Recognizer | None = None,
) -> AlignedReading:
    """The reading's speech and emissions leave out whatever is not graded, and a partner's words are optional in it.

    The `recognizer` hears what is left again, since another voice in a recording shifts all that it hears there.
    """
    reading = _align_as_heard(*at_one_level(prepared, emissions, recognizer), finder, costs, limits, recognizer)
    if not recognizer or all(word.optional or index in reading.parts for index, word in enumerate(reading.words)):
        return reading
    # The missing words may have been drowned. So may a television, but that would not follow the text.
    if not (louder := with_drowned_speech(prepared, emissions, recognizer)):
        return reading
    again = _align_as_heard(*louder, finder, costs, limits, recognizer)
    first, second = reading.alignment.match, again.alignment.match
    follows_text = second.log_odds - first.log_odds > max(0, _AS_WELL * first.per_phone * (second.heard - first.heard))
    return again if follows_text and len(again.parts) > len(reading.parts) else reading


def _align_as_heard(
    prepared: Prepared,
    emissions: Emissions,
    finder: SiteFinder,
    costs: Costs,
    limits: RecordingLimits,
    recognizer: Recognizer | None,
) -> AlignedReading:
    text, words, role = prepared.text, prepared.words, prepared.role
    is_own = in_role(text, words, role) if role else [True] * len(words)
    graded = tuple(word if own else replace(word, optional=True) for word, own in zip(words, is_own, strict=True))
    # A word with no readings has no place in the network.
    offered = [word if own else replace(word, readings=()) for word, own in zip(graded, is_own, strict=True)]
    silent = Judged.of(prepared.speech, emissions).silent

    def aligned(is_kept: np.ndarray) -> AlignedReading:
        speech, sound = prepared.speech, emissions
        if not is_kept.all():
            kept = slices(is_kept) or [slice(0, 1)]  # only the partner spoke
            speech = speech.only(kept)
            sound = (
                recognizer([speech.samples])[0] if recognizer else Emissions.joined([(emissions, own) for own in kept])
            )
        alignment = align(offered, finder, sound, Judged.of(speech, sound).silent, costs, speech.spectrum)
        return AlignedReading(
            text, graded, prepared.samples, speech, sound, alignment, role=role, transcribed=prepared.transcribed
        )

    def is_one_voice(*frames: slice | np.ndarray) -> bool:
        return limits.voice_distance(*(voice_of(prepared.speech, silent, own) for own in frames)) <= limits.other_voice

    # In free speech, saying something again is a hesitation, and no new take.
    asides = [] if prepared.transcribed else _asides(prepared, is_own, emissions, finder, is_one_voice)
    reading = aligned(is_graded := ~_frames_of(asides, len(silent)))
    retakes = [own for own in asides if not own.is_partner]
    if others := [own for own in retakes if not is_one_voice(slice(own.start, own.end), is_graded)]:
        reading = replace(reading, other_voice=aligned(_frames_of(others, len(silent))))
    elif retakes and len(reading.parts) + _STRAY < sum(not word.optional for word in graded):
        # A reader who corrects a word and goes on seems to give two takes, but neither holds all the words.
        joined = aligned(is_graded | _frames_of(retakes, len(silent)))
        if len(joined.parts) > len(reading.parts) + _STRAY:
            reading, asides = joined, [own for own in asides if own.is_partner]
    if asides or role:
        reading = _with_ungraded(reading, prepared, asides, is_own)
    return replace(reading, alignment=without_unheard(reading, limits.lost))


def _frames_of(asides: Sequence[Aside], frames: int) -> np.ndarray:
    is_aside = np.zeros(frames, bool)
    for aside in asides:
        is_aside[aside.start : aside.end] = True
    return is_aside


def _asides(
    prepared: Prepared,
    is_own: Sequence[bool],
    emissions: Emissions,
    finder: SiteFinder,
    is_one_voice: Callable[[slice, slice], bool],
) -> list[Aside]:
    words, forms = prepared.words, usual_forms(prepared.words, finder)
    by_clause = {
        clause: [form for index in clause if not words[index].optional for form in forms[index]]
        for clause in clauses(prepared.text, words, is_own)
    }
    spoken = {clause.start: own for clause, own in by_clause.items() if own}
    return find_asides(list(spoken.values()), [is_own[start] for start in spoken], emissions.canonical, is_one_voice)


def _with_ungraded(
    reading: AlignedReading, whole: Prepared, asides: Sequence[Aside], is_own: Sequence[bool]
) -> AlignedReading:
    """Each ungraded span reaches to the graded words on both sides, since the learner was listening or waiting."""
    if not reading.parts:
        return reading
    time, said = whole.speech.original_time, {index: reading.word_span(index) for index in reading.parts}
    cut = [(Span(time(start * FRAME), time(end * FRAME, is_end=True)), is_partner) for start, end, is_partner in asides]
    retakes, partner = list[Span](), list[Span]()
    for before, after in itertools.pairwise([-1, *said, len(is_own)]):
        start, end = (
            said[before].end if before in said else 0,
            said[after].start if after in said else whole.speech.duration,
        )
        inside = [(span, is_partner) for span, is_partner in cut if start <= (span.start + span.end) / 2 <= end]
        is_between_turns = before in said and after in said and not all(is_own[before:after])
        if inside or is_between_turns:
            span = Span(start if before in said else inside[0][0].start, end if after in said else inside[-1][0].end)
            (partner if all(is_partner for _, is_partner in inside) else retakes).append(span)
    extra = tuple(
        frames
        for frames, own in zip(reading.alignment.extra, reading.extra, strict=True)
        if not any(span.start <= (own.start + own.end) / 2 <= span.end for span in (*retakes, *partner))
    )
    alignment = replace(reading.alignment, extra=extra)
    return replace(reading, alignment=alignment, retakes=tuple(retakes), partner=tuple(partner))
