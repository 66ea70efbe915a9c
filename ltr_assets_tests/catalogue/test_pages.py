"""Filters, pages, fields, and candidates that the catalogue lacks."""

import json
from datetime import datetime
from unittest import mock

import pytest
from click.testing import CliRunner

from ltr_assets.cli import ltr
from ltr_assets.errors import InputError
from ltr_assets_tests.bundles import scores_of, table_model, text_model

DAY = "2030-01-01"
ALL = [f"d{number:04}" for number in range(448)]


def ids_of(results):
    return [result.doc_id for result in results]


@pytest.mark.parametrize("method", ["rank_query", "rank_baseline"])
def test_pages_of_any_size_give_every_document_once_in_one_order(method):
    rank = getattr(text_model().ranker, method)

    def paged(size):
        pages = [rank("red tent", k=size, offset=offset, date=DAY) for offset in range(0, 448 + size, size)]
        assert [len(page) for page in pages[:-2]] == [size] * (len(pages) - 2)
        return [result for page in pages for result in page]

    results = paged(70)
    assert results == paged(250) and sorted(ids_of(results)) == ALL
    assert [result.score for result in results] == sorted(scores_of(results).values(), reverse=True)


def test_the_reasons_of_a_deep_page_add_up():
    for result in text_model().ranker.explain("tent", k=3, offset=300):
        assert result.bias + sum(result.contributions.values()) == pytest.approx(result.score)


@pytest.mark.parametrize(
    ("given", "holds"),
    [
        ({"shelf": 12}, lambda d: d["shelf"] == "12"),
        ({"Shelf": ["garden", None, "attic"]}, lambda d: d["shelf"] in ("garden", None, "attic")),
        ({"in_stock": True, "shelf": "attic"}, lambda d: d["in_stock"] == 1 and d["shelf"] == "attic"),
        ({"date": {"gte": "2023-01-01"}}, lambda d: d["date"] and d["date"] >= datetime(2023, 1, 1)),
        ({"authority": {"gt": "0.5", "lte": 7}}, lambda d: d["authority"] and 0.5 < d["authority"] <= 7),
        ({"id": ["d0009", "d0003", "new"]}, lambda d: d["doc_id"] in ("d0009", "d0003", "new")),
        ({"price": {"lt": 10}}, lambda d: d.get("price") == 9.5),
        ({"shelf": "' OR 1=1 --"}, lambda d: False),
        ({"shelf": []}, lambda d: False),
    ],
)
def test_a_filter_gives_just_the_documents_that_meet_it(ranker, given, holds):
    ranker.delete_documents(["d0009", "d0001"])
    changes = {"shelf": "attic", "in_stock": "yes", "authority": 7, "price": 9.5}
    ranker.put_documents([{"doc_id": "new", "title": "Lamp", **changes}, {"doc_id": "d0005", **changes, "price": 10}])
    expected = sorted(doc_id for doc_id, document in ranker.documents([*ALL, "new"]).items() if holds(document))
    assert sorted(ids_of(ranker.rank_query("tent", k=1000, filter=given))) == expected
    assert sorted(ids_of(ranker.rank_query("tent", [*ALL, "new"], filter=given))) == expected
    assert len(ranker.rank_query("tent", filter=given)) == min(len(expected), 10)


def test_filters_and_fields_see_the_values_that_are_passed_in():
    given = [{"doc_id": "d0001", "authority": 1234, "colour": "red"}, {"doc_id": "d0002", "colour": "red"}, "d0003"]
    wanted = {"filter": {"colour": "red", "authority": {"gt": 1000}}, "fields": ["PageRank", "colour", "date"]}
    [result] = json.loads(json.dumps(text_model().ranker.rank_query("tent", given, **wanted)))
    stored = text_model().ranker.documents(["d0001"])["d0001"]
    assert result["fields"] == {"PageRank": 1234, "colour": "red", "date": stored["date"].isoformat()}


def test_feature_rows_are_filtered_and_paged():
    rows = [{"doc_id": n, "bm25": n, "price (€)": n, "clicks": 1, "listed": 1, "shop": "ab"[n % 2]} for n in range(9)]
    ranker = table_model().ranker
    page = ranker.rank_query("", rows, filter={"shop": "b", "bm25": {"lt": 7}}, offset=1, fields=["shop"])
    assert page == [result | {"fields": {"shop": "b"}} for result in ranker.rank_query("", rows[1:7:2])[1:]]


