"""What is particular to one learner."""

import sys

import numpy as np
import pytest
import xgboost
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import check_grad

from ltr_assets.errors import InputError
from ltr_assets.learners import Rows, TrainingData, train
from ltr_assets.learners.linear import softmax_loss
from ltr_assets.learners.pairwise import ranknet_loss
from ltr_assets.learners.quality import EarlyStopping, ndcg_at_10
from ltr_assets.learners.step_trees import Steps
from ltr_assets.learners.trees import TreeModel
from ltr_assets.learners.xgboost import as_lightgbm
from ltr_assets.metrics.ranking import ranked_ndcg
from ltr_assets_tests.learners.samples import NAMES, rows, settings, training_data


def graded(*queries):
    gains = np.concatenate(queries).astype(float)
    return Rows(np.zeros((len(gains), 1), np.float32), gains, np.array([len(query) for query in queries]))


@given(st.sets(st.integers(-800, 800), min_size=1, max_size=60), st.data())
def test_a_step_function_is_looked_up_by_lightgbm_as_written(eighths, data):
    thresholds = np.array(sorted(eighths)) / 8
    values = np.random.default_rng(0).normal(size=len(thresholds) + 1)
    missing_step = data.draw(st.integers(0, len(thresholds)))
    steps = Steps(1, thresholds, values, np.ones(len(values), int), missing_step)
    model = TreeModel.of([steps.tree(1)], ["other", "stepped"])
    probes = np.concatenate([thresholds, thresholds + 1e-3, [-1e9, np.nan]])
    scores = model.predict(np.column_stack([np.zeros(len(probes)), probes]))
    assert scores.tolist() == [*values[:-1], *values[1:], values[0], values[missing_step]]


@pytest.mark.parametrize("make_loss", [softmax_loss, lambda some: ranknet_loss(some, seed=0)])
def test_a_loss_gives_its_own_gradient(make_loss):
    some = rows(3, size=40).informative()
    loss, scores = make_loss(some), np.random.default_rng(0).normal(size=len(some.gains))
    assert check_grad(lambda x: loss(x)[0], lambda x: loss(x)[1], scores) < 1e-5


def test_ranknet_averages_each_query_over_its_pairs_of_different_grades():
    value, _ = ranknet_loss(graded([0, 3, 1, 0], [1, 0]), seed=0)(np.array([0.0, 2, 1, 5, 0, 0]))
    margins = np.array([2 - 0, 2 - 1, 2 - 5, 1 - 0, 1 - 5])
    assert value == pytest.approx(np.log1p(np.exp(-margins)).mean() + np.log(2))


@pytest.mark.parametrize("learner", ["lambdarank", "listwise", "xgboost", "neural"])
def test_learns_a_bend_that_the_linear_model_cannot(learner):
    data, unseen = training_data(150, 50), rows(150, seed=2).informative()
    bent, linear = (train(data, settings(name)).model.predict(unseen.matrix) for name in (learner, "linear"))
    assert ndcg_at_10(unseen, bent) > ndcg_at_10(unseen, linear) + 0.01


def test_xgboost_trees_score_the_same_in_lightgbm_at_every_threshold():
    some = rows(40)
    matrix = some.matrix.round(1)
    booster = xgboost.train({"max_depth": 4, "base_score": 0}, xgboost.DMatrix(matrix, some.gains), 15)
    probes = np.vstack([matrix, matrix - 1e-6, matrix + 1e-6, np.full((1, len(NAMES)), np.nan, np.float32)])
    converted = TreeModel.of(as_lightgbm(booster), NAMES)
    np.testing.assert_allclose(converted.predict(probes), booster.predict(xgboost.DMatrix(probes)), atol=1e-5)
    expected = booster.predict(xgboost.DMatrix(matrix), pred_contribs=True)
    np.testing.assert_allclose(converted.contributions(matrix), expected, atol=1e-3)


def test_without_xgboost_the_message_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    with pytest.raises(InputError, match="pip install xgboost"):
        train(training_data(), settings("xgboost"))


@given(st.lists(st.integers(0, 7), min_size=2, max_size=25).filter(any))
def test_ndcg_of_rows_agrees_with_the_metric_and_keeps_row_order_on_ties(gains):
    expected = (ranked_ndcg(gains, gain="linear") + 1 / np.log2(3)) / 2
    assert ndcg_at_10(graded(gains, [1, 0]), np.array([0.0] * len(gains) + [1, 2])) == pytest.approx(expected)


def test_the_best_round_is_kept_from_the_least_on():
    right, wrong = np.array([1.0, 0]), np.array([0.0, 1])
    best = EarlyStopping(least=2, patience=2, most=9)
    states = []
    for scores in (right, wrong, right, right, wrong):
        best.record_scores(graded([1, 0]), scores)
        states.append((best.kept, best.finished))
    assert states == [(1, False), (2, False), (3, False), (3, False), (3, True)]


@pytest.mark.parametrize("learner", ["lambdarank", "listwise", "xgboost", "linear"])
def test_a_model_begins_with_the_linear_one(learner):
    data = training_data()
    trained, linear = (train(data, settings(name)) for name in (learner, "linear"))
    start = trained.model.first(trained.linear_trees)
    assert start.predict(data.train.matrix).tolist() == linear.model.predict(data.train.matrix).tolist()


def test_boosting_outlasts_rounds_that_find_no_split():
    # Most random thresholds on so skewed a column would leave a leaf too few rows.
    values = np.concatenate([np.zeros(940), np.arange(1, 61)]).astype(np.float32)
    values = np.random.default_rng(0).permutation(values)
    some = Rows(values[:, None], (values > 0).astype(float), np.full(50, 20))
    data = TrainingData.of(["skewed"], some, some.of_queries(np.zeros(50, bool)))
    assert train(data, settings("lambdarank", rounds=40)).rounds == 40
