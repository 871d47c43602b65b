"""An exercise is a text to say, and the places in it that are judged.

They are made from a report here, and an attempt at one is judged: whether each error is gone, still there, or unclear.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal

from capl.analysis.stored_words import pronunciation_of
from capl.core.frames import Seconds
from capl.core.result import Assessment, SiteResult, WordResult
from capl.packs.pack import OTHER, STRESS
from capl.packs.sound_change import SoundChange, expected_symbols
from capl.report.marks import Piece, change_symbols, is_spelled_out, letters, running_text
from capl.report.wording import Wording
from capl.text.words import Word

Verdict = Literal["gone", "still", "unclear"]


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


def _change_of(error: SiteResult, word: WordResult, accent: str) -> SoundChange | None:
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
            targets.append(Target(offset, error.type, error.phone, error.expected, _change_of(error, word, accent)))
            shift = offset - (word.text_start or 0)
            marked += letters((error.text_start or 0) + shift, (error.text_end or 0) + shift)
    timed = [piece.word for piece in pieces if piece.word.start is not None]
    start, end = (timed[0].start, timed[-1].end) if timed else (None, None)
    return Exercise(text.rstrip(), tuple(targets), tuple(marked), None, start, end)


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    type: str | None
    word: str
    text: str
    change: SoundChange | None = None  # what was heard this time, where the sound is still wrong


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    findings: tuple[Finding, ...]  # one for each target that the reading has
    others: tuple[Finding, ...]  # errors elsewhere, which do not change the verdict


def judge(exercise: Exercise, result: Assessment | None, say: Wording) -> Outcome:
    """`result` is None for a recording that was not a reading of the exercise."""
    if result is None or not _is_a_reading(result):
        is_cut = bool(result and any(word.status == "unheard" for word in result.words))
        return Outcome("unclear", (_not_heard(None, exercise.text, say, is_cut),), ())
    words = {word.text_start: word for word in result.words}
    findings, judged = [], set()
    for target in exercise.targets:
        word = words.get(target.offset)
        # A sentence may rightly give a word its weak form. Alone, a word has no such excuse.
        if word and len(words) > 1 and _is_recognisable(word) and not _can_be_judged(target, word):
            continue
        errors = _errors_at(target, word) if word else []
        findings.append(_finding(target, word, errors, say) if word else _not_heard(target.type, exercise.text, say))
        judged |= {(target.offset, error) for error in errors}

    others = []
    for word in result.words:
        if _is_recognisable(word):
            errors = [error for error in word.errors if (word.text_start, error) not in judged]
            others += [_marked(error.type, error, word, say) for error in errors]
        elif word.status != "unspoken" and all(target.offset != word.text_start for target in exercise.targets):
            others.append(_not_heard(None, word.text, say, word.status == "unheard"))
    verdict = _overall(findings or others)
    if verdict == "still" and _is_among_other_speech(result):
        text = say("More than the text was heard. Say only the text, once.")
        return Outcome("unclear", (Finding("unclear", None, exercise.text, text),), ())
    return Outcome(verdict, tuple(findings), tuple(others))


def _is_a_reading(result: Assessment) -> bool:
    """Where most words are not the text's, the rest may fit it only by chance."""
    words = [word for word in result.words if word.status != "unspoken"]
    return 2 * sum(map(_is_recognisable, words)) >= len(words)


def _is_among_other_speech(result: Assessment) -> bool:
    """In "I don't know", the last word fits the prompt "low", with an error that the learner never made."""
    said = sum(word.end - word.start for word in result.words if word.start is not None and word.end is not None)
    return 2 * sum(span.end - span.start for span in result.extra) > said


def _overall(findings: Sequence[Finding]) -> Verdict:
    verdicts = {finding.verdict for finding in findings}
    return "still" if "still" in verdicts else "unclear" if "unclear" in verdicts else "gone"


def _finding(target: Target, word: WordResult, errors: Sequence[SiteResult], say: Wording) -> Finding:
    def found(verdict: Verdict, text: str) -> Finding:
        return Finding(verdict, target.type, word.text, text)

    if not _is_recognisable(word):
        return _not_heard(target.type, word.text, say, word.status == "unheard")
    if target.type is None:
        return found("gone", say("This word was heard."))
    if not _can_be_judged(target, word):
        return found("unclear", say("The word was said in another way, so this sound was not judged."))
    if not errors:
        return found("gone", _right(target, word, say))
    return _marked(target.type, max(errors, key=lambda error: error.probability), word, say)


def _can_be_judged(target: Target, word: WordResult) -> bool:
    if target.type == STRESS:
        return any(site.type == STRESS for site in word.sites)
    return _place(target, word) is not None


def _marked(error_type: str, error: SiteResult, word: WordResult, say: Wording) -> Finding:
    """A doubtful mark is neither a pass nor a failure."""
    verdict: Verdict = "still" if error.sure else "unclear"
    return Finding(verdict, error_type, word.text, say.change(error, word), _change_of(error, word, say.accent))


def _right(target: Target, word: WordResult, say: Wording) -> str:
    if target.type == STRESS:
        return say("The stress was right.")
    if not target.expected:
        return say("No sound was added.")
    place = _place(target, word) or 0
    sounds = pronunciation_of(word, say.accent).ipa[place : place + len(target.expected.split())]
    return say("/{sound}/ was right.", sound="".join(sounds))


def _not_heard(error_type: str | None, text: str, say: Wording, is_cut: bool = False) -> Finding:
    if is_cut:
        advice = say("The recording lost a part of this. Wait a moment before you speak, and before you press Stop.")
    else:
        advice = say("This did not sound like the text. Listen, and try again.")
    return Finding("unclear", error_type, text, advice)


def _is_recognisable(word: WordResult) -> bool:
    """In "hash" for "husband", no B is said as V, but that is no progress. A heavy accent is still the word."""
    unexplained = sum(error.type == OTHER for error in word.errors if error.expected and error.sure)
    return word.status == "read" and (unexplained < 2 or 3 * unexplained <= len(word.phones))


def _errors_at(target: Target, word: WordResult) -> list[SiteResult]:
    """Every way in which the target's sound is wrong, and not only the way in which it was."""
    if target.type is None:
        return []
    if target.type == STRESS:
        return [error for error in word.errors if error.type == STRESS]
    place = _place(target, word)
    sounds = [error for error in word.errors if error.type != STRESS]
    if not target.expected:
        return [error for error in sounds if not error.expected and error.phone == place]
    return [error for error in sounds if error.expected and place in range(*word.span_of(error))]


def _place(target: Target, word: WordResult) -> int | None:
    """Another of the word's pronunciations may have the sound one place earlier or later, or not at all."""
    if not target.expected:
        return min(target.phone, len(word.phones) - 1)
    first = target.expected.split()[0]
    nearby = (at for at in (target.phone, target.phone - 1, target.phone + 1) if 0 <= at < len(word.phones))
    return next((at for at in nearby if word.phones[at].expected == first), None)
