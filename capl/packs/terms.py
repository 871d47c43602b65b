"""Reads the parts of a rule: the phones that a term matches, and those that an outcome gives.

A class in an outcome changes one feature of a phone: "<voiced> -> <voiceless>" takes Z to its partner S, and D to T.
"""

import itertools
import math
import re
from collections.abc import Sequence
from functools import cache

from capl.core.errors import CaplError, did_you_mean
from capl.core.phones import CLASSES, CONSONANTS, PHONES, VOWELS
from capl.text.pronunciation import Segment

MAX_OUTCOMES = 64

Phones = tuple[str, ...]

_SEGMENTS: frozenset[Segment] = frozenset(
    [(phone, stress, "nucleus") for phone in VOWELS for stress in (0, 1, 2)]
    + [(phone, None, role) for phone in CLASSES["consonant"] for role in ("onset", "coda")]
)
_CLASSES: dict[str, frozenset[Segment]] = {
    **{name: frozenset(s for s in _SEGMENTS if s[0] in phones) for name, phones in CLASSES.items()},
    **{role: frozenset(s for s in _SEGMENTS if s[2] == role) for role in ("onset", "coda")},
    "stressed": frozenset(s for s in _SEGMENTS if s[1]),
    "unstressed": frozenset(s for s in _SEGMENTS if s[1] == 0),
    "any": _SEGMENTS,
}
_CHOICE = re.compile(r"([A-Za-z]+)?([012])?((?:<!?[\w-]+>)*)")

_PLACES = ("labial", "labiodental", "dental", "alveolar", "palatal", "velar", "glottal")
_VOICING = {"voiced", "voiceless"}
_MANNERS = {row["manner"] for row in CONSONANTS.values()} | {"liquid", "sibilant", "obstruent", "sonorant"}
_FEATURES = CLASSES.keys() - {"vowel", "consonant"}


def paired_outcomes(target: list[str], outcome: list[str]) -> dict[Phones, tuple[Phones, ...]] | None:
    """The outcomes for each of the target's phones, where a class in the outcome stands for their partners."""
    sources = [_phones(item) for item in target]
    if not any(
        names_partner(phones, choice)
        for phones, said in zip(sources, outcome, strict=False)
        for choice in said.split("|")
    ):
        return None

    def choices(phones: list[str], said: str, phone: str) -> list[str]:
        return [
            own
            for choice in said.split("|")
            for own in (partners(phone, choice, _phones(choice)) if names_partner(phones, choice) else _phones(choice))
        ]

    if math.prod(map(len, sources)) > len(PHONES) ** 2:
        raise CaplError("its target matches too many strings of phones to pair them; name the phones")
    rest = [_phones(item) for item in outcome[len(target) :]]
    return {
        phones: _combinations([*map(choices, sources, outcome, phones), *rest])
        for phones in itertools.product(*sources)
    }


def _phones(item: str) -> list[str]:
    """The phones of each choice in turn, with "" for nothing."""
    choices = ([""] if choice == "0" else sorted({s[0] for s in _choice(choice)}) for choice in item.split("|"))
    return list(dict.fromkeys(itertools.chain.from_iterable(choices)))


def all_outcomes(items: list[str]) -> tuple[Phones, ...]:
    return _combinations([_phones(item) for item in items])


def _combinations(positions: list[list[str]]) -> tuple[Phones, ...]:
    if math.prod(map(len, positions)) > MAX_OUTCOMES:
        raise CaplError(f"it has more than {MAX_OUTCOMES} outcomes")
    return tuple(dict.fromkeys(tuple(filter(None, said)) for said in itertools.product(*positions)))


@cache  # rules then share their terms, which makes them quick to look up
def parse_term(item: str) -> frozenset[Segment]:
    return frozenset().union(*map(_choice, item.split("|")))


def _choice(text: str) -> frozenset[Segment]:
    match = _CHOICE.fullmatch(text)
    if not match or not (match[1] or match[3]):
        raise CaplError(f"{text!r} is neither a phone nor a <class>; {did_you_mean(text.upper(), PHONES)}")
    phone, stress, classes = match.groups()
    if phone and phone.upper() not in PHONES:
        raise CaplError(f"unknown phone {phone!r}; {did_you_mean(phone.upper(), PHONES)}")
    segments = {s for s in _SEGMENTS if (not phone or s[0] == phone.upper()) and (not stress or s[1] == int(stress))}
    for negated, name in re.findall(r"<(!?)([\w-]+)>", classes.lower()):
        if name not in _CLASSES:
            raise CaplError(f"unknown class {name!r}; {did_you_mean(name, _CLASSES)}")
        segments = segments - _CLASSES[name] if negated else segments & _CLASSES[name]
    if not segments:
        raise CaplError(f"{text!r} matches no phone")
    return frozenset(segments)


def _features(choice: str) -> set[str]:
    """Those that a choice names, if it is made of classes alone."""
    return set(re.findall(r"<!?([\w-]+)>", choice.lower())) & _FEATURES if choice.startswith("<") else set()


def names_partner(phones: Sequence[str], choice: str) -> bool:
    """Whether a choice of the outcome means each phone's partner. Otherwise it means any of its own phones.

    So "TH -> <stop>" and "<liquid> -> <back>" allow any: one has nothing to pair, and the other crosses to vowels.
    """
    features = _features(choice)
    kind = VOWELS if any(CLASSES[name] <= VOWELS.keys() for name in features) else CONSONANTS
    return bool(features) and any(phone in kind for phone in phones) and (len(phones) > 1 or features <= _VOICING)


def partners(phone: str, choice: str, allowed: Sequence[str]) -> list[str]:
    """The phones of `allowed` that are most like this one in what `choice` does not name. M has no voiceless one."""
    features = _features(choice)
    distances = {
        other: _distance(phone, other, features) for other in allowed if (other in VOWELS) == (phone in VOWELS)
    }
    near = {other: distance for other, distance in distances.items() if distance is not None}
    return [other for other, distance in near.items() if distance == min(near.values())]


def _distance(phone: str, other: str, changed: set[str]) -> float | None:
    """None where the two differ in more than the `changed` features can explain."""
    if phone in VOWELS:
        own, theirs = VOWELS[phone], VOWELS[other]
        differs = sum(own.get(key) != theirs.get(key) for key in ("round", "tense", "glide", "rhotic"))
        return abs(own["height"] - theirs["height"]) + 2 * abs(own["back"] - theirs["back"]) + differs
    own, theirs = CONSONANTS[phone], CONSONANTS[other]
    steps = abs(_PLACES.index(own["place"]) - _PLACES.index(theirs["place"]))
    keeps_manner = own["manner"] == theirs["manner"]
    # The lips make both P and F, so a new manner may take the next place.
    reach = len(_PLACES) if changed & set(_PLACES) else 1 if changed & _MANNERS else 0
    if steps > reach or not (keeps_manner or changed & _MANNERS):
        return None
    return steps + (own.get("voiced") != theirs.get("voiced")) + (not keeps_manner)
