"""The process that talks to MLflow: one JSON call a line in, one answer a line out. See `connection.py`."""

import gc
import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ltr_assets.errors import LtrError
from ltr_assets.store.datasets import Dataset
from ltr_assets.store.endings import Ending
from ltr_assets.tracking.location import own_uri, tracking_uri, without_passwords
from ltr_assets.tracking.upkeep import settle

if TYPE_CHECKING:
    from ltr_assets.tracking.experiment import Experiment

_FIRST_CONTACT = {"MLFLOW_HTTP_REQUEST_TIMEOUT": "10", "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0"}
# MLflow's own defaults retry for minutes.
_LATER = {
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
}


class Worker:
    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._experiment: Experiment | None = None
        self.open_run: str | None = None

    def ask(self, name: str, *arguments: Any) -> Any:
        try:
            return self._call(name, *arguments)
        except LtrError:
            raise
        except Exception as error:
            raise LtrError(_explain(error)) from None

    def _call(self, name: str, *arguments: Any) -> Any:
        experiment = self._experiment = self._experiment or _connect(self._dataset)
        if name == "mirror":
            from ltr_assets.tracking.registry import mirror

            return mirror(experiment)
        if name == "end":
            self.open_run = None
            return experiment.end(Ending(**arguments[0]))
        if name == "start":
            self.open_run = arguments[0]
        return getattr(experiment, name)(*arguments)


def _connect(dataset: Dataset) -> "Experiment":
    gc.disable()  # collecting while importing takes a fifth of the time, and frees nothing
    from ltr_assets.tracking.client import open_client
    from ltr_assets.tracking.experiment import Experiment

    quick = {name: value for name, value in _FIRST_CONTACT.items() if name not in os.environ}
    os.environ.update(quick)
    try:
        if not tracking_uri().startswith("http"):
            from mlflow.store.db import utils

            utils.MAX_RETRY_COUNT = 3  # ten tries of a database that is down take minutes; no setting changes that
        return Experiment(open_client(), dataset)
    finally:
        for name in quick:
            del os.environ[name]
        os.environ.update(_LATER | dict(os.environ))
        gc.freeze()
        gc.enable()


def _explain(error: Exception) -> str:
    cause: BaseException = error
    while deeper := cause.__cause__ or cause.__context__:
        cause = deeper
    reason = str(cause).partition("\n")[0][:300] or type(cause).__name__
    remedy = (
        "Start that server, or correct MLFLOW_TRACKING_URI; without it, runs are tracked in mlruns/."
        if own_uri()
        else "Free some space if the disk is full; if the database is damaged, move mlruns/ away."
    )
    return without_passwords(f"MLflow at {tracking_uri()} failed: {reason.rstrip('.')}. {remedy}")


def main(name: str, source: str) -> None:
    answers = os.dup(1)
    os.dup2(2, 1)  # MLflow prints
    dataset = Dataset(name, Path(source))
    worker = Worker(dataset)
    with suppress(BrokenPipeError, json.JSONDecodeError):
        for line in sys.stdin:
            call = json.loads(line)
            try:
                answer = {"result": worker.ask(*call)}
            except LtrError as error:
                answer = {"error": str(error)}
            os.write(answers, json.dumps(answer).encode() + b"\n")
    # The caller stops this process when it is done, so the end of the input means that the caller was killed.
    if worker.open_run:
        worker.ask("end", {"run_id": worker.open_run, "store": None})
    with dataset.locked(timeout=2):
        settle(dataset, worker.ask)


if __name__ == "__main__":
    main(*sys.argv[1:])
