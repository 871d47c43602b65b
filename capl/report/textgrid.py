"""A result as a Praat TextGrid."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from capl.core.result import Assessment, Fluency, Prosody, SiteResult, WordResult
from capl.packs.pack import STRESS
from capl.report.account import other_speech
from capl.report.marks import change_symbols, spell_stress

Interval = tuple[float | None, float | None, str]

_STRESS_MARKS = {1: "ˈ", 2: "ˌ"}


def _without_overlap(intervals: Iterable[Interval]) -> list[tuple[float, float, str]]:
    """A tier holds one label at a time, so what overlaps or has no length joins its neighbour's label."""
    merged: list[tuple[float, float, str]] = []
    for start, end, label in sorted((i for i in intervals if i[0] is not None), key=lambda interval: interval[0] or 0):
        assert start is not None and end is not None
        if merged and (start < merged[-1][1] or start == end or merged[-1][0] == merged[-1][1]):
            before = merged.pop()
            start, end, label = before[0], max(end, before[1]), f"{before[2]}; {label}"
        merged.append((start, end, label))
    return [interval for interval in merged if interval[1] > interval[0]]


def _error(error: SiteResult, word: WordResult, accent: str) -> Interval:
    if error.type == STRESS:
        change = f"{spell_stress(word, error.phone)} → {spell_stress(word, error.stressed)}"
    else:
        change = " → ".join(sounds or "∅" for sounds in change_symbols(error, word, accent))
    remarks = ", ".join(filter(None, (error.severity, "doubtful" * (not error.sure))))
    return error.start, error.end, f"{error.type}: {change}" + (f" ({remarks})" if remarks else "")


def _word(word: WordResult) -> Interval:
    return word.start, word.end, " ".join(word.text.split()) + " (replaced)" * (word.status == "replaced")


def _syllables(word: WordResult) -> Iterator[Interval]:
    """In the word's own letters where they spell it, with IPA's marks for the expected stress."""
    starts = [syllable.phone for syllable in word.syllables]
    for syllable, end in zip(word.syllables, [*starts[1:], len(word.phones)], strict=False):
        mark = _STRESS_MARKS.get(syllable.stress, "") if len(starts) > 1 else ""
        yield word.phones[syllable.phone].start, word.phones[end - 1].end, mark + (syllable.text or syllable.ipa)


def _pauses(fluency: Fluency) -> Iterator[Interval]:
    yield from ((pause.start, pause.end, "misplaced pause" if pause.misplaced else "pause") for pause in fluency.pauses)
    yield from ((hesitation.start, hesitation.end, hesitation.kind) for hesitation in fluency.hesitations)


def _intonation(prosody: Prosody, words: Sequence[WordResult]) -> Iterator[Interval]:
    """Each sentence's last word has its direction, and a comment stands on the last word that it concerns."""
    labels: list[tuple[int, str]] = [(ending.word, ending.direction) for ending in prosody.endings if ending.direction]
    labels += [(comment.last, comment.kind.replace("_", " ")) for comment in prosody.comments]
    yield from ((words[index].start, words[index].end, label) for index, label in labels)


def to_textgrid(result: Assessment) -> str:
    from praatio import textgrid

    tiers: dict[str, Iterable[Interval]] = {
        "words": map(_word, result.words),
        "phones": [(phone.start, phone.end, phone.expected) for word in result.words for phone in word.phones],
        "errors": [_error(error, word, result.accent) for word in result.words for error in word.errors],
        "extra": [(span.start, span.end, "extra") for span in other_speech(result)]
        + [(span.start, span.end, "not graded") for span in result.ungraded],
        "syllables": [interval for word in result.words for interval in _syllables(word)],
        "pauses": _pauses(result.fluency) if result.fluency else (),
        "intonation": _intonation(result.prosody, result.words) if result.prosody else (),
    }
    grid = textgrid.Textgrid(0, result.duration)
    for name, intervals in tiers.items():
        grid.addTier(textgrid.IntervalTier(name, _without_overlap(intervals), 0, result.duration))
    with TemporaryDirectory() as folder:  # praatio writes only to a path
        path = Path(folder) / "result.TextGrid"
        grid.save(str(path), "long_textgrid", includeBlankSpaces=True)
        return path.read_text("utf-8")
