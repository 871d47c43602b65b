"""Finds the speech that is not to be graded: a partner's turns, and all but the last whole reading of each clause.

A take is one reading of one clause. A search over the phones heard, which may go on to the next clause or jump to any
other, lists the takes in the order of the recording.
"""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from capl.alignment.edit_distance import SLIP, heard_phones, match_gains, stops_short, written_labels
from capl.alignment.graph import kernel
from capl.packs.sites import Form
from capl.text.words import Word

_CLAUSE_MARK = re.compile(r"[,;:—–]")
_CLAUSE_WORDS = 3  # a shorter stretch said again is a stumble, unless it is a whole sentence
_FRESH_START = 7  # phones; fewer are a stumble too
_PAUSE = 14  # frames from one peak to the next

# In the edit distance's units, where a phone that matches gains about 2.
_JUMP = 2.5  # to any clause but the next
_NO_PAUSE = 4.0  # at either end of a take
_BEAM = 40.0

_WHOLE = 0.7  # of a clause's phones, the least that a whole take has
_WHOLE_IF_LONG, _AS_LONG = 0.4, 0.8  # the same for one that lasts this share of the clause's longest take
_LEAST_GAIN = 0.3  # for each phone heard; other speech gains about 0
_AS_LIKE = 0.4  # of its gain: a reader's later take with less than this of their earlier one only resembles the text
_AS_FULL = 0.85  # and one with less than this of both its phones and its gain is only a part of it
_NEARLY_ALL = 0.25  # of its phones: so much of the text may be left out by a learner who speaks after a model


class Take(NamedTuple):
    clause: int
    first: int  # the phones heard
    end: int
    gain: float


class Aside(NamedTuple):
    """Frames that are not to be graded."""

    start: int
    end: int
    is_partner: bool


def clauses(text: str, words: Sequence[Word], is_own: Sequence[bool]) -> list[range]:
    """The stretches of words that a reader may say again whole. None runs over a sentence, a line or a turn."""
    gaps = [text[word.offset + len(word.text) : after.offset] for word, after in itertools.pairwise(words)]
    ends = [
        at + 1
        for at, gap in enumerate(gaps)
        if "\n" in gap or words[at].sentence != words[at + 1].sentence or is_own[at] != is_own[at + 1]
    ]
    found = []
    for start, end in itertools.pairwise([0, *ends, len(words)]):
        for at in range(start + _CLAUSE_WORDS, end - _CLAUSE_WORDS + 1):
            if at - start >= _CLAUSE_WORDS and _CLAUSE_MARK.search(gaps[at - 1]):
                found.append(range(start, start := at))
        found.append(range(start, end))
    return found


