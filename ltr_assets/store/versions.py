"""The three ways in which the live model changes: a run passes, a rollback, and the lifting of its pin."""

from dataclasses import replace

from ltr_assets.errors import InputError
from ltr_assets.files import sync_to_disk
from ltr_assets.ranker.bundle import Bundle
from ltr_assets.store.datasets import Dataset
from ltr_assets.store.holding import HELD, REASONS
from ltr_assets.store.live import Models, Version, changing_models
from ltr_assets.store.runs import RunRecord, held_by_pin


class LiveModelChanged(Exception):
    """A rollback or a promotion came after the run's comparison with the live model, which must be made again."""


def is_kept(dataset: Dataset, version: Version) -> bool:
    return (dataset.state / version.bundle).is_dir()


def admit(dataset: Dataset, record: RunRecord, bundle_id: str, served: str | None = None) -> RunRecord:
    """Give a version number to a model that passed, and make it live unless it is held or a pin rejects it."""
    place = record.folders["lambdamart_model"]
    sync_to_disk(dataset.state / place)
    with changing_models(dataset) as models:
        if record.compared_with not in (None, models.stamp):
            raise LiveModelChanged
        if "unlearned" in record.figures and (learned := _learned_version(models)):
            note = f"It is not live, because it never replaces a learned model such as version {learned.number}."
            return replace(record, status="rejected", message=f"{record.message} {note}")
        figures = dict(record.figures)
        reason = figures.pop(HELD, None)
        version = next((v for v in models.versions if (v.bundle, v.bundle_id) == (place, bundle_id)), None)
        if version is None:
            about = (place, bundle_id, record.run_id, record.finished, figures)
            version = Version(len(models.versions) + 1, *about, has_been_live=False)
            models.versions.append(version)
        models.newest, version.served = version.number, served
        record = replace(record, figures=figures | {"version": version.number})
        if reason and models.live != version.number:
            message = f"{record.message} {REASONS[reason]}"
            return replace(record, status="held", message=message, figures=record.figures | {HELD: reason})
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
        version = _verified(dataset, models, number)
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
        version = _verified(dataset, models, models.newest or models.versions[-1].number)
        models.make_live(version.number)
        models.pinned = False
        return version


def _learned_version(models: Models) -> Version | None:
    """The live version or the one that `ltr promote` would make live, if either was trained on labels."""
    versions = models.live_version, models.version(models.newest)
    return next((version for version in versions if version and "unlearned" not in version.figures), None)


def _verified(dataset: Dataset, models: Models, number: int) -> Version:
    version = models.version(number)
    if version is None or not is_kept(dataset, version):
        kept = ", ".join(str(other.number) for other in models.versions if is_kept(dataset, other)) or "none"
        problem = "was pruned (retraining.keep_builds)" if version else "does not exist"
        raise InputError(f"Version {number} of {dataset.name!r} {problem}. Versions at hand: {kept}.")
    Bundle.open(dataset.state / version.served_bundle)
    return version
