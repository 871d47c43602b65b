"""Fluency: the gaps between words, their pauses, repeats and fillers, the rate, and what the score reads.

Each of the score's measures is a rate or a mean, so that a long text scores like a short one.
"""

import bisect
import itertools
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np

from capl.alignment.reading import AlignedReading
from capl.analysis.syllables import phone_doubts
from capl.core.frames import FRAME, Seconds
from capl.core.phones import BLANK, CLASSES, PHONE_POSITIONS, VOWELS
from capl.core.result import Assessment, Fluency, Hesitation, Pause, Span
from capl.text.phrasing import Joint
from capl.text.word_classes import is_function_word

SHORTEST_PAUSE: Seconds = 0.2

_BREAKS_PHRASE: dict[Joint, Seconds] = {"tight": 0.2, "loose": 0.35}
_CLOSURE: Seconds = 0.04  # a stop beside a pause is silent itself, and makes the pause seem this much longer

_SHORTEST_HESITATION: Seconds = 0.12
_USUAL_FILLER: Seconds = 0.25  # at the least, where several run together
_LONGEST_FILLER = 4  # phones; more are an aside
_FILLER_SOUNDS = frozenset({"AH", "AA", "AE", "EH", "ER", "M", "N", "HH"})
_GLOTTAL_STOP = ("T", "DX")  # as the recognizer hears the catch that ends an "uh"
_OPENING = 16  # phones that are compared, which bounds the cost of a long aside
_ALIKE = 0.6  # the share of phones that a repeat has in common with the text

_MARKED_PAUSE: Seconds = 1.5  # at punctuation, a pause is free up to this length
_LONGEST_PAUSE: Seconds = 3.0  # the rated corpus has too few longer ones to fit on

# Policy. The rated sentences are short and rehearsed, so no fit can learn what a halt or a broken phrase costs.
_HALT: Seconds = 1.0  # a pause becomes a halt beyond this length
_HALT_COST = 0.6  # of the score, for a reading that is all halts
_MISPLACED_COST = 0.15  # of the score, for a misplaced pause after every word


class Gap(NamedTuple):
    before: int  # the words on either side, as indices; -1 is before the first word of the text
    after: int
    span: Span
    extra: tuple[Span, ...]  # the speech in it that is not in the text


def own_gaps(reading: AlignedReading) -> list[Gap]:
    """From the start of the recording to its end, but for those that the reader does not answer for.

    These hold another reading, such as a model's, a partner's turn, or a word that the recording lost.
    """
    spans = {word: reading.word_span(word) for word in reading.parts}
    end = reading.speech.duration
    edges = [(-1, Span(0, 0)), *spans.items(), (len(reading.words), Span(end, end))]
    gaps = []
    for (before, left), (after, right) in itertools.pairwise(edges):
        span, between = Span(left.end, max(left.end, right.start)), range(before + 1, after)
        is_lost = not reading.alignment.unheard.isdisjoint(between)
        # A reader with no partner may still leave time for the other role's lines.
        is_others_turn = reading.role and any(reading.words[word].optional for word in between)
        if not (is_lost or is_others_turn or _inside(span, (*reading.retakes, *reading.partner))):
            gaps.append(Gap(before, after, span, _inside(span, reading.extra)))
    return gaps


def inner(reading: AlignedReading, gaps: Sequence[Gap]) -> list[Gap]:
    """Those with a word on both sides."""
    return [gap for gap in gaps if gap.before >= 0 and gap.after < len(reading.words)]


def _inside(gap: Span, spans: tuple[Span, ...]) -> tuple[Span, ...]:
    return tuple(span for span in spans if span.end > gap.start and span.start < gap.end)


def find_pauses(reading: AlignedReading, gaps: Sequence[Gap]) -> tuple[Pause, ...]:
    silences = [(gap, own) for gap in gaps for own in _silences(gap) if own.end - own.start >= SHORTEST_PAUSE]
    pauses = []
    for gap, silence in silences:
        joint = reading.joints[gap.before] if gap.after == gap.before + 1 else "free"
        limit = _BREAKS_PHRASE.get(joint, np.inf) + _CLOSURE * _stops_beside(reading, gap)
        pauses.append(Pause(gap.before, silence.start, silence.end, bool(silence.end - silence.start >= limit)))
    return tuple(pauses)


