"""Reads a corpus with the phones that were said, and pairs its labels with words as capl aligned them."""

import itertools
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple, cast

from capl.alignment.align import SpokenWord
from capl.core.errors import CaplError
from capl.core.names import listed, name_key
from capl.core.phones import VOWELS, from_symbol, gap_before, position_of
from capl.core.progress import say
from capl.corpus.readers import read_corpus
from capl.corpus.recording import Recording
from capl.corpus.tables import Row, column_name, read_table
from capl.text.dictionary import Dictionary
from capl.text.tokens import plain_spelling
from capl.text.words import Word, read_words

Verdict = Literal["right", "wrong", "unclear"]

COLUMNS = ("speaker", "word", "phone", "expected", "said", "verdict")
_US_NAMES = ("usa", "us", "united states")


class PhoneLabel(NamedTuple):
    at: int  # the index of the phone in its word; for an added sound, of the phone after it
    expected: str | None  # None for an added sound
    said: str | None  # None for a dropped one
    verdict: Verdict


@dataclass(frozen=True)
class TranscribedWord:
    text: str
    phones: tuple[str, ...]  # the pronunciation that the labels count in
    labels: tuple[PhoneLabel, ...]

    @property
    def is_whole(self) -> bool:
        """Whether every phone has a label. Only then does a gap with no label show that nothing was added there."""
        return sum(bool(label.expected) for label in self.labels) == len(self.phones)


@dataclass(frozen=True)
class Transcribed:
    recording: Recording
    words: Mapping[int, TranscribedWord] = field(default_factory=dict)  # by index in the text; only the labelled ones
    l1: str = ""  # in lower case, as the table names it
    country: str = ""
    band: str = ""
    rating: float | None = None

    @property
    def speaker(self) -> str:
        return self.recording.speaker or self.recording.id

    @property
    def is_learner(self) -> bool:
        return self.l1 not in ("english", "en")

    @property
    def is_us_native(self) -> bool:
        return not self.is_learner and self.country in (*_US_NAMES, "")


class Paired(NamedTuple):
    """A label at its place in an aligned word: its evidence is `part.evidence.ratios[position]`."""

    label: PhoneLabel
    part: SpokenWord
    position: int | None  # None where the pronunciation that capl chose lacks the phone, such as the H of "her"
    phone: int | None  # an index into the phones of the word's result; for an added sound, of the phone after it


def read_unlabelled(corpus: Path, encoding: str = "utf-8", sheet: str | None = None) -> list[Transcribed]:
    """Every recording, with what the corpus's columns say about its speaker."""
    return list(map(_unlabelled, read_corpus(corpus, encoding, sheet=sheet)))


def _unlabelled(recording: Recording) -> Transcribed:
    if not (row := recording.row):
        return Transcribed(recording)
    rating = row.number("rating") if row["rating"] else None
    return Transcribed(recording, {}, row.l1.lower(), row["country"].lower(), row["band"].lower(), rating)


def read_transcribed(
    corpus: Path, table: Path, dictionary: Dictionary, encoding: str = "utf-8", sheet: str | None = None
) -> list[Transcribed]:
    """The recordings of `corpus` that `table` labels. Its `speaker` column holds a recording's id or its speaker.

    The corpus may be a part of what was labelled.
    """
    unlabelled = read_unlabelled(corpus, encoding, sheet)
    by_name: dict[str, list[Transcribed]] = defaultdict(list)
    for item in unlabelled:
        by_name[name_key(item.recording.speaker or "")].append(item)
    by_id = {unicodedata.normalize("NFC", item.recording.id): [item] for item in unlabelled}

    items, absent = [], []
    for name, rows in rows_by_reading(table, encoding, sheet).items():
        if not (named := by_id.get(name) or by_name[name_key(name)]):
            absent.append(name)
            continue
        if len(named) > 1:
            raise rows[0].error(f"{name!r} has several recordings; add an id column that says which one is meant")
        recording = named[0].recording
        try:
            words = read_words(recording.text, dictionary, recording.phones)
        except CaplError as error:
            raise CaplError(f"{corpus}: {recording.id}: {error}") from error
        items.append(replace(named[0], words=label_words(rows, words)))
    if absent and not items:
        raise CaplError(f"{corpus} has no recording or speaker that {table} labels, such as {absent[0]!r}")
    if absent:
        say(f"the labels of {len(absent)} readings are not used, since {corpus} lacks them: {listed(absent)}")
    return items


def rows_by_reading(table: Path, encoding: str = "utf-8", sheet: str | None = None) -> dict[str, list[Row]]:
    rows = defaultdict(list)
    for row in read_table(table, COLUMNS, encoding, sheet=sheet):
        rows[unicodedata.normalize("NFC", row["id"] or row.required("speaker"))].append(row)
    return dict(rows)


