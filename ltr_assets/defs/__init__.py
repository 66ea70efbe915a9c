"""The Dagster definitions: assets, checks, a resource, a job and its triggers for each data set."""

import os
from collections.abc import Iterable

import dagster as dg

from ltr_assets.defs.assets import dataset_assets
from ltr_assets.defs.names import dagster_name, resource_key
from ltr_assets.defs.resource import run_resource
from ltr_assets.defs.triggers import retraining_job, retraining_schedule, retraining_sensor, upkeep_sensor
from ltr_assets.errors import LtrError
from ltr_assets.store.datasets import Dataset, likely_dataset, open_dataset

__all__ = ["build_definitions", "dagster_name"]


def build_definitions(*datasets: Dataset | str | os.PathLike[str], deps: Iterable[object] = ()) -> dg.Definitions:
    """Definitions for data sets, given by folder or name, downstream of the assets `deps`.

    Those may be what creates the folder. A mistake in a data set fails its runs, never the loading of these.
    """
    upstream = list(deps)
    return dg.Definitions.merge(dg.Definitions(), *(_definitions(_opened(one), upstream) for one in datasets))


def _opened(reference: Dataset | str | os.PathLike[str]) -> Dataset:
    if isinstance(reference, Dataset):
        return reference
    try:
        return open_dataset(reference)
    except LtrError:
        return likely_dataset(reference)


def _definitions(dataset: Dataset, upstream: list[object]) -> dg.Definitions:
    job = retraining_job(dataset)
    return dg.Definitions(
        assets=dataset_assets(dataset, upstream),
        resources={resource_key(dataset): run_resource(dataset, observes=not upstream)},
        jobs=[job],
        schedules=[retraining_schedule(dataset, job)],
        sensors=[retraining_sensor(dataset, job), upkeep_sensor(dataset, observes=not upstream)],
    )
