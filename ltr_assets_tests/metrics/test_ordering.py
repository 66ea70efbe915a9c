import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ltr_assets.metrics.ordering import sorted_within


@given(st.lists(st.integers(0, 12), max_size=15), st.sampled_from([2, 20, 58]), st.booleans(), st.randoms())
def test_rows_come_in_the_order_of_a_stable_sort(sizes, bits, scattered, random):
    rng = np.random.default_rng(random.getrandbits(32))
    query = np.arange(len(sizes)).repeat(sizes)
    query, values = rng.permutation(query) if scattered else query, rng.integers(2**bits, size=len(query))
    keys, order = sorted_within(query, values, bits)
    assert order.tolist() == np.lexsort((values, query)).tolist()
    assert keys.tolist() == (query * 2**bits + values)[order].tolist()
