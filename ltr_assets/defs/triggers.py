"""The retraining job and what starts it."""

from typing import Any

import dagster as dg

from ltr_assets.defs.names import dagster_name
from ltr_assets.store.datasets import Dataset

WEEKLY = "0 3 * * 1"


def retraining_job(dataset: Dataset) -> Any:
    name = dagster_name(dataset)
    # A process for each step would spend ten times longer on imports than on work.
    return dg.define_asset_job(f"retrain_{name}", dg.AssetSelection.groups(name), executor_def=dg.in_process_executor)


def retraining_schedule(dataset: Dataset, job: Any) -> dg.ScheduleDefinition:
    return dg.ScheduleDefinition(name=f"{job.name}_schedule", job=job, cron_schedule=WEEKLY)
