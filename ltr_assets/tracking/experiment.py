"""A data set's MLflow experiment. Runs go by Dagster's run id, and every call may be repeated."""

import shutil
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag, ViewType
from mlflow.utils.file_utils import local_file_uri_to_path

from ltr_assets.errors import LtrError
from ltr_assets.evaluation.gate import SYNTHETIC_NOTE
from ltr_assets.files import PARTIAL_PREFIX, link_tree, write_json, written_aside
from ltr_assets.store.datasets import Dataset
from ltr_assets.store.endings import Ending
from ltr_assets.store.home import mlruns_folder
from ltr_assets.tracking.client import store_lock
from ltr_assets.tracking.entries import HEADLINE, STATUSES, as_numbers, as_texts, legal, note
from ltr_assets.tracking.location import mlflow_url, own_uri

_NOTE = "mlflow.note.content"
_PARENT = "mlflow.parentRunId"
_MODEL = "model"


class Experiment:
    def __init__(self, client: MlflowClient, dataset: Dataset) -> None:
        self.client, self.dataset = client, dataset
        self._ids: dict[str, str] = {}
        with store_lock():
            found = client.get_experiment_by_name(dataset.name)
            if found and found.lifecycle_stage == "deleted":
                client.restore_experiment(found.experiment_id)
            has_server = (own_uri() or "sqlite:").startswith(("http", "databricks"))
            location = None if has_server else (mlruns_folder() / "artifacts" / dataset.name).as_uri()
            self.id: str = found.experiment_id if found else client.create_experiment(dataset.name, location)

    def run(self, run_id: str) -> Run:
        """The one MLflow run of a Dagster run, created if there is none."""
        if run_id not in self._ids:
            with store_lock():
                tags = {"dagster_run_id": run_id, _NOTE: note(run_id), "mlflow.source.name": "ltr-assets"}
                name = f"{self.dataset.name}-{run_id[:8]}"
                run = self._find(run_id) or self.client.create_run(self.id, tags=tags, run_name=name)
            self._ids[run_id] = run.info.run_id
        return self.client.get_run(self._ids[run_id])

    def start(self, run_id: str) -> dict[str, str]:
        """Where each step has a process of its own, the later ones resume the run."""
        info = self.run(run_id).info
        if info.status != "RUNNING":
            self.client.update_run(info.run_id, "RUNNING")
        page = f"experiments/{self.id}/runs/{info.run_id}?workflowType=machine_learning"  # else it opens in GenAI mode
        return {"id": info.run_id, "url": f"{mlflow_url()}/#/{page}"}

    def log_inputs(self, run_id: str, params: dict[str, Any], tags: dict[str, Any], files: dict[str, str]) -> None:
        run = self.run(run_id)
        if run.data.tags.get("fingerprint", tags["fingerprint"]) != tags["fingerprint"]:
            raise LtrError(f"{self.dataset.source} changed between two steps of this run. Run again when it is whole.")
        if "fingerprint" not in run.data.tags:
            self._put(run, "inputs", lambda folder: write_json(folder / "data_fingerprints.json", files))
            self._log(run, params=params, tags=tags)

    def log_stage(self, run_id: str, stage: str, key: str, entries: dict[str, Any]) -> None:
        """`entries` may hold metrics, params, tags, curves and trials, and the folder of a report or a bundle."""
        run = self.run(run_id)
        if run.data.tags.get(f"stage.{stage}") == key:
            return
        if report := entries.pop("report", None):
            self._put(run, "report", partial(link_tree, Path(report)))
        if bundle := entries.pop("bundle", None):
            self.put_model(run, Path(bundle))
        for trial in entries.pop("trials", ()):
            self._log_trial(run, trial)
        self._log(run, **entries | {"tags": entries.get("tags", {}) | {f"stage.{stage}": key}})

    def end(self, ending: Ending) -> None:
        run = self.run(ending.run_id)
        # With a process a step, one that ends well must not hide a sibling's failure.
        if ending.outcome == "partial" and run.data.tags.get("outcome", "partial") != "partial":
            self.client.set_terminated(run.info.run_id, STATUSES[run.data.tags["outcome"]])
            return
        caveat = SYNTHETIC_NOTE if "synthetic" in run.data.tags else None
        self.client.set_tag(run.info.run_id, _NOTE, note(ending.run_id, ending, caveat))
        self.client.set_tag(run.info.run_id, "outcome", ending.outcome)
        if not ending.is_good:
            unfinished = f"tags.`{_PARENT}` = '{run.info.run_id}' and attributes.status = 'RUNNING'"
            for trial in self.client.search_runs([self.id], unfinished):
                self.client.set_terminated(trial.info.run_id, "KILLED")
            if folder := _local_folder(run):
                for leftover in folder.glob(f"{PARTIAL_PREFIX}*"):
                    shutil.rmtree(leftover, ignore_errors=True)
        self.client.set_terminated(run.info.run_id, STATUSES[ending.outcome])

    def put_model(self, run: Run, bundle: Path) -> str:
        """Make sure that the run holds the model, and give its address."""
        from ltr_assets.tracking.pyfunc import write_mlflow_model

        if run.data.tags.get(_MODEL) != "kept":
            self._put(run, _MODEL, partial(write_mlflow_model, bundle))
            self.client.set_tag(run.info.run_id, _MODEL, "kept")
        return f"{run.info.artifact_uri}/{_MODEL}"

    def free_models(self, run_ids: list[str]) -> None:
        """Links in `mlruns/` would keep a pruned bundle's bytes. A server's artifacts are the team's to keep."""
        for run in filter(None, map(self._find, run_ids)):
            folder = _local_folder(run)
            if folder and folder.is_relative_to(mlruns_folder()) and (folder / _MODEL).exists():
                self.client.set_tag(run.info.run_id, _MODEL, "pruned")
                shutil.rmtree(folder / _MODEL)

    def _find(self, run_id: str) -> Run | None:
        runs = self.client.search_runs([self.id], f"tags.dagster_run_id = '{run_id}'", ViewType.ACTIVE_ONLY, 1)
        return runs[0] if runs else None

    def _put(self, run: Run, name: str, write: Callable[[Path], None]) -> None:
        """Have `write` make a folder of artifacts. In a store on this machine its hard links then stay links."""
        if folder := _local_folder(run):
            shutil.rmtree(folder / name, ignore_errors=True)
            with written_aside(folder / name) as aside:
                write(aside)
            return
        upload = self.dataset.state / "uploads" / f"{PARTIAL_PREFIX}{run.info.run_id}"
        shutil.rmtree(upload, ignore_errors=True)
        try:
            write(upload)
            self.client.log_artifacts(run.info.run_id, str(upload), name)
        finally:
            shutil.rmtree(upload, ignore_errors=True)

    def _log_trial(self, parent: Run, trial: Mapping[str, Any]) -> None:
        run = self.client.create_run(self.id, tags={_PARENT: parent.info.run_id}, run_name=f"trial-{trial['number']}")
        score = f"validation_{HEADLINE}"
        self._log(run, metrics={score: trial[score]}, params=trial["parameters"])
        self.client.set_terminated(run.info.run_id)

    def _log(self, run: Run, **entries: Mapping[str, Any]) -> None:
        now = int(time.time() * 1000)
        metrics = [Metric(name, value, now, 0) for name, value in as_numbers(entries.get("metrics", {})).items()]
        for name, curve in entries.get("curves", {}).items():
            metrics += [Metric(legal(name), value, now, step) for step, value in enumerate(curve, 1)]
        params = [Param(*pair) for pair in as_texts(entries.get("params", {})).items()]
        tags = [RunTag(*pair) for pair in as_texts(entries.get("tags", {})).items()]
        self.client.log_batch(run.info.run_id, metrics, params, tags, synchronous=True)


def _local_folder(run: Run) -> Path | None:
    uri = run.info.artifact_uri
    return Path(local_file_uri_to_path(uri)) if uri.startswith(("file:", "/")) else None
