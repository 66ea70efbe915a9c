"""The user's own DAGSTER_HOME and MLFLOW_TRACKING_URI, stopping in mid-run, and plain `dagster dev`."""

import shutil
import signal
import sys
from pathlib import Path

import pytest

from ltr_assets.ui.servers import WORKSPACE, own_mlflow_server
from ltr_assets_tests.browser import eventually, free_port, server
from ltr_assets_tests.support import ltr
from ltr_assets_tests.ui.session import ask_dagster, dagster_groups, dagster_runs, running_ui

CHECKOUT = Path(__file__).parents[2]
SMALL_RUN = ("run", "--set", "synthetic.queries=150")
# Long enough that the run cannot finish while the servers stop.
LAUNCH = """mutation { launchRun(executionParams: {selector: {
    repositoryLocationName: "ltr_assets", repositoryName: "__repository__", jobName: "retrain_synthetic"
}, runConfigData: "resources: {ltr_synthetic: {config: {folds: 20, synthetic: {queries: 3000}}}}"}) { __typename } }"""


def mlflow_statuses(uri):
    from mlflow import MlflowClient

    client = MlflowClient(uri)
    experiment = client.get_experiment_by_name("synthetic")
    return [run.info.status for run in client.search_runs([experiment.experiment_id])] if experiment else []


def test_the_checkout_and_ltr_ui_load_the_same_location():
    """Dagster keeps a schedule's state by location, so another name would lose it."""
    assert (CHECKOUT / "workspace.yaml").read_text() == WORKSPACE


@pytest.mark.parametrize(
    ("uri", "shown"),
    [("http://me:secret@127.0.0.1:1/ml", "http://127.0.0.1:1/ml"), ("sqlite:///runs.db", None), ("", None)],
)
def test_a_server_of_the_users_is_shown_without_its_password(uri, shown, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    assert own_mlflow_server() == shown


@pytest.mark.slow
def test_own_stores_are_used_and_a_run_cut_short_ends_in_both(tmp_path, home, monkeypatch):
    from dagster import DagsterInstance

    dagster_home, database = tmp_path / "mine", f"sqlite:///{tmp_path / 'mine.db'}"
    dagster_home.mkdir()
    monkeypatch.setenv("DAGSTER_HOME", str(dagster_home))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", database)
    with running_ui(cwd=tmp_path) as ui:
        assert ask_dagster(ui.dagster, LAUNCH)["launchRun"]["__typename"] == "LaunchRunSuccess"
        eventually(lambda: mlflow_statuses(ui.mlflow) == ["RUNNING"])
        ui.send_signal(signal.SIGINT)
        assert ui.wait(120) == 0
    assert mlflow_statuses(database) in (["FAILED"], ["KILLED"])
    with DagsterInstance.from_config(str(dagster_home)) as instance:
        assert [run.status.value for run in instance.get_runs()] in (["FAILURE"], ["CANCELED"])
    assert not (home / "data" / "dagster").exists()
    assert not (home / "mlruns" / "mlflow.db").exists()


@pytest.mark.slow
@pytest.mark.parametrize("variable", [None, "LTR_HOME", "DAGSTER_HOME"])
def test_dagster_dev_in_the_checkout_shows_what_ltr_run_did(variable, tmp_path, home, monkeypatch):
    checkout = tmp_path / "checkout"
    checkout.mkdir()
    for name in (".env", "dagster.yaml", "workspace.yaml", "pyproject.toml"):
        shutil.copy(CHECKOUT / name, checkout)
    monkeypatch.delenv("LTR_HOME")
    if variable:
        monkeypatch.setenv(variable, str(home))
    assert ltr(*SMALL_RUN, cwd=checkout).returncode == 0
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with server([sys.executable, "-m", "dagster", "dev", "-p", port], f"{url}/server_info", 400, cwd=checkout):
        assert [run["status"] for run in dagster_runs(url)] == ["SUCCESS"]
        assert dagster_groups(url) == {"synthetic"}
        locations = ask_dagster(url, "{ workspaceOrError { ... on Workspace { locationEntries { name } } } }")
        assert locations["workspaceOrError"]["locationEntries"] == [{"name": "ltr_assets"}]
    assert (checkout / "data" / "dagster").exists() == (variable is None)
