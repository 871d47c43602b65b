"""The analyses, in the order in which they run. Each may use what those before it found."""

from capl.analysis.added import PluginAnalyses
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
