"""A drill for one error, made from the pack's rules: pairs to tell apart, words to say, and then a sentence."""

import random
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Self

from capl.core.errors import CaplError, did_you_mean
from capl.models.storage import read_json, write_json
from capl.packs.pack import STRESS, Pack
from capl.packs.pairs import minimal_pairs, practice_lines, practice_words
from capl.packs.rules import Variant
from capl.packs.sites import Form, Site, SiteFinder, apply_variants, forms_in_context
from capl.packs.sound_change import SoundChange, with_change
from capl.pipeline import Pipeline
from capl.practice.exercises import Exercise, Target
from capl.report.marks import letters
from capl.text.accents import Accent
from capl.text.dictionary import Dictionary
from capl.text.notation import ipa, letter_spans
from capl.text.pronunciation import Pronunciation
from capl.text.words import Word, read_words

UNFIT_FILE = "unfit-words.json"

ROUNDS = 4  # of listening, and of words to say
_OWN_WORDS = 2
_CHOICES = 6  # a drill draws from this many of the best, so that each day's differs
_SITES_IN_A_SENTENCE = 3
_MOST_UNFIT = 18  # of a drill's words; after so many, rarer ones are no better


@dataclass(frozen=True)
class Sound:
    text: str  # a mispronunciation has the spelling of the word that was meant
    ipa: str
    phones: str
    is_word: bool = True


Contrast = tuple[Sound, Sound]  # a word, and what the error turns it into
_Forms = list[tuple[Word, tuple[Form, ...]]]  # each word of a text with its right forms, the usual one first


@dataclass(frozen=True)
class Drill:
    pairs: tuple[Contrast, ...]
    exercises: tuple[Exercise, ...]


@dataclass(frozen=True)
class Focus:
    """What a drill trains: an error type, or just the learner's own changes within it."""

    type: str
    changes: tuple[SoundChange, ...] = ()

    def places(self, form: Form) -> list[Variant]:
        """Where the error can apply to a word, each with the learner's outcome, or else the typical one."""
        word = form.pronunciation
        if self.type == STRESS:
            can_go_wrong = 0 in word.stress and word.stress.count(1) == 1  # natives may stress any strong syllable
            return [Variant(at, at + 1, ()) for at, stress in enumerate(word.stress) if stress == 1 and can_go_wrong]
        return [place for site in form.sites if site.type == self.type and (place := self._outcome(site, word))]

    def _outcome(self, site: Site, word: Pronunciation) -> Variant | None:
        here = SoundChange.in_word(word, site.variant())
        own = [tuple(change.heard.split()) for change in self.changes if change.has_the_context_of(here)]
        if self.changes and not own:
            return None
        return Variant(site.start, site.end, next((said for said in own if said in site.outcomes), site.outcomes[0]))


@dataclass(frozen=True)
class UnfitWords:
    """The drill words that capl cannot judge even when they are said clearly. No learner is asked to say them."""

    recognizer: str | None = None
    by_error: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def holds(self, error_type: str, word: str) -> bool:
        return word in self.by_error.get(error_type, ())

    def save(self, path: Path) -> None:
        write_json(path, "unfit-words", {"recognizer": self.recognizer, "by_error": self.by_error})

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = read_json(path, "unfit-words")
        return cls(stored["recognizer"], stored["by_error"])


