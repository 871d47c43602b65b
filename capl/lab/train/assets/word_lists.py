"""Writes the lexicon's lists of words, from CMUdict, the unigram scores and Eric Brill's tagger lexicon in textblob."""

import textwrap
from collections import defaultdict
from pathlib import Path

from textblob.en import lexicon as parts_of_speech

import capl_lexicon
from capl.core.files import write_atomically
from capl.packs.pairs import practice_words
from capl.text.cmudict import cmudict
from capl.text.ngrams import ngram_score
from capl.text.vocabulary import EVERYDAY, KNOWN

_NO_STRESS = str.maketrans("", "", "012")
_NO_PLAIN_WORD = ("NNP", "NNPS", "FW", "UH", "SYM")  # names, foreign words, interjections and symbols
# The tagger's lexicon takes these abbreviations, clippings, names and old forms for plain words.
_ODD_ONES = """
    ab ai al atm bi brad bro bum ca cc com dank das dat dell dis don doo em en eva fest gays gen glen han hank hon hp hr
    hugh im ip jay ken lb lil lucy mai mana min mm mo mpg mph na neo ole os oz pa pm pol pong pr psi rand re shah soo st
    th thee tho thou thru thy til unto ur wat ya ye yea
"""
_CLASSES = {
    "noun": "NN",
    "plural": "NNS",
    "verb": "VB VBP",
    "verb-s": "VBZ",
    "past": "VBD",
    "participle": "VBN",
    "gerund": "VBG",
    "adjective": "JJ JJR JJS",
    "adverb": "RB RBR RBS",
    "determiner": "DT PDT PRP$ WP$",
    "pronoun": "PRP WP WDT EX",
    "preposition": "IN TO RP",
    "conjunction": "CC WRB",
    "modal": "MD",
    "number": "CD",
    "interjection": "UH",
}
_HEADER = "# The commonest class of each ordinary English word, from Eric Brill's tagger lexicon (MIT). See CREDITS.md."


def _can_be_shown(word: str, frequency: float) -> bool:
    if word in practice_words():
        return True
    is_plain = word.isalpha() and len(word) > 1 and parts_of_speech.get(word, "NNP") not in _NO_PLAIN_WORD
    is_unsuitable = word in capl_lexicon.UNSUITABLE_WORDS or word in _ODD_ONES.split()
    return is_plain and frequency > EVERYDAY and not is_unsuitable


def vocabulary_text() -> str:
    by_sound: dict[str, dict[str, float]] = defaultdict(dict)
    for word, entries in cmudict().items():
        if (frequency := ngram_score(word)) > KNOWN:
            for symbols in entries:
                by_sound[symbols.translate(_NO_STRESS)][word] = frequency
    lines = []
    for sound, frequencies in sorted(by_sound.items()):
        words = sorted(frequencies.items(), key=lambda pair: -pair[1])
        fields = [f"{word} {frequency:.2f} {_can_be_shown(word, frequency):d}" for word, frequency in words]
        lines.append("\t".join([sound, *fields]) + "\n")
    return "".join(lines)


def classes_text() -> str:
    class_of_tag = {tag: name for name, tags in _CLASSES.items() for tag in tags.split()}
    known = set(cmudict())
    words = defaultdict(set)
    for word, tag in parts_of_speech.items():
        word = "i" if word == "I" else word
        if word in known and word.isalpha() and tag in class_of_tag:
            words[class_of_tag[tag]].add(word)
    blocks = [f"[{name}]\n{textwrap.fill(' '.join(sorted(words[name])), 120)}" for name in _CLASSES]
    return "\n".join([_HEADER, *blocks, ""])


def write_word_lists() -> Path:
    folder = Path(capl_lexicon.__file__).parent
    write_atomically(folder / "classes.txt", classes_text())
    write_atomically(folder / "vocabulary.txt", vocabulary_text())
    return folder