def find_asides(
    forms: Sequence[Sequence[Form]],
    is_own: Sequence[bool],
    log_probs: np.ndarray,
    is_one_voice: Callable[[slice, slice], bool],
) -> list[Aside]:
    """`forms` has the spoken words of each clause, and `is_own` whether the clause is the learner's.

    `is_one_voice` compares two stretches of frames.
    """
    heard, sizes = heard_phones(log_probs), [len(written_labels(own)) for own in forms]
    if not len(heard.frames):
        return []
    words, gaps = list(itertools.chain(*forms)), np.r_[_PAUSE, heard.frames[1:, 0] - heard.frames[:-1, 1], _PAUSE]
    edge_costs = _NO_PAUSE * (1 - gaps / _PAUSE).clip(min=0)
    gains = match_gains(words, heard)
    tries = _best_takes(gains, written_labels(words), np.cumsum([0, *sizes]), np.array(is_own), edge_costs)
    # A cut lies halfway between two phones' peaks.
    cuts = np.r_[0, (heard.frames[:-1, 1] + heard.frames[1:, 0]) // 2, len(log_probs)].tolist()

    def is_alike(*passes: Sequence[Take]) -> bool:
        return is_one_voice(*(slice(cuts[own[0].first], cuts[own[-1].end]) for own in passes))

    takes = [take for take in tries if take.gain >= _LEAST_GAIN * (take.end - take.first)]
    whole = _whole([take for take in takes if is_own[take.clause]], sizes, heard.frames)
    unwanted = {*_superseded(whole, tries, sizes, is_alike), *(take for take in takes if not is_own[take.clause])}
    if whole and (given_up := takes[-1]) != whole[-1] and given_up.clause <= whole[-1].clause == len(forms) - 1:
        # A fresh start after the whole text would lend its sounds to a word that was said badly.
        own = gains[given_up.first : given_up.end]
        if len(own) >= _FRESH_START and stops_short(own, written_labels(forms[given_up.clause])):
            unwanted.add(given_up)
    asides = []
    for is_unwanted, group in itertools.groupby(tries, unwanted.__contains__):
        if is_unwanted and (run := list(group)):
            # Each pass through the text is one aside, since the next may be in another voice.
            firsts = [run[0], *(take for last, take in itertools.pairwise(run) if take.clause <= last.clause)]
            edges = itertools.pairwise([*(cuts[take.first] for take in firsts), cuts[run[-1].end]])
            asides += [Aside(start, end, not any(is_own[own.clause] for own in run)) for start, end in edges]
    return asides


def _whole(takes: Sequence[Take], sizes: Sequence[int], frames: np.ndarray) -> list[Take]:
    """Few of a poor reader's phones are heard, but their take lasts as long as the others of its clause."""
    lengths = {take: frames[take.end - 1, 1] - frames[take.first, 0] for take in takes}
    longest = {take.clause: lengths[take] for take in sorted(takes, key=lengths.__getitem__)}
    return [
        take
        for take in takes
        if (take.end - take.first) / sizes[take.clause]
        >= (_WHOLE_IF_LONG if lengths[take] >= _AS_LONG * longest[take.clause] else _WHOLE)
    ]


def _held(takes: Sequence[Take], sizes: Sequence[int]) -> np.ndarray:
    """How many of their clauses' phones these takes have, and their gain."""
    return np.sum([(min(take.end - take.first, sizes[take.clause]), take.gain) for take in takes], axis=0)


def _superseded(
    takes: Sequence[Take], tries: Sequence[Take], sizes: Sequence[int], is_one_voice: Callable[..., bool]
) -> Iterator[Take]:
    """A pass is a run of whole `takes` that goes forward through the text. A later one wins, unless it holds less."""
    order = [take.clause for take in takes]
    reached = list(itertools.accumulate(order, max))
    # A reader who goes back for a moment, and then on from where they had been, leaves the clauses between as read.
    goes_on = [at for at in range(1, len(takes)) if order[at - 1] < reached[at - 1] < order[at]]
    starts = sorted({*goes_on, *(at for at in range(1, len(takes)) if order[at] <= order[at - 1])})
    graded_from = len(sizes)
    for start, end in reversed(list(itertools.pairwise([0, *starts, len(takes)]))):
        own = [take for take in takes[start:end] if take.clause < graded_from]
        # What it would take the place of: the last earlier take of each clause from its own first one on.
        earlier = {take.clause: take for take in takes[:start] if own and own[0].clause <= take.clause < graded_from}
        if rivals := sorted(earlier.values(), key=lambda take: take.first):
            last = max(take.clause for take in tries if take.first >= own[0].first and take.clause < graded_from)
            unread = sum(sizes[clause] for clause in earlier if clause > last)
            if is_one_voice(own, rivals):
                phones, gain = _held(own, sizes) / _held(rivals, sizes)
                holds_less = unread or gain < _AS_LIKE or max(phones, gain) < _AS_FULL
            else:
                holds_less = unread > _NEARLY_ALL * sum(sizes[clause] for clause in earlier)
            own = [] if holds_less else own
        yield from takes[start + len(own) : end]
        graded_from = own[0].clause if own else graded_from


def _best_takes(
    gains: np.ndarray, labels: np.ndarray, firsts: np.ndarray, is_own: np.ndarray, edge_costs: np.ndarray
) -> list[Take]:
    """`gains` is [heard phones, labels], and a clause has labels[firsts[clause] : firsts[clause + 1]].

    Speech between takes costs nothing, and so does passing over a partner's clause.
    """
    room, is_done = 4 * len(gains) + 1, False
    while not is_done:
        takes, inside = np.zeros((room, 5)), np.full((len(labels) + len(is_own), 4), -np.inf)
        waiting, latest = np.r_[0, np.full(len(is_own), -np.inf)], np.zeros(len(is_own) + 1, np.int64)
        work = (waiting, latest, inside, np.empty(4), np.empty(4))
        is_done, room = _find_takes(gains, labels, firsts, is_own, edge_costs, takes, *work), 4 * room
    found, take = [], latest[waiting.argmax()]
    while take:
        clause, first, end, gain, take = takes[int(take)].tolist()
        found.append(Take(int(clause), int(first), int(end), gain))
    return found[::-1]


@kernel()
def _find_takes(
    gains: np.ndarray,
    labels: np.ndarray,
    firsts: np.ndarray,
    is_own: np.ndarray,
    edge_costs: np.ndarray,
    takes: np.ndarray,  # each `Take` that ended well, and the row of the one before it; row 0 stands for none
    waiting: np.ndarray,  # the best score before each clause
    latest: np.ndarray,  # and that path's last take
    inside: np.ndarray,  # the best path up to each written phone: score, score on entry, first phone heard, take before
    diagonal: np.ndarray,  # two spare rows of that kind
    above: np.ndarray,
) -> bool:
    """False if `takes` has too few rows."""
    count, rows = len(is_own), 1
    for heard in range(len(gains)):
        best, best_take = -np.inf, 0
        for clause in range(count + 1):
            if waiting[clause] > best:
                best, best_take = waiting[clause], latest[clause]
        for clause in range(count):
            if not is_own[clause] and waiting[clause] > waiting[clause + 1]:
                waiting[clause + 1], latest[clause + 1] = waiting[clause], latest[clause]
        for clause in range(count - 1, -1, -1):
            entry, size = firsts[clause] + clause, firsts[clause + 1] - firsts[clause]
            jumps = best - _JUMP > waiting[clause]
            score = (best - _JUMP if jumps else waiting[clause]) - edge_costs[heard]
            if score > inside[entry, 0]:
                inside[entry, 0] = inside[entry, 1] = score
                inside[entry, 2], inside[entry, 3] = heard, best_take if jumps else latest[clause]
            for at in range(entry, entry + size + 1):
                if at > entry and diagonal[0] - SLIP > inside[at, 0]:  # the phone before was dropped
                    for column in range(4):
                        inside[at, column] = diagonal[column] - (0 if column else SLIP)
                for column in range(4):
                    above[column] = inside[at, column]
                inside[at, 0] -= SLIP  # the phone heard was added
                if at > entry:
                    matched = diagonal[0] + gains[heard, labels[at - clause - 1]]
                    if matched > inside[at, 0]:
                        for column in range(4):
                            inside[at, column] = diagonal[column] if column else matched
                    if inside[at - 1, 0] - SLIP > inside[at, 0]:
                        for column in range(4):
                            inside[at, column] = inside[at - 1, column] - (0 if column else SLIP)
                diagonal, above = above, diagonal
            path = inside[entry + size]
            score = path[0] - edge_costs[heard + 1]
            if score > waiting[clause + 1] and score > best - _BEAM:
                if rows == len(takes):
                    return False
                waiting[clause + 1], latest[clause + 1], take = score, rows, takes[rows]
                take[0], take[1], take[2], take[3], take[4] = clause, path[2], heard + 1, path[0] - path[1], path[3]
                rows += 1
    return True