class Drills:
    def __init__(self, pack: Pack, finder: SiteFinder, dictionary: Dictionary, unfit: UnfitWords | None = None) -> None:
        self._finder, self._dictionary, self._unfit = finder, dictionary, unfit or UnfitWords()
        self._errors = {error.type: error for error in pack.errors}
        self._words, self._sentences = lru_cache(200)(self._best_words), lru_cache(200)(self._best_sentences)

    @classmethod
    def of(cls, pipeline: Pipeline) -> Self:
        unfit = pipeline.folder.load(UNFIT_FILE, UnfitWords.load)
        return cls(pipeline.pack, pipeline.finder, pipeline.dictionary, unfit)

    def make(
        self, name: str, own_words: Sequence[str], rng: random.Random, changes: Sequence[SoundChange] = ()
    ) -> Drill:
        """`own_words` are those in which the learner made this error, and `changes` how they made it."""
        if name not in (known := [*self._errors, STRESS]):
            raise CaplError(f"there is no drill for {name!r}; {did_you_mean(name, known)}")
        focus = Focus(name, tuple(changes))
        if not self._words(focus):  # no everyday word has so rare a change
            focus = Focus(name)
        own = [word for word in map(str.lower, own_words) if word.isalpha() and word in self._dictionary]
        own = list(self._sayable(focus, dict.fromkeys(own)))[:_OWN_WORDS]
        pairs = sorted(self._pairs(focus, own), key=lambda pair: (pair[0] not in own, rng.random()))[:ROUNDS]
        common = rng.sample(self._words(focus), len(self._words(focus)))

        heard = islice(self._contrasts(focus, pairs, dict.fromkeys([*own, *common])), ROUNDS)
        words = self._to_say(focus, chain(own, *pairs, common))[:ROUNDS]
        sentences = rng.sample(self._sentences(focus), min(1, len(self._sentences(focus))))
        return Drill(tuple(heard), (*(self.exercise(focus, word) for word in words), *sentences))

    def has_words(self, name: str) -> bool:
        """An accent may leave an error no place, as British English does a dropped R."""
        return bool(self._words(Focus(name)))

    def all_words(self, name: str) -> list[Contrast]:
        """Every word that this drill can ask a new learner to say, each with a partner that has the error."""
        focus = Focus(name)
        pairs = self._pairs(focus, ())
        backward = [(rival, word) for word, rival in pairs if self._makes(focus, rival, word)]
        partners, words = dict([*backward, *pairs]), self._to_say(focus, chain(*pairs, self._words(focus)))
        paired = self._contrasts(focus, [(word, partners[word]) for word in words if word in partners], ())
        return [*paired, *self._contrasts(focus, (), (word for word in words if word not in partners))]

    def exercise(self, focus: Focus, text: str) -> Exercise:
        return _exercise(focus, text, self._forms_in(text))

    def _forms_in(self, text: str) -> _Forms:
        words = read_words(text, self._dictionary)
        return [(word, forms_in_context(words, index, 0, self._finder)[0]) for index, word in enumerate(words)]

    @cached_property
    def _practice_sentences(self) -> dict[str, _Forms]:
        return {text: self._forms_in(text) for text in practice_lines("sentences")}

    def _forms(self, word: str) -> tuple[Form, ...]:
        return self._finder.forms(self._dictionary.pronounce(word))

    def _is_sayable(self, focus: Focus, word: str) -> bool:
        """It must have the sound however it is rightly said. A word with a weak form, like "the", is not said alone."""
        return all(1 in form.pronunciation.stress and focus.places(form) for form in self._forms(word))

    def _sayable(self, focus: Focus, words: Iterable[str]) -> Iterator[str]:
        return (word for word in words if self._is_sayable(focus, word))

    def _to_say(self, focus: Focus, words: Iterable[str]) -> list[str]:
        return [word for word in self._sayable(focus, dict.fromkeys(words)) if not self._unfit.holds(focus.type, word)]

    def _pairs(self, focus: Focus, own: Sequence[str]) -> list[tuple[str, str]]:
        if focus.type not in self._errors:
            return []
        return minimal_pairs(self._errors[focus.type], own, _CHOICES, focus.changes, self._dictionary.accent)

    def _makes(self, focus: Focus, word: str, rival: str) -> bool:
        """Whether the error turns the word into its rival, as it does "light" and "right", both ways."""
        form, other = self._forms(word)[0], self._forms(rival)[0].pronunciation.phones
        sites = [site for site in form.sites if site.type == focus.type]
        changes = (Variant(site.start, site.end, said) for site in sites for said in site.outcomes)
        return any(apply_variants(form.pronunciation.phones, [change]) == other for change in changes)

    def _contrasts(self, focus: Focus, pairs: Sequence[tuple[str, str]], words: Iterable[str]) -> Iterator[Contrast]:
        """The pairs, and then each other word against its own mispronunciation."""
        for word, rival in pairs:
            yield _sound(self._forms(word)[0].pronunciation), _sound(self._forms(rival)[0].pronunciation)
        for form in (self._forms(word)[0] for word in words if word not in chain(*pairs)):
            right = form.pronunciation
            if focus.type == STRESS:
                wrong = _with_stress_moved(right, self._dictionary.accent)
            else:
                wrong = with_change(right, focus.places(form)[0], self._dictionary.accent)
            yield _sound(right), replace(_sound(wrong), is_word=False)

    def _best_words(self, focus: Focus) -> list[str]:
        examples = [word.lower() for word in self._errors[focus.type].examples] if focus.type in self._errors else []
        in_sentences = re.findall("[a-z]{4,}", " ".join(practice_lines("sentences")).lower())
        by_sound: dict[tuple[str, ...], str] = {}  # "right" and "write" are one word to say
        words = self._sayable(focus, dict.fromkeys([*examples, *practice_words(), *in_sentences]))
        for word in islice(words, _CHOICES + _MOST_UNFIT):
            if not self._unfit.holds(focus.type, word):
                by_sound.setdefault(self._forms(word)[0].pronunciation.phones, word)
            if len(by_sound) == _CHOICES:
                break
        return list(by_sound.values())

    def _best_sentences(self, focus: Focus) -> list[Exercise]:
        exercises = [_exercise(focus, *sentence) for sentence in self._practice_sentences.items()]
        fitting = [exercise for exercise in exercises if exercise.targets]
        fitting.sort(key=lambda exercise: (abs(len(exercise.targets) - _SITES_IN_A_SENTENCE), len(exercise.text)))
        return fitting[:_CHOICES]


