"""What a group of speakers changed in the words that they read, and in which contexts.

The changes are those that capl heard, or those that were transcribed.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from capl.core.errors import CaplError, did_you_mean
from capl.core.phones import VOWELS
from capl.core.result import Assessment
from capl.corpus.transcribed import Transcribed, read_transcribed
from capl.packs.pack import NO_L1, OTHER, STRESS
from capl.packs.rules import Variant
from capl.packs.sites import native_variants
from capl.text.dictionary import Dictionary
from capl.text.pronunciation import Pronunciation
from capl.text.words import read_words

_MIN_PROBABILITY = 0.2  # below it, a site's likeliest change says little about what was said

NOTHING = "0"

_COVERAGE = 0.8  # a context must hold this share of the change's cases
_LIFT = 1.3  # and raise its rate by this factor
_MIN_WORDS = 3  # in this many words, or it only describes a word


class Case(NamedTuple):
    word: Pronunciation
    change: Variant
    probability: float
    speaker: str | None
    is_named: bool  # by a language's own pack


@dataclass
class Sample:
    words: Counter[Pronunciation] = field(default_factory=Counter)
    cases: list[Case] = field(default_factory=list)
    speakers: set[str | None] = field(default_factory=set)
    packs: set[str] = field(default_factory=set)
    recognizers: set[str] = field(default_factory=set)  # none for transcriptions


def heard_sample(results: Iterable[Assessment]) -> Sample:
    sample = Sample()
    for result in results:
        sample.speakers.add(result.speaker)
        sample.packs.add(result.l1)
        sample.recognizers.add(result.recognizer)
        for found in (word for word in result.words if word.counts_toward_rates):
            phones, stress = zip(*((phone.expected, phone.stress) for phone in found.phones), strict=True)
            word = Pronunciation(found.text.lower(), phones, stress)
            sample.words[word] += 1
            for site in found.sites or found.errors:
                if site.type != STRESS and site.probability >= _MIN_PROBABILITY and site.expected != site.heard:
                    change = Variant(*found.span_of(site), tuple((site.heard or "").split()))
                    is_named = site.type != OTHER and not site.type.startswith(f"{NO_L1}.")
                    sample.cases.append(Case(word, change, site.probability, result.speaker, is_named))
    return sample


def read_transcribed_sample(corpus: Path, table: Path, language: str | None, encoding: str = "utf-8") -> Sample:
    """The corpus's learners, or those whose `l1` is `language`."""
    dictionary = Dictionary()
    items = read_transcribed(corpus, table, dictionary, encoding)
    chosen = [item for item in items if (item.l1 == language.lower() if language else item.is_learner)]
    if language and not chosen:
        known = {item.l1 for item in items if item.l1}
        raise CaplError(f"no speaker in {corpus} has the l1 {language!r}; {did_you_mean(language.lower(), known)}")
    return transcribed_sample(chosen, dictionary)


def transcribed_sample(items: Iterable[Transcribed], dictionary: Dictionary) -> Sample:
    """A change that natives also make can be no rule's, so it is left out."""
    sample = Sample(packs={NO_L1})
    for item in items:
        sample.speakers.add(item.speaker)
        written = read_words(item.recording.text, dictionary, item.recording.phones)
        for index, labelled in item.words.items():
            for parts in (parts for reading in written[index].readings for parts in itertools.product(*reading)):
                word = Pronunciation.parse(labelled.text.lower(), [own for part in parts for own in part.symbols])
                if word.phones == labelled.phones:
                    break
            sample.words[word] += 1
            for label in (label for label in labelled.labels if label.verdict == "wrong"):
                change = Variant(label.at, label.at + bool(label.expected), (label.said,) if label.said else ())
                if change not in native_variants(word, None, None, dictionary.accent):
                    sample.cases.append(Case(word, change, 1.0, item.speaker, False))
    return sample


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
