"""What an assessment returns, and its JSON form. docs/formats.md describes each field."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from capl.errors import CaplError

SCHEMA = 1
RESULTS_FILE = "results.jsonl"
FAILURES_FILE = "failures.jsonl"
LEVEL_MODEL_FILE = "level-model.json"

Seconds = float
Features = dict[str, float | str | None]


@dataclass(frozen=True)
class PhoneResult:
    expected: str
    heard: str | None
    start: Seconds | None
    end: Seconds | None
    score: float | None
    stress: int | None = None


@dataclass(frozen=True)
class SiteResult:
    type: str
    expected: str | None  # None for an insertion
    heard: str | None  # None for a deletion
    probability: float
    phone: int  # an index into the word's phones; an insertion has the phone before it
    start: Seconds
    end: Seconds


@dataclass(frozen=True)
class WordResult:
    text: str
    status: Literal["read", "skipped"]
    start: Seconds | None
    end: Seconds | None
    score: float | None
    intelligibility: float | None
    phones: tuple[PhoneResult, ...]
    errors: tuple[SiteResult, ...]
    heard: str | None = None  # all its phones as heard, insertions included
    features: Features = field(default_factory=dict)
    sites: Annotated[tuple[SiteResult, ...], Field(exclude=True)] = field(default=(), compare=False, repr=False)

    def span_of(self, error: SiteResult) -> tuple[int, int]:
        """The slice of the phones that an error replaces. An insertion's is empty."""
        if error.expected:
            return error.phone, error.phone + len(error.expected.split())
        gap = 0 if error.start == self.start and error.end != self.end and not error.phone else error.phone + 1
        return gap, gap

    def with_errors(self) -> tuple[str, ...]:
        """The expected phones, changed by the errors and by no native variant."""
        phones = [phone.expected for phone in self.phones]
        for error in sorted(self.errors, key=self.span_of, reverse=True):
            phones[slice(*self.span_of(error))] = (error.heard or "").split()
        return tuple(phones)


@dataclass(frozen=True)
class Span:
    start: Seconds
    end: Seconds


@dataclass(frozen=True)
class Rate:
    errors: int
    sites: int


@dataclass(frozen=True)
class Level:
    score: float
    posterior: tuple[float, ...]
    model: str
    low: int  # the narrowest run of levels that holds 90% of the posterior
    high: int
    needs_more_reading: bool
    general: bool  # from the rate of all errors together, for want of a model of this pack


@dataclass(frozen=True)
class Priority:
    type: str
    priority: float
    title: str
    advice: str
    words: tuple[str, ...]
    expected_rate: float | None  # the mean rate of speakers at this learner's level


@dataclass(frozen=True, kw_only=True)
class Assessment:
    schema: int = SCHEMA
    id: str | None
    speaker: str | None
    audio: str | None
    text: str
    duration: Seconds
    score: float | None
    words: tuple[WordResult, ...]
    extra: tuple[Span, ...]
    error_rates: dict[str, Rate]
    intelligibility: Level | None
    priorities: tuple[Priority, ...]
    l1: str
    recognizer: str
    notes: tuple[str, ...] = ()
    offset: Seconds = 0  # where a corpus's segment starts in its audio file; times count from there
    fingerprint: str | None = None  # of everything that went into a batch result

    def to_json(self, indent: int | None = None) -> str:
        return _ASSESSMENT.dump_json(self, indent=indent).decode()

    def to_dict(self) -> dict:
        return _ASSESSMENT.dump_python(self, mode="json")


@dataclass(frozen=True, kw_only=True)
class SpeakerSummary:
    schema: int = SCHEMA
    speaker: str | None
    recordings: int
    score: float | None
    error_rates: dict[str, Rate]
    intelligibility: Level | None
    priorities: tuple[Priority, ...]

    def to_json(self) -> str:
        return _SUMMARY.dump_json(self).decode()


_ASSESSMENT = TypeAdapter(Assessment)
_SUMMARY = TypeAdapter(SpeakerSummary)


def parse_result(line: str | bytes) -> Assessment:
    fields = json.loads(line)
    if isinstance(fields, dict) and fields.get("schema", SCHEMA) != SCHEMA:
        raise CaplError(f"a result has schema {fields['schema']}, but this capl reads {SCHEMA}; upgrade capl")
    return _ASSESSMENT.validate_python(fields)


def read_results(folder: str | Path) -> Iterator[Assessment]:
    """The results in a batch folder, one at a time."""
    path = Path(folder) / RESULTS_FILE
    if not path.is_file():
        raise CaplError(f"{folder} is not a batch folder: it has no {RESULTS_FILE}")
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    yield parse_result(line)
            except ValueError as error:
                raise CaplError(
                    f"{path}, line {number} is not a whole result; run the batch again to mend it"
                ) from error
