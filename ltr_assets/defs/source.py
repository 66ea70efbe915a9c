"""A data set's files as an asset, so that Dagster's UI shows what they have made stale."""

import warnings
from contextlib import suppress

import dagster as dg

from ltr_assets.defs.names import asset_key, dagster_name
from ltr_assets.errors import LtrError
from ltr_assets.store.datasets import Dataset
from ltr_assets.store.fingerprints import source_fingerprint

SOURCE = "source_files"
_VERSION_TAG = "dagster/data_version"


def source_asset(dataset: Dataset) -> dg.SourceAsset:
    """Observable, because Dagster compares the observed versions of no other kind."""

    def source_files() -> dg.DataVersion:
        return dg.DataVersion(source_fingerprint(dataset, dataset.settings()))

    with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
        return dg.observable_source_asset(
            key=asset_key(dataset, SOURCE),
            description="The data set's files and its ltr.toml. They are only ever read.",
            group_name=dagster_name(dataset),
            metadata={"path": dg.MetadataValue.path(dataset.source)},
        )(source_files)


def record_source(instance: dg.DagsterInstance, dataset: Dataset) -> None:
    """Record the files' version if it is new. Files that cannot be read are for the run to report."""
    with suppress(LtrError, OSError):
        key, version = asset_key(dataset, SOURCE), source_fingerprint(dataset, dataset.settings())
        seen = [record.asset_observation for record in instance.fetch_observations(key, limit=1).records]
        if not any(one and one.data_version == version for one in seen):
            instance.report_runless_asset_event(dg.AssetObservation(key, tags={_VERSION_TAG: version}))
