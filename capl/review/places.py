"""The places in a word that a reviewer can answer for, and the answers that each one takes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from capl.analysis.stored_words import pronunciation_of
from capl.analysis.words.reasons import changed_sounds
from capl.core.phones import CONSONANTS, VOWELS
from capl.core.result import SiteResult, WordResult
from capl.corpus.transcribed import Verdict
from capl.corrections.entries import Answer, Span, overlap
from capl.corrections.words import is_all_right, standing, status_of
from capl.packs.pack import STRESS
from capl.report.marks import spell_stress, symbols
from capl.report.wording import Wording

# A word for each sound, for teachers who do not read IPA. Each holds in both US and British English.
_EXAMPLES = """
AA:father AE:cat AH:cup AO:law AW:now AY:my EH:bed ER:bird EY:day IH:sit IY:see OW:boat OY:boy
UH:book UW:too B:bee CH:chin D:do DH:this F:fee G:go HH:he JH:joy K:key L:low M:me N:no NG:sing P:pea
R:red S:sun SH:she T:tea TH:thin V:van W:we Y:yes Z:zoo ZH:vision
"""
_EXAMPLE_OF = dict(entry.split(":") for entry in _EXAMPLES.split())
_WEAK_EXAMPLE_OF = {"AH": "about", "ER": "teacher"}  # unstressed, these two have other symbols


@dataclass(frozen=True)
class Choice:
    """One answer, as the page shows it and sends it back."""

    verdict: Verdict
    said: str | None = None
    stressed: int | None = None
    status: Literal["replaced", "skipped"] | None = None
    label: str = field(default="", compare=False)
    hint: str = field(default="", compare=False)


@dataclass(frozen=True)
class Place:
    kind: Literal["sound", "stress", "word"]
    span: Span
    label: str
    question: str
    marked: Choice | None  # what capl found wrong here
    others: list[Choice]  # what else may have gone wrong
    probability: float | None = None
    answer: Choice | None = None  # the reviewer's
    open: bool = True  # a word that was not read has no sounds to answer for

    @property
    def choices(self) -> list[Choice]:
        """A denied added sound is kept with the answer, since a label must name one."""
        in_question = self.marked.said if self.marked and self.span[0] == self.span[1] else None
        return [
            Choice("right", in_question),
            Choice("unclear", in_question),
            *filter(None, [self.marked]),
            *self.others,
        ]


def places_in(word: WordResult, answers: Sequence[Answer], say: Wording) -> list[Place]:
    """Its gaps and sounds in order, its stress, and the word as a whole. A skipped word has only the last."""
    heard = [*_sounds(word, say), *_stress(word, say)] if word.start is not None and word.phones else []
    is_read = status_of(word, answers) == "read"
    return [
        replace(place, answer=_answer_at(place, word, standing(answers)), open=is_read or place.kind == "word")
        for place in (*heard, _whole_word(word, say))
    ]


def place_at(places: Sequence[dict[str, Any]], kind: str, span: Span | None) -> int:
    """The place with that span, or else the last one of the kind that starts before it, or else the whole word."""
    fitting = (at for at, place in enumerate(places) if span and place["kind"] == kind and place["span"] <= span)
    return max(fitting, default=len(places) - 1)


def _answer_at(place: Place, word: WordResult, answers: Sequence[Answer]) -> Choice | None:
    for answer in reversed(answers):
        if is_all_right(answer):
            is_outdated = place.kind == "word" and any(later.verdict == "wrong" for later in answers)
            return None if is_outdated else place.choices[0]
        if answer.kind == place.kind and (place.kind == "word" or answer.span_in(word) == place.span):
            was_read = answer.kind == "word" and answer.verdict == "right"  # and no more: see `is_all_right`
            given = Choice("wrong" if was_read else answer.verdict, answer.said, answer.stressed, answer.status)
            return next((choice for choice in place.choices if choice == given), None)
    return None


def _sounds(word: WordResult, say: Wording) -> Iterator[Place]:
    """A mark names capl's best guess at what was said, however unsure, since that is what a reviewer confirms."""
    marks = {word.span_of(error): replace(error, identified=True) for error in changed_sounds(word)}
    single = [(start, end) for start in range(len(word.phones) + 1) for end in (start, start + 1)][:-1]
    spans = {*marks, *(span for span in single if not any(overlap(span, marked) for marked in marks))}
    written = pronunciation_of(word, say.accent).ipa
    for span in sorted(spans):
        sound, mark = "".join(written[slice(*span)]), marks.get(span)
        if mark:
            question = say("capl marked: {change}", change=say.bare_change(mark, word))
        else:
            question = say("Is /{sound}/ right?", sound=sound) if sound else say("capl heard no extra sound here.")
        marked = Choice("wrong", mark.heard, label=say.bare_change(mark, word)) if mark else None
        yield Place("sound", span, sound, question, marked, _other_sounds(word, span, say), _chance(word, span, False))


def _other_sounds(word: WordResult, span: Span, say: Wording) -> list[Choice]:
    """Those of the expected sound's own class come first, and vowels in a gap."""
    expected = [phone.expected for phone in word.phones[slice(*span)]]
    stress = word.phones[span[0]].stress if expected else 0
    phones = [*CONSONANTS, *VOWELS] if expected and expected[0] in CONSONANTS else [*VOWELS, *CONSONANTS]
    dropped = [Choice("wrong", label="∅", hint=say("dropped"))] if expected else []
    others = [phone for phone in phones if [phone] != expected]
    hints = _EXAMPLE_OF | (_WEAK_EXAMPLE_OF if stress == 0 else {}) | {"DX": say("water (US)")}
    return dropped + [Choice("wrong", p, label=symbols(p, stress, say.accent), hint=hints[p]) for p in others]


def _chance(word: WordResult, span: Span, is_stress: bool) -> float | None:
    def is_here(site: SiteResult) -> bool:
        return (site.type == STRESS) == is_stress and word.span_of(site) == span

    return max((site.probability for site in word.sites if is_here(site)), default=None)


def _stress(word: WordResult, say: Wording) -> Iterator[Place]:
    """One for each spoken word of several syllables that capl weighed, or else for the first main stress."""
    vowels = [index for index, phone in enumerate(word.phones) if phone.stress is not None]
    mains = [index for index in vowels if word.phones[index].stress == 1]
    for main in sorted({site.phone for site in word.sites if site.type == STRESS}) or mains[:1]:
        others = [Choice("wrong", stressed=at, label=spell_stress(word, at)) for at in vowels if at not in mains]
        mark = next((error for error in word.errors if error.type == STRESS and error.phone == main), None)
        if mark:
            marked = Choice("wrong", stressed=mark.stressed, label=spell_stress(word, mark.stressed))
            question = say("capl marked: {change}", change=say.bare_change(mark, word))
        else:
            marked, question = None, say("Is the stress right, as in {word}?", word=spell_stress(word, main))
        if others or mark:
            span = (main, main + 1)
            yield Place("stress", span, say("Stress"), question, marked, others, _chance(word, span, True))


def _whole_word(word: WordResult, say: Wording) -> Place:
    unread = [Choice("wrong", status=status, label=say.mark(status)) for status in ("replaced", "skipped")]
    marked = next((choice for choice in unread if choice.status == word.status), None)
    question = say("capl marked: {change}", change=marked.label) if marked else say("Was the whole word right?")
    flawed = [Choice("wrong", label=say("read, but with errors"))] if marked else []
    return Place("word", (0, len(word.phones)), say("Whole word"), question, marked, unread + flawed)
