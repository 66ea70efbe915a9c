"""The graph as the Dagster UI launches it: any selection, with Launchpad config."""

import os
import subprocess
import sys
from pathlib import Path

import dagster as dg
import pytest

from ltr_assets import build_definitions
from ltr_assets.defs.instance import dagster_home
from ltr_assets.pipeline.evaluation import evaluation_summary
from ltr_assets.store.datasets import find_dataset
from ltr_assets.store.live import live_bundle
from ltr_assets.store.runs import read_runs
from ltr_assets_tests.conftest import REPOSITORY
from ltr_assets_tests.operations import champion, live_version, mlflow_runs, small_dataset
from ltr_assets_tests.support import build_of, imported_by

PROMOTED = dg.AssetSelection.assets(["shop", "promoted_model"])


def materialize(folder, selection=None, instance=None, **settings):
    definitions = dg.Definitions.merge(
        build_definitions(folder), dg.Definitions(jobs=[dg.define_asset_job("chosen", selection)])
    )
    config = {"resources": {"ltr_shop": {"config": settings}}}
    return definitions.resolve_job_def("chosen").execute_in_process(config, instance, raise_on_error=False)


def test_the_gates_check_cannot_be_left_out(tmp_path):
    with pytest.raises(dg.DagsterInvalidDefinitionError) as refusal:
        materialize(small_dataset(tmp_path / "shop"), PROMOTED.without_checks())
    assert "ndcg_gain" in str(refusal.value.__cause__)


def test_promoted_model_alone_fails_on_a_gain_just_short_of_the_gate(tmp_path):
    folder = small_dataset(tmp_path / "shop")
    gain = evaluation_summary(build_of(folder))["comparison"]["gain"]
    result = materialize(folder, PROMOTED, gate={"min_gain": gain + 0.005})
    made = [event.asset_key.path[-1] for event in result.asset_materializations_for_node("shop__promoted_model")]
    assert not result.success and "promoted_model" not in made
    dataset = find_dataset("shop")
    [record], [tracked] = read_runs(dataset), mlflow_runs("shop")
    assert live_bundle(dataset) is None and Path(record.outcome(dataset)["paths"]["report"]).is_file()
    assert (tracked.info.status, tracked.data.tags["outcome"]) == ("FINISHED", "rejected")
    assert tracked.data.metrics["gain"] == gain and float(tracked.data.params["gate.min_gain"]) == gain + 0.005


@pytest.mark.slow
def test_the_example_has_one_mlflow_run_under_a_process_for_each_step(tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text("resources: {ltr_shop: {config: {force: true, model: {trials: 2}}}}")
    example = REPOSITORY / "examples" / "own_project.py"
    command = [sys.executable, "-m", "dagster", "job", "execute", "-f", example, "-j", "export_and_retrain"]
    environment = os.environ | {"DAGSTER_HOME": str(dagster_home())}
    done = subprocess.run([*command, "-c", config], env=environment, capture_output=True, text=True)
    assert done.returncode == 0 and "multiprocess executor" in done.stderr, done.stderr[-3000:]
    tracked, *trials = mlflow_runs("shop")
    assert (tracked.info.status, tracked.data.tags["outcome"]) == ("FINISHED", "promoted")
    assert [trial.data.tags["mlflow.parentRunId"] for trial in trials] == [tracked.info.run_id] * 2
    assert tracked.data.metrics["seconds/lambdamart_model"] > 0
    assert champion("shop").tags["bundle_id"] == live_version("shop").bundle_id


def test_the_code_location_loads_without_what_only_training_needs(home):
    imported = imported_by("-c", "import ltr_assets.definitions")
    assert "dagster" in imported
    assert not imported & {"lightgbm", "scipy.optimize", "onnxruntime", "mlflow", "torch"}
