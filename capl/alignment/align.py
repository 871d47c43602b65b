"""Aligns a reading: Viterbi finds what was read and when, then forward-backward weighs each site of each word."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from capl.alignment.affixes import with_affixes_said
from capl.alignment.boundaries import refine_spans
from capl.alignment.cutting import cut_reading
from capl.alignment.edit_distance import TextMatch, match_text
from capl.alignment.evidence import Evidence, weigh
from capl.alignment.network import EXTRA, Place, build_network, form_graph
from capl.alignment.paths import REACH, BestPath
from capl.alignment.timing import position_spans, token_spans
from capl.audio.conditions import Conditions
from capl.core.costs import Costs
from capl.core.emissions import Emissions
from capl.core.phones import BLANK, position_count
from capl.packs.sites import Form, SiteFinder, usual_forms
from capl.text.words import Word

SHORT_TEXT = 4  # words; fewer give too little evidence to tell another text from a heavy accent

_FORGIVING_COST = 0.5  # of a phone that only the canonical head hears
_SKIP_IN_POOR_ROOM = 2.0  # for each phone and unit of degradation: a room hides phones, and must cost no completeness
_UNREAD_PHONES = 10  # a reading that leaves more of the text than this has stopped early


@dataclass(frozen=True)
class SpokenWord:
    word: int  # an index into the written words
    form: Form
    spans: np.ndarray  # [positions, 2]: start and end, in frames
    evidence: Evidence  # of every change, however slight
    canonical: Evidence  # from the head that forgives an accent

    @property
    def start(self) -> float:
        return float(self.spans[0, 0])

    @property
    def end(self) -> float:
        return float(self.spans[-1, 1])


@dataclass(frozen=True)
class Alignment:
    spoken: tuple[SpokenWord, ...]  # skipped words have none
    extra: tuple[tuple[float, float], ...]  # in frames
    match: TextMatch  # how like the text the recording is
    unheard: frozenset[int] = frozenset()  # the written words that the recording lost; they are not in `spoken`


def is_short(words: Sequence[Word]) -> bool:
    return sum(not word.optional for word in words) < SHORT_TEXT


def align(
    words: Sequence[Word],
    finder: SiteFinder,
    sound: Emissions,
    silent: np.ndarray,
    costs: Costs,
    spectrum: np.ndarray | None = None,
) -> Alignment:
    """`silent` is [frames]. Without the `spectrum` of the same speech, phones' times come from its peaks alone."""
    forms = [[] if word.optional else own for word, own in zip(words, usual_forms(words, finder), strict=True)]
    match = match_text([form for own in forms for form in own], sound.canonical)
    # Where a reader starts late or stops early, the rest of the text would offer their sounds cheaper places.
    begun = len(words) - _words_reached(forms[::-1], match, match.written - match.begun + _UNREAD_PHONES)
    unbegun = [replace(word, optional=True, readings=()) for word in words[:begun]]
    offered = [*unbegun, *words[begun : max(begun + 1, _words_reached(forms, match, match.reached))]]
    spoken, extra = _align(offered, finder, sound, silent, costs, spectrum)
    if not spoken and is_short(words) and sound.log_probs.argmax(axis=1).any():
        # Something was said, so it was a poor try at these few words.
        spoken, extra = _align(words, finder, sound, silent, replace(costs, skip_phone=math.inf), spectrum)
    if any(part.form.pronunciation.spelling not in _spellings(forms[part.word]) for part in spoken):
        # A label was read out, or a number in another way, so the usual reading understates the match.
        parts = {word: [part.form for part in own] for word, own in itertools.groupby(spoken, lambda part: part.word)}
        match = match_text([form for at, own in enumerate(forms) for form in parts.get(at, own)], sound.canonical)
    return Alignment(spoken, extra, match)


def _spellings(forms: Sequence[Form]) -> list[str]:
    return [form.pronunciation.spelling for form in forms]


def _words_reached(forms: Sequence[Sequence[Form]], match: TextMatch, matched: int) -> int:
    reach = max(matched, match.heard)  # the last words may have been said too badly to match
    if match.written - reach <= _UNREAD_PHONES:
        return len(forms)
    ends = np.cumsum([sum(len(form.pronunciation.phones) for form in own) for own in forms])
    return int(np.searchsorted(ends, reach)) + 1


