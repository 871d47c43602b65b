"""A word's forms between its neighbours: what an accent's natives may say for it, and where a pack's errors apply."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from capl.core.errors import CaplError
from capl.core.phones import VOWELS
from capl.packs.pack import ErrorType
from capl.packs.rules import Rule, Rules, Variant, parse_rule
from capl.packs.terms import Phones
from capl.text.accents import Accent, us_accent
from capl.text.pronunciation import Pronunciation, Segment
from capl.text.user_files import located
from capl.text.words import Word

_Change = tuple[int, Variant]  # after the index of the error that makes it
_Entries = tuple[tuple[Pronunciation, tuple[Variant, ...]], ...]  # a word's pronunciations with their native variants

_FARTHEST_NEIGHBOUR = 12  # words, across a note that is likely to stay unread


@dataclass(frozen=True)
class Site:
    """One place where an error can apply, and the ways it may sound there, the typical one first."""

    type: str
    start: int
    end: int
    outcomes: tuple[tuple[str, ...], ...]
    rate: float | None = None  # how often the pack's speakers err here, if it says

    def variant(self, outcome: int = 0) -> Variant:
        return Variant(self.start, self.end, self.outcomes[outcome])


@dataclass(frozen=True)
class Form:
    """A pronunciation in its place in a text, with everything that may be said for it."""

    pronunciation: Pronunciation
    native: tuple[Variant, ...]
    sites: tuple[Site, ...] = field(hash=False)  # forms are the keys of many caches, and these are slow to hash
    gradient: tuple[Variant, ...] = ()  # natives make these part of the way, like the voiceless G of British "bag"


def apply_variants(phones: Sequence[str], variants: Iterable[Variant]) -> tuple[str, ...]:
    """The phones after changes that do not overlap."""
    changed = list(phones)
    for start, end, said in sorted(variants, reverse=True):
        changed[start:end] = said
    return tuple(changed)


def with_stress(word: Pronunciation, variants: Iterable[Variant], stress: int = 0) -> tuple[str, ...]:
    """The changed word with stress digits. A new vowel keeps the stress of the one it replaces, or takes `stress`."""

    def marked(variant: Variant) -> Variant:
        digit = next(filter(None, word.stress[variant.start : variant.end]), stress)
        return variant._replace(phones=tuple(f"{p}{digit}" if p in VOWELS else p for p in variant.phones))

    return apply_variants(word.symbols, map(marked, variants))


@lru_cache(maxsize=32)
def _parsed(texts: tuple[str, ...]) -> Rules:
    return Rules(map(parse_rule, texts))


def check_native_rules(accent: Accent) -> None:
    with located(accent.files[0] if accent.files else f"accent {accent.code!r}"):
        _parsed(accent.native_rules)
        if any(rule.reads_neighbours for rule in _parsed(accent.gradient_rules).rules):
            raise CaplError("a gradient rule cannot look past its word")


@lru_cache(maxsize=20_000)
def _native_changes(word: Pronunciation, accent: Accent) -> list[tuple[Rule, Variant]]:
    return _parsed(accent.native_rules).changes(word)


def native_variants(
    word: Pronunciation, before: Segment | None, after: Segment | None, accent: Accent | None = None
) -> tuple[Variant, ...]:
    """`before` and `after` are the neighbouring words' nearest phones. No variant leaves nothing of the word."""
    changes = _native_changes(word, accent or us_accent())
    by_rule = (change for rule, change in changes if rule.fits_between(before, after))
    variants = dict.fromkeys([*by_rule, *map(Variant._make, word.casual)])
    return tuple(variant for variant in variants if variant != (0, len(word.phones), ()))


class _NativeSayings:
    """Every combination of a word's one-phone native variants."""

    def __init__(self, word: Pronunciation, variants: Iterable[Variant]) -> None:
        choices: dict[tuple[int, int], list[Phones]] = {(at, at + 1): [(own,)] for at, own in enumerate(word.phones)}
        for start, end, said in variants:
            if end - start < 2:
                choices.setdefault((start, end), [()]).append(said)
        self._choices = [choices[place] for place in sorted(choices)]
        self.phones = {phone for own in self._choices for said in own for phone in said}

    def __contains__(self, phones: Phones) -> bool:
        ends = {0}
        for own in self._choices:
            if not (ends := {at + len(said) for at in ends for said in own if phones[at : at + len(said)] == said}):
                return False
        return len(phones) in ends


def _is_native(word: Pronunciation, change: Variant, accepted: Sequence[_NativeSayings]) -> bool:
    for sayings in accepted:
        # Most changes fail the first test, which is quick.
        if sayings.phones.issuperset(change.phones) and apply_variants(word.phones, [change]) in sayings:
            return True
    return False


