"""Each format, read by its engine's own rules, gives the model's scores."""

import json
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from ltr_assets.export import TARGETS, opensearch
from ltr_assets.export.forest import Forest
from ltr_assets.learners.step_trees import Steps
from ltr_assets.learners.trees import TreeModel
from ltr_assets_tests.export.engines import ENGINES, plugin_scores, script_score
from ltr_assets_tests.export.probes import NAMES, awkward_model, probe_rows

every_target = pytest.mark.parametrize("target", TARGETS)


def within_reach(target, table):
    """Solr adds 1e-6 to a threshold in float32. A few values are no such sum, and no threshold there is exact."""
    if target != "solr":
        return table
    values, slack = table.to_numpy(np.float32), np.float32(1e-6)
    guesses = [values - slack, *(np.nextafter(values - slack, np.float32(end)) for end in (-np.inf, np.inf))]
    return table[(np.isnan(values) | (np.array(guesses) + slack == values).any(axis=0)).all(axis=1)]


def exported(model, target, names=NAMES, **options):
    export = import_module(f"ltr_assets.export.{target}").write(Forest.of(model, names, **options), "model")
    return json.loads(json.dumps(export.content, allow_nan=False)), export


def assert_same(engine_scores, export, model, table):
    expected = model.predict(table.to_numpy(np.float32))
    np.testing.assert_allclose(engine_scores, expected + export.offset, rtol=0, atol=2e-5)


@every_target
@pytest.mark.parametrize("learner", ["lambdarank", "classic", "pointwise", "xgboost"])
def test_the_same_scores_around_every_threshold_at_zero_and_missing(target, learner):
    model = awkward_model(learner)
    table = within_reach(target, probe_rows(model))
    assert len(table) > 1000
    content, export = exported(model, target)
    assert_same(ENGINES[target](content, table), export, model, table)


@every_target
@given(st.floats(-(2.0**100), 2.0**100), st.booleans())
@example(0.0, True)
@example(-1e-35, False)
@example(1e-6, False)
@example(0.1, True)
@example(16_777_217.0, True)
def test_any_threshold_parts_the_same_values(target, threshold, missing_right):
    step = Steps(0, np.array([threshold]), np.array([-1.0, 1.0]), np.ones(2, int), int(missing_right))
    model, at = TreeModel.of([step.tree(1)], ["x"]), np.float32(threshold)
    near = [at, *np.nextafter(at, np.float32([-np.inf, np.inf]))]
    table = within_reach(target, pd.DataFrame({"x": [*near, 0, np.nan, -3e38, 3e38]}, dtype=np.float32))
    content, export = exported(model, target, ["x"])
    assert_same(ENGINES[target](content, table), export, model, table)


@every_target
def test_missing_as_zero_scores_a_missing_value_as_the_model_scores_zero(target):
    model = awkward_model()
    table = within_reach(target, probe_rows(model))
    content, export = exported(model, target, missing_as_zero=True)
    assert_same(ENGINES[target](content, table), export, model, table.fillna(0))


@pytest.mark.parametrize(("missing", "as_zero"), [("branch", False), ("branch", True), ("zero", True)])
def test_other_releases_of_the_plugin_agree(missing, as_zero):
    model = awkward_model()
    table = probe_rows(model)
    content, export = exported(model, "opensearch", missing_as_zero=as_zero)
    assert_same(plugin_scores(content, table, missing=missing), export, model, table.fillna(0) if as_zero else table)


def test_a_model_too_large_to_rewrite_relies_on_missing_branches_and_says_so(monkeypatch):
    model = awkward_model()
    assert "wrong score" not in " ".join(exported(model, "opensearch")[1].notes)
    monkeypatch.setattr(opensearch, "MOST_NODES", 100)
    (content, export), table = exported(model, "opensearch"), probe_rows(model)
    assert "wrong score" in " ".join(export.notes)
    assert_same(plugin_scores(content, table, missing="branch"), export, model, table)


def test_vespa_parts_doubles_as_training_parted_their_roundings():
    model = awkward_model()
    table = probe_rows(model).astype(np.float64)
    content, export = exported(model, "vespa")
    for seconds in (-65, -64, -63, 63, 64, 65):  # float32 holds every 128th of these
        logged = table.assign(seconds=table["seconds"] + seconds)
        assert_same(ENGINES["vespa"](content, logged), export, model, logged)


@pytest.mark.parametrize("target", ["opensearch", "painless"])
def test_no_score_is_negative_where_the_engine_forbids_it(target):
    model = awkward_model()
    table = probe_rows(model)
    assert model.predict(table.to_numpy()).min() < 0 <= ENGINES[target](exported(model, target)[0], table).min()


def test_the_script_is_the_same_for_any_model_and_any_names():
    odd = [f"{name}'] + '" for name in NAMES]
    sources = {
        script_score(exported(awkward_model(learner), "painless", names)[0])["script"]["source"]
        for learner, names in (("lambdarank", NAMES), ("classic", odd))
    }
    assert len(sources) == 1
    assert len(sources.pop()) < 65_535


def test_the_engine_need_not_supply_a_feature_that_no_tree_reads():
    assert exported(awkward_model("classic"), "solr")[1].features == [name for name in NAMES if name != "same"]
