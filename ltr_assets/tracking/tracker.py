"""The one MLflow run of a Dagster run."""

import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Metric, Param

from ltr_assets.config import Settings
from ltr_assets.store.home import mlruns_folder, ui_url
from ltr_assets.store.runs import RunRecord


class Tracker:
    def __init__(self, dataset: str, dagster_run_id: str) -> None:
        self._dataset, folder = dataset, mlruns_folder()
        remote = os.environ.get("MLFLOW_TRACKING_URI")
        folder.mkdir(parents=True, exist_ok=True)
        # Two processes that create the database at once corrupt it.
        with FileLock(folder / "mlflow.lock"):
            self._client = MlflowClient(remote or f"sqlite:///{folder / 'mlflow.db'}")
            experiment = self._client.get_experiment_by_name(dataset)
            location = None if remote else (folder / "artifacts" / dataset).as_uri()
            self._experiment = (
                experiment.experiment_id if experiment else self._client.create_experiment(dataset, location)
            )
        link = f"{ui_url('dagster')}/runs/{dagster_run_id}"
        tags = {"dagster_run_id": dagster_run_id, "mlflow.note.content": f"[This run in Dagster]({link})"}
        self.run_id: str = self._client.create_run(self._experiment, tags=tags).info.run_id
        self.url = f"{ui_url('mlflow')}/#/experiments/{self._experiment}/runs/{self.run_id}"

    def log_inputs(self, settings: Settings, fingerprints: Mapping[str, str]) -> None:
        values = {name: str(value) for name, value in settings.model_dump(exclude={"retraining"}).items()}
        self._client.log_batch(self.run_id, params=[Param(name, value) for name, value in values.items()])
        self._client.log_dict(self.run_id, dict(fingerprints), "data_fingerprints.json")

    def log_facts(self, stage: str, facts: Mapping[str, Any]) -> None:
        self._log([(f"{stage}.{name}", value, 0) for name, value in facts.items() if isinstance(value, int | float)])

    def log_model(self, bundle: Path, curves: Mapping[str, list[float]]) -> None:
        self._log([(name, value, step) for name, curve in curves.items() for step, value in enumerate(curve, 1)])
        self._client.log_artifacts(self.run_id, str(bundle), "model")

    def log_evaluation(self, folder: Path, summary: Mapping[str, Any]) -> None:
        self._client.log_artifacts(self.run_id, str(folder), "report")

    def make_champion(self, bundle: Path, number: int) -> None:
        if self._dataset not in [model.name for model in self._client.search_registered_models()]:
            self._client.create_registered_model(self._dataset)
        version = self._client.create_model_version(self._dataset, f"runs:/{self.run_id}/model", self.run_id)
        self._client.set_registered_model_alias(self._dataset, "champion", version.version)

    def finish(self, error: BaseException | None, record: RunRecord | None) -> None:
        failed = error or (record and record.status == "rejected")
        self._client.set_terminated(self.run_id, "FAILED" if failed else "FINISHED")

    def _log(self, values: list[tuple[str, float, int]]) -> None:
        now = int(time.time() * 1000)
        self._client.log_batch(self.run_id, [Metric(name, value, now, step) for name, value, step in values])
