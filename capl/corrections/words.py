"""Puts a reviewer's answers into a word's marks."""

from collections.abc import Sequence
from dataclasses import replace

from capl.analysis.sounds.severity import judge_severity
from capl.analysis.spelling import respell
from capl.analysis.stored_words import accent_named, pronunciation_of
from capl.core.result import SiteResult, Status, WordResult
from capl.corrections.entries import Answer, Span, overlap
from capl.packs.pack import OTHER, STRESS, Pack
from capl.packs.rules import Variant
from capl.packs.sites import error_variants
from capl.text.pronunciation import Pronunciation


def corrected_word(word: WordResult, answers: Sequence[Answer], pack: Pack, accent: str) -> WordResult:
    """An answered site gets the probability 1 or 0. The caller, who has the whole reading, then moves the scores."""
    decided = [answer for answer in answers if answer.verdict != "unclear"]
    status = status_of(word, decided)
    if status != "read":
        fixed = word if status == word.status else replace(word, status=status, errors=(), sites=(), heard_ipa=None)
    else:
        sites = list(word.sites)
        for answer in decided:
            if is_all_right(answer):
                sites = list(map(_cleared, sites))
            elif answer.kind != "word" and word.start is not None and (span := answer.span_in(word)):
                sites = _with_answer(word, sites, answer, span, pack, pronunciation_of(word, accent))
        sites.sort(key=lambda site: (site.phone, site.start))
        fixed = replace(word, status=status, sites=tuple(sites), errors=tuple(site for site in sites if site.severity))
        fixed = _with_full_marks(fixed, decided)
    is_overruled = marks_of(fixed) != marks_of(word) or any(answer.verdict == "right" for answer in decided)
    return _reworded(fixed, accent) if is_overruled else fixed


def is_all_right(answer: Answer) -> bool:
    """Whether it calls a whole word right. Release 0.3.0 asked only whether it was read, and stored no span."""
    return answer.kind == "word" and answer.verdict == "right" and answer.end > 0


def standing(answers: Sequence[Answer]) -> list[Answer]:
    """A reviewer who calls the whole word right takes back what they said of it before."""
    latest = {answer.reviewer: at for at, answer in enumerate(answers) if is_all_right(answer)}
    return [answer for at, answer in enumerate(answers) if at >= latest.get(answer.reviewer, 0)]


def status_of(word: WordResult, answers: Sequence[Answer]) -> Status:
    about_it = [answer for answer in answers if answer.kind == "word" and answer.verdict != "unclear"]
    return about_it[-1].status or "read" if about_it else word.status


def _with_full_marks(word: WordResult, answers: Sequence[Answer]) -> WordResult:
    """Scores also rest on how the audio sounded to capl, which no longer counts where a teacher heard it right."""
    is_right = any(map(is_all_right, answers))
    spans = [answer.span_in(word) for answer in answers if answer.kind == "sound" and answer.verdict == "right"]
    right = set(range(len(word.phones))) if is_right else {at for span in spans if span for at in range(*span)}
    right -= {at for error in word.errors for at in range(*word.span_of(error))}
    phones = tuple(
        replace(phone, score=100.0) if at in right and phone.score is not None else phone
        for at, phone in enumerate(word.phones)
    )
    is_faultless = len(right) == len(phones) and not word.errors and word.score is not None
    return replace(word, phones=phones, score=100.0 if is_faultless else word.score)


def marks_of(word: WordResult) -> tuple[str, set[tuple]]:
    """What a reader of the page is told of a word, whatever the probabilities."""
    return word.status, {(word.span_of(own), own.heard, own.identified, own.stressed) for own in word.errors}


def is_about(answer: Answer, word: WordResult, site: SiteResult) -> bool:
    span = answer.span_in(word)
    return answer.kind == kind_of(site) and span is not None and overlap(span, word.span_of(site))


def kind_of(site: SiteResult) -> str:
    return "stress" if site.type == STRESS else "sound"


