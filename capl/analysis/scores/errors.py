"""What the scorer reads of a word's errors, and the range of scores that they leave open."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from capl.analysis.sounds.severity import judge_severity
from capl.core.result import SURE, Severity, SiteResult, WordResult
from capl.packs.pack import STRESS
from capl.packs.rules import Variant
from capl.text.pronunciation import Pronunciation

# Policy: the promises of docs/assessing.md, which let a teacher read a score without its errors.
_BEST = np.array([0.89, 0.74])  # with a sure error that is slight, or serious
_UNMARKED = 0.7  # the least with no mark
_FREEING = 0.2  # how far beyond the threshold marks open the whole scale; any sooner would be a cliff
_REPLACED = 0.3  # the most for an unrelated word
# A reading with plainly wrong words is no good one, however fine the voice. Its best score falls by about 4 points for
# each word in a hundred that scores 0, and then ever more slowly to `_ALL_WRONG`.
_WRONG_WORDS, _ALL_WRONG = 7, 0.35
_UNDER_WORDS = 0.3  # how far under its words' mean an accent or a halting pace may bring it

_NEGLIGIBLE = 0.01  # a site less likely than this is not worth finding the severity of


class Errors(NamedTuple):
    """Of some words in a row. The bounds run from 0 to 1."""

    # [phones, 4]: the likeliest slight and serious change of the phone; then the same for an added sound or the stress
    probabilities: np.ndarray
    phone_ceiling: np.ndarray  # [phones]
    floor: np.ndarray  # [words]
    ceiling: np.ndarray  # [words]

    def bounded(self, phones: np.ndarray, words: np.ndarray, whole: np.ndarray) -> list[np.ndarray]:
        """The scores of the phones, the words and all of them together, from 0 to 100."""
        words = np.clip(words, self.floor, self.ceiling)
        best = _ALL_WRONG + (1 - _ALL_WRONG) * np.exp(-_WRONG_WORDS * np.mean((1 - words) ** 2))
        whole = np.clip(whole, words.mean() - _UNDER_WORDS, min(best, words.mean()))
        return [100 * own for own in (np.minimum(phones, self.phone_ceiling), words, whole)]


def errors_of(words: Sequence[WordResult], mark: float) -> Errors:
    """`mark` is the probability that makes a mark. No bound rises with any probability."""
    by_word = list(map(_probabilities, words))
    probabilities = np.concatenate(by_word)
    worst = np.array([own.reshape(-1, 2).max(axis=0) for own in by_word])
    beyond = np.array([sum(_beyond(error, mark) for error in word.errors) for word in words])
    is_replaced = np.array([word.status == "replaced" for word in words])
    floor = np.where(is_replaced, 0, _UNMARKED * np.maximum(0, 1 - beyond / _FREEING))
    ceiling = np.where(is_replaced, _REPLACED, _ceiling(worst))
    return Errors(probabilities.astype(np.float32), _ceiling(probabilities[:, :2]), floor, ceiling)


def _ceiling(probabilities: np.ndarray) -> np.ndarray:
    """Squared, so that the many faint doubts cost little."""
    return (1 - (1 - _BEST) * np.minimum(probabilities / SURE, 1) ** 2).min(axis=1)


def _beyond(error: SiteResult, mark: float) -> float:
    return 0 if error.type == STRESS else max(0, error.probability - mark)


def _probabilities(word: WordResult) -> np.ndarray:
    found = np.zeros((len(word.phones), 4))
    for site in (*word.errors, *(own for own in word.sites if own.probability > _NEGLIGIBLE and not own.severity)):
        start, end = (0, 0) if site.type == STRESS else word.span_of(site)
        phones, column = (slice(start, end), 0) if start < end else (slice(site.phone, site.phone + 1), 2)
        column += (site.severity or _severity_of(word, site)) == "serious"
        found[phones, column] = np.maximum(found[phones, column], site.probability)
    return found


def _severity_of(word: WordResult, site: SiteResult) -> Severity:
    """That which it would have as a mark."""
    if site.type == STRESS:
        return "slight"
    sounds = tuple((phone.expected, phone.stress) for phone in word.phones)
    return _judged(word.text, sounds, Variant(*word.span_of(site), tuple((site.heard or "").split())))


@lru_cache(maxsize=10_000)
def _judged(text: str, sounds: tuple[tuple[str, int | None], ...], change: Variant) -> Severity:
    phones, stress = zip(*sounds, strict=True)
    return judge_severity(Pronunciation(text.lower(), phones, stress), change)[0]
