"""One data set's assets: one for each stage, and the live model."""

from pathlib import Path
from typing import Any

import dagster as dg

from ltr_assets.defs.checks import GATE_CHECK, STAGE_CHECKS, gate_result
from ltr_assets.defs.live import live_facts
from ltr_assets.defs.metadata import as_metadata
from ltr_assets.defs.names import PROMOTED, Group
from ltr_assets.defs.source import source_assets
from ltr_assets.defs.steps import Events, Steps, parents_of
from ltr_assets.pipeline.graph import STAGES
from ltr_assets.pipeline.run import Run
from ltr_assets.pipeline.stage import Stage
from ltr_assets.store.code_versions import code_version
from ltr_assets.store.fingerprints import SETTINGS
from ltr_assets.store.holding import is_a_failure


def dataset_assets(group: Group) -> list[Any]:
    return [*source_assets(group), *(_stage_asset(group, stage) for stage in STAGES), _promoted_model(group)]


def _stage_asset(group: Group, stage: Stage) -> dg.AssetsDefinition:
    key, checks = group.key(stage.name), STAGE_CHECKS.get(stage.name, [])

    @dg.asset(
        key=key,
        description=stage.description,
        deps=parents_of(group, stage),
        code_version=stage.code_version,
        check_specs=[
            dg.AssetCheckSpec(c.name, asset=key, description=c.description, blocking=c.blocking) for c in checks
        ],
        **_shared_options(group, later_steps=len(STAGES) - STAGES.index(stage)),
    )
    def asset(context: dg.AssetExecutionContext) -> Events:
        steps: Steps = getattr(context.resources, group.resource)
        with steps.step(context):
            yield from steps.materialize(stage)

    return asset


def _promoted_model(group: Group) -> dg.AssetsDefinition:
    key = group.key(PROMOTED)
    rule = "NDCG@10 beats the baseline by gate.min_gain, beyond chance, and is no worse than the live model's."
    # The verdict records the sources' versions. Dagster marks only a changed asset's own children as unsynced, so
    # these edges are also what lets one "Materialize unsynced" go all the way.
    parents = [group.key(STAGES[-1].name), *group.files, group.key(SETTINGS)]

    @dg.asset(
        key=key,
        description="The live model. It materializes only when the model passes the gate and is not held back.",
        deps=parents,
        output_required=False,
        code_version=code_version(Run.__module__),
        check_specs=[dg.AssetCheckSpec(GATE_CHECK, asset=key, description=rule, blocking=True)],
        **_shared_options(group, later_steps=0),
    )
    def promoted_model(context: dg.AssetExecutionContext) -> Events:
        steps: Steps = getattr(context.resources, group.resource)
        with steps.step(context):
            yield from steps.catch_up(STAGES)
            record = steps.run.decide()
            yield from steps.catch_up(STAGES)  # the verdict makes the evaluation again if the model to beat has changed
        paths = record.outcome(group.dataset)["paths"]
        metadata = as_metadata(record.figures) | steps.links(report=paths["report"], bundle=paths["model"])
        passed = record.status != "rejected" or "held_by_pin" in record.figures
        check = gate_result(record.figures, passed, record.message, metadata)
        if is_a_failure(record.status, record.figures):
            # A failed check alone would still record a materialization.
            yield check
            raise dg.Failure(record.message, allow_retries=False)
        if record.status == "held":
            yield check
            return
        yield dg.MaterializeResult(
            metadata=(live := live_facts(group.dataset)) | metadata | live,  # first, so that they are seen
            data_version=dg.DataVersion(Path(paths["live_model"]).name),
            tags=steps.inputs(parents),
            check_results=[check],
        )

    return promoted_model


def _shared_options(group: Group, *, later_steps: int) -> dict[str, Any]:
    return {
        "group_name": group.name,
        "required_resource_keys": {group.resource},
        "io_manager_key": group.io_manager,
        # A selection with gaps then still runs in the graph's order, so that each asset is made in its own step.
        "op_tags": {"dagster/priority": later_steps},
    }
