"""One data set's assets. Each is one call into the pipeline, plus metadata."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dagster as dg

from ltr_assets.defs.checks import STAGE_CHECKS, Check, check_result, refusal_results
from ltr_assets.defs.metadata import as_metadata
from ltr_assets.defs.names import asset_key, dagster_name, resource_key
from ltr_assets.defs.source import source_asset
from ltr_assets.defs.triggers import check_cron
from ltr_assets.errors import InputError, LtrError
from ltr_assets.pipeline.data import raw_corpus
from ltr_assets.pipeline.graph import ASSET_STAGES
from ltr_assets.pipeline.run import Run
from ltr_assets.pipeline.stage import Stage
from ltr_assets.store.datasets import Dataset
from ltr_assets.store.fingerprints import code_fingerprint

GATE_CHECK = "ndcg_gain"

Events = Iterator[dg.AssetCheckResult | dg.MaterializeResult]


def dataset_assets(dataset: Dataset, upstream: list[Any]) -> list[dg.AssetsDefinition | dg.SourceAsset]:
    """`upstream` are the user's assets that write the files. Without any, the files are an asset of their own."""
    sources = [] if upstream else [source_asset(dataset)]
    stages = [_stage_asset(dataset, stage, upstream or sources) for stage in ASSET_STAGES]
    return [*sources, *stages, _promoted_model(dataset)]


def _stage_asset(dataset: Dataset, stage: Stage, upstream: list[Any]) -> dg.AssetsDefinition:
    key, checks = asset_key(dataset, stage.name), STAGE_CHECKS.get(stage.name, [])

    @dg.asset(
        key=key,
        description=stage.description,
        deps=[asset_key(dataset, need.name) for need in _asset_needs(stage)] or upstream,
        check_specs=[
            dg.AssetCheckSpec(c.name, asset=key, description=c.description, blocking=c.blocking) for c in checks
        ],
        **_shared_options(dataset),
    )
    def asset(context: dg.AssetExecutionContext) -> Events:
        with _step(context, dataset) as run:
            try:
                facts = run.materialize(stage) | {"reused": stage.name not in run.build.made}
            except InputError as error:
                run.error = run.error or error
                yield from refusal_results(error) if stage is raw_corpus else ()
                raise
            yield dg.MaterializeResult(
                metadata=as_metadata(facts) | _links(run, path=run.build.folder(stage)),
                data_version=dg.DataVersion(run.build.key(stage)),
                check_results=[_checked(check, run) for check in checks],
            )

    return asset


def _asset_needs(stage: Stage) -> list[Stage]:
    """A need that is no asset is a step inside one, and stands for nothing here unless it is all there is."""
    direct = [need for need in stage.needs if need in ASSET_STAGES]
    return direct or [further for need in stage.needs for further in _asset_needs(need)]


def _promoted_model(dataset: Dataset) -> dg.AssetsDefinition:
    key = asset_key(dataset, "promoted_model")
    rule = "NDCG@10 beats the baseline by gate.min_gain, beyond chance, and is no worse than the live model's."

    @dg.asset(
        key=key,
        description="The live model. It materializes only when the model passes the gate and no rollback holds.",
        deps=[asset_key(dataset, "evaluation_report")],
        check_specs=[dg.AssetCheckSpec(GATE_CHECK, asset=key, description=rule, blocking=True)],
        **_shared_options(dataset),
    )
    def promoted_model(context: dg.AssetExecutionContext) -> Events:
        with _step(context, dataset) as run:
            record = run.decide()
        paths = record.outcome(dataset)["paths"]
        metadata = as_metadata(record.figures) | _links(run, report=paths["report"], bundle=paths["model"])
        passed = record.status != "rejected" or "held_by_pin" in record.figures
        check = dg.AssetCheckResult(passed=passed, check_name=GATE_CHECK, description=record.message, metadata=metadata)
        if record.status != "rejected":
            version = dg.DataVersion(record.folder(dataset, "lambdamart_model").name)
            yield dg.MaterializeResult(metadata=metadata, check_results=[check], data_version=version)
        else:
            # A failed check alone would still record a materialization.
            yield check
            raise dg.Failure(record.message, allow_retries=False)

    return promoted_model


def _shared_options(dataset: Dataset) -> dict[str, Any]:
    return {
        "group_name": dagster_name(dataset),
        "required_resource_keys": {resource_key(dataset)},
        "code_version": code_fingerprint(),
    }


@contextmanager
def _step(context: dg.AssetExecutionContext, dataset: Dataset) -> Iterator[Run]:
    run: Run = getattr(context.resources, resource_key(dataset))
    if context.retry_number:
        run.error = None
    try:
        with run.step() as build:
            check_cron(dataset, build.settings.retraining.cron)
            try:
                yield run
            except GeneratorExit:
                run.error = run.error or LtrError(f"Dagster gave up on {context.asset_key.path[-1]}. See its log.")
                raise
    except LtrError as error:
        raise dg.Failure(str(error), allow_retries=False) from None


def _checked(check: Check, run: Run) -> dg.AssetCheckResult:
    problems = run.problems(check.problems)
    if problems and check.blocking:
        run.error = LtrError(" ".join(problems))
    return check_result(check.name, problems, is_error=check.blocking)


def _links(run: Run, **paths: Any) -> dict[str, Any]:
    """The first assets may be done before MLflow has started. The run's tags lead there too."""
    links: dict[str, Any] = {name: dg.MetadataValue.path(path) for name, path in paths.items()}
    if link := run.tracker.link(wait="lambdamart_model" in run.build.folders):
        links["mlflow_run"] = dg.MetadataValue.url(link["url"])
    return links
