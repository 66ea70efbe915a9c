"""Learners on their way through the stages, the bundle and the gate."""

import subprocess
import sys

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest

from ltr_assets import Ranker
from ltr_assets.learners import LEARNERS
from ltr_assets.pipeline.evaluation import evaluation_report, evaluation_summary
from ltr_assets.pipeline.features import feature_table
from ltr_assets.pipeline.training import lambdamart_model
from ltr_assets_tests.learners.samples import feature_rows
from ltr_assets_tests.support import build_of, synthetic_tables, write_dataset

TABLE = feature_rows().rename(columns={"bad": "Price (EUR)"})


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    return tmp_path_factory.mktemp("learners")


@pytest.fixture
def table(shared, monkeypatch):
    """One home for the module, so that the stages before training run once."""
    monkeypatch.setenv("LTR_HOME", str(shared / "home"))
    return write_dataset(shared / "shop", features=TABLE)


def shipped_scores(build):
    return pd.read_parquet(build.folder(evaluation_report) / "test_scores.parquet")


def plain_lightgbm_scores(build):
    booster = lgb.Booster(model_file=build.folder(lambdamart_model) / "lambdamart_model.txt")
    return booster.predict(feature_table(build, "test")[booster.feature_name()])


@pytest.mark.parametrize("learner", LEARNERS)
def test_each_learner_is_judged_and_served_with_the_same_scores(table, learner):
    build = build_of(table, model={"learner": learner})
    summary, shipped = evaluation_summary(build), shipped_scores(build)
    assert summary["learner"] == learner
    assert summary["comparison"]["gain"] > 0
    candidates = TABLE[TABLE["query_id"] == shipped["query_id"][0]].drop(columns="relevance")
    results = Ranker.load(build.folder(lambdamart_model)).explain("any", candidates.to_dict("records"))
    assert [result.score for result in results] == shipped.set_index("doc_id")["model"][
        [result.doc_id for result in results]
    ].tolist()
    for result in results:
        assert sum(result.contributions.values()) + result.bias == pytest.approx(result.score, abs=1e-7)
    if learner != "neural":
        assert np.array_equal(plain_lightgbm_scores(build), shipped["model"])


def test_plain_lightgbm_gives_the_shipped_scores_of_a_text_model(tmp_path):
    build = build_of(write_dataset(tmp_path / "texts", **synthetic_tables(40)))
    assert np.array_equal(plain_lightgbm_scores(build), shipped_scores(build)["model"])


def test_serving_imports_no_training_library(table):
    bundles = [build_of(table, model={"learner": name}).folder(lambdamart_model) for name in ("xgboost", "neural")]
    program = (
        "import sys; from ltr_assets import Ranker; [Ranker.load(path) for path in sys.argv[1:]];"
        "print(sorted({'xgboost', 'torch', 'optuna'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, *bundles], text=True).strip() == "[]"


def test_a_constraint_may_name_the_users_own_column(table):
    build = build_of(table, model={"increasing": ["Price (EUR)"]})
    dearer = TABLE.assign(**{"Price (EUR)": TABLE["Price (EUR)"] + 1})
    ranker = Ranker.load(build.folder(lambdamart_model))
    assert (ranker.score_rows(dearer) >= ranker.score_rows(TABLE)).all()


def test_the_trials_of_a_search_are_in_the_stages_result(table):
    result = build_of(table, model={"trials": 3, "rounds": 5}).result(lambdamart_model)
    assert [list(trial) for trial in result.trials] == [["number", "parameters", "validation_ndcg_at_10"]] * 3
    assert result.parameters == max(result.trials, key=lambda trial: trial["validation_ndcg_at_10"])["parameters"]
