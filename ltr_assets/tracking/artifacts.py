"""A run's artifacts: its report and its model."""

import json
import shutil
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from mlflow import MlflowClient
from mlflow.artifacts import download_artifacts
from mlflow.entities import Run, RunTag
from mlflow.entities.model_registry import ModelVersion

from ltr_assets.files import PARTIAL_PREFIX, link_tree, sync_to_disk, written_aside
from ltr_assets.store.datasets import Dataset
from ltr_assets.tracking.location import artifacts_root, local_folder, tracking_uri

MODEL = "model"
_MODELS_COLUMN = "mlflow.log-model.history"


class Artifacts:
    def __init__(self, client: MlflowClient, dataset: Dataset) -> None:
        self._client, self._dataset = client, dataset

    def put(self, run: Run, name: str, write: Callable[[Path], None]) -> None:
        """Add a folder. `write` makes it in place if the store is local, which preserves hard links."""
        if folder := local_folder(run.info.artifact_uri):
            shutil.rmtree(folder / name, ignore_errors=True)
            with written_aside(folder / name, durable=False) as aside:
                write(aside)
            return
        upload = self._dataset.state / "uploads" / f"{PARTIAL_PREFIX}{run.info.run_id}"
        shutil.rmtree(upload, ignore_errors=True)
        try:
            write(upload)
            self._client.log_artifacts(run.info.run_id, str(upload), name)
        finally:
            shutil.rmtree(upload, ignore_errors=True)

    def put_report(self, run: Run, folder: Path) -> None:
        if folder.is_dir():
            self.put(run, "report", partial(link_tree, folder))

    def put_model(self, run: Run, bundle: Path, name: str = MODEL) -> str:
        """Add the bundle as an MLflow model, unless it is there, and return its URI."""
        from ltr_assets.tracking.pyfunc import write_mlflow_model

        if run.data.tags.get(name) != "kept":
            self.put(run, name, partial(write_mlflow_model, bundle))
            created = datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S.%f")
            logged = {"run_id": run.info.run_id, "artifact_path": name, "utc_time_created": created}
            self._tag(run, {name: "kept", _MODELS_COLUMN: json.dumps([logged | {"flavors": {"python_function": {}}}])})
        return f"{run.info.artifact_uri}/{name}"

    def put_version(self, run: Run, bundle: Path, name: str) -> str:
        """A model that is about to be registered must outlast a power cut."""
        source = self.put_model(run, bundle, name)
        if (folder := local_folder(source)) and folder.is_dir():
            sync_to_disk(folder)
        return source

    def free_models(self, run: Run, pattern: str = f"{MODEL}*") -> None:
        """Delete the run's models from a store on this disk, whose hard links would keep pruned bundles there."""
        folder = local_folder(run.info.artifact_uri)
        for model in folder.glob(pattern) if folder and folder.is_relative_to(artifacts_root()) else ():
            self._tag(run, {model.name: "pruned"} | ({_MODELS_COLUMN: "[]"} if model.name == MODEL else {}))
            shutil.rmtree(model)

    def clear_partials(self, run: Run) -> None:
        if folder := local_folder(run.info.artifact_uri):
            for leftover in folder.glob(f"{PARTIAL_PREFIX}*"):
                shutil.rmtree(leftover, ignore_errors=True)

    def _tag(self, run: Run, tags: dict[str, str]) -> None:
        self._client.log_batch(run.info.run_id, tags=[RunTag(*pair) for pair in tags.items()], synchronous=True)


def download_bundle(client: MlflowClient, version: ModelVersion, folder: Path) -> Path:
    """Copy a registered model's bundle to `bundle` in `folder`."""
    source = client.get_model_version_download_uri(version.name, version.version)
    downloaded = download_artifacts(f"{source}/bundle", dst_path=str(folder), tracking_uri=tracking_uri())
    return Path(downloaded).rename(folder / "bundle")
