"""What counts say about a speaker: rates, the level and priorities, for one recording or for many."""

from dataclasses import dataclass, field

from pydantic_core import to_json

SCHEMA = 2  # of results and speakers' summaries


@dataclass(frozen=True)
class Rate:
    errors: int  # the marks
    sites: int
    expected: float | None = field(default=None, compare=False)  # the sum of all its sites' probabilities
    rate: float | None = field(default=None, compare=False)  # the share of such sites at which the speaker errs
    low: float | None = field(default=None, compare=False)  # its 90% interval
    high: float | None = field(default=None, compare=False)
    # What pools several recordings: the mean of the sites' priors, and how many sites gave each whole evidence.
    usual: float | None = field(default=None, compare=False)
    evidence: dict[int, float] | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Level:
    score: float
    posterior: tuple[float, ...]
    model: str
    low: int  # the narrowest run of levels that holds 90% of the posterior
    high: int
    needs_more_reading: bool
    general: bool  # the model has no means for this pack's own errors
    partial: bool = False  # much of the text was not read, and the level is only about the rest
    description: str = ""  # the nearest whole level, in plain words
    source: str = ""  # whose means the model holds
    margin: float | None = None  # the standard error of the score, for comparing two readings by one speaker


@dataclass(frozen=True)
class Priority:
    type: str
    priority: float
    title: str
    advice: str
    words: tuple[str, ...]
    expected_rate: float | None  # the mean rate of speakers at this learner's level
    pairs: tuple[tuple[str, str], ...] = ()  # words that differ in just this sound, to practise on


@dataclass(frozen=True, kw_only=True)
class SpeakerSummary:
    schema: int = SCHEMA
    speaker: str | None
    recordings: int
    score: float | None
    error_rates: dict[str, Rate]
    intelligibility: Level | None
    priorities: tuple[Priority, ...]
    pronunciation: float | None = None  # the mean of their recordings', weighed by the words that were read
    completeness: float | None = None  # the share of all their words to be read that were
    fluency: float | None = None  # the mean of their recordings' scores, weighed by words
    prosody: float | None = None
    words_per_minute: float | None = None

    def to_json(self) -> str:
        return to_json(self).decode()
