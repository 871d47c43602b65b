"""An assessment, a speaker's summary, and their JSON forms. docs/formats.md describes each field."""

from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Literal

from pydantic import Field, JsonValue, TypeAdapter
from pydantic_core import to_json

from capl.core.frames import Seconds

Status = Literal["read", "skipped", "replaced", "unspoken", "unheard"]
Severity = Literal["slight", "serious"]
Direction = Literal["rise", "fall", "level"]
CommentKind = Literal["flat", "should_fall", "should_rise"]
Features = dict[str, float | str | None]

SCHEMA = 2  # of results and speakers' summaries
SURE = 0.5  # from here up, an error is likelier than not


@dataclass(frozen=True)
class Alternative:
    phone: str | None  # None for no sound at all
    probability: float


@dataclass(frozen=True)
class PhoneResult:
    expected: str
    heard: str | None
    start: Seconds | None
    end: Seconds | None
    score: float | None
    stress: int | None = None
    alternatives: tuple[Alternative, ...] = ()  # what may have been said for it, the likeliest first


@dataclass(frozen=True)
class SiteResult:
    type: str
    expected: str | None  # None for an insertion
    heard: str | None  # None for a deletion
    probability: float
    phone: int  # an index into the word's phones; an insertion has the phone before it
    start: Seconds
    end: Seconds
    severity: Severity | None = None  # what it costs a listener; every error has one
    makes_word: str | None = None  # the other common word that it turns this one into
    stressed: int | None = None  # for wrong stress, the index of the vowel that was stressed instead
    text_start: int | None = None  # the letters that it concerns are text[text_start:text_end]
    text_end: int | None = None
    identified: bool = True  # false where it is unclear what was said instead, so that `heard` is only a guess
    prior: float | None = None  # how often the pack's speakers err at such a site
    evidence: float | None = None  # the log likelihood ratio of an error, from this site's sound alone

    @property
    def sure(self) -> bool:
        """Whether something was more likely wrong here than not. An error that is not sure is worth a second look."""
        return self.probability >= SURE


@dataclass(frozen=True)
class Syllable:
    text: str  # in the word's own letters; empty where they do not spell it, as in a number
    ipa: str
    stress: int
    phone: int  # the index of its first phone
    start: Seconds | None = None
    end: Seconds | None = None
    score: float | None = None


@dataclass(frozen=True)
class Reason:
    """Why listeners may miss a word."""

    kind: str
    type: str | None = None  # the error behind it
    heard_as: str | None = None
    phones: str | None = None


@dataclass(frozen=True)
class WordResult:
    text: str
    status: Status
    start: Seconds | None
    end: Seconds | None
    score: float | None
    intelligibility: float | None
    phones: tuple[PhoneResult, ...]
    errors: tuple[SiteResult, ...]
    heard: str | None = None  # all its phones as heard, insertions included
    features: Features = field(default_factory=dict)
    text_start: int | None = None  # the word is text[text_start:text_end]
    text_end: int | None = None
    ipa: str | None = None  # as a teacher would write it, with stress marks
    heard_ipa: str | None = None
    syllables: tuple[Syllable, ...] = ()
    guessed: bool = False  # its pronunciation was guessed from its spelling
    doubtful: bool = False  # in free speech, another word may have been meant, so it has no errors and no score
    reasons: tuple[Reason, ...] = ()
    sites: Annotated[tuple[SiteResult, ...], Field(exclude=True)] = field(default=(), compare=False, repr=False)

    @property
    def counts_toward_rates(self) -> bool:
        return self.status == "read" and not self.guessed and not self.doubtful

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


@dataclass(frozen=True)
class Pause:
    after: int  # an index into the words
    start: Seconds
    end: Seconds
    misplaced: bool  # it breaks a phrase


@dataclass(frozen=True)
class Hesitation:
    """Speech that is not in the text: words or their beginnings said again, or a sound such as "um"."""

    kind: Literal["repeat", "filler"]
    after: int  # an index into the words; -1 is before the first
    start: Seconds
    end: Seconds


