import numpy as np
import pandas as pd
import pytest

from ltr_assets.errors import InputError
from ltr_assets.retrieval.hybrid import UNRANKED, Baseline, group_sizes, tune_baseline

JUDGMENTS = pd.DataFrame({"query_id": ["q"], "doc_id": ["a"], "relevance": [1.0]})


def tuned(named=(), **columns):
    table = pd.DataFrame({"query_id": "q", "doc_id": ["a", "b", "c"], **columns})
    return tune_baseline(table, JUDGMENTS, [name for name in columns if name != "own"], named, "exponential")


def test_scores_are_scaled_within_each_query():
    table = {"bm25": [0, 5, 10, 100, 100], "cosine": [0.9, 0.1, 0.5, 0.2, np.nan]}
    scores = Baseline("hybrid", {"bm25": 0.3, "cosine": 0.7}, wide=False).scores(table, np.array([3, 2]))
    assert scores == pytest.approx([0.7, 0.3 * 0.5, 0.3 + 0.7 * 0.5, 0, 0])


def test_the_weight_is_the_best_on_validation():
    baseline = tuned(bm25=[0.9, 1, 0], cosine=[0.3, 0, 1])
    assert (baseline.weights, baseline.validation_ndcg) == ({"bm25": 0.5, "cosine": 0.5}, 1)
    assert tuned(bm25=[1, 0.99, 0], cosine=[0, 1, 0.5]).weights == {"bm25": 1, "cosine": 0}


def test_the_baseline_takes_the_candidates_that_serve_it_better():
    assert tuned(bm25=[2, 1, 0], cosine=[2, 1, 0], own=[False, True, True]).wide
    narrow = tuned(bm25=[1, 2, 0], cosine=[1, 2, 0], own=[True, False, True])
    assert not narrow.wide
    table = {"bm25": [1, 2, 0], "cosine": [1, 2, 0], "own": [True, False, True]}
    assert narrow.scores(table, np.array([3])).tolist() == [1, UNRANKED, 0]


def test_a_feature_table_gets_the_hybrid_else_named_columns_else_the_best_feature():
    assert tuned(bm25_score=[1, 2, 3], cosine_sim=[3, 2, 1], cost=[1, 2, 3]).kind == "hybrid"
    assert list(tuned(["y"], x=[3, 2, 1], y=[2, 3, 1]).weights) == ["y"]
    assert tuned(x=[2, 3, 1], cost=[1, 2, 3]).weights == {"cost": -1}
    with pytest.raises(InputError, match="Did you mean 'cost'"):
        tuned(["costs"], cost=[1, 2, 3])


def test_a_named_column_replaces_the_hybrid_only_if_it_is_better():
    assert tuned(["reranker"], bm25=[2, 3, 1], cosine=[2, 3, 1], reranker=[3, 2, 1]).weights == {"reranker": 1}
    assert tuned(["reranker"], bm25=[3, 2, 1], cosine=[3, 2, 1], reranker=[2, 3, 1]).kind == "hybrid"


def test_a_distance_is_reversed_but_a_column_of_noise_is_not():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"query_id": np.arange(400).astype(str).repeat(5), "doc_id": list("abcde") * 400})
    closeness = rng.random(len(table))
    table = table.assign(bm25=rng.random(len(table)), cosine_distance=1 - closeness, relevance=closeness.round())
    baseline = tune_baseline(table, table, ["bm25", "cosine_distance"], (), "exponential")
    assert baseline.weights["cosine_distance"] <= -0.9 and " * bm25 - " in baseline.formula
    assert min(point["weights"]["bm25"] for point in baseline.curve) == 0


def test_a_missing_value_is_the_worst_in_a_reversed_column_too():
    scores = Baseline("named column", {"price": -1}, wide=False).scores({"price": [1, 2, 3, np.nan]}, np.array([4]))
    assert scores.tolist() == [1, 0.5, 0, 0]


def test_group_sizes():
    assert group_sizes(pd.DataFrame({"query_id": ["2", "2", "10"]})).tolist() == [2, 1]
