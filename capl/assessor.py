"""Everything before and after the recognizer. It imports no torch, so workers can run it beside a GPU."""

import itertools
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import capl
import capl_lexicon
from capl.alignment.align import Alignment, SpokenWord, align
from capl.alignment.cutting import require_cutter
from capl.files import digest, file_digest
from capl.levels.diagnosis import Diagnoser, Tally, choose_level_model
from capl.modelfolder import CALIBRATION, SCORER, WORDS, ModelFolder
from capl.network import NO_SKIPS
from capl.options import Options
from capl.patterns.sites import SiteFinder
from capl.plugins import Plugins
from capl.recognizer.emissions import Emissions
from capl.result import Assessment, Rate, Span, WordResult
from capl.scoring.assemble import read_word, skipped_word, time_span
from capl.scoring.calibration import Calibration
from capl.scoring.refusal import SHORT_TEXT, check_before_listening, check_reading
from capl.scoring.scorer import Scorer, Scores
from capl.speech import Speech, find_speech
from capl.text.dictionary import Dictionary
from capl.text.words import ReferencePhones, Word, read_words
from capl.words.features import Utterance, UtteranceWord, extract_features
from capl.words.trees import WordModel

_SOURCE_SUFFIXES = (".py", ".toml", ".rules", ".dict")


@dataclass(frozen=True)
class Reading:
    """A recording and its text, checked and ready for the recognizer."""

    text: str
    words: tuple[Word, ...]
    samples: np.ndarray
    speech: Speech


class Assessor:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.plugins = Plugins(options.plugins)
        self.pack = self.plugins.pack(options.l1)
        self.finder = SiteFinder(self.pack.errors)
        self.dictionary = Dictionary(options.lexicon, options.encoding)
        self.folder = ModelFolder.find(options.model)
        self.diagnoser = Diagnoser(self.pack, choose_level_model(self.pack, self.folder, options.levels))
        self.calibration = self.folder.load(CALIBRATION, Calibration.load) or Calibration()
        self.scorer = self.folder.load(SCORER, Scorer.load)
        self.word_model = self.folder.load(WORDS, WordModel.load, options.words_model)
        self.reported = [extractor for extractor in self.plugins.extractors.values() if extractor.in_results]
        self._model_extractors = self.plugins.extractors_named(
            self.word_model.columns.extractors if self.word_model else ()
        )
        self._notes = self._missing_fits()

    def fingerprint(self) -> str:
        """Changes with anything but the recording that could change a result."""
        levels = self.diagnoser.model
        code = sorted(path for module in (capl, capl_lexicon) for path in Path(module.__path__[0]).rglob("*.*"))
        sources = [*self.options.files, *(path for path in code if path.suffix in _SOURCE_SUFFIXES)]
        parts = (self.pack.l1, self.plugins.fingerprint(), self.folder.fingerprint(), levels and levels.describe())
        return digest(*parts, *map(file_digest, sources))

    def prepare(self, samples: np.ndarray, text: str, phones: ReferencePhones | None = None) -> Reading:
        words = read_words(text, self.dictionary, phones)
        speech = find_speech(samples)
        check_before_listening(speech, words)
        require_cutter(speech.seconds)
        return Reading(text, words, samples, speech)

    def align(self, reading: Reading, emissions: Emissions) -> Alignment:
        silent = reading.speech.loudness(len(emissions.log_probs)) < reading.speech.silence_level
        alignment = align(reading.words, self.finder, emissions.log_probs, silent)
        if not alignment.spoken and len(reading.words) < SHORT_TEXT and emissions.log_probs.argmax(axis=1).any():
            # Something was said, so it was a poor try at these few words.
            return align(reading.words, self.finder, emissions.log_probs, silent, NO_SKIPS)
        return alignment

    def finish(self, reading: Reading, emissions: Emissions) -> Assessment:
        alignment = self.align(reading, emissions)
        check_reading(reading.words, alignment, emissions.log_probs)
        parts = {word: list(own) for word, own in itertools.groupby(alignment.spoken, lambda spoken: spoken.word)}
        loudness = reading.speech.loudness(len(emissions.log_probs))
        read = list(parts.values())
        scores = self.scorer.score(read, emissions, loudness) if self.scorer else Scores.unknown(read)
        results = [skipped_word(word) for word in reading.words]
        for (index, own), score, phone_scores in zip(parts.items(), scores.words, scores.phones, strict=True):
            results[index] = read_word(results[index].text, own, reading.speech, self.calibration, score, phone_scores)
        words = self._with_intelligibility(reading, results, parts)

        sites = Counter(site.type for word in words for site in word.sites)
        errors = Counter(error.type for word in words for error in word.errors)
        rates = {name: Rate(errors[name], sites[name]) for name in self.pack.types}
        tally = Tally().add_words(rates, words)
        return Assessment(
            id=None,
            speaker=None,
            audio=None,
            text=reading.text,
            duration=round(reading.speech.duration, 3),
            # Words that were left out earn nothing.
            score=scores.overall and round(scores.overall * len(parts) / len(words), 1),
            words=words,
            extra=tuple(Span(*time_span(reading.speech, *frames)) for frames in alignment.extra),
            error_rates=rates,
            intelligibility=self.diagnoser.level(tally),
            priorities=self.diagnoser.priorities(tally),
            l1=self.pack.l1,
            recognizer=self.folder.recognizer,
            notes=self._notes,
        )

    def _with_intelligibility(
        self, reading: Reading, results: list[WordResult], parts: dict[int, list[SpokenWord]]
    ) -> tuple[WordResult, ...]:
        words = []
        for index, (word, result) in enumerate(zip(reading.words, results, strict=True)):
            own = parts.get(index, [])
            spoken = tuple(part.form.pronunciation for part in own) or word.usual
            words.append(UtteranceWord(word.text, word.sentence, spoken, result, tuple(p.evidence.ratios for p in own)))
        extractors = {extractor.name: extractor for extractor in (*self.reported, *self._model_extractors)}
        reported = {extractor.name for extractor in self.reported}
        features = extract_features(Utterance(tuple(words), reading.samples), extractors.values())
        rates = self.word_model.predict(features).round(3).tolist() if self.word_model else [None] * len(words)
        return tuple(
            replace(
                result,
                intelligibility=rate if result.status == "read" else None,
                features={name: value for name, value in own.items() if name.partition(".")[0] in reported},
            )
            for result, rate, own in zip(results, rates, features, strict=True)
        )

    def _missing_fits(self) -> tuple[str, ...]:
        levels = self.diagnoser.model
        notes = {
            "No scorer is fitted for this recognizer, so scores are null. Run: capl train scorer": not self.scorer,
            "Probabilities are not calibrated for this recognizer. Run: capl train scorer": not self.calibration.lines,
            "No level model is fitted for this recognizer, so the level is null. Run: capl train levels": not levels,
            "No word model is fitted for this recognizer. Run: capl train words": not self.word_model,
            "The level model came from a table, so its recognizer is unknown.": levels and not levels.recognizer,
        }
        return tuple(note for note, applies in notes.items() if applies)
