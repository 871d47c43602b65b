"""A manuscript's pronunciation sheet, for the terminal and as a page."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from rich.console import Group, RenderableType
from rich.text import Text

from capl.analysis.words.script import ScriptCheck, ScriptWord, SheetEntry
from capl.report.account import reason_text
from capl.report.marks import percent
from capl.report.pages import render
from capl.report.terminal import plain, table
from capl.report.wording import Wording

_UNDERSTOOD = (
    "“Understood” estimates the share of listeners who would get the word in this accent. It comes from the text alone."
)

Stretch = tuple[str, ScriptWord | None]  # of a paragraph: a word to mark, a run of unchecked ones, or the text between


def paragraphs(check: ScriptCheck) -> Iterator[list[Stretch]]:
    """The whole manuscript as it was written."""
    groups = [list(own) for _, own in itertools.groupby(check.words, lambda word: word.paragraph)]
    # A paragraph starts on the line of its first word, so that it keeps an opening quotation mark or bullet.
    starts = [0]
    for before, own in itertools.pairwise(groups):
        line_break = check.text.rfind("\n", before[-1].text_end, own[0].text_start)
        starts.append(line_break + 1 if line_break >= 0 else own[0].text_start)
    for words, start, end in zip(groups, starts, [*starts[1:], len(check.text)], strict=True):
        stretches: list[Stretch] = []
        for first, last in _marked_runs(words):
            stretches.append((check.text[start : first.text_start], None))
            stretches.append((check.text[first.text_start : last.text_end], first))
            start = last.text_end
        yield [*stretches, (check.text[start:end].rstrip(), None)]


def _marked_runs(words: list[ScriptWord]) -> Iterator[tuple[ScriptWord, ScriptWord]]:
    for is_unchecked, group in itertools.groupby(words, lambda word: word.status == "unchecked"):
        run = list(group)
        yield from [(run[0], run[-1])] if is_unchecked else ((word, word) for word in run if word.risky)


def sections(check: ScriptCheck, say: Wording) -> list[tuple[str, list[SheetEntry]]]:
    def title(entry: SheetEntry) -> str:
        if entry.word.heard_as:
            return say("Traps: a slip makes another word")
        return say("Guessed: check how these are said") if entry.word.guessed else say("Other words to rehearse")

    return [(name, list(entries)) for name, entries in itertools.groupby(check.sheet, title)]


def beat(word: ScriptWord) -> list[tuple[str, bool]]:
    """Each syllable and whether it is the stressed one: in the word's letters, or in IPA where they do not spell it."""
    if word.stressed is None:
        return []
    is_spelled = all(syllable.text for syllable in word.syllables)
    texts = [syllable.text.lower() if is_spelled else syllable.ipa for syllable in word.syllables]
    return [(text, index == word.stressed) for index, text in enumerate(texts)]


def _summary(check: ScriptCheck, say: Wording) -> str:
    different = {(word.text.casefold(), word.ipa) for word in check.words if word.status == "checked"}
    return say("{risky} of {total} different words need care.", risky=len(check.sheet), total=len(different))


def script_page(check: ScriptCheck, say: Wording, template: str = "script.html") -> str:
    """The template "manuscript.html" gives the same sheet as a fragment."""
    say = replace(say, accent=check.accent)
    parts = {"summary": _summary(check, say), "sections": sections(check, say), "paragraphs": list(paragraphs(check))}
    return render(template, say, beat=beat, understood=say(_UNDERSTOOD), **parts)


def _stress_text(word: ScriptWord) -> str:
    """Capitals show the stress without colour. IPA has none, so there it takes brackets."""
    is_spelled = all(syllable.text for syllable in word.syllables)
    return "-".join((text.upper() if is_spelled else f"[{text}]") if strong else text for text, strong in beat(word))


def _row(entry: SheetEntry, say: Wording) -> list[object]:
    word = entry.word
    name = " ".join(word.text.split()) + (f" ×{len(entry.places)}" if len(entry.places) > 1 else "")
    why = "; ".join(reason_text(reason, say) for reason in word.reasons)
    return [plain(name, "yellow"), f"/{word.ipa}/", _stress_text(word), percent(word.intelligibility or 0), why]


def _paragraph_text(stretches: list[Stretch], say: Wording) -> Text:
    def shown(text: str, word: ScriptWord | None) -> Text:
        if not word:
            return plain(text)
        return plain(f"*{text}*", "yellow") if word.risky else plain(f"{text} [{say('unchecked')}]", "dim")

    return Text().join(shown(*stretch) for stretch in stretches)


def script_text(check: ScriptCheck, say: Wording) -> RenderableType:
    say = replace(say, accent=check.accent)
    parts: list[RenderableType] = [plain(_summary(check, say), "bold"), plain(say.reference(), "dim")]
    columns = [say("Word"), say("Say"), say("Stress"), say("Understood"), say("Why")]
    for title, entries in sections(check, say):
        parts += ["", table(columns, (_row(entry, say) for entry in entries), title)]
    parts += ["", plain(say("Your manuscript"), "bold")]
    for stretches in paragraphs(check):
        parts += [_paragraph_text(stretches, say), ""]
    parts += [plain(say(_UNDERSTOOD), "dim"), ""]
    counts = ([name, count, say.title(name)] for name, count in check.sites.items())
    return Group(*parts, table([say("Error"), say("Places"), ""], counts, say("Where each error could occur")))
