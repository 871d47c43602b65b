"""The three sets in Table 1 of Pongkittiphan et al."""

import itertools
import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from capl import CONSONANTS, LABELS, VOWELS, Contours, Utterance, UtteranceWord, ngram_score, similar_words

Row = dict[str, float | None]

_PLACES = ("labial", "labiodental", "dental", "alveolar", "palatal", "velar", "glottal")
_CHANGED = 0.0  # the log-likelihood ratio above which another phone fits better than any that natives say
_NEAR_MANNERS = ({"stop", "affricate", "fricative"}, {"lateral", "rhotic", "flap", "glide"}, {"stop", "flap", "nasal"})

_TIMES = ("duration", "slowness")  # the features that need no pitch
_BRIEFEST = 20  # milliseconds for a phone
_STATISTICS = {"mean": np.mean, "max": np.max, "min": np.min, "range": np.ptp, "median": np.median, "std": np.std}


def _lexical(word: UtteranceWord) -> dict[str, float | str | None]:
    stress = [level for spoken in word.spoken for level in spoken.levels]
    runs = [len(list(run)) for is_vowel, run in itertools.groupby(word.phones, VOWELS.__contains__) if not is_vowel]
    features: dict[str, float | str | None] = {
        "word": " ".join(spoken.spelling for spoken in word.spoken),
        "phones": len(word.phones),
        "consonants": len(word.phones) - len(stress),
        "syllables": len(stress),
        "consonant_run": max(runs, default=0),
    }
    for name, level in (("primary", 1), ("secondary", 2)):
        features[f"{name}_forward"] = stress.index(level) + 1 if level in stress else None
        features[f"{name}_backward"] = len(stress) - stress.index(level) if level in stress else None
    return features


def _parts_of_speech(sentence: list[UtteranceWord]) -> list[str]:
    from textblob.en import parser  # slow to import

    # The spoken form, so that letter case and digits change nothing.
    spellings = ["I" if word.spoken[0].spelling == "i" else word.spoken[0].spelling for word in sentence]
    return [tag for _, tag in parser.find_tags(spellings)]


def text_features(utterance: Utterance) -> list[dict[str, float | str | None]]:
    """SET-1: lexical and linguistic features, from the text alone."""
    rows: list[dict[str, float | str | None]] = [{} for _ in utterance.words]
    for indices in utterance.sentences:
        sentence = [utterance.words[index] for index in indices]
        tags = _parts_of_speech(sentence) if utterance.wants("part_of_speech") else None
        history = ["<s>"]
        for position, word in enumerate(sentence):
            row = _lexical(word) | {
                "part_of_speech": tags[position] if tags else None,
                "position_forward": position + 1,
                "position_backward": len(sentence) - position,
                "sentence_length": len(sentence),
            }
            for name, context in (("unigram", []), ("bigram", history[-1:]), ("trigram", history[-2:])):
                if utterance.wants(name):
                    row[name] = ngram_score(word.spoken[0].spelling, context)
            rows[indices[position]] = row
            history += [spoken.spelling for spoken in word.spoken]
    return rows


@cache
def phone_distance(first: str, second: str) -> float:
    """From 0 to 1, by articulatory features."""
    if first in VOWELS and second in VOWELS:
        a, b = VOWELS[first], VOWELS[second]
        flags = sum(a.get(flag) != b.get(flag) for flag in ("round", "tense", "glide", "rhotic"))
        return 0.3 * abs(a["height"] - b["height"]) / 3 + 0.25 * abs(a["back"] - b["back"]) / 2 + 0.1 * flags
    if first in VOWELS or second in VOWELS:
        return 1.0
    a, b = CONSONANTS[first], CONSONANTS[second]
    manners = {a["manner"], b["manner"]}
    manner = 0 if len(manners) == 1 else 0.2 if any(manners <= near for near in _NEAR_MANNERS) else 0.4
    place = min(abs(_PLACES.index(a["place"]) - _PLACES.index(b["place"])), 3) / 3
    return manner + 0.35 * place + 0.2 * (a.get("voiced") != b.get("voiced"))


