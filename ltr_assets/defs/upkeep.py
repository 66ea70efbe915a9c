"""The sensor that keeps what Dagster shows true between runs. It starts none."""

import json
from contextlib import suppress

import dagster as dg
from filelock import Timeout

from ltr_assets.defs.instance import fail_abandoned_runs
from ltr_assets.defs.live import show_live_model
from ltr_assets.defs.names import Group
from ltr_assets.defs.source import Sources, look_at_sources, record_sources
from ltr_assets.store.fingerprints import files_stamp
from ltr_assets.tracking.sync import catch_up

TICK_SECONDS = 30


def upkeep_sensor(group: Group) -> dg.SensorDefinition:
    dataset = group.dataset

    def look(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        stamp = files_stamp(dataset, with_logs=True)
        # The cursor spares reading files that have not been written to.
        known, _, saved = (context.cursor or "").partition(" ")
        sources = Sources(json.loads(saved)) if known == stamp and saved else look_at_sources(group)
        record_sources(context.instance, group, sources)
        if dataset.state.is_dir():
            catch_up(dataset)
            with suppress(Timeout), dataset.locked(timeout=0):
                fail_abandoned_runs(context.instance, dataset)
                show_live_model(context.instance, group)
        if sources.problem:
            raise dg.Failure(sources.problem)
        context.update_cursor(f"{stamp} {json.dumps(sources.versions)}")
        return dg.SkipReason("The files and ltr.toml can be used. This sensor starts no run.")

    return dg.SensorDefinition(
        f"upkeep_{group.name}",
        evaluation_fn=look,
        minimum_interval_seconds=TICK_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Shows changed files, mistakes in ltr.toml, the live version and killed runs. It starts no run.",
    )
