"""One history of runs, looked at from MLflow, Dagster, the webhook and the command line."""

import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import dagster as dg
import pytest

from ltr_assets import LtrError, run
from ltr_assets.defs.instance import open_instance
from ltr_assets.files import read_json, write_json
from ltr_assets.store.datasets import Dataset, find_dataset
from ltr_assets.store.runs import read_runs
from ltr_assets.tracking.connection import Connection
from ltr_assets.tracking.sync import catch_up
from ltr_assets_tests.operations import champion, feature_rows, listening, live_scores, mlflow_client, mlflow_runs
from ltr_assets_tests.support import ltr, write_dataset


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """A promoted run, a rejected one on drifted data, and one on a broken file."""
    root = tmp_path_factory.mktemp("history")
    with pytest.MonkeyPatch.context() as patch, listening() as hook:
        patch.setenv("LTR_HOME", str(root / "my hömé"))
        for name in ("DAGSTER_HOME", "MLFLOW_TRACKING_URI"):
            patch.delenv(name, raising=False)
        folder = write_dataset(root / "shop", features=feature_rows())
        told = {"retraining": {"webhook": hook.url}}
        promoted = run(folder, told | {"model": {"trials": 2}})
        again = ltr("run", folder, "--set", "model.trials=2", "--json")
        imports = subprocess.run(
            [sys.executable, "-X", "importtime", "-m", "ltr_assets", "run", folder, "--set", "model.trials=2"],
            capture_output=True,
            text=True,
        ).stderr
        drifted = feature_rows(200)
        write_dataset(folder, features=drifted.assign(a=drifted["a"] + 3, relevance=drifted["relevance"] // 2))
        rejected = run(folder, told | {"gate": {"min_gain": 50}})
        repeated = run(folder, told | {"gate": {"min_gain": 50}})
        write_dataset(folder, features=drifted.assign(relevance=["<b>good</b>", *drifted["relevance"][1:]]))
        with pytest.raises(LtrError) as failure:
            run(folder, told)
    return SimpleNamespace(**locals())


@pytest.fixture(autouse=True)
def home(history, monkeypatch):
    monkeypatch.setenv("LTR_HOME", str(history.root / "my hömé"))
    for name in ("DAGSTER_HOME", "MLFLOW_TRACKING_URI"):
        monkeypatch.delenv(name, raising=False)


def top_runs():
    return [one for one in mlflow_runs("shop") if "mlflow.parentRunId" not in one.data.tags]


def checks_of(run_id):
    with open_instance() as instance:
        events = instance.all_logs(run_id, of_type=dg.DagsterEventType.ASSET_CHECK_EVALUATION)
    return {check.check_name: check for check in (event.dagster_event.event_specific_data for event in events)}


def test_each_dagster_run_has_one_mlflow_run_with_its_status_and_a_link():
    with open_instance() as instance:
        dagster_runs = instance.get_runs(ascending=True)
    assert [one.status.value for one in dagster_runs] == ["SUCCESS", "FAILURE", "FAILURE"]
    assert [(one.info.status, one.data.tags["outcome"]) for one in top_runs()] == [
        ("FINISHED", "promoted"),
        ("FINISHED", "rejected"),
        ("FAILED", "failed"),
    ]
    for ours, theirs in zip(dagster_runs, top_runs(), strict=True):
        assert f"/runs/{ours.run_id})" in theirs.data.tags["mlflow.note.content"]
        assert f"/runs/{theirs.info.run_id}?" in ours.tags["mlflow/shop"]


def test_a_run_holds_its_settings_metrics_curve_report_and_model(history):
    tracked, outcome = top_runs()[0], history.promoted
    assert tracked.info.run_id == outcome["mlflow_run_id"]
    assert tracked.data.params["gate.min_gain"] == "0.2"
    assert tracked.data.params["learner"] == tracked.data.tags["learner"]
    assert tracked.data.params["data_fingerprint"] != top_runs()[1].data.params["data_fingerprint"]
    metrics = tracked.data.metrics
    assert metrics["model_ndcg_at_10"] == outcome["model_ndcg"] and metrics["gain"] == outcome["gain"]
    assert metrics["ladder/baseline.ndcg_at_10"] == pytest.approx(outcome["baseline_ndcg"])
    curves = json.loads(Path(outcome["paths"]["model"], "training_curve.json").read_text())["curves"]
    for name, curve in curves.items():
        assert [
            point.value for point in mlflow_client().get_metric_history(tracked.info.run_id, f"curves/{name}")
        ] == curve
    listed = {one.path for one in mlflow_client().list_artifacts(tracked.info.run_id, "report")}
    assert curves and "report/report.html" in listed


def test_trials_are_nested_runs():
    trials = [one for one in mlflow_runs("shop") if "mlflow.parentRunId" in one.data.tags]
    assert [(one.data.tags["mlflow.parentRunId"], one.info.status) for one in trials] == [
        (top_runs()[0].info.run_id, "FINISHED")
    ] * 2
    assert all(0 < one.data.metrics["validation_ndcg_at_10"] <= 1 and one.data.params for one in trials)


def test_the_champion_is_the_live_model_and_shares_its_bytes(history):
    from mlflow.artifacts import download_artifacts

    assert champion("shop").run_id == history.promoted["mlflow_run_id"]
    assert history.rejected["paths"]["live_model"] == history.promoted["paths"]["model"] and live_scores("shop")
    model = Path(download_artifacts(champion("shop").source))
    assert (model / "bundle" / "manifest.json").samefile(Path(history.promoted["paths"]["model"], "manifest.json"))


def test_an_unchanged_run_repeats_the_result_and_imports_nothing_heavy(history):
    assert history.again.returncode == 0
    assert json.loads(history.again.stdout) == history.promoted | {"status": "unchanged"}
    assert history.repeated == history.rejected
    loaded = {line.rpartition("|")[2].strip() for line in history.imports.splitlines()}
    assert "click" in loaded and not loaded & {"numpy", "pandas", "dagster", "mlflow"}


def test_the_webhook_hears_each_reason_once_and_its_address_is_stored_nowhere(history):
    assert [body["status"] for body in history.hook.posts] == ["rejected", "failed"]
    assert history.rejected["message"] in history.hook.posts[0]["message"]
    assert history.hook.posts[1]["message"] == str(history.failure.value)
    files = [path for path in (history.root / "my hömé").rglob("*") if path.is_file()]
    assert not [path for path in files if b"s3cr3t" in path.read_bytes()]


def test_drift_warns_against_the_live_models_data(history):
    names = ("row_counts_steady", "features_steady", "labels_steady")
    assert all(checks_of(history.promoted["run_id"])[name].passed for name in names)
    checks = checks_of(history.rejected["run_id"])
    assert {(checks[name].passed, checks[name].severity.value) for name in names} == {(False, "WARN")}
    said = " ".join(history.rejected["drift"])
    assert "queries went from 120 to 200" in said and "training data: a (0.8" in said and "relevant went from" in said


def test_unusable_input_fails_its_check_and_is_quoted_as_code():
    failed = top_runs()[2].data.tags
    checks = checks_of(failed["dagster_run_id"])
    failing = {name: check.severity.value for name, check in checks.items() if not check.passed}
    assert failing == {"values_valid": "ERROR", "queries_usable": "WARN"} and checks["files_readable"].passed
    quoting = [line for line in failed["mlflow.note.content"].splitlines() if "<b>" in line]
    assert quoting and all(line.startswith("    ") for line in quoting)


def test_a_run_record_has_a_format_and_a_newer_one_is_refused(history, tmp_path, monkeypatch):
    saved = read_json(find_dataset("shop").state / "runs" / f"{history.promoted['run_id']}.json")
    assert saved["format"] == 1
    monkeypatch.setenv("LTR_HOME", str(tmp_path))
    dataset = Dataset("shop", tmp_path)
    write_json(dataset.state / "runs" / "newer.json", saved | {"format": 2})
    with pytest.raises(LtrError, match=r"has format 2.*Upgrade"):
        read_runs(dataset)


def test_the_next_command_moves_the_alias_back(history):
    mlflow_client().delete_registered_model_alias("shop", "champion")
    catch_up(find_dataset("shop"))
    assert champion("shop").run_id == history.promoted["mlflow_run_id"]


def test_a_damaged_database_fails_at_once_and_leaves_the_callers_settings_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("LTR_HOME", str(tmp_path))
    (tmp_path / "mlruns").mkdir()
    (tmp_path / "mlruns" / "mlflow.db").write_text("This is not a database. " * 100)
    before = dict(os.environ)
    with (
        pytest.raises(LtrError, match=r"not a database.*move mlruns/ away"),
        Connection(Dataset("a", tmp_path)).experiment(),
    ):
        pass
    assert {name for name in os.environ.keys() - before.keys() if name.startswith("MLFLOW")} == set()


def test_models_lists_the_versions(history):
    listed = json.loads(ltr("models", "--json").stdout)
    assert [(one["version"], one["live"], one["gain"]) for one in listed["versions"]] == [
        (1, True, history.promoted["gain"])
    ]
    assert f"{history.promoted['model_ndcg']:.4f}" in ltr("models", listed["dataset"]).stdout
