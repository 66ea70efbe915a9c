"""A challenger against the live model, through the stages alone."""

import numpy as np
import pandas as pd
import pytest

from ltr_assets.pipeline.evaluation import evaluation_summary
from ltr_assets.pipeline.training import lambdamart_model
from ltr_assets.store.live import Models, Version, write_models
from ltr_assets_tests.operations import feature_rows
from ltr_assets_tests.support import LENIENT, build_of, write_dataset


def with_splits(rows, order=("train", "train", "validation", "test")):
    return rows.assign(split=np.array(order)[rows["query_id"].str[1:].astype(int) % 4])


@pytest.fixture
def challenge(tmp_path):
    """Makes a good model live, and gives the evaluation of one trained on other rows."""
    build = build_of(write_dataset(tmp_path / "shop", features=with_splits(feature_rows())))
    place = build.folder(lambdamart_model).relative_to(build.dataset.state).as_posix()
    write_models(build.dataset, Models(1, [Version(1, place, "", "", "", {})]))

    def evaluate(rows, **gate):
        folder = write_dataset(tmp_path / "shop", features=rows)
        return evaluation_summary(build_of(folder, gate=LENIENT["gate"] | gate))

    return evaluate


def test_a_model_that_passes_the_gate_but_loses_to_the_live_one_is_rejected(challenge):
    rows = with_splits(feature_rows())
    rows.loc[rows["split"] != "test", ["b", "c"]] = 0
    summary = challenge(rows)
    assert list(summary["verdict"]["failures"]) == ["champion"]
    assert "The live model is better" in summary["verdict"]["message"]
    assert summary["champion"]["comparison"]["queries"] == 30
    assert challenge(rows, max_champion_loss=0.9)["verdict"]["passed"]


def test_only_queries_that_neither_trained_on_count(challenge):
    turned = with_splits(feature_rows(), ("test", "train", "validation", "train"))
    alone = challenge(turned)
    assert alone["champion"]["comparison"] is None and "the gate alone decides" in alone["champion"]["note"]
    assert alone["verdict"]["passed"]

    grown = challenge(pd.concat([turned, feature_rows(12, seed=1, first=500).assign(split="test")]))
    assert (grown["comparison"]["queries"], grown["champion"]["comparison"]["queries"]) == (42, 12)


def test_a_live_model_whose_column_is_gone_is_not_compared(challenge):
    summary = challenge(with_splits(feature_rows()).drop(columns="c"))
    assert "cannot rank" in summary["champion"]["note"] and summary["verdict"]["passed"]
