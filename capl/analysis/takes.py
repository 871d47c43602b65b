"""Decides what counts when a speaker hands in several takes of one text.

The last whole take counts alone, unless an earlier one holds more. Where none is whole, the takes are joined, and
each word counts once. Takes are in the order of their ids, since a file's date does not survive a copy.
"""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from capl.analysis.stored_words import completeness_of, pronunciation_score, rates_with, scored_share
from capl.core.result import Assessment, WordResult

Words = frozenset[int]  # indices into a result's words

_WHOLE = 0.95  # of the text: a take that reaches over this much is whole, so a clipped last word does not spoil it
_NEARLY = 0.85  # a take with less than this of another's words, and nothing of its own, is a false start
_STRAY = 2  # words: parts that share no more than this meet there, and one of them only seems to hold those


class _Take(NamedTuple):
    position: int  # among the results
    id: str | None
    text: Words  # all of them
    to_read: Words
    said: Words
    unheard: Words
    held: Words  # those that were read in the stretch that the take is really of
    scores: tuple[float, ...]

    @property
    def stretch(self) -> Words:
        return frozenset(range(min(self.held), max(self.held) + 1)) if self.held else frozenset()

    @property
    def is_whole(self) -> bool:
        wanted = len(self.to_read)
        reach = sum(min(self.said) <= index <= max(self.said) for index in self.to_read) if self.said else 0
        return reach >= _WHOLE * wanted and len(self.said) >= _NEARLY * wanted

    def is_false_start_of(self, other: "_Take") -> bool:
        return self.held <= other.said and len(self.held) < _NEARLY * len(other.held)


def in_natural_order(name: str | None) -> tuple[str, str]:
    """A sort key that puts "take 2" before "take 10"."""
    return re.sub(r"\d+", lambda number: number.group().zfill(20), (name or "").casefold()), name or ""


def counted_words(results: Iterable[Assessment]) -> dict[int, Words]:
    """The words that count of each result that does not count whole, by its position. None may count at all.

    Recordings with no speaker may be different people's, so they all count. So does all free speech.
    """
    groups: dict[tuple[str, int], list[tuple[int, str | None, list[tuple[str, float]]]]] = defaultdict(list)
    for position, result in enumerate(results):
        if result.speaker is not None and not result.transcribed:
            text = hash(tuple(word.text.casefold() for word in result.words))
            groups[result.speaker, text].append(
                (position, result.id, [(word.status, word.score or 0) for word in result.words])
            )
    counted: dict[int, frozenset[int]] = {}
    for takes in ([_take(*own) for own in group] for group in groups.values() if len(group) > 1):
        for same_lines in _by_lines(sorted(takes, key=lambda take: in_natural_order(take.id))):
            chosen = _choose(same_lines)
            words = {take: chosen.get(take, frozenset()) for take in same_lines}
            counted |= {take.position: own for take, own in words.items() if own != take.text}
    return counted


def _take(position: int, name: str | None, words: Sequence[tuple[str, float]]) -> _Take:
    statuses, scores = zip(*words, strict=True)
    to_read = frozenset(index for index, status in enumerate(statuses) if status != "unspoken")
    said = frozenset(index for index in to_read if statuses[index] in ("read", "replaced"))
    unheard = frozenset(index for index in to_read if statuses[index] == "unheard")
    # The stretch in which the words read most outnumber those skipped. A word beyond it matched by chance.
    totals = [0, *itertools.accumulate({"read": 2, "skipped": -1}.get(status, 0) for status in statuses)]
    lows = list(itertools.accumulate(totals, min))
    end = max(range(len(totals)), key=lambda at: totals[at] - lows[at])
    held = frozenset(index for index in range(totals.index(lows[end]), end) if statuses[index] == "read")
    return _Take(position, name, frozenset(range(len(statuses))), to_read, said, unheard, held, scores)


def _by_lines(takes: Sequence[_Take]) -> list[list[_Take]]:
    """A student who reads each role of a dialogue in turn reads different lines, which are not takes of each other."""
    groups: list[list[_Take]] = []
    for take in takes:
        if same := next((own for own in groups if 2 * len(own[0].to_read & take.to_read) > len(take.to_read)), None):
            same.append(take)
        else:
            groups.append([take])
    return groups


def _choose(takes: Sequence[_Take]) -> dict[_Take, Words]:
    most = max(len(take.said) for take in takes)
    if whole := [take for take in takes if take.is_whole and len(take.said) >= _WHOLE * most]:
        return {whole[-1]: whole[-1].text}
    tries = [take for take in reversed(takes) if not any(map(take.is_false_start_of, takes))]
    chosen: dict[_Take, Words] = {}
    free = set(takes[0].text)
    for index in sorted(free):
        holders = [take for take in tries if index in take.held]
        if len(holders) > 1 and len(holders[0].held & holders[1].held) <= _STRAY:
            holders.sort(key=lambda take: -take.scores[index])
        # Failing those, one that tried the word, or lost it to a cut, or passed over it.
        others = (take for kind in ("said", "unheard", "stretch") for take in tries if index in getattr(take, kind))
        if owners := [*holders, *others]:
            chosen[owners[0]] = chosen.get(owners[0], frozenset()) | {index}
            free.remove(index)
    # A word that no take reaches is skipped once: in the part that it follows, or else in the first.
    parts = sorted(chosen, key=lambda take: min(chosen[take])) or [takes[-1]]
    for index in sorted(free):
        owner = next((take for take in parts if index - 1 in chosen.get(take, ())), parts[0])
        chosen[owner] = chosen.get(owner, frozenset()) | {index}
    return chosen


def part_of(result: Assessment, words: Words) -> Assessment:
    """The result as if only these words had been set. It needs its sites, to take the others' out of the rates."""
    kept = tuple(word if index in words else _unspoken(word) for index, word in enumerate(result.words))
    share = scored_share(result.words)
    score = round(result.score / share * scored_share(kept), 1) if result.score and share else result.score
    part = replace(result, words=kept, error_rates=rates_with(result, kept), completeness=completeness_of(kept))
    return replace(part, score=score, pronunciation=pronunciation_score(result))


def _unspoken(word: WordResult) -> WordResult:
    return replace(word, status="unspoken", score=None, intelligibility=None, errors=(), sites=(), reasons=())


def counted_results(
    read: Callable[[], Iterable[Assessment]], with_sites: Callable[[Assessment], Assessment]
) -> Iterator[Assessment]:
    """What counts of the results that `read` gives. It is called twice, so that one result is in memory at a time."""
    counted = counted_words(read())
    for position, result in enumerate(read()):
        if position not in counted:
            yield result
        elif counted[position]:
            yield part_of(with_sites(result), counted[position])
