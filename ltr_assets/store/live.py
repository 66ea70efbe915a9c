"""The one pointer that says which bundle is live, with the versions before it."""

import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ltr_assets.errors import InputError
from ltr_assets.files import read_json, write_json
from ltr_assets.ranker.bundle import MANIFEST
from ltr_assets.store.datasets import Dataset, find_dataset, known_datasets

POINTER = "live.json"


@dataclass
class Version:
    """A model that passed the gate. `bundle` is relative to the data set's state."""

    number: int
    bundle: str
    bundle_id: str
    run_id: str
    created: str
    figures: dict[str, Any]


@dataclass
class Models:
    live: int | None = None
    versions: list[Version] = field(default_factory=list)

    @property
    def live_version(self) -> Version | None:
        return next((version for version in self.versions if version.number == self.live), None)


def read_models(dataset: Dataset) -> Models:
    path = dataset.state / POINTER
    if not path.is_file():
        return Models()
    saved = read_json(path)
    return Models(**saved | {"versions": [Version(**version) for version in saved["versions"]]})


def write_models(dataset: Dataset, models: Models) -> None:
    write_json(dataset.state / POINTER, asdict(models))


def live_bundle(dataset: Dataset) -> Path | None:
    version = read_models(dataset).live_version
    return dataset.state / version.bundle if version else None


def find_bundle(reference: str | os.PathLike[str] | None) -> Path:
    """A bundle's own folder, or the live bundle of a data set."""
    if reference is not None:
        path = Path(reference).expanduser()
        is_dataset = any(d.name == str(reference) or d.source == path.resolve() for d in known_datasets())
        if (path / MANIFEST).is_file() or (path.exists() and not is_dataset):
            return path.resolve()
    dataset = find_dataset(reference)
    if (bundle := live_bundle(dataset)) is None:
        raise InputError(f"{dataset.name!r} has no live model: no run has passed the gate. `ltr report` says why.")
    return bundle
