"""How a result is written down: its words' marks, sounds and syllables, its figures, and its running text."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from itertools import groupby
from typing import Any

from capl.analysis.stored_words import accent_named, pronunciation_of
from capl.analysis.words.reasons import MARKED
from capl.core.phones import to_ipa
from capl.core.result import Assessment, Rate, SiteResult, WordResult
from capl.packs.pack import OTHER
from capl.text.accents import built_in_accents

SHOWN_PRIORITIES = 3

_SHADES = (0.03, 0.08, 0.16, 0.3)
_LEGEND = ("serious", "wrong", "slight", "doubtful", "missable", "unsure", "replaced", "skipped", "unheard", "unspoken")

_GAP = re.compile(r"(\S*)(.*?)(\S*)", re.DOTALL)
_PHRASE_END = re.compile(r"[.!?:;…。！？]")


def kind_of(error: SiteResult) -> str:
    """Results of schema 1 have no severity, and flag only the clearest errors."""
    return error.severity or "wrong" if error.sure else "doubtful"


def is_serious(error: SiteResult) -> bool:
    return kind_of(error) in ("serious", "wrong")


def serious_first(errors: Iterable[SiteResult]) -> list[SiteResult]:
    return sorted(errors, key=lambda error: _LEGEND.index(kind_of(error)))


def may_be_missed(word: WordResult) -> bool:
    return word.status == "read" and word.intelligibility is not None and word.intelligibility < MARKED


def mark_of(word: WordResult) -> str:
    """The kind of its worst error, the status of an unread word, or nothing."""
    if word.doubtful:
        return "unsure"
    if word.status != "read":
        return word.status
    return kind_of(serious_first(word.errors)[0]) if word.errors else ""


def marks_in(words: Sequence[WordResult]) -> list[str]:
    """The marks that a legend must explain."""
    used = {*map(mark_of, words), *(["missable"] if any(map(may_be_missed, words)) else [])}
    return [mark for mark in _LEGEND if mark in used]


def is_spelled_out(word: WordResult) -> bool:
    """Whether a contraction was read as its two words, as "they're" may be."""
    return " " in (word.ipa or "") and word.text.replace("’", "'").partition("'")[2].isalpha()


def errors_made(rates: Mapping[str, Rate]) -> dict[str, Rate]:
    """Those with a mark or a sure rate, the commonest first, and the sounds that no pattern names last."""
    made = [(name, rate) for name, rate in rates.items() if rate.sites and (rate.errors or shade(rate))]
    return dict(sorted(made, key=lambda item: (item[0] == OTHER, -(item[1].rate or 0))))


def shade(rate: Rate) -> int:
    """From 0 to 4, by how high the rate surely is."""
    return sum((rate.low or 0) >= step for step in _SHADES)


def letters(start: int, end: int) -> range:
    """A sound that has no letter of its own is marked on the one before."""
    return range(start, end) or range(start - 1, start)


def marked_letters(word: WordResult) -> list[tuple[str, bool]]:
    """The word in runs of letters, each with whether a serious error concerns it."""
    concerned: set[int] = set()
    for error in filter(is_serious, word.errors):
        if word.text_start is None or error.text_start is None or error.text_end is None:
            return [(word.text, True)]
        start, end = error.text_start - word.text_start, error.text_end - word.text_start
        concerned.update(max(at, 0) for at in letters(start, end))
    runs = groupby(enumerate(word.text), lambda letter: letter[0] in concerned)
    return [("".join(letter for _, letter in run), marked) for marked, run in runs]


def accent_name(code: str) -> str:
    return built_in_accents()[code].name if code in built_in_accents() else code


def symbols(phones: str | None, stress: int | None, accent: str) -> str:
    """As the reference accent's dictionaries write them."""
    return "".join(accent_named(accent).symbol(phone, stress) for phone in (phones or "").split())


def change_symbols(error: SiteResult, word: WordResult, accent: str) -> tuple[str, str]:
    """What was expected and what was heard. An added vowel is a weak one."""
    expected = "".join(pronunciation_of(word, accent).ipa[slice(*word.span_of(error))])
    return expected, symbols(error.heard, word.phones[error.phone].stress if error.expected else 0, accent)


def expected_ipa(word: WordResult) -> str:
    return word.ipa or "".join(to_ipa(phone.expected, phone.stress) for phone in word.phones)


