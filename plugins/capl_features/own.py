"""capl's own view of a word: its scores, and a listener who picks among known words by sound and by frequency."""

import math
from functools import lru_cache

import numpy as np

from capl import LABELS, Form, Pronunciation, Utterance, UtteranceWord, ngram_score, rival_words, similar_words, traps

_SHARPNESS = 0.25  # of the recognizer's likelihoods, which are overconfident
_LEANING = 0.35 * math.log(10)  # the log odds that a listener gives to a word ten times as common
_NO_WORD = (6.5, -3.5)  # log odds at a word score of 0 and of 100
_FAMILIARITY = 0.2  # how much a listener leans toward the commoner of two words
_RAREST = -6.0  # log10 frequency of a word that a listener would think of
_NO_RIVAL = -10.0
_USUAL_SCORE = 90


def _other_word_odds(form: Form, ratios: np.ndarray) -> float:
    """The odds that this sound is taken for another word, one or two changes away."""
    rivals = rival_words(form)
    return np.exp(_SHARPNESS * rivals.log_ratios(ratios) + _LEANING * (rivals.frequencies - rivals.own_frequency)).sum()


def _no_word_odds(word: UtteranceWord) -> float:
    """The odds that no word at all is recognised, which is how a long word with no rivals is missed."""
    score = word.result.score if word.result and word.result.score is not None else 100
    return math.exp(np.interp(score, (0, 100), _NO_WORD))


def listener_features(utterance: Utterance) -> list[dict[str, float]]:
    rows: list[dict[str, float]] = []
    for word in utterance.words:
        odds = sum(map(_other_word_odds, word.forms, word.ratios))
        row = {"other_word": math.log1p(odds), "mishearing": math.log(odds + _no_word_odds(word))}
        rows.append(row if word.ratios else {})
    return rows


def _trap_odds(form: Form) -> float:
    own = rival_words(form).own_frequency
    return sum(math.exp(_LEANING * (trap.word.frequency - own)) for trap in traps(form))


def lexicon_features(utterance: Utterance) -> list[dict[str, float]]:
    """What the listener brings before any sound. `traps` and `sites` depend on the pack."""
    rows: list[dict[str, float]] = [{} for _ in utterance.words]
    for sentence in utterance.sentences:
        history = ["<s>"]
        for index in sentence:
            word = utterance.words[index]
            first = word.spoken[0].spelling
            expected = ngram_score(first, history[-2:]) - ngram_score(first)
            history += [spoken.spelling for spoken in word.spoken]
            if not word.forms:
                continue
            rows[index] = {
                "frequency": min(rival_words(form).own_frequency for form in word.forms),
                "context": expected if len(sentence) > 1 else 0,
                "alone": len(sentence) == 1,
                "opens": len(sentence) > 1 and index == sentence[0],
                "sites": sum(len(form.sites) for form in word.forms) / len(word.phones),
            }
            if utterance.wants("traps"):
                rows[index]["traps"] = math.log1p(sum(map(_trap_odds, word.forms)))
    return rows


@lru_cache(maxsize=20_000)
def _rivals(word: Pronunciation) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each change of one phone that makes another word: its position and label, and the log odds of guessing it."""
    own = ngram_score(word.spelling)
    rivals: dict[tuple[int, int], float] = {}
    for other, edit in similar_words(word.phones):
        frequency = ngram_score(other)
        if not edit:
            own = max(own, frequency)  # a homophone counts as the word
        elif other != word.spelling and frequency > _RAREST:
            change = (edit.start + edit.end, LABELS.index("".join(edit.phones)))
            rivals[change] = max(frequency, rivals.get(change, _RAREST))
    position, label = np.array(list(rivals), int).reshape(-1, 2).T
    return position, label, _FAMILIARITY * math.log(10) * (np.array(list(rivals.values())) - own)


def _rivalry(word: UtteranceWord) -> float:
    odds = [_NO_RIVAL]
    for spoken, ratios in zip(word.spoken, word.ratios, strict=True):
        position, label, bias = _rivals(spoken)
        odds += list(_SHARPNESS * ratios[position, label] + bias)
    return np.logaddexp.reduce(odds)


def _shortfall(score: float) -> float:
    """The log of the points lost, since the first few tell as much as the next twenty. A usual score gives 0."""
    return math.log((101 - score) / (101 - _USUAL_SCORE))


def _shortfalls(utterance: Utterance) -> dict[int, dict[str, float]]:
    """Of each word, and of the rest of its sentence: a listener who has lost the thread misses clear words too."""
    rows = {}
    for sentence in utterance.sentences:
        results = {index: utterance.words[index].result for index in sentence}
        scores = {index: result.score for index, result in results.items() if result and result.score is not None}
        total, others = sum(scores.values()), len(scores) - 1
        for index, score in scores.items():
            rest = (total - score) / others if others else _USUAL_SCORE
            rows[index] = {"shortfall": _shortfall(score), "sentence_shortfall": _shortfall(rest)}
    return rows


def score_features(utterance: Utterance) -> list[dict[str, float | None]]:
    rows: list[dict[str, float | None]] = []
    shortfalls = _shortfalls(utterance)
    for index, word in enumerate(utterance.words):
        if not word.result or not word.ratios:
            rows.append({})
            continue
        phones = [phone.score for phone in word.result.phones if phone.score is not None]
        row = {
            **shortfalls.get(index, {}),
            "word": word.result.score,
            "worst_phone": min(phones, default=None),
            "mean_phone": sum(phones) / len(phones) if phones else None,
            "expected_errors": sum(site.probability for site in word.result.sites),
            "serious_errors": sum(error.severity == "serious" for error in word.result.errors),
            "makes_word": any(error.makes_word for error in word.result.errors),
        }
        if utterance.wants("worst_doubt", "mean_doubt"):
            doubts = np.concatenate([np.logaddexp.reduce(ratios, axis=1) for ratios in word.ratios]).clip(min=0)
            row |= {"worst_doubt": doubts.max(), "mean_doubt": doubts.sum() / len(word.phones)}
        if utterance.wants("rivalry"):  # it needs an index of the whole dictionary
            row["rivalry"] = _rivalry(word)
        rows.append(row)
    return rows