def _stops_beside(reading: AlignedReading, gap: Gap) -> int:
    phones = reading.words[gap.before].usual[-1].phones[-1], reading.words[gap.after].usual[0].phones[0]
    return sum(phone in CLASSES["stop"] or phone in CLASSES["affricate"] for phone in phones)


def _silences(gap: Gap) -> Iterator[Span]:
    start = gap.span.start
    for speech in gap.extra:
        yield Span(start, speech.start)
        start = max(start, speech.end)
    yield Span(start, gap.span.end)


def find_hesitations(reading: AlignedReading, gaps: Sequence[Gap]) -> Iterator[Hesitation]:
    words, frames = list(reading.parts), dict(zip(reading.extra, reading.alignment.extra, strict=True))
    for gap in gaps:
        count = bisect.bisect_right(words, gap.before)
        for span in (span for span in gap.extra if span.end - span.start >= _SHORTEST_HESITATION):
            heard = reading.phones_heard(frames[span][0], round(frames[span][1]))
            before = _phones(reading, words[max(0, count - len(heard)) : count])
            onward = _phones(reading, words[count : count + len(heard)])
            if _is_repeat(heard, before, onward):
                yield Hesitation("repeat", gap.before, span.start, span.end)
            elif count < len(words):
                fillers = _count_fillers(heard, span.end - span.start, is_between_words=count > 0)
                times = np.linspace(span.start, span.end, fillers + 1).round(3).tolist()
                yield from (Hesitation("filler", gap.before, *own) for own in itertools.pairwise(times))


def _phones(reading: AlignedReading, words: Sequence[int]) -> list[list[str]]:
    return [[phone for spoken in reading.words[word].usual for phone in spoken.phones] for word in words]


def _is_repeat(heard: list[str], before: list[list[str]], onward: list[list[str]]) -> bool:
    """Either try may be the one that was aligned, so this is the last words again, or a start on the next."""
    if len(heard) < 2:
        return False
    upcoming = list(itertools.chain(*onward))
    behind = (list(itertools.chain(*before[first:])) for first in range(len(before) + 1))
    tries = [again + upcoming for again in behind if len(again) <= 1.25 * len(heard) + 2]
    opening = heard[:_OPENING]
    # "um" is like the start of many words, so a filler's sounds must match exactly.
    needed = 1.0 if _sounds_like_filler(heard) else _ALIKE
    return any(_similarity(opening, own[: len(opening) + slack]) >= needed for own in tries for slack in (-1, 0, 1))


def _similarity(first: list[str], second: list[str]) -> float:
    return SequenceMatcher(None, first, second, autojunk=False).ratio() if len(second) > 1 else 0.0


def _sounds_like_filler(heard: list[str]) -> bool:
    return _FILLER_SOUNDS.issuperset(heard[:-1] if heard[-1] in _GLOTTAL_STOP else heard)


def _count_fillers(heard: list[str], seconds: Seconds, is_between_words: bool) -> int:
    if not any(phone in VOWELS or phone in ("M", "N") for phone in heard):
        return 0
    if _sounds_like_filler(heard):
        vowel_runs = sum(is_vowel for is_vowel, _ in itertools.groupby(heard, VOWELS.__contains__))  # "um uh" has two
        return max(1, min(vowel_runs, int(seconds / _USUAL_FILLER)))
    # Other languages have other fillers. Before the reading, though, such a sound is "OK" or a name.
    return int(is_between_words and len(heard) <= _LONGEST_FILLER)


def measure_fluency(reading: AlignedReading, gaps: Sequence[Gap]) -> Fluency:
    """Everything but the score, for a reading of two words or more."""
    between, words = inner(reading, gaps), len(reading.alignment.spoken)
    spans = [*map(reading.word_span, reading.parts), *(gap.span for gap in between)]
    seconds = sum(span.end - span.start for span in spans)
    pauses, hesitations = find_pauses(reading, between), tuple(find_hesitations(reading, gaps))
    speaking = seconds - sum(pause.end - pause.start for pause in pauses)
    fillers = [hesitation for hesitation in hesitations if hesitation.kind == "filler"]
    breaks = ({own.after for own in pauses} | {own.after for own in fillers}) & {gap.before for gap in between}
    runs = len(reading.parts) - len(between) + len(breaks)
    syllables = sum(len(part.form.pronunciation.syllable_starts) for part in reading.alignment.spoken)
    return Fluency(
        score=None,
        words_per_minute=round(60 * words / seconds, 1),
        pauses=pauses,
        articulation_rate=round(60 * words / speaking, 1),
        repeats=sum(hesitation.kind == "repeat" for hesitation in hesitations),
        fillers=len(fillers),
        hesitations=hesitations,
        words=words,
        seconds=round(seconds, 3),
        speaking_time=round(speaking, 3),
        mean_length_of_run=round(syllables / runs, 1),
        pauses_per_minute=round(60 * len(pauses) / seconds, 1),
        fillers_per_minute=round(60 * len(fillers) / seconds, 1),
    )


