"""The product's main job on the public collections, through the command line."""

import json
from pathlib import Path

import pandas as pd
import pytest

from ltr_assets.metrics import ndcg
from ltr_assets_tests.support import ltr


def test_travel_passes_the_gate_and_answers_queries(real_data):
    finished = ltr("run", real_data / "travel", "--json")
    outcome = json.loads(finished.stdout)
    assert (finished.returncode, outcome["status"], outcome["test_queries"]) == (0, "promoted", 363)
    assert outcome["baseline_ndcg"] >= 0.28
    assert outcome["gain"] >= 0.9

    scores = pd.read_parquet(outcome["paths"]["test_scores"])
    judgments = pd.read_csv(real_data / "travel/judgments.csv", dtype={"query_id": str, "doc_id": str})
    judgments = judgments[judgments["query_id"].isin(scores["query_id"])]
    for ranker in ("baseline", "model"):
        assert ndcg(scores, judgments, score=ranker) == pytest.approx(outcome[f"{ranker}_ndcg"])

    query = pd.read_csv(real_data / "travel/queries.csv", dtype=str).query("split == 'test'").iloc[0]
    results = json.loads(ltr("rank", query["query"], "--json").stdout)["results"]
    expected = scores[scores["query_id"] == query["query_id"]].nlargest(10, "model")
    assert [(result["doc_id"], result["score"]) for result in results] == list(
        zip(expected["doc_id"], expected["model"], strict=True)
    )


def test_cs276_is_rejected_with_the_reason(real_data):
    finished = ltr("run", real_data / "cs276", "--json")
    outcome = json.loads(finished.stdout)
    assert (finished.returncode, outcome["status"], outcome["paths"]["live_model"]) == (1, "rejected", None)
    assert "The gate needs +20%" in outcome["message"]
    assert "A perfect ranking of these candidates would reach 1.0000" in outcome["message"]
    assert Path(outcome["paths"]["report"]).is_file()
    assert ltr("rank", "tuition").returncode == 2


@pytest.mark.slow
@pytest.mark.parametrize(("grading", "status"), [("hidden", "promoted"), ("text", "rejected")])
def test_the_synthetic_data_passes_only_where_text_is_not_all(grading, status):
    outcome = json.loads(ltr("run", "--set", f"synthetic.grading={grading}", "--json").stdout)
    assert outcome["status"] == status
    assert "synthetic" in outcome["message"]
