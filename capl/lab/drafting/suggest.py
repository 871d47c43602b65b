"""Finds the frequent changes that no pack names, and writes them as a draft. docs/packs.md describes the method."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from capl.core.errors import CaplError
from capl.core.phones import CLASSES, VOWELS
from capl.lab.drafting.sample import NOTHING, Case, Change, ChangeCounts, Sample
from capl.packs.pack import NO_L1, PACK_FORMAT, ErrorType, neutral_pack
from capl.packs.rules import Rule
from capl.packs.terms import partners

_MIN_CASES = 3
_MIN_SPEAKERS = 3  # or a quarter of them, in a small group
_NATIVE_FACTOR = 2  # learners must make a change this many times as often as natives seem to


@dataclass(frozen=True)
class Suggestion:
    """Rules, and the evidence for them."""

    rules: tuple[str, ...]
    cases: tuple[Case, ...]
    sites: int
    native_rate: float | None
    id: str = ""
    title: str = ""
    known: ErrorType | None = None  # the neutral pack's error that it copies

    @property
    def count(self) -> float:
        return sum(case.probability for case in self.cases)

    @property
    def rate(self) -> float:
        return self.count / max(self.sites, 1)

    @property
    def excess(self) -> float:
        """How many of its cases are left, once those that natives would get are taken off."""
        return self.count - (self.native_rate or 0) * self.sites

    @property
    def speakers(self) -> int:
        return len({case.speaker for case in self.cases})

    @property
    def words(self) -> tuple[str, ...]:
        return tuple(word for word, _ in Counter(case.word.spelling for case in self.cases).most_common(3))

    def stands_out(self, sample: Sample) -> bool:
        is_shared = self.speakers >= min(_MIN_SPEAKERS, len(sample.speakers) / 4)
        return len(self.cases) >= _MIN_CASES and is_shared and self.rate > _NATIVE_FACTOR * (self.native_rate or 0)


def suggest(learners: Sample, limit: int, natives: Sample | None = None) -> list[Suggestion]:
    """The commonest first. What `natives` seem to say too is the recognizer's slip, and is taken off.

    Under the neutral pack, those of its errors that these speakers make are among the suggestions.
    """
    if natives and not natives.words:
        raise CaplError("the native batch has no assessed words")
    if natives and learners.words and natives.recognizers != learners.recognizers:
        raise CaplError("the two batches were assessed with different models; run capl batch again on the older one")
    unnamed = [case for case in learners.cases if not case.is_named]
    found = []
    for error in neutral_pack().errors if NO_L1 in learners.packs else ():
        if suggestion := _known_error(error, unnamed, learners, natives):
            found.append(suggestion)
            taken = set(suggestion.cases)
            unnamed = [case for case in unnamed if case not in taken]
    found += _grouped(dict(_new_rules(unnamed, learners, natives)), {suggestion.id for suggestion in found})
    return sorted(found, key=lambda suggestion: (-suggestion.excess, suggestion.id))[:limit]


def _known_error(
    error: ErrorType, cases: Sequence[Case], learners: Sample, natives: Sample | None
) -> Suggestion | None:
    """The error with those of its rules that have a case, if these speakers make it."""
    rules = [rule for rule in error.rules if _cases_of([rule], cases)]
    native_rate = None
    if natives:
        native_rate = sum(case.probability for case in _cases_of(rules, natives.cases)) / max(_sites(rules, natives), 1)
    texts = tuple(rule.text for rule in rules)
    found = Suggestion(
        texts, _cases_of(rules, cases), _sites(rules, learners), native_rate, error.id, error.title, error
    )
    return found if found.stands_out(learners) else None


def _cases_of(rules: Sequence[Rule], cases: Iterable[Case]) -> tuple[Case, ...]:
    return tuple(case for case in cases if any(case.change in rule.apply(case.word) for rule in rules))


def _sites(rules: Sequence[Rule], sample: Sample) -> int:
    return sum(
        count * len({change[:2] for rule in rules for change in rule.apply(word)})
        for word, count in sample.words.items()
    )


def _new_rules(cases: Sequence[Case], learners: Sample, natives: Sample | None) -> Iterator[tuple[Change, Suggestion]]:
    counts = ChangeCounts(learners.words, cases)
    # The natives' batch may have used another pack, so its changes count under any name.
    baseline = ChangeCounts(natives.words, natives.cases) if natives else None
    for change in list(counts.cases):
        context = counts.best_context(change)
        native_rate = baseline.rate(change, context) if baseline else None
        own, sites = tuple(counts.cases[change][context]), counts.sites[change.expected, context]
        if (found := Suggestion((context.rule(change),), own, sites, native_rate)).stands_out(learners):
            yield change, found


def _grouped(found: dict[Change, Suggestion], taken_ids: set[str]) -> Iterator[Suggestion]:
    """Changes of one kind make one error, so that a habit such as dropping consonants does not fill the draft."""
    groups: dict[str, list[Change]] = defaultdict(list)
    for change in sorted(found, key=lambda change: (-found[change].excess, change)):
        groups[_kind(change, found)].append(change)
    for kind, changes in groups.items():
        own, first = [found[change] for change in changes], changes[0]
        # Changes of one phone share their sites.
        sites = sum({change.expected: found[change].sites for change in reversed(changes)}.values())
        native_count = sum((part.native_rate or 0) * part.sites for part in own)
        title = kind if len(own) > 1 else _title(first)
        name = (kind if len(own) > 1 else "-".join(first)).lower().replace(" ", "-")
        yield replace(
            own[0],
            rules=tuple(rule for part in own for rule in part.rules),
            cases=tuple(case for part in own for case in part.cases),
            sites=sites,
            native_rate=None if own[0].native_rate is None else native_count / sites,
            id=f"{name}-2" if name in taken_ids else name,
            title=title,
        )


def _kind(change: Change, found: dict[Change, Suggestion]) -> str:
    expected, heard = change
    if expected == NOTHING:
        return "Vowel added" if heard in VOWELS else "Consonant added"
    if heard == NOTHING:
        return "Vowel dropped" if expected in VOWELS else "Consonant dropped"
    for voicing, words in (("voiceless", "without"), ("voiced", "with")):
        if heard != expected and heard in partners(expected, f"<{voicing}>", sorted(CLASSES[voicing])):
            return f"Consonant said {words} voice"
    return " and ".join(sorted(change)) + " confused" if Change(heard, expected) in found else f"{expected} changed"


def _title(change: Change) -> str:
    if change.expected == NOTHING:
        return f"{change.heard} added"
    return f"{change.expected} dropped" if change.heard == NOTHING else f"{change.expected} said as {change.heard}"


def draft_pack(suggestions: Sequence[Suggestion], l1: str, is_transcribed: bool = False) -> str:
    lines = ["# A draft: check each pattern by ear, drop the doubtful ones, and write the advice that is missing."]
    lines += [f"format = {PACK_FORMAT}", f"l1 = {_toml(l1)}", f"name = {_toml(l1)}"]
    for suggestion in suggestions:
        known = suggestion.known
        keys = {
            "id": suggestion.id,
            "title": suggestion.title,
            "rules": suggestion.rules,
            "advice": known.advice if known else "",
            "examples": known.examples if known else suggestion.words,
            "source": _source(suggestion, is_transcribed),
            **{f"accents.{code}.advice": own["advice"] for code, own in (known.accents if known else {}).items()},
        }
        lines += ["", "[[error]]", *(f"{key} = {_toml(value)}" for key, value in keys.items())]
    return "\n".join(lines) + "\n"


def _toml(value: object) -> str:
    """TOML writes texts and lists of them as JSON does."""
    return json.dumps(value, ensure_ascii=False)


def _source(suggestion: Suggestion, is_transcribed: bool) -> str:
    how = "Transcribed" if is_transcribed else "Heard by capl about"
    found = f"{how} {suggestion.count:.0f} times at {suggestion.sites} sites ({suggestion.rate:.1%})"
    natives = "" if suggestion.native_rate is None else f"; in natives at {suggestion.native_rate:.1%}"
    return f"{found}, in {suggestion.speakers} speaker{'s' * (suggestion.speakers > 1)}{natives}"