def test_unknown_ids_go_last_and_are_named():
    ranker, given = text_model().ranker, ["gone", "d0001", {"doc_id": "sold", "authority": 3}, "d0002"]
    for rank in (ranker.rank_query, ranker.explain, ranker.rank_baseline):
        results = rank("tent", given, date=DAY)
        assert results[:2] == rank("tent", ["d0001", "d0002"], date=DAY)
        assert [(result.doc_id, result.unknown) for result in results[2:]] == [("sold", True), ("gone", True)]
        assert results[2].score < results[1].score
        assert rank("tent", given, 1).unknown == results.unknown == ["sold", "gone"]
        assert ids_of(rank("tent", given, offset=3)) == ids_of(rank("tent", ["gone"])) == ["gone"]


def test_a_passed_in_text_is_encoded_once(ranker):
    given = [{"doc_id": "new", "title": "Blue tent"}, {"doc_id": "d0001", "authority": 3}]
    with mock.patch.object(ranker.source.encoder, "encode", wraps=ranker.source.encoder.encode) as encode:
        assert ranker.rank_query("tent", given, date=DAY) == ranker.rank_query("tent", given, date=DAY)
    assert [call.args[0] for call in encode.call_args_list if call.args[1] == "document"] == [["Blue tent"]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"filter": "shelf=garden"}, "Give a condition for each column"),
        ({"filter": {"shelv": "garden"}}, "which no document has. Did you mean 'shelf'"),
        ({"filter": {"shelf": {"gte": "a"}}}, "the column holds text"),
        ({"filter": {"authority": {"over": 1}}}, "gt, gte, lt, lte"),
        ({"filter": {"authority": {"gt": None}}}, "empty bound"),
        ({"filter": {"authority": "high"}}, "not a finite number"),
        ({"filter": {"date": {"lt": "soon"}}}, "not a date"),
        ({"filter": {"shelf": [["nested"]]}}, "Give a value, a list of them or a range"),
        ({"filter": {"shelf": "a", "SHELF": "b"}}, "one column twice"),
        ({"filter": {"shelf": "x" * 1001}}, "limit is 1,000"),
        ({"filter": {"shelf": list(range(10_001))}}, "limit is 10,000"),
        ({"filter": dict.fromkeys(map(str, range(33)))}, "limit is 32"),
        ({"offset": -1}, "offset is -1"),
        ({"offset": 9991}, "Pages end at result 10,000"),
        ({"offset": 1, "k": 251}, "at most 250"),
        ({"fields": "title"}, "must be a list"),
        ({"fields": [1]}, "names of columns"),
        ({"fields": ["titel"]}, "Did you mean 'title'"),
    ],
)
def test_bad_requests_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        text_model().ranker.rank_query("tent", **arguments)


def test_the_command_filters_pages_and_names_unknown_ids():
    def printed(*arguments):
        return CliRunner().invoke(ltr, ["rank", "tent", "--dataset", str(text_model().folder), *arguments]).output

    page = ["--filter", '{"shelf": "garden"}', "--offset", "2", "--field", "shelf", "--date", DAY]
    expected = text_model().ranker.rank_query("tent", filter={"shelf": "garden"}, offset=2, fields=["shelf"], date=DAY)
    assert json.loads(printed(*page, "--json"))["results"] == expected
    assert printed(*page, "--explain").splitlines()[1].split()[:3:2] == ["3", expected[0].doc_id]
    assert json.loads(printed("--candidate", "gone", "--json"))["unknown"] == ["gone"]
    assert "is not JSON" in printed("--filter", "shelf=garden")


@pytest.mark.parametrize("query", ["red tent", "waterproof hiking boots", ""])
def test_a_given_candidates_features_do_not_depend_on_the_others(query):
    ranker = text_model().ranker

    def features(candidates, k=None):
        return {result.doc_id: result.features for result in ranker.explain(query, candidates, k, date=DAY)}

    retrieved = features(None, 1000)
    new = {"doc_id": "new", "title": query, "date": "2029-01-01", "authority": 1e6, "shelf": "garden"}
    together = features([*ALL, new])
    assert features([new])["new"] == pytest.approx(together["new"], abs=1e-5)
    for doc_id, alone in (features(ALL[::90]) | retrieved).items():
        assert alone == pytest.approx(together[doc_id], abs=1e-5)
