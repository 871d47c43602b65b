"""Writes an alignment and its verdicts out as word results."""

from collections.abc import Iterator, Sequence

import numpy as np

from capl.alignment.align import SpokenWord
from capl.alignment.reading import AlignedReading
from capl.analysis.sounds.severity import judge_severity
from capl.analysis.sounds.verdicts import Candidates, Verdict, as_sites
from capl.core.frames import FRAME
from capl.core.phones import PHONE_POSITIONS, VOWELS, positions
from capl.core.result import Alternative, PhoneResult, SiteResult, Status, WordResult
from capl.packs.rules import Variant
from capl.packs.sites import apply_variants
from capl.text.pronunciation import Pronunciation
from capl.text.words import Word

_ALTERNATIVES = 5
_SHORTEST = 1.0  # frames


def unread_word(word: Word, is_lost: bool) -> WordResult:
    segments = [segment for spoken in word.usual for segment in spoken.segments]
    phones = tuple(PhoneResult(phone, None, None, None, None, stress) for phone, stress, _ in segments)
    status: Status = "unspoken" if word.optional else "unheard" if is_lost else "skipped"
    return WordResult(word.text, status, None, None, None, None, phones, ())


def heard_word(
    reading: AlignedReading, index: int, found: Sequence[list[Verdict]], sounds: Iterator[Candidates], replaced: bool
) -> WordResult:
    """`found` has the verdicts of each of the word's parts, and `sounds` gives the candidates of each next phone."""
    text, whole, parts = reading.words[index].text, reading.word_span(index), reading.parts[index]
    phones: list[PhoneResult] = []
    sites: list[SiteResult] = []
    heard: list[str] = []
    for part, own in zip(parts, found, strict=True):
        own = own if replaced else as_sites(own)
        word = part.form.pronunciation
        changes = _with_native_variants(part, [verdict.variant for verdict in own if verdict.is_error])
        said = [_heard(at, phone, changes) if part.end > part.start else None for at, phone in enumerate(word.phones)]
        times = _times(reading, part, said)
        sites += [] if replaced else [_site(word, verdict, times, len(phones)) for verdict in own]
        heard += apply_variants(word.phones, changes)
        for (expected, stress, _), sound, span in zip(word.segments, said, times[PHONE_POSITIONS], strict=True):
            phones.append(PhoneResult(expected, sound, *span, None, stress, _alternatives(expected, next(sounds))))
    sites.sort(key=lambda site: (site.phone, site.start))
    return WordResult(
        text=text,
        status="replaced" if replaced else "read",
        start=whole.start,
        end=whole.end,
        score=None,
        intelligibility=None,
        phones=tuple(phones),
        errors=tuple(site for site in sites if site.severity),
        heard=" ".join(heard),
        sites=tuple(sites),
    )


def _times(reading: AlignedReading, part: SpokenWord, said: Sequence[str | None]) -> list[tuple[float, float]]:
    """Of each position. A phone that was heard, though the aligner gave it no time, takes a little from the others."""
    spans = part.spans
    is_lost = np.array([bool(sound) for sound in said]) & (np.diff(spans[PHONE_POSITIONS])[:, 0] <= 0)
    if is_lost.any():
        lengths = np.diff(spans)[:, 0].astype(float)
        lengths[PHONE_POSITIONS][is_lost] = _SHORTEST
        edges = part.start + np.r_[0, lengths.cumsum()] * (part.end - part.start) / lengths.sum()
        spans = np.column_stack([edges[:-1], edges[1:]])
    return [(span.start, span.end) for span in (reading.span(*own) for own in spans.tolist())]


def _alternatives(expected: str, found: Candidates) -> tuple[Alternative, ...]:
    likeliest = sorted(found, key=lambda candidate: -candidate[1])[:_ALTERNATIVES]
    return tuple(Alternative(expected if sound == "" else sound, own) for sound, own in likeliest if own)


def _site(word: Pronunciation, verdict: Verdict, times: Sequence[tuple[float, float]], before: int) -> SiteResult:
    start, end, said = verdict.variant
    first, last = positions(start, end)
    opens, closes = times[first][0], times[last][1]
    if opens == closes:  # nothing was heard here, so point at the joint
        opens, closes = round(max(times[0][0], opens - FRAME), 3), round(min(times[-1][1], closes + FRAME), 3)
    severity, makes_word = None, None
    if verdict.is_error:
        severity, makes_word = judge_severity(word, verdict.variant) if verdict.identified else ("slight", None)
    sounds = " ".join(word.phones[start:end]) or None, " ".join(said) or None
    return SiteResult(
        verdict.type,
        *sounds,
        probability=verdict.probability,
        phone=before + verdict.variant.phone,
        start=opens,
        end=closes,
        severity=severity,
        makes_word=makes_word,
        identified=verdict.identified,
        prior=verdict.prior,
        evidence=verdict.evidence,
    )


def _with_native_variants(part: SpokenWord, errors: list[Variant]) -> list[Variant]:
    """Which of two native vowels was said is too uncertain to report."""
    phones, changes = part.form.pronunciation.phones, list(errors)
    for variant in part.evidence.native:
        sounds = (*phones[variant.start : variant.end], *variant.phones)
        swaps_vowel = len(variant.phones) == 1 and len(sounds) == 2 and all(sound in VOWELS for sound in sounds)
        if not swaps_vowel and not any(map(variant.overlaps, changes)):
            changes.append(variant)
    return changes


def _heard(index: int, expected: str, changes: Sequence[Variant]) -> str | None:
    for start, end, said in changes:
        if start <= index < end:
            # The last phone of a change takes whatever is left of what was said.
            own = said[index - start :] if index == end - 1 else said[index - start : index - start + 1]
            return " ".join(own) or None
    return expected
