"""Each feature on a collection small enough to work out by hand."""

from datetime import datetime
from math import exp, log, log1p, sqrt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ltr_assets.catalogue.catalogue import Catalogue, Search, index_words
from ltr_assets.catalogue.layout import Layout
from ltr_assets.config import Settings
from ltr_assets.event import RankingEvent
from ltr_assets.features.featurizer import FeaturePlan, Featurizer
from ltr_assets.features.leaks import suspicious_columns
from ltr_assets.history.judged_queries import History, build_history
from ltr_assets.history.visible import VisibleHistory
from ltr_assets.index.vectors.search import VectorIndex
from ltr_assets.normalise import unit_length
from ltr_assets.request import Request

DOCUMENTS = pd.DataFrame(
    {
        "doc_id": ["d", "c", "b", "a"],
        "title": ["red sofa", "sofa bed red", "blue lamp", None],
        "tags": ["couch", None, "light", None],
        "date": pd.to_datetime(["2020-01-11", "2020-01-06", "2020-01-01", None]),
        "authority": [10, 30, 20, np.nan],
        "price": [1.0, 2.0, 3.0, np.nan],
        "room": pd.Categorical(["lounge", "lounge", "study", None]),
    }
)
VECTORS = unit_length(np.array([[1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1]]))
JUDGED = pd.DataFrame({"query_id": ["1", "2", "3"], "query": ["red sofa", "lamp", "red sofa"]}).assign(
    split=["train", "validation", "test"]
)
JUDGMENTS = pd.DataFrame(
    [("1", "d", 2.0), ("1", "c", 1.0), ("1", "b", 0.0), ("2", "b", 1.0), ("3", "a", 3.0)],
    columns=["query_id", "doc_id", "relevance"],
)


@pytest.fixture(scope="module")
def features_of(tmp_path_factory):
    folder, settings = tmp_path_factory.mktemp("features"), Settings()
    layout = Layout.fit(DOCUMENTS, settings.text)
    index_words(DOCUMENTS, layout, folder / "words", settings.text)
    VectorIndex.build(VECTORS, folder / "vectors", settings.retrieval)
    build_history(JUDGED, VECTORS[[0, 2, 0]], JUDGMENTS, layout.analyzer, folder / "history", settings)
    FeaturePlan.for_text(settings, folder, folder).save(folder)
    catalogue, history = Catalogue(folder / "words", folder / "vectors"), History(folder / "history", layout.analyzer)
    featurizer = Featurizer(folder)

    def build(text, split="test", rows=range(4)):
        request = Request(text, date=datetime(2020, 1, 21), vector=VECTORS[0])
        candidates = Search(catalogue, request).candidates(np.array(rows))
        event = RankingEvent(request, candidates, VisibleHistory(history, request, split))
        names = list(featurizer.families(event))
        return pd.DataFrame(featurizer.matrix(event, names), columns=names)

    return build


def bm25(length):
    """Both query terms occur once, and in two documents of four."""
    return 2 * log(1 + 2.5 / 2.5) / (1 + 1.5 * (0.25 + 0.75 * length / (7 / 3)))


NAN = np.nan
COMMON, RARE = log(2), log(1 + 3.5 / 1.5)
EXPECTED = {
    "bm25": [bm25(2), bm25(3), 0, 0],
    "cosine": [1, sqrt(0.5), 0, 0],
    "tfidf_main": [1, sqrt(2) * COMMON / sqrt(2 * COMMON**2 + RARE**2), 0, 0],
    "coverage_main": [1, 1, 0, 0],
    "length_main": [log(3), log(4), log(3), 0],
    "phrase": [log(2), 0, 0, 0],
    "proximity": [log(2), log(1.5), 0, 0],
    "query_length": [2] * 4,
    "bm25_tags": [0] * 4,
    "recency": [1, 0.5, 0, NAN],
    "days_behind_newest": [0, log(6), log(11), NAN],
    "age": [log(11), log(16), log(21), NAN],
    "authority": [0, 1, 0.5, NAN],
    "column_price": [1, 2, 3, NAN],
    "z_column_price": [-sqrt(1.5), 0, sqrt(1.5), NAN],
    "category1_room": [1, 1, 0, NAN],
    "category2_room": [0, 0, 1, NAN],
    "gap_bm25": [0, bm25(3) - bm25(2), -bm25(2), -bm25(2)],
    "gap_cosine": [0, sqrt(0.5) - 1, -1, -1],
    "memory_votes": [2 ** (1 / 3), 1, 0, 0],
    "memory_share": [sqrt(2 / 3), sqrt(1 / 3), 0, 0],
    "memory_regression": [2 / 1.5, 1 / 1.5, 0, 0],
    "memory_meaning": [sqrt(2), 1, 0, 0],
    "memory_words": [sqrt(2), 1, 0, 0],
    "memory_nearest": [1, 1, 0, 0],
    "memory_rejections": [0, 0, 1, 0],
    "memory_popularity": [log1p(500)] * 3 + [0],
    "memory_mean_grade": [2, 1, 0.5, NAN],
    "memory_cosine": VECTORS @ unit_length(2 * VECTORS[0] + VECTORS[1]),
    "memory_familiarity": [1] * 4,
}