def _exercise(focus: Focus, text: str, forms: _Forms) -> Exercise:
    """A target is a sound that the word has however it is rightly said, so never the vowel of "at"."""
    targets: list[Target] = []
    marked: list[int] = []
    for word, (form, *others) in forms:
        for place in (own for own in focus.places(form) if all(_has_too(other, form, own, focus) for other in others)):
            change = SoundChange.in_word(form.pronunciation, place)
            drawn = None if focus.type == STRESS else change
            targets.append(Target(word.offset, focus.type, place.phone, change.expected or None, drawn))
            span = letter_spans(word.text, [form.pronunciation])[place.phone]
            marked += (word.offset + at for at in letters(*span))
    return Exercise(text, tuple(targets), tuple(marked))


def _has_too(other: Form, form: Form, place: Variant, focus: Focus) -> bool:
    """An earlier sound that comes or goes may shift it by one."""
    sound = form.pronunciation.phones[place.start : place.end]
    nearby = (own for own in focus.places(other) if abs(own.start - place.start) < 2)
    return any(other.pronunciation.phones[own.start : own.end] == sound for own in nearby)


def _with_stress_moved(word: Pronunciation, accent: Accent) -> Pronunciation:
    wrong = next(at for at, stress in enumerate(word.stress) if stress == 0)
    stress = tuple(None if own is None else int(at == wrong) for at, own in enumerate(word.stress))
    moved = accent.written(replace(word, stress=stress, shown=()))
    kept = (
        old if before == after else new
        for old, new, before, after in zip(word.ipa, moved.ipa, word.stress, stress, strict=True)
    )
    return replace(moved, shown=tuple(kept))


def _sound(word: Pronunciation) -> Sound:
    return Sound(word.spelling, ipa([word]), " ".join(word.symbols))
