"""Counts each change of one phone in every context that a drafted rule could give it, and chooses the context."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from capl.core.phones import VOWELS
from capl.lab.drafting.sample import Case
from capl.text.pronunciation import Pronunciation

NOTHING = "0"

_COVERAGE = 0.8  # a context must hold this share of the change's cases
_LIFT = 1.3  # and raise its rate by this factor
_MIN_WORDS = 3  # in this many words, or it only describes a word


class Change(NamedTuple):
    expected: str  # NOTHING for an insertion
    heard: str  # NOTHING for a deletion


class Context(NamedTuple):
    role: str = ""  # the phone's place in its syllable, such as "<coda>"
    sides: str = "_"

    def rule(self, change: Change) -> str:
        return f"{change.expected}{self.role} -> {change.heard}" + (f" / {self.sides}" if self.sides != "_" else "")


class ChangeCounts:
    def __init__(self, words: Mapping[Pronunciation, int], cases: Iterable[Case]) -> None:
        self.sites: Counter[tuple[str, Context]] = Counter()
        self.cases: dict[Change, dict[Context, list[Case]]] = defaultdict(lambda: defaultdict(list))
        for word, count in words.items():
            gaps = [(NOTHING, at, at) for at in range(len(word.phones) + 1)]
            for expected, start, end in (*gaps, *((phone, at, at + 1) for at, phone in enumerate(word.phones))):
                self.sites.update({(expected, context): count for context in _contexts(word, start, end)})
        for case in cases:
            start, end, said = case.change
            if end - start < 2:
                change = Change("".join(case.word.phones[start:end]) or NOTHING, " ".join(said) or NOTHING)
                for context in _contexts(case.word, start, end):
                    self.cases[change][context].append(case)

    def count(self, change: Change, context: Context) -> float:
        return sum(case.probability for case in self.cases[change][context])

    def rate(self, change: Change, context: Context) -> float:
        return self.count(change, context) / max(self.sites[change.expected, context], 1)

    def best_context(self, change: Change) -> Context:
        """The simplest context, unless a narrower one keeps most cases at a clearly higher rate."""
        best = anywhere = Context()

        def simplicity(context: Context) -> tuple[int, int, Context]:
            return len(context.sides.split()), -self.sites[change.expected, context], context

        for context in sorted(self.cases[change], key=simplicity):
            keeps_most = self.count(change, context) >= _COVERAGE * self.count(change, anywhere)
            is_general = len({case.word.spelling for case in self.cases[change][context]}) >= _MIN_WORDS
            if keeps_most and is_general and self.rate(change, context) > _LIFT * self.rate(change, best):
                best = context
        return best


def _contexts(word: Pronunciation, start: int, end: int) -> list[Context]:
    def ways(index: int) -> list[str]:
        if not 0 <= index < len(word.phones):
            return ["", "#"]
        return ["", "<vowel>" if word.phones[index] in VOWELS else "<consonant>", word.phones[index]]

    contexts = [Context("", f"{left} _ {right}".strip()) for left in ways(start - 1) for right in ways(end)]
    if end > start:
        _, stress, role = word.segments[start]
        contexts.append(Context(f"<{role}>" if stress is None else "<stressed>" if stress else "<unstressed>"))
    return contexts