def as_packs_know_it(word: Pronunciation) -> Pronunciation:
    """Packs are written in US phones, so the last vowel of British "paper" is still their ER."""
    weak = [at for at in word.silent_rs if word.symbols[at] == "AH0"]
    phones = tuple("ER" if at in weak else own for at, own in enumerate(word.phones))
    return replace(word, phones=phones) if weak else word


def error_variants(
    error: ErrorType, word: Pronunciation, before: Segment | None = None, after: Segment | None = None
) -> list[Variant]:
    word = as_packs_know_it(word)
    return [change for rule in error.rules for change in rule.apply(word, before, after)] + error.found_in(word)


class SiteFinder:
    """Turns a word's pronunciations into forms. A change that the accent's natives might make is never a site."""

    def __init__(self, errors: Sequence[ErrorType], accent: Accent | None = None) -> None:
        self.errors, self.accent = tuple(errors), accent or us_accent()
        self._rules = Rules(rule for error in errors for rule in error.rules)
        self._owners = {rule.text: at for at in reversed(range(len(errors))) for rule in errors[at].rules}
        # Most neighbours allow a word the same changes, so each of the three steps keeps its own results.
        self.forms = lru_cache(maxsize=10_000)(self._forms)
        self._changes = lru_cache(maxsize=10_000)(self._find_changes)
        self._form = lru_cache(maxsize=10_000)(self._make_form)

    def _forms(
        self, pronunciations: tuple[Pronunciation, ...], before: Segment | None = None, after: Segment | None = None
    ) -> tuple[Form, ...]:
        native = tuple((word, native_variants(word, before, after, self.accent)) for word in pronunciations)
        forms = []
        for word, variants in native:
            fitting = (own for rule, own in self._changes(word) if not rule or rule.fits_between(before, after))
            forms.append(self._form(word, variants, tuple(fitting), native))
        return tuple(forms)

    def _find_changes(self, word: Pronunciation) -> list[tuple[Rule | None, _Change]]:
        """In the order of the errors, whatever the neighbours. One that a function finds has no rule."""
        word = as_packs_know_it(word)
        by_rule = [(rule, (self._owners[rule.text], change)) for rule, change in self._rules.changes(word)]
        found = [(None, (at, change)) for at, error in enumerate(self.errors) for change in error.found_in(word)]
        return sorted([*by_rule, *found], key=lambda entry: entry[1][0])

    def _make_form(
        self, word: Pronunciation, native: tuple[Variant, ...], changes: tuple[_Change, ...], entries: _Entries
    ) -> Form:
        accepted, taken = [_NativeSayings(*entry) for entry in entries], set(native)
        places: dict[tuple[int, int, int], list[Phones]] = {}
        for error, variant in changes:
            if variant not in taken and not _is_native(word, variant, accepted):
                taken.add(variant)
                places.setdefault((error, variant.start, variant.end), []).append(variant.phones)
        sites = tuple(
            Site(self.errors[error].type, start, end, tuple(outcomes), self.errors[error].rate)
            for (error, start, end), outcomes in places.items()
        )
        gradient = tuple(change for _, change in _parsed(self.accent.gradient_rules).changes(word))
        return Form(word, native, sites, gradient)


def forms_in_context(words: Sequence[Word], index: int, reading: int, finder: SiteFinder) -> list[tuple[Form, ...]]:
    """The forms of each spoken word in one reading, given the usual phones of the words around it."""
    own = words[index].readings[reading]
    before = [_phone_before(words, index), *(spoken[0].segments[-1] for spoken in own[:-1])]
    after = [*(spoken[0].segments[0] for spoken in own[1:]), _phone_after(words, index)]
    return [finder.forms(*arguments) for arguments in zip(own, before, after, strict=True)]


def usual_forms(words: Sequence[Word], finder: SiteFinder) -> list[list[Form]]:
    """For each written word, the forms of its most likely reading. A word in another script has none."""
    return [
        [] if word.foreign else [forms[0] for forms in forms_in_context(words, index, 0, finder)]
        for index, word in enumerate(words)
    ]


def _phone_before(words: Sequence[Word], index: int) -> Segment | None:
    neighbour = _nearest(words[index], reversed(words[max(0, index - _FARTHEST_NEIGHBOUR) : index]))
    return neighbour.usual[-1].segments[-1] if neighbour else None


def _phone_after(words: Sequence[Word], index: int) -> Segment | None:
    neighbour = _nearest(words[index], words[index + 1 : index + 1 + _FARTHEST_NEIGHBOUR])
    return neighbour.usual[0].segments[0] if neighbour else None


def _nearest(word: Word, others: Iterable[Word]) -> Word | None:
    """The first that is read whenever `word` is."""
    return next((other for other in others if not other.foreign and (word.optional or not other.optional)), None)
