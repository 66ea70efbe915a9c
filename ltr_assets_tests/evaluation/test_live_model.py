"""A challenger against the live model, through the stages alone."""

import numpy as np
import pandas as pd
import pytest

from ltr_assets.pipeline.evaluation import evaluation_summary
from ltr_assets.pipeline.training import lambdamart_model
from ltr_assets.store.live import Models, Version, write_models
from ltr_assets_tests.evaluation.shops import embedded
from ltr_assets_tests.operations import feature_rows
from ltr_assets_tests.sources.test_clicks import simulated
from ltr_assets_tests.support import LENIENT, build_of, synthetic_tables, write_dataset


def with_splits(rows, order=("train", "train", "validation", "test")):
    return rows.assign(split=np.array(order)[rows["query_id"].str[1:].astype(int) % 4])


def make_live(folder):
    build = build_of(folder)
    place = build.folder(lambdamart_model).relative_to(build.dataset.state).as_posix()
    write_models(build.dataset, Models(1, [Version(1, place, "", "", "", {})]))
    return build


@pytest.fixture
def challenge(tmp_path):
    """Makes a good model live, and gives the evaluation of one trained on other rows."""
    make_live(write_dataset(tmp_path / "shop", features=with_splits(feature_rows())))

    def evaluate(rows, **gate):
        folder = write_dataset(tmp_path / "shop", features=rows)
        return evaluation_summary(build_of(folder, gate=LENIENT["gate"] | gate))

    return evaluate


def test_a_model_that_passes_the_gate_but_loses_to_the_live_one_is_rejected(challenge):
    rows = with_splits(feature_rows())
    rows.loc[rows["split"] != "test", ["b", "c"]] = 0
    summary = challenge(rows)
    assert list(summary["verdict"]["failures"]) == ["live"]
    assert "The live model is better" in summary["verdict"]["message"]
    assert summary["live"]["comparison"]["queries"] == 30
    assert challenge(rows, max_champion_loss=0.9)["verdict"]["passed"]


def test_only_queries_that_neither_trained_on_count(challenge):
    turned = with_splits(feature_rows(), ("test", "train", "validation", "train"))
    alone = challenge(turned)
    assert alone["live"]["comparison"] is None and "the gate alone decides" in alone["live"]["note"]
    assert alone["verdict"]["passed"] and alone["live"]["note"] in alone["warnings"]

    few = challenge(pd.concat([turned, feature_rows(3, seed=1, first=500).assign(split="test")]))
    assert "Only 3 of the test queries" in few["live"]["note"]

    grown = challenge(pd.concat([turned, feature_rows(12, seed=1, first=500).assign(split="test")]))
    assert (grown["comparison"]["queries"], grown["live"]["comparison"]["queries"]) == (42, 12)


def test_a_live_model_whose_column_is_gone_is_not_compared(challenge):
    summary = challenge(with_splits(feature_rows()).drop(columns="c"))
    assert "cannot rank" in summary["live"]["note"] and summary["verdict"]["passed"]


def test_a_click_log_is_compared_on_a_test_period_that_the_live_model_has_not_seen(tmp_path):
    log = simulated(1600, queries=8)
    features = log[["query", "doc_id"]].drop_duplicates().assign(number=lambda rows: rows["doc_id"].str[1:])
    make_live(write_dataset(tmp_path / "shop", features=features, clicks=log.head(5000)))

    def compared(impressions):
        folder = write_dataset(tmp_path / "shop", clicks=log.head(impressions))
        return evaluation_summary(build_of(folder))["live"]["comparison"]

    assert 20 < compared(8000)["queries"] <= 240  # drawn from the 240 searches of the test period
    assert compared(4000) is None


def test_a_query_that_is_asked_again_later_counts_but_copied_grades_are_left_out(tmp_path):
    rows = feature_rows(30).assign(query=lambda rows: rows["query_id"])
    years = [rows.assign(query_id=rows["query_id"] + f"-{year}", date=f"{year}-01-01") for year in (2021, 2022, 2023)]
    folder = write_dataset(tmp_path / "shop", features=pd.concat(years))
    make_live(folder)
    summary = evaluation_summary(build_of(folder, seed=1))
    assert summary["live"]["comparison"]["queries"] == 30
    assert "Every test query copies" in summary["verdict"]["failures"]["test_queries"]

    years[-1].loc[years[-1]["query"] < "q2", "relevance"] += 1
    changed = years[-1]["query"][years[-1]["query"] < "q2"].nunique()
    mixed = evaluation_summary(build_of(write_dataset(folder, features=pd.concat(years))))
    assert (mixed["comparison"]["queries"], mixed["copies"]["count"]) == (changed, 30 - changed)
    assert 0 < changed < 30 and "very words and grades" in mixed["warnings"][-1]

    years[-1]["relevance"] = 3 - years[-1]["relevance"]
    regraded = evaluation_summary(build_of(write_dataset(folder, features=pd.concat(years))))
    assert "very words" not in " ".join(regraded["warnings"])


@pytest.mark.parametrize("live_has_encoder", [False, True])
def test_the_live_model_never_gets_vectors_of_another_embedding_model(tmp_path, live_has_encoder):
    tables = synthetic_tables(60)
    folder = write_dataset(tmp_path / "shop", **tables)

    def supply_vectors(seed):
        turn = np.linalg.qr(np.random.default_rng(seed).normal(size=(48, 48)))[0]
        np.save(folder / "document_vectors.npy", embedded(tables["documents"]["title"]) @ turn)
        np.save(folder / "query_vectors.npy", embedded(tables["queries"]["query"]) @ turn)

    if not live_has_encoder:
        supply_vectors(0)
    own = evaluation_summary(make_live(folder))["comparison"]["model"]
    supply_vectors(0)
    live = evaluation_summary(build_of(folder, seed=1))["live"]
    assert live["comparison"]["baseline"] == pytest.approx(own)
    assert live["other_vectors"] == live_has_encoder
    supply_vectors(1)
    live = evaluation_summary(build_of(folder))["live"]
    assert live["other_vectors"] and (live["comparison"] is not None) == live_has_encoder
