"""Where Dagster keeps its run history."""

import os
import platform
import re
from pathlib import Path

import dagster as dg
from filelock import FileLock

from ltr_assets.errors import InputError
from ltr_assets.files import digest, written_aside
from ltr_assets.store.datasets import Dataset
from ltr_assets.store.home import home
from ltr_assets.store.notices import KILLED

_SETTINGS = "telemetry:\n  enabled: false\nnux:\n  enabled: false\n"  # nux is a newsletter dialog on the first visit


def dagster_home() -> Path:
    """The user's DAGSTER_HOME, or ours below LTR_HOME."""
    if given := os.environ.get("DAGSTER_HOME"):
        return Path(given).expanduser().resolve()
    folder = home() / "data" / "dagster"
    if re.search(r"\?|%[0-9a-fA-F]{2}", str(folder)):
        raise InputError(f"Dagster cannot keep a database in {folder}, for its ? or %. Set DAGSTER_HOME or LTR_HOME.")
    if not (folder / "dagster.yaml").exists():
        with written_aside(folder / "dagster.yaml") as partial:
            partial.write_text(_SETTINGS)
    return folder


def open_instance() -> dg.DagsterInstance:
    folder = dagster_home()
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "ltr.lock"):  # two processes must not create the databases at once
        instance = dg.DagsterInstance.local_temp(str(folder), overrides={"telemetry": {"enabled": False}})
        instance.get_run_records(limit=1)
    return instance


def fail_abandoned_runs(instance: dg.DagsterInstance, dataset: Dataset) -> None:
    """Mark each killed `ltr run` as failed, or Dagster shows it as started for ever. Hold the run lock to call this."""
    unfinished = [dg.DagsterRunStatus.NOT_STARTED, dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]
    for record in instance.get_run_records(dg.RunsFilter(statuses=unfinished, tags=command_tags(dataset))):
        run = record.dagster_run
        if run.parent_run_id is None:  # one re-executed in the UI inherits the tags, and may be waiting for the lock
            instance.report_run_failed(run, KILLED)


def command_tags(dataset: Dataset) -> dict[str, str]:
    """The tag of runs that `ltr run` starts. It differs between machines and homes that share a Dagster instance."""
    return {"ltr/command": digest(platform.node(), dataset.state)}
