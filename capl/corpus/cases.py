"""Recordings whose errors are known: from a table, a transcription, native speech or swapped prompts."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from capl.core.errors import CaplError, did_you_mean
from capl.core.phones import VOWELS
from capl.corpus.layouts.manifests import table_recording
from capl.corpus.recording import Recording
from capl.corpus.tables import Row, column_name, read_table
from capl.corpus.transcribed import Transcribed
from capl.packs.pack import OTHER, STRESS
from capl.packs.rivals import similar_words
from capl.packs.rules import Variant
from capl.packs.sites import Form, SiteFinder, apply_variants, error_variants, forms_in_context, usual_forms
from capl.text.dictionary import Dictionary
from capl.text.ngrams import ngram_score
from capl.text.tokens import split_words
from capl.text.words import Word, read_words

_RAREST = -6.5  # log10 frequency; below it, CMUdict's entries are mostly names
_REPEATS = 3  # of one minimal pair
_YES, _NO = ("yes", "y", "true", "1"), ("no", "n", "false", "0", "")


class Label(NamedTuple):
    word: int
    type: str
    phone: int | None = None  # None stands for anywhere in the word

    def __str__(self) -> str:
        return f"{self.word + 1}{'' if self.phone is None else f'.{self.phone + 1}'}:{self.type}"


@dataclass(frozen=True)
class Case:
    recording: Recording
    errors: tuple[Label, ...] = ()
    twins: tuple[Label, ...] = ()  # known to be right here, as where a twin recording has the error
    only_word: int | None = None  # where set, nothing is known about the other words
    excused: tuple[Label, ...] | None = None  # changes that a corpus marks wrong, though natives make them too
    is_whole: bool = True  # whether `errors` lists every error, so that a site with no label is right


def labelled_cases(
    table: Path,
    finder: SiteFinder,
    encoding: str = "utf-8",
    dictionary: Dictionary | None = None,
    sheet: str | None = None,
) -> list[Case]:
    """A label that cannot apply to its word is an error."""
    types, dictionary = [OTHER, STRESS, *(error.type for error in finder.errors)], dictionary or Dictionary()
    cases = []
    for row in read_table(table, ("audio", "text", "errors"), encoding, sheet=sheet):
        errors, twins = _labels(row, "errors", types), _labels(row, "twins", types)
        case = Case(table_recording(row), errors, twins, is_whole=_is_complete(row))
        if labels := (*errors, *twins):
            try:
                words = read_words(case.recording.text, dictionary, case.recording.phones)
            except CaplError as error:
                raise row.error(error) from error
            if stray := [label for label in labels if not _can_apply(label, words, finder)]:
                where = "" if stray[0].phone is None else f" at phone {stray[0].phone + 1}"
                word = words[stray[0].word].text
                raise row.error(f"the label {stray[0]} cannot apply: {word!r} has no place for {stray[0].type}{where}")
        cases.append(case)
    return cases


def _is_complete(row: Row) -> bool:
    if (answer := column_name(row["complete"])) not in (*_YES, *_NO):
        raise row.error(f"the column complete holds {row['complete']!r}, but must be yes or no")
    return answer in _YES


def _can_apply(label: Label, words: Sequence[Word], finder: SiteFinder) -> bool:
    for reading in range(len(words[label.word].readings)):
        for forms in itertools.product(*forms_in_context(words, label.word, reading, finder)):
            places, before = [], 0
            for form in forms:
                places += [before + phone for phone in _places(label.type, form)]
                before += len(form.pronunciation.phones)
            if places and label.phone in (None, *places):
                return True
    return False


def _places(error_type: str, form: Form) -> list[int]:
    """The phones at which an error of this type could be reported."""
    phones = form.pronunciation.phones
    if error_type == OTHER:
        return list(range(len(phones)))
    if error_type == STRESS:
        vowels = [index for index, phone in enumerate(phones) if phone in VOWELS]
        return vowels if len(vowels) > 1 else []
    return [site.variant().phone for site in form.sites if site.type == error_type]


def _labels(row: Row, column: str, types: Sequence[str]) -> tuple[Label, ...]:
    labels = []
    for item in filter(None, re.split(r"[\s;,|]+", re.sub(r"\s*:\s*", ":", row[column]))):
        if not (match := re.fullmatch(r"([1-9]\d*)(?:\.([1-9]\d*))?:(\S+)", item)):
            raise row.error(f"{item!r} is not a label; write the word's number and the type, such as 3:{types[-1]}")
        if match[3] not in types:
            raise row.error(f"the pack has no error {match[3]!r}; {did_you_mean(match[3], types)}")
        if int(match[1]) > len(split_words(row.required("text"))):
            raise row.error(f"the text has no word number {match[1]}")
        labels.append(Label(int(match[1]) - 1, match[3], int(match[2]) - 1 if match[2] else None))
    return tuple(labels)


def transcribed_case(item: Transcribed, finder: SiteFinder, dictionary: Dictionary) -> Case:
    """Names each change by the pack's errors. The recording must have its own reference phones."""
    forms = usual_forms(read_words(item.recording.text, dictionary, item.recording.phones), finder)
    errors: dict[Label, None] = {}  # as ordered sets
    excused: dict[Label, None] = {}
    for index, word in item.words.items():
        form = forms[index][0]
        for label in (label for label in word.labels if label.verdict != "right"):
            change = Variant(label.at, label.at + bool(label.expected), (label.said,) if label.said else ())
            sites = (s for s in form.sites if (s.start, s.end) == change[:2] and change.phones in s.outcomes)
            name = next((site.type for site in sites), OTHER)
            (excused if change in form.native else errors)[Label(index, name, change.phone)] = None
    return Case(item.recording, tuple(errors), excused=tuple(label for label in excused if label not in errors))


