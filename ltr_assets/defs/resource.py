"""The resource that holds a data set's run. Its config is the settings schema, so the Launchpad edits those."""

from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

import dagster as dg

from ltr_assets.config import Settings
from ltr_assets.config.section import Section
from ltr_assets.defs.source import record_source
from ltr_assets.pipeline.run import Run
from ltr_assets.store.datasets import Dataset

# A run's config is stored and shown, which a webhook must not be.
NOT_IN_LAUNCHPAD = ("name", "retraining")
_STOPPED = (dg.DagsterRunStatus.CANCELING, dg.DagsterRunStatus.CANCELED)


def run_resource(dataset: Dataset, given: Run | None = None, *, observes: bool = True) -> dg.ResourceDefinition:
    """`given` is a run that the caller has made, and will close."""
    schema = {name: field for name, field in _launchpad_fields(Settings).items() if name not in NOT_IN_LAUNCHPAD}
    schema["force"] = dg.Field(bool, default_value=False, description="Redo every step but the encoding.")

    @dg.resource(config_schema=schema, description=f"Settings for {dataset.name}, on top of its ltr.toml.")
    def run(context: dg.InitResourceContext) -> Iterator[Run]:
        assert context.instance and context.run
        instance, run_id, overrides = context.instance, context.run.run_id, dict(context.resource_config)
        if observes:
            record_source(instance, dataset)
        if given:
            yield given
            return
        force = overrides.pop("force")
        current = Run(dataset, run_id, overrides, force=force)
        try:
            yield current
        finally:
            try:
                stored = instance.get_run_by_id(run_id)
                if stored and stored.status in _STOPPED:
                    current.error = KeyboardInterrupt()
            finally:
                current.close()
            link_to_mlflow(instance, current)

    return run


def link_to_mlflow(instance: dg.DagsterInstance, run: Run) -> None:
    if link := run.tracker.link():
        instance.add_run_tags(run.run_id, {f"mlflow/{run.dataset.name}": link["url"]})


def _launchpad_fields(section: type[Section]) -> dict[str, dg.Field]:
    """No field has a default here: one would hide what ltr.toml says when the run starts."""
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
