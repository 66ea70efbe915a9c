"""The ways in which the gain could be false."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from ltr_assets.pipeline.evaluation import evaluation_report, evaluation_summary
from ltr_assets.pipeline.features import feature_table
from ltr_assets.pipeline.retrieval import signals
from ltr_assets.ranker.ranker import BundleRanker
from ltr_assets_tests.support import build_of, synthetic_tables, write_dataset


@pytest.fixture(scope="module")
def shared_home(tmp_path_factory):
    return tmp_path_factory.mktemp("honesty")


@pytest.fixture
def built(shared_home, monkeypatch, tmp_path):
    """Builds that share one vector cache."""
    monkeypatch.setenv("LTR_HOME", str(shared_home))
    return lambda name, tables, **settings: build_of(write_dataset(tmp_path / name, **tables), **settings)


@pytest.fixture
def tables():
    """Candidates are retrieved, so that labels could reach them through the memory too."""
    tables = synthetic_tables(80) | {"candidates": None}
    tables["queries"]["split"] = np.resize(["train", "train", "validation", "test"], 80)
    return tables


def scores_of(build):
    return pd.read_parquet(build.folder(evaluation_report) / "test_scores.parquet")


def relabelled(tables, query_ids):
    """Those queries' judgments name other documents."""
    judgments, doc_ids = tables["judgments"].copy(), tables["documents"]["doc_id"].to_numpy()
    chosen = judgments["query_id"].isin(query_ids)
    judgments.loc[chosen, "doc_id"] = judgments["doc_id"][chosen].map(
        dict(zip(doc_ids, np.roll(doc_ids, 200), strict=True))
    )
    return tables | {"judgments": judgments}


def test_changed_test_labels_change_no_test_score(built, tables):
    test_ids = tables["queries"].query("split == 'test'")["query_id"]
    first, second = built("first", tables), built("second", relabelled(tables, test_ids))
    assert_frame_equal(scores_of(first), scores_of(second), check_exact=True)
    assert evaluation_summary(first)["comparison"]["model"] > evaluation_summary(second)["comparison"]["model"] + 0.1
    assert "relevance" not in feature_table(first, "test")


def test_the_order_of_rows_changes_no_score(built, tables):
    shuffled = {name: table.sample(frac=1, random_state=0) for name, table in tables.items() if table is not None}
    assert_frame_equal(scores_of(built("first", tables)), scores_of(built("shuffled", shuffled)), check_exact=True)


def test_a_query_sees_neither_its_own_labels_nor_its_duplicates(built, tables):
    queries = tables["queries"]
    own, duplicate, validation = queries["query_id"][:3]
    queries.loc[1, "query"] = f"  {queries.loc[0, 'query'].upper()}?"
    before = built("before", tables)
    for split, query_id, changed in (("train", own, [own, duplicate]), ("validation", validation, [validation])):
        after = built(split, relabelled(tables, changed))
        old, new = (
            feature_table(build, split).drop(columns="relevance").set_index("query_id") for build in (before, after)
        )
        assert_frame_equal(old.loc[query_id], new.loc[query_id], check_exact=True)
        # The change does reach those that may see it.
        assert not feature_table(before, "test").equals(feature_table(after, "test"))


def test_no_gain_is_found_in_shuffled_grades(built):
    tables, rng = synthetic_tables(240), np.random.default_rng(0)
    tables["queries"]["split"] = np.resize(["train", "train", "validation", "test"], 240)
    judgments = tables["judgments"]
    judgments["relevance"] = judgments.groupby("query_id")["relevance"].transform(
        lambda g: rng.permutation(g.to_numpy())
    )
    summary = evaluation_summary(built("noise", tables))
    low, high = summary["comparison"]["gain_interval"]
    assert low < 0 < high
    assert not summary["verdict"]["passed"]


def test_a_leaking_column_is_left_out_unless_it_is_vouched_for(built):
    tables = synthetic_tables(80)
    judgments = tables["judgments"]
    judgments["relevance"] = judgments.groupby("doc_id")["relevance"].transform("first")
    tables["documents"]["later_clicks"] = tables["documents"]["doc_id"].map(
        judgments.groupby("doc_id")["relevance"].max()
    )
    leaky, vouched = built("leak", tables), built("leak", tables, features={"trusted": ["later_clicks"]})
    assert not feature_table(leaky, "test").filter(like="later_clicks").columns.size
    assert "column_later_clicks" in feature_table(vouched, "test")
    warnings = [text for text in evaluation_summary(leaky)["warnings"] if "leaks the label" in text]
    assert [text.split()[0] for text in warnings] == ["'later_clicks'"]


def test_documents_from_after_the_query_are_kept_from_baseline_and_model_alike(built, tables):
    queries, dates = tables["queries"], tables["documents"].set_index("doc_id")["date"]
    queries["date"] = pd.date_range("2022-01-01", "2025-01-01", len(queries)).normalize()
    asked, judgments = queries.set_index("query_id")["date"], tables["judgments"]
    tables["judgments"] = judgments[~(judgments["doc_id"].map(dates) > judgments["query_id"].map(asked))]
    build = built("news", tables)
    rows = signals(build, "test")
    assert not (rows["doc_id"].map(dates).dt.normalize() > rows["query_id"].map(asked)).any()

    scores, query = scores_of(build), queries.query("split == 'test'").iloc[0]
    ranker = BundleRanker(build.folders["lambdamart_model"])
    assert "age" in ranker.feature_names
    served = {result.doc_id: result.score for result in ranker.rank_query(query["query"], k=999, date=query["date"])}
    assert served == scores[scores["query_id"] == query["query_id"]].set_index("doc_id")["model"].to_dict()
