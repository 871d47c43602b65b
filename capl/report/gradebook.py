"""The gradebook: a row for each student, and each week's figures in columns. Also its part to import."""

from collections.abc import Iterator, Sequence

from capl.core.names import listed
from capl.core.progress import say as tell
from capl.core.result import SpeakerSummary
from capl.core.students import EMAIL_HEADER, ID_HEADER
from capl.corpus.tables import column_name
from capl.report.course import Homework, Name, Week, differ, roster
from capl.report.marks import SHOWN_PRIORITIES, percent
from capl.report.wording import Wording, failure_reasons

_FIGURES = ("level", "score", "pronunciation", "fluency", "prosody", "completeness")
_IMPORTED = ("score", "pronunciation")
_OWN_FIGURES = {f"capl {measure}": measure for measure in ("level", "score", "pronunciation")}


def gradebook_rows(weeks: Sequence[Week], say: Wording, translated: bool = False) -> Iterator[list[object]]:
    """Missing homework is blank. The headings are the names that programs read, unless they are `translated`."""
    columns = {(week, column): title for week in weeks for column, title in _columns(week, weeks, say).items()}
    headings = [f"{week.name} {title if translated else column}" for (week, column), title in columns.items()]
    of_roster = _roster_cells(weeks)
    # The class list's own columns come first, since a course system finds its students by them.
    headers = list({own: None for cells in of_roster.values() for own in cells if column_name(own) != "speaker"})
    yield [*headers, "speaker", *headings]
    for name in roster(weeks):
        cells = {week: _cells(week.homework[name], week, say) for week in weeks if name in week.homework}
        cells |= {week: {"note": say("not on the class list")} for week in weeks if not week.lists(name)}
        figures = [cells.get(week, {}).get(column) for week, column in columns]
        yield [*map(of_roster.get(name, {}).get, headers), name, *figures]


def _roster_cells(weeks: Sequence[Week]) -> dict[Name, dict[str, str]]:
    cells: dict[Name, dict[str, str]] = {}
    for name, student in (entry for week in weeks for entry in week.students.items() if entry[1].columns):
        cells[name] = cells.get(name, {}) | student.columns
    return cells


def import_rows(weeks: Sequence[Week], out_of: float) -> Iterator[list[object]]:
    """Moodle rejects a whole file for one row that it cannot place, and Canvas for a class list's columns out of order.

    Neither rescales a mark.
    """
    of_roster = _roster_cells(weeks)
    latest = [own.columns for week in weeks for own in week.students.values() if own.columns][-1:]
    headers = list(latest[0]) if latest else ["speaker"]
    needed = _finding_column(headers, list(of_roster.values()))
    columns = [(week, own) for week in weeks for own in (*_IMPORTED, *(("grade", "comment") * week.is_reviewed))]
    yield [*headers, *(f"{week.name} {own}" for week, own in columns)]
    left_out = []
    for name in roster(weeks):
        cells = of_roster.get(name, {}) if latest else {"speaker": name or ""}
        if cells.get(needed):
            yield [*map(cells.get, headers), *(_mark(week.homework.get(name), own, out_of) for week, own in columns)]
        else:
            left_out.append(name or "")
    if left_out:
        tell(f"left out of the file to import, since the roster has no {needed} for them: {listed(left_out, None)}")


def _finding_column(headers: Sequence[str], students: Sequence[dict[str, str]]) -> str:
    """The one by which the system finds a student: the email address, or else the first id, or else the name."""
    filled = [header for header in headers if any(own.get(header) for own in students)]
    addresses = [header for header in filled if EMAIL_HEADER.fullmatch(column_name(header))]
    ids = [header for header in filled if ID_HEADER.fullmatch(column_name(header)) and header != "Student"]
    return [*addresses, *ids, *filled, *headers][0]


def _mark(homework: Homework | None, column: str, out_of: float) -> object:
    if not homework or column not in _IMPORTED:
        return homework and getattr(homework.teacher, column)
    figure = homework.figure(column)
    return None if figure is None else round(figure * out_of / 100, 2)


def _columns(week: Week, weeks: Sequence[Week], say: Wording) -> dict[str, str]:
    """Each with its heading in the pages' language."""
    columns = {measure: say.measure(measure) for measure in _FIGURES}
    columns |= {"note": say("Note"), "priorities": say("Practise first")}
    if differ(weeks, "scale"):
        columns["models"] = say("Models")
    if differ(weeks, "accent"):
        columns["accent"] = say("Accent")
    if week.is_reviewed:
        columns |= {"grade": say("Grade"), "comment": say("Comment")}
        columns |= {name: say("{figure} by capl alone", figure=say.measure(own)) for name, own in _OWN_FIGURES.items()}
    return columns


def _cells(homework: Homework, week: Week, say: Wording) -> dict[str, object]:
    return {
        **{measure: homework.figure(measure) for measure in _FIGURES},
        **{column: homework.own_figure(measure) for column, measure in _OWN_FIGURES.items()},
        "note": "; ".join(_notes(homework, week, say)),
        "priorities": "; ".join(_priorities(homework.summary, say)) if homework.summary else None,
        "models": week.scale,
        "accent": week.accent,
        "grade": homework.teacher.grade,
        "comment": homework.teacher.comment,
    }


def _priorities(summary: SpeakerSummary, say: Wording) -> Iterator[str]:
    for priority in summary.priorities[:SHOWN_PRIORITIES]:
        own = summary.error_rates[priority.type]
        rate, low, high = (percent(share or 0) for share in (own.rate, own.low, own.high))
        yield f"{say.title(priority.type)} {rate} ({low}–{high})"


def _notes(homework: Homework, week: Week, say: Wording) -> Iterator[str]:
    if week.is_unlisted(homework.speaker):
        yield say("not on the class list")
    if any(homework.speaker in names for names in week.same_audio):
        yield say("same audio as another student")
    if any(result.transcribed for result in homework.results):
        yield say("free speech")
    if homework.late:
        yield say("late")
    if homework.too_short:
        yield say("too short to judge")
    if homework.poor:
        yield say("noise or echo")
    others = [own for own in homework.failures if own.code == "audio_undecodable" and "file" in own.details]
    yield from (say("not a recording: {file}", file=own.details["file"]) for own in others)
    if failed := [own for own in homework.failures if own not in others]:
        yield say("failed: {count}", count=len(failed))
        yield from () if homework.results else failure_reasons(failed, say)
    if homework.uncounted:
        yield say("takes not counted: {count}", count=len(homework.uncounted))
    if homework.changed_words:
        yield say("words corrected: {count}", count=len(homework.changed_words))
    if homework.teacher.level:
        yield say("level set by the teacher")
