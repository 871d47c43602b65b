"""What a week's overview says about the class as a whole."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from capl.core.result import Assessment
from capl.core.summary import Rate
from capl.packs.pack import Pack
from capl.report.course import Week
from capl.report.homework import Homework
from capl.report.marks import SHOWN_PRIORITIES, is_serious
from capl.report.notation import whole_level
from capl.report.progress import pooled_rates

_HARDEST = 12


@dataclass
class WordRecord:
    text: str
    readings: int = 0
    wrong: int = 0
    serious: int = 0
    types: Counter[str] = field(default_factory=Counter)


def hardest_words(results: Sequence[Assessment]) -> list[WordRecord]:
    records: dict[str, WordRecord] = {}
    for word in (word for result in results for word in result.words if word.counts_toward_rates):
        record = records.setdefault(word.text.lower(), WordRecord(word.text))
        record.readings += 1
        record.wrong += bool(word.errors)
        record.serious += any(map(is_serious, word.errors))
        record.types.update(error.type for error in word.errors)
    # A serious error counts twice. Two more readings are counted as right, so that one slip does not head the list.
    ranked = sorted(records.values(), key=lambda record: -(record.wrong + record.serious) / (record.readings + 2))
    return [record for record in ranked if record.wrong > 1][:_HARDEST]


def class_priorities(week: Week) -> list[tuple[str, list[str | None]]]:
    """The errors that most students have among their first priorities, each with those students.

    In a mixed class, several packs' errors of one title are one error.
    """
    students: dict[str, list[str | None]] = {}
    types: dict[str, str] = {}
    for rank in range(SHOWN_PRIORITIES):  # of two errors that as many have, the one ranked higher leads
        for name, homework in week.homework.items():
            for priority in homework.summary.priorities[rank : rank + 1] if homework.summary else ():
                students.setdefault(types.setdefault(priority.title, priority.type), []).append(name)
    return sorted(students.items(), key=lambda item: -len(item[1]))[:SHOWN_PRIORITIES]


@dataclass(frozen=True)
class PackRates:
    """The students who were assessed with one pack, and the errors that they made, the commonest first."""

    pack: Pack
    students: list[Homework]
    rates: dict[str, Rate]


def class_rates(week: Week) -> list[PackRates]:
    groups = []
    for pack in week.packs:
        students = [homework for homework in week.assessed.values() if homework.diagnoser.pack.l1 == pack.l1]
        if rates := pooled_rates(students):
            groups.append(PackRates(pack, students, rates))
    return groups


def level_counts(week: Week) -> list[int]:
    """How many students lie nearest each of the five levels, of those who read enough."""
    scores = [own.figure("level") for own in week.homework.values() if not own.too_short]
    levels = Counter(whole_level(score) for score in scores if score)
    return [levels[level] for level in range(1, 6)]