def dtw_distance(heard: Sequence[str], native: Sequence[str]) -> float:
    """The cost of the best warping of one string of phones onto the other, for each native phone."""
    row = [0.0] + [math.inf] * len(native)
    for phone in heard:
        previous, row = row, [math.inf]
        for index, other in enumerate(native):
            row.append(phone_distance(phone, other) + min(previous[index], previous[index + 1], row[index]))
    return row[-1] / len(native) if heard else 1.0


def heard_phones(phones: Sequence[str], ratios: np.ndarray) -> list[str]:
    """The best fit at each phone and each gap, even if it is too doubtful to flag. A native variant is no change."""
    expected = ["", *(part for phone in phones for part in (phone, ""))]
    labels, is_changed = ratios.argmax(axis=1).tolist(), (ratios.max(axis=1) > _CHANGED).tolist()
    best = (LABELS[labels[at]] if is_changed[at] else own for at, own in enumerate(expected))
    return [phone for phone in best if phone]


def phonetic_features(utterance: Utterance) -> list[dict[str, float]]:
    """SET-2: how far the phones heard lie from a native's, and how many words they resemble."""
    rows: list[dict[str, float]] = []
    for word in utterance.words:
        if not word.ratios:
            rows.append({})
            continue
        parts = zip(word.spoken, word.ratios, strict=True)
        heard = tuple(phone for spoken, ratios in parts for phone in heard_phones(spoken.phones, ratios))
        row = {"distance": 0 if heard == word.phones else dtw_distance(heard, word.phones)}
        if utterance.wants("confusability"):  # it needs an index of the whole dictionary
            spellings = {spoken.spelling for spoken in word.spoken}
            row["confusability"] = sum(other not in spellings for other, _ in similar_words(heard))
        rows.append(row)
    return rows


def _z_scored(values: np.ndarray, speech: np.ndarray) -> np.ndarray:
    known = values[speech & ~np.isnan(values)]
    return (values - known.mean()) / known.std() if len(known) > 1 and known.std() else np.full(len(values), np.nan)


def _contour_features(contours: Contours, spans: dict[int, tuple[float, float]]) -> dict[int, Row]:
    speech = np.zeros(len(contours.pitch), bool)
    for span in spans.values():
        speech[contours.frames(*span)] = True
    tracks = {"f0": contours.pitch, "energy": contours.energy}
    tracks |= {f"{name}_z": _z_scored(values, speech) for name, values in tracks.items()}
    integrands = {"integral": tracks["f0"] * tracks["energy"], "integral_z": tracks["f0_z"] * tracks["energy_z"]}

    rows: dict[int, Row] = {index: {} for index in spans}
    for index, span in spans.items():
        for name, values in (tracks | integrands).items():
            known = values[contours.frames(*span)]
            known = known[~np.isnan(known)]
            statistics = {f"{name}_{key}": f for key, f in _STATISTICS.items()} if name in tracks else {name: np.sum}
            rows[index] |= {key: float(f(known)) if len(known) else None for key, f in statistics.items()}  # type: ignore[operator]
    return rows


def prosodic_features(utterance: Utterance) -> list[Row]:
    """SET-3: pitch, energy and duration of a word and of its two neighbours."""
    times = [(w.result.start, w.result.end) if w.result else (None, None) for w in utterance.words]
    spans = {i: (start, end) for i, (start, end) in enumerate(times) if start is not None and end is not None}
    own: list[Row] = [{} for _ in utterance.words]
    for index, (start, end) in spans.items():
        milliseconds, phones = 1000 * (end - start), len(utterance.words[index].phones)
        own[index] = {"duration": milliseconds, "slowness": math.log(max(milliseconds / max(phones, 1), _BRIEFEST))}
    needs_contours = utterance.wanted is None or any(not name.endswith(_TIMES) for name in utterance.wanted)
    if needs_contours and utterance.contours:
        for index, row in _contour_features(utterance.contours, spans).items():
            own[index] |= row
    return [
        row
        | {f"previous_{key}": value for key, value in before.items()}
        | {f"next_{key}": value for key, value in after.items()}
        for before, row, after in zip([{}, *own[:-1]], own, [*own[1:], {}], strict=True)
    ]
