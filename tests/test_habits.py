"""Speakers' rates, on simulated speakers whose true ones are known, and on made-up readings."""

from dataclasses import replace

import numpy as np
import pytest
from factories import deaf_pipeline, make_result
from scipy import stats

import capl
from capl.analysis import habits
from capl.analysis.habits import CERTAIN, RATES, estimated, posterior, quantile, shift_by_others
from capl.analysis.level.tally import Tally
from capl.analysis.stored_words import rates_with
from capl.core.result import Rate

KEYS = ("rate", "low", "high")
RED = "red rice rain road room rug"
AS_L = {0: "L EH D", 1: "L AY S", 2: "L EY N", 3: "L OW D", 4: "L UW M", 5: "L AH G"}


def by_evidence(counts):
    sites = np.zeros(2 * CERTAIN + 1)
    sites[np.array(list(counts), int) + CERTAIN] = list(counts.values())
    return sites


@pytest.mark.parametrize(("errors", "sites"), [(0, 3), (2, 5), (30, 100), (400, 1000)])
def test_sure_evidence_gives_the_beta_posterior(errors, sites):
    found = posterior(by_evidence({CERTAIN: errors, -CERTAIN: sites - errors}), np.array(0.2))
    exact = stats.beta(0.2 * habits.CONCENTRATION + errors, 0.8 * habits.CONCENTRATION + sites - errors)
    assert found @ RATES == pytest.approx(exact.mean(), abs=0.003)
    assert [quantile(found, share) for share in (0.05, 0.95)] == pytest.approx(exact.ppf([0.05, 0.95]), abs=0.01)


def test_faint_sounds_give_true_rates_where_counting_marks_does_not():
    rng = np.random.default_rng(0)
    true = rng.beta(0.2 * habits.CONCENTRATION, 0.8 * habits.CONCENTRATION, 2000)
    is_made = rng.random((2000, 60)) < true[:, None]
    evidence = rng.normal(np.where(is_made, 1.5, -1.5), 3**0.5)  # so that it is its own log likelihood ratio
    evidence += rng.normal(0, 0.4, (2000, 1))  # but for each voice's own tilt
    sites = (np.rint(evidence).clip(-8, 8)[..., None] == np.arange(-CERTAIN, CERTAIN + 1)).sum(axis=1)
    found, often = posterior(sites, np.full(2000, 0.2)), true > 0.5
    is_inside = (quantile(found, 0.05) <= true + 0.003) & (true <= quantile(found, 0.95))
    assert 0.87 < is_inside.mean() < 0.98
    assert (found @ RATES)[often].mean() > 0.85 * true[often].mean() > (evidence > np.log(4))[often].mean()


def test_a_habit_raises_a_doubtful_site_and_a_lone_doubt_fades():
    log_odds = np.array([-1, 3, 3, 3, 3, -1, -6, -6, -6, -6, 5.0])
    shifts = shift_by_others(np.repeat([0, 1, 2], [5, 5, 1]), log_odds, np.full(11, 0.1))
    assert shifts[0] > 1.5 and shifts[5] < -0.5
    assert shifts[10] == pytest.approx(0, abs=1e-6)  # a site is no evidence about itself


def rate_of(*results):
    stored = (capl.Assessment.from_dict(result.to_dict()) for result in results)
    return deaf_pipeline().pool(stored)[0].error_rates["ja.r-l"]


def test_stored_recordings_pool_as_one_reading_does():
    half, whole = make_result(RED, AS_L), make_result(f"{RED} {RED}", AS_L)
    one, both = rate_of(half), rate_of(half, make_result(RED))
    assert (one.rate, one.low, one.high) == pytest.approx([getattr(half.error_rates["ja.r-l"], key) for key in KEYS])
    sites = [site for word in half.words + make_result(RED).words for site in word.sites]
    assert both.evidence == {at: n for (_, at), n in habits.count_evidence(sites, {"ja.r-l": one.usual}).items()}
    # A right sound is surer in a recording with no errors, so the top of the interval differs.
    assert (both.rate, both.low) == pytest.approx((rate_of(whole).rate, rate_of(whole).low), abs=0.05)
    assert both.low < 0.5 < both.high and rate_of(*[whole] * 8).low > both.low + 0.1


def test_a_teachers_word_is_sure_evidence():
    result = make_result(RED, AS_L)
    cleared = [
        replace(word, errors=(), sites=tuple(replace(site, probability=0.0, severity=None) for site in word.sites))
        for word in result.words
    ]
    fixed = rates_with(result, cleared)["ja.r-l"]
    assert fixed.evidence == {-CERTAIN: 6} and fixed.rate < 0.05 < 0.5 < result.error_rates["ja.r-l"].rate


def test_counts_with_no_evidence_are_taken_at_their_word():
    rates = Tally().add_words({"ja.r-l": Rate(30, 100), "ja.f-h": Rate(0, 0)}, ()).rates()
    assert rates["ja.r-l"].rate == pytest.approx(0.3, abs=0.01) and 0.2 < rates["ja.r-l"].low < 0.25
    assert rates["ja.f-h"].rate is None and estimated({}) == {}
