"""The one pointer that says which bundle is live, with the versions before it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock

from ltr_assets.errors import InputError, LtrError
from ltr_assets.files import read_json, write_json
from ltr_assets.ranker.bundle import MANIFEST
from ltr_assets.store.datasets import Dataset, find_dataset, known_datasets

POINTER = "live.json"
FORMAT = 1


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
    """`earlier` is the way back: the versions that were live before, oldest first. `newest` last passed the gate."""

    live: int | None = None
    versions: list[Version] = field(default_factory=list)
    earlier: list[int] = field(default_factory=list)
    newest: int | None = None
    pinned: bool = False

    @property
    def live_version(self) -> Version | None:
        return self.version(self.live)

    def version(self, number: int | None) -> Version | None:
        return next((version for version in self.versions if version.number == number), None)

    def make_live(self, number: int) -> None:
        self.earlier = [other for other in (*self.earlier, self.live) if other is not None and other != number]
        self.live = number


def read_models(dataset: Dataset) -> Models:
    path = dataset.state / POINTER
    if not path.is_file():
        return Models()
    try:
        saved = read_json(path)
        if (written := saved.pop("format", FORMAT)) > FORMAT:
            raise LtrError(f"{path} has format {written}, and this release reads up to {FORMAT}. Upgrade ltr-assets.")
        return Models(**saved | {"versions": [Version(**version) for version in saved["versions"]]})
    except (ValueError, KeyError, TypeError, AttributeError):
        raise LtrError(f"{path} is damaged. Restore it, or delete it and retrain with `ltr run`.") from None


def write_models(dataset: Dataset, models: Models) -> None:
    write_json(dataset.state / POINTER, {"format": FORMAT, **asdict(models)})


@contextmanager
def changing_models(dataset: Dataset) -> Iterator[Models]:
    """The pointer, saved if the block changes it. Its lock is not the run's, so a rollback waits for no training."""
    dataset.state.mkdir(parents=True, exist_ok=True)
    with FileLock(dataset.state / "live.lock"):
        models = read_models(dataset)
        before = asdict(models)
        yield models
        if asdict(models) != before:
            write_models(dataset, models)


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
