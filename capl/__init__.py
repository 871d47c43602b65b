"""English pronunciation diagnosis. Everything named here is the public API; see docs/api.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from capl.errors import CaplError as CaplError
    from capl.errors import PluginError as PluginError
    from capl.patterns.packs import ErrorType as ErrorType
    from capl.patterns.packs import Pack as Pack
    from capl.patterns.packs import load_pack as load_pack
    from capl.patterns.rules import Variant as Variant
    from capl.patterns.rules import parse_rule as parse_rule
    from capl.phones import CONSONANTS as CONSONANTS
    from capl.phones import LABELS as LABELS
    from capl.phones import VOWELS as VOWELS
    from capl.phones import to_ipa as to_ipa
    from capl.pipeline import Pipeline as Pipeline
    from capl.pipeline import load as load
    from capl.plugins import FeatureExtractor as FeatureExtractor
    from capl.plugins import hookimpl as hookimpl
    from capl.result import Assessment as Assessment
    from capl.result import SpeakerSummary as SpeakerSummary
    from capl.result import read_results as read_results
    from capl.text.pronunciation import Pronunciation as Pronunciation
    from capl.words.features import Utterance as Utterance
    from capl.words.features import UtteranceWord as UtteranceWord
    from capl.words.language_model import ngram_score as ngram_score
    from capl.words.neighbours import similar_words as similar_words
    from capl.words.prosody import Contours as Contours
    from capl.words.script import check_script as check_script

# Imported on first use, so that `capl --help` and plugins start quickly.
_HOMES = {
    "errors": ("CaplError", "PluginError"),
    "patterns.packs": ("ErrorType", "Pack", "load_pack"),
    "patterns.rules": ("Variant", "parse_rule"),
    "phones": ("CONSONANTS", "LABELS", "VOWELS", "to_ipa"),
    "pipeline": ("Pipeline", "load"),
    "plugins": ("FeatureExtractor", "hookimpl"),
    "result": ("Assessment", "SpeakerSummary", "read_results"),
    "text.pronunciation": ("Pronunciation",),
    "words.features": ("Utterance", "UtteranceWord"),
    "words.language_model": ("ngram_score",),
    "words.neighbours": ("similar_words",),
    "words.prosody": ("Contours",),
    "words.script": ("check_script",),
}
__all__ = [name for names in _HOMES.values() for name in names]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"capl.{module}"), name)
    raise AttributeError(f"module 'capl' has no attribute {name!r}")
