"""Results as coloured text."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from capl.analysis.stored_words import pronunciation_score
from capl.core.result import Assessment, Rate, WordResult
from capl.report import account, marks
from capl.report.marks import percent, shown
from capl.report.wording import Wording

# Every other mark is red.
_STYLES = {"": "green", "slight": "", "doubtful": "", "skipped": "yellow", "unheard": "dim", "unspoken": "dim"}
_STYLES |= {"unsure": "dim"}
_SIGNS = {"serious": ("! ", ""), "wrong": ("! ", ""), "slight": ("", "dim"), "doubtful": ("? ", "dim italic")}


def plain(text: object, style: str = "") -> Text:
    """Users' text, with no markup and no control characters that a terminal would obey."""
    return Text("".join(" " if unicodedata.category(c) == "Cc" and c != "\n" else c for c in str(text)), style)


def table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> Table:
    made = Table(box=None, title=title and plain(title, "bold"), title_justify="left", pad_edge=False)
    for column in columns:
        made.add_column(plain(column), overflow="fold")
    for row in rows:
        made.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in row))
    return made


def render(content: RenderableType, colour: bool) -> str:
    console = Console(color_system="auto" if colour else None, width=None if colour else 150)
    with console.capture() as captured:
        console.print(content)
    return "".join(line.rstrip() + "\n" for line in captured.get().splitlines())


def _word_row(word: WordResult, say: Wording) -> list[object]:
    mark = marks.mark_of(word)
    colour = _STYLES.get(mark, "red")
    remarks = [plain(account.not_read(word, say), colour)] if word.status != "read" or word.doubtful else []
    for error in marks.serious_first(word.errors):
        sign, style = _SIGNS[marks.kind_of(error)]
        remarks.append(plain(f"{sign}{say.change(error, word)} ({error.type})", style))
    if together := account.altogether(word, say):
        remarks.append(plain(together))
    if marks.may_be_missed(word):
        why = account.further_reasons(word, say)[:1]
        remarks.append(plain(": ".join([say.mark("missable"), *why]), "yellow"))
    if word.guessed and word.status == "read":
        remarks.append(plain(say("its pronunciation was guessed"), "dim"))
    expected = f"/{marks.expected_ipa(word)}/" if word.phones and mark != "unspoken" else ""
    score = "-" if word.score is None else shown(word.score)
    return [plain(word.text, colour), expected, score, Text("\n").join(remarks)]


def _words(result: Assessment, say: Wording) -> Iterator[RenderableType]:
    if result.transcribed:
        yield plain(result.text)
    yield table([say("Word"), say("Expected"), say("Score"), say("Errors")], (_word_row(w, say) for w in result.words))
    kinds = {marks.kind_of(error) for word in result.words for error in word.errors}
    yield from (plain(_SIGNS[kind][0] + say.mark(kind), "dim") for kind in ("serious", "doubtful") if kind in kinds)
    if spans := account.other_speech(result):
        yield plain(f"{say('Speech that is not in the text')}: {account.times(spans)}")
    yield from map(plain, account.graded_part(result, say))


def _delivery(result: Assessment, say: Wording) -> Iterator[RenderableType]:
    if not (measured := account.pace(result, say)):
        return
    yield from ("", plain(say("Pace and pauses"), "bold"))
    pauses, arrows = account.pauses_by_word(result), account.arrows_by_word(result)
    if pauses or arrows:
        line = Text()
        for piece in marks.running_text(result.text, result.words):
            line += plain(f"{piece.before}{piece.word.text}{piece.after}") + plain(arrows.get(piece.index, ""), "cyan")
            if pause := pauses.get(piece.index):
                sign, style = (account.MISPLACED_PAUSE, "red") if pause.misplaced else (account.PAUSE, "dim")
                line += plain(f" {sign}", style)
            line += plain(re.sub(r"\s+", " ", piece.gap))
        yield line
    yield from map(plain, ["; ".join(measured), *account.delivery_advice(result, say)])


def _rates(result: Assessment, say: Wording) -> RenderableType:
    def row(name: str, rate: Rate) -> list[object]:
        estimate, low, high = (percent(own or 0) for own in (rate.rate, rate.low, rate.high))
        style, marked = "bold" if name in made else "dim", f"{rate.errors}/{rate.sites}"
        return [plain(name, style), estimate, f"{low}–{high}", marked, say.title(name)]

    made = marks.errors_made(result.error_rates)
    rows = [row(name, rate) for name, rate in result.error_rates.items() if rate.sites]
    return table([say("Error rates"), "", say("Likely range"), say("Marked"), ""], rows)


def _standing(result: Assessment, say: Wording) -> Iterator[RenderableType]:
    if incomplete := say.incomplete(result.completeness):
        yield plain(incomplete, "bold yellow")
    if result.completeness is not None:
        yield plain(f"{say.measure('completeness')}: {shown(result.completeness, 'completeness')}", "bold")
    scores = {
        say("Pronunciation score"): pronunciation_score(result),
        say.measure("fluency"): result.fluency.score if result.fluency else None,
        say.measure("prosody"): result.prosody.score if result.prosody else None,
    }
    yield from (plain(f"{name}: {shown(own)} / 100", "bold") for name, own in scores.items() if own is not None)
    if level := result.intelligibility:
        yield plain(f"{say('Intelligibility level')}: {shown(level.score, 'level')} / 5", "bold")
        yield from map(plain, [say.level(level.score), say.certainty(level), *say.cautions(level)])
        yield plain(say(level.source), "dim")


def _priorities(result: Assessment, say: Wording) -> Iterator[RenderableType]:
    yield plain(say("Practise first"), "bold")
    for rank, priority in enumerate(result.priorities[: marks.SHOWN_PRIORITIES], 1):
        yield plain(f"{rank}. {say.title(priority.type)}: {', '.join(priority.words)}", "cyan")
        yield plain(f"   {say.advice(priority.type)}")
    if not result.priorities:
        yield plain(say.nothing_to_practise(result.error_rates, result.words))


def assessment_text(result: Assessment, say: Wording) -> RenderableType:
    """The verdict comes last, where it stays on the screen."""
    say = replace(say, accent=result.accent)
    name = [plain(result.speaker, "bold")] if result.speaker else []
    notes = [plain(note, "dim") for note in (say.reference(), say.neutral(result.l1), *map(say, result.notes)) if note]
    details = [*_words(result, say), *_delivery(result, say), "", _rates(result, say)]
    return Group(*name, *details, "", *_standing(result, say), "", *_priorities(result, say), *notes)
