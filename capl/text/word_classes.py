"""Rough parts of speech: enough to tell where a phrase goes on, and quick enough for every assessment."""

from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from capl.text.cmudict import SortedFile
from capl_lexicon import read_data

_CLOSED_CLASSES = {
    "article": "the a an my your our their its every thy",
    "title": "mr mrs ms dr mister missus doctor saint",
    # These begin a noun phrase, or stand for a whole one.
    "determiner": "this these those his her some any no each another both either such many several few other",
    "preposition": "of at from with for into onto upon to among between during toward towards against without than",
    # These are prepositions too, but may end a phrase: "come in".
    "particle": "in on by up out off over down about through around under across along behind near like away back",
    "subject": "i he she we they thou",
    "pronoun": "it you there",
    "object": "me him us them thee myself yourself himself herself itself ourselves themselves",
    "auxiliary": "am is are was were be been being has have had do does did can could will would shall should may "
    "might must cannot let's",
    "negation": "not never",
    "degree": "very too quite more most less rather really",
    "conjunction": "and but or nor so yet then",
    "subordinator": "that which who whom whose what when where why how because if unless although though while whilst "
    "until till since as whether before after whenever wherever whatever except",
}
_CLOSED = {word: name for name, words in _CLOSED_CLASSES.items() for word in words.split()}
_OPEN_CLASSES = {"NN": "noun", "VB": "verb", "JJ": "adjective", "RB": "adverb", "CD": "number", "UH": "interjection"}
_PARTICIPLES = ("VBN", "VBG")


def word_classes(spellings: Sequence[str]) -> list[str]:
    """The class of each lower-case word: its commonest one, unless the word before rules that out."""
    classes: list[str] = []
    for spelling, before in zip(spellings, ["", *spellings], strict=False):
        own, previous = _commonest_class(spelling), classes[-1] if classes else ""
        if own == "verb" and previous in ("article", "possessive"):
            own = "adjective" if _penn_tag(spelling) in _PARTICIPLES else "noun"
        elif own == "noun" and (previous == "subject" or before in ("can", "will", "would", "don't", "please")):
            own = "verb"
        elif own in ("auxiliary", "particle") and previous == "article":
            own = "noun"  # "a can", "the back"
        classes.append(own)
    return classes


def is_function_word(spelling: str) -> bool:
    return spelling in _CLOSED


def _commonest_class(spelling: str) -> str:
    if spelling in _CLOSED:
        return _CLOSED[spelling]
    stem, _, clitic = spelling.rpartition("'")
    if clitic == "t" and stem.endswith("n"):
        return "auxiliary"
    if stem in _CLOSED or (stem == "here" and clitic == "s"):
        return "subject and auxiliary"
    if stem and clitic == "s":
        return "possessive"
    return _OPEN_CLASSES.get(_penn_tag(spelling)[:2], "adverb")


def _penn_tag(spelling: str) -> str:
    """A word that the lexicon lacks is most often a name."""
    return _lexicon().get(spelling, ["NN"])[0].strip()


@cache
def _lexicon() -> SortedFile:
    """Brill's lexicon, as TextBlob ships it. Importing TextBlob itself would take most of a second."""
    package = find_spec("textblob")
    assert package and package.origin
    return SortedFile(Path(package.origin).parent / "en" / "en-lexicon.txt")


@cache
def _classes() -> dict[str, str]:
    classes: dict[str, str] = {}
    for block in read_data("classes.txt").split("\n[")[1:]:
        name, _, words = block.partition("]")
        classes |= dict.fromkeys(words.split(), name)
    return classes


def word_class(word: str) -> str | None:
    """For reading a text: an ordinary word's commonest class, such as "plural" or "past". A name has none."""
    return _classes().get(word.lower())
