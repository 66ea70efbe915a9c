"""Cohere's own client against our server."""

import json

import cohere
import pytest
from scipy.special import expit

from ltr_assets.serving.guard import Tokens
from ltr_assets.serving.log_writer import LogWriter
from ltr_assets_tests.bundles import text_model
from ltr_assets_tests.servers import app_of, client_of, on_a_thread

TOKEN = "0123456789abcdef"
QUERY, IDS = "clean a tent", ["d0001", "d0100", "d0200", "d0300"]


@pytest.fixture
def url():
    with on_a_thread(app_of(text_model(), Tokens(TOKEN))) as served:
        yield served.url


def expected(candidates):
    results = text_model().ranker.rank_query(QUERY, candidates)
    return [(r["index"] if "index" in r else IDS.index(r.doc_id), expit(r.score)) for r in results]


def ranked(response):
    return [(result.index, result.relevance_score) for result in response.results]


def test_a_known_document_gets_its_columns_and_history_however_it_is_named(url):
    stored = [text_model().ranker.documents([doc_id])[doc_id] for doc_id in IDS]
    texts = [f"{document['title']}\n{document['text']}" for document in stored]
    in_yaml = [f"title: Anything\nid: '{doc_id}'\n" for doc_id in IDS]
    for documents in (IDS, texts, in_yaml, [json.dumps({"sku": doc_id}) for doc_id in IDS]):
        response = cohere.ClientV2(TOKEN, base_url=url).rerank(model="rerank-v3.5", query=QUERY, documents=documents)
        assert ranked(response) == expected(IDS)

    objects = [{"id": doc_id, "text": "a snippet", "authority": str(place)} for place, doc_id in enumerate(IDS)]
    response = cohere.Client(TOKEN, base_url=url).rerank(query=QUERY, documents=objects, top_n=2, return_documents=True)
    assert ranked(response) == expected([{"doc_id": d["id"], "authority": d["authority"]} for d in objects])[:2]
    assert response.results[0].document.text == "a snippet"


def test_new_repeated_and_empty_texts_and_refusals(url):
    client, texts = cohere.ClientV2(TOKEN, base_url=url), ["Tax law", "How to clean a tent", "", "Tax law", "{no json"]
    results = ranked(client.rerank(model="any", query=QUERY, documents=texts, max_tokens_per_doc=100))
    scores = dict(results)
    assert (results[0][0], sorted(scores), scores[0]) == (1, [0, 1, 2, 3, 4], scores[3])
    assert all(0 < score < 1 for score in scores.values())
    assert client.rerank(model="any", query=QUERY, documents=[]).results == []
    with pytest.raises(cohere.UnprocessableEntityError, match="top_n"):
        client.rerank(model="any", query=QUERY, documents=texts, top_n=0)
    with pytest.raises(cohere.UnauthorizedError, match="token is wrong"):
        cohere.ClientV2("wrong", base_url=url).rerank(model="any", query=QUERY, documents=texts)


def test_the_answers_id_takes_feedback(tmp_path):
    client = client_of(text_model(), log=LogWriter(tmp_path))
    answer = client.post("/v1/rerank", json={"query": QUERY, "documents": [{"id": "gone"}, *IDS]}).json()
    assert answer["results"][-1] == {"index": 0, "relevance_score": 0}
    assert client.post("/feedback", json={"search_id": answer["id"], "doc_id": IDS[0], "action": "click"}).is_success


def test_a_document_that_cannot_be_sent_back(client):
    body = json.dumps({"query": QUERY, "documents": ["tent \ud83d"], "return_documents": True})
    refused = client.post("/v1/rerank", content=body, headers={"Content-Type": "application/json"})
    assert (refused.status_code, "half of a character" in refused.json()["detail"]) == (422, True)
