"""A data set's MLflow experiment. Each `run_id` here is Dagster's, and every call is safe to repeat."""

import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mlflow import MlflowClient, entities
from mlflow.entities import Metric, Param, Run, RunTag, ViewType

from ltr_assets.errors import LtrError
from ltr_assets.evaluation.gate import SYNTHETIC_NOTE
from ltr_assets.files import digest, write_json
from ltr_assets.store.datasets import Dataset
from ltr_assets.store.home import home, mlruns_folder
from ltr_assets.store.live import read_models
from ltr_assets.store.notices import Notice
from ltr_assets.store.runs import read_runs
from ltr_assets.store.standing import run_name, standing, version_of
from ltr_assets.tracking.artifacts import Artifacts
from ltr_assets.tracking.client import store_lock
from ltr_assets.tracking.entries import (
    HEADLINE,
    as_numbers,
    as_texts,
    dagster_url,
    note,
    retitled,
    saved_view,
    status_of,
)
from ltr_assets.tracking.location import VIEW, artifacts_root, is_server, local_folder, own_uri, run_url, table_url

_NOTE = "mlflow.note.content"
_NAME = "mlflow.runName"
_PARENT = "mlflow.parentRunId"
_VIEW = f"mlflow.sharedViewState.{VIEW}"


class Experiment:
    def __init__(self, client: MlflowClient, dataset: Dataset) -> None:
        self.client, self.dataset, self.artifacts = client, dataset, Artifacts(client, dataset)
        self._ids: dict[str, str] = {}
        with store_lock():
            found = self._open(dataset.name)
            if _lies_in_another_home(found):
                found = self._open(f"{dataset.name}-{digest(home())[:6]}")
        self.id: str = found.experiment_id
        if _VIEW not in found.tags:
            about = f"[Compare the runs]({table_url(self.id)}), with the best on the validation queries first."
            tags = {_NOTE: about, _VIEW: saved_view()}
            for name in [name for name in tags if name not in found.tags]:
                client.set_experiment_tag(self.id, name, tags[name])

    def run(self, run_id: str) -> Run:
        """The one MLflow run of a Dagster run, created if there is none."""
        if run_id not in self._ids:
            with store_lock():
                tags = {"dagster_run_id": run_id, _NOTE: self._links(run_id), "mlflow.source.name": "ltr-assets"}
                run = self._find(run_id) or self.client.create_run(self.id, tags=tags, run_name=_name_from({}))
            self._ids[run_id] = run.info.run_id
        return self.client.get_run(self._ids[run_id])

    def start(self, run_id: str) -> dict[str, str]:
        """Mark the run as running, and return its `id`, its `url` and the run `table`'s. A later step resumes it."""
        info = self.run(run_id).info
        if info.status != "RUNNING":
            self.client.update_run(info.run_id, "RUNNING")
        return {"id": info.run_id, "url": run_url(self.id, info.run_id), "table": table_url(self.id)}

    def log_inputs(self, run_id: str, params: dict[str, Any], tags: dict[str, Any], files: dict[str, str]) -> None:
        run = self.run(run_id)
        if run.data.tags.get("fingerprint", tags["fingerprint"]) != tags["fingerprint"]:
            raise LtrError(f"{self.dataset.source} changed between two steps of this run. Run again when it is whole.")
        if "fingerprint" not in run.data.tags:
            self.artifacts.put(run, "inputs", lambda folder: write_json(folder / "data_fingerprints.json", files))
            source = json.dumps({"uri": str(self.dataset.source)})
            data = entities.Dataset(self.dataset.name, params["data_fingerprint"][:8], "local", source)
            self.client.log_inputs(run.info.run_id, [entities.DatasetInput(data)])
            self._log(run, params=params, tags=_with_name(run, tags))

    def log_stages(self, run_id: str, stages: dict[str, dict[str, Any]]) -> None:
        """Each stage has its `key`, and may have metrics, params, tags, curves, trials, a report and a bundle."""
        run = self.run(run_id)
        batch: dict[str, dict[str, Any]] = {kind: {} for kind in ("metrics", "params", "tags", "curves")}
        for stage, entries in stages.items():
            if run.data.tags.get(f"stage.{stage}") == entries["key"]:
                continue
            if "report" in entries:
                self.artifacts.put_report(run, entries["report"])
            if "bundle" in entries:
                self.artifacts.put_model(run, entries["bundle"])
            for trial in entries.get("trials", ()):
                self._log_trial(run, trial)
            batch = {kind: values | entries.get(kind, {}) for kind, values in batch.items()}
            batch["tags"][f"stage.{stage}"] = entries["key"]
        self._log(run, **batch)

    def end(self, notice: Notice) -> None:
        run = self.run(notice.run_id)
        # When each step has its own process, a step that succeeds must not hide another's failure.
        if notice.outcome == "partial" and run.data.tags.get("outcome", "partial") != "partial":
            self.client.set_terminated(run.info.run_id, status_of(run.data.tags["outcome"]))
            return
        tags = self._outcome_tags(notice)
        caveat = SYNTHETIC_NOTE if "synthetic" in run.data.tags else None
        tags[_NOTE] = note(self._links(notice.run_id), tags["outcome"], notice.message, caveat)
        if notice.report:
            self.artifacts.put_report(run, Path(notice.report).parent)
        self._log(run, tags=_with_name(run, tags))
        if notice.outcome in ("failed", "killed"):
            unfinished = f"tags.`{_PARENT}` = '{run.info.run_id}' and attributes.status = 'RUNNING'"
            for trial in self.client.search_runs([self.id], unfinished):
                self.client.set_terminated(trial.info.run_id, "KILLED")
            self.artifacts.clear_partials(run)
        self.client.set_terminated(run.info.run_id, status_of(notice.outcome))

    def relabel(self, run_id: str, version: str, outcome: str) -> None:
        """Say where a version stands now, on the MLflow run `run_id` and on any other run that gave the same model."""
        first = self.client.get_run(run_id)
        alike = f"tags.bundle_id = '{first.data.tags.get('bundle_id')}' and tags.ltr_version = '{version}'"
        runs = {run.info.run_id: run for run in (first, *self.client.search_runs([first.info.experiment_id], alike))}
        reports = {record.mlflow_run_id: record.report(self.dataset) for record in read_runs(self.dataset)}
        for run in runs.values():
            if run.data.tags.get("outcome") != outcome and run.info.lifecycle_stage == "active":
                description = retitled(run.data.tags.get(_NOTE, ""), outcome)
                self._log(run, tags=_with_name(run, {"outcome": outcome, "ltr_version": version, _NOTE: description}))
                if report := reports.get(run.info.run_id):
                    self.artifacts.put_report(run, report.parent)

    def free_models(self, run_ids: list[str]) -> None:
        for run in filter(None, map(self._find, run_ids)):
            self.artifacts.free_models(run)

    def _open(self, name: str) -> entities.Experiment:
        found = self.client.get_experiment_by_name(name)
        if found is None:
            location = None if is_server() else (artifacts_root() / name).as_uri()
            return self.client.get_experiment(self.client.create_experiment(name, location))
        if found.lifecycle_stage == "deleted":
            self.client.restore_experiment(found.experiment_id)
        return found

    def _outcome_tags(self, notice: Notice) -> dict[str, str]:
        """The live pointer has the last word on a run that passed."""
        record = next((one for one in read_runs(self.dataset) if one.run_id == notice.run_id), None)
        if record and (version := version_of(record, models := read_models(self.dataset))):
            return {"outcome": standing(models, version), "ltr_version": str(version.number)}
        return {"outcome": notice.outcome}

    def _links(self, run_id: str) -> str:
        return f"[This run in Dagster]({dagster_url(run_id)}) · [Compare the runs]({table_url(self.id)})"

    def _find(self, run_id: str) -> Run | None:
        runs = self.client.search_runs([self.id], f"tags.dagster_run_id = '{run_id}'", ViewType.ACTIVE_ONLY, 1)
        return runs[0] if runs else None

    def _log_trial(self, parent: Run, trial: Mapping[str, Any]) -> None:
        run = self.client.create_run(self.id, tags={_PARENT: parent.info.run_id}, run_name=f"trial-{trial['number']}")
        score = f"validation_{HEADLINE}"
        self._log(run, metrics={score: trial[score]}, params=trial["parameters"])
        self.client.set_terminated(run.info.run_id)

    def _log(self, run: Run, **entries: Mapping[str, Any]) -> None:
        now = int(time.time() * 1000)
        metrics = [Metric(name, value, now, 0) for name, value in as_numbers(entries.get("metrics", {})).items()]
        for name, curve in entries.get("curves", {}).items():
            metrics += [Metric(name, value, now, step) for step, value in enumerate(curve, 1)]
        params = [Param(*pair) for pair in as_texts(entries.get("params", {})).items()]
        tags = [RunTag(*pair) for pair in as_texts(entries.get("tags", {})).items()]
        self.client.log_batch(run.info.run_id, metrics, params, tags, synchronous=True)


def _name_from(tags: Mapping[str, Any]) -> str:
    return run_name(tags.get("outcome", "running"), tags.get("ltr_version"), tags.get("settings"))


def _with_name(run: Run, tags: dict[str, Any]) -> dict[str, Any]:
    """The new tags, with the name that follows from them. A name that a person gave the run stays."""
    is_ours = run.info.run_name == _name_from(run.data.tags)
    return tags | {_NAME: _name_from(run.data.tags | tags)} if is_ours else tags


def _lies_in_another_home(experiment: entities.Experiment) -> bool:
    """MLflow fixes the artifacts' folder for a whole experiment, so such a one cannot take this home's runs."""
    folder = local_folder(experiment.artifact_location)
    is_in_a_home = folder is not None and folder.parent.match("mlruns/artifacts")
    return bool(own_uri() and folder and is_in_a_home and not folder.is_relative_to(mlruns_folder()))
