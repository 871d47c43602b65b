"""The US spelling of a British word."""

import re
from collections.abc import Container

from capl.text.word_classes import word_class
from capl_lexicon import READINGS

_LONGEST_SHORT_NAME = 5
_RESPELLINGS = [(re.compile(british), us) for british, us in READINGS["respellings"].items()]


def us_spelling(word: str, known: Container[str]) -> str:
    """The known word that one or two respellings give, as "colourise" needs. Otherwise the word itself."""
    if word in known and word not in READINGS["misread-british"]:
        return word
    once = _respelled(word)
    twice = [again for spelling in once for again in _respelled(spelling)]
    return next((spelling for spelling in [*once, *twice] if spelling in known and _is_no_name(spelling)), word)


def _is_no_name(word: str) -> bool:
    """An unknown short name may be one letter away from a known one."""
    return len(word) > _LONGEST_SHORT_NAME or word_class(word) is not None


def _respelled(word: str) -> list[str]:
    return [pattern.sub(us, word) for pattern, us in _RESPELLINGS if pattern.search(word)]
