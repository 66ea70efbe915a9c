from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ltr_assets import ranked_ndcg, swap_deltas
from ltr_assets.errors import InputError

GRADES = st.lists(st.sampled_from([0, 0, 0.5, 1, 2, 3]), max_size=8)


@given(GRADES, GRADES, st.integers(1, 10), st.sampled_from(["exponential", "linear"]))
def test_each_cell_is_what_making_the_swap_changes(labels, unretrieved, k, gain):
    options = {"unretrieved": unretrieved, "k": k, "gain": gain}
    deltas = swap_deltas(labels, **options)
    assert deltas.shape == (len(labels), len(labels))
    for i, j in product(range(len(labels)), repeat=2):
        swapped = list(labels)
        swapped[i], swapped[j] = labels[j], labels[i]
        assert deltas[i, j] == pytest.approx(ranked_ndcg(swapped, **options) - ranked_ndcg(labels, **options))


@pytest.mark.parametrize(("labels", "k"), [([1, float("nan")], 10), ([1, 0], 0)])
def test_bad_arguments_are_refused(labels, k):
    with pytest.raises(InputError):
        swap_deltas(labels, k=k)
