"""The retraining job and what starts it."""

import json
import time
from contextlib import suppress
from typing import Any

import dagster as dg
from filelock import Timeout

from ltr_assets.config import SETTINGS_FILE
from ltr_assets.defs.instance import fail_abandoned_runs
from ltr_assets.defs.names import dagster_name
from ltr_assets.defs.source import record_source
from ltr_assets.errors import InputError, LtrError
from ltr_assets.store.datasets import Dataset
from ltr_assets.store.fingerprints import files_stamp, run_fingerprint
from ltr_assets.store.retraining import retraining_settings
from ltr_assets.store.runs import standing_result
from ltr_assets.tracking.upkeep import catch_up

WEEKLY = "0 3 * * 1"
TICK_SECONDS = 30
_FINGERPRINT_TAG = "ltr/fingerprint"

Tick = dg.ScheduleEvaluationContext | dg.SensorEvaluationContext


def retraining_job(dataset: Dataset) -> Any:
    name = dagster_name(dataset)
    return dg.define_asset_job(
        f"retrain_{name}",
        dg.AssetSelection.groups(name),
        description=f"Retrain {dataset.name}, and make the model live if it passes the gate.",
        # A process for each step would spend ten times longer on imports than on work.
        executor_def=dg.in_process_executor,
    )


def retraining_schedule(dataset: Dataset, job: Any) -> dg.ScheduleDefinition:
    """A cron that Dagster refuses falls back to weekly, where the run then fails on it and says so."""
    settings = retraining_settings(dataset)
    return dg.ScheduleDefinition(
        name=f"{job.name}_schedule",
        job=job,
        cron_schedule=settings.cron if settings.cron and _is_cron(settings.cron) else WEEKLY,
        execution_timezone=settings.timezone,
        execution_fn=lambda context: _run_if_changed(dataset, context),
        default_status=dg.DefaultScheduleStatus.RUNNING if settings.cron else dg.DefaultScheduleStatus.STOPPED,
        description="Retrains unless the files, the settings and the code are as they were at the last run.",
    )


def retraining_sensor(dataset: Dataset, job: Any) -> dg.SensorDefinition:
    settings = retraining_settings(dataset)

    def look(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        # By this clock, not the files' times, which a copy may carry over from long ago.
        seen, stamp = json.loads(context.cursor or "{}"), files_stamp(dataset)
        if seen.get("stamp") != stamp:
            seen = {"stamp": stamp, "since": time.time(), "handled": False}
        quiet = retraining_settings(dataset).quiet_seconds
        if seen["handled"]:
            return dg.SkipReason("The files have not changed.")
        seen["handled"] = time.time() - seen["since"] >= quiet
        context.update_cursor(json.dumps(seen))
        if not seen["handled"]:
            return dg.SkipReason(f"The files may still be being written. They must stay the same for {quiet} s.")
        return _run_if_changed(dataset, context)

    return dg.SensorDefinition(
        f"{job.name}_sensor",
        evaluation_fn=look,
        job=job,
        minimum_interval_seconds=min(TICK_SECONDS, settings.quiet_seconds),
        default_status=dg.DefaultSensorStatus.RUNNING if settings.watch else dg.DefaultSensorStatus.STOPPED,
        description="Retrains when the files or the settings have changed, and then stayed the same for a while.",
    )


def upkeep_sensor(dataset: Dataset, *, observes: bool) -> dg.SensorDefinition:
    def look(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        if observes and (stamp := files_stamp(dataset)) != context.cursor:
            record_source(context.instance, dataset)
            context.update_cursor(stamp)
        if dataset.state.is_dir():
            catch_up(dataset)
            with suppress(Timeout), dataset.locked(timeout=0):
                fail_abandoned_runs(context.instance, dataset)
        return dg.SkipReason("This sensor starts no run.")

    return dg.SensorDefinition(
        f"upkeep_{dagster_name(dataset)}",
        evaluation_fn=look,
        minimum_interval_seconds=TICK_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Marks assets stale when the files change, and reports runs that were killed. It starts no run.",
    )


def check_cron(dataset: Dataset, cron: str | None) -> None:
    if cron and not _is_cron(cron):
        where = dataset.settings_folder / SETTINGS_FILE
        raise InputError(f'{where}: retraining.cron = {cron!r} is not accepted. Write it as in "{WEEKLY}".')


def _is_cron(cron: str) -> bool:
    try:
        dg.ScheduleDefinition(name="probe", job_name="probe", cron_schedule=cron)
    except dg.DagsterInvalidDefinitionError:
        return False
    return True


def _run_if_changed(dataset: Dataset, context: Tick) -> dg.RunRequest | dg.SkipReason:
    try:
        fingerprint = run_fingerprint(dataset, dataset.settings())
        record = standing_result(dataset, fingerprint)
    except (LtrError, OSError):
        # Broken settings or files get their run, because a failed run is recorded and reported; a failed tick is not.
        return dg.RunRequest()
    if record:
        result = "was rejected" if record.status == "rejected" and "held_by_pin" not in record.figures else "passed"
        return dg.SkipReason(f"Nothing has changed since run {record.run_id[:8]}, which {result}. {record.message}")
    tags = {_FINGERPRINT_TAG: fingerprint}
    # The lock tells a run in progress from one that was killed, which Dagster goes on showing as started.
    alike = dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED], tags=tags)
    if _is_locked(dataset) and context.instance.get_runs_count(alike):
        return dg.SkipReason("A run on these files and settings is in progress.")
    return dg.RunRequest(tags=tags)


def _is_locked(dataset: Dataset) -> bool:
    with suppress(Timeout), dataset.locked(timeout=0):
        return False
    return True
