"""Writes an alignment and its scores out as word results."""

from collections.abc import Sequence

from capl.alignment.align import SpokenWord
from capl.network import positions
from capl.patterns.rules import Variant
from capl.patterns.sites import apply_variants
from capl.result import PhoneResult, SiteResult, WordResult
from capl.scoring.calibration import Calibration
from capl.speech import FRAME, Speech
from capl.text.words import Word

ERROR_THRESHOLD = 0.5


def skipped_word(word: Word) -> WordResult:
    phones = [
        PhoneResult(p, None, None, None, None, stress) for spoken in word.usual for p, stress, _ in spoken.segments
    ]
    return WordResult(word.text, "skipped", None, None, None, None, tuple(phones), ())


def time_span(speech: Speech, start: float, end: float) -> tuple[float, float]:
    first = speech.original_time(start * FRAME)
    return first, max(first, speech.original_time(end * FRAME, is_end=True))


def read_word(
    text: str,
    spoken: Sequence[SpokenWord],
    speech: Speech,
    calibration: Calibration,
    score: float | None,
    phone_scores: Sequence[float | None],
) -> WordResult:
    phones: list[PhoneResult] = []
    sites: list[SiteResult] = []
    heard: list[str] = []
    for part in spoken:
        word, before = part.form.pronunciation, len(phones)
        changes = []
        for candidate, probability in calibration.probabilities(part):
            start, end, said = candidate.variant
            first, last = positions(start, end)
            opens, closes = part.spans[first, 0], part.spans[last, 1]
            if opens == closes:  # nothing was heard here, so point at the joint
                opens, closes = max(part.start, opens - 1), min(part.end, closes + 1)
            index = before + candidate.variant.phone
            expected = " ".join(word.phones[start:end]) or None
            times = time_span(speech, opens, closes)
            sites.append(
                SiteResult(candidate.type, expected, " ".join(said) or None, round(probability, 4), index, *times)
            )
            if sites[-1].probability >= ERROR_THRESHOLD:
                changes.append(candidate.variant)
        for variant in part.evidence.native:
            if not any(variant.overlaps(change) for change in changes):
                changes.append(variant)
        heard += apply_variants(word.phones, changes)
        for index, (expected, stress, _) in enumerate(word.segments):
            times = time_span(speech, *part.spans[2 * index + 1])
            phones.append(
                PhoneResult(expected, _heard(index, expected, changes), *times, phone_scores[len(phones)], stress)
            )
    sites.sort(key=lambda site: (site.phone, site.start))
    errors = tuple(site for site in sites if site.probability >= ERROR_THRESHOLD)
    times = time_span(speech, spoken[0].start, spoken[-1].end)
    return WordResult(text, "read", *times, score, None, tuple(phones), errors, " ".join(heard), sites=tuple(sites))


def _heard(index: int, expected: str, changes: Sequence[Variant]) -> str | None:
    for start, end, said in changes:
        if start <= index < end:
            return " ".join(said[index - start : None if index == end - 1 else index - start + 1]) or None
    return expected
