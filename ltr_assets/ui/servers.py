"""How Dagster's and MLflow's servers are started, and how Dagster learns of a new data set."""

import json
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

from filelock import FileLock, Timeout

from ltr_assets.config import SETTINGS_FILE
from ltr_assets.errors import InputError
from ltr_assets.store.datasets import known_datasets, synthetic_dataset
from ltr_assets.store.home import home, mlruns_folder, ui_url
from ltr_assets.tracking.location import is_server, mlflow_url, refuse_unsupported, table_url, tracking_uri
from ltr_assets.ui.ports import HOST
from ltr_assets.ui.processes import LOCAL_HTTP, Server, Supervisor

DefinitionsState = set[tuple[str, Path, bytes]]
LOCATION = "ltr_assets"
WORKSPACE = f"""load_from:
  - python_module:
      module_name: ltr_assets.definitions
      location_name: {LOCATION}
"""


class AlreadyRunning(InputError):
    """Another `ltr ui` serves this LTR_HOME."""


def ui_folder() -> Path:
    return home() / "data" / "ui"


@contextmanager
def only_ui() -> Iterator[None]:
    """Refuse a second `ltr ui` for this LTR_HOME: two daemons would each fire the schedules."""
    ui_folder().mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(ui_folder() / "ui.lock").acquire(blocking=False)
    except Timeout:
        raise AlreadyRunning(
            f"`ltr ui` is running for {home()} already. Open {ui_url('dagster')}, or stop it."
        ) from None
    with held:
        yield


def dagster_server(port: int) -> Server:
    """The webserver and the daemon."""
    from ltr_assets.defs.instance import dagster_home, open_instance

    open_instance().dispose()  # makes the databases under a lock, which the server would not take
    workspace = ui_folder() / "workspace.yaml"
    workspace.write_text(WORKSPACE)
    return Server(
        "Dagster",
        _command("dagster", "dev", "--workspace", str(workspace), "--log-level", "warning", port=port),
        f"{ui_url('dagster')}/server_info",
        ui_folder() / "dagster.log",
        {"DAGSTER_HOME": str(dagster_home()), "LTR_HOME": str(home())},
    )


def mlflow_server(port: int) -> Server:
    """One worker, and none of the job runners and gateways that MLflow starts for work on language models."""
    from ltr_assets.tracking.client import open_client

    open_client()  # makes the database under a lock, and repairs its paths after a move
    return Server(
        "MLflow",
        _command("mlflow", "server", "--workers", "1", "--no-serve-artifacts", port=port),
        f"{ui_url('mlflow')}/health",
        ui_folder() / "mlflow.log",
        {
            # Not an argument, since a database's address may hold a password.
            "MLFLOW_BACKEND_STORE_URI": tracking_uri(),
            "MLFLOW_DEFAULT_ARTIFACT_ROOT": (mlruns_folder() / "artifacts").as_uri(),
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
            "MLFLOW_ENABLE_AI_GATEWAY": "false",
            "MLFLOW_MODEL_CATALOG_URI": "",
        },
    )


def run_tables() -> dict[str, str]:
    """Each data set's run table. From its list of experiments, MLflow leads to its pages for language models."""
    from ltr_assets.tracking.client import open_client

    client = open_client()
    found = (client.get_experiment_by_name(dataset.name) for dataset in known_datasets())
    return {experiment.name: table_url(experiment.experiment_id) for experiment in found if experiment}


def own_mlflow_server() -> str | None:
    """The server that MLFLOW_TRACKING_URI names, without any password. None if `ltr ui` must start one."""
    refuse_unsupported()
    return mlflow_url() if is_server() else None


def definitions_state() -> DefinitionsState:
    """What the definitions are made from: the data sets, and their settings, which hold the schedules."""
    state = set()
    for dataset in (synthetic_dataset(), *known_datasets()):
        settings = b""
        with suppress(OSError):
            settings = (dataset.settings_folder / SETTINGS_FILE).read_bytes()
        state.add((dataset.name, dataset.source, settings))
    return state


def watch(supervisor: Supervisor, loaded: DefinitionsState) -> NoReturn:
    """Keep Dagster's definitions current, until a server stops."""
    while True:
        time.sleep(1)
        supervisor.check()
        if (current := definitions_state()) != loaded:
            with suppress(OSError):  # the next round tries again, or finds that Dagster has stopped
                _reload_definitions()
                loaded = current


def _reload_definitions() -> None:
    """Do what the Reload button in Dagster's UI does. The daemon reloads too, and runs in progress continue."""
    mutation = f'mutation {{ reloadRepositoryLocation(repositoryLocationName: "{LOCATION}") {{ __typename }} }}'
    body, headers = json.dumps({"query": mutation}).encode(), {"Content-Type": "application/json"}
    LOCAL_HTTP.open(urllib.request.Request(f"{ui_url('dagster')}/graphql", body, headers), timeout=180).close()


def _command(module: str, *arguments: str, port: int) -> list[str]:
    return [sys.executable, "-m", module, *arguments, "--host", HOST, "--port", str(port)]
