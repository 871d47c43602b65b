"""Fits the tree models of Pongkittiphan et al., and a logistic one."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.ensemble import AdaBoostRegressor, ExtraTreesRegressor, RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeRegressor

from capl.analysis.words.model import LOGISTIC, Columns, WordModel
from capl.core.errors import CaplError, did_you_mean
from capl.core.result import Features

MIN_WORDS = 10

_AMBIGUOUS = (0.4, 0.6)
_MIN_CATEGORY = 3
_FOREST = {"n_estimators": 100, "max_features": 0.33, "max_leaf_nodes": 400, "random_state": 0, "n_jobs": -1}

TREES: dict[str, Callable[[int], Any]] = {  # from the smallest leaf to an estimator
    "cart": lambda leaf: DecisionTreeRegressor(min_samples_leaf=3 * leaf, max_depth=12, random_state=0),
    "adaboost": lambda leaf: AdaBoostRegressor(
        DecisionTreeRegressor(max_depth=5, min_samples_leaf=leaf, max_features=0.33), learning_rate=0.2, random_state=0
    ),
    "rf": lambda leaf: RandomForestRegressor(min_samples_leaf=leaf, **_FOREST),
    "ert": lambda leaf: ExtraTreesRegressor(min_samples_leaf=leaf, **_FOREST),
}
ALGORITHMS = (*TREES, LOGISTIC)


@dataclass(frozen=True)
class WordData:
    features: list[Features]
    rates: np.ndarray
    read: np.ndarray  # False for a word that was skipped, or whose recording was refused
    shipped: np.ndarray  # the loaded model's own prediction
    speakers: np.ndarray
    texts: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        features, *columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls([row for own in features for row in own], *map(np.concatenate, columns))

    def select(self, rows: np.ndarray) -> Self:
        return type(self)(
            [self.features[row] for row in rows], *(column[rows] for column in list(vars(self).values())[1:])
        )


def choose_columns(rows: Sequence[Features], wanted: Sequence[str]) -> Columns:
    """`wanted` names extractors, or single features such as "text.unigram"."""
    known = {name for row in rows for name in row}
    if unknown := [name for name in wanted if "." in name and name not in known]:
        raise CaplError(f"there is no feature {unknown[0]!r}; {did_you_mean(unknown[0], known)}")
    names = sorted(name for name in known if name in wanted or name.partition(".")[0] in wanted)
    if not names:
        raise CaplError(f"the extractors {', '.join(wanted)} gave no features")
    missing, categories = [], {}
    for name in names:
        values = [row[name] for row in rows if row.get(name) is not None]
        if any(isinstance(value, str) for value in values):
            counts = Counter(map(str, values)).most_common()
            categories[name] = {value: rank for rank, (value, count) in enumerate(counts) if count >= _MIN_CATEGORY}
            missing.append(float(len(categories[name])))
        else:
            # A missing value sorts below all that were seen, so that a split can single it out.
            numbers = np.array(values or [0], float)
            missing.append(float(numbers.min() - (numbers.std() or 1)))
    return Columns(names, missing, categories)


def fit_trees(data: WordData, wanted: Sequence[str], algorithm: str) -> tuple[Any, Columns]:
    """As in the paper, words that about half of the listeners got are left out of training."""
    usable = data.select(np.flatnonzero(data.read & ((data.rates < _AMBIGUOUS[0]) | (data.rates > _AMBIGUOUS[1]))))
    if len(usable.rates) < MIN_WORDS:
        raise CaplError(
            f"too few examples: {len(usable.rates)} words with rates outside 0.4 to 0.6, and a fit needs {MIN_WORDS}"
        )
    columns = choose_columns(usable.features, wanted)
    leaf = max(1, round(len(usable.rates) ** 0.5 / 8))
    return TREES[algorithm](leaf).fit(columns.matrix(usable.features), usable.rates), columns


def _export(estimator: Any, columns: Columns, algorithm: str, recognizer: str | None) -> WordModel:
    trees = [member.tree_ for member in getattr(estimator, "estimators_", [estimator])]
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    children = []
    for root, tree in zip(roots, trees, strict=True):
        pairs = np.c_[tree.children_left, tree.children_right]
        children.append(root + np.where(pairs < 0, np.arange(tree.node_count)[:, None], pairs))
    arrays = {
        "roots": roots.astype(np.int32),
        "children": np.concatenate(children).astype(np.int32),
        "feature": np.concatenate([tree.feature.clip(min=0) for tree in trees]).astype(np.int32),
        "threshold": np.concatenate([tree.threshold for tree in trees]),
        "value": np.concatenate([tree.value.ravel() for tree in trees]),
    }
    if isinstance(estimator, AdaBoostRegressor):
        arrays["weights"] = estimator.estimator_weights_[: len(trees)]
    return WordModel(columns, arrays, algorithm, recognizer)


def _fit_logistic(data: WordData, wanted: Sequence[str], recognizer: str | None) -> WordModel:
    """It learns from every rate, so its predictions are calibrated. It reads only the features that are numbers."""
    usable = data.select(np.flatnonzero(data.read))
    if len(usable.rates) < MIN_WORDS or not 0 < usable.rates.mean() < 1:
        raise CaplError(f"too few examples: a fit needs {MIN_WORDS} words, some that listeners got and some missed")
    chosen = choose_columns(usable.features, wanted)
    if not (names := [name for name in chosen.names if name not in chosen.categories]):
        raise CaplError(f"a logistic model needs features that are numbers, and {', '.join(wanted)} gave none")
    known = np.ma.masked_invalid(Columns(names, [np.nan] * len(names), {}).matrix(usable.features).astype(float))
    mean, spread = known.mean(axis=0).filled(0), known.std(axis=0).filled(0) + 1e-6
    standard = (known.filled(mean) - mean) / spread

    # Each word stands twice: as got and as missed, weighted by the share of listeners who did so.
    got = np.repeat([True, False], len(standard))
    fitted = LogisticRegression().fit(np.r_[standard, standard], got, np.r_[usable.rates, 1 - usable.rates])
    coefficients = fitted.coef_[0] / spread
    arrays = {"coefficients": coefficients, "intercept": fitted.intercept_ - coefficients @ mean}
    return WordModel(Columns(names, mean.tolist(), {}), arrays, LOGISTIC, recognizer)


def fit_model(data: WordData, wanted: Sequence[str], algorithm: str, recognizer: str | None = None) -> WordModel:
    if algorithm == LOGISTIC:
        return _fit_logistic(data, wanted, recognizer)
    return _export(*fit_trees(data, wanted, algorithm), algorithm, recognizer)
