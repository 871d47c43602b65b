"""Gathers words whose stress is known, and fits which syllable sounds stressed and how likely that is to be wrong."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from capl.alignment.reading import AlignedReading
from capl.analysis.stress import StressInputs, StressModel, stress_levels, stress_sites, wrong_odds
from capl.analysis.syllables import phone_doubts
from capl.corpus.speechocean import Rated
from capl.text.dictionary import Dictionary

# Chosen by cross-validation over speakers, in which a hidden layer gained nothing.
RIDGES = {"measures": 0.04, "embedding": 0.1}

Source = Literal["native", "learner", "synthetic"]

NATIVES_FLAGGED = 0.011  # of their sites; this sets where an error begins

_FOLDS = 4
_WELL_SAID = 8  # of 10: a learner's word with this accuracy and no stress mark was stressed as expected
_LEAST_SLOPE = 1.0  # raters also mark the stress of any word that is said badly, but a flag needs stress of its own
_LEAST_ODDS = 1.0  # policy, as log odds: however clear natives are, a word with no stress at all has no wrong one
_USUAL_COUNT = 3  # a word that is said more often counts for less each time, or the model would learn it


class Example(NamedTuple):
    inputs: StressInputs
    stressed: int  # the syllable that bore the stress
    weight: float = 1.0


def fit_prominence(examples: Sequence[Example]) -> dict[str, np.ndarray]:
    """The arrays of a StressModel, by maximum likelihood of a softmax over each word's syllables."""
    rows = np.concatenate([np.hstack([own.inputs.measures, own.inputs.embedding]) for own in examples])
    mean, scale = rows.mean(axis=0), 1 / (rows.std(axis=0) + 1e-3)
    rows = (rows - mean) * scale
    sizes = [len(own.inputs.measures) for own in examples]
    starts = np.r_[0, np.cumsum(sizes)[:-1]]
    weights = np.array([own.weight for own in examples]) / sum(own.weight for own in examples)
    stressed = weights @ rows[starts + [own.stressed for own in examples]]
    is_measure = np.arange(rows.shape[1]) < examples[0].inputs.measures.shape[1]
    ridge = np.where(is_measure, RIDGES["measures"], RIDGES["embedding"])

    def loss(direct: np.ndarray) -> tuple[float, np.ndarray]:
        prominence = rows @ direct.astype(rows.dtype)
        whole = np.logaddexp.reduceat(prominence, starts, dtype=float)
        shares = np.exp(prominence - np.repeat(whole, sizes)) * np.repeat(weights, sizes)
        gradient = shares.astype(rows.dtype) @ rows - stressed + 2 * ridge * direct
        return weights @ whole - stressed @ direct + ridge @ direct**2, gradient

    direct = minimize(loss, np.zeros(len(ridge)), jac=True, method="L-BFGS-B").x
    return {"mean": mean, "scale": scale, "direct": direct.astype(np.float32)}


@dataclass(frozen=True)
class KnownWord:
    source: Source
    group: str  # a speaker, or a synthetic phrase; no group is in two folds
    spelling: str
    inputs: StressInputs
    doubt: float
    is_accepted: np.ndarray  # [syllables]: where a native might stress it
    stressed: int | None  # the syllable that bore the stress, where that is known
    wrong: float  # 1 for moved stress; for a learner, the share of the experts who marked it


def known_words(
    reading: AlignedReading, source: Source, group: str, rated: Rated | None, dictionary: Dictionary
) -> Iterator[KnownWord]:
    """A synthetic reading has the phones that were spoken as its reference, so the dictionary says what is right."""
    for site in stress_sites(reading):
        word, is_accepted, is_known, wrong = site.part.form.pronunciation, site.is_accepted, True, 0.0
        if rated:
            marks = rated.words[site.part.word]
            is_known, wrong = not marks.stress_doubts and marks.accuracy >= _WELL_SAID, marks.stress_doubts
        if source == "synthetic":
            usual = [stress_levels(entry) for entry in dictionary.pronounce(word.spelling)]
            if word.stress.count(1) != 1 or any(len(own) != len(site.syllables) for own in usual):
                continue
            is_accepted = np.any(usual, axis=0)
            wrong = float(not is_accepted[site.expected])
        if not is_accepted.all():
            doubt, stressed = float(phone_doubts(site.part).mean()), site.expected if is_known else None
            yield KnownWord(source, group, word.spelling, site.inputs, doubt, is_accepted, stressed, wrong)


def fit_stress(words: Sequence[KnownWord], recognizer: str) -> StressModel | None:
    """The probabilities are fitted on speakers whom the weights had not heard. It needs two whose stress is known."""
    if len({(word.source, word.group) for word in words if word.stressed is not None}) < 2:
        return None
    return StressModel(_fit_weights(words), _fit_line(words, cross_fitted_odds(words)), recognizer)


def cross_fitted_odds(words: Sequence[KnownWord]) -> np.ndarray:
    """Each word's odds of wrong stress, from weights that did not learn from its group."""
    groups = sorted({(word.source, word.group) for word in words if word.stressed is not None})
    fold_of = {group: index % _FOLDS for index, group in enumerate(groups)}
    folds, odds = np.array([fold_of.get((word.source, word.group), 0) for word in words]), np.zeros(len(words))
    for fold in np.unique(folds):
        model = StressModel(_fit_weights([words[at] for at in np.flatnonzero(folds != fold).tolist()]), {}, None)
        for at in np.flatnonzero(folds == fold).tolist():
            odds[at] = wrong_odds(model.prominence(words[at].inputs), words[at].is_accepted)
    return odds


def _fit_weights(words: Sequence[KnownWord]) -> dict[str, np.ndarray]:
    counts = Counter((word.source, word.spelling) for word in words)
    return fit_prominence(
        [
            Example(word.inputs, word.stressed, min(1.0, (_USUAL_COUNT / counts[word.source, word.spelling]) ** 0.5))
            for word in words
            if word.stressed is not None
        ]
    )


def _fit_line(words: Sequence[KnownWord], odds: np.ndarray) -> dict[str, float]:
    """The slopes follow the experts' marks, and the bias the natives."""
    inputs = np.c_[np.ones(len(words)), odds, [word.doubt for word in words]]
    sources, wrong = np.array([word.source for word in words]), np.array([word.wrong for word in words])
    rows, truth = inputs[sources == "learner"], wrong[sources == "learner"]

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = rows @ line
        likelihood = truth @ log_expit(log_odds) + (1 - truth) @ log_expit(-log_odds)
        return line @ line - likelihood, 2 * line + (expit(log_odds) - truth) @ rows

    _, slope, doubt = minimize(loss, np.zeros(3), jac=True, bounds=[(None, None), (_LEAST_SLOPE, None), (0, None)]).x
    is_right = sources == "native" if "native" in sources else (sources == "learner") & (wrong == 0)
    bias = min(-np.quantile(inputs[is_right, 1:] @ [slope, doubt], 1 - NATIVES_FLAGGED), -_LEAST_ODDS)
    return {"bias": round(float(bias), 4), "odds": round(float(slope), 4), "doubt": round(float(doubt), 4)}
