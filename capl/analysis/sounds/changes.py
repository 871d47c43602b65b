"""Everything that may have been said wrongly in a reading, as one flat table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from capl.alignment.align import SpokenWord
from capl.core.emissions import span_means
from capl.core.phones import (
    CONSONANTS,
    LABEL_OF,
    LABELS,
    VOWELS,
    phones_between,
    position_count,
    position_of,
    positions,
)
from capl.packs.pack import OTHER
from capl.packs.rivals import rivals
from capl.packs.rules import Variant
from capl.packs.sites import Form
from capl.text.pronunciation import Pronunciation

KINDS = ("consonant", "vowel", "weak vowel", "deletion", "insertion", "final insertion")
_SIDES = ("vowel", "consonant", "edge")
# What a position expects. It decides which changes are likely there, and says nothing of the word.
CONTEXTS = (
    *(f"{phone} {role}" for phone in CONSONANTS for role in ("onset", "coda")),
    *(f"{phone} {stress}" for phone in VOWELS for stress in ("stressed", "weak")),
    *(f"gap {before} {after}" for before in _SIDES for after in _SIDES),
)

_CONTEXT_OF = {name: index for index, name in enumerate(CONTEXTS)}
_DELETION = KINDS.index("deletion")
_NO_EMBEDDING = np.zeros((1, 0))
_UNNAMED_KEPT = 8  # at each position; the other phones fit too badly to matter
_TYPICAL_OUTCOMES, _RARE_WEIGHT = 2, 0.1  # a site lists its typical outcomes first
_MISREAD_WEIGHT = 3.0  # a homograph's other vowel is likelier than a pack's usual error
# Policy, since no learners are transcribed against an accent with gradient changes. With a fifth of the odds, a
# doubtful mark goes and a sure one stays.
_GRADIENT_DISCOUNT = np.log(5)
_FLAP_AS_D = np.log(0.5)  # how often a flap is heard as D


class Group(NamedTuple):
    """The outcomes of one site, or all the unnamed changes at one position."""

    type: str
    part: int  # an index into the spoken words
    start: int  # the phones that it changes
    end: int
    rows: slice
    outcomes: Sequence[tuple[str, ...]] | None  # None for the unnamed, whose outcomes are single labels


@dataclass(frozen=True)
class Changes:
    """A row for each outcome. Those at one place exclude each other and the native sound."""

    groups: Sequence[Group]
    first_place: np.ndarray  # [spoken words + 1]: places number the positions of all words in a row
    context: np.ndarray  # [places]
    word: np.ndarray  # [places]: the written word
    frames: np.ndarray  # [places]: how long it lasted
    embedding: np.ndarray  # [places, dimensions]: the mean of the encoder's frames there
    place: np.ndarray  # [rows]
    said: np.ndarray  # [rows]: the label of its first phone; 0 for none
    kind: np.ndarray  # [rows]
    ratio: np.ndarray  # [rows]: its log-likelihood against the native sound's
    canonical: np.ndarray  # [rows]: the same from the canonical head
    typicality: np.ndarray  # [rows]: its share among its site's outcomes; 0 where no pattern names it
    type: np.ndarray  # [rows]: a number for its site's type; 0 where it has no site
    stated: np.ndarray  # [rows]: its site's rate as the pack gives it, or NaN
    makes_word: np.ndarray  # [rows]: it gives another everyday word
    discount: np.ndarray  # [rows]: off its log odds, where natives make it part of the way

    @property
    def is_phone(self) -> np.ndarray:
        """[places]: False for the gaps."""
        return self.context < _CONTEXT_OF["gap vowel vowel"]

    def variant(self, group: Group, outcome: int) -> Variant:
        if group.outcomes:
            return Variant(group.start, group.end, group.outcomes[outcome])
        label = self.said[group.rows][outcome]
        return Variant(group.start, group.end, (LABELS[label],) if label else ())

    def at_each_place(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.place, values, len(self.context))

    def probabilities(self, log_odds: np.ndarray) -> np.ndarray:
        odds = np.exp(np.minimum(log_odds, 60))
        return odds / (1 + self.at_each_place(odds))[self.place]


@lru_cache(maxsize=20_000)
def describe_positions(word: Pronunciation) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Each position's context, and the kind of change that a phone said there would be."""
    sides = ["edge", *("vowel" if phone in VOWELS else "consonant" for phone in word.phones), "edge"]
    contexts, kinds = [], []
    for index, (phone, stress, role) in enumerate(word.segments):
        contexts += [f"gap {sides[index]} {sides[index + 1]}"]
        if phone in VOWELS:
            contexts.append(f"{phone} {'stressed' if stress else 'weak'}")
            kinds += ["insertion", "vowel" if stress else "weak vowel"]
        else:
            contexts.append(f"{phone} {role}")
            kinds += ["insertion", "consonant"]
    contexts.append(f"gap {sides[-2]} edge")
    return tuple(map(_CONTEXT_OF.__getitem__, contexts)), tuple(map(KINDS.index, [*kinds, "final insertion"]))


