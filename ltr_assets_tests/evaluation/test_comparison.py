import numpy as np
import pytest

from ltr_assets.evaluation.comparison import familiarity


def test_familiarity_is_found_for_a_sample_of_very_many_queries():
    trained = np.array([[1, 0], [-1, 0]], np.float32)
    found = familiarity(np.tile(np.eye(2, dtype=np.float32), (3000, 1)), trained)
    assert np.isfinite(found).sum() == 5000
    assert (np.nanmin(found[::2]), np.nanmax(found[1::2])) == pytest.approx((1, 0))
