"""Odd requests get a ranking; bad ones get an InputError."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ltr_assets.errors import InputError
from ltr_assets.ranker.request_reader import RequestReader
from ltr_assets.request import Request
from ltr_assets.sources.cells import CellReader
from ltr_assets_tests.bundles import table_model, text_model, vector_model


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("query", ["", "the of and", "?!...", "\ud83d", "\0", "ранжирование", "tent " * 2000], ids=len)
def test_empty_documents_and_queries_without_words_are_ranked(query):
    ranker = text_model().ranker
    given = ranker.explain(query, ["d0005", {"doc_id": "blank", "title": "", "text": None}, "d0001"])
    retrieved = ranker.explain(query)
    assert (len(given), len(retrieved)) == (3, 10)
    for result in given + retrieved:
        assert math.isfinite(result.score + result.features["bm25"] + result.features["cosine"])


def test_no_date_and_no_authority_are_missing_not_zero():
    ranker = text_model().ranker
    for result in ranker.explain("tent", ["d0007", {"doc_id": "new", "title": "tent", "date": "", "authority": "N/A"}]):
        assert (result.features["recency"], result.features["authority"]) == (None, None)


def test_a_document_later_than_any_in_training_is_the_newest():
    dates = {"later": "2031-01-01", "old": "2020-02-01"}
    documents = [{"doc_id": name, "title": "tent", "date": day, "vector": [1] * 6} for name, day in dates.items()]
    for ranker, vector in ((text_model().ranker, None), (vector_model().ranker, [1] * 6)):
        results = ranker.explain("tent", documents, vector=vector)
        recency = {result.doc_id: result.features["recency"] for result in results}
        assert -math.inf < recency["old"] < recency["later"] == 1


def test_how_many_results():
    ranker, ids = text_model().ranker, [f"d{number:04}" for number in range(15)]
    asked = [(None, None), (ids, None), (ids, 3), (ids, 99), (None, 0), ([], None), (np.array(ids), np.int64(2))]
    for rank in (ranker.rank_query, ranker.explain, ranker.rank_baseline):
        assert [len(rank("tent", *arguments)) for arguments in asked] == [10, 15, 3, 15, 0, 0, 2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"query": None}, "must be text"),
        ({"query": "x" * 10_001}, "limit is 10,000"),
        ({"k": -1}, "k is -1"),
        ({"k": 2.5}, "k is 2.5"),
        ({"date": "yesterday"}, "'yesterday', which is not a date"),
        ({"candidates": "d0001"}, "must be a list"),
        ({"candidates": itertools.count()}, "limit of 10,000"),
        ({"candidates": ["d0001", {"doc_id": "d0001"}]}, "'d0001' is listed twice"),
        ({"candidates": [None]}, "None is not an id"),
        ({"candidates": [{"titel": "tent"}]}, "its columns: title, text"),
        ({"candidates": [{"doc_id": "new", "title": "", "authority": "high"}]}, "`authority` of 'new' is 'high'"),
        ({"candidates": [{"doc_id": "d0001", "authority": math.inf}]}, "not a finite number"),
        ({"candidates": [{"doc_id": "d0001", "date": "01/02/2024"}]}, "Write it as 2024-03-31"),
        ({"candidates": [{"doc_id": "new", "text": "x" * 1_000_001}]}, "limit is 1,000,000"),
    ],
)
def test_bad_requests_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        text_model().ranker.rank_query(**{"query": "tent"} | arguments)


def test_keys_are_matched_as_headers_are():
    reader = RequestReader(
        ["title", "text", "authority", "description"], {"documents.authority": "Up votes"}, CellReader()
    )
    given = {"id": "row 3", "SKU": "007", "up_votes": 5, "pagerank": 1, "description": "a column of its own"}
    [(doc_id, (content, _))] = reader.read(Request("", [given])).candidates.items()
    assert (doc_id, content["authority"], "text" in content) == ("007", 5, False)


_VALUES = st.one_of(
    *(st.none(), st.booleans(), st.integers(), st.floats(), st.floats(width=32), st.text(max_size=20)),
    *(st.datetimes(), st.datetimes().map(str), st.lists(st.floats(), min_size=6, max_size=6)),
)
_KEYS = st.sampled_from(["title", "text", "date", "authority", "shelf", "in_stock", "vector", "bm25", "listed", 7])
_WHOLE = {"title": "tent", "vector": [1] * 6, "bm25": 1, "price (€)": 1, "clicks": 1, "listed": 1}


@settings(max_examples=150)
@given(
    model=st.sampled_from([text_model, vector_model, table_model]),
    query=st.text(),
    changes=st.lists(st.dictionaries(_KEYS, _VALUES, max_size=2), max_size=3),
)
def test_any_document_is_ranked_or_refused(model, query, changes):
    vector = [1] * 6 if model is vector_model else None
    try:
        results = model().ranker.rank_query(query, [_WHOLE | change for change in changes], vector=vector)
    except InputError:
        return
    assert len(results) == len(changes)
    assert all(math.isfinite(result.score) for result in results)


def test_a_nested_field_is_read_under_the_name_that_training_gave_it():
    request = RequestReader(["size.width"], {}, CellReader()).read(
        Request("tent", [{"doc_id": "a", "size": {"width": 2}}])
    )
    assert request.candidates["a"].content["size.width"] == 2


def test_a_feature_table_may_spell_its_headers_as_a_file_may():
    ranker = table_model().ranker
    table = pd.DataFrame({"bm25": [0.1, 0.9], "price (€)": 0.5, "clicks": [0.7, 0.2], "listed": "2023-01-01"})
    assert ranker.score_rows(table.rename(columns=str.upper)).tolist() == ranker.score_rows(table).tolist()