@lru_cache(maxsize=100)
def _typicality(outcomes: int) -> list[float]:
    weights = np.where(np.arange(outcomes) < _TYPICAL_OUTCOMES, 1, _RARE_WEIGHT)
    return (weights / weights.sum()).tolist()


class _Layout(NamedTuple):
    """What a form's changes are, whatever was heard."""

    named: np.ndarray  # [outcomes, 4]: each one's position, label, typicality and stated rate
    tables: np.ndarray  # [positions, labels, 3]: a misreading's typicality, `makes_word` and `discount`


@lru_cache(maxsize=5000)
def _layout(form: Form) -> _Layout:
    named = [
        (positions(site.start, site.end)[0], LABEL_OF["".join(said[:1])], typicality, site.rate)
        for site in form.sites
        for said, typicality in zip(site.outcomes, _typicality(len(site.outcomes)), strict=True)
    ]
    tables = np.zeros((position_count(len(form.pronunciation.phones)), len(LABELS), 3), np.float16)
    for phone, vowel in form.pronunciation.misread:
        tables[position_of(phone), LABEL_OF[vowel], 0] = _MISREAD_WEIGHT
    for position, label, word in rivals(form):
        tables[position, label, 1] = word.is_everyday
    for start, end, said in form.gradient:
        tables[positions(start, end)[0], LABEL_OF["".join(said[:1])], 2] = _GRADIENT_DISCOUNT
    return _Layout(np.array(named, float).reshape(-1, 4), tables)


def list_changes(spoken: Sequence[SpokenWord], embedding: np.ndarray = _NO_EMBEDDING) -> Changes:
    """`embedding` is the recognizer's, [frames, dimensions]. The unnamed changes come first, place by place."""
    sizes, layouts = [len(part.spans) for part in spoken], [_layout(part.form) for part in spoken]
    first_place = np.cumsum([0, *sizes])
    context, kind = np.concatenate([describe_positions(part.form.pronunciation) for part in spoken], axis=1)
    heads = [[part.evidence for part in spoken], [part.canonical for part in spoken]]
    every = np.stack([np.concatenate([own.ratios for own in head]) for head in heads])  # [heads, places, labels]
    every = np.where(np.concatenate([part.evidence.unnamed for part in spoken]), every, -1e3)

    position, label, typicality, stated = np.concatenate([layout.named for layout in layouts]).T
    named = position.astype(int) + np.repeat(first_place[:-1], [len(layout.named) for layout in layouts])
    tables = np.concatenate([layout.tables for layout in layouts])
    outcomes = np.stack([np.concatenate([[], *(site for own in head for site in own.outcomes)]) for head in heads])
    # English has no flap at the start of a syllable, so one there is often heard as D. Only a word with D is taken so.
    is_flap, d = label == LABEL_OF["DX"], LABEL_OF["D"]
    outcomes[:, is_flap] = np.logaddexp(outcomes[:, is_flap], every[:, named[is_flap], d] + _FLAP_AS_D)
    every[:, named[is_flap & (tables[named, d, 1] == 0)], d] = -1e3

    best = np.argsort(-every.sum(axis=0), axis=1, kind="stable")[:, :_UNNAMED_KEPT].ravel()
    unnamed = np.repeat(np.arange(first_place[-1]), _UNNAMED_KEPT)
    place, said = np.r_[unnamed, named], np.r_[best, label.astype(int)]
    misread, makes_word, discount = tables[place, said].T.astype(float)
    ratio, canonical = np.c_[every[:, unnamed, best], outcomes]

    groups, spans = _groups(spoken), np.concatenate([part.spans for part in spoken])
    numbers = {name: number for number, name in enumerate(dict.fromkeys(group.type for group in groups))}
    return Changes(
        groups=groups,
        first_place=first_place,
        context=context,
        word=np.repeat([part.word for part in spoken], sizes),
        frames=np.diff(spans)[:, 0],
        embedding=span_means(embedding, spans),
        place=place,
        said=said,
        kind=np.where(said == 0, _DELETION, kind[place]),
        ratio=ratio,
        canonical=canonical,
        typicality=np.r_[misread[: len(best)], typicality],
        type=np.repeat([numbers[group.type] for group in groups], [own.rows.stop - own.rows.start for own in groups]),
        stated=np.r_[np.full(len(best), np.nan), stated],
        makes_word=makes_word > 0,
        discount=discount,
    )


def _groups(spoken: Sequence[SpokenWord]) -> list[Group]:
    unnamed = [(index, position) for index, part in enumerate(spoken) for position in range(len(part.spans))]
    groups = [
        Group(OTHER, index, *phones_between(at, at), slice(place * _UNNAMED_KEPT, (place + 1) * _UNNAMED_KEPT), None)
        for place, (index, at) in enumerate(unnamed)
    ]
    for index, part in enumerate(spoken):
        for site in part.form.sites:
            rows = slice(groups[-1].rows.stop, groups[-1].rows.stop + len(site.outcomes))
            groups.append(Group(site.type, index, site.start, site.end, rows, site.outcomes))
    return groups
