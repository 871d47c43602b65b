"""What to practise first: the habits that we believe in, by the paper's equations 6 and 7 and by their cost."""

from collections.abc import Mapping

from capl.analysis.level.tally import Tally
from capl.core.summary import Priority, Rate
from capl.packs.pack import OTHER, Pack
from capl.packs.pairs import minimal_pairs
from capl.packs.sound_change import main_changes
from capl.text.accents import Accent

# Policies
_LEAST_RATE = 0.02  # a habit surely has this rate; natives' slips and false marks stay under it
_LEAST_ERRORS = 1.6  # expected ones: one error can be a slip, and two make a habit
_SLIGHT_COST = 0.5  # of a serious error's
_EVIDENCE_WORDS = 5


def is_habit(rate: Rate) -> bool:
    made = rate.errors if rate.expected is None else rate.expected
    return rate.errors > 0 and made >= _LEAST_ERRORS and (rate.low or 0) >= _LEAST_RATE


def priority(rate: Rate, level_rate: float, cost: float) -> tuple[float, float]:
    """The learner's rate less their level's, for the share of it that is sure. Then what orders those that get 0."""
    assert rate.rate and rate.low
    return round(cost * max(rate.rate - level_rate, 0) * rate.low / rate.rate, 4), cost * rate.low


def rank_priorities(
    pack: Pack, tally: Tally, level_rates: Mapping[str, float], accent: Accent | None
) -> tuple[Priority, ...]:
    error_types, ranked = {error.type: error for error in pack.errors}, []
    for name, rate in tally.rates().items():
        if name == OTHER or name not in pack.types or not is_habit(rate):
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
