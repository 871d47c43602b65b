"""Word features: the three sets in Table 1 of Pongkittiphan et al., and capl's own."""

from collections.abc import Callable

import capl
from capl_features.own import lexicon_features, listener_features, score_features
from capl_features.paper import phonetic_features, prosodic_features, text_features


@capl.hookimpl
def register_feature_extractors(register: Callable[[capl.FeatureExtractor], None]) -> None:
    register(capl.FeatureExtractor("text", text_features, needs_audio=False, in_results=False))
    register(capl.FeatureExtractor("lexicon", lexicon_features, needs_audio=False, in_results=False))
    register(capl.FeatureExtractor("phonetic", phonetic_features, in_results=False))
    register(capl.FeatureExtractor("prosody", prosodic_features, in_results=False))
    register(capl.FeatureExtractor("scores", score_features, in_results=False))
    register(capl.FeatureExtractor("listener", listener_features, in_results=False))
