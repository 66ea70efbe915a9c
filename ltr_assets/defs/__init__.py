"""The Dagster definitions: assets, checks, a resource, a job and a schedule for each data set."""

import os
from collections.abc import Iterable

import dagster as dg

from ltr_assets.defs.assets import dataset_assets
from ltr_assets.defs.names import dagster_name, resource_key
from ltr_assets.defs.resource import run_resource
from ltr_assets.defs.triggers import retraining_job, retraining_schedule
from ltr_assets.store.datasets import Dataset, open_dataset

__all__ = ["build_definitions", "dagster_name"]


def build_definitions(*datasets: Dataset | str | os.PathLike[str], deps: Iterable[object] = ()) -> dg.Definitions:
    """Definitions for data sets, given by folder or name, downstream of the assets `deps`."""
    opened = [dataset if isinstance(dataset, Dataset) else open_dataset(dataset) for dataset in datasets]
    jobs = [retraining_job(dataset) for dataset in opened]
    return dg.Definitions(
        assets=[asset for dataset in opened for asset in dataset_assets(dataset, list(deps))],
        resources={resource_key(dataset): run_resource(dataset) for dataset in opened},
        jobs=jobs,
        schedules=[retraining_schedule(dataset, job) for dataset, job in zip(opened, jobs, strict=True)],
    )
