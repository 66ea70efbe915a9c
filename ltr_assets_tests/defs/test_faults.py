"""Faults for real. After each, the live model answers, no MLflow run is left running, and the next run succeeds."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import dagster as dg
import mlflow
import pytest

from ltr_assets import LtrError, Ranker, run
from ltr_assets.defs.instance import open_instance
from ltr_assets.pipeline.graph import STAGES
from ltr_assets.pipeline.progress import Progress
from ltr_assets.store.datasets import find_dataset
from ltr_assets.store.notices import read_notices
from ltr_assets.store.runs import read_runs
from ltr_assets_tests.browser import free_port, server
from ltr_assets_tests.operations import (
    champion,
    feature_rows,
    live_scores,
    live_version,
    mlflow_client,
    mlflow_runs,
    small_dataset,
    wait_for,
)
from ltr_assets_tests.support import ltr, synthetic_tables, write_dataset

pytestmark = pytest.mark.slow

ANY_GAIN_TOML = (
    "[gate]\nmin_gain = -1.0\nrequire_significance = false\nmax_champion_loss = 0.99\nmin_test_queries = 1\n"
)

# `ltr run`, stopping itself when a file or folder whose path holds the given text is about to be renamed into place.
STOPS_BEFORE_RENAME = """
import os, signal, sys
from ltr_assets.cli import main
place = sys.argv.pop(1)
def stop(event, arguments):
    if event == "os.rename" and place in str(arguments[1]) and ".partial-" not in str(arguments[1]):
        os.kill(os.getpid(), signal.SIGSTOP)
sys.addaudithook(stop)
main()
"""


def stopped_run(place, *arguments):
    command = [sys.executable, "-c", STOPS_BEFORE_RENAME, place, "run", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1]), f"the run never reached {place}"
    return process


def kill(process, *, with_children):
    """With its children, as when the machine goes down: then nothing lives to report it."""
    import psutil

    for child in psutil.Process(process.pid).children(recursive=True) if with_children else ():
        with suppress(psutil.NoSuchProcess):
            child.kill()
    process.kill()
    process.wait()


def statuses(name):
    return [one.info.status for one in mlflow_runs(name)]


def test_a_kill_in_each_asset(tmp_path, home, webhook):
    tables = synthetic_tables(60)
    tables["documents"] = tables["documents"][tables["documents"]["doc_id"].isin(tables["candidates"]["doc_id"])]
    folder = write_dataset(tmp_path / "shop", ANY_GAIN_TOML + webhook.toml, **tables)
    first, state = run(folder), find_dataset("shop").state
    answer = Ranker.load("shop").rank_query("clean a tent")
    tables["documents"].loc[tables["documents"].index[0], "title"] = "A title that is new"
    write_dataset(folder, **tables)

    def encoded():
        return [json.loads(path.read_text())["newly_encoded"] for path in state.glob("document_vectors/*.json")]

    places = {stage.name: f"/state/shop/{stage.name}/" for stage in STAGES} | {"promoted_model": "/live.json"}
    del places["encoder"]  # a changed document does not make it again
    of_the_first_run = set(state.glob("*/*.json"))
    for name, place in places.items():
        # A stage that ran beside the one that was killed before may have finished.
        for result in set(state.glob(f"{name}/*.json")) - of_the_first_run:
            result.unlink()
        kill(stopped_run(place, folder), with_children=True)
        assert list(state.glob(f"{name}/.partial-*")) or list(state.glob(".partial-*"))
        assert Ranker.load("shop").rank_query("clean a tent") == answer

    outcome = run(folder)
    assert outcome["status"] == "promoted" and outcome["paths"]["live_model"] != first["paths"]["model"]
    # The run that was killed in `document_vectors` had cached the new title's vector.
    assert min(encoded()) == 0 and not list(state.glob("*/.partial-*"))
    assert sorted(statuses("shop")) == ["FINISHED"] * 2 + ["KILLED"] * len(places)
    assert [body["status"] for body in webhook.posts] == ["killed"] * len(places)
    with open_instance() as instance:
        newest, *killed, oldest = [one.status.value for one in instance.get_runs()]
    # A kill before lambdamart_model can come before Dagster knows of the run.
    assert (newest, set(killed), oldest) == ("SUCCESS", {"FAILURE"}, "SUCCESS") and 4 <= len(killed) <= len(places)
    scratch = run(folder, force=True)
    assert scratch["paths"]["model"] != outcome["paths"]["model"]
    assert Path(scratch["paths"]["test_scores"]).read_bytes() == Path(outcome["paths"]["test_scores"]).read_bytes()


def test_a_killed_or_interrupted_run_is_reported_with_no_further_command(tmp_path, webhook):
    folder = small_dataset(tmp_path / "shop", webhook.toml)
    kill(stopped_run("/shop/runs/", folder), with_children=False)  # after the pointer moved, before the alias did
    wait_for(lambda: list(find_dataset("shop").state.glob("mirror-*.json")))
    assert champion("shop").tags["bundle_id"] == live_version("shop").bundle_id

    process = stopped_run("/shop/lambdamart_model/", folder, "--force")
    process.send_signal(signal.SIGINT)
    process.send_signal(signal.SIGCONT)
    assert process.wait() == 130
    assert statuses("shop") == ["KILLED"] * 2 and [body["status"] for body in webhook.posts] == ["killed"] * 2


def test_input_that_changes_mid_run(tmp_path):
    folder = small_dataset(tmp_path / "shop", ANY_GAIN_TOML)

    class Rewrites(Progress):
        def __init__(self, when, queries):
            self.when, self.queries = when, queries

        def stage(self, name):
            if name == self.when:
                small_dataset(folder, queries=self.queries)

    def queries_of(outcome):
        return mlflow_client().get_run(outcome["mlflow_run_id"]).data.metrics["steps/raw_corpus.queries"]

    assert queries_of(run(folder, progress=Rewrites("feature_tables", 130))) == 120
    before = live_scores("shop")
    with pytest.raises(LtrError, match="changed while they were read"):
        run(folder, progress=Rewrites("raw_corpus", 140))
    assert live_scores("shop") == before
    assert queries_of(run(folder)) == 140
    assert statuses("shop") == ["FINISHED", "FAILED", "FINISHED"]


FILLS_THE_DISK = """
import contextlib, json, os, pathlib, shutil, subprocess, sys
from ltr_assets import run
from ltr_assets.pipeline.progress import Progress
from ltr_assets_tests.operations import live_scores, mlflow_runs
folder, home = sys.argv[1], pathlib.Path(os.environ["LTR_HOME"])
subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", home], check=True)
def fill():
    with contextlib.suppress(OSError), (home / "filler").open("ab") as filler:
        filler.write(bytes(shutil.disk_usage(home).free + 4096))
