import bm25s
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rank_bm25 import BM25Okapi
from scipy import sparse

from ltr_assets.config.ranking import TextSettings
from ltr_assets.index.words.analyzer import Analyzer
from ltr_assets.index.words.matching import Matches, TermQuery
from ltr_assets.index.words.postings import Postings
from ltr_assets.index.words.terms import TermIndex


def zipf_texts(count, seed=0):
    rng = np.random.default_rng(seed)
    return [[f"w{word}" for word in rng.zipf(1.3, rng.integers(1, 15)) % 5000] for _ in range(count)]


def scores_and_best(folder, texts, queries, **options):
    index = TermIndex.build(texts, folder, TextSettings(**options), searchable=True)
    everything = index.take(np.arange(len(texts)))
    return [
        (Matches(TermQuery(index, words), everything).bm25, TermQuery(index, words).search(10)) for words in queries
    ]


def searched(folder, documents, query, language="english", **options):
    analyzer = Analyzer.fit(language)
    return scores_and_best(folder, [*map(analyzer.terms, documents)], [analyzer.query_terms(query)], **options)[0]


@settings(max_examples=100)
@given(
    seed=st.integers(0, 10_000),
    size=st.sampled_from([1, 7, 300, 3000]),
    length=st.integers(1, 12),
    k=st.sampled_from([0, 1, 3, 20, 5000]),
    shown=st.sampled_from([None, 0, 0.02, 0.7]),
    levels=st.sampled_from([1, 3, 1000]),
    negative=st.sampled_from([False, False, True]),
)
def test_search_gives_the_brute_force_order(seed, size, length, k, shown, levels, negative):
    rng = np.random.default_rng(seed)
    shares = np.geomspace(0.9, 0.002, 14)
    table = (rng.random((size, 14)) < shares) * -np.log(shares) * rng.integers(1, levels + 1, (size, 14)) / levels
    table[:, :2] *= -1 if negative else 1
    table = np.pad(table.astype(np.float32), ((0, 0), (0, 2)))
    stored = sparse.csc_array(table[:, :15])
    terms, repeats = rng.permutation(16)[:length], rng.integers(1, 4, length)
    visible = rng.random(size) < (1 if shown is None else shown)

    postings = Postings(stored.indptr, stored.indices, stored.data, size)
    found = postings.search(terms, repeats, k, None if shown is None else visible.__getitem__)

    scores = sum((table[:, term] * np.float64(n) for term, n in zip(terms, repeats, strict=True)), np.zeros(size))
    assert found.tolist() == [row for row in np.argsort(-scores, kind="stable") if scores[row] > 0 and visible[row]][:k]


@pytest.mark.parametrize(("k1", "b"), [(1.5, 0.75), (0.9, 0.4), (1.2, 1)])
@pytest.mark.parametrize("form", ["lucene", "okapi"])
def test_scores_are_those_of_bm25s_and_of_rank_bm25(tmp_path, form, k1, b):
    texts, queries = zipf_texts(400), zipf_texts(30, seed=1)
    if form == "okapi":
        peer = BM25Okapi(texts, k1=k1, b=b)
    else:
        peer = bm25s.BM25(k1=k1, b=b)
        peer.index(texts, show_progress=False)
    ours = scores_and_best(tmp_path, texts, queries, bm25=form, k1=k1, b=b)
    for words, (scores, rows) in zip(queries, ours, strict=True):
        expected = peer.get_scores(words)
        assert scores == pytest.approx(expected, rel=1e-5)
        assert scores[rows] == pytest.approx(np.sort(expected[expected > 0])[::-1][:10], rel=1e-5)


def test_real_titles_score_as_in_bm25s(tmp_path, real_data):
    analyzer = Analyzer("english", ())  # bm25s has no lighter weight for stop words
    texts = [analyzer.terms(title) for title in pd.read_csv(real_data / "travel" / "documents.csv")["title"]]
    queries = [analyzer.terms(text) for text in pd.read_csv(real_data / "travel" / "queries.csv")["query"][:40]]
    peer = bm25s.BM25()
    peer.index(texts, show_progress=False)
    ours = scores_and_best(tmp_path, texts, queries)
    for words, (scores, rows) in zip(queries, ours, strict=True):
        assert scores[rows] == pytest.approx(np.sort(peer.get_scores(words))[:-11:-1], rel=1e-4)


def test_a_term_in_half_the_documents_still_counts(tmp_path):
    scores, rows = searched(tmp_path, ["red sofa", "blue lamp"], "sofa")
    assert scores[0] > scores[1] == 0
    assert rows.tolist() == [0]


@pytest.mark.parametrize("form", ["lucene", "okapi"])
@pytest.mark.parametrize(
    ("documents", "query"), [(["", ""], "sofa"), (["", "red sofa"], "the of"), (["red sofa", "!"], "?!"), ([""], "")]
)
def test_empty_documents_and_queries_score_zero(tmp_path, form, documents, query):
    scores, rows = searched(tmp_path, documents, query, bm25=form)
    assert scores.tolist() == [0] * len(documents)
    assert not len(rows)


@pytest.mark.parametrize(("language", "expected"), [("russian", [1]), ("english", []), ("ukrainian", [])])
def test_the_language_decides_which_forms_match(tmp_path, language, expected):
    assert searched(tmp_path, ["синяя лампа", "методы ранжирования"], "ранжирование", language)[1].tolist() == expected
