"""The words that a group of speakers read and what they changed in them, as capl heard it or as it was transcribed."""

import itertools
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from capl.core.errors import CaplError, did_you_mean
from capl.core.result import Assessment
from capl.corpus.transcribed import Transcribed, read_transcribed
from capl.packs.languages import NO_L1
from capl.packs.native import native_variants
from capl.packs.pack import OTHER, STRESS
from capl.packs.rules import Variant
from capl.text.dictionary import Dictionary
from capl.text.pronunciation import Pronunciation
from capl.text.words import read_words

_MIN_PROBABILITY = 0.2  # below it, a site's likeliest change says little about what was said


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
