"""Ties each word's sounds to the text: its offsets, IPA and syllables, and the letters of each error."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from capl.alignment.reading import AlignedReading
from capl.analysis.setup import Analysis
from capl.core.phones import VOWELS
from capl.core.result import Assessment, SiteResult, Syllable, WordResult
from capl.text.accents import Accent
from capl.text.notation import ipa, letter_spans, syllables
from capl.text.pronunciation import LetterSpan, Pronunciation
from capl.text.words import Word


class SpellingAnalysis(Analysis):
    def __call__(self, reading: AlignedReading, result: Assessment) -> Assessment:
        words = []
        for index, (word, found) in enumerate(zip(reading.words, result.words, strict=True)):
            aligned = tuple(part.form.pronunciation for part in reading.parts.get(index, ()))
            is_shown = [phone.expected for phone in found.phones] == [p for spoken in aligned for p in spoken.phones]
            words.append(_spelled(word, aligned if is_shown else word.usual, found, self.setup.accent))
        return replace(result, words=tuple(words))


def _spelled(word: Word, spoken: tuple[Pronunciation, ...], found: WordResult, accent: Accent) -> WordResult:
    expected, own = _notation(word.text, spoken)
    found = replace(
        found,
        text_start=word.offset,
        text_end=word.offset + len(word.text),
        ipa=expected or None,
        heard_ipa=expected if found.status == "read" else None,
        syllables=own,
        guessed=any(part.guessed for part in spoken),
    )
    return respell(found, spoken, accent) if found.errors else found


@lru_cache(maxsize=20_000)
def _notation(written: str, spoken: tuple[Pronunciation, ...]) -> tuple[str, tuple[Syllable, ...]]:
    return ipa(spoken), syllables(written, spoken)


def respell(found: WordResult, spoken: Sequence[Pronunciation], accent: Accent) -> WordResult:
    """Works out what follows from a word's errors: their letters, and the IPA that was heard."""
    spans = letter_spans(found.text, spoken) if found.errors else ()
    placed = {error: _placed(error, spans, found.text_start or 0) for error in found.errors}
    return replace(
        found,
        heard_ipa=_heard_ipa(spoken, found, accent),
        errors=tuple(placed[error] for error in found.errors),
        sites=tuple(placed.get(site, site) if site.severity else site for site in found.sites),
    )


def _placed(error: SiteResult, spans: Sequence[LetterSpan], offset: int) -> SiteResult:
    """An added sound has the letters of the phone beside it."""
    own = spans[error.phone : error.phone + len(error.expected.split() if error.expected else "+")]
    return replace(error, text_start=offset + own[0][0], text_end=offset + max(end for _, end in own))


def _heard_ipa(spoken: Sequence[Pronunciation], found: WordResult, accent: Accent) -> str | None:
    """The expected IPA with the word's errors in it, so that the two differ only where an error was found."""
    if found.status != "read":
        return None
    # What was said in each phone's place, as phones with their stress and symbol.
    symbols = [symbol for word in spoken for symbol in word.ipa]
    said = [[(phone.expected, phone.stress, symbol)] for phone, symbol in zip(found.phones, symbols, strict=True)]

    def sound(phone: str, stress: int) -> tuple[str, int | None, str]:
        return phone, stress, accent.symbol(phone, stress)

    for error in sorted(found.errors, key=lambda error: error.expected is None):
        if error.stressed is not None:
            continue
        start, end = found.span_of(error)
        heard = (error.heard or "").split()
        if start < end:
            stress = next((phone.stress for phone in found.phones[start:end] if phone.stress is not None), 0)
            unknown: list[tuple[str, int | None, str]] = [(found.phones[start].expected, stress, "?")]
            instead = [sound(phone, stress) for phone in heard] if error.identified else unknown
            said[start:end] = [instead, *([] for _ in range(start + 1, end))]
        else:
            added = [sound(phone, 0) for phone in heard]
            said[error.phone] = [*said[error.phone], *added] if start else [*added, *said[0]]
    for error in found.errors:
        if error.stressed is not None:
            for index, stress in ((error.phone, 0), (error.stressed, 1)):
                said[index][:1] = [
                    sound(phone, stress) if symbol == accent.symbol(phone, was) else (phone, stress, symbol)
                    for phone, was, symbol in said[index][:1]
                ]

    heard_words = []
    for word in spoken:
        own, said = [entry for place in said[: len(word.phones)] for entry in place], said[len(word.phones) :]
        if own:
            phones, _, shown = zip(*own, strict=True)
            stresses = tuple(stress if phone in VOWELS else None for phone, stress, _ in own)
            heard_words.append(Pronunciation(word.spelling, phones, stresses, shown=shown))
    return ipa(heard_words)
