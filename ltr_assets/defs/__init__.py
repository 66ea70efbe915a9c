"""The Dagster definitions: assets, checks, a resource, a job and its triggers for each data set."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import dagster as dg

from ltr_assets.defs.assets import dataset_assets
from ltr_assets.defs.names import Group, dagster_name
from ltr_assets.defs.resource import group_resources
from ltr_assets.defs.source import settings_check
from ltr_assets.defs.triggers import retraining_job, retraining_schedules, retraining_sensor
from ltr_assets.defs.upkeep import upkeep_sensor
from ltr_assets.errors import InputError, LtrError
from ltr_assets.store.datasets import Dataset, likely_dataset, open_dataset
from ltr_assets.store.tables import save_settings, tables_dataset

__all__ = ["build_definitions", "dagster_name"]

Reference = Dataset | str | os.PathLike[str]


def build_definitions(
    *datasets: Reference | Mapping[str, Any], deps: Iterable[Any] = (), settings: Mapping[str, Any] | None = None
) -> dg.Definitions:
    """Definitions for data sets, given by folder or name, downstream of the assets `deps`.

    The folder need not exist until `deps` have run. A mistake in a data set fails its runs, but the definitions load.

    In place of a folder, one data set may be a mapping of table names to assets that return DataFrames. Its
    `settings` are nested as in `ltr.toml`, and include its `name`.
    """
    writers = _keys(deps)
    if any(isinstance(one, Mapping) for one in datasets):
        if len(datasets) > 1 or writers or not isinstance(tables := datasets[0], Mapping):
            raise InputError("Give a mapping of tables alone, with no other data set or `deps`, and merge the results.")
        dataset = tables_dataset(tables, settings or {})
        save_settings(dataset, settings or {})
        keys = {name: _keys([asset])[0] for name, asset in tables.items()}
        return _definitions(Group(dataset, dagster_name(dataset), tables=keys))
    if settings:
        raise InputError("`settings` go with a mapping of tables. A folder has its settings in its ltr.toml.")
    opened = [_opened(one) for one in datasets if not isinstance(one, Mapping)]
    groups = [Group(dataset, dagster_name(dataset, opened), writers) for dataset in opened]
    return dg.Definitions.merge(dg.Definitions(), *map(_definitions, groups))


def _keys(assets: Iterable[Any]) -> tuple[dg.AssetKey, ...]:
    """Assets may be given in any form that Dagster takes as `deps`."""
    return tuple(dep.asset_key for dep in dg.AssetSpec("any", deps=list(assets)).deps)


def _opened(reference: Reference) -> Dataset:
    if isinstance(reference, Dataset):
        return reference
    try:
        return open_dataset(reference)
    except LtrError:
        return likely_dataset(reference)


def _definitions(group: Group) -> dg.Definitions:
    job = retraining_job(group)
    return dg.Definitions(
        assets=dataset_assets(group),
        asset_checks=[settings_check(group)],
        resources=group_resources(group),
        jobs=[job],
        schedules=retraining_schedules(group, job),
        sensors=[retraining_sensor(group, job), upkeep_sensor(group)],
    )
