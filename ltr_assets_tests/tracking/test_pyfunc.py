import csv

import mlflow
import pandas as pd
import pytest
from mlflow.exceptions import MlflowException

from ltr_assets.tracking.pyfunc import write_mlflow_model
from ltr_assets_tests.bundles import scores_of, table_model, text_model, vector_model
from ltr_assets_tests.servers import mlflow_serve


@pytest.fixture
def loaded(tmp_path, monkeypatch):
    # MLflow puts the model's code on the path, for good.
    monkeypatch.syspath_prepend(tmp_path)

    def load(model):
        write_mlflow_model(model.folder, tmp_path / "model")
        return mlflow.pyfunc.load_model(tmp_path / "model")

    return load


def test_the_folder_links_the_bundle_and_carries_the_code(tmp_path):
    write_mlflow_model(text_model().folder, tmp_path / "model")
    assert (tmp_path / "model/bundle/encoder/model.onnx").samefile(text_model().folder / "encoder/model.onnx")
    assert (tmp_path / "model/code/ltr_assets/tracking/pyfunc.py").is_file()
    assert not [path for path in tmp_path.rglob("*") if path.suffix in (".pkl", ".pyc")]
    required = dict(line.split("==") for line in (tmp_path / "model/requirements.txt").read_text().split())
    assert {"mlflow", "lightgbm", "onnxruntime"} <= required.keys()
    assert not {"ltr-assets", "sentence-transformers", "dagster"} & required.keys()


def test_requests_alone_and_in_a_table(loaded):
    model = text_model()
    predict, ranker = loaded(model).predict, model.ranker
    assert predict({"query": "tent"}) == {"results": ranker.rank_query("tent"), "model_version": ranker.bundle.id}
    assert [answer["results"] for answer in predict(["tent", "kayak"])] == ranker.rank_many(["tent", "kayak"])
    (first, retrieved), (second, given) = model.expected(2)
    table = pd.DataFrame([{"query": first["query"], "k": 999}, {"query": second["query"], "candidates": list(given)}])
    assert [scores_of(answer["results"]) for answer in predict(table)] == [retrieved, given]
    assert predict({"query": "tent", "candidates": ["gone"]})["unknown"] == ["gone"]
    with pytest.raises(MlflowException, match="listed twice"):
        predict({"query": "tent", "candidates": ["gone", "gone"]})
    with pytest.raises(MlflowException, match="`query`"):
        predict({"text": ["tent"]})


def test_feature_rows(loaded):
    model = table_model()
    rows = pd.read_csv(model.source / "features.csv", dtype={"doc_id": str}).set_index("doc_id", drop=False)
    assert loaded(model).predict(rows.loc[model.test["doc_id"]]).tolist() == model.test["model"].tolist()


@pytest.mark.slow
def test_served_feature_rows(tmp_path):
    model = table_model()
    write_mlflow_model(model.folder, tmp_path / "model")
    with (model.source / "features.csv").open(newline="", encoding="utf-8") as file:
        written = {row["doc_id"]: row for row in csv.DictReader(file)}
    [(_, expected)] = model.expected(1)
    rows = [written[doc_id] for doc_id in expected]
    with mlflow_serve(tmp_path / "model", tmp_path) as served:
        answer = served.json("/invocations", {"inputs": {"query": "", "candidates": rows}})["predictions"]
        assert scores_of(answer["results"]) == expected
        for form in ("dataframe_records", "inputs", "instances"):
            assert served.json("/invocations", {form: rows})["predictions"] == list(expected.values())
        status, text = served.text("/invocations", {"dataframe_records": [{"bm25": 1}]})
        assert (status, "is missing" in text) == (400, True)


@pytest.mark.slow
def test_served_requests_in_each_of_mlflows_forms(tmp_path):
    model = vector_model()
    write_mlflow_model(model.folder, tmp_path / "model")
    candidates = ["d0001", {"doc_id": "007", "title": "tent", "date": None, "vector": [1, 2, 3, 4, 5, 6]}]
    request = {"query": "tent", "candidates": candidates, "k": 2, "vector": [1, 0, 0.5, 0, 0, 0]}
    answer = {"results": model.ranker.rank_query(**request), "model_version": model.ranker.bundle.id}
    with mlflow_serve(tmp_path / "model", tmp_path) as served:
        assert served.json("/invocations", {"inputs": request})["predictions"] == answer
        for form in ("dataframe_records", "inputs", "instances"):
            assert served.json("/invocations", {form: [request, request]})["predictions"] == [answer, answer]
