import json

import pytest
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

from ltr_assets.serving.app import create_app
from ltr_assets.serving.live_model import LiveModel
from ltr_assets.serving.messages import MAX_BODY_BYTES, CompareAnswer
from ltr_assets_tests.bundles import scores_of, table_model, text_model, vector_model

JSON = {"Content-Type": "application/json"}


def client_of(model):
    return TestClient(create_app(LiveModel(lambda: model.folder)), "http://127.0.0.1")


def ranked(client, **request):
    response = client.post("/rank", content=json.dumps(request), headers=JSON)
    assert response.status_code == 200, response.text
    return response.json()["results"]


def test_the_answer(client):
    ranker = text_model().ranker
    answer = client.post("/rank", json={"query": "tent"}).json()
    assert answer == {"results": ranker.rank_query("tent"), "model_version": ranker.bundle.id}
    assert client.get("/health").json() == {"status": "ok", "model_version": ranker.bundle.id, "stale": False}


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
    assert len(client.post("/compare", json={"query": "", "candidates": rows}).json()["baseline"]) == 10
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
        (_request(candidates=["gone"]), 422, "such as 'gone'"),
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
    app = create_app(LiveModel(lambda: table_model().folder), among_workers=among_workers)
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
