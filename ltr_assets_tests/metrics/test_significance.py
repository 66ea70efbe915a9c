import numpy as np
import pytest
from scipy import stats

from ltr_assets.metrics import compare


def test_interval_agrees_with_scipy():
    rng = np.random.default_rng(0)
    baseline = rng.random(200)
    model = baseline + rng.normal(0.05, 0.2, 200)
    expected = stats.bootstrap(
        (baseline, model), lambda a, b, axis: b.mean(axis) / a.mean(axis) - 1, paired=True, method="percentile", rng=rng
    )
    assert compare(baseline, model).gain_interval == pytest.approx(expected.confidence_interval, abs=0.005)


def test_equal_rankers_rarely_look_different():
    rng = np.random.default_rng(1)
    assert sum(compare(*rng.random((2, 60))).gain_interval[0] > 0 for _ in range(100)) <= 7


def test_the_order_of_queries_changes_nothing():
    baseline, model = np.random.default_rng(2).random((2, 30))
    assert compare(baseline, model).gain_interval == compare(baseline[::-1], model[::-1]).gain_interval


def test_counts_and_a_baseline_of_zero():
    result = compare([0, 0, 0], [0.5, 0, 0.1])
    assert (result.gain, result.gain_interval, result.wins, result.ties, result.losses) == (None, None, 2, 1, 0)


@pytest.mark.parametrize("count", [2, 9, 12, 40])
def test_the_p_value_is_scipys_sign_flip_test(count):
    baseline, model = np.random.default_rng(count).random((2, count))
    expected = stats.permutation_test((model - baseline,), np.mean, permutation_type="samples", rng=0).pvalue
    assert compare(baseline, model).p_value == pytest.approx(expected, abs=0.03 if count > 12 else 1e-9)


def test_two_wins_out_of_two_prove_nothing():
    assert compare([0.1, 0.2], [0.9, 0.8]).p_value == 0.5
