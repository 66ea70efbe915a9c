import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ks_2samp

from ltr_assets.evaluation.drift import changed_amounts, distance

samples = st.lists(st.integers(-5, 5), min_size=50, max_size=80)


@given(samples, samples)
def test_the_distance_is_scipys(before, now):
    assert distance(before, now) == pytest.approx(ks_2samp(before, now, method="asymp").statistic)


def test_values_that_go_missing_count_and_a_handful_of_rows_does_not():
    values = np.arange(100.0)
    assert distance(values, np.where(values < 40, np.nan, values)) == pytest.approx(0.4)
    assert distance(values[:10], values[:10] + 100) == 0


def test_amounts_that_grow_shrink_or_vanish_are_named():
    found = changed_amounts({"a": 100, "b": 100, "c": 100, "d": 5}, {"a": 125, "b": 2000, "c": 70}, 0.25)
    assert [sentence.partition(" since")[0] for sentence in found] == [
        "b went from 100 to 2,000",
        "c went from 100 to 70",
        "d went from 5 to 0",
    ]