def fluency_measures(
    reading: AlignedReading, gaps: Sequence[Gap], fluency: Fluency, result: Assessment
) -> dict[str, float]:
    """Every measure is larger where the reading is less fluent. `result` has the scores."""
    return _pausing(reading, gaps, fluency) | _tempo(reading) | _clarity(reading, result)


def pause_cost(measures: Mapping[str, float]) -> float:
    """The share of a fitted score that halts and misplaced pauses take off."""
    return _HALT_COST * measures["halted"] + _MISPLACED_COST * min(measures["misplaced"], 1)


def _pausing(reading: AlignedReading, gaps: Sequence[Gap], fluency: Fluency) -> dict[str, float]:
    lengths = []
    for pause in fluency.pauses:
        is_marked = reading.joints[pause.after] == "marked"
        lengths.append(max(0, pause.end - pause.start - _MARKED_PAUSE * is_marked))
    extra = sum(span.end - span.start for gap in inner(reading, gaps) for span in gap.extra)
    return {
        "paused": sum(min(length, _LONGEST_PAUSE) for length in lengths) / fluency.words,
        "pauses": sum(map(bool, lengths)) / fluency.words,
        "misplaced": sum(pause.misplaced for pause in fluency.pauses) / fluency.words,
        "halted": sum(max(0, length - _HALT) for length in lengths) / fluency.seconds,
        "extra speech": extra / fluency.words,
    }


def _tempo(reading: AlignedReading) -> dict[str, float]:
    parts = reading.alignment.spoken
    phones = np.array([len(part.form.pronunciation.phones) for part in parts])
    seconds = np.array([part.end - part.start for part in parts]) * FRAME
    is_small = np.array([is_function_word(part.form.pronunciation.spelling) for part in parts])
    small = is_small if is_small.any() else ~is_small
    is_silent = reading.judged.silent
    silent_frames = sum(np.count_nonzero(is_silent[int(part.start) : int(part.end)]) for part in parts)
    phone_frames = np.diff(np.concatenate([part.spans[PHONE_POSITIONS] for part in parts]))
    # Short words take longer for each phone, so a word counts as one phone more.
    return {
        "phone length": float(seconds.sum() / (phones + 1).sum()),
        "small words' phone length": float(seconds[small].sum() / (phones + 1)[small].sum()),
        "drawl": float(np.quantile(phone_frames, 0.9)) * FRAME,
        "silence inside words": silent_frames * FRAME / phones.sum(),
    }


def _clarity(reading: AlignedReading, result: Assessment) -> dict[str, float]:
    """Raters hear a stumble over a word's sounds as a break in fluency."""
    parts = reading.alignment.spoken
    doubts = phone_doubts(*parts)
    log_probs = np.concatenate([reading.emissions.canonical[int(part.start) : int(part.end) + 1] for part in parts])
    probabilities = np.exp(log_probs)
    phones_heard = max(float((1 - probabilities[:, BLANK]).sum()), 1)
    statuses = [word.status for word in result.words[parts[0].word : parts[-1].word + 1]]
    scores = [word.score for word in result.words if word.score is not None]
    return {
        "points lost": 1 - float(np.mean(scores or [100])) / 100,
        "overall points lost": 1 - (100 if result.pronunciation is None else result.pronunciation) / 100,
        "doubt": float(doubts.mean()),
        "wrong sounds": float(np.maximum(doubts, 0).mean()),
        "entropy": float(-(probabilities * log_probs).sum()) / phones_heard,
        "skipped": statuses.count("skipped") / (statuses.count("skipped") + len(reading.parts)),
    }
