import ir_measures
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ltr_assets.errors import InputError
from ltr_assets.metrics import JudgedRun, ndcg, per_query_metrics, ranked, ranked_ndcg


def one_query(labels, unretrieved=()):
    ids = [f"d{n}" for n in range(len(labels) + len(unretrieved))]
    run = pd.DataFrame({"query_id": "q", "doc_id": ids[: len(labels)], "score": -np.arange(len(labels))})
    return run, pd.DataFrame({"query_id": "q", "doc_id": ids, "relevance": [*labels, *unretrieved]})


@pytest.mark.parametrize(
    ("labels", "unretrieved", "k", "exponential", "linear"),
    [
        ([1, 3], [], 10, 0.7098, 0.7967),
        ([3, 2, 3, 0, 1, 2], [3, 2], 6, 0.7511, 0.7850),
        ([3, 3, 2, 2, 2, 1, 0, 0, 0], [], 5, 1, 1),
        ([2], [], 10, 1, 1),
        ([0, 0], [], 10, 0, 0),
    ],
)
def test_ndcg_of_known_rankings(labels, unretrieved, k, exponential, linear):
    for gain, expected in (("exponential", exponential), ("linear", linear)):
        assert ndcg(*one_query(labels, unretrieved), k=k, gain=gain) == pytest.approx(expected, abs=5e-5)
        assert ranked_ndcg(labels, unretrieved=unretrieved, k=k, gain=gain) == pytest.approx(expected, abs=5e-5)


def test_the_ideal_ranking_looks_past_the_cut_off():
    assert ndcg(*one_query([3, 2, 3, 0, 1, 2, 0, 0, 2]), k=5) < 1


def test_reciprocal_rank_and_average_precision():
    assert per_query_metrics(*one_query([0, 0, 2, 1, 3]))["mrr"].item() == 1 / 3
    expected = (1 / 1 + 2 / 3 + 3 / 4 + 4 / 6) / 4
    assert per_query_metrics(*one_query([1, 0, 1, 1, 0, 1, 0]))["map"].item() == pytest.approx(expected)


def test_ties_go_to_the_greater_id_as_text_in_either_row_order():
    run = pd.DataFrame({"query_id": "q", "doc_id": ["10", "9"], "score": 1.0})
    judgments = pd.DataFrame({"query_id": ["q"], "doc_id": ["9"], "relevance": [1]})
    for rows in (run, run[::-1]):
        assert ranked(rows)["doc_id"].tolist() == ["9", "10"]
        assert ndcg(rows, judgments) == 1


def test_a_judged_query_without_results_scores_zero():
    run, judgments = one_query([1])
    assert ndcg(run, pd.concat([judgments, judgments.assign(query_id="other")])) == 0.5
    assert ndcg(run[:0], judgments) == 0


def test_a_document_listed_twice_is_refused():
    run, judgments = one_query([1, 0])
    with pytest.raises(InputError, match="'d0' twice"):
        ndcg(pd.concat([run, run]), judgments)


pairs = st.tuples(st.sampled_from(["1", "2", "10"]), st.integers(0, 25).map(str))


@given(st.dictionaries(pairs, st.integers(0, 4), min_size=1), st.dictionaries(pairs, st.integers(0, 3), min_size=1))
def test_metrics_agree_with_ir_measures(scores, grades):
    run = pd.DataFrame(
        [(*pair, float(score)) for pair, score in scores.items()], columns=["query_id", "doc_id", "score"]
    )
    judgments = pd.DataFrame([(*pair, n) for pair, n in grades.items()], columns=["query_id", "doc_id", "relevance"])
    theirs = {
        ir_measures.nDCG @ 10: "ndcg@10",
        ir_measures.nDCG @ 1: "ndcg@1",
        ir_measures.RR: "mrr",
        ir_measures.AP: "map",
        ir_measures.P @ 10: "p@10",
    }
    for gain, worth in (("linear", judgments["relevance"]), ("exponential", 2 ** judgments["relevance"] - 1)):
        ours = per_query_metrics(run, judgments, gain=gain)
        expected = list(ir_measures.pytrec_eval.iter_calc(list(theirs), judgments.assign(relevance=worth), run))
        assert len(expected) == len(ours) * len(theirs)
        for metric in expected:
            assert ours.loc[metric.query_id, theirs[metric.measure]] == pytest.approx(metric.value)


@given(st.lists(pairs), st.dictionaries(pairs, st.integers(0, 3), min_size=1))
def test_each_row_gets_its_grade_unless_it_repeats_a_pair(listed, grades):
    run = pd.DataFrame(listed, columns=["query_id", "doc_id"])
    judgments = pd.DataFrame([(*pair, n) for pair, n in grades.items()], columns=["query_id", "doc_id", "relevance"])
    judged = JudgedRun(run, judgments)
    again = [pair in listed[:row] for row, pair in enumerate(listed)]
    assert judged.repeated_rows.tolist() == np.flatnonzero(again).tolist()
    assert judged.relevance.tolist() == [0 if a else grades.get(p, 0) for p, a in zip(listed, again, strict=True)]


def test_a_missing_score_ties_with_the_lowest_and_zero_has_no_sign():
    run = pd.DataFrame({"query_id": "q", "doc_id": list("abcde"), "score": [-np.inf, np.nan, 0.0, -0.0, -1e300]})
    assert "".join(ranked(run)["doc_id"]) == "dceba"