class Fills(Progress):
    def stage(self, name):
        if name == "lambdamart_model":
            fill()
run(folder)
before, seen = live_scores("shop"), {}
try:
    run(folder, force=True, progress=Fills())
except Exception as error:
    seen["mid_run"] = str(error)
fill()
done = subprocess.run([sys.executable, "-m", "ltr_assets", "run", folder, "--force"], capture_output=True, text=True)
seen |= {"exit": done.returncode, "said": done.stderr, "answers": live_scores("shop") == before}
(home / "filler").unlink()
seen |= {"next": run(folder, force=True)["status"], "statuses": [one.info.status for one in mlflow_runs("shop")]}
print(json.dumps(seen))
"""


def test_a_full_disk(tmp_path, webhook):
    private = ["unshare", "--user", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*private, "true"], capture_output=True).returncode:
        pytest.skip("a small file system of the test's own needs Linux user namespaces")
    folder = small_dataset(tmp_path / "shop", webhook.toml)
    done = subprocess.run([*private, sys.executable, "-c", FILLS_THE_DISK, folder], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    seen = json.loads(done.stdout.splitlines()[-1])
    assert "space" in seen["mid_run"] and "space" in seen["said"] and "Traceback" not in seen["said"]
    assert (seen["exit"], seen["answers"], seen["next"]) == (3, True, "promoted")
    assert set(seen["statuses"]) == {"FINISHED", "FAILED"} and seen["statuses"].count("FINISHED") == 2
    assert [(body["status"], "space" in body["message"]) for body in webhook.posts] == [("failed", True)] * 2


def test_a_project_that_was_moved(tmp_path, home, monkeypatch):
    folder = small_dataset(home / "shop", ANY_GAIN_TOML)
    run(folder)
    before, moved = live_scores("shop"), home.rename(tmp_path / "else where")
    monkeypatch.setenv("LTR_HOME", str(moved))
    assert live_scores("shop") == before and run("shop")["status"] == "unchanged"
    monkeypatch.setattr(mlflow.tracking._tracking_service.utils, "_tracking_uri", mlflow_client().tracking_uri)
    assert mlflow.pyfunc.load_model("models:/shop@champion").predict(feature_rows(2)).tolist() == before

    assert run("shop", {"seed": 1})["status"] == "promoted"
    assert all(one.info.artifact_uri.startswith(moved.as_uri()) for one in mlflow_runs("shop")) and not home.exists()


def test_rollback_pin_promote_and_pruning(tmp_path, home):
    folder = small_dataset(tmp_path / "shop", ANY_GAIN_TOML + "[retraining]\nkeep_builds = 1")
    first, second = (run(folder, {"seed": seed}) for seed in (1, 2))
    assert "Version 1" in ltr("rollback").stdout
    assert champion("shop").run_id == first["mlflow_run_id"]

    done = ltr("run", folder, "--json")
    held = json.loads(done.stdout)
    assert (done.returncode, held["status"], held["paths"]["live_model"]) == (1, "rejected", first["paths"]["model"])
    assert "pinned version 1" in held["message"] and champion("shop").run_id == first["mlflow_run_id"]
    assert "live, pinned" in ltr("models").stdout

    assert "Version 3" in ltr("promote").stdout
    assert champion("shop").run_id == held["mlflow_run_id"] and run(folder)["status"] == "unchanged"
    mlflow_client().set_registered_model_alias("shop", "champion", "1")
    ltr("run", folder)
    assert champion("shop").run_id == held["mlflow_run_id"]

    assert not Path(second["paths"]["model"]).exists() and len(read_runs(find_dataset("shop"))) == 2
    holding = {path.parts[-3] for path in home.glob("mlruns/artifacts/shop/*/artifacts/model")}
    assert holding == {first["mlflow_run_id"], held["mlflow_run_id"]}
    assert len(list(home.glob("mlruns/artifacts/shop/*/artifacts/report"))) == 3


def test_a_teams_servers_and_their_outages(tmp_path, home, webhook, monkeypatch):
    folder, port = small_dataset(tmp_path / "shop", ANY_GAIN_TOML + webhook.toml), free_port()
    address, dagster_home = f"http://127.0.0.1:{port}", tmp_path / "dagster"
    dagster_home.mkdir()
    (dagster_home / "dagster.yaml").write_text("telemetry: {enabled: false}")
    monkeypatch.setenv("DAGSTER_HOME", str(dagster_home))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", address.replace("//", "//me:hunter2@"))
    command = [sys.executable, "-m", "mlflow", "server", "--workers", "1", "--host", "127.0.0.1", "--port", port]
    command += ["--backend-store-uri", f"sqlite:///{tmp_path}/team.db", "--artifacts-destination", tmp_path / "bucket"]
    quiet = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_MODEL_CATALOG_URI": ""}

    def team_server():
        environment = {name: value for name, value in os.environ.items() if name != "MLFLOW_TRACKING_URI"}
        return server(command, f"{address}/health", env=environment | quiet, cwd=tmp_path)

    class Outage(Progress):
        def stage(self, name):
            if name == "lambdamart_model":
                os.killpg(process.pid, signal.SIGKILL)

    with team_server() as process:
        run(folder)
        before = live_scores("shop")
        assert champion("shop").tags["bundle_id"] == live_version("shop").bundle_id
        assert list((tmp_path / "bucket").rglob("MLmodel")) and not (home / "mlruns" / "mlflow.db").exists()
        with pytest.raises(LtrError, match=f"MLflow at {address} failed"):
            run(folder, {"seed": 1}, progress=Outage())

    refused = ltr("run", folder, "--force")
    assert refused.returncode == 3 and "MLFLOW_TRACKING_URI" in refused.stderr and "hunter2" not in refused.stderr
    with socket.create_server(("127.0.0.1", port)):  # accepts, and never answers
        silent = ltr("promote")
    assert silent.returncode == 0 and "timed out" in silent.stderr and live_scores("shop") == before

    with team_server():
        assert run(folder, {"seed": 1})["status"] == "promoted"
        assert sorted(statuses("shop")) == ["FAILED", "FAILED", "FINISHED", "FINISHED"]
        assert champion("shop").tags["bundle_id"] == live_version("shop").bundle_id
    assert {body["status"] for body in webhook.posts} == {"failed"} and not read_notices(find_dataset("shop"))
    with dg.DagsterInstance.from_config(str(dagster_home)) as instance:
        assert instance.get_runs_count() == 4 and not (home / "data" / "dagster").exists()
