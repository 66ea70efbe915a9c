import lightgbm as lgb
import numpy as np
import pytest

from ltr_assets.learners import train
from ltr_assets.learners.nodes import LARGEST, read_trees
from ltr_assets.learners.tree_graph import score_in_bulk
from ltr_assets.learners.trees import TreeModel
from ltr_assets_tests.learners.samples import rows, settings, training_data


def probes(model, width, count=3000):
    """Rows of thresholds, the values next to them, and those that LightGBM treats specially."""
    splits = np.concatenate([[0, 1e-35, -1e-35], *(tree.last_left for tree in read_trees(model.text))])
    splits = splits.astype(np.float32)
    special = np.repeat([np.nan, np.inf, -np.inf, LARGEST, -LARGEST, 0], len(splits) // 10 + 1)
    values = np.concatenate([splits, np.nextafter(splits, LARGEST), np.nextafter(splits, -LARGEST), special])
    return np.random.default_rng(0).choice(values.astype(np.float32), (count, width))


def assert_same_scores(model, width):
    matrix = probes(model, width)
    assert score_in_bulk(read_trees(model.text), matrix).tolist() == model.booster.predict(matrix).tolist()


@pytest.mark.parametrize("learner", ["lambdarank", "classic", "xgboost"])
def test_a_learners_model_scores_as_in_lightgbm(learner):
    data = training_data()
    assert_same_scores(train(data, settings(learner)).model, len(data.names))


@pytest.mark.parametrize("least_rows", [5, 10_000], ids=["splits at zero and at missing", "a tree of one leaf"])
def test_odd_trees_score_as_in_lightgbm(least_rows):
    rng = np.random.default_rng(0)
    matrix = rng.integers(-1, 2, (500, 3)).astype(np.float32)
    matrix[::3, 0] = np.nan
    labels = 3 * np.isnan(matrix[:, 0]) + matrix[:, 1] * matrix[:, 2]
    booster = lgb.train({"min_data_in_leaf": least_rows, "verbosity": -1}, lgb.Dataset(matrix, labels), 10)
    assert_same_scores(TreeModel(booster.model_to_string()), 3)


def test_many_rows_get_the_scores_that_they_get_a_few_at_a_time(monkeypatch):
    model, matrix = train(training_data(), settings("lambdarank")).model, np.asfortranarray(rows(200).matrix)
    few = model.predict(matrix)
    monkeypatch.setattr("ltr_assets.learners.trees._LOOKUPS_WORTH_A_GRAPH", 1)
    monkeypatch.setattr(model, "booster", None)
    assert model.predict(matrix).tolist() == few.tolist()
