"""Keeping `promoted_model` on the live version when that changes outside a run, as by `ltr rollback`."""

import logging
from typing import Any

import dagster as dg

from ltr_assets.defs.checks import as_evaluation, gate_result
from ltr_assets.defs.instance import open_instance
from ltr_assets.defs.metadata import as_metadata
from ltr_assets.defs.names import PROMOTED, Group, dagster_name
from ltr_assets.defs.provenance import CODE_VERSION, DATA_VERSION, input_tag, input_tags, latest_event, tags_of
from ltr_assets.pipeline.evaluation import evaluation_report
from ltr_assets.pipeline.run import Run
from ltr_assets.store.code_versions import code_version
from ltr_assets.store.datasets import Dataset
from ltr_assets.store.live import live_bundle, read_models
from ltr_assets.store.runs import read_runs, run_of


def live_facts(dataset: Dataset) -> dict[str, Any]:
    """The metadata that says which model is live."""
    models, bundle = read_models(dataset), live_bundle(dataset)
    return {"version": models.live, "pinned": models.pinned, "path": dg.MetadataValue.path(str(bundle))}


def tell_dagster(dataset: Dataset) -> None:
    """For a command that has moved the live pointer. A failure is a warning, since the upkeep sensor does this too."""
    try:
        with open_instance() as instance:
            show_live_model(instance, Group(dataset, dagster_name(dataset)))
    except Exception as error:
        logging.getLogger(__name__).warning("Warning: Dagster does not show the live model yet. %s", error)


def show_live_model(instance: dg.DagsterInstance, group: Group) -> None:
    """Report the live version as a materialization of `promoted_model`, unless the last one shows it."""
    dataset, key = group.dataset, group.key(PROMOTED)
    version, bundle, last = read_models(dataset).live_version, live_bundle(dataset), latest_event(instance, key)
    if not (version and bundle):
        return
    facts, tags = live_facts(dataset), tags_of(last)
    shown = last.asset_materialization.metadata if last and last.asset_materialization else {}
    if all(name in shown and shown[name].value == getattr(fact, "value", fact) for name, fact in facts.items()):
        return
    metadata = (
        facts | as_metadata(version.figures) | {"trained_in": dg.MetadataValue.dagster_run(version.run_id)} | facts
    )
    if record := run_of(version, read_runs(dataset)):
        paths = record.outcome(dataset)["paths"]
        metadata |= {"report": dg.MetadataValue.path(paths["report"]), "bundle": dg.MetadataValue.path(paths["model"])}
        used = record.sources | {evaluation_report.name: record.folder(dataset, evaluation_report.name).name}
        # The last event says which parents the asset has: in a user's project, their assets stand for the files.
        parents = {group.key(name): value for name, value in used.items()}
        tags |= input_tags(instance, {p: value for p, value in parents.items() if not last or input_tag(p) in tags})
    tags = {CODE_VERSION: code_version(Run.__module__)} | tags | {DATA_VERSION: bundle.name}
    check = gate_result(version.figures, True, f"Version {version.number} passed the gate in its run.", metadata)
    instance.report_runless_asset_event(dg.AssetMaterialization(key, metadata=metadata, tags=tags))
    instance.report_runless_asset_event(as_evaluation(key, check))
