import numpy as np
import pytest

from capl.core.inference import Difference, between, holm, mean_change

# Student's sleep data, with the figures that R's t.test gives.
FIRST = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0]
SECOND = [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]


def test_the_paired_test_matches_r():
    found = mean_change([after - before for before, after in zip(FIRST, SECOND, strict=True)])
    assert (found.estimate, *found.interval, found.p) == pytest.approx((1.58, 0.7001, 2.4599, 0.002833), rel=1e-3)


def test_welchs_test_matches_r():
    found = between(FIRST, SECOND)
    assert (found.freedom, *found.interval, found.p) == pytest.approx((17.776, -0.2055, 3.3655, 0.07939), rel=1e-3)


def test_too_few_or_constant_values_give_no_p_value():
    assert mean_change([1, 2]) is None and between([1, 2], FIRST) is None
    assert mean_change([0.1] * 7).p is None and between([1] * 3, [2] * 3).interval is None
    assert Difference(1.96, 0).widened(1).p == pytest.approx(0.05, abs=1e-4)


def test_holms_correction_keeps_the_order_of_the_tests():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    assert holm([]) == []


def test_a_small_group_of_skewed_values_is_not_taken_for_a_different_one():
    draws = np.random.default_rng(0).lognormal(size=(400, 66))
    assert np.mean([between(own[:6], own[6:]).p < 0.01 for own in draws]) <= 0.02