def heard_ipa(word: WordResult) -> str:
    """Native variants are shown as expected, so that only errors stand out."""
    if not word.errors:
        return expected_ipa(word)
    if word.heard_ipa is not None:
        return word.heard_ipa
    weak = {phone.expected for phone in word.phones} - {phone.expected for phone in word.phones if phone.stress}
    return "".join(to_ipa(phone, 0 if phone in weak else None) for phone in word.with_errors())


def spell_stress(word: WordResult, vowel: int | None = None) -> str:
    """Such as "ba·NA·na". The stress is on the syllable of the phone `vowel`, or else where it belongs."""
    syllables = word.syllables
    if vowel is None:
        stressed = [syllable for syllable in syllables if syllable.stress == 1]
    else:
        stressed = [syllable for syllable in syllables if syllable.phone <= vowel][-1:]
    if all(syllable.text for syllable in syllables):
        return "·".join(s.text.upper() if s in stressed else s.text.lower() for s in syllables)
    return "/" + ".".join("ˈ" * (s in stressed) + s.ipa for s in syllables) + "/"


def _rounded(value: float, places: int) -> Decimal:
    """Halves go up, as a spreadsheet rounds the same figure in the gradebook."""
    return Decimal(f"{value:.8f}").quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP)


def percent(share: float) -> str:
    return f"{_rounded(100 * share, 0)}%"


def shown(value: float, measure: str = "score") -> str:
    if measure in ("rate", "completeness"):
        return percent(value)
    return str(_rounded(value, 1 if measure == "level" else 0))


def whole_level(score: float) -> int:
    """The level nearest to the one that is shown."""
    return int(_rounded(float(shown(score, "level")), 0))


def chances(posterior: Sequence[float]) -> list[int]:
    """Whole percentages, none of them certain. The chance of a range of levels is their sum."""
    return [min(int(_rounded(100 * chance, 0)), 99) for chance in posterior]


def findings(results: Iterable[Assessment]) -> list[list[tuple[WordResult, int]]]:
    """The serious, slight and doubtful words, each with how often it went wrong in that way, the commonest first.

    A word that went wrong in one way several times stands only under the worst of its headings.
    """
    alike: dict[tuple, list[WordResult]] = defaultdict(list)
    for word in (word for result in results for word in result.words):
        changes = tuple((error.phone, error.heard, error.stressed) for error in word.errors)
        alike[word.text.lower(), word.status, changes].append(word)
    lists: dict[str, list[tuple[WordResult, int]]] = {"serious": [], "slight": [], "doubtful": []}
    for words in alike.values():
        for heading, listed in lists.items():
            if found := [word for word in words if _heading(word) == heading]:
                listed.append((found[0], len(found)))
                break
    return [sorted(listed, key=lambda own: (-own[1], own[0].score or 0)) for listed in lists.values()]


def _heading(word: WordResult) -> str:
    """A word that most listeners may miss is not filed away, however small its errors."""
    mark = mark_of(word)
    return "serious" if mark in ("wrong", "replaced") or (word.errors and may_be_missed(word)) else mark


@dataclass(frozen=True)
class Piece:
    """A word in its running text."""

    word: Any
    index: int
    before: str  # punctuation that touches the word, and so stays on its line
    after: str
    gap: str  # the rest, up to the next piece
    breaks: int  # after the gap: 1 for a new line, 2 for a new paragraph


def running_text(text: str, words: Sequence[Any]) -> list[Piece]:
    """Each word with the punctuation around it. A word needs only its `text`."""
    gaps = _gaps(text, words)
    before, pieces = gaps[0].lstrip(), []
    for index, (word, between) in enumerate(zip(words, gaps[1:], strict=True)):
        following = words[index + 1] if index + 1 < len(words) else None
        parts = _GAP.fullmatch(between if following else between.rstrip() + " ")
        assert parts
        after, gap, next_before = parts.groups()
        pieces.append(Piece(word, index, before, after, gap, _breaks(between, following) if following else 0))
        before = next_before
    return pieces


def _gaps(text: str, words: Sequence[Any]) -> list[str]:
    """What stands before the first word, between the words and after the last."""
    gaps, end = [], 0
    for word in words:
        start = getattr(word, "text_start", None)
        if start is None:  # results of schema 1 have no offsets
            start = max(end, text.find(word.text, end))
        gaps.append(text[end:start])
        end = start + len(word.text)
    return [*gaps, text[end:]]


def _breaks(between: str, following: Any) -> int:
    """A line that ends within a sentence was only wrapped, so the page wraps it anew."""
    lines = between.count("\n")
    starts_a_turn = getattr(following, "status", None) == "unspoken"
    return min(lines, 2) if lines > 1 or starts_a_turn or _PHRASE_END.search(between) else 0