@pytest.mark.parametrize("name", EXPECTED)
def test_value(features_of, name):
    assert features_of("Red sofas")[name].to_numpy() == pytest.approx(EXPECTED[name], abs=1e-5, nan_ok=True)


def test_standard_scores(features_of):
    table = features_of("red sofa")
    for name in (name for name in table if name.startswith("z_") and name[2:] in table and "column" not in name):
        values = table[name[2:]]
        assert table[name].to_numpy() == pytest.approx((values - values.mean()) / (values.std(ddof=0) or 1), abs=1e-4)
    assert table["hybrid"].to_numpy() == pytest.approx((table["z_bm25"] + table["z_cosine"]) / 2, abs=1e-5)


def test_feedback_follows_the_top_results(features_of):
    table = features_of("red sofa")
    shares, wide = (np.exp(table["hybrid"].to_numpy() * s) / np.exp(table["hybrid"] * s).sum() for s in (1, 0.25))
    overlap = EXPECTED["tfidf_main"][1]
    expected = {
        "feedback_cosine": VECTORS @ unit_length(shares @ VECTORS),
        "feedback_wide_cosine": VECTORS @ unit_length(wide @ VECTORS),
        "feedback_terms": [shares[1] * overlap, shares[0] * overlap, 0, 0],
        "feedback_wide_terms": [wide[1] * overlap, wide[0] * overlap, 0, 0],
        "feedback_bm25": table["bm25"] / (2 * COMMON),
        "feedback_category_room": [shares[1], shares[0], 0, NAN],
        "feedback_date": np.array([shares[1], shares[0] + shares[2], shares[1], NAN]) * exp(-10),
        "feedback_recency": [shares[0] + shares[1] / 2] * 4,
        "centred_cosine": unit_length(VECTORS - VECTORS.mean(0)) @ unit_length(VECTORS[0] - VECTORS.mean(0)),
        "memory_companions": [sqrt(shares[1]), sqrt(shares[0]), 0, 0],
        "memory_companion_share": [shares[1] / 3, shares[0] / 3, 0, 0],
    }
    for name, values in expected.items():
        assert table[name].to_numpy() == pytest.approx(values, abs=2e-6, nan_ok=True), name
    assert table["feedback_centred"][:2].min() > 0 > table["feedback_centred"][2:].max()


def test_character_grams_match_a_misspelling_and_further_fields_are_searched(features_of):
    misspelt = features_of("bluelampy")
    assert misspelt["bm25"].max() == 0
    assert misspelt["character_grams"].argmax() == 2
    assert features_of("couch")[["bm25_tags", "tfidf_tags", "coverage_tags"]].gt(0).sum(axis=1).tolist() == [3, 0, 0, 0]


def test_who_sees_which_labels(features_of):
    def remembered(text, split):
        return features_of(text, split)["memory_mean_grade"].fillna(-1).tolist()

    assert remembered("Sofa, RED", "train") == [-1, -1, -1, -1]
    assert remembered("lamp", "validation") == [2, 1, 0, -1]
    assert remembered("red sofa", "test") == [2, 1, 0.5, -1]


@given(st.text(max_size=30) | st.sampled_from(["the of", "?!", ""]), st.sets(st.integers(0, 2), min_size=1))
def test_any_query_gives_finite_features(features_of, text, rows):
    assert np.isfinite(features_of(text, rows=sorted(rows)).to_numpy()).all()


def test_a_column_that_gives_the_label_away_is_named():
    rng = np.random.default_rng(0)
    relevance = rng.integers(0, 3, 400)
    table = pd.DataFrame({"query_id": np.arange(400) // 20, "relevance": relevance}).assign(
        leak=-relevance + rng.normal(0, 0.1, 400),
        filled_when_relevant=np.where(relevance > 0, 1, np.nan),
        useful=relevance + rng.normal(0, 1, 400),
    )
    assert list(suspicious_columns(table, ["leak", "filled_when_relevant", "useful"])) == [
        "leak",
        "filled_when_relevant",
    ]
