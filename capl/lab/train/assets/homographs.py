"""Fits the cues that tell a verb from a noun or adjective, and measures them on homographs.

WordNet 3.0 (Debian's wordnet-base) gives example sentences for each sense, and so the role of one word in each.
Words that have only one role teach from any sentence. No homograph is fitted on.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

import capl_lexicon
from capl.core.progress import say
from capl.text.homographs import BY_ROLE, CUES_FILE, SURE, cues, verb_odds
from capl.text.tokens import Place, places_of, split_words
from capl.text.word_classes import word_class

_FEWEST_USES = 4  # of a cue
_LEAST_WEIGHT = 0.08
_AUXILIARIES = ("was", "were", "had", "did")
_OPEN_CLASSES = ("noun", "plural", "verb", "verb-s", "adjective")


class Example(NamedTuple):
    place: Place
    ends_in_s: bool
    is_verb: bool


def _senses(folder: Path) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each sense's part of speech, words and example sentences."""
    for part in ("noun", "verb", "adj", "adv"):
        for line in (folder / f"data.{part}").read_text("utf-8").splitlines():
            if not line.startswith(" "):
                head, _, gloss = line.partition("|")
                fields = head.split()
                words = [word.partition("(")[0].lower() for word in fields[4 : 4 + 2 * int(fields[3], 16) : 2]]
                yield part, words, re.findall(r'"([^"]*[a-z][^"]*)"', gloss)


def _examples(sentence: str, known: dict[str, bool], own: dict[str, bool]) -> Iterator[Example]:
    """`known` and `own` say whether a stem is a verb: in every sentence, and in this one."""
    places = places_of(sentence, split_words(sentence))
    spellings = [place.word().lower() for place in places]
    for place, word in zip(places, spellings, strict=True):
        stems = (word, word.removesuffix("s"), re.sub("(?<=ch|sh|ss|.x)es$", "", word))
        stem = next((stem for stem in stems if stem in own), None)
        if stem and sum(other.startswith(stem) for other in spellings) == 1:
            yield Example(place, word != stem, own[stem])
        elif word_class(word) in _OPEN_CLASSES and (stem := next((stem for stem in stems if stem in known), None)):
            yield Example(place, word != stem, known[stem])
        elif word_class(word) == "past" and word not in _AUXILIARIES and word not in BY_ROLE:
            # A past tense stands where the present would, which ends in -s after a singular subject.
            subject = place.joined(-1).lower()
            if word_class(subject) == "plural" or subject in ("i", "we", "you", "they"):
                yield Example(place, False, True)
            elif subject and (word_class(subject) in ("noun", None) or subject in ("he", "she", "it")):
                yield Example(place, True, True)


def collect(wordnet: Path, transcripts: Iterable[str]) -> list[Example]:
    senses = list(_senses(wordnet))
    parts = defaultdict(set)
    for part, words, _ in senses:
        for word in words:
            parts[word].add(part)
    known = {word: own == {"verb"} for word, own in parts.items() if own == {"verb"} or own <= {"noun", "adj"}}
    sentences = [
        (sentence, dict.fromkeys(words, part == "verb"))
        for part, words, examples in senses
        for sentence in examples
        if part != "adv"
    ]
    sentences += [(sentence, {}) for sentence in transcripts]
    return [example for sentence, own in sentences for example in _examples(sentence, known, own)]


def fit(examples: list[Example]) -> dict[str, float]:
    rows = [cues(example.place, example.ends_in_s) for example in examples]
    uses = Counter(cue for row in rows for cue in row)
    columns = DictVectorizer(sparse=True)
    matrix = columns.fit_transform({cue: 1 for cue in row if uses[cue] >= _FEWEST_USES} for row in rows)
    # Homographs are verbs far more often than other words are.
    model = LogisticRegression(C=0.3, fit_intercept=False, class_weight={True: 2, False: 1}, max_iter=300)
    model.fit(matrix, [example.is_verb for example in examples])
    weights = zip(columns.feature_names_, model.coef_[0], strict=True)
    return {cue: round(float(weight), 2) for cue, weight in weights if abs(weight) >= _LEAST_WEIGHT}


def fit_homographs(wordnet: Path, transcripts: Iterable[str]) -> Path:
    examples, path = collect(wordnet, transcripts), Path(capl_lexicon.__file__).with_name(CUES_FILE)
    weights = fit([example for example in examples if example.place.word().lower() not in BY_ROLE])
    path.write_text(json.dumps(weights, indent=0) + "\n", "utf-8")
    # The other half of the sentences served to choose the cues.
    unseen = (example for example in examples if crc32(" ".join(example.place.spellings).encode()) % 2)
    homographs = [example for example in unseen if example.place.word().lower() in BY_ROLE]
    margins = [verb_odds(example.place) * (1 if example.is_verb else -1) for example in homographs]
    right, wrong = sum(margin >= SURE for margin in margins), sum(margin <= -SURE for margin in margins)
    say(f"of {len(homographs)} homographs, {right} are decided rightly and {wrong} wrongly")
    return path
