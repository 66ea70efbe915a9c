"""The retraining job and what starts it."""

import json
import time
from contextlib import suppress
from typing import Any

import dagster as dg
from filelock import Timeout

from ltr_assets.defs.names import Group
from ltr_assets.defs.provenance import latest_event
from ltr_assets.defs.resource import OUTCOME_TAG, STAMP_TAG
from ltr_assets.defs.source import is_dagster_cron
from ltr_assets.defs.upkeep import TICK_SECONDS
from ltr_assets.errors import LtrError
from ltr_assets.files import digest
from ltr_assets.store.datasets import Dataset
from ltr_assets.store.fingerprints import FILES, data_fingerprints, files_stamp, run_fingerprint, source_versions
from ltr_assets.store.own_settings import OWN_SETTINGS, live_by_own_settings
from ltr_assets.store.retraining import retraining_settings
from ltr_assets.store.runs import damaged_bundle, standing_result

WEEKLY = "0 3 * * 1"
_LONGEST_PAUSE = 6 * 3600

Tick = dg.ScheduleEvaluationContext | dg.SensorEvaluationContext


def retraining_job(group: Group) -> Any:
    return dg.define_asset_job(
        f"retrain_{group.name}",
        dg.AssetSelection.groups(group.name),
        description=f"Retrain {group.dataset.name}, and make the model live if it passes the gate.",
        # A process for each step would spend ten times longer on imports than on work.
        executor_def=dg.in_process_executor,
    )


def retraining_schedules(group: Group, job: Any) -> list[dg.ScheduleDefinition]:
    """One, or none if the cron is invalid and no run has had a valid one: the UI must not show a time of our own."""
    settings = retraining_settings(group.dataset)
    if not is_dagster_cron(settings.cron) or (not settings.cron and _has_invalid_cron(group.dataset)):
        return []
    schedule = dg.ScheduleDefinition(
        name=f"{job.name}_schedule",
        job=job,
        cron_schedule=settings.cron or WEEKLY,
        execution_timezone=settings.timezone,
        execution_fn=lambda context: _running(group, context) or _run_if_changed(group, context),
        default_status=dg.DefaultScheduleStatus.RUNNING if settings.cron else dg.DefaultScheduleStatus.STOPPED,
        description="Retrains unless nothing has changed. The run waits until the files have stopped changing.",
    )
    return [schedule]


def retraining_sensor(group: Group, job: Any) -> dg.SensorDefinition:
    settings = retraining_settings(group.dataset)

    def look(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        seen, stamp = json.loads(context.cursor or "{}"), _stamp(group, context)
        if seen.get("stamp") != stamp:
            # Quiet time is measured by our clock, because a copied file may keep an old modification time.
            seen = {"stamp": stamp, "since": time.time()}
        answer = _answer(group, context, seen)
        context.update_cursor(json.dumps(seen))
        return answer

    return dg.SensorDefinition(
        f"{job.name}_sensor",
        evaluation_fn=look,
        job=job,
        minimum_interval_seconds=min(TICK_SECONDS, settings.quiet_seconds),
        default_status=dg.DefaultSensorStatus.RUNNING if settings.watch else dg.DefaultSensorStatus.STOPPED,
        description="Retrains when the files or the settings have changed, and then stayed the same for a while.",
    )


def _answer(group: Group, context: dg.SensorEvaluationContext, seen: dict[str, Any]) -> dg.RunRequest | dg.SkipReason:
    """A change is `done` once a run has reached a verdict or refused it. Until then the sensor asks again."""
    asked = seen.get("asked", 0)
    if asked and not seen.get("done"):
        last = _last_run(context, dg.RunsFilter(tags={STAMP_TAG: seen["stamp"]}))
        seen["done"] = last is not None and OUTCOME_TAG in last.tags
    if seen.get("done"):
        return dg.SkipReason("The files have not changed.")
    if asked and (running := _running(group, context)):
        return running
    quiet = retraining_settings(group.dataset).quiet_seconds
    pause = min(quiet * 2 ** (asked - 1), _LONGEST_PAUSE) if asked else quiet
    if time.time() - seen["since"] < pause:
        if asked:
            return dg.SkipReason(f"The last run has no verdict. Another starts {pause} s after it began.")
        return dg.SkipReason(f"The files may still be being written. They must stay the same for {quiet} s.")
    if running := _running(group, context):
        return running
    answer = _run_if_changed(group, context)
    seen |= {"asked": asked + 1, "since": time.time(), "done": isinstance(answer, dg.SkipReason)}
    return answer


def _run_if_changed(group: Group, context: Tick) -> dg.RunRequest | dg.SkipReason:
    dataset, request = group.dataset, dg.RunRequest(tags={STAMP_TAG: _stamp(group, context)})
    if _has_newer_tables(group, context):
        return request
    try:
        settings = dataset.settings()
        data = data_fingerprints(dataset, settings)
        record = standing_result(dataset, run_fingerprint(dataset, settings, data))
        kept = live_by_own_settings(dataset, source_versions(dataset, settings, data))
    except (LtrError, OSError):
        return request  # a failed run is recorded and posted, while a failed tick is not
    if record:
        result = "was rejected" if record.status == "rejected" and "held_by_pin" not in record.figures else "passed"
        return dg.SkipReason(f"Nothing has changed since run {record.run_id[:8]}, which {result}. {record.message}")
    if kept and not damaged_bundle(dataset):
        names = ", ".join(kept.figures[OWN_SETTINGS])
        return dg.SkipReason(
            f"Nothing has changed since run {kept.run_id[:8]} made the live model. It had settings of its own: "
            f"{names}. Write them into ltr.toml, or the next retraining goes without them."
        )
    return request


def _running(group: Group, context: Tick) -> dg.SkipReason | None:
    """The lock tells a run in progress from one that was killed, which Dagster goes on showing as started."""
    statuses = [dg.DagsterRunStatus.QUEUED, *([dg.DagsterRunStatus.STARTED] if _is_locked(group.dataset) else [])]
    if _last_run(context, dg.RunsFilter(statuses=statuses, tags={STAMP_TAG: _stamp(group, context)})):
        return dg.SkipReason("A run on these files and settings is in progress.")
    return None


def _last_run(context: Tick, wanted: dg.RunsFilter) -> dg.DagsterRun | None:
    try:
        records = context.instance.get_run_records(wanted, limit=1)
    except dg.DagsterInvariantViolationError:  # a tick in a user's unit test may have no instance
        return None
    return records[0].dagster_run if records else None


def _stamp(group: Group, context: Tick) -> str:
    """Changes when a file is written to, or when an asset that returns a table is materialized."""
    events = [latest_event(context.instance, key) for key in group.tables.values()]
    return digest(files_stamp(group.dataset), [event and event.storage_id for event in events])


def _has_newer_tables(group: Group, context: Tick) -> bool:
    """Whether the saved tables may be behind their assets. One with no event, such as a view, always may."""
    if not group.tables:
        return False
    saved, *tables = (latest_event(context.instance, key) for key in (group.key(FILES), *group.tables.values()))
    return any(not (saved and table) or table.storage_id > saved.storage_id for table in tables)


def _has_invalid_cron(dataset: Dataset) -> bool:
    try:
        dataset.settings()
    except (LtrError, OSError) as error:
        return "retraining.cron" in str(error)
    return False


def _is_locked(dataset: Dataset) -> bool:
    with suppress(Timeout), dataset.locked(timeout=0):
        return False
    return True