@dataclass(frozen=True)
class Fluency:
    score: float | None  # 0 to 100
    words_per_minute: float
    pauses: tuple[Pause, ...]
    articulation_rate: float | None = None  # words a minute, with the pauses taken out
    repeats: int = 0
    fillers: int = 0
    hesitations: tuple[Hesitation, ...] = ()
    words: int = 0  # as spoken: "26" is two
    seconds: Seconds = 0  # from the start of the first word to the end of the last
    speaking_time: Seconds | None = None  # `seconds`, less the pauses
    mean_length_of_run: float | None = None  # syllables from one pause or filler to the next
    pauses_per_minute: float | None = None
    fillers_per_minute: float | None = None


@dataclass(frozen=True)
class Ending:
    """How the pitch moves at the end of a sentence."""

    word: int  # the sentence's last word
    direction: Direction | None  # None where it has too little voice to tell
    change: float | None  # semitones


@dataclass(frozen=True)
class Comment:
    """`flat` is about the whole reading. The others are about the sentence from word `first` to word `last`."""

    kind: CommentKind
    first: int
    last: int


@dataclass(frozen=True)
class Prosody:
    score: float | None  # 0 to 100
    pitch_range: float | None  # semitones
    stress_contrast: float | None = None  # how many times longer strong syllables' vowels are than weak ones'
    endings: tuple[Ending, ...] = ()
    comments: tuple[Comment, ...] = ()


@dataclass(frozen=True)
class Span:
    start: Seconds
    end: Seconds


@dataclass(frozen=True)
class RecordingConditions:
    """Noise and echo are 0 in a quiet, dry room and about 1 in a bad one, or None if the recognizer cannot tell."""

    noise: float | None
    echo: float | None
    narrow_band: bool  # nothing above 4 kHz, as on a telephone
    poor: bool  # bad enough to hide errors, so it is worth recording again


@dataclass(frozen=True, kw_only=True)
class Assessment:
    schema: int = SCHEMA
    id: str | None = None
    speaker: str | None = None
    audio: str | None = None
    text: str
    transcribed: bool = False  # it is free speech, and `text` is its transcript
    mistranscribed: float | None = None  # the expected share of wrong words, where capl wrote the transcript
    level_shift: float | None = None  # how far the level is lowered for what that transcript hides
    level_spread: float | None = None  # and the standard deviation that it adds to the level
    role: str | None = None  # in a dialogue, the speaker label whose lines were graded
    duration: Seconds
    score: float | None = None  # it shrinks with completeness
    pronunciation: float | None = None  # the score of the words that were read
    completeness: float | None = None  # the share of the words to be read that were
    words: tuple[WordResult, ...] = ()
    extra: tuple[Span, ...] = ()
    ungraded: tuple[Span, ...] = ()  # speech that was set aside: other readings of the same words, a partner's turns
    error_rates: dict[str, Rate] = field(default_factory=dict)
    intelligibility: Level | None = None
    priorities: tuple[Priority, ...] = ()
    fluency: Fluency | None = None
    prosody: Prosody | None = None
    conditions: RecordingConditions | None = None
    analyses: dict[str, dict[str, JsonValue]] = field(default_factory=dict)  # the fields of each plugin's analysis
    l1: str
    accent: str = "us"  # the only one before 0.3.0
    capl: str | None = None  # the version that made it
    recognizer: str
    models: dict[str, str] = field(default_factory=dict)  # a hash of each thing that was fitted or plugged in
    options: dict[str, JsonValue] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    offset: Seconds = 0  # where a corpus's segment starts in its audio file; times count from there
    fingerprint: str | None = None  # of everything that went into a batch result
    audio_digest: str | None = None  # in a batch, of the audio file that was assessed

    @staticmethod
    def from_dict(fields: object) -> "Assessment":
        return _adapter().validate_python(fields)

    def to_json(self, indent: int | None = None) -> str:
        return _adapter().dump_json(self, indent=indent).decode()

    def to_dict(self) -> dict:
        return _adapter().dump_python(self, mode="json")


@cache
def _adapter() -> TypeAdapter[Assessment]:
    return TypeAdapter(Assessment)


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