def swapped_cases(
    recordings: Sequence[Recording], finder: SiteFinder, dictionary: Dictionary, per_type: int
) -> list[Case]:
    """Native speech under a text with one word changed to a minimal pair, and the true text as its twin."""
    pairs = cache(lambda said: list(_minimal_pairs(said, finder, dictionary)))
    found: dict[str, list[tuple[Recording, tuple[Word, ...], int, str]]] = defaultdict(list)
    for recording in recordings:
        try:
            words = read_words(recording.text, dictionary)
        except CaplError:
            continue
        for index, word in enumerate(words):
            # Only where the dictionary leaves no doubt about what was said.
            if len({p.phones for spoken in word.readings[0] for p in spoken}) == 1:
                for name, written in pairs(word.usual[0].phones):
                    found[name].append((recording, words, index, written))
    cases = []
    rng = np.random.default_rng(0)
    for name, options in found.items():
        used: list[tuple[str, str]] = []
        for recording, words, index, written in (options[i] for i in rng.permutation(len(options))):
            pair = (words[index].text, written)
            text = " ".join(written if i == index else word.text for i, word in enumerate(words))
            if (
                len(used) < per_type
                and used.count(pair) < _REPEATS
                and _is_error(name, text, index, words[index], finder, dictionary)
            ):
                used.append(pair)
                cases.append(Case(replace(recording, text=text, phones=None), (Label(index, name),), only_word=index))
                cases.append(Case(recording, twins=(Label(index, name),), only_word=index))
    return sorted(cases, key=lambda case: case.recording.id)


def _minimal_pairs(said: tuple[str, ...], finder: SiteFinder, dictionary: Dictionary) -> Iterator[tuple[str, str]]:
    """Each error, with a word that it turns into `said`."""
    for written, edit in similar_words(said):
        if edit and written.isalpha() and len(written) > 1 and ngram_score(written) > _RAREST:
            word = dictionary.pronounce(written)[0]
            for error in finder.errors:
                if any(apply_variants(word.phones, [variant]) == said for variant in error_variants(error, word)):
                    yield error.type, written


def _is_error(name: str, text: str, index: int, said: Word, finder: SiteFinder, dictionary: Dictionary) -> bool:
    """False where natives say the written word that way too."""
    form = forms_in_context(read_words(text, dictionary), index, 0, finder)[0][0]
    return any(
        apply_variants(form.pronunciation.phones, [site.variant(outcome)]) == said.usual[0].phones
        for site in form.sites
        if site.type == name
        for outcome in range(len(site.outcomes))
    )
