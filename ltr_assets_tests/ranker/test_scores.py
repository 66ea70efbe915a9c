"""However a request is put, it gets the scores that the evaluation saw."""

import csv
import random
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from ltr_assets import Ranker
from ltr_assets.errors import InputError
from ltr_assets_tests.bundles import scores_of, table_model, text_model, vector_model


def rows_as_text(path, key):
    with path.open(newline="", encoding="utf-8") as file:
        return {row[key]: row for row in csv.DictReader(file)}


def test_retrieved_candidates_get_the_evaluated_scores_best_first():
    model = text_model()
    for query, expected in model.expected():
        results = model.ranker.rank_query(query["query"], k=1000)
        assert scores_of(results) == expected
        assert [result.doc_id for result in results] == sorted(expected, key=lambda d: (expected[d], d), reverse=True)
        assert model.ranker.rank_query(f"  {query['query']}\n") == results[:10]


def test_the_order_of_ids_changes_nothing():
    model = text_model()
    for query, expected in model.expected():
        ids = random.Random(0).sample(list(expected), len(expected))
        assert scores_of(model.ranker.rank_query(query["query"], iter(ids))) == expected


@pytest.mark.parametrize("form", ["strings", "frame", "stored", "other names"])
def test_documents_as_mappings_score_as_their_ids_do(form):
    model = text_model()
    written = rows_as_text(model.source / "documents.csv", "doc_id")
    frame = pd.read_csv(model.source / "documents.csv", parse_dates=["date"]).set_index("doc_id", drop=False)
    names = {"doc_id": "ID", "text": "Body", "authority": "PageRank", "date": "published_at", "in_stock": "In stock"}
    for query, expected in model.expected(4):
        documents = {
            "strings": [written[doc_id] for doc_id in expected],
            "frame": frame.loc[list(expected)],
            "stored": list(model.ranker.documents(list(expected)).values()),
            "other names": [{names.get(k, k): v for k, v in written[doc_id].items()} for doc_id in expected],
        }[form]
        assert scores_of(model.ranker.rank_query(query["query"], documents)) == expected


@pytest.mark.parametrize("names", [{}, {"text": "Body", "authority": "PageRank", "in_stock": "In stock"}])
def test_an_unseen_copy_of_a_document_gets_its_features(names):
    model = text_model()
    written = rows_as_text(model.source / "documents.csv", "doc_id")
    ids, families = list(written)[:30], model.ranker.bundle.about["features"]
    copies = [{names.get(k, k): v for k, v in written[doc_id].items()} | {"doc_id": f"{doc_id}-copy"} for doc_id in ids]
    known = {result.doc_id: result.features for result in model.ranker.explain("clean a road bike", ids)}
    own = [name for name, family in families.items() if family in ("text_scores", "lexical", "columns", "custom")]
    assert {"bm25", "cosine", "authority", "custom_title_words"} <= set(own)
    for result in model.ranker.explain("clean a road bike", copies):
        original = known[result.doc_id.removesuffix("-copy")]
        assert {name: result.features[name] for name in own} == pytest.approx({name: original[name] for name in own})


def test_a_mapping_with_a_known_id_changes_only_what_it_names():
    before, after, cleared, retitled = (
        text_model().ranker.explain("tent", [{"doc_id": "d0001"} | change])[0].features
        for change in ({}, {"authority": 9}, {"date": None}, {"title": "tent"})
    )
    assert after["authority"] > before["authority"]
    assert (after["cosine"], after["recency"]) == (before["cosine"], before["recency"])
    assert cleared["recency"] is None
    assert retitled["cosine"] > before["cosine"]
    assert retitled["bm25"] > before["bm25"]


def test_supplied_vectors():
    model = vector_model()
    written = rows_as_text(model.source / "documents.csv", "doc_id")
    vectors = rows_as_text(model.source / "queries.csv", "query_id")
    for query, expected in model.expected():
        vector = vectors[query["query_id"]]["vector"]
        for candidates in (expected.keys(), [written[doc_id] for doc_id in expected]):
            assert scores_of(model.ranker.rank_query(query["query"], candidates, vector=vector)) == expected
    new = {"doc_id": "new", "title": "tent"}
    [result] = model.ranker.explain("tent", [new | {"vector": [3, 4, 0, 0, 0, 0]}], vector=[2, 0, 0, 0, 0, 0])
    assert result.features["cosine"] == pytest.approx(3 / 5)
    with pytest.raises(InputError, match="query needs a `vector` of 6"):
        model.ranker.rank_query("tent")
    with pytest.raises(InputError, match="'new' is not in the model's corpus, so it needs a `vector` of 6"):
        model.ranker.rank_query("tent", [new], vector=[1] * 6)


def test_feature_rows_are_read_by_name_and_from_text():
    model = table_model()
    written = rows_as_text(model.source / "features.csv", "doc_id")
    for _, expected in model.expected():
        swapped = [dict(reversed(written[doc_id].items())) for doc_id in expected]
        assert scores_of(model.ranker.rank_query("", swapped)) == expected
        assert model.ranker.score_rows(pd.DataFrame(swapped)).tolist() == list(expected.values())


def test_a_missing_or_unreadable_feature_is_named():
    model = table_model()
    rows = pd.read_csv(model.source / "features.csv").head(3)
    for rank in (model.ranker.score_rows, lambda table: model.ranker.rank_query("", table)):
        with pytest.raises(InputError, match=r"'price \(€\)' is missing"):
            rank(rows.drop(columns="price (€)"))
        with pytest.raises(InputError, match=r"`clicks` of .* is 'many'"):
            rank(rows.assign(clicks="many"))
    with pytest.raises(InputError, match="no corpus to search"):
        model.ranker.rank_query("tent")


def test_equal_rows_without_ids_are_all_ranked():
    row = {"bm25": 1, "price (€)": 0, "clicks": None, "listed": "2023-06-01"}
    first, second = table_model().ranker.rank_query("", [row, row])
    assert first.score == second.score
    assert first.doc_id > second.doc_id


def test_threads_get_what_one_thread_gets():
    model = text_model()
    new = [{"doc_id": "new", "title": "Unheardof zeppelin cleaning"}, "d0003"]
    requests = [(query, given) for query in model.queries["query"][:25] for given in (None, new)] * 2
    fresh = Ranker.load(model.folder)
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(lambda request: fresh.rank_query(*request), requests))
    assert together == model.ranker.rank_many(*zip(*requests, strict=True))


@pytest.mark.parametrize("method", ["explain", "rank_baseline"])
def test_contributions_add_up_to_the_score(method):
    results = getattr(text_model().ranker, method)("how to clean a tent")
    assert len(results) == 10
    for result in results:
        parts = list(result.contributions.values())
        assert sum(parts) + result.bias == pytest.approx(result.score)
        assert parts == sorted(parts, key=abs, reverse=True)
        assert result.features.keys() == result.contributions.keys()


def test_the_baseline_is_the_evaluated_one():
    model = text_model()
    for query_id, rows in model.test.groupby("query_id"):
        expected = {doc_id: score for doc_id, score in zip(rows["doc_id"], rows["baseline"], strict=True) if score >= 0}
        assert scores_of(model.ranker.rank_baseline(model.queries["query"][query_id], k=1000)) == expected
