"""The resource that holds a data set's run. Its config is the settings schema, so the Launchpad edits those."""

from collections.abc import Callable, Iterator
from typing import Any, Literal, get_args, get_origin

import dagster as dg

from ltr_assets.config import Settings
from ltr_assets.config.section import Section
from ltr_assets.pipeline.run import Run
from ltr_assets.store.datasets import Dataset


def run_resource(dataset: Dataset, make_run: Callable[..., Run] = Run) -> dg.ResourceDefinition:
    schema = {name: field for name, field in _launchpad_fields(Settings).items() if name != "name"}
    schema["force"] = dg.Field(bool, default_value=False, description="Redo every step but the encoding.")

    @dg.resource(config_schema=schema, description=f"Settings for {dataset.name}, on top of its ltr.toml.")
    def run(context: dg.InitResourceContext) -> Iterator[Run]:
        overrides = dict(context.resource_config)
        force = overrides.pop("force")
        current = make_run(dataset, context.run.run_id if context.run else "", overrides, force=force)
        try:
            yield current
        finally:
            current.close()

    return run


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
