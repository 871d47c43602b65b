"""Runs the feature extractors, and predicts the share of listeners who get each word."""

from dataclasses import replace

from capl.alignment.reading import AlignedReading
from capl.analysis.setup import Analysis, Setup
from capl.analysis.words.model import VERY_UNINTELLIGIBLE, WordModel
from capl.analysis.words.reasons import CLEAR, MARKED, spoken_reasons
from capl.core.result import Assessment, WordResult
from capl.models.folder import WORDS, require_fit
from capl.packs.extensions import Utterance, UtteranceWord, extract_features

_POINTS_PER_SHARE = 40  # how fast a score lifts the least share, from 0 at a score of 70 to three quarters at 100


def spoken_utterance(reading: AlignedReading, result: Assessment) -> tuple[list[int], Utterance]:
    """The words without the labels and notes that were left unread, and the index of each in the result."""
    words = {}
    for index, (word, found) in enumerate(zip(reading.words, result.words, strict=True)):
        if found.status != "unspoken" and not word.foreign:
            parts = reading.parts.get(index, ())
            forms = tuple(part.form for part in parts)
            spoken = tuple(form.pronunciation for form in forms) or word.usual
            ratios = tuple(part.evidence.ratios for part in parts)
            words[index] = UtteranceWord(word.text, word.sentence, spoken, found, ratios, forms)
    return list(words), Utterance(tuple(words.values()), reading.samples, lambda: reading.contours)


def _load_model(setup: Setup) -> WordModel | None:
    if not (path := setup.options.words_model or setup.folder.file(WORDS)):
        return None
    model = WordModel.load(path)
    refit = f"fit it again on your listeners' TABLE: {model.refit_command(path, setup.options)}"
    require_fit(model.recognizer, setup.folder.recognizer, path, refit)
    return model


class WordAnalysis(Analysis):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.model = _load_model(setup)
        self._read = self.model.columns.names if self.model else ()
        self._reported = [name for name, extractor in setup.plugins.extractors.items() if extractor.in_results]
        needed = self.model.columns.extractors if self.model else ()
        self._extractors = setup.plugins.extractors_named(list(dict.fromkeys([*self._reported, *needed])))
        if not self.model:
            self.notes = ("No word model is fitted for this recognizer. Run: capl train words",)

    def __call__(self, reading: AlignedReading, result: Assessment) -> Assessment:
        indices, utterance = spoken_utterance(reading, result)
        features = extract_features(utterance, self._extractors, self._read)
        predicted = self.model.predict(features).round(3).tolist() if self.model else [None] * len(features)
        words = list(result.words)
        for place, index in enumerate(indices):
            share = self._share_of_listeners(words[index], predicted[place])
            is_marked = share is not None and share < MARKED
            reasons = spoken_reasons(utterance.words, place, result.accent) if is_marked else ()
            shown = {name: value for name, value in features[place].items() if name.split(".")[0] in self._reported}
            words[index] = replace(words[index], intelligibility=share, reasons=reasons, features=shown)
        return replace(result, words=tuple(words))

    def _share_of_listeners(self, word: WordResult, predicted: float | None) -> float | None:
        if predicted is None or word.status in ("skipped", "unheard"):
            return None
        if word.status == "replaced":  # whatever the context suggests, listeners hear the word that was said
            return min(predicted, VERY_UNINTELLIGIBLE / 2)
        if word.errors or word.score is None or self.setup.options.words_model:
            return predicted
        # Policy: capl's own model learned from machines, which miss a rare word however well it is said.
        return max(predicted, round(MARKED + (word.score - CLEAR) / _POINTS_PER_SHARE, 3))
