"""Judges an attempt at an exercise: whether each error is gone, still there, or unclear."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from capl.analysis.stored_words import pronunciation_of
from capl.core.result import Assessment, SiteResult, WordResult
from capl.packs.pack import OTHER, STRESS
from capl.packs.sound_change import SoundChange
from capl.practice.exercises import Exercise, Target, change_of
from capl.report.wording import Wording

Verdict = Literal["gone", "still", "unclear"]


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
    return Finding(verdict, error_type, word.text, say.change(error, word), change_of(error, word, say.accent))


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
