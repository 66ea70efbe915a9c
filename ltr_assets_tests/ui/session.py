"""`ltr ui` as a user starts it."""

import json
import sys
import urllib.request
from contextlib import contextmanager

from ltr_assets.ui.processes import LOCAL_HTTP
from ltr_assets_tests.browser import eventually, free_port, server


@contextmanager
def running_ui(ltr=(sys.executable, "-m", "ltr_assets"), **options):
    """The process, once it has printed its addresses; `dagster` and `mlflow` on it are their roots."""
    dagster_port, mlflow_port = free_port(), free_port()
    dagster, mlflow = f"http://127.0.0.1:{dagster_port}", f"http://127.0.0.1:{mlflow_port}"
    command = [*ltr, "ui", "--dagster-port", dagster_port, "--mlflow-port", mlflow_port]
    with server(command, f"{dagster}/server_info", timeout=400, **options) as process:
        eventually(lambda: "Ctrl-C" in process.output() or process.poll() is not None)
        assert process.poll() is None, process.output()
        process.dagster, process.mlflow = dagster, mlflow
        yield process


def ask_dagster(url, query):
    body, headers = json.dumps({"query": query}).encode(), {"Content-Type": "application/json"}
    with LOCAL_HTTP.open(urllib.request.Request(f"{url}/graphql", body, headers), timeout=120) as response:
        return json.load(response)["data"]


def dagster_runs(url):
    return ask_dagster(url, "{ runsOrError { ... on Runs { results { runId status } } } }")["runsOrError"]["results"]


def dagster_groups(url):
    return {node["groupName"] for node in ask_dagster(url, "{ assetNodes { groupName } }")["assetNodes"]}


def skip_welcome(page):
    """Dagster greets a first visitor with a dialog, unless its instance says not to."""
    page.add_locator_handler(page.get_by_role("button", name="Skip"), lambda button: button.click())
