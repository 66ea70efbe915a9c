"""A model is no worse than its best feature, however few the queries."""

import numpy as np
import pytest

from ltr_assets.learners import Rows, TrainingData, train
from ltr_assets.learners.best_feature import best_feature
from ltr_assets.learners.quality import ndcg_at_10
from ltr_assets_tests.learners.samples import settings

NAMES = [f"f{number}" for number in range(61)]
STRONG = 17


def one_strong_feature(queries, seed, weak_signal):
    random = np.random.default_rng(seed)
    worth = random.normal(size=queries * 30)
    matrix = weak_signal * worth[:, None] + random.normal(size=(len(worth), len(NAMES)))
    matrix[:, STRONG] = -worth + 0.6 * random.normal(size=len(worth))
    return Rows(matrix.astype(np.float32), 2.0 ** np.digitize(worth, [0.8, 1.5]) - 1, np.full(queries, 30))


@pytest.mark.parametrize(("weak_signal", "least_lead"), [(0, -0.005), (0.1, 0)])
@pytest.mark.parametrize("queries", [30, 100, 1000])
def test_sixty_weak_features_do_not_drag_down_a_strong_one(queries, weak_signal, least_lead):
    unseen = one_strong_feature(1000, 0, weak_signal).informative()
    parts = one_strong_feature(queries, 1, weak_signal), one_strong_feature(queries // 5, 2, weak_signal)
    model = train(TrainingData.of(NAMES, *parts), settings()).model
    lead = ndcg_at_10(unseen, model.predict(unseen.matrix)) - ndcg_at_10(unseen, -unseen.matrix[:, STRONG])
    print(f"{queries} queries, weak signal {weak_signal}: {lead:+.4f}")
    assert lead > least_lead


def test_the_best_feature_is_found_with_its_direction_and_not_by_the_order_of_the_rows():
    rows = one_strong_feature(30, 1, 0).informative()
    by_grade = np.lexsort((-rows.gains, np.arange(len(rows.groups)).repeat(rows.groups)))
    matrix = rows.matrix[by_grade][:, [0, 1, STRONG]]
    matrix[:, 0], matrix[:, 1] = 1, np.nan
    assert best_feature(Rows(matrix, rows.gains[by_grade], rows.groups)) == (2, -1)
