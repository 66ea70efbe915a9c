"""One data set's assets. Each is one call into the pipeline, plus metadata."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dagster as dg

from ltr_assets.defs.checks import STAGE_CHECKS, Check
from ltr_assets.defs.metadata import as_metadata
from ltr_assets.defs.names import asset_key, dagster_name, resource_key
from ltr_assets.errors import LtrError
from ltr_assets.pipeline.graph import ASSET_STAGES
from ltr_assets.pipeline.run import Run
from ltr_assets.pipeline.stage import Stage
from ltr_assets.store.datasets import Dataset

GATE_CHECK = "ndcg_gain"


def dataset_assets(dataset: Dataset, upstream: list[Any]) -> list[dg.AssetsDefinition]:
    return [*(_stage_asset(dataset, stage, upstream) for stage in ASSET_STAGES), _promoted_model(dataset)]


def _stage_asset(dataset: Dataset, stage: Stage, upstream: list[Any]) -> dg.AssetsDefinition:
    key, checks = asset_key(dataset, stage.name), STAGE_CHECKS.get(stage.name, [])

    @dg.asset(
        key=key,
        description=stage.description,
        deps=[asset_key(dataset, need.name) for need in stage.needs if need in ASSET_STAGES] or upstream,
        check_specs=[
            dg.AssetCheckSpec(c.name, asset=key, description=c.description, blocking=c.blocking) for c in checks
        ],
        group_name=dagster_name(dataset),
        required_resource_keys={resource_key(dataset)},
    )
    def asset(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult]:
        with _step(context, dataset) as run:
            facts = run.materialize(stage) | {"reused": stage.name not in run.build.made}
            yield dg.MaterializeResult(
                metadata=as_metadata(facts) | _links(run, path=run.build.folder(stage)),
                data_version=dg.DataVersion(run.build.key(stage)),
                check_results=[_checked(check, run) for check in checks],
            )

    return asset


def _promoted_model(dataset: Dataset) -> dg.AssetsDefinition:
    key = asset_key(dataset, "promoted_model")
    rule = "NDCG@10 beats the baseline by gate.min_gain, beyond chance, and is no worse than the live model's."

    @dg.asset(
        key=key,
        description="The live model. It materializes only when the model passes the gate.",
        deps=[asset_key(dataset, "evaluation_report")],
        check_specs=[dg.AssetCheckSpec(GATE_CHECK, asset=key, description=rule, blocking=True)],
        group_name=dagster_name(dataset),
        required_resource_keys={resource_key(dataset)},
    )
    def promoted_model(context: dg.AssetExecutionContext) -> Iterator[dg.AssetCheckResult | dg.MaterializeResult]:
        with _step(context, dataset) as run:
            record = run.decide()
        paths = record.outcome(dataset)["paths"]
        metadata = as_metadata(record.figures) | _links(run, report=paths["report"], bundle=paths["model"])
        passed = record.status != "rejected"
        check = dg.AssetCheckResult(passed=passed, check_name=GATE_CHECK, description=record.message, metadata=metadata)
        if passed:
            yield dg.MaterializeResult(metadata=metadata, check_results=[check])
        else:
            # A failed check alone would still record a materialization.
            yield check
            raise dg.Failure(record.message, allow_retries=False)

    return promoted_model


@contextmanager
def _step(context: dg.AssetExecutionContext, dataset: Dataset) -> Iterator[Run]:
    run: Run = getattr(context.resources, resource_key(dataset))
    try:
        with run.step():
            yield run
    except LtrError as error:
        raise dg.Failure(str(error), allow_retries=False) from None


def _checked(check: Check, run: Run) -> dg.AssetCheckResult:
    problems = check.problems(run.build)
    if problems and check.blocking:
        run.error = LtrError(" ".join(problems))
    return dg.AssetCheckResult(
        check_name=check.name,
        passed=not problems,
        severity=dg.AssetCheckSeverity.ERROR if check.blocking else dg.AssetCheckSeverity.WARN,
        metadata=as_metadata({"problems": [{"problem": problem} for problem in problems]}),
    )


def _links(run: Run, **paths: Any) -> dict[str, Any]:
    links = {name: dg.MetadataValue.path(path) for name, path in paths.items()}
    return {**links, "mlflow_run": dg.MetadataValue.url(run.tracker.url)}
