"""An exercise is a text to say, and the places in it that are judged. Here they are made from a report."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from capl.core.frames import Seconds
from capl.core.result import Assessment, SiteResult, WordResult
from capl.packs.pack import STRESS
from capl.packs.sound_change import SoundChange, expected_symbols
from capl.report.marks import Piece, change_symbols, is_spelled_out, letters, running_text
from capl.text.words import Word


@dataclass(frozen=True)
class Target:
    """One sound to judge. Without a `type`, only whether the word is said at all is judged."""

    offset: int  # where its word starts in the exercise's text
    type: str | None = None
    phone: int = 0  # as in SiteResult
    expected: str | None = None
    change: SoundChange | None = None  # how it went wrong, or typically does, for the drawings


@dataclass(frozen=True)
class Exercise:
    """The server keeps nothing, so the page sends this back with each attempt."""

    text: str
    targets: tuple[Target, ...]
    marked: tuple[int, ...] = ()  # the letters that spell the targets
    phones: str | None = None  # for one word out of its sentence, how it is said there
    start: Seconds | None = None  # where the learner said it in the report's recording
    end: Seconds | None = None


@dataclass(frozen=True)
class Retries:
    word: Exercise
    sentence: int  # an index into the report's sentences
    is_in_sentence: bool  # a speaker's label or a stage direction is not said again with it


def retries(result: Assessment, words: Sequence[Word]) -> tuple[list[Retries], list[Exercise]]:
    """What can be said again: each word, and each sentence."""
    for_words: list[Retries] = []
    sentences: list[Exercise] = []
    for _, group in groupby(running_text(result.text, result.words), lambda piece: words[piece.index].sentence):
        pieces = list(group)
        line = [piece for piece in pieces if not words[piece.index].optional and piece.word.status != "unspoken"]
        for piece in pieces:
            alone = _exercise([replace(piece, before="", after="")], result.accent)
            alone = replace(alone, phones=_strong_form(piece.word))
            for_words.append(Retries(alone, len(sentences), piece in line))
        sentences.append(_exercise(line or pieces, result.accent))
    return for_words, sentences


def _strong_form(word: WordResult) -> str | None:
    """Its sentence may decide a word's sound, as for "live" or "1". A weak form is not said alone.

    A reader may say "they are" for "they're", but the model must not.
    """
    is_stressed = any(phone.stress == 1 for phone in word.phones)
    return expected_symbols(word) if is_stressed and not is_spelled_out(word) else None


def change_of(error: SiteResult, word: WordResult, accent: str) -> SoundChange | None:
    if error.type == STRESS:
        return None
    return replace(SoundChange.of_error(error, word), symbol=change_symbols(error, word, accent)[0])


def _exercise(pieces: Sequence[Piece], accent: str) -> Exercise:
    text = ""
    targets: list[Target] = []
    marked: list[int] = []
    for piece in pieces:
        word: WordResult = piece.word
        offset = len(text) + len(piece.before)
        text += piece.before + word.text + piece.after + piece.gap
        if word.status in ("skipped", "replaced"):
            targets.append(Target(offset))
            marked += range(offset, offset + len(word.text))
        for error in word.errors:
            targets.append(Target(offset, error.type, error.phone, error.expected, change_of(error, word, accent)))
            shift = offset - (word.text_start or 0)
            marked += letters((error.text_start or 0) + shift, (error.text_end or 0) + shift)
    timed = [piece.word for piece in pieces if piece.word.start is not None]
    start, end = (timed[0].start, timed[-1].end) if timed else (None, None)
    return Exercise(text.rstrip(), tuple(targets), tuple(marked), None, start, end)
