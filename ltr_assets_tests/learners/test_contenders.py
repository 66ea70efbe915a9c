import numpy as np

from ltr_assets.learners import Rows
from ltr_assets.learners.boosting import _contenders


def test_trees_learn_from_the_relevant_rows_and_from_a_top_that_grows_with_them():
    gains, scores = np.zeros(100 + 100 + 5), -np.arange(205.0)
    gains[[99, 100, 101, 102, 200]] = 1
    rows = Rows(np.arange(205)[:, None], gains, np.array([100, 100, 5]))
    kept = rows.of_rows(_contenders(rows, scores))
    assert kept.groups.tolist() == [40 + 4 * 1 + 1, 40 + 4 * 3, 5]
    assert kept.matrix.ravel().tolist() == [*range(44), 99, *range(100, 152), *range(200, 205)]
