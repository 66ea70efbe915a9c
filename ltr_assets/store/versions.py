"""The three ways in which the live model changes: a run passes, a rollback, and the lifting of its pin."""

from dataclasses import replace

from ltr_assets.errors import InputError
from ltr_assets.ranker.bundle import Bundle
from ltr_assets.store.datasets import Dataset
from ltr_assets.store.live import Models, Version, changing_models
from ltr_assets.store.runs import RunRecord, held_by_pin


def is_kept(dataset: Dataset, version: Version) -> bool:
    return (dataset.state / version.bundle).is_dir()


def admit(dataset: Dataset, record: RunRecord, bundle_id: str) -> RunRecord:
    """Give a run that passed its version, and make that live. Under a pin the record comes back rejected."""
    place = record.folders["lambdamart_model"]
    with changing_models(dataset) as models:
        version = next((v for v in models.versions if (v.bundle, v.bundle_id) == (place, bundle_id)), None)
        if version is None:
            version = Version(
                len(models.versions) + 1, place, bundle_id, record.run_id, record.finished, record.figures
            )
            models.versions.append(version)
        models.newest = version.number
        record = replace(record, figures=record.figures | {"version": version.number})
        if models.pinned and models.live != version.number:
            return held_by_pin(record, models)
        models.make_live(version.number)
        return record


def roll_back(dataset: Dataset, number: int | None = None) -> Version:
    """Make a version live, by default the one before, and pin it there."""
    with changing_models(dataset) as models:
        if number is None:
            if not models.earlier:
                raise InputError(f"{dataset.name!r} has no earlier model to go back to. `ltr models` lists versions.")
            number = models.earlier[-1]
        version = _whole(dataset, models, number)
        if number in models.earlier:
            models.live, models.earlier = number, models.earlier[: models.earlier.index(number)]
        else:
            models.make_live(number)
        models.pinned = True
        return version


def promote(dataset: Dataset) -> Version:
    """Lift the pin, and make the version that last passed the gate live."""
    with changing_models(dataset) as models:
        if not models.versions:
            raise InputError(f"No run of {dataset.name!r} has passed the gate. `ltr report` says why.")
        version = _whole(dataset, models, models.newest or models.versions[-1].number)
        models.make_live(version.number)
        models.pinned = False
        return version


def _whole(dataset: Dataset, models: Models, number: int) -> Version:
    version = models.version(number)
    if version is None or not is_kept(dataset, version):
        kept = ", ".join(str(other.number) for other in models.versions if is_kept(dataset, other)) or "none"
        problem = "was pruned (retraining.keep_builds)" if version else "does not exist"
        raise InputError(f"Version {number} of {dataset.name!r} {problem}. Versions at hand: {kept}.")
    Bundle.open(dataset.state / version.bundle)
    return version
