"""Why listeners may miss a word: from how it was said, or from a manuscript's text."""

import itertools
from collections.abc import Iterator, Sequence

from capl.analysis.stored_words import pronunciation_of
from capl.core.result import Reason, SiteResult, WordResult
from capl.packs.extensions import Utterance, UtteranceWord
from capl.packs.pack import STRESS
from capl.packs.rivals import rivals, traps
from capl.packs.sites import Form
from capl.text.ngrams import ngram_score
from capl.text.vocabulary import EVERYDAY, everyday_word, known_words
from capl.text.word_classes import is_function_word

MARKED = 0.5  # a word is marked below this share of listeners
CLEAR = 90  # policy: with this score and no error, a word was said as well as natives say theirs

_LONG_CLUSTER = 3
_MOST_TRAPS = 2
_MOST_ERRORS = 2
_CLOSE = -3.0  # the log-likelihood ratio from which a word sounds close to its rival
_UNEXPECTED = -4.0  # log10 probability after the two words before


def _text_reasons(words: Sequence[UtteranceWord], index: int) -> Iterator[Reason]:
    word = words[index]
    before = [other for other in words[max(0, index - 2) : index] if other.sentence == word.sentence]
    history = ["<s>", *(spoken.spelling for other in before for spoken in other.spoken)]
    if any(ngram_score(spoken.spelling) < EVERYDAY and "." not in spoken.spelling for spoken in word.spoken):
        yield Reason("rare")
    elif before and ngram_score(word.spoken[0].spelling, history) < _UNEXPECTED:
        yield Reason("unexpected")


def is_clear(word: WordResult) -> bool:
    return word.status == "read" and not word.errors and (word.score or 0) >= CLEAR


def changed_sounds(word: WordResult) -> list[SiteResult]:
    return [error for error in word.errors if error.type != STRESS]


def sounds_like(word: WordResult, accent: str) -> str | None:
    """The other word that all its errors together make of it. An error's `makes_word` knows only of that error.

    Slight errors are those that a listener hears through, so they make none.
    """
    errors = changed_sounds(word)
    if all(error.severity == "slight" for error in errors) or not all(error.identified for error in errors):
        return None
    if len(errors) == 1:
        return errors[0].makes_word
    spoken = pronunciation_of(word, accent)
    if spoken.in_us_phones() != spoken.phones:  # the vocabulary is listed in US phones
        return None
    other = everyday_word(word.with_errors(), unlike=word.text.lower())
    return None if not other or is_function_word(other) else other  # its weak forms would match many a slip


def _error_reasons(word: WordResult, accent: str) -> Iterator[Reason]:
    other = sounds_like(word, accent)
    for error in sorted(word.errors, key=lambda e: (e.type == STRESS, e.severity != "serious", -e.probability)):
        yield Reason("other_word" if other else "mispronounced", error.type, heard_as=other)
        other = None


def _closest_word(word: UtteranceWord) -> str | None:
    """An everyday word that fits the sound about as well, though no error was sure enough to report."""
    homophones = {other for spoken in word.spoken for other in known_words(spoken.in_us_phones())}
    closeness = [
        (ratios[rival.position, rival.label], rival.word.spelling)
        for form, ratios in zip(word.forms, word.ratios, strict=True)
        for rival in rivals(form)
        if rival.word.is_everyday and rival.word not in homophones
    ]
    ratio, spelling = max(closeness, default=(_CLOSE, None))
    return spelling if ratio > _CLOSE else None


def spoken_reasons(words: Sequence[UtteranceWord], index: int, accent: str) -> tuple[Reason, ...]:
    """For a word that is marked. There is always one, and the most telling comes first."""
    word, result = words[index], words[index].result
    assert result
    if result.status == "replaced":
        return (Reason("replaced"),)
    from_text = tuple(_text_reasons(words, index))
    if is_clear(result):
        return from_text or (Reason("unexpected"),)
    if result.errors:
        return (*list(dict.fromkeys(_error_reasons(result, accent)))[:_MOST_ERRORS], *from_text)
    closest = _closest_word(word)
    return (Reason("similar" if closest else "unclear", heard_as=closest), *from_text)


def _trap_reasons(word: UtteranceWord) -> list[Reason]:
    """Listeners restore a word like "the" from the grammar, and look for no other word inside a long number."""
    reasons = []
    for form in word.forms:
        spelling = form.pronunciation.spelling
        if not is_function_word(spelling.partition("'")[0]) and (len(word.forms) == 1 or spelling in word.text.lower()):
            reasons += [Reason("confusable", trap.type, heard_as=trap.word.spelling) for trap in traps(form)]
    # One for each error, since the first is its typical outcome.
    firsts = [next(own) for _, own in itertools.groupby(reasons, lambda reason: reason.type)]
    return firsts[:_MOST_TRAPS]


def _clusters(form: Form) -> Iterator[tuple[str, ...]]:
    """The runs of consonants within one syllable that the pack's errors split or thin."""
    word, start = form.pronunciation, 0
    for role, run in itertools.groupby(word.roles):
        end = start + len(list(run))
        splits = any(start < site.start == site.end < end for site in form.sites)
        thins = any(start <= site.start < site.end <= end and () in site.outcomes for site in form.sites)
        if role != "nucleus" and end - start > 1 and (splits or thins):
            yield word.phones[start:end]
        start = end


def _sound_reasons(word: UtteranceWord) -> Iterator[Reason]:
    for form in word.forms:
        spoken = form.pronunciation
        for site in form.sites:
            if site.end > site.start and spoken.stress[site.start] != 0:
                yield Reason("error", site.type, phones=" ".join(spoken.phones[site.start : site.end]))


def _is_long(cluster: Sequence[str]) -> bool:
    """A plural's S does not count, or every other noun would."""
    return len(cluster) - (cluster[-1] in ("S", "Z")) >= _LONG_CLUSTER


def script_reasons(utterance: Utterance, rates: Sequence[float]) -> Iterator[tuple[Reason, ...]]:
    """For each word of a manuscript, why it needs care, or nothing."""
    for index, (word, rate) in enumerate(zip(utterance.words, rates, strict=True)):
        if any(spoken.guessed for spoken in word.spoken):
            yield (*_trap_reasons(word), Reason("guessed"))  # its sounds are too doubtful to advise on
            continue
        reasons = _trap_reasons(word)
        cluster = max((cluster for form in word.forms for cluster in _clusters(form)), key=len, default=())
        if cluster and (_is_long(cluster) or (rate < MARKED and not reasons)):
            reasons.append(Reason("cluster", phones=" ".join(cluster)))
        if rate < MARKED and not reasons:
            reasons = [*itertools.islice(_sound_reasons(word), 1), *_text_reasons(utterance.words, index)]
        yield tuple(reasons)
