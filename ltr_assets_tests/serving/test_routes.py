import json
from types import SimpleNamespace
from urllib.parse import quote

import pandas as pd
import pytest
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

from ltr_assets.pipeline.baseline_only import UnlearnedBuild
from ltr_assets.pipeline.training import lambdamart_model
from ltr_assets.ranker.bundle import UNLEARNED_NOTE
from ltr_assets.serving.app import create_app
from ltr_assets.serving.messages import MAX_BODY_BYTES, CompareAnswer
from ltr_assets.serving.searcher import Searcher
from ltr_assets.store.datasets import open_dataset
from ltr_assets_tests.bundles import scores_of, table_model, text_model, vector_model
from ltr_assets_tests.servers import app_of, client_of, live_of, on_a_thread
from ltr_assets_tests.support import write_dataset

JSON = {"Content-Type": "application/json"}


def ranked(client, **request):
    response = client.post("/rank", content=json.dumps(request), headers=JSON)
    assert response.status_code == 200, response.text
    return response.json()["results"]


def test_the_answer(client):
    ranker = text_model().ranker
    answer = client.post("/rank", json={"query": "tent"}).json()
    assert answer.pop("search_id") != client.post("/rank", json={"query": "tent"}).json()["search_id"]
    assert answer == {"results": ranker.rank_query("tent"), "model_version": ranker.bundle.id}
    healthy = {"status": "ok", "version": None, "model_version": ranker.bundle.id, "stale": False}
    assert client.get("/health").json() == healthy


def test_filter_offset_fields_context_and_unknown_ids(client):
    request = {"query": "tent", "filter": {"shelf": "garden"}, "offset": 2, "k": 3, "fields": ["shelf"]}
    results = ranked(client, **request, context={"device": "phone"})
    assert results == text_model().ranker.rank_query(**request)
    assert [result["fields"] for result in results] == [{"shelf": "garden"}] * 3
    answer = client.post("/rank", json={"query": "tent", "candidates": ["gone", "d0001"]}).json()
    assert ([result["doc_id"] for result in answer["results"]], answer["unknown"]) == (["d0001", "gone"], ["gone"])


def test_documents_are_put_and_deleted():
    search = {"query": "zeppelin", "fields": ["title", "authority"], "filter": {"title": "Zeppelin"}}
    with on_a_thread(app_of(text_model())) as served:
        for doc_id in ("new", "https://shop.example/a//b?c=1%2F#é", "d0001\n"):
            for change in ({"title": "Zeppelin", "authority": 1}, {"authority": 2}):
                assert served.json("/documents", {"documents": [{"doc_id": doc_id, **change}]}, "PUT") == {"stored": 1}
            [found] = served.json("/rank", search)["results"]
            assert (found["doc_id"], found["fields"]) == (doc_id, {"title": "Zeppelin", "authority": 2})
            path = f"/documents/{quote(doc_id, safe='')}"
            assert [served.json(path, method="DELETE")["deleted"] for _ in range(2)] == [1, 0]
            assert served.json("/rank", {"query": "", "candidates": [doc_id, "d0001"]})["unknown"] == [doc_id]


@pytest.mark.parametrize("documents", [["d0001"], [{"title": "no id"}], [{"doc_id": "a"}], [None], {"doc_id": "a"}])
def test_a_document_that_cannot_be_stored(client, documents):
    assert client.put("/documents", json={"documents": documents}).status_code == 422


def test_reasons_add_up_and_titles_are_those_passed_in(client):
    candidates = ["d0002", "gone", {"ID": "d0001", "Title": "Renamed"}, {"title": "No id"}, {"id": 7, "body": "Seven"}]
    answer = client.post("/compare", json={"query": "tent", "candidates": candidates}).json()
    stored = text_model().ranker.documents(["d0002"])["d0002"]["title"]
    for side in ("baseline", "model"):
        assert {result["title"] for result in answer[side]} == {stored, "", "Renamed", "No id", "Seven"}
        for result in answer[side]:
            assert sum(reason["contribution"] for reason in result["reasons"]) == pytest.approx(result["score"])
            assert len({reason["signal"] for reason in result["reasons"]}) == len(result["reasons"])


