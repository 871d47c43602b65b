"""The syllables that a reader may add to a word or lose from it, as in "walking" for "walk".

The network offers them beside extra speech, so that only a real ending or prefix is held against the word. A repeat,
a filler or an extra word sounds like none of them, and blames nobody.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from capl.core.phones import CLASSES, gap_before
from capl.packs.pack import OTHER
from capl.packs.rules import Variant
from capl.packs.sites import Form, Site
from capl.text.pronunciation import Pronunciation
from capl.text.vocabulary import known_words
from capl.text.word_classes import is_function_word


def _sounds(table: dict[str, str]) -> dict[str, tuple[tuple[str, ...], ...]]:
    return {letters: tuple(tuple(way.split()) for way in ways.split("|")) for letters, ways in table.items()}


_ENDINGS = _sounds(
    {
        "ing": "IH NG|IY NG",
        "ed": "IH D|AH D",
        "es": "IH Z|AH Z",
        "ly": "L IY",
        "y": "IY",
        "er": "ER",
        "ers": "ER Z",
        "or": "ER",
        "est": "AH S T|IH S T",
        "ist": "IH S T|AH S T",
        "en": "AH N",
        "al": "AH L",
        "ness": "N AH S|N IH S",
        "less": "L AH S|L IH S",
        "ment": "M AH N T",
        "ful": "F AH L",
        "able": "AH B AH L",
        "ance": "AH N S",
        "ous": "AH S",
        "ish": "IH SH",
        "ive": "IH V",
        "ity": "AH T IY|AH DX IY|IH DX IY",
        "ship": "SH IH P",
        "n't": "AH N T",
    }
)
_UNLIKE_WORDS = ("ing", "ly", "est", "ness", "ment", "ful")  # no extra word is likely to sound like these
_PREFIXES = _sounds({"un": "AH N", "re": "R IY|R IH", "dis": "D IH S", "mis": "M IH S"})


def _fits_any_word(ending: str, word: Pronunciation) -> bool:
    """Learners inflect any content word, whether or not English does: "putted"."""
    last = word.phones[-1]
    fits = {"y": last == "L", "ed": last in ("T", "D"), "es": last in CLASSES["sibilant"]}
    return fits.get(ending, ending in _UNLIKE_WORDS) and not is_function_word(word.spelling)


def _affixes(word: Pronunciation) -> Iterator[Variant]:
    phones, stem = word.phones, word.spelling[:-1]  # its last letter may change: "moving", "happiness"
    for ending, ways in _ENDINGS.items():
        longer = (other.spelling for way in ways for other in known_words(phones + way))
        if _fits_any_word(ending, word) or any(own.startswith(stem) and own.endswith(ending) for own in longer):
            yield from (Variant(len(phones), len(phones), way) for way in ways)
        for way in ways if word.spelling.endswith(ending) else ():
            if phones[-len(way) :] == way and not CLASSES["vowel"].isdisjoint(phones[: -len(way)]) and len(way) > 1:
                yield Variant(len(phones) - len(way), len(phones), ())
    for prefix, ways in _PREFIXES.items():
        if any(other.spelling == prefix + word.spelling for way in ways for other in known_words(way + phones)):
            yield from (Variant(0, 0, way) for way in ways)


def _with_sites(form: Form, affixes: list[Variant]) -> Form:
    phones, native = form.pronunciation.phones, form.native
    flap = Variant(len(phones) - 1, len(phones), ("DX",))
    if phones[-1] in ("T", "D") and flap not in native and any(affix.start == len(phones) for affix in affixes):
        native += (flap,)  # "supported"
    sites = (Site(OTHER, start, end, (said,)) for start, end, said in affixes)
    return replace(form, native=native, sites=(*form.sites, *sites))


def with_affixes(form: Form) -> Form:
    """The form with a site for each syllable that may be added or lost, unless a pack or a native has the same."""
    known = {*form.native, *(site.variant(index) for site in form.sites for index in range(len(site.outcomes)))}
    return _with_sites(form, [affix for affix in dict.fromkeys(_affixes(form.pronunciation)) if affix not in known])


def with_affixes_said(form: Form, offered: Form, sites: Sequence[int], last_position: int) -> Form:
    """The form with only those affixes that a path through `offered`, its `with_affixes`, added or lost.

    `sites` has the site of each phone heard, and `last_position` is how far they reach.
    """
    said = [
        own.variant()
        for index, own in enumerate(offered.sites[len(form.sites) :], len(form.sites))
        if index in sites or (own.end > own.start and last_position <= gap_before(own.start))
    ]
    # One added phone needs no site: every gap is weighed for that.
    return _with_sites(form, [affix for affix in said if len(affix.phones) != 1]) if said else form
