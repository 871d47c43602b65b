"""What to practise first: the habits that we believe in, by the paper's equations 6 and 7 and by their cost."""

from collections.abc import Mapping

from capl.analysis.level.tally import Flags, Tally
from capl.core.result import Priority, Rate
from capl.packs.pack import OTHER, Pack
from capl.packs.pairs import minimal_pairs
from capl.packs.sound_change import main_changes
from capl.text.accents import Accent

# Policies
_LEAST_ERRORS = 1.8  # as the sum of its marks' probabilities: one error can be a slip, and two make a habit
_LEAST_RATE, _LEAST_LOW = 0.1, 0.02  # its rate is likely to reach the one, or sure to reach the other
_SLIGHT_COST = 0.5  # of a serious error's
_EVIDENCE_WORDS = 5


def is_habit(rate: Rate, flags: Flags) -> bool:
    is_frequent = (rate.rate or 0) >= _LEAST_RATE or (rate.low or 0) >= _LEAST_LOW
    return is_frequent and rate.errors - flags.false >= _LEAST_ERRORS


def priority(rate: Rate, level_rate: float, cost: float) -> tuple[float, float]:
    """The learner's rate less their level's, for the share of it that is sure. Then what orders those that get 0."""
    assert rate.rate
    return round(cost * max(rate.rate - level_rate, 0) * (rate.low or 0) / rate.rate, 4), cost * rate.rate


def rank_priorities(
    pack: Pack, tally: Tally, level_rates: Mapping[str, float], accent: Accent | None
) -> tuple[Priority, ...]:
    error_types, ranked = {error.type: error for error in pack.errors}, []
    for name, rate in tally.rates().items():
        if name == OTHER or name not in pack.types or not is_habit(rate, tally.flags[name]):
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
