"""Counts how often learners make each change."""

from collections.abc import Mapping, Sequence

import numpy as np

from capl.analysis.sounds.changes import CONTEXTS
from capl.analysis.sounds.terms import Priors
from capl.core.phones import LABEL_OF, LABELS
from capl.lab.train.decisions.labelled import UNKNOWN, Labelled, Source

# Policy: what a pack adds at each of its sites, so that a new pack needs no training. No fit may lower them:
# it would learn from speakers of other languages, who seldom err at these sites.
_PACK_RATES = {"consonant": 0.1, "vowel": 0.05, "weak vowel": 0.1, "deletion": 0.06}
_PACK_RATES |= {"insertion": 0.04, "final insertion": 0.04}
_LEAST_RATE = 3e-4
_MOST_PLACES = 500  # of one corpus in one context: its speakers may all have read the same few words
_PHONE_PLACES = 60  # what the same phone in its other context weighs


def fit_priors(learners: Sequence[Labelled], sources: Mapping[str, Source]) -> Priors:
    errors, places = np.zeros((2, len(CONTEXTS), len(LABELS)))
    for source in {item.source for item in learners}:
        own = [item for item in learners if item.source == source]
        context, truth = np.concatenate([(item.changes.context, item.truth) for item in own], axis=1)
        count = np.bincount(context[truth != UNKNOWN], minlength=len(CONTEXTS))
        share = np.minimum(1, _MOST_PLACES / count.clip(min=1))
        np.add.at(errors, (context[truth >= 0], truth[truth >= 0]), share[context[truth >= 0]])
        places += np.outer(share * count, (np.arange(len(LABELS)) != LABEL_OF["DX"]) | sources[source].has_flap)
    phones = np.array([context.split()[0] for context in CONTEXTS])
    is_same = phones[:, None] == phones
    by_phone = is_same @ errors / (is_same @ places).clip(min=1)
    rates = (errors + _PHONE_PLACES * by_phone) / (places + _PHONE_PLACES)
    return Priors(np.maximum(rates, _LEAST_RATE), _PACK_RATES)
