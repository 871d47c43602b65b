"""English pronunciation diagnosis. Everything named here is the public API; see docs/api.md."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# These libraries read their switch once, as they are imported. Worker processes inherit it.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")

if TYPE_CHECKING:
    from capl.alignment.reading import AlignedReading as AlignedReading
    from capl.analysis.words.script import check_script as check_script
    from capl.audio.contours import Contours as Contours
    from capl.core.errors import CaplError as CaplError
    from capl.core.errors import PluginError as PluginError
    from capl.core.phones import CONSONANTS as CONSONANTS
    from capl.core.phones import LABELS as LABELS
    from capl.core.phones import VOWELS as VOWELS
    from capl.core.phones import to_ipa as to_ipa
    from capl.core.result import Assessment as Assessment
    from capl.core.result import SpeakerSummary as SpeakerSummary
    from capl.core.stored import read_results as read_results
    from capl.corpus.recording import Recording as Recording
    from capl.packs.extensions import Analyser as Analyser
    from capl.packs.extensions import CorpusLayout as CorpusLayout
    from capl.packs.extensions import FeatureExtractor as FeatureExtractor
    from capl.packs.extensions import OutputFormat as OutputFormat
    from capl.packs.extensions import Utterance as Utterance
    from capl.packs.extensions import UtteranceWord as UtteranceWord
    from capl.packs.hooks import hookimpl as hookimpl
    from capl.packs.pack import ErrorType as ErrorType
    from capl.packs.pack import Pack as Pack
    from capl.packs.pack import load_pack as load_pack
    from capl.packs.rivals import rival_words as rival_words
    from capl.packs.rivals import similar_words as similar_words
    from capl.packs.rivals import traps as traps
    from capl.packs.rules import Variant as Variant
    from capl.packs.rules import parse_rule as parse_rule
    from capl.packs.sites import Form as Form
    from capl.pipeline import Pipeline as Pipeline
    from capl.pipeline import load as load
    from capl.text.accents import Accent as Accent
    from capl.text.accents import load_accent as load_accent
    from capl.text.ngrams import ngram_score as ngram_score
    from capl.text.pronunciation import Pronunciation as Pronunciation

# Imported on first use, so that `capl --help` and plugins start quickly.
_HOMES = {
    "core.errors": ("CaplError", "PluginError"),
    "packs.pack": ("ErrorType", "Pack", "load_pack"),
    "packs.rules": ("Variant", "parse_rule"),
    "core.phones": ("CONSONANTS", "LABELS", "VOWELS", "to_ipa"),
    "pipeline": ("Pipeline", "load"),
    "packs.hooks": ("hookimpl",),
    "core.result": ("Assessment", "SpeakerSummary"),
    "core.stored": ("read_results",),
    "text.pronunciation": ("Pronunciation",),
    "packs.extensions": ("Analyser", "CorpusLayout", "OutputFormat", "FeatureExtractor", "Utterance", "UtteranceWord"),
    "alignment.reading": ("AlignedReading",),
    "corpus.recording": ("Recording",),
    "text.accents": ("Accent", "load_accent"),
    "packs.sites": ("Form",),
    "packs.rivals": ("rival_words", "similar_words", "traps"),
    "text.ngrams": ("ngram_score",),
    "audio.contours": ("Contours",),
    "analysis.words.script": ("check_script",),
}
__all__ = [name for names in _HOMES.values() for name in names]
__version__ = "0.4.0"


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return globals().setdefault(name, getattr(import_module(f"capl.{module}"), name))
    raise AttributeError(f"module 'capl' has no attribute {name!r}")
