"""A model that XGBoost trained gives the evaluation's scores through every way of serving."""

import mlflow
import pytest

from ltr_assets.tracking.pyfunc import write_mlflow_model
from ltr_assets_tests.bundles import scores_of, trained
from ltr_assets_tests.learners.samples import feature_rows
from ltr_assets_tests.servers import ltr_serve, mlflow_serve
from ltr_assets_tests.support import write_dataset

ROWS = feature_rows().astype({"query_id": "str", "doc_id": "str"})


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    source = write_dataset(tmp_path_factory.mktemp("xgboost") / "shop", features=ROWS)
    return trained(source, model={"learner": "xgboost"})


@pytest.fixture
def request_and_scores(model):
    [(query, expected)] = model.expected(1)
    rows = ROWS[ROWS["query_id"] == query["query_id"]].drop(columns=["query_id", "relevance"])
    assert model.ranker.bundle.about["learner"] == "xgboost" and len(set(expected.values())) > 1
    return {"query": "", "candidates": rows.astype(object).where(rows.notna(), None).to_dict("records")}, expected


def test_through_ltr_serve_and_mlflows_loader(model, request_and_scores, tmp_path, monkeypatch):
    request, expected = request_and_scores
    with ltr_serve("--dataset", model.folder) as served:
        assert scores_of(served.json("/rank", request)["results"]) == expected
    monkeypatch.syspath_prepend(tmp_path)  # MLflow puts the model's code on the path, for good
    write_mlflow_model(model.folder, tmp_path / "model")
    assert scores_of(mlflow.pyfunc.load_model(tmp_path / "model").predict(request)["results"]) == expected
    assert "xgboost" not in (tmp_path / "model/requirements.txt").read_text()


@pytest.mark.slow
def test_through_mlflows_server(model, request_and_scores, tmp_path):
    request, expected = request_and_scores
    write_mlflow_model(model.folder, tmp_path / "model")
    with mlflow_serve(tmp_path / "model", tmp_path) as served:
        assert scores_of(served.json("/invocations", {"inputs": request})["predictions"]["results"]) == expected