def test_an_unlearned_model_of_titles_alone_says_what_it_is(tmp_path):
    documents = pd.DataFrame({"doc_id": ["a", "b"], "title": ["Sofa", "Lamp"], "vector": ["[1, 0]", "[0, 1]"]})
    dataset = open_dataset(write_dataset(tmp_path / "shop", documents=documents))
    folder = UnlearnedBuild(dataset, dataset.settings({"baseline_only": True})).folder(lambdamart_model)
    client, request = client_of(SimpleNamespace(folder=folder)), {"query": "lamp", "vector": [0, 1]}
    ranked, compared = (client.post(path, json=request).json() for path in ("/rank", "/compare"))
    assert ranked["unlearned"] == compared["unlearned"] == UNLEARNED_NOTE
    first = compared["model"][0]
    assert (first["title"], sum(r["contribution"] for r in first["reasons"])) == ("Lamp", pytest.approx(first["score"]))


def test_whether_a_query_matches(client):
    expected = {"tent": "words", "campsite shelter": "meaning"} | dict.fromkeys(["", "?!", "xqzvw jjkk"], "nothing")
    assert {query: client.post("/compare", json={"query": query}).json()["match"] for query in expected} == expected


@pytest.mark.parametrize("model", [text_model, vector_model, table_model])
def test_the_examples_in_the_api_docs_work(model):
    client = client_of(model())
    schemas = client.get("/openapi.json").json()["components"]["schemas"]
    for path, name in (("/rank", "RankRequest"), ("/compare", "CompareRequest")):
        assert client.post(path, json=schemas[name]["examples"][0]).status_code == 200
    if model is not table_model:
        assert client.put("/documents", json=schemas["DocumentsRequest"]["examples"][0]).status_code == 200
    if model is not vector_model:
        assert client.post("/v1/rerank", json=schemas["RerankRequest"]["examples"][0]).status_code == 200


def test_the_evaluated_scores(client):
    for query, expected in text_model().expected():
        assert scores_of(ranked(client, query=query["query"], k=1000)) == expected
        assert scores_of(ranked(client, query=query["query"], candidates=sorted(expected))) == expected


@pytest.mark.parametrize("query", ["", "the of", "?!", "\0"], ids=repr)
def test_odd_queries_and_documents_score_as_in_python(client, query):
    candidates = [
        *("d0005", "d0007", {"doc_id": 7, "title": ""}, {"title": "no id", "shelf": ["a", 1]}),
        {"doc_id": "bare \ud83d", "title": "tent \ud83d", "date": None, "authority": float("nan")},
        {"doc_id": "later", "title": "tent", "date": "2999-01-01", "authority": 3e38},
    ]
    assert ranked(client, query=query, candidates=candidates) == text_model().ranker.rank_query(query, candidates)
    compared = client.post("/compare", content=json.dumps({"query": query, "candidates": candidates}), headers=JSON)
    assert len(CompareAnswer.model_validate_json(compared.content).model) == len(candidates)


def test_supplied_vectors():
    model, request = vector_model(), {"query": "tent", "vector": [1, 0.5, 0, 0, 0, 2], "date": "2024-03-31"}
    client = client_of(model)
    assert ranked(client, **request) == model.ranker.rank_query(**request)
    assert "`vector` of 6" in client.post("/rank", json={"query": "tent"}).json()["detail"]


