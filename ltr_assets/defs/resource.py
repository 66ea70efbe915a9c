"""The resource that holds a data set's run. Its config is the settings schema, so the Launchpad edits those."""

from collections.abc import Iterator
from functools import partial
from typing import Any, Literal, get_args, get_origin

import dagster as dg

from ltr_assets.config import Settings
from ltr_assets.config.section import Section
from ltr_assets.defs.names import Group
from ltr_assets.defs.outputs import outputs_manager
from ltr_assets.defs.steps import Steps
from ltr_assets.errors import InputError
from ltr_assets.pipeline.run import Run

# Dagster stores and shows a run's config, so the webhook's secret address must stay out of it.
NOT_IN_LAUNCHPAD = ("name", "retraining")
STAMP_TAG = "ltr/files"
"""On a run that the schedule or the sensor started: the state of the files that it was started for."""
OUTCOME_TAG = "ltr/outcome"
"""On a run that reached a verdict or refused its input, so that the same files need no other run."""
_STOPPED = (dg.DagsterRunStatus.CANCELING, dg.DagsterRunStatus.CANCELED)


def group_resources(group: Group, given: Run | None = None) -> dict[str, Any]:
    """The resource makes and closes its own `Run`, unless the caller passes one as `given`."""
    schema = {name: field for name, field in _launchpad_fields(Settings).items() if name not in NOT_IN_LAUNCHPAD}
    schema["force"] = dg.Field(bool, default_value=False, description="Redo every step but the encoding.")

    @dg.resource(config_schema=schema, description=f"Settings for {group.dataset.name}, on top of its ltr.toml.")
    def steps(context: dg.InitResourceContext) -> Iterator[Steps]:
        assert context.instance and context.run
        instance, run_id, overrides = context.instance, context.run.run_id, dict(context.resource_config)
        force = overrides.pop("force")
        run = given or Run(group.dataset, run_id, overrides, force=force)
        run.check_stop = partial(_raise_if_terminated, instance, run_id)
        run.waits_for_rest = STAMP_TAG in context.run.tags and not group.tables
        if given:
            yield Steps(group, run, instance)
            return
        try:
            yield Steps(group, run, instance)
        finally:
            try:
                if _is_terminated(instance, run_id):
                    run.error = KeyboardInterrupt()
            finally:
                run.close()
            tag_run(instance, run)

    return {group.resource: steps, group.io_manager: outputs_manager(group)}


def tag_run(instance: dg.DagsterInstance, run: Run) -> None:
    """Show the run's outcome, and its MLflow run, among its tags."""
    tags = {f"mlflow/{run.dataset.name}": link["url"]} if (link := run.tracker.link()) else {}
    if run.record or isinstance(run.error, InputError):
        tags[OUTCOME_TAG] = run.record.status if run.record else "bad input"
    if tags:
        instance.add_run_tags(run.run_id, tags)


def _is_terminated(instance: dg.DagsterInstance, run_id: str) -> bool:
    stored = instance.get_run_by_id(run_id)
    return stored is not None and stored.status in _STOPPED


def _raise_if_terminated(instance: dg.DagsterInstance, run_id: str) -> None:
    """Dagster cannot signal a process that it did not start, such as `ltr run`. It only marks the run."""
    if _is_terminated(instance, run_id):
        raise dg.DagsterExecutionInterruptedError


def _launchpad_fields(section: type[Section]) -> dict[str, dg.Field]:
    """A settings section as Dagster config. Fields have no defaults, which would override `ltr.toml`."""
    fields = {}
    for name, field in section.model_fields.items():
        if isinstance(field.default, Section):
            kind, description = _launchpad_fields(type(field.default)), type(field.default).__doc__
        else:
            kind, description = _config_type(field.annotation), f"{field.description} Default: {field.default!r}."
        fields[name] = dg.Field(kind, is_required=False, description=description)
    return fields


def _config_type(annotation: Any) -> Any:
    arguments = get_args(annotation)
    if annotation in (bool, int, float, str):
        return annotation
    if get_origin(annotation) is Literal:
        return type(arguments[0])
    if get_origin(annotation) is list:
        return dg.Array(_config_type(arguments[0]))
    if len(arguments) == 2 and arguments[1] is type(None):
        return dg.Noneable(_config_type(arguments[0]))
    return Any
