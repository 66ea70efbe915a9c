"""The model registry as a mirror of the live pointer."""

from mlflow.exceptions import MlflowException

from ltr_assets.evaluation.gate import SYNTHETIC_NOTE
from ltr_assets.store.endings import Ending
from ltr_assets.store.live import Version, read_models
from ltr_assets.store.versions import is_kept
from ltr_assets.tracking.experiment import Experiment
from ltr_assets.tracking.location import ALIAS, model_name
from ltr_assets.tracking.upkeep import mirror_lock, record_mirror


def mirror(experiment: Experiment) -> None:
    """Register each version that is at hand, and point the alias at the live one."""
    client, dataset = experiment.client, experiment.dataset
    name = model_name(dataset.name)
    # Of two commands at once, the later reads the later pointer.
    with mirror_lock(dataset):
        models = read_models(dataset)
        if not models.versions:
            return
        try:
            client.get_registered_model(name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            client.create_registered_model(name, description=f"The `{ALIAS}` alias mirrors the live model.")
        registered = {}
        for version in models.versions:
            if version.number == models.live or is_kept(dataset, version):
                registered[version.number] = _registered(experiment, version, name)
        if models.live is not None:
            client.set_registered_model_alias(name, ALIAS, registered[models.live])
            record_mirror(dataset, models, registered[models.live])


def _registered(experiment: Experiment, version: Version, name: str) -> str:
    client = experiment.client
    for found in client.search_model_versions(f"tags.dagster_run_id = '{version.run_id}'"):
        if found.name == name:
            if client.get_run(found.run_id).data.tags.get("model") == "pruned":
                experiment.put_model(client.get_run(found.run_id), experiment.dataset.state / version.bundle)
            return str(found.version)
    run = experiment.run(version.run_id)
    if "fingerprint" not in run.data.tags:
        experiment.end(Ending(version.run_id, None, "promoted", "Tracked in another store; this holds its model."))
    source = experiment.put_model(run, experiment.dataset.state / version.bundle)
    tags = {"dagster_run_id": version.run_id, "bundle_id": version.bundle_id, "ltr_version": version.number}
    figures = version.figures
    about = f"NDCG@10 {figures['model_ndcg']:.4f} against the baseline's {figures['baseline_ndcg']:.4f}."
    about += f" {SYNTHETIC_NOTE}" if "synthetic" in figures else ""
    return str(client.create_model_version(name, source, run.info.run_id, tags, description=about).version)
