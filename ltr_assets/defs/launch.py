"""Running a data set's job in this process."""

from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from typing import Any

import dagster as dg

from ltr_assets.defs.assets import dataset_assets
from ltr_assets.defs.instance import command_tags, fail_abandoned_runs, open_instance
from ltr_assets.defs.names import Group, dagster_name
from ltr_assets.defs.resource import NOT_IN_LAUNCHPAD, group_resources, tag_run
from ltr_assets.defs.triggers import retraining_job
from ltr_assets.errors import LtrError
from ltr_assets.pipeline.run import Run
from ltr_assets.store.runs import RunRecord


def launch(run: Run, overrides: Mapping[str, Any], force: bool) -> RunRecord:
    """Materialize every asset, and close the run. A rejected model is returned; any other failure is raised."""
    with ExitStack() as held:
        with closing(run):
            try:
                instance = held.enter_context(open_instance())
                _execute(instance, run, overrides, force)
            except BaseException as error:
                run.error = run.error or error
        with suppress(Exception):  # a failure to add the tags must not hide the verdict
            tag_run(instance, run)
    if run.record:
        return run.record
    assert run.error
    raise KeyboardInterrupt if isinstance(run.error, dg.DagsterExecutionInterruptedError) else run.error


def _execute(instance: dg.DagsterInstance, run: Run, overrides: Mapping[str, Any], force: bool) -> None:
    dataset = run.dataset
    group = Group(dataset, dagster_name(dataset))
    job = retraining_job(group)
    definitions = dg.Definitions(dataset_assets(group), jobs=[job], resources=group_resources(group, run))
    # The overrides go into the run's config, so that Re-execute in the UI repeats this run.
    valid = dataset.settings(overrides).model_dump(mode="json", exclude_unset=True)
    settings = {name: valid[name] for name in overrides if name not in NOT_IN_LAUNCHPAD}
    config = {
        "resources": {group.resource: {"config": settings | {"force": force}}},
        "loggers": {"console": {"config": {"log_level": "CRITICAL"}}},
    }
    fail_abandoned_runs(instance, dataset)
    result = definitions.resolve_job_def(job.name).execute_in_process(
        config, instance, raise_on_error=False, run_id=run.run_id, tags=command_tags(dataset)
    )
    if not run.record:
        failures = [event.step_failure_data.error for event in result.get_step_failure_events()]
        reason = next((f" {error.message.strip()}" for error in failures if error), "")
        raise LtrError(f"Dagster's run {result.run_id} ended without a verdict.{reason} Its log is in `ltr ui`.")