def _with_answer(
    word: WordResult, sites: list[SiteResult], answer: Answer, span: Span, pack: Pack, spoken: Pronunciation
) -> list[SiteResult]:
    here = [site for site in sites if is_about(answer, word, site)]
    error = None
    if answer.verdict == "wrong":
        is_stress = answer.kind == "stress"
        error = (
            _stress_error(word, answer, span, here)
            if is_stress
            else _sound_error(word, answer, span, here, pack, spoken)
        )
    cleared = [_cleared(site) for site in here if not error or site.type != error.type]
    return [*(site for site in sites if site not in here), *cleared, *filter(None, [error])]


def _cleared(site: SiteResult) -> SiteResult:
    return replace(site, probability=0.0, severity=None, makes_word=None, stressed=None)


def _sound_error(
    word: WordResult, answer: Answer, span: Span, here: Sequence[SiteResult], pack: Pack, spoken: Pronunciation
) -> SiteResult | None:
    expected = " ".join(phone.expected for phone in word.phones[slice(*span)]) or None
    if answer.said == expected:  # what was wrong under one accent may be expected under another
        return None
    same_place = sorted((site for site in here if word.span_of(site) == span), key=lambda site: not site.severity)
    same = [site for site in same_place if site.heard == answer.said]
    if same and same[0].severity:
        return replace(same[0], probability=1.0, identified=True)
    change = Variant(*span, tuple((answer.said or "").split()))
    # Only a type with a site here may name it, or a rate could have more errors than sites.
    possible = [own for own in pack.errors if any(site.type == own.type for site in same_place)]
    names = [own.type for own in possible if change in error_variants(own, spoken)] + [site.type for site in same]
    severity, makes_word = judge_severity(spoken, change)
    return SiteResult(
        (*names, OTHER)[0], expected, answer.said, 1.0, change.phone, *_times(word, span), severity, makes_word
    )


def _stress_error(word: WordResult, answer: Answer, span: Span, here: Sequence[SiteResult]) -> SiteResult | None:
    stressed = None if answer.stressed is None else answer.phone_in(word, answer.stressed)
    if stressed is None or word.phones[stressed].stress == 1:
        return None
    if marked := next((site for site in here if site.severity and site.stressed == stressed), None):
        return replace(marked, probability=1.0)
    vowel = word.phones[span[0]].expected
    is_late_and_weak = stressed > span[0] and word.phones[stressed].stress == 0
    error = SiteResult(STRESS, vowel, vowel, 1.0, span[0], *_times(word, span), stressed=stressed)
    return replace(error, severity="serious" if is_late_and_weak else "slight")


def _times(word: WordResult, span: Span) -> tuple[float, float]:
    """An added sound runs from the middle of the phone before it to the middle of the next."""
    starts, ends = ([getattr(phone, edge) or 0 for phone in word.phones] for edge in ("start", "end"))
    if span[0] < span[1]:
        return starts[span[0]], ends[span[1] - 1]
    middles = [round((start + end) / 2, 3) for start, end in zip(starts, ends, strict=True)]
    points = [word.start or 0, *middles, word.end or 0]
    return points[span[0]], points[span[0] + 1]


def _reworded(word: WordResult, accent: str) -> WordResult:
    """The share of listeners and the alternatives rested on what capl heard, and cannot be found without the audio."""
    word = replace(word, intelligibility=None, reasons=())
    if word.status != "read":
        return word
    heard: list[str | None] = [phone.expected for phone in word.phones]
    for error in word.errors:
        start, end = word.span_of(error)
        if start < end and error.type != STRESS:
            heard[start:end] = said_for_each(end - start, error.heard)
    phones = tuple(replace(phone, heard=own, alternatives=()) for phone, own in zip(word.phones, heard, strict=True))
    word = replace(word, phones=phones, heard=" ".join(word.with_errors()))
    return respell(word, [pronunciation_of(word, accent)], accent_named(accent))


def said_for_each(count: int, said: str | None) -> list[str | None]:
    """Shares what was said among `count` phones. The last takes whatever is left."""
    sounds = (said or "").split()
    return [" ".join(sounds[index : None if index == count - 1 else index + 1]) or None for index in range(count)]
