"""A data set's definitions, used as Dagster's UI and daemon use them, but in this process."""

import shutil

import dagster as dg
import pytest
from dagster._core.definitions.data_version import CachingStaleStatusResolver
from dagster._core.loader import LoadingContextForTest

from ltr_assets import build_definitions
from ltr_assets.defs.instance import dagster_home, open_instance


@pytest.fixture(scope="session")
def empty_history(tmp_path_factory):
    """Creating Dagster's databases takes a second, and copying them no time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LTR_HOME", str(tmp_path_factory.mktemp("history")))
        patch.delenv("DAGSTER_HOME", raising=False)
        open_instance().dispose()
        return dagster_home()


@pytest.fixture
def instance(home, empty_history):
    shutil.copytree(empty_history, home / "data" / "dagster")
    with open_instance() as opened:
        yield opened


class Project:
    """Assets are named as in the data set `shop`. `own` are the user's definitions beside ours."""

    def __init__(self, instance, *datasets, own=None, **options):
        self.instance = instance
        self.definitions = dg.Definitions.merge(build_definitions(*datasets, **options), own or dg.Definitions())

    def materialize(self, *assets, tags=None, resource="ltr_shop", **settings):
        """By default the whole job. As in the UI, a selection is a subset of the job that has every asset."""
        keys = [dg.AssetKey(["shop", asset]) if isinstance(asset, str) else asset.key for asset in assets]
        job = self.definitions.resolve_implicit_global_asset_job_def()
        return (job if keys else self.definitions.resolve_job_def("retrain_shop")).execute_in_process(
            {"resources": {resource: {"config": settings}}} if settings else {},
            self.instance,
            raise_on_error=False,
            asset_selection=keys or None,
            tags=tags,
        )

    def upkeep(self):
        self.definitions.resolve_sensor_def("upkeep_shop").evaluate_tick(dg.build_sensor_context(self.instance))

    def tick(self):
        schedule = self.definitions.resolve_schedule_def("retrain_shop_schedule")
        return schedule.evaluate_tick(dg.build_schedule_context(self.instance))

    def unsynced(self):
        """What "Materialize unsynced" offers."""
        graph = self.definitions.resolve_asset_graph()
        resolver = CachingStaleStatusResolver(self.instance, graph, LoadingContextForTest(self.instance))
        return {key.path[-1] for key in graph.materializable_asset_keys if resolver.get_status(key).value != "FRESH"}


def shown(instance, asset):
    """The metadata of an asset's last materialization."""
    event = instance.get_latest_materialization_event(dg.AssetKey(["shop", asset]))
    return {name: entry.value for name, entry in event.asset_materialization.metadata.items()}


def last_check(instance, asset, check):
    key = dg.AssetCheckKey(dg.AssetKey(["shop", asset]), check)
    return instance.event_log_storage.get_latest_asset_check_execution_by_key([key])[key].evaluation


def rebuilt(result):
    events = [event.materialization for event in result.get_asset_materialization_events()]
    return [one.asset_key.path[-1] for one in events if "reused" in one.metadata and not one.metadata["reused"].value]


def failure(result):
    return " ".join(event.step_failure_data.error.message for event in result.get_step_failure_events())