def label_words(rows: Sequence[Row], words: Sequence[Word]) -> dict[int, TranscribedWord]:
    """The labels of one reading. One that cannot apply to its word is an error."""
    by_word = defaultdict(list)
    for row in rows:
        number = row.count("word", low=1)
        if number > len(words):
            raise row.error(f"the text has no word number {number}")
        written = words[number - 1].text
        if row["spelling"] and _letters(row["spelling"]) != _letters(written):
            raise row.error(f"word {number} of the text is {written!r}, not {row['spelling']!r}")
        by_word[number - 1].append(row)
    return {index: _transcribed_word(by_word[index], words[index]) for index in sorted(by_word)}


def _letters(spelling: str) -> str:
    return "".join(filter(str.isalnum, plain_spelling(spelling).lower()))


def pronunciations(word: Word) -> list[tuple[str, ...]]:
    """The phones of each way to say it, the usual one first."""
    choices = (choice for reading in word.readings for choice in itertools.product(*reading))
    return [tuple(phone for spoken in choice for phone in spoken.phones) for choice in choices]


def _transcribed_word(rows: Sequence[Row], word: Word) -> TranscribedWord:
    fitting = pronunciations(word)
    labels: list[PhoneLabel] = []
    for row in rows:
        label = _label(row)
        if label.expected and label.at in (earlier.at for earlier in labels if earlier.expected):
            raise row.error(f"phone {row['phone']} of {word.text!r} is labelled twice")
        usual = " ".join(fitting[0])
        fitting = [phones for phones in fitting if _applies(label, phones)]
        if not fitting:
            raise row.error(
                f"{word.text!r} is {usual}, which has no {label.expected or 'phone'} at number {row['phone']}. "
                "Correct the label, or give the word's phones in a --lexicon file"
            )
        labels.append(label)
    return TranscribedWord(word.text, min(fitting, key=len), tuple(labels))


def _applies(label: PhoneLabel, phones: tuple[str, ...]) -> bool:
    if label.expected:
        return phones[label.at : label.at + 1] == (label.expected,)
    return label.at <= len(phones)


def _label(row: Row) -> PhoneLabel:
    expected, said, verdict = _phone(row, "expected"), _phone(row, "said"), column_name(row.required("verdict"))
    if verdict not in ("right", "wrong", "unclear"):
        raise row.error(f"the verdict is {row['verdict']!r}, but must be right, wrong or unclear")
    if not expected and not said:
        raise row.error("it has neither an expected phone nor one that was said")
    if verdict == "wrong" and said == expected:
        raise row.error(f"{expected} said as {said} cannot be wrong")
    index = row.count("phone", low=1) - 1 if expected else row.count("phone")
    return PhoneLabel(index, expected, said, cast(Verdict, verdict))


def _phone(row: Row, column: str) -> str | None:
    symbol = row[column]
    phone = from_symbol(symbol) or from_symbol(symbol.upper())
    if symbol and not phone:
        raise row.error(f"{symbol!r} in the column {column} is not a phone; write one ARPAbet symbol, such as TH")
    return phone


def pair_labels(word: TranscribedWord, parts: Sequence[SpokenWord]) -> Iterator[Paired]:
    """Each label of a word, at its place in `reading.parts[index]`, whose pronunciation may be another."""
    places = [(part, at) for part in parts for at in range(len(part.form.pronunciation.phones))]
    partners = match_phones(word.phones, [part.form.pronunciation.phones[at] for part, at in places])
    for label in word.labels:
        if not label.expected:
            before = max((partner for partner in partners[: label.at] if partner is not None), default=-1)
            part, at = places[before] if before >= 0 else (parts[0], -1)
            yield Paired(label, part, gap_before(at + 1), before + 1)
        elif (partner := partners[label.at]) is None:
            yield Paired(label, parts[0], None, None)
        else:
            part, at = places[partner]
            yield Paired(label, part, position_of(at), partner)


def match_phones(labelled: Sequence[str], chosen: Sequence[str]) -> list[int | None]:
    """For each phone of one pronunciation, its index in another. A vowel never matches a consonant."""
    if tuple(labelled) == tuple(chosen):
        return list(range(len(chosen)))
    # best[j] is the score and the matches of the phones so far against chosen[:j].
    best: list[tuple[int, list[int | None]]] = [(0, [])] * (len(chosen) + 1)
    for phone in labelled:
        previous, best = best, [(score, [*matches, None]) for score, matches in best]
        for at, other in enumerate(chosen):
            options = [best[at + 1], best[at]]
            if (phone in VOWELS) == (other in VOWELS):
                score, matches = previous[at]
                options.append((score + (3 if phone == other else 1), [*matches, at]))
            best[at + 1] = max(options, key=lambda option: option[0])
    return best[-1][1]
