"""Table 2 of Pongkittiphan et al. for the user's data, and the loaded model's own figures."""

import itertools
from collections.abc import Sequence

import numpy as np
from sklearn.model_selection import GroupKFold

from capl.analysis.words.analysis import WordAnalysis
from capl.analysis.words.model import RATHER_UNINTELLIGIBLE, VERY_UNINTELLIGIBLE, WordModel
from capl.core.errors import CaplError
from capl.core.progress import track
from capl.corpus.listeners import Heard
from capl.lab.bench.metrics import auc, pearson, rates_of
from capl.lab.bench.tables import Report, Table
from capl.lab.experiment.cached import CachedPipeline
from capl.lab.experiment.word_data import word_data
from capl.lab.experiment.word_models import TREES, WordData, fit_model, fit_trees
from capl.models.folder import DEFAULT_FOLDER, SCRIPT

FEATURE_SETS = {
    "SET 1": ("text",),
    "SET 1+3": ("text", "prosody"),
    "SET 1+2": ("text", "phonetic"),
    "SET 1+2+3": ("text", "phonetic", "prosody"),
}
PAPER_SETS = FEATURE_SETS["SET 1+2+3"]
THRESHOLDS = {"very": lambda rates: rates < VERY_UNINTELLIGIBLE, "rather": lambda rates: rates <= RATHER_UNINTELLIGIBLE}

_IMPORTANCES = 15
_COLUMNS = [(level, key) for level in THRESHOLDS for key in ("f1", "precision", "recall", "chance", "auc")]


def word_figures(rates: np.ndarray, predicted: np.ndarray) -> dict:
    figures: dict = {"r": pearson(rates, predicted)}
    for name, is_below in THRESHOLDS.items():
        truth = is_below(rates)
        detection = rates_of(truth, is_below(predicted))
        figures[name] = {key: detection[key] for key in ("f1", "precision", "recall")}
        figures[name] |= {"chance": float(truth.mean()), "auc": auc(truth, -predicted)}
    return figures


def fifths(rates: np.ndarray, predicted: np.ndarray) -> list[dict[str, float]]:
    """The mean prediction and the listeners' mean rate in each fifth of the words, lowest predictions first."""
    parts = np.array_split(np.argsort(predicted, kind="stable"), 5)
    return [
        {"predicted": float(predicted[own].mean()), "listeners": float(rates[own].mean())} for own in parts if len(own)
    ]


def cross_validate(data: WordData, groups: np.ndarray, folds: int, wanted: Sequence[str], algorithm: str) -> np.ndarray:
    predicted = np.zeros(len(data.rates))
    for train, test in GroupKFold(folds).split(data.rates, groups=groups):
        predicted[test] = fit_model(data.select(train), wanted, algorithm).predict(data.select(test).features)
    return predicted


def _papers_table(data: WordData, folds: int, further: Sequence[str]) -> Report:
    """`further` are extractors beyond the paper's. With audio features, a word that was not read is predicted as 0."""
    groupings = {"speaker": data.speakers, "text": data.texts}
    for name, groups in groupings.items():
        if len(set(groups)) < folds:
            raise CaplError(
                f"too few examples: {len(set(groups))} different {name}s cannot fill {folds} folds; lower --folds"
            )
    everything = (*PAPER_SETS, *further)
    sets = FEATURE_SETS | {f"SET 1+2+3, {', '.join(further)}": everything}
    tables, rows = [], list[dict]()
    for grouping, groups in groupings.items():
        models = {}
        for name, algorithm in track(list(itertools.product(sets, TREES)), f"Cross-validating by {grouping}"):
            predicted = cross_validate(data, groups, folds, sets[name], algorithm)
            predicted *= data.read | (sets[name] == ("text",))
            models[f"{name}: {algorithm}"] = figures = word_figures(data.rates, predicted)
            rows.append({"folds_by": grouping, "features": name, "model": algorithm, **figures})
        tables.append(_models_table(f"{folds} folds by {grouping}", models))
    estimator, columns = fit_trees(data, everything, "ert")
    ranked = sorted(zip(columns.names, estimator.feature_importances_.tolist(), strict=True), key=lambda pair: -pair[1])
    tables.append(Table("Feature importances (ert)", ("feature", "importance"), ranked[:_IMPORTANCES]))
    return tables, {"cross_validation": rows, "importances": dict(ranked[:_IMPORTANCES])}


def bench_words(table: Sequence[Heard], cached: CachedPipeline, folds: int | None) -> Report:
    """The figures of the loaded models. With `folds`, also those of the paper's models, fitted to `table`."""
    pipeline = cached.pipeline
    extractors = list(pipeline.plugins.extractors)
    data = word_data(table, cached, extractors if folds else ["scores.word"])
    predictions = {"with audio": data.shipped} if pipeline.analysis(WordAnalysis).model else {}
    script = WordModel.load(DEFAULT_FOLDER / SCRIPT)
    predictions["text only"] = script.predict(word_data(table, cached, script.columns.names).features)
    loaded = {
        name: word_figures(data.rates, predicted) | {"fifths": fifths(data.rates, predicted)}
        for name, predicted in predictions.items()
    }
    figures = {"words": len(data.rates), "not_read": int((~data.read).sum()), "loaded": loaded}
    tables = [_models_table(f"The loaded models on {len(data.rates)} words, {figures['not_read']} not read", loaded)]
    for name, own in loaded.items():
        rows = [(number, *fifth.values()) for number, fifth in enumerate(own["fifths"], 1)]
        tables.append(Table(f"Calibration: {name}", ("fifth", "predicted", "listeners"), rows))
    if not folds:
        return tables, figures
    more_tables, more_figures = _papers_table(data, folds, [name for name in extractors if name not in PAPER_SETS])
    return tables + more_tables, figures | more_figures


def _models_table(title: str, models: dict[str, dict]) -> Table:
    columns = ("", "r", *(f"{level} {key}" if key == "f1" else key for level, key in _COLUMNS))
    rows = [(name, own["r"], *(own[level][key] for level, key in _COLUMNS)) for name, own in models.items()]
    return Table(title, columns, rows)
