"""The analyses, in the order in which they run. Each may use what those before it found."""

from dataclasses import replace

from capl.alignment.reading import AlignedReading
from capl.analysis.coverage import CoverageAnalysis
from capl.analysis.delivery import DeliveryAnalysis
from capl.analysis.free import FreeSpeechAnalysis
from capl.analysis.level.analysis import LevelAnalysis
from capl.analysis.rates import RateAnalysis
from capl.analysis.scores.analysis import ScoreAnalysis
from capl.analysis.setup import Analysis
from capl.analysis.sounds.analysis import SoundAnalysis
from capl.analysis.spelling import SpellingAnalysis
from capl.analysis.stress import StressAnalysis
from capl.analysis.syllables import SyllableAnalysis
from capl.analysis.words.analysis import WordAnalysis
from capl.core.result import Assessment


class PluginAnalyses(Analysis):
    def __call__(self, reading: AlignedReading, result: Assessment) -> Assessment:
        for name, analyser in self.setup.plugins.analysers.items():
            result = replace(result, analyses={**result.analyses, name: analyser.fields(reading, result)})
        return result


ANALYSES: tuple[type[Analysis], ...] = (
    SoundAnalysis,
    CoverageAnalysis,
    StressAnalysis,
    SpellingAnalysis,
    RateAnalysis,
    ScoreAnalysis,
    DeliveryAnalysis,
    WordAnalysis,
    FreeSpeechAnalysis,
    SyllableAnalysis,
    LevelAnalysis,
    PluginAnalyses,
)
