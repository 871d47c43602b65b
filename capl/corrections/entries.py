"""The lines of a corrections file. docs/review.md describes each field."""

import secrets
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from capl.core.files import digest
from capl.core.result import Assessment, WordResult
from capl.corpus.transcribed import Verdict, match_phones

VERSION = 1

Offer = Literal["mark", "random", "own"]  # asked as a doubtful mark, asked as an unmarked sound, or the reviewer's pick
Span = tuple[int, int]  # a slice of a word's phones; an empty one is the gap in which a sound may be added


def reading_key(result: Assessment) -> str:
    """Names the audio and the text, whatever the file is called, wherever it lies and whichever model assessed it.

    Free speech is named by its audio alone, since its text may be mended.
    """
    return key_of(result.audio_digest, result.offset, "" if result.transcribed else result.text)


def key_of(audio_digest: str | None, offset: float, text: str = "") -> str:
    return digest(*(part.encode(errors="replace") for part in (audio_digest or "", f"{offset:.3f}", text)))


@dataclass(frozen=True, kw_only=True)
class _Entry:
    version: int = VERSION
    key: str = field(default_factory=lambda: secrets.token_hex(8))
    time: str = field(default_factory=lambda: datetime.now().astimezone().isoformat(timespec="seconds"))
    reviewer: str
    speaker: str | None
    speaker_key: str | None = None  # their email address or id, if the batch knew one


@dataclass(frozen=True, kw_only=True)
class Answer(_Entry):
    """What a reviewer heard at one place: a sound, a word's stress, or whether the word was read at all."""

    kind: Literal["sound", "stress", "word"]
    id: str | None  # of the recording
    reading: str
    text_start: int  # of the word
    spelling: str
    second: float | None = None  # the middle of a word of free speech, whose place in the text may shift
    phones: str  # the pronunciation that `start`, `end` and `stressed` count in
    start: int = 0
    end: int = 0
    verdict: Verdict
    said: str | None = None  # the wrong sounds; for an added sound that was denied, the one in question
    stressed: int | None = None  # the vowel that was stressed instead
    status: Literal["replaced", "skipped"] | None = None  # of a word that was not read
    offer: Offer = "own"
    probability: float | None = None  # what capl gave this place at the time

    def overlaps(self, other: "Answer") -> bool:
        same_word = all(
            getattr(self, own) == getattr(other, own) for own in ("reading", "text_start", "spelling", "kind")
        )
        return same_word and overlap((self.start, self.end), (other.start, other.end))

    def is_of(self, word: WordResult) -> bool:
        if self.second is None or word.start is None or word.end is None:
            return (self.text_start, self.spelling) == (word.text_start, word.text)
        return word.start <= self.second <= word.end and self.spelling.lower() == word.text.lower()

    def phone_in(self, word: WordResult, index: int) -> int | None:
        """Another model may choose another pronunciation of the word, which may lack the phone."""
        return match_phones(self.phones.split(), [phone.expected for phone in word.phones])[index]

    def span_in(self, word: WordResult) -> Span | None:
        if self.start == self.end:
            before = (self.phone_in(word, index) for index in range(self.start))
            gap = 1 + max((index for index in before if index is not None), default=-1)
            return gap, gap
        first, last = self.phone_in(word, self.start), self.phone_in(word, self.end - 1)
        return None if first is None or last is None else (first, last + 1)


@dataclass(frozen=True, kw_only=True)
class Note(_Entry):
    """A student's level, grade or comment. A value of None clears it."""

    kind: Literal["level", "grade", "comment"]
    readings: tuple[str, ...]  # the recordings that it rests on
    value: float | str | None


@dataclass(frozen=True, kw_only=True)
class Transcript(_Entry):
    """What a reviewer heard in a recording of free speech."""

    kind: Literal["transcript"] = "transcript"
    id: str | None
    reading: str
    text: str


@dataclass(frozen=True, kw_only=True)
class Undo(_Entry):
    kind: Literal["undo"] = "undo"
    undoes: str  # an entry's key


Entry = Annotated[Answer | Note | Transcript | Undo, Field(discriminator="kind")]


def overlap(one: Span, other: Span) -> bool:
    return one == other or (one[0] < other[1] and other[0] < one[1])