def _align(
    words: Sequence[Word],
    finder: SiteFinder,
    sound: Emissions,
    silent: np.ndarray,
    costs: Costs,
    spectrum: np.ndarray | None,
) -> tuple[tuple[SpokenWord, ...], tuple[tuple[float, float], ...]]:
    surcharge = _SKIP_IN_POOR_ROOM * Conditions.heard(sound.room).degradation
    pieces, places = [], []
    for text, frames in cut_reading(words, sound.log_probs):
        pieces.append((network := build_network(words[text], finder, costs, surcharge), frames))
        places += [own._replace(word=own.word + text.start) for own in network.places]
    path = BestPath.find(pieces, places, _either_head(sound, costs), silent, costs)
    spans = token_spans(path.onsets, path.ends, path.place, silent)
    if spectrum is not None:
        spans = refine_spans(spans, path.onsets, path.phones, spectrum)
    # The two heads' peaks differ by a frame or two, so one's bounds for a word would cut off the other's phones.
    canonical_path = BestPath.find(pieces, places, sound.canonical, silent, costs)
    canonical_windows = {places[at][:3]: canonical_path.window(own) for at, own in canonical_path.runs() if at != EXTRA}

    heard: dict[int, SpokenWord] = {}
    extra = []
    for index, tokens in path.runs():
        if index == EXTRA:
            extra += _split_at_pauses(spans[tokens])
            continue
        place, window = places[index], path.window(tokens)
        offered, arcs = place.offered, path.arcs[tokens]
        form = with_affixes_said(place.form, offered.form, offered.site[arcs].tolist(), offered.last[arcs[-1]])
        graph, canonical_window = form_graph(form, costs), canonical_windows.get(place[:3], window)
        if form is not place.form:  # the canonical head may have left the affix out of the word
            canonical_window = slice(min(window.start, canonical_window.start), max(window.stop, canonical_window.stop))
        evidence = weigh(graph, sound.log_probs[window])
        canonical = weigh(graph, sound.canonical[canonical_window])
        own_spans = position_spans(offered, arcs, spans[tokens])
        heard[index] = SpokenWord(place.word, form, own_spans, evidence, canonical)
    return tuple(_whole_readings(heard, places, sound.log_probs, costs)), tuple(extra)


def _either_head(sound: Emissions, costs: Costs) -> np.ndarray:
    """A word is found by the phones that either head hears. Only the main one may call a frame empty.

    The other's phones pay what an empty frame does. If they were cheaper, they would push real ones into extra speech.
    """
    phones = np.maximum(sound.log_probs, sound.canonical - _FORGIVING_COST - costs.blank)
    phones[:, BLANK] = sound.log_probs[:, BLANK]
    return phones


def _split_at_pauses(spans: np.ndarray) -> list[tuple[float, float]]:
    runs = np.split(spans, np.flatnonzero(spans[1:, 0] - spans[:-1, 1] > 2 * REACH) + 1)
    return [(run[0, 0], run[-1, 1]) for run in runs]


def _whole_readings(
    heard: dict[int, SpokenWord], places: list[Place], log_probs: np.ndarray, costs: Costs
) -> Iterator[SpokenWord]:
    """Where part of a reading such as "twenty six" was not heard at all, its phones count as deleted."""
    by_slot = {places[index][:3]: word for index, word in heard.items()}
    readings = {slot[:2]: word.start for slot, word in reversed(by_slot.items())}
    for slot, alternatives in itertools.groupby(places, lambda place: place[:3]):
        if slot[:2] in readings:
            word = by_slot.get(slot)
            if not word:
                form = next(alternatives).form
                spans = np.full((position_count(len(form.pronunciation.phones)), 2), readings[slot[:2]])
                unheard = weigh(form_graph(form, costs), log_probs[:0])
                word = SpokenWord(slot[0], form, spans, unheard, unheard)
            readings[slot[:2]] = word.end
            yield word
