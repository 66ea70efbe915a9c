"""Making MLflow's model registry match the live pointer, without taking `champion` from another home."""

import logging
from dataclasses import dataclass
from pathlib import Path

from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from ltr_assets.evaluation.gate import SYNTHETIC_NOTE
from ltr_assets.files import read_json_or, write_json
from ltr_assets.store.live import Models, Version
from ltr_assets.store.notices import Notice
from ltr_assets.store.standing import standing
from ltr_assets.store.versions import is_kept
from ltr_assets.tracking.artifacts import MODEL, download_bundle
from ltr_assets.tracking.experiment import Experiment
from ltr_assets.tracking.location import HOME_STORE, local_folder, store_id

ALIAS = "champion"
_PRUNED = "PRUNED: this version cannot be loaded (retraining.keep_builds). "


@dataclass(frozen=True)
class Champion:
    """A model that another home made the champion. `number` is the registry's."""

    number: str
    bundle_id: str | None
    is_pinned: bool


class Registry:
    """Only what differs is written: a needless write would make every data set in the store check its alias again."""

    def __init__(self, experiment: Experiment, models: Models) -> None:
        self._experiment, self._models = experiment, models
        self._client, self._dataset = experiment.client, experiment.dataset
        self._name = self._dataset.name.replace(":", "_")
        self._beaten = self._dataset.state / f"beaten-{store_id()}.json"
        try:
            model = self._client.get_registered_model(self._name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            about = f"The `{ALIAS}` alias names the live model."
            model = self._client.create_registered_model(self._name, description=about)
        number = model.aliases.get(ALIAS)
        self._champion = self._client.get_model_version(self._name, number) if number else None

    def foreign_champion(self) -> Champion | None:
        if (found := self._champion) is None:
            return None
        is_in_pointer = any(version.run_id == found.tags.get("dagster_run_id") for version in self._models.versions)
        # What a home registered in its own mlruns/ stays its own, even if its pointer was deleted.
        if is_in_pointer or store_id() == found.tags.get("store", HOME_STORE) == HOME_STORE:
            return None
        return Champion(str(found.version), found.tags.get("bundle_id"), "pinned" in found.tags)

    def download_champion(self, folder: Path) -> Path:
        return download_bundle(self._client, self._champion, folder)

    def allow(self, champion: Champion, bundle_id: str) -> None:
        """Let this bundle take the alias from that champion, once."""
        write_json(self._beaten, [champion.number, bundle_id])

    def mirror(self) -> None:
        """Register each version that is kept, say where each stands, and point the alias at the live one."""
        quoted = f'"{self._name}"' if "'" in self._name else f"'{self._name}'"
        listed = self._client.search_model_versions(f"name = {quoted}")
        for version in self._models.versions:
            found = [one for one in listed if one.tags.get("dagster_run_id") == version.run_id]
            outcome: str = standing(self._models, version)
            current = self._registered(version, found) if is_kept(self._dataset, version) else None
            if outcome == "promoted" and current and not self._make_champion(current, version):
                outcome = "replaced"
            for one in found:
                self._describe(one, outcome if one is current or current is None else "replaced")
            if found and (latest := current or found[0]).tags.get("outcome") != outcome:
                self._experiment.relabel(latest.run_id, str(version.number), outcome)

    def _make_champion(self, found: ModelVersion, version: Version) -> bool:
        if foreign := self.foreign_champion():
            if read_json_or(self._beaten, None) != [foreign.number, version.bundle_id]:
                logging.getLogger(__name__).warning(
                    f"Warning: in MLflow, `{ALIAS}` stays with version {foreign.number} of {self._name}, which another "
                    "home promoted. Only a run that is compared with it moves the alias."
                )
                return False
            assert self._champion
            self._describe(self._champion, "replaced")
            self._experiment.relabel(self._champion.run_id, self._champion.tags.get("ltr_version", ""), "replaced")
        if self._champion is None or str(self._champion.version) != str(found.version):
            self._client.set_registered_model_alias(self._name, ALIAS, found.version)
        self._beaten.unlink(missing_ok=True)
        return True

    def _registered(self, version: Version, found: list[ModelVersion]) -> ModelVersion:
        """The registry's version for the bundle that serves this one. A new one is added to `found`."""
        place, artifacts = version.served_bundle, self._experiment.artifacts
        name = MODEL if place == version.bundle else f"{MODEL}-{Path(place).name}"
        for one in found:
            if one.source.endswith(f"/{name}"):
                if _is_pruned(one):
                    artifacts.put_version(self._client.get_run(one.run_id), self._dataset.state / place, name)
                return one
        run = self._experiment.run(version.run_id)
        if "fingerprint" not in run.data.tags:
            self._experiment.end(
                Notice(version.run_id, None, "promoted", "Tracked in another store; this holds its model.")
            )
        artifacts.free_models(run, f"{MODEL}-*")
        source = artifacts.put_version(run, self._dataset.state / place, name)
        tags = {"dagster_run_id": version.run_id, "bundle_id": version.bundle_id, "ltr_version": version.number}
        about = _description(version)
        found.append(
            self._client.create_model_version(
                self._name, source, run.info.run_id, tags | {"store": store_id()}, description=about
            )
        )
        return found[-1]

    def _describe(self, found: ModelVersion, outcome: str) -> None:
        is_pinned = self._models.pinned and outcome == "promoted"
        wanted = {
            "outcome": outcome,
            "pinned": "true" if is_pinned else None,
            "pruned": "true" if _is_pruned(found) else None,
        }
        for tag, value in wanted.items():
            if value is None and tag in found.tags:
                self._client.delete_model_version_tag(self._name, found.version, tag)
            elif value != found.tags.get(tag):
                self._client.set_model_version_tag(self._name, found.version, tag, value)
        if wanted["pruned"] != found.tags.get("pruned"):
            about = (found.description or "").removeprefix(_PRUNED)
            self._client.update_model_version(self._name, found.version, _PRUNED + about if wanted["pruned"] else about)


def _is_pruned(found: ModelVersion) -> bool:
    folder = local_folder(found.source)
    return folder is not None and folder.parent.is_dir() and not folder.is_dir()


def _description(version: Version) -> str:
    figures = version.figures
    if "unlearned" in figures:
        return figures["unlearned"]
    about = f"NDCG@10 {figures['model_ndcg']:.4f} against the baseline's {figures['baseline_ndcg']:.4f}."
    return f"{about} {SYNTHETIC_NOTE}" if "synthetic" in figures else about
