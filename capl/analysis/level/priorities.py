"""What to practise first: the habits that we believe in, by the paper's equations 6 and 7 and by their cost."""

from collections.abc import Mapping
from itertools import compress

from capl.analysis.habits import RATES, rate_posteriors
from capl.analysis.level.tally import Tally
from capl.core.result import Priority, Rate
from capl.packs.pack import OTHER, Pack
from capl.packs.pairs import minimal_pairs
from capl.packs.sound_change import main_changes
from capl.text.accents import Accent

# Policies
_LEAST_ERRORS = 2.5  # as the sum of its marks' probabilities: doubtful marks must amount to about three errors
_MOST_DOUBT = 0.2  # two marks suffice where so little doubt is left. One error can always be a slip
_LEAST_RATE, _BELIEF = 0.02, 0.75  # a rate that slips do not reach, and the posterior's share that must lie above it
_SLIGHT_COST = 0.5  # of a serious error's
_EVIDENCE_WORDS = 5


def _is_repeated(marks: int, doubt: float) -> bool:
    return marks - doubt >= _LEAST_ERRORS or (marks > 1 and doubt <= _MOST_DOUBT)


def habits(tally: Tally) -> dict[str, Rate]:
    rates = tally.rates()
    repeated = {name for name, rate in rates.items() if _is_repeated(rate.errors, tally.flags[name].false)}
    if not repeated:
        return {}
    is_believed = rate_posteriors(rates) @ (RATES >= _LEAST_RATE) >= _BELIEF
    return {name: rates[name] for name in compress(rates, is_believed) if name in repeated}


def priority(rate: Rate, level_rate: float, cost: float) -> tuple[float, float]:
    """The learner's rate less their level's, for the share of it that is sure. Then what orders those that get 0."""
    assert rate.rate
    return round(cost * max(rate.rate - level_rate, 0) * (rate.low or 0) / rate.rate, 4), cost * rate.rate


def rank_priorities(
    pack: Pack, tally: Tally, level_rates: Mapping[str, float], accent: Accent | None
) -> tuple[Priority, ...]:
    error_types, ranked = {error.type: error for error in pack.errors}, []
    for name, rate in habits(tally).items():
        if name == OTHER or name not in pack.types:
            continue
        error, flags, wording = error_types.get(name), tally.flags[name], pack.wording(name)
        by_marks = 1 - (1 - _SLIGHT_COST) * min(flags.slight / rate.errors, 1)
        cost = error.cost if error and error.cost is not None else by_marks
        commonest = sorted(flags.words.items(), key=lambda entry: (-entry[1], entry[0]))[:_EVIDENCE_WORDS]
        words = tuple(word for word, _ in commonest)
        pairs = minimal_pairs(error, words, changes=main_changes(flags.changes), accent=accent) if error else ()
        order = priority(rate, usual := level_rates.get(name) or 0, cost)
        entry = Priority(name, order[0], wording["title"], wording["advice"], words, usual or None, tuple(pairs))
        ranked.append((order, entry))
    return tuple(entry for _, entry in sorted(ranked, key=lambda pair: pair[0], reverse=True))
