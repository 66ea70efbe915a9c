"""Two homes, and the empty one of a container, that share a real `mlflow server`."""

import sys

import pytest
from click.testing import CliRunner

from ltr_assets import run
from ltr_assets.cli import ltr
from ltr_assets_tests.browser import free_port, server
from ltr_assets_tests.operations import champion, mlflow_runs, small_dataset
from ltr_assets_tests.support import LENIENT

WEAK = LENIENT | {"model": {"decreasing": ["a"]}}


@pytest.mark.slow
def test_the_champion_changes_hands_only_after_a_comparison(tmp_path, monkeypatch, caplog):
    def at(name):
        monkeypatch.setenv("LTR_HOME", str(tmp_path / name))

    def command(*words):
        assert CliRunner().invoke(ltr, words, catch_exceptions=False).exit_code == 0

    folder, port = small_dataset(tmp_path / "shop"), free_port()
    url = f"http://127.0.0.1:{port}"
    for name in ("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "MLFLOW_ENABLE_AI_GATEWAY"):
        monkeypatch.setenv(name, "false")
    monkeypatch.setenv("MLFLOW_MODEL_CATALOG_URI", "")
    options = ["--port", port, "--workers", "1", "--backend-store-uri", f"sqlite:///{tmp_path}/team.db"]
    with server([sys.executable, "-m", "mlflow", "server", *options], f"{url}/health", cwd=tmp_path):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", url)
        at("first")
        weak = run(folder, WEAK)
        assert champion("shop").run_id == weak["mlflow_run_id"]
        at("second")
        good = run(folder, LENIENT)
        assert champion("shop").run_id == good["mlflow_run_id"]

        at("first")
        assert run(folder, WEAK)["status"] == "unchanged"
        command("models")
        command("promote")
        assert champion("shop").run_id == good["mlflow_run_id"] and "another home promoted" in caplog.text

        at("container")
        worse = run(folder, WEAK)
        assert worse["status"] == "rejected" and "version 2 in MLflow's registry, is better" in worse["message"]
        at("second")
        command("rollback", "1")
        at("container")
        assert "pinned by a rollback" in run(folder, WEAK)["message"]
        assert champion("shop").run_id == good["mlflow_run_id"]
        outcomes = [one.data.tags["outcome"] for one in mlflow_runs("shop")]
        assert outcomes == ["replaced", "promoted", "rejected", "rejected"]
    assert not list(tmp_path.glob("*/mlruns/artifacts"))