def test_feature_rows():
    model = table_model()
    rows = [
        {"doc_id": n, "clicks": None, "bm25": n / 2000, "price (€)": 0.2, "listed": "2023-01-01"} for n in range(2000)
    ]
    client = client_of(model)
    assert ranked(client, query="", candidates=rows) == model.ranker.rank_query("", rows)
    compared = client.post("/compare", json={"query": "", "candidates": rows}).json()
    assert len(compared["baseline"]) == 10
    assert "price (€)" in [reason["signal"] for reason in compared["model"][0]["reasons"]]
    missing = client.post("/rank", json={"query": "", "candidates": [{"doc_id": "a", "bm25": 1}]})
    assert (missing.status_code, "price (€)" in missing.json()["detail"]) == (422, True)


def _request(**fields):
    return json.dumps({"query": "tent"} | fields)


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ("", 422, "Send a JSON object"),
        ('{"query": ', 422, "Send a JSON object"),
        ("[]", 422, "Send a JSON object"),
        (b'{"query": "\xff"}', 400, "parsing"),
        ("[" * 100_000, 400, "parsing"),
        ('{"query": "tent", "k": ' + "9" * 10_000 + "}", 400, "parsing"),
        ("{}", 422, "query: Field required"),
        (_request(query=float("nan")), 422, "query: "),
        (_request(query="\ud83d"), 422, "query: "),
        (_request(query="x" * 10_001), 422, "at most 10000"),
        (_request(k="3"), 422, "k: "),
        (_request(k=-1), 422, "k: "),
        (_request(candidate=[]), 422, "Did you mean 'candidates'?"),
        (_request(**dict.fromkeys(map(str, range(100_000)))), 422, "'0' is no field"),
        (_request(candidates=[dict.fromkeys(map(str, range(100_000)))]), 422, "candidates[0] must be"),
        (_request(candidates=[{"title": [["tent"]]}]), 422, "candidates[0] must be"),
        (_request(candidates=[1.5]), 422, "candidates[0] must be"),
        (_request(date="soon"), 422, "'soon', which is not a date"),
        (_request(vector=[1e999] * 384), 422, "finite numbers"),
        (_request(filter=[1]), 422, "filter"),
        (_request(context={"a": {"b": 1}}), 422, "context"),
        (_request(candidates=["d0001", {"title": {"en": "tent"}}]), 422, "candidates[1] must be"),
        (_request(candidates=list(range(10_001))), 422, "at most 10000"),
        (_request(candidates=[{"title": "tent"}] * 1001), 422, "limit is 1,000"),
        (" " * (MAX_BODY_BYTES + 1), 413, "8 MiB"),
        ([b" " * 2**20] * 9, 413, "8 MiB"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_malformed_and_oversized_requests(client, body, status, message):
    response = client.post("/rank", content=iter(body) if isinstance(body, list) else body, headers=JSON)
    assert response.status_code == status
    assert message in response.json()["detail"]
    assert len(response.content) < 500


def test_a_form_is_told_to_be_json(client):
    response = client.post("/rank", content=_request(), headers={"Content-Type": "application/x-www-form-urlencoded"})
    assert "Content-Type: application/json" in response.json()["detail"]


@pytest.mark.parametrize(("among_workers", "closed"), [(False, 0), (True, 2)])
def test_one_of_several_workers_closes_some_connections(among_workers, closed):
    app = create_app(Searcher(live_of(table_model())), among_workers=among_workers)
    client = TestClient(app, "http://127.0.0.1")
    responses = [client.post("/rank", json={"query": "", "candidates": []}) for _ in range(40)]
    assert sum(response.headers.get("connection") == "close" for response in responses) == closed


def test_metrics_count_requests_under_few_labels():
    client = client_of(table_model())
    for number in range(3):
        client.get(f"/unknown/{number}")
    client.post("/rank", json={"query": "", "candidates": []})
    client.post("/rank", json={})
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = [sample for family in families for sample in family.samples]
    counts = {(s.labels["path"], s.labels["status"]): s.value for s in samples if s.name == "ltr_requests_total"}
    assert counts == {("other", "404"): 3, ("/rank", "200"): 1, ("/rank", "422"): 1}
    assert [s.labels["version"] for s in samples if s.name == "ltr_model_info"] == [table_model().ranker.bundle.id]
